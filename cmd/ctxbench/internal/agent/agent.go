// Package agent plays recorded sessions through a real agent: a command that talks to the simulated provider over HTTP.
package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/play"
	"github.com/ctxbench/ctxbench/policies"
)

// DefaultTimeout is several times what the slowest agent that we know takes to start on a busy machine.
const DefaultTimeout = 2 * time.Minute

const loopback = "127.0.0.1"

// Agent is a command that plays one session each time that it is run. It is a bench.Player.
type Agent struct {
	Name    string
	Command string
	// Timeout is how long it may take to send its next request, or to exit after its last.
	Timeout time.Duration
	Options play.Options
	// OnProgress, if set, is told of each advance, in recorded calls. It may be called from several goroutines.
	OnProgress func(calls int)

	mu sync.Mutex
	// notes and causes add up those of the sessions played so far, and compacting counts those that compacted or overflowed.
	notes      map[play.Note]int
	causes     map[finding.Code]seenCause
	compacting int
}

// namePattern keeps a name apart from the settings of a spec, and from a command whose NAME= was forgotten.
var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

// Parse reads NAME=COMMAND.
func Parse(text string) (*Agent, error) {
	name, command, named := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	switch {
	case !named || !namePattern.MatchString(name):
		return nil, errors.New("write it as NAME=COMMAND, such as 'mine=./drive.sh', with a name of letters, digits, ., _ and -")
	case strings.TrimSpace(command) == "":
		return nil, fmt.Errorf("%s has no command after the =", name)
	}
	return &Agent{Name: name, Command: command, Timeout: DefaultTimeout}, nil
}

// ending is how one run of the command ended.
type ending struct {
	// output is the end of what it wrote.
	output []string
	// exit is nil for a status of 0.
	exit error
	hung bool
}

// run serves a handler to the command until that exits, progress says that it is over, or its count has not risen for the timeout.
// When it returns, the command's processes, its folder and the server are gone.
func (a *Agent) run(ctx context.Context, told policies.Route, handler http.Handler, progress func() (count int, over bool)) (end ending, err error) {
	dir, err := os.MkdirTemp("", "ctxbench-agent-")
	if err != nil {
		return end, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return end, err
	}

	running, stop := context.WithCancel(ctx)
	defer stop()
	var group errgroup.Group
	group.Go(func() error {
		defer stop()
		return httpapi.Serve(running, listener, handler)
	})
	group.Go(func() error {
		defer stop()
		end.hung = stalls(running, a.Timeout, progress)
		return nil
	})
	end.output, end.exit = runShell(running, a.Command, environment(os.Environ(), "http://"+listener.Addr().String(), dir, told))
	stop()
	err = errors.Join(group.Wait(), ctx.Err())
	return end, err
}

// pollInterval is often enough for a progress bar, and for a timeout of a second.
const pollInterval = 50 * time.Millisecond

// stalls waits until ctx ends, the work is over, or a count has stood still for the timeout, and reports whether it was the last.
func stalls(ctx context.Context, timeout time.Duration, progress func() (count int, over bool)) bool {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	last, changed := 0, time.Now()
	for time.Since(changed) < timeout {
		select {
		case <-ctx.Done():
			return false
		case <-ticker.C:
		}
		if now, over := progress(); over {
			return false
		} else if now != last {
			last = now
			changed = time.Now()
		}
	}
	return true
}

// Error is a session that an agent or a proxy could not be scored on.
type Error struct {
	Agent, Session string
	IsProxy        bool
	Err            error
	// Output is the last lines that the agent wrote. It is no part of the message, which may go into a report.
	Output []string
}

func (e *Error) Error() string {
	kind := "agent"
	if e.IsProxy {
		kind = "proxy"
	}
	return fmt.Sprintf("%s %s, on session %s: %v", kind, e.Agent, e.Session, e.Err)
}
func (e *Error) Unwrap() error { return e.Err }
