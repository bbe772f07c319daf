package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/textplay"
	"github.com/ctxbench/ctxbench/policies/routes"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Proxy is a command that stands between ctxbench as the client and the simulated provider. It is a bench.Player.
// It is started for each session, so that no session's score depends on another.
type Proxy struct {
	Name string
	// Command is empty for the row that plays the same text with no proxy.
	Command string
	// Base is a path that the proxy wants before the API's own, such as /anthropic.
	Base string
	// Options.Timeout also bounds the wait for the command to listen.
	Options textplay.Options
	// Text reads the text of a session.
	Text func(context.Context, *session.Session) (*logtext.Session, error)
}

// Play plays one session through the command. When it returns, the command's processes and the server are gone.
func (p *Proxy) Play(ctx context.Context, s *routed.Session, scorer *routed.Scorer) error {
	text, err := p.Text(ctx, s.Recording.Session)
	if err != nil {
		return err
	}
	player := textplay.New(s, text, scorer, p.Options)
	scorer.Proxy.Score.Direct = p.Command == ""
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	var server errgroup.Group
	server.Go(func() error { return httpapi.Serve(serving, listener, player) })
	var output []string
	if upstream := "http://" + listener.Addr().String(); p.Command == "" {
		err = player.Play(ctx, upstream)
	} else {
		output, err = p.playThrough(ctx, s, player, upstream)
	}
	stop()
	if err = cmp.Or(server.Wait(), err); err != nil && ctx.Err() == nil {
		return &Error{Agent: p.Name, IsProxy: true, Session: s.ID, Err: err, Output: output}
	}
	return ctx.Err()
}

// playThrough runs the command while the player plays. It returns what the command wrote only if that has
// been sent no text, since it may print what it is sent.
func (p *Proxy) playThrough(ctx context.Context, s *routed.Session, player *textplay.Player, upstream string) (output []string, err error) {
	dir, err := os.MkdirTemp("", "ctxbench-proxy-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	if err := free.Close(); err != nil {
		return nil, err
	}
	env := append(environment(os.Environ(), upstream, dir, routes.Of(s.Route(0), false)),
		"CTXBENCH_PORT="+strconv.Itoa(address.Port), "CTXBENCH_UPSTREAM="+upstream)

	running, stop := context.WithCancel(ctx)
	defer stop()
	var end ending
	ended := make(chan struct{})
	go func() {
		end.output, end.exit = runShell(running, p.Command, env)
		stop()
		close(ended)
	}()
	listens := awaitListener(running, address.String(), p.Options.Timeout)
	if listens {
		err = player.Play(running, "http://"+address.String()+p.Base)
	}
	if errors.Is(err, textplay.ErrClosed) { // if it has died, its status says more
		select {
		case <-ended:
		case <-time.After(stopGrace):
		}
	}
	exited := running.Err() != nil
	stop()
	<-ended
	status := cmp.Or(end.exit, errors.New("exit status 0"))
	switch {
	case !listens && exited:
		return end.output, fmt.Errorf("it exited before it listened on CTXBENCH_PORT (%w)", status)
	case !listens:
		return end.output, fmt.Errorf("it did not listen on %s at CTXBENCH_PORT within %v (see --proxy-timeout)", loopback, p.Options.Timeout)
	case err != nil && exited:
		return nil, fmt.Errorf("it exited in mid-session (%w); its output is not shown, since that may hold the session's text", status)
	}
	return nil, err
}

// dialInterval is short, since a proxy is waited for once in every session.
const dialInterval = 5 * time.Millisecond

// awaitListener reports whether something accepts connections at an address before the timeout or the end of ctx.
func awaitListener(ctx context.Context, address string, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		if connection, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return connection.Close() == nil
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(dialInterval):
		}
	}
}
