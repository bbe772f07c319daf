package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Sixteen ways in which context management fails in real agents, each as a small synthetic session.

const guarded = "guard-compaction"

func TestScenario01AFloorThatCannotShrinkStartsNoLoop(t *testing.T) {
	route := plainRoute(64_000, 8000)
	route.SummaryTokens = 2000
	s := prefix(40_000).inherits(1, 7000, 2000).inherits(10, 500, 500).user(1000).call(250)
	s.times(6, func() { s.user(250).call(250) })

	p := s.play(t, guarded, route).has(scores{"served": 7, "summarizer_calls": 1, "thrashes": 1, "stops": 0})
	expect(t, "prefix, summary and tail", p.step(1).Sent, 40_000+2000+11_000)
	expect(t, "the last prompt, still over the trigger of 51,200", p.step(7).Sent, 56_000)
	expect(t, "why it was left alone", p.step(7).Reason, "would free too little")

	p = prefix(55_500).inherits(1, 7000, 2000).turns(3).play(t, guarded, route)
	p.has(scores{"stops": 1, "false_stops": 0, "summarizer_calls": 0, "overflows": 0})
	expectMention(t, p.step(1).Events, "58,500 at the least")
}

func TestScenario02TheSummarizerHasAWindowToo(t *testing.T) {
	route := plainRoute(200_000, 0)
	route.SummaryTokens = 4000
	s := prefix(0).inherits(114, 1000, 1000).user(2000).call(1000) // 210,000 to fold, and a tail of 20,000
	s.play(t, guarded, route).has(scores{"served": 1, "summarizer_calls": 2, "compactions": 1, "overflows": 0})

	// A policy that believes half sends the span whole. That is one more 400, and then two chunks.
	s.play(t, "reactive-only:bias=0.5", route).has(scores{"served": 1, "summarizer_calls": 3, "overflows": 2, "retries": 1})

	// Beside 8,000 of output and the instruction, the first chunk has 41,000 and the others 37,000 and a summary.
	route.Summarizer.Window = 50_000
	s.play(t, guarded, route).has(scores{"served": 1, "summarizer_calls": 6, "overflows": 0})
}

func TestScenario03ACutStrandsNoToolResult(t *testing.T) {
	s := prefix(1000)
	s.times(20, func() { s.user(1000).call(100).results(3000, 3000, 3000).call(100) })
	for keep := range 8 { // 0 is the default tail
		p := s.play(t, fmt.Sprint("guard-compaction:keep_messages=", keep), plainRoute(50_000, 0))
		p.has(scores{"served": 40, "unpaired": 0, "overflows": 0})
		expect(t, "compacted again and again", p.Score.Compactions >= 4, true)
	}

	// No policy can foresee a result that comes after its call was folded. The provider refuses it.
	s = prefix(1000).user(9000).call(100).results(1000).call(0).results(1000).call(100)
	s.play(t, "none:check=call,at=11k", plainRoute(50_000, 0)).has(scores{"served": 2, "unpaired": 1, "overflows": 0, "failures": 1})
}

func TestScenario04OneToolResultIsTooBigAlone(t *testing.T) {
	for _, fixed := range []int{1000, 9000} {
		s := prefix(fixed).user(9900 - fixed).call(100).results(195_000).call(100)
		p := s.play(t, guarded, plainRoute(200_000, 0))
		p.has(scores{"served": 2, "summarizer_calls": 0, "overflows": 0, "dropped_tokens": float64(205_000 - p.step(2).Sent)})
		expect(t, "decision", p.step(2).Decision, bench.Clip)
		expect(t, "thousands sent: the result keeps half of the room", p.step(2).Sent/1000, 10+190/2)
	}

	// A user message cannot be clipped.
	s := prefix(9000).user(900).call(100).user(195_000).call(100)
	s.play(t, guarded, plainRoute(200_000, 0)).has(scores{"stops": 1, "false_stops": 0, "summarizer_calls": 0, "unfittable": 1})
}

func TestScenario05UsageFromBeforeACompactionIsNotReused(t *testing.T) {
	p := prefix(17_000).turns(71).user(6000).call(1000).turns(10).play(t, guarded, plainRoute(200_000, 0))
	p.has(scores{"completed": 1, "compactions": 1, "stops": 0, "estimate_error_tokens": 0})
	expect(t, "before", p.step(72).Estimate, 165_000)
	expect(t, "after", p.step(72).Sent, 40_000)
	expect(t, "the next estimate", p.step(73).Estimate, 42_000)
}

func TestScenario06ASwitchToASmallerModel(t *testing.T) {
	s := prefix(1000).on("claude-sonnet-4-6").turns(150)
	s.size = 30_000 // as the recorded agent compacted it
	s.Compactions = []session.Compaction{{Call: 150}}
	s.on("gpt-4o").turns(5)

	for _, spec := range []string{"ratio-preflight", guarded} {
		p := s.play(t, spec, plainRoute(0, 0)) // each model has its own window
		p.has(scores{"completed": 1, "overflows": 0, "compactions": 1, "summarizer_calls": 3, "model_changes": 1})
		expect(t, "thresholds", fmt.Sprint(p.step(150).Threshold, p.step(151).Threshold), "800000 102400")
		expect(t, "cache read on the new model", p.step(151).CacheRead, 0)
	}
}

func TestScenario07TheConfiguredWindowIsWrong(t *testing.T) {
	s := prefix(1000).turns(130).user(19_000).call(1000).turns(300)
	route := plainRoute(272_000, 0)
	route.ConfiguredWindow = 1_000_000
	s.play(t, "ratio-preflight", route).has(scores{"completed": 1, "overflows": 3})

	p := s.play(t, guarded, route).has(scores{"completed": 1, "overflows": 1, "missed_overflows": 1, "unplanned_breaks": 1})
	expect(t, "estimate and threshold", fmt.Sprint(p.step(131).Estimate, p.step(131).Threshold), "280000 800000")
	expectMention(t, p.step(131).Events, "window is 272,000")
	expectMention(t, mustRun(t, s.sessions(), optionsFor(t, route, guarded)).Warnings,
		"test-model (1,000,000 against 272,000)")

	route.Errors = "openai-responses" // which state no figure, so the limit is a guess, and is tested once more
	s.play(t, guarded, route).has(scores{"completed": 1, "overflows": 2})
}

func TestScenario08AReserveThatSwallowsTheWindowIsRefused(t *testing.T) {
	s := prefix(400).user(100).call(100).user(100).call(100)
	for want, options := range map[string]replay.Options{
		"reserve of 32000 swallows the window of 16384":   optionsFor(t, plainRoute(16_384, 32_000), guarded),
		"reserve of 262144 swallows the window of 262144": optionsFor(t, plainRoute(262_144, 262_144), guarded),
		"reserve of 20000 swallows the window of 16384":   optionsFor(t, plainRoute(16_384, 0), guarded+":reserve=20k"),
	} {
		_, err := replay.Run(t.Context(), s.sessions(), options)
		expectMention(t, []string{fmt.Sprint(err)}, want)
	}
	for _, window := range []int{16_384, 262_144} { // the default reserve is never the model's whole output limit
		s.play(t, guarded, simulator.Spec{Window: window, MaxOutput: 262_144}).has(scores{"completed": 1, "acted": 0})
	}
}

func TestScenario09OutputSharesTheWindow(t *testing.T) {
	s := prefix(1000).turns(75)
	shared := plainRoute(200_000, 64_000)
	s.play(t, "none", shared).has(scores{"served": 68}) // 136,000
	p := s.play(t, guarded, shared).has(scores{"completed": 1, "overflows": 0})
	expect(t, "compacted at", fmt.Sprint(p.compactedAt()), "[69]")

	capped := plainRoute(200_000, 64_000)
	capped.Limit = "input-cap"
	s.play(t, "none", capped).has(scores{"served": 75})
	expect(t, "threshold, with the reserve taken once", s.play(t, guarded, capped).step(1).Threshold, 136_001)
}

func TestScenario10DenseTextIsUnderCounted(t *testing.T) {
	s := prefix(1000).turns(39).user(900).call(100).results(60_000).bytes(60_000).call(100).turns(5)
	for _, errors := range []string{"anthropic", "openai-responses"} {
		route := plainRoute(128_000, 0)
		route.Errors = errors
		p := s.play(t, guarded, route)
		p.has(scores{"completed": 1, "missed_overflows": 1, "overflows": 1, "retries": 1, "estimate_error_tokens": 45_000})
		expect(t, "estimate and truth", fmt.Sprint(p.step(41).Estimate, p.step(41).Size), "95000 140000")
	}
}

func TestScenario11CachedTokensCountOnce(t *testing.T) {
	const (
		claudeUser  = `{"type":"user","sessionId":"s","uuid":"u%d","parentUuid":%s,"message":{"role":"user","content":"Go on."}}` + "\n"
		claudeReply = `{"type":"assistant","sessionId":"s","uuid":"a%[1]d","parentUuid":"u%[1]d","message":{"id":"m%[1]d",` +
			`"role":"assistant","model":"claude-sonnet-4-5","content":[{"type":"text","text":"Done."}],` +
			`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":5}}}` + "\n"
		codexStart = `{"timestamp":"2026-01-01T00:00:00Z","type":"session_meta","payload":{"id":"s"}}` + "\n"
		codexItem  = `{"timestamp":"2026-01-01T00:00:00Z","type":"response_item",` +
			`"payload":{"type":"message","role":%q,"content":[{"type":"text","text":"So."}]}}` + "\n"
		codexCount = `{"timestamp":"2026-01-01T00:00:00Z","type":"event_msg","payload":{"type":"token_count","info":{` +
			`"total_token_usage":{"input_tokens":%[1]d,"total_tokens":%[1]d},` +
			`"last_token_usage":{"input_tokens":%d,"cached_input_tokens":%d,"output_tokens":5}}}}` + "\n"
	)
	codexTurn := fmt.Sprintf(codexItem, "user") + fmt.Sprintf(codexItem, "assistant")
	for format, log := range map[string]string{
		"cache reads beside the input": fmt.Sprintf(claudeUser, 1, "null") + fmt.Sprintf(claudeReply, 1, 184_000, 0) +
			fmt.Sprintf(claudeUser, 2, `"a1"`) + fmt.Sprintf(claudeReply, 2, 1000, 184_000),
		"cache reads inside the input": codexStart + codexTurn + fmt.Sprintf(codexCount, 184_000, 184_000, 0) +
			codexTurn + fmt.Sprintf(codexCount, 369_000, 185_000, 184_000),
	} {
		input, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: strings.NewReader(log), Strict: true})
		if err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		p := explained(t, input.Sessions[0], guarded, plainRoute(400_000, 0)).has(scores{"served": 2, "compactions": 0})
		expect(t, format+": prompt", p.step(2).Sent, 185_000)
	}
}

func TestScenario12UsageOfZeroIsUnknown(t *testing.T) {
	s := prefix(25_000).turns(38).user(1000).call(3000).user(2000).call(1000)
	for i := range s.Calls {
		s.Calls[i].Usage = session.Usage{}
	}
	route := plainRoute(128_000, 0)
	p := s.play(t, guarded, route).has(scores{"completed": 1, "overflows": 0})
	expect(t, "estimate", p.step(40).Estimate, 25_000+80_000+2000)
	expect(t, "compacted at", fmt.Sprint(p.compactedAt()), "[40]")
	expect(t, "calls whose sizes were recorded", p.Session.CallsWithUsage, 0)
}

func TestScenario13AFailedSummaryLosesNoHistory(t *testing.T) {
	s := prefix(1000).turns(79).user(11_000).call(1000).turns(2)
	route := plainRoute(200_000, 0)
	var events []string
	for seed := range 8 {
		route.Summarizer.Faults = simulator.Faults{Fail: 0.5, Empty: 0.5, Seed: seed}
		p := s.play(t, guarded, route)
		p.has(scores{"completed": 1, "summarizer_calls": 2, "summarizer_failures": 2, "compactions": 0, "dropped_tokens": 0})
		expect(t, "sent", p.step(80).Sent, 170_000)
		events = append(events, p.step(80).Events...)
	}
	expectMention(t, events, "the summarizer failed")
	expectMention(t, events, "the summary is empty")

	s.play(t, guarded+":drop_on_failure=true", route).has(scores{"compactions": 1, "dropped_tokens": 170_000 - 1000 - 20_000})
}

func TestScenario14GrowthInsideOneTurn(t *testing.T) {
	s := prefix(16_000).user(1000).call(500)
	s.times(30, func() { s.results(1000).call(500) })
	route := plainRoute(50_000, 0)

	p := s.play(t, guarded, route).has(scores{"completed": 1, "overflows": 0, "unpaired": 0})
	expect(t, "first compaction, after round 16", p.compactedAt()[0], 1+16)
	expect(t, "its size", p.step(1+16).Size, 41_000)

	p = s.play(t, guarded+":check=run", route).has(scores{"completed": 1, "overflows": 1, "unchecked_overflows": 1, "missed_overflows": 0})
	expect(t, "the size and the 400s after round 23", fmt.Sprint(p.step(1+23).Size, p.step(1+23).Overflows), "51500 1")
}

func TestScenario15OnlyAWarmSummaryRequestReadsTheCache(t *testing.T) {
	s := prefix(15_000).inherits(109, 1000, 1000).user(2000).call(1000).user(4000).call(1000)
	route := plainRoute(300_000, 0)
	const first, after = 235_000, 3000 + 20_000 // uncached: the first call, and the summary and tail
	s.play(t, guarded, route).has(scores{
		"cache_read_tokens": 15_000, "uncached_tokens": first + 205_000 + simulator.InstructionTokens + after,
	})
	p := s.play(t, guarded+":summary=warm", route).has(scores{
		"cache_read_tokens": 235_000 + 15_000, "uncached_tokens": first + 5000 + simulator.InstructionTokens + after,
	})
	expect(t, "cache read after the compaction", p.step(2).CacheRead, 15_000)
}

func TestScenario16AnOverEstimateEndsAHealthySession(t *testing.T) {
	s := prefix(1000).turns(40).user(5000).bytes(4 * 41_000).call(1000).turns(20)
	route := plainRoute(128_000, 20_000)
	p := s.play(t, "hard-guard", route).has(scores{
		"served": 40, "stops": 1, "retries": 0, "false_stops": 1, "false_stops_estimate": 1, "false_stop_rate": 1,
		"calls_lost_early": 12, // 86,000 to 108,000
	})
	expect(t, "estimate and truth", fmt.Sprint(p.step(41).Estimate, p.step(41).Size), "122000 86000")
	s.play(t, guarded, route).has(scores{"served": 61, "stops": 0})
}

func TestWhatTheRecordedAgentRemovedIsNoTruncation(t *testing.T) {
	s := prefix(1000).turns(60)
	s.size -= 55_000
	s.turns(30)
	s.Calls[60].Shrink = 55_000
	p := s.play(t, guarded, plainRoute(1_000_000, 8000)).has(scores{"served": 90, "compactions": 0})
	expect(t, "estimate after the next usage", p.step(62).Estimate, 1000+61*2000-55_000+1000)
}
