package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/internal/audit"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/reports"
)

// shownCrashes bounds the output of an agent that dies in every stage, mostly for one reason.
const shownCrashes = 2

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Find known compaction bugs in an agent or a policy, with no logs and no baseline",
		Long: `audit plays short staged sessions to each agent and policy, and grades named checks as pass, warn, fail or skip.
With no --route, it takes a model that suits the agent's API. The exit status is 1 if any check fails.`,
		Example: `  ctxbench audit --agent 'mine=./drive.sh'
  ctxbench audit --agent 'mine=./drive.sh' --route claude-haiku-4-5 --check summary-empty
  ctxbench audit --policy guard-compaction --policy none --check never-fits --format json # status 1`,
	}
	var flags replayFlags
	var options audit.Options
	flags.add(cmd)
	cobra.CheckErr(cmd.Flags().MarkHidden("agent-prefix")) // no recording has another
	cmd.Flags().StringSliceVar(&options.Checks, "check", nil, "run only the check with this `NAME`; or a list; repeats")
	complete(cmd, "check", audit.Names)
	format := addFormat(cmd)
	format.addVerbose(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) > 0 {
			return errors.New("audit takes no logs: it writes its own sessions. Name what to audit with --agent or --policy")
		}
		flags.agents.play.OwnPrefix = len(flags.agents.commands) > 0
		given, _, err := flags.options("guard-compaction")
		if err != nil {
			return err
		}
		routes, err := bench.Grid(given.Policies, given.Routes, given.Windows, given.Reserves)
		if err != nil {
			return err
		}
		bar := newProgress(cmd, "auditing")
		options.Workers, options.Progress = given.Workers, bar.set
		report, err := audit.Run(cmd.Context(), routes, options)
		bar.finish()
		if err != nil {
			return err
		}
		for _, result := range report.Results {
			for _, crash := range result.Crashes[:min(len(result.Crashes), shownCrashes)] {
				tell(cmd, "warning: %v", crash)
				showAgentOutput(cmd, crash)
			}
		}
		if err := reports.WriteAudit(cmd.OutOrStdout(), format.Format, report); err != nil || !report.Failed() {
			return err
		}
		return errRegression
	}
	return cmd
}
