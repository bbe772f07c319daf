package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// tolerance is how far a preset may be from its agent, as a share of the agent's figure.
const tolerance = 0.10

// totals sums the rows of the agent and of its preset. Only Completed counts a session that either left unfinished:
// an agent that thrashes at the window fails at a call that a few hundred tokens decide, and quitting early is cheap.
func totals(rows []replay.Outcome) (actual, preset metrics.Metrics) {
	for _, r := range rows {
		total := &preset
		if r.Kind == replay.Agent {
			total = &actual
		}
		for i, s := range r.BySession {
			if slices.ContainsFunc(rows, func(other replay.Outcome) bool { return other.Route == r.Route && other.BySession[i].Completed == 0 }) {
				total.Completed += s.Completed
			} else {
				total.Add(&s.Metrics)
			}
		}
	}
	return actual, preset
}

// comparePreset prints the agent's totals over all sessions and windows, each with the preset's beside it.
//
// The table of docs/agents.md is of five public sessions from five repositories: of those with 80 to 130 calls, the ones with
// the largest prompts. Driver.Spec turns off in the preset what cannot happen under a driver, such as pi's warming.
func comparePreset(b *bench, a *agents.Agent) (err error) {
	args := slices.Concat([]string{"run", "--route", a.Driver.Model, "--window", a.Driver.Windows}, agentFlags(a.Name), b.sessions)
	if a.Driver.Spec != "" {
		args = append(args, "--policy", a.Driver.Spec)
	}
	var result replay.Result
	if err := b.decode(&result, args...); err != nil {
		return err
	}
	actual, preset := totals(slices.DeleteFunc(result.Results, func(r replay.Outcome) bool { return r.Kind == replay.Reference }))
	if actual.Compactions == 0 {
		err = fmt.Errorf("%s never compacted, so nothing was tested", a.Name)
	}
	cell := func(key, format string) string {
		played, _ := metrics.MustFind(key).Of(&actual)
		replayed, _ := metrics.MustFind(key).Of(&preset)
		if a.Driver.Spec == "" {
			return fmt.Sprintf(format, played)
		}
		if math.Abs(replayed-played) > tolerance*played {
			err = errors.Join(err, fmt.Errorf("%s: the preset is over %.0f%% off in %s", a.Name, 100*tolerance, key))
		}
		return fmt.Sprintf(format+" / "+format, played, replayed)
	}
	printRow(a.Name, strings.ReplaceAll(a.Driver.Windows, "|", ", "),
		cell("completed", "%.0f"), cell("compactions", "%.0f"), cell("context_misses", "%.0f"), cell("cost_usd", "$%.2f"))
	return err
}
