package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sync/errgroup"

	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies/routes"
)

const (
	// stopGrace is how long an agent has to end by itself once it is asked to: enough to flush a log.
	stopGrace = 2 * time.Second
	// tailBytes and tailLines bound the output that a failure shows: a stack trace fits, a whole session does not.
	tailBytes = 4096
	tailLines = 20
)

// Command is a line for the system's shell, and the name of its row in a result.
type Command struct{ Name, Line string }

// namePattern keeps a name apart from the settings of a spec, and from a command whose NAME= was forgotten.
var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

// Parse reads NAME=COMMAND.
func Parse(text string) (Command, error) {
	name, line, named := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	switch {
	case !named || !namePattern.MatchString(name):
		return Command{}, errors.New("write it as NAME=COMMAND, such as 'mine=./drive.sh', with a name of letters, digits, ., _ and -")
	case strings.TrimSpace(line) == "":
		return Command{}, fmt.Errorf("%s has no command after the =", name)
	}
	return Command{name, line}, nil
}

// Pipe runs the command from one stream to another, until it exits or ctx ends. Its standard error is discarded.
func (c Command) Pipe(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	cmd := shell(ctx, c.Line)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	return runGroup(cmd)
}

// ending is how one run of a command ended.
type ending struct {
	// output is the end of what it wrote.
	output []string
	// exit is nil for a status of 0.
	exit error
}

// run runs the command in an environment, until it exits or ctx ends.
func (c Command) run(ctx context.Context, env []string) ending {
	var written tail
	cmd := shell(ctx, c.Line)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, &written, &written
	exit := runGroup(cmd)
	return ending{written.lines(), exit}
}

// runGroup runs a command, and then ends every process that it started.
func runGroup(cmd *exec.Cmd) error {
	cmd.WaitDelay = stopGrace // also for a child that outlives the shell and holds its output open
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = cmd.Wait() // the state below tells the same, without the errors of having been stopped
	killGroup(cmd)
	if cmd.ProcessState.Success() {
		return nil
	}
	exit := &exec.ExitError{ProcessState: cmd.ProcessState}
	if hint, known := shellHints[exit.ExitCode()]; known {
		return fmt.Errorf("%w: %s", exit, hint)
	}
	return exit
}

// shellHints explain the statuses with which a shell says that it could not start a command.
var shellHints = map[int]string{
	126: "a command is not executable; try chmod +x",
	127: "a command was not found; a script in this folder needs ./ before its name, and LF line ends",
}

const loopback = "127.0.0.1"

func listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
}

// serveWhile serves a session's provider while some work goes on, and gives that its URL and the environment for a command.
// When it returns, the server and the command's folder are gone.
func serveWhile(ctx context.Context, s *routed.Session, provider http.Handler, work func(ctx context.Context, url string, env []string)) (err error) {
	dir, err := os.MkdirTemp("", "ctxbench-agent-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	listener, err := listen(ctx)
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	server, running := errgroup.WithContext(serving)
	server.Go(func() error { return httpapi.Serve(running, listener, provider) })
	url := "http://" + listener.Addr().String()
	work(running, url, environment(os.Environ(), url, dir, routes.Of(s.Route(0), false)))
	stop()
	return errors.Join(server.Wait(), ctx.Err())
}

// Error is a session that an agent or a proxy could not be scored on.
type Error struct {
	// Who is such as "agent mine".
	Who, Session string
	Err          error
	// Output is the last lines that the command wrote. It is no part of the message, which may go into a report.
	Output []string
}

func (e *Error) Error() string { return fmt.Sprintf("%s, on session %s: %v", e.Who, e.Session, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// tail is a writer that keeps only the last tailBytes.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-tailBytes):]
	return len(p), nil
}

// lines gives the last lines, without the escape sequences with which agents draw on a terminal.
func (t *tail) lines() []string {
	text := ansi.Strip(string(bytes.ToValidUTF8(t.kept, nil)))
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	return lines[max(0, len(lines)-tailLines):]
}
