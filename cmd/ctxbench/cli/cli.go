// Package cli is the ctxbench command, for a program that adds policies of its own: register them, then call [Main].
// Every verb then knows them by name, so they can be swept, tuned and gated as the presets are.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ctxbench/ctxbench/internal/version"
	"github.com/ctxbench/ctxbench/internal/words"
)

// The exit statuses.
const (
	exitOK          = 0
	exitRegression  = 1
	exitBadInput    = 2
	exitInterrupted = 130
)

var errRegression = errors.New("regression")

// Main runs the process's command line, and exits with its status.
func Main() {
	if os.Getenv("GOGC") == "" {
		paceGC()
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// A second Ctrl-C ends the process at once. Under npx the first arrives several times, since each parent passes it on.
	context.AfterFunc(ctx, func() { time.AfterFunc(300*time.Millisecond, stop) })
	os.Exit(Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// Command is the root command, with every verb.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "ctxbench",
		Short: "Replay recorded LLM-agent sessions through context-compaction policies",
		Long: `ctxbench replays recorded LLM-agent sessions through context-compaction policies,
against a simulated provider, and says what each would have cost and broken.

A PATH is a log, a trace, a folder of them, or - for standard input.
An index in your cache folder spares reading a log twice; CTXBENCH_NO_INDEX=1 turns it off.
Exit status: 0, 1 for a regression or a failed audit, 2 for bad usage or input.`,
		Example: `  ctxbench run
  ctxbench run logs --window 128k --out report`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if flag, ok := errors.AsType[*pflag.NotExistError](err); ok && flag.GetSpecifiedShortnames() == "" {
			return fmt.Errorf("unknown flag: %s takes no --%s; see `%s --help`", cmd.Name(), flag.GetSpecifiedName(), cmd.CommandPath())
		}
		return err
	})
	addGroup(root, "See where your bill goes", profileCommand(), inspectCommand(), validateCommand())
	addGroup(root, "Choose a policy", runCommand(), explainCommand(), tuneCommand(), reportCommand())
	addGroup(root, "Test your agent in CI", auditCommand(), traceCommand(), checkCommand(), serveCommand())
	addGroup(root, "Look things up", listCommand())
	root.SetHelpCommandGroupID("Look things up")
	root.SetCompletionCommandGroupID("Look things up")
	return root
}

// Help lists the verbs of a job in the order in which one uses them.
func init() { cobra.EnableCommandSorting = false }

// addGroup adds the verbs that serve one job.
func addGroup(root *cobra.Command, job string, verbs ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: job, Title: job + ":"})
	for _, verb := range verbs {
		verb.GroupID = job
		root.AddCommand(verb)
	}
}

// Run runs a command line, and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := Command()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean the process's own
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitOK
	case errors.Is(err, errRegression):
		return exitRegression
	case ctx.Err() != nil:
		tell(root, "interrupted")
		return exitInterrupted
	default:
		tell(root, "%s", strings.Join(strings.Fields(err.Error()), " "))
		showAgentOutput(root, err)
		return exitBadInput
	}
}

// tell writes one line to standard error.
func tell(cmd *cobra.Command, format string, args ...any) {
	_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "ctxbench:", words.Line(fmt.Sprintf(format, args...))) // nowhere is left to report a failure
}

func warn(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		tell(cmd, "warning: %s", warning)
	}
}
