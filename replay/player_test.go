package replay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
)

// Call k has a prompt of 2,000 k, so call 26 is the first that does not fit.
func TestWorkedExample(t *testing.T) {
	small := simulator.Spec{
		Name: "small", Model: "claude-sonnet-4-5", Window: 51_000, ConfiguredWindow: 51_000, Limit: "input",
		OutputReserve: new(4000), CompactRatio: 0.8, SummaryTokens: 2000,
	}
	result := mustRun(t, []*transcript.Session{fixtures.Turns(60, 1000, 1000, 1000)}, optionsFor(t, small))
	want := map[string][9]int{
		// served, overflows, retries, compactions, planned and unplanned breaks, stops, false stops, calls lost early
		"none":             {25, 5, 4, 0, 0, 0, 0, 0, 0},
		"reactive-only":    {60, 2, 2, 2, 0, 2, 0, 0, 0},
		"ratio-preflight":  {60, 0, 0, 3, 3, 0, 0, 0, 0},
		"hard-guard":       {23, 0, 0, 0, 0, 0, 1, 1, 2},
		"guard-compaction": {60, 0, 0, 3, 3, 0, 0, 0, 0},
	}
	expect(t, "policies", len(result.Results), len(want))
	for _, o := range result.Results {
		got := [9]int{
			o.Served, o.Overflows, o.Retries, o.Compactions, o.PlannedBreaks, o.UnplannedBreaks, o.Stops, o.FalseStops, o.CallsLostEarly,
		}
		expect(t, o.Policy, got, want[o.Policy])
	}
}

func TestPastTheRatioThereIsAPlannedEventAndNoOverflow(t *testing.T) {
	p := prefix(1000).turns(60).play(t, "ratio-preflight", plainRoute(50_000, 0))
	p.has(scores{"completed": 1, "overflows": 0, "compactions": 4, "planned_breaks": 4, "summarizer_calls": 4})
	expect(t, "compacted at", fmt.Sprint(p.compactedAt()), "[20 33 46 59]") // from 14,000 to 40,000 is 13 calls
	for _, call := range p.compactedAt() {
		expect(t, "events", fmt.Sprint(p.step(call).Events), "[planned compaction at 80% (ratio): 40,000 -> 14,000 tokens]")
	}
}

func TestTheReactivePathCoversALowEstimate(t *testing.T) {
	// Each recovery leaves 12,000, which is 20 calls short of the next 52,000.
	prefix(1000).turns(60).play(t, "ratio-preflight:bias=0.5", plainRoute(51_000, 0)).has(scores{
		"completed": 1, "missed_overflows": 2, "retries": 2, "planned_breaks": 0, "unplanned_breaks": 2, "rejected_tokens": 2 * 52_000,
	})
}

func TestRoutesCompactAtTheirOwnRatios(t *testing.T) {
	for ratio, call := range map[float64]int{0.5: 25, 0.9: 45} {
		route := plainRoute(100_000, 0)
		route.CompactRatio = ratio
		expect(t, "first compaction", prefix(1000).turns(50).play(t, "ratio-preflight", route).compactedAt()[0], call)
	}
}

func TestAPolicysOwnReserveMayBeZero(t *testing.T) {
	// Prompts of 2,000 x k fit 20,000 up to call 10, and beside the route's reserve up to call 8.
	route := plainRoute(20_000, 4000)
	route.Limit = "input"
	for reserve, served := range map[string]float64{"route": 8, "2k": 9, "0": 10} {
		prefix(1000).turns(12).play(t, "hard-guard:reserve="+reserve, route).has(scores{"served": served, "stops": 1})
	}
}

func TestTheGuardAddsTheReserveToTheWholeRequest(t *testing.T) {
	for _, method := range estimator.Methods() {
		if method.String() == "calibrated" { // it adds framing
			continue
		}
		spec := fmt.Sprint("hard-guard:estimator=", method)
		prefix(5000).turns(1).user(1000).call(1).play(t, spec, plainRoute(10_000, 2000)).has(scores{"served": 2})
		p := prefix(5000).turns(1).user(1001).call(1).play(t, spec, plainRoute(10_000, 2000))
		p.has(scores{"served": 1, "stops": 1, "false_stops": 0, "early_stops": 1, "overflows": 0, "retries": 0})
		expect(t, spec+": requests sent", p.step(2).Attempts, 0)
	}
}

func TestTheGuardFiresOnlyIfCompactionCannotHelp(t *testing.T) {
	route := plainRoute(50_000, 4000) // prefix and summary leave 42,000
	prefix(1000).turns(10).user(42_000).call(1).play(t, guarded, route).has(scores{"completed": 1, "compactions": 1, "stops": 0})
	prefix(1000).turns(10).user(42_001).call(1).play(t, guarded, route).has(scores{"served": 10, "summarizer_calls": 0, "stops": 1})
}

func TestHardGuardLooksAgainAtAResend(t *testing.T) {
	s := prefix(1000).user(1000).call(100).results(20_000).call(100)
	s.play(t, "hard-guard", plainRoute(10_000, 0)).
		has(scores{"overflows": 1, "unchecked_overflows": 1, "retries": 0, "stops": 1, "early_stops": 0})
	s.play(t, "hard-guard:check=call", plainRoute(10_000, 0)).has(scores{"overflows": 0, "stops": 1, "early_stops": 1})
	s.Messages[2].Bytes = 4000 // which the guard believes to fit
	s.play(t, "hard-guard", plainRoute(10_000, 0)).has(scores{"overflows": 5, "retries": 4, "stops": 0, "failures": 1})
}

func TestAFalseStopIsPutDownToTheReserve(t *testing.T) {
	route := plainRoute(20_000, 5000)
	route.Limit = "input"
	prefix(1000).turns(20).play(t, "hard-guard", route).has(scores{
		"served": 7, "false_stops_reserve": 1, "false_stops_estimate": 0, "calls_lost_early": 3, // 16,000 to 20,000
	})
}

func TestTruncatedReplies(t *testing.T) {
	s := prefix(1000).user(7000).call(2000).call(1)
	s.play(t, "none", plainRoute(10_001, 0)).has(scores{"served": 2, "truncated_replies": 0})
	s.play(t, "none", plainRoute(10_000, 0)).has(scores{"served": 2, "truncated_replies": 1})
}

func TestCostIsSplitByKindOfToken(t *testing.T) {
	s := prefix(1000).turns(3)
	route := plainRoute(100_000, 0)
	s.play(t, "none", route).has(scores{
		"uncached_tokens": 6000, "cache_read_tokens": 2000 + 4000, "cache_write_tokens": 0, "output_tokens": 3000, "cache_hit_rate": 0.5,
		"uncached_usd": 0.006, "cache_read_usd": 0.0006, "output_usd": 0.015, "cost_usd": 0.0216, "acted": 0,
		"floor_usd": 0.0212, // of the 6,000 read from the cache, only the prefix is unavoidable
	})
	route.Prices.CacheWrite = new(1.25)
	s.play(t, "none", route).has(scores{"uncached_tokens": 0, "cache_write_tokens": 6000, "cache_write_usd": 0.0075, "cost_usd": 0.0231})
}

func TestASummaryIsBilledAtItsOwnModelsPrices(t *testing.T) {
	s, route := prefix(1000).turns(20), plainRoute(50_000, 0)
	// 29,000 are folded into 3,000.
	s.play(t, guarded, route).has(scores{"summarizer_usd": 0.02915 + 0.015, "dropped_tokens": 29_000, "output_tokens": 23_000})
	route.Summarizer.Model = "claude-sonnet-4-5" // $3 and $15
	s.play(t, guarded, route).has(scores{"summarizer_usd": 0.13245, "model_changes": 0})
}

func TestExpiriesAndModelChangesAreNoBreaks(t *testing.T) {
	s := prefix(1000).turns(2).pause(5 * time.Minute).turns(1).on("other-model").turns(1).on("test-model").turns(1)
	route := plainRoute(100_000, 0)
	p := s.play(t, "none", route).has(scores{"expiries": 1, "model_changes": 2, "planned_breaks": 0, "unplanned_breaks": 0})
	expect(t, "read on coming back", p.step(5).CacheRead, 6000)
	route.Cache.Kind = "none"
	s.play(t, "none", route).has(scores{"expiries": 0, "model_changes": 2, "cache_read_tokens": 0})
}

func TestEveryPolicyMeetsARecordedEviction(t *testing.T) {
	s := fixtures.Turns(30, 8000, 1000, 1000)
	s.Calls[9].Usage.CacheRead, s.Calls[9].Usage.CacheWrite = 0, s.Calls[9].Usage.Prompt
	for _, spec := range []string{"none", guarded + ":at=20k,keep=1"} {
		p := explained(t, s, spec, simulator.Spec{}).has(scores{"evictions": 1})
		expect(t, "cache read", p.step(10).CacheRead, 0)
	}
	explained(t, s, "none", simulator.Spec{Model: "claude-haiku-4-5"}).has(scores{"evictions": 1})
}

func TestAnotherKindOfCacheHasItsOwnEvictions(t *testing.T) {
	route := plainRoute(100_000, 0)
	explained(t, evicted(6)[0], "none", simulator.Spec{Cache: route.Cache}).has(scores{"evictions": 0, "cache_read_tokens": 90_000})
	route.Cache.EvictedAtUserTurn, route.Cache.Evicted = new(0.5), new(0.1)
	s := prefix(1000).user(1000).call(1000).results(1000).call(1000).user(1000).call(1000)
	s.play(t, "none", route).has(scores{"cache_read_tokens": 0.9*2000 + 0.5*4000})
}

func TestContextMisses(t *testing.T) {
	// Messages 2 and 4 are results. The last three calls use what 0, what 2, and what either of 0 and 4 held.
	s := prefix(1000).user(9000).call(100).results(1000).call(100).results(1000).call(100).uses(0).call(100).uses(2).call(100).uses(0, 4)
	for spec, misses := range map[string]float64{
		"none":                             0,
		"none:check=call,at=12k,keep=2200": 1, // message 0 is summarized, which earns no credit
		"none:check=call,at=12k,keep=1100": 2,
		"none:check=call,at=12k,keep=1100,keep_users=9000": 0, // that would free nothing
		"masking:clip_keep_results=1":                      1,
	} {
		s.play(t, spec, plainRoute(50_000, 0)).has(scores{"served": 5, "context_misses": misses})
	}
}

func TestSilentTruncationShowsItsLoss(t *testing.T) {
	s, route := prefix(1000).turns(7).uses(0), plainRoute(10_000, 0)
	route.Limit = "truncate"
	s.play(t, "none", route).has(scores{"completed": 1, "overflows": 0, "truncated_tokens": 2000 + 4000, "context_misses": 1})
	s.play(t, guarded, route).has(scores{"completed": 1, "truncated_tokens": 0})
}

func TestReasoningLeavesAtAUserTurn(t *testing.T) {
	s := prefix(1000).user(1000).call(1000).reasons(800).results(1000).call(1000).user(1000).call(1000)
	route := plainRoute(100_000, 0)
	expect(t, "where it is kept, size", s.play(t, "none", route).step(3).Sent, 6000)
	route.Reasoning = "current-turn"
	p := s.play(t, "none", route).has(scores{"planned_breaks": 0})
	expect(t, "sizes", fmt.Sprint(p.step(2).Sent, p.step(3).Sent), "4000 5200")
	expect(t, "cache read, up to the first reasoning", p.step(3).CacheRead, 2000)
}

func TestBorrowedLogsTakeTheRoutesPrefixAndCap(t *testing.T) {
	s, route := prefix(20_000).user(9000).call(100).results(500, 9000).call(100), plainRoute(100_000, 0)
	route.PrefixTokens, route.MaxToolResult = new(3000), 2000
	p := s.play(t, "none", route).has(scores{"estimate_error_tokens": 0})
	expect(t, "sizes", fmt.Sprint(p.step(1).Sent, p.step(2).Sent), "12000 14600")
	expect(t, "the session's own result afterwards", s.Messages[3].Size, 9000)
}

func TestAnotherTokenizerRescalesSizes(t *testing.T) {
	route := plainRoute(100_000, 0)
	route.Tokenizer = "claude-new" // 1.53 of o200k's count
	p := prefix(1000).on("gpt-4o").turns(2).play(t, "none", route).has(scores{"output_tokens": 2 * 1530})
	expect(t, "size", p.step(2).Sent, 4*1530)
	expect(t, "from an unknown tokenizer, size", prefix(1000).turns(2).play(t, "none", route).step(2).Sent, 4000)
}

func TestALocalServerOf8192Tokens(t *testing.T) {
	s := fixtures.Generate(1, fixtures.Shape{Calls: 300, PrefixBytes: 4000, ResultBytes: 600})
	for _, server := range []string{"llama.cpp", "vllm", "ollama"} {
		p := explained(t, s, guarded, simulator.Spec{Model: server, Window: 8192}).has(scores{"completed": 1, "cost_usd": 0, "unpaired": 0})
		if m := p.Score; m.Overflows > 3 || m.Compactions < 10 || m.Compactions > m.Calls/5 {
			t.Errorf("%s: %d overflows and %d compactions in %d calls", server, m.Overflows, m.Compactions, m.Calls)
		}
	}
}

func TestUnfittableCountsWhatCameWithThePendingMessage(t *testing.T) {
	prefix(5000).user(1000).add(estimator.System, 4000).call(1).play(t, guarded, plainRoute(10_000, 0)).
		has(scores{"unfittable": 0, "served": 1})
	prefix(5000).user(1000).add(estimator.System, 4001).call(1).play(t, guarded, plainRoute(10_000, 0)).
		has(scores{"unfittable": 1, "served": 0})
}
