package replay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// twoCalls writes 102,000 tokens, reads 100,000 and gets two replies of 1,000, at the prices of [sonnet].
func twoCalls() *script { return paused(0).cached(false, 0, 100_000) }

const twoCallsUSD = 0.102*3.75 + 0.1*0.3 + 0.002*15

func TestAnAdvisorIsBilledUnderEveryPolicyAndAtItsOwnPrices(t *testing.T) {
	s := twoCalls()
	s.Calls[0].Usage.Output = 200 // the advice is the rest of the reply
	s.Side = []session.SideCall{{Call: 1, Kind: "advisor", Model: "claude-opus-4-7", Usage: session.Usage{Prompt: 100_000, Output: 800}}}
	const advisor = 0.1*5 + 0.0008*25
	for _, spec := range []string{replay.AsRecorded, "none"} {
		s.play(t, spec, simulator.Spec{}).has(scores{"side_usd": advisor, "cost_usd": twoCallsUSD - 0.0008*15 + advisor})
	}
}

func TestAClassOfServiceHoldsOnItsOwnModelAlone(t *testing.T) {
	s := twoCalls()
	for i := range s.Calls {
		s.Calls[i].Usage.Service = "batch"
	}
	s.play(t, replay.AsRecorded, simulator.Spec{}).has(scores{"cost_usd": twoCallsUSD / 2})
	s.play(t, "none", simulator.Spec{}).has(scores{"cost_usd": twoCallsUSD / 2})
	s.play(t, "none", simulator.Spec{Model: "claude-sonnet-4-6"}).has(scores{"cost_usd": twoCallsUSD})
}

func TestARecordedSummaryIsBilledAsRecordedAlone(t *testing.T) {
	s := twoCalls()
	s.Compactions = []session.Compaction{{
		Call: 2, Duration: time.Minute, Summarizer: session.Usage{Prompt: 103_000, CacheRead: 102_000, Output: 2000},
	}}
	s.play(t, replay.AsRecorded, simulator.Spec{}).has(scores{"summarizer_usd": 0.001*3 + 0.102*0.3 + 0.002*15, "wait_seconds": 60})
	s.play(t, "none", simulator.Spec{}).has(scores{"cost_usd": twoCallsUSD, "wait_seconds": 0})
}

func TestTheProvidersReasonForAMissHoldsOnAnyCache(t *testing.T) {
	s := paused(0).cached(false, 0, 0)
	s.Calls[1].MissReason = "tools_changed"
	expect(t, "read on another kind of cache", s.play(t, "none", plainRoute(200_000, 0)).step(2).CacheRead, 0)
	expect(t, "cause", s.play(t, replay.AsRecorded, simulator.Spec{}).step(2).Miss, cachemiss.Prefix)
	s.Calls[1].MissReason = "unavailable"
	expect(t, "read with no reason given", s.play(t, "none", plainRoute(200_000, 0)).step(2).CacheRead, 100_000)
}

func TestTheWindowIsTheOneThatTheLogShowsInEveryVerb(t *testing.T) {
	s := prefix(1000).on("claude-opus-4-6").turns(90)
	s.Format = "claude-code"
	s.Compactions = []session.Compaction{{Call: 84, Automatic: true, TriggerTokens: 169_000}}
	for i := 84; i < len(s.Calls); i++ {
		s.Calls[i].Usage.Prompt -= 150_000
	}
	const warning = "claude-opus-4-6 (replayed at 200,000)"
	result := mustRun(t, s.sessions(), optionsFor(t, simulator.Spec{}, "none"))
	expect(t, "run's window", result.Routes[0].Models[0].Window, 200_000)
	expectMention(t, result.Warnings, warning)
	p := s.play(t, "none", simulator.Spec{})
	expect(t, "explain's limit", p.step(1).Limit, 200_000)
	expectMention(t, p.Warnings, warning)
	v, err := replay.Validate(t.Context(), s.sessions())
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "validate's window", v.Presets[0].Window, 200_000)
	expectMention(t, v.Warnings, warning)

	s.Compactions[0] = session.Compaction{Call: 84, Manual: true}
	expect(t, "after a manual compaction", s.play(t, "none", simulator.Spec{}).step(1).Limit, 1_000_000)
}

func TestUnknownModelsMakeOneWarning(t *testing.T) {
	s := prefix(1000).on("one-model").turns(1).on("another-model").turns(1).on("a-third-model").turns(1)
	warnings := mustRun(t, s.sessions(), optionsFor(t, simulator.Spec{}, "none")).Warnings
	expect(t, "warnings", len(warnings), 1)
	expect(t, "models named", strings.Count(warnings[0], "-model"), 3)
}

func TestOverflowsAreNotSplitWhereTheLogDoesNotShowTurns(t *testing.T) {
	s := prefix(1000).turns(10)
	s.Has.Text = false
	p := s.play(t, "hard-guard:bias=0.1", plainRoute(10_000, 0)).has(scores{"overflows": 5})
	_, certainty := metrics.MustFind("unchecked_overflows").Of(&p.Score.Metrics)
	expect(t, "certainty", certainty, metrics.Unknown)
}
