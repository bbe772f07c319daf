package replay_test

import (
	"math"
	"testing"

	"github.com/ctxbench/ctxbench/simulator"
)

func TestAColdSummaryPaysForAWriteUnlessTheAgentDeclines(t *testing.T) {
	for _, c := range []struct {
		policy, model string
		premium       float64
	}{
		{"opencode", "gpt-5.6-sol", 1.25}, {"opencode", "gpt-5.5", 1}, {"opencode", "claude-sonnet-4-6", 1},
		{"pi", "gpt-5.6-sol", 1}, {"guard-compaction", "gpt-5.6-sol", 1},
	} {
		route := simulator.Spec{Model: c.model, Window: 100_000, Limit: "input", Prices: simulator.PriceSpec{Output: new(0.0)}}
		cost := func(spec string) float64 { return prefix(1000).turns(60).play(t, spec, route).Score.SummarizerUSD }
		plain := cost(c.policy + ":summary_write=false")
		if got := cost(c.policy) / plain; plain == 0 || math.Abs(got-c.premium) > 1e-9 {
			t.Errorf("%+v: its summaries cost %v times the $%v of their input", c, got, plain)
		}
	}
}
