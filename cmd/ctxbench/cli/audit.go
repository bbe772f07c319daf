package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/internal/audit"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/reports"
)

// shownCrashes bounds the output of an agent that dies in every stage, mostly for one reason.
const shownCrashes = 2

func auditCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "audit",
		Short: "Find known compaction bugs in an agent or a policy, with no logs and no baseline",
		Long: `audit plays short synthetic sessions to each agent and policy. Each session brings about one hard
case, such as a summary that comes back empty. Every check is graded as pass, warn, fail or skip,
with the evidence and the usual remedy.

With no --route, it takes a model that suits the agent's API. The exit status is 1 if any check
fails.`,
		Example: `  ctxbench audit --agent 'mine=./drive.sh'
  ctxbench audit --agent 'mine=./drive.sh' --route claude-haiku-4-5 --check summary-empty
  ctxbench audit --policy guard-compaction --policy none --check never-fits --format json # status 1`,
	}}
	var options audit.Options
	v.addContenders()
	cobra.CheckErr(v.Flags().MarkHidden("agent-prefix")) // no recording has another
	v.Flags().StringSliceVar(&options.Checks, "check", nil, "run only the check of this `NAME`; also a list (repeatable)")
	v.complete("check", audit.Names)
	v.addDetail()
	return v.runs(func() error {
		if len(v.paths) > 0 {
			return errors.New("audit takes no logs: it writes its own sessions. Name what to audit with --agent or --policy")
		}
		v.replays.agents.play.OwnPrefix = true
		given, err := v.replayOptions("guard-compaction")
		if err != nil {
			return err
		}
		routes, err := bench.Grid(given.Policies, given.Routes, given.Windows, given.Reserves)
		if err != nil {
			return err
		}
		options.Workers, options.Progress = given.Workers, v.progress("auditing")
		report, err := audit.Run(v.Context(), routes, options)
		if err != nil {
			return err
		}
		for _, result := range report.Results {
			for _, crash := range lists.First(result.Crashes, shownCrashes) {
				v.notes = append(v.notes, failure(fmt.Errorf("warning: %w", crash))...)
			}
		}
		if err := reports.WriteAudit(v.stdout(), v.format.Format, report); err != nil || !report.Failed() {
			return err
		}
		return errRegression
	})
}
