package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/transcript"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Compare policies, models and windows; with no PATH, on the built-in synthetic sessions",
		Example: `  ctxbench run
  ctxbench run logs --window 128k --policy all --out report
  ctxbench run logs --route claude-haiku-4-5 --policy guard-compaction:ratio=0.5..0.95/0.05
  ctxbench run logs --route claude-haiku-4-5 --route gpt-5 --window 64k,200k --policy pi
  ctxbench run logs --policy hard-guard:bias=1,1.1 --reserve 0,8k,16k --window 64k..192k/16k`,
	}
	var flags replayFlags
	flags.add(cmd)
	reader, format := addReader(cmd), addFormat(cmd)
	format.addVerbose(cmd)
	out := addReport(cmd, "also write the report, its plots and result.json to `DIR`")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		input, err := flags.read(cmd, reader, paths)
		if err != nil {
			return err
		}
		defer warnOfSkips(cmd, input.Skipped)
		options, _, err := flags.options(append(replay.DefaultPolicies(), presetsOf(input.Sessions)...)...)
		if err == nil {
			err = addRecording(&options, len(paths) > 0 && len(flags.names) > 0)
		}
		if err == nil {
			err = flags.filters.addTo(cmd, &options, input, input.Sessions)
		}
		if err != nil {
			return err
		}
		options.ScoresOnly = *out == "" && format.Format != reports.JSON
		result, err := replayAll(cmd, paths, input, options)
		if err != nil {
			return err
		}
		return showResult(cmd, result, &result.Provenance, format, *out, reports.Save, reports.Write)
	}
	return cmd
}

// replayAll runs the replay, and notes in its result where that came from.
func replayAll(cmd *cobra.Command, paths []string, input *transcript.Input, options replay.Options) (*replay.Result, error) {
	bar := newProgress(cmd, "replaying")
	showProgress(bar, &options, input.Sessions)
	result, err := replay.Run(cmd.Context(), input.Sessions, options)
	bar.finish()
	if err != nil {
		return nil, err
	}
	recordSource(cmd, paths, input, &result.Provenance)
	for _, warning := range agentWarnings(options.Policies) {
		result.Warn("agent", warning)
	}
	return result, nil
}
