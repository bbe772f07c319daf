package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/textplay"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Proxy is a command that stands between ctxbench as the client and the simulated provider. It is a bench.Player.
// It is started for each session, so that no session's score depends on another.
type Proxy struct {
	// Command has no Line for the row that plays the same text with no proxy.
	Command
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
	scorer.Proxy.Score.Direct = p.Line == ""
	var output []string
	var failure error
	err = serveWhile(ctx, s, player, func(ctx context.Context, upstream string, env []string) {
		if p.Line == "" {
			failure = player.Play(ctx, upstream)
		} else {
			output, failure = p.playThrough(ctx, player, append(env, "CTXBENCH_UPSTREAM="+upstream))
		}
	})
	if err != nil || failure == nil {
		return err
	}
	return &Error{Who: "proxy " + p.Name, Session: s.ID, Err: failure, Output: output}
}

// playThrough runs the command while the player plays. It returns what the command wrote only if that has
// been sent no text, since it may print what it is sent.
func (p *Proxy) playThrough(ctx context.Context, player *textplay.Player, env []string) (output []string, err error) {
	free, err := listen(ctx)
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	if err := free.Close(); err != nil {
		return nil, err
	}

	running, stop := context.WithCancel(ctx)
	defer stop()
	var end ending
	ended := make(chan struct{})
	go func() {
		end = p.run(running, append(env, "CTXBENCH_PORT="+strconv.Itoa(address.Port)))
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
