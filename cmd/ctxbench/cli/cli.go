// Package cli is the ctxbench command, for a program that adds policies of its own: register them, then call [Main].
// Every verb then knows them by name, so they can be swept, tuned and gated as the presets are.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/agent"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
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

Start with profile, to see where your bill goes, and then tune, to see what to set.

A PATH is a log, a trace, a folder of them, or - for standard input.
An index in your cache folder spares reading a log twice; CTXBENCH_NO_INDEX=1 turns it off.
The exit status is 0, or 1 for a regression or a failed audit, or 2 for bad usage or input.`,
		Example: `  ctxbench run
  ctxbench run logs --window 128k --out report`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(flagError)
	addGroup(root, "See where your bill goes", profileCommand(), inspectCommand(), validateCommand())
	addGroup(root, "Choose a policy", runCommand(), explainCommand(), tuneCommand(), reportCommand())
	addGroup(root, "Test your agent in CI", auditCommand(), traceCommand(), checkCommand(), serveCommand())
	addGroup(root, "Look things up", listCommand())
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped "+strconv.Itoa(doc.LineWidth)+" "))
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
		tell(root, failure(err)...)
		return exitBadInput
	}
}

// failure is an error on one line. That of an agent is followed by the end of what the agent wrote.
func failure(err error) []string {
	lines := []string{strings.Join(strings.Fields(err.Error()), " ")}
	if failed, ok := errors.AsType[*agent.Error](err); ok && len(failed.Output) > 0 {
		lines = append(append(lines, "the end of its output:"), lists.Map(failed.Output, func(line string) string { return "  | " + line })...)
	}
	return lines
}

// tell writes lines to standard error. One that is indented is a quotation, and gets no prefix.
func tell(cmd *cobra.Command, lines ...string) {
	for _, line := range lines {
		if !strings.HasPrefix(line, " ") {
			line = "ctxbench: " + line
		}
		cmd.PrintErrln(words.Line(line))
	}
}
