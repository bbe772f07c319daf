package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/replay"
)

// tolerance is how far a preset may be from its agent, as a share of the agent's figure.
const tolerance = 0.10

// row is a row of `run`.
type row struct {
	Policy    string  `json:"policy"`
	Route     string  `json:"route"`
	BySession []score `json:"by_session"`
}

// score is that of a session, or the sum of several.
type score struct {
	ID            string  `json:"id"`
	Completed     float64 `json:"completed"`
	Compactions   float64 `json:"compactions"`
	ContextMisses float64 `json:"context_misses"`
	CostUSD       float64 `json:"cost_usd"`
}

// totals sums the rows of the agent and of its preset. Only Completed counts a session that either left unfinished:
// an agent that thrashes at the window fails at a call that a few hundred tokens decide, and quitting early is cheap.
func totals(rows []row) (actual, preset score) {
	unfinished := map[[2]string]bool{}
	for _, r := range rows {
		for _, s := range r.BySession {
			if s.Completed == 0 {
				unfinished[[2]string{r.Route, s.ID}] = true
			}
		}
	}
	for _, r := range rows {
		total := &preset
		if r.Policy == "real" {
			total = &actual
		}
		for _, s := range r.BySession {
			total.Completed += s.Completed
			if !unfinished[[2]string{r.Route, s.ID}] {
				total.Compactions += s.Compactions
				total.ContextMisses += s.ContextMisses
				total.CostUSD += s.CostUSD
			}
		}
	}
	return actual, preset
}

func comparePresets(b *bench, chosen []*agents.Agent) (err error) {
	printHead("Agent", "Windows", "Sessions completed", "Compactions", "Context misses", "Cost")
	for _, a := range chosen {
		err = errors.Join(err, comparePreset(b, a))
	}
	return err
}

// comparePreset prints the agent's totals over all sessions and windows, each with the preset's beside it.
func comparePreset(b *bench, a *agents.Agent) (err error) {
	args := slices.Concat([]string{"run", "--route", a.Driver.Model, "--window", a.Driver.Windows}, agentFlags(a.Name), b.sessions)
	if a.Driver.Spec != "" {
		args = append(args, "--policy", a.Driver.Spec)
	}
	var result struct{ Results []row }
	if err := b.decode(&result, args...); err != nil {
		return err
	}
	actual, preset := totals(slices.DeleteFunc(result.Results, func(r row) bool { return r.Policy == replay.AsRecorded }))
	if actual.Compactions == 0 {
		err = fmt.Errorf("%s never compacted, so nothing was tested", a.Name)
	}
	cell := func(what, format string, actual, preset float64) string {
		if a.Driver.Spec == "" {
			return fmt.Sprintf(format, actual)
		}
		if math.Abs(preset-actual) > tolerance*actual {
			err = errors.Join(err, fmt.Errorf("%s: the preset is over %.0f%% off in %s", a.Name, 100*tolerance, what))
		}
		return fmt.Sprintf(format+" / "+format, actual, preset)
	}
	printRow(a.Name, strings.ReplaceAll(a.Driver.Windows, "|", ", "),
		cell("sessions completed", "%.0f", actual.Completed, preset.Completed),
		cell("compactions", "%.0f", actual.Compactions, preset.Compactions),
		cell("context misses", "%.0f", actual.ContextMisses, preset.ContextMisses),
		cell("cost", "$%.2f", actual.CostUSD, preset.CostUSD))
	return err
}
