package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/config"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/tune"
)

func tuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune [PATH...]",
		Short: "Find what to set in your agent, or in a policy, on cost against lost context",
		Example: `  ctxbench tune logs
  ctxbench tune logs --for pi --out tuned
  ctxbench tune logs --route recorded --window 200k --policy adaptive --against pi --against codex
  ctxbench tune logs --route gpt-5 --policy guard-compaction:ratio=0.5..0.9/0.1 --require lost_context=50`,
	}
	var routes routeFlags
	var options tune.Options
	routes.add(cmd)
	reader, format := addReader(cmd), addFormat(cmd)
	format.addVerbose(cmd)
	out := addReport(cmd, "also write the report, a config file and the specs to `DIR`")
	specs := cmd.Flags().StringArray("policy", nil, "`SPEC` to tune, with ranges of your own if you like (default: the agent that wrote the logs, or else guard-compaction)")
	cmd.Flags().StringArrayVar(&options.Against, "against", nil,
		"`SPEC` to beat (default: the policy untuned); repeats, and the first decides")
	require := cmd.Flags().StringArray("require", nil, "`METRIC=LIMIT` that a setting must meet; repeats")
	cmd.Flags().StringVar(&options.For, "for", "",
		"search what the users of `AGENT` can set, and print lines to paste: "+strings.Join(tune.Agents(), ", "))
	complete(cmd, "for", tune.Agents)
	complete(cmd, "policy", policyNames)
	complete(cmd, "against", policyNames)
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		*specs = config.Specs(*specs)
		options.Against = config.Specs(options.Against)
		if len(*specs) > 0 && options.For != "" {
			return errors.New("--for decides the policy, so it takes no --policy: state your present setting with --against")
		}
		if len(*specs) > 1 {
			return fmt.Errorf("tune takes one --policy, and got %d: give the others with --against", len(*specs))
		}
		options.Policy = strings.Join(*specs, "")
		options.Windows = routes.windows
		options.Reserves = routes.reserves
		if options.Require, err = parseRequirements(*require); err != nil {
			return err
		}
		file, named, err := routes.named()
		if err != nil {
			return err
		}
		for _, route := range named {
			options.Routes = append(options.Routes, route.Spec)
		}
		countTokens, err := options.CountsTokens()
		if err != nil {
			return err
		}
		input, err := reader.read(cmd, paths, countTokens)
		if err != nil {
			return err
		}
		if routes.namesOwnRoute() {
			routes.price(cmd, input.Sessions, false)
		} else {
			routes.priceAsRecorded(cmd, input.Sessions)
		}
		if len(named) == 0 && len(file.Routes) > 0 {
			tell(cmd, "tuning on the recorded models; to tune a route of the config file, pass --route %s", file.Routes[0].Name)
		}
		bar := newProgress(cmd, "tuning")
		options.Progress = bar.set
		result, err := tune.Run(cmd.Context(), input.Sessions, options)
		bar.finish()
		if err != nil {
			return err
		}
		recordSource(cmd, paths, input, &result.Provenance)
		return showResult(cmd, result, &result.Provenance, format, *out, reports.SaveTuning, reports.WriteTuning)
	}
	return cmd
}

func parseRequirements(flags []string) (map[string]float64, error) {
	limits := map[string]float64{}
	for _, flag := range flags {
		key, text, _ := strings.Cut(flag, "=")
		limit, err := units.ParseQuantity(text)
		if err != nil {
			return nil, fmt.Errorf("--require %s: write METRIC=LIMIT, such as context_misses=50", flag)
		}
		limits[key] = limit
	}
	return limits, nil
}
