package replay_test

import (
	"math"
	"testing"

	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// sixCalls writes 60,000 tokens, reads 130,000 and gets 12,000 of output. Its log states their cost at these prices.
func sixCalls(model string, write, read, output float64) *script {
	s := prefix(5000).on(model)
	for _, turn := range [][2]int{{5000, 1000}, {4000, 3000}, {7000, 2000}, {8000, 1000}, {9000, 4000}, {11_000, 1000}} {
		s.user(turn[0]).call(turn[1])
	}
	s.cached(false, 0, 10_000, 15_000, 25_000, 35_000, 45_000)
	for i := range s.Calls {
		u := &s.Calls[i].Usage
		u.CostUSD = (float64(u.CacheWrite)*write + float64(u.CacheRead)*read + float64(u.Output)*output) / 1e6
	}
	return s
}

func sixCallsCost(write, read, output float64) scores {
	return scores{"cache_write_usd": 60 * write / 1000, "cache_read_usd": 130 * read / 1000, "output_usd": 12 * output / 1000}
}

func TestTheCostsThatALogStatesSetThePrices(t *testing.T) {
	for _, model := range []string{"claude-sonnet-4-5", "claude-private"} {
		s := sixCalls(model, 2.5, 0.5, 5)
		s.play(t, replay.AsRecorded, simulator.Spec{}).has(sixCallsCost(2.5, 0.5, 5))
		s.play(t, "none", simulator.Spec{Window: 200_000}).has(sixCallsCost(2.5, 0.5, 5))
		expect(t, "warnings", len(mustRun(t, []*transcript.Session{&s.Session}, replay.Options{Routes: []simulator.Spec{{Window: 200_000}}}).Warnings), 0)
	}
}

func TestTheLogsPricesHoldOnItsOwnModelAtItsOwnHostAlone(t *testing.T) {
	sixCalls("claude-sonnet-4-5", 2.5, 0.5, 5).play(t, "none", simulator.Spec{Model: "claude-sonnet-4-6"}).has(scores{"output_usd": 0.012 * 15})
	s, bedrock := sixCalls("claude-sonnet-4-5", 2.5, 0.5, 5), simulator.Spec{Model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0"}
	s.play(t, "none", bedrock).has(scores{"output_usd": 0.012 * 16.5})
	s.play(t, replay.AsRecorded, bedrock).has(sixCallsCost(2.5, 0.5, 5))
}

func TestASubscriptionThatStatesZeroHasTheCatalogsPrices(t *testing.T) {
	sixCalls("claude-sonnet-4-5", 0, 0, 0).play(t, replay.AsRecorded, simulator.Spec{}).has(sixCallsCost(3.75, 0.3, 15))
}

func TestTheUsersPricesWinOverTheLogsAndOverEarlierOnes(t *testing.T) {
	s := sixCalls("claude-sonnet-4-6", 2.5, 0.5, 5)
	for i := range s.Calls {
		s.Calls[i].Usage.Service = "before-2026-03-13"
	}
	own := simulator.PriceSpec{Input: new(1.0), Output: new(2.0)}
	s.play(t, replay.AsRecorded, simulator.Spec{Prices: own, Window: 200_000}).has(scores{"output_usd": 0.024})
	s.Prices = map[string]simulator.PriceSpec{"claude-sonnet-4-6": own}
	s.play(t, replay.AsRecorded, simulator.Spec{}).has(sixCallsCost(1.25, 0.1, 2))
}

func TestCostsThatNoPricesExplainStillAddUpToTheBill(t *testing.T) {
	s := sixCalls("claude-sonnet-4-5", 0, 0, 0)
	for i, cost := range []float64{0.01, 0.09, 0.02, 0.07, 0.03, 0.002} {
		s.Calls[i].Usage.CostUSD = cost
	}
	// That is half of 0.06 x 3.75 + 0.13 x 0.3 + 0.012 x 15.
	s.play(t, replay.AsRecorded, simulator.Spec{}).has(sixCallsCost(3.75/2, 0.3/2, 15.0/2))
	expect(t, "price_gap", *mustRun(t, []*transcript.Session{&s.Session}, replay.Options{}).Fit.PriceGap, 1)
}

func TestAnOlderTraceStatesOnlyTheCostOfPrompts(t *testing.T) {
	s := sixCalls("claude-sonnet-4-5", 3.75/2, 0.5, 0)
	for i := range s.Calls {
		u := &s.Calls[i].Usage
		u.InputUSD, u.CostUSD = u.CostUSD, 0
	}
	result := mustRun(t, []*transcript.Session{&s.Session}, replay.Options{})
	expect(t, "input cost", result.Fit.RecordedUSD, 0.1775) // 0.06 x 1.875 + 0.13 x 0.5
	expectMention(t, result.Warnings, "is assumed")
}

func TestTheRecordedBillOfRealLogsIsWhatTheyState(t *testing.T) {
	for _, folder := range []string{corpus.Path(t, "pi"), corpus.Path(t, "mini-swe-agent"), corpus.Logs(t, "pi")} {
		input, err := transcript.Read(t.Context(), []string{folder}, transcript.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range input.Sessions {
			stated := sumOfCosts(s)
			m := explained(t, s, replay.AsRecorded, simulator.Spec{}).Score.Metrics
			if billed := m.CostUSD - m.SummarizerUSD; stated == 0 || math.Abs(billed/stated-1) > 0.01 {
				t.Errorf("%s states $%f, and its bill is $%f", s.File, stated, billed)
			}
		}
	}
}

func sumOfCosts(s *session.Session) (sum float64) {
	for i := range s.Calls {
		sum += s.Calls[i].Usage.CostUSD
	}
	return sum
}
