package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/config"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/tune"
)

func tuneCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "tune [PATH...]",
		Short: "Find what to set in your agent, or in a policy",
		Long: `tune replays your sessions under many settings, and gives up to three answers. The recommended one
saves money and loses no more context. The cheaper one saves most, and loses more. A balanced one
may lie between them.

On the logs of an agent that it knows, it tunes that agent, and prints lines to paste into its
settings. With --policy, --against, --route, --window or --reserve, and no --for, it tunes a policy.`,
		Example: `  ctxbench tune logs
  ctxbench tune logs --for pi --out tuned
  ctxbench tune logs --route recorded --window 200k --policy adaptive --against pi --against codex
  ctxbench tune logs --route gpt-5 --policy guard-compaction:ratio=0.5..0.9/0.1 --require lost_context=50`,
	}}
	var options tune.Options
	v.addRoutes()
	v.addReading()
	v.addReport("also write a page, its plots, a config file and result.json to `DIR`")
	specs := v.Flags().StringArray("policy", nil, "tune this `POLICY`; if it has ranges, only those are searched (default: the logs' agent, or else guard-compaction)")
	v.Flags().StringArrayVar(&options.Against, "against", nil,
		"the `POLICY` to beat, such as your present settings (default: the untuned policy; repeatable, and the first decides)")
	require := v.Flags().StringArray("require", nil, "take only settings within a limit, given as `METRIC=LIMIT`, such as lost_context=50 (repeatable)")
	v.Flags().StringVar(&options.For, "for", "", "tune what the users of this `AGENT` can set: "+strings.Join(tune.Agents(), ", "))
	v.complete("for", tune.Agents)
	v.complete("policy", policyNames)
	v.complete("against", policyNames)
	return v.runs(func() (err error) {
		*specs = config.Specs(*specs)
		options.Against = config.Specs(options.Against)
		if len(*specs) > 0 && options.For != "" {
			return errors.New("--for decides the policy, so it takes no --policy: state your present setting with --against")
		}
		if len(*specs) > 1 {
			return fmt.Errorf("tune takes one --policy, and got %d: give the others with --against", len(*specs))
		}
		options.Policy = strings.Join(*specs, "")
		options.Windows, options.Reserves = v.routes.windows, v.routes.reserves
		if options.Require, err = parseRequirements(*require); err != nil {
			return err
		}
		named, err := v.namedRoutes()
		if err != nil {
			return err
		}
		options.Routes = lists.Map(named, func(route config.Route) simulator.Spec { return route.Spec })
		countTokens, err := options.CountsTokens()
		if err != nil {
			return err
		}
		if err := v.read(transcript.Options{CountTokens: countTokens}); err != nil {
			return err
		}
		if v.namesOwnRoute() {
			v.price(false)
		} else {
			v.priceAsRecorded()
		}
		if len(named) == 0 && len(v.config.Routes) > 0 {
			v.note("tuning on the recorded models; to tune a route of the config file, pass --route %s", v.config.Routes[0].Name)
		}
		options.Progress = v.progress("tuning")
		result, err := tune.Run(v.Context(), v.input.Sessions, options)
		if err != nil {
			return err
		}
		v.recordSource(&result.Provenance)
		return show(v, result, &result.Provenance, reports.SaveTuning, reports.WriteTuning)
	})
}

func parseRequirements(flags []string) (map[string]float64, error) {
	limits := map[string]float64{}
	for _, flag := range flags {
		key, text, _ := strings.Cut(flag, "=")
		limit, err := units.ParseQuantity(text)
		if err != nil {
			return nil, fmt.Errorf("--require %s: write METRIC=LIMIT, such as lost_context=50", flag)
		}
		limits[key] = limit
	}
	return limits, nil
}
