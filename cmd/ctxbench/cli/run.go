package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/simulator"
)

func runCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Compare policies, models, windows or token savers on your sessions",
		Long: `run replays every session under each policy, and says which one to take. Calls served come first,
then faults, and then cost against lost context. With no PATH, it replays the built-in synthetic
sessions.

With no --policy, it takes those of the config file, or else five common ones and that of the agent
which wrote the logs. With no --route, it takes those of the config file, or else each call keeps
its recorded model.`,
		Example: `  ctxbench run
  ctxbench run logs --window 128k --policy all --out report
  ctxbench run logs --route claude-haiku-4-5 --policy guard-compaction:ratio=0.5..0.95/0.05
  ctxbench run logs --route claude-haiku-4-5 --route gpt-5 --window 64k,200k --policy pi
  ctxbench run logs --policy hard-guard:bias=1,1.1 --reserve 0,8k,16k --window 64k..192k/16k`,
	}}
	v.addReplay()
	v.addReport("also write a page, its plots and result.json to `DIR`")
	return v.runs(func() error {
		if err := v.readForReplay(true); err != nil {
			return err
		}
		options, err := v.replayOptions(append(replay.DefaultPolicies(), presetsOf(v.input.Sessions)...)...)
		if err != nil {
			return err
		}
		addRecording(&options, len(v.paths) > 0 && len(v.routes.names) > 0)
		options.ScoresOnly = v.out == "" && v.format.Format != reports.JSON
		result, err := v.replay(options)
		if err != nil {
			return err
		}
		return show(v, result, &result.Provenance, reports.Save, reports.Write)
	})
}

// addRecording adds the row of what really happened: before the policies on its own route, or else last, if logs are replayed on named routes.
func addRecording(options *replay.Options, named bool) {
	switch recording := bench.Recorded(replay.AsRecorded); {
	case slices.ContainsFunc(options.Policies, func(c replay.Contender) bool { return c.Spec == recording.Spec }):
	case onRecordedRoute(options):
		recording.Route = simulator.Recorded
		options.Policies = slices.Insert(options.Policies, 0, recording)
	default:
		options.Recording = named
	}
}

// replay replays the input, and notes in the result where that came from.
func (v *verb) replay(options replay.Options) (*replay.Result, error) {
	if err := v.enterFilters(&options, v.input.Sessions); err != nil {
		return nil, err
	}
	v.showProgress(&options, v.input.Sessions)
	result, err := replay.Run(v.Context(), v.input.Sessions, options)
	if err != nil {
		return nil, err
	}
	v.recordSource(&result.Provenance)
	for _, warning := range agentWarnings(options.Policies) {
		result.Warn("agent", warning)
	}
	return result, nil
}
