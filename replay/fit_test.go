package replay_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// evicted is ten even turns whose cache was lost before the given calls, counted from 1.
func evicted(calls ...int) []*transcript.Session {
	s := fixtures.Turns(10, 1000, 1000, 1000)
	for _, call := range calls {
		usage := &s.Calls[call-1].Usage
		usage.CacheRead, usage.CacheWrite = 0, usage.Prompt
	}
	return []*transcript.Session{s}
}

func TestValidateDoesNotPeekAtAnEviction(t *testing.T) {
	v, err := replay.Validate(t.Context(), evicted(6))
	if err != nil {
		t.Fatal(err)
	}
	// By the rules, ten calls write 20,000 tokens and read 90,000. The eviction turns 10,000 reads into writes.
	// The measured evictions, which know nothing of this one, take their share of the 90,000.
	model, _ := catalog.Lookup(fixtures.Turns(1, 1, 1, 1).Calls[0].Model)
	noEviction := 20*3.75 + 90*0.3
	rules := noEviction + 90*model.Cache.Evictions.AtUserTurn*(3.75-0.3)
	recorded := noEviction + 10*(3.75-0.3)
	if got := v.Total; *got.CacheMatch != 0.9 || math.Abs(*got.RulesOnlyCostError-(rules/recorded-1)) > 1e-5 || *got.CostError != 0 {
		t.Errorf("cache_match %v, rules_only_cost_error %v, cost_error %v", *got.CacheMatch, *got.RulesOnlyCostError, *got.CostError)
	}
	if got := v.Sessions[0].Mismatches; len(got) != 1 || got[0].Call != 6 || got[0].Predicted != 10_000 ||
		!strings.Contains(got[0].Cause, "eviction") {
		t.Errorf("mismatches %+v", got)
	}
}

func TestRunWarnsByTheErrorOfTheRulesAlone(t *testing.T) {
	sound := make([]*transcript.Session, 6)
	for i := range sound {
		sound[i] = evicted()[0]
		sound[i].ID = fmt.Sprint("sound-", i)
	}
	for name, c := range map[string]struct {
		sessions []*transcript.Session
		want     []string
	}{
		"no eviction":             {evicted(), nil},
		"one that costs a third":  {evicted(6), []string{"rules alone miss the recorded input cost by -"}},
		"four of ten reads":       {evicted(2, 4, 6, 8), []string{"predicts 60%", "rules alone miss"}},
		"one session among sound": {append(sound, evicted(8, 10)...), []string{"input cost of 1 session by over 25%"}},
	} {
		t.Run(name, func(t *testing.T) {
			warnings := mustRun(t, c.sessions, replay.Options{}).Warnings
			expect(t, "warnings", len(warnings), len(c.want))
			for _, phrase := range c.want {
				expectMention(t, warnings, phrase)
			}
		})
	}
}

func TestAPresetIsHeldAgainstRecordedCompactions(t *testing.T) {
	// pi compacts at 200,000 - 16,384, which prompts of 2,000 x k reach at call 92. This log did at call 90.
	s := fixtures.Turns(100, 1000, 1000, 1000)
	s.Format, s.Compactions = "pi", []session.Compaction{{Call: 89}}
	v, err := replay.Validate(t.Context(), []*transcript.Session{s})
	if err != nil {
		t.Fatal(err)
	}
	if got := v.Presets; len(got) != 1 || got[0].RecordedCall != 90 || got[0].PresetCall != 92 || got[0].PresetNext != 1000+3550+20_000 {
		t.Errorf("got %+v", got)
	}
}

func TestAnAgentThatNeverCachedPaysForNoWrites(t *testing.T) {
	s := fixtures.Turns(10, 1000, 1000, 1000)
	for i := range s.Calls {
		s.Calls[i].Usage.CacheRead, s.Calls[i].Usage.CacheWrite = 0, 0
	}
	// Ten prompts of 2,000 x k are 110,000 tokens at $3 a million, and the replies 10,000 at $15.
	explained(t, s, "none", simulator.Spec{}).has(scores{"uncached_tokens": 110_000, "cost_usd": 0.48})
	stated := simulator.Spec{Cache: simulator.CacheSpec{Kind: "checkpoints"}}
	explained(t, s, "none", stated).has(scores{"cache_read_tokens": 90_000, "cache_write_tokens": 20_000})

	v, err := replay.Validate(t.Context(), []*transcript.Session{s})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "recorded cost", v.Total.RecordedUSD, 0.33)
	expect(t, "simulated cost", v.Total.SimulatedUSD, 0.33)
	expect(t, "cause", v.Sessions[0].Mismatches[0].Cause, "the agent does not ask for caching")
}

func TestAMissAtAChangeOfModelIsUndoneWithTheChange(t *testing.T) {
	// Calls 4 and 5 went to another model, and call 6 found the first one's cache gone.
	s := evicted(4, 6)[0]
	own := s.Calls[0].Model
	s.Calls[3].Model, s.Calls[4].Model = "claude-opus-4-1", "claude-opus-4-1"
	explained(t, s, "none", simulator.Spec{}).has(scores{"cache_read_tokens": 90_000 - 6000 - 10_000})
	explained(t, s, "none", simulator.Spec{Model: own}).has(scores{"cache_read_tokens": 90_000})
}
