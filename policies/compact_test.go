package policies_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

// The thresholds of shipped agents at a window of 200,000 and an output limit of 32,000.
func TestThresholdsOfShippedAgents(t *testing.T) {
	const custom = "none:check=call,keep=20000,"
	for name, c := range map[string]struct {
		spec      string
		threshold int
	}{
		"Gemini CLI": {"gemini-cli", 100_000 + 1000}, // it does not count the last reply
		"Roo Code":   {custom + "ratio=0.9,buffer=100%output", 148_000},
		"Jan":        {"jan", 160_000},
		"Reasonix":   {"reasonix", 160_000},
		"Crush":      {custom + "ratio=0.8,estimator=usage", 160_000},
		"goose":      {custom + "ratio=0.8", 160_000},
		"eino":       {custom + "at=160k", 160_000},
		"Cline":      {custom + "ratio=0.81", 162_000},
		"OpenCode":   {"opencode", 168_000},
		"Codex":      {"codex", 180_000},
		"pi":         {"pi", 183_616},
		"Director":   {"openmaic", 183_616},
	} {
		for size, want := range map[int]int{c.threshold - 1: 0, c.threshold: 1} {
			a := newAgent(c.spec, 200_000)
			a.Route.MaxOutput, a.Route.Reserve = 32_000, 8192
			a.turns(t, 45)
			// The size is reached by a reply, so that every estimator sees the same figure.
			a.add(estimator.User, size-92_000)
			err := errors.Join(a.call(t.Context(), 1000), a.call(t.Context(), 10))
			check(t, fmt.Sprintf("%s at %d: error and compactions", name, size), fmt.Sprint(err, len(a.saw(policies.Compacted))),
				fmt.Sprint(nil, want))
		}
	}
}

func TestEachRouteHasItsOwnRatio(t *testing.T) {
	shared := policies.MustParse("ratio-preflight")
	for ratio, want := range map[float64]int{0: 80_000, 0.5: 50_000, 0.9: 90_000} {
		a := newAgent("none", 100_000)
		a.Policy, a.Route.Ratio = shared, ratio
		a.turns(t, 46)
		check(t, "size at the first compaction", a.events[0].Before, want)
	}
	a := newAgent("ratio-preflight:ratio=0.7", 100_000)
	a.Route.Ratio = 0.5
	a.turns(t, 46)
	check(t, "under the policy's own ratio, size", a.events[0].Before, 70_000)
}

func TestACompactionHasOneEvent(t *testing.T) {
	a := newAgent("guard-compaction", 50_000)
	a.turns(t, 20)
	check(t, "events", len(a.events), 1)
	check(t, "event", a.events[0], policies.Event{
		Kind: policies.Compacted, Reason: "ratio", Before: 40_000, After: 1000 + 3000 + 10_000, Window: 50_000, Fill: 0.8,
		Folded: 29, Summarized: true,
	})
	a = newAgent("reactive-only", 50_000)
	a.turns(t, 26)
	check(t, "events", fmt.Sprint(a.events), "[reactive compaction at 104% (overflow): 52,000 -> 12,000 tokens]")
}

func TestAWrongWindowCostsFewRejections(t *testing.T) {
	for _, told := range []int{0, 200_000, 1_000_000} {
		for _, noFigures := range []bool{false, true} {
			for _, output := range []int{0, 15_000} { // which the route does not mention either
				a := newAgent("guard-compaction", 51_000)
				a.Route.Window, a.noFigures, a.output = told, noFigures, output
				a.turns(t, 100)
				a.restart(t)
				a.turns(t, 100)
				what := fmt.Sprintf("told %d, no figures %t, output %d: ", told, noFigures, output)
				// A limit that was guessed is tested again after 1 fold, and after 4 more. The next test, 16 later, is past the end.
				rejections := 1
				if noFigures || output > 0 {
					rejections = 3
				}
				check(t, what+"overflows", a.overflows, rejections)
				check(t, what+"a limit was announced", len(a.saw(policies.LimitLearned)) == 1, !noFigures)
				// 400,000 tokens, of which each compaction frees more than a third of the room.
				check(t, what+"few compactions", len(a.saw(policies.Compacted)) <= 3*400_000/(51_000-output), true)
			}
		}
	}
}

func TestADenseResultDoesNotShrinkTheWindowForGood(t *testing.T) {
	a := newAgent("guard-compaction", 100_000)
	a.noFigures = true
	a.turns(t, 25)
	a.add(estimator.Tool, 60_000).bytes = 120_000 // 81,000 believed, 111,000 true
	check(t, "error", a.call(t.Context(), 1000), nil)
	a.turns(t, 100)
	last := a.events[len(a.events)-1]
	check(t, "the window at the last compaction", last.Window, 100_000)
}

// Here the guess would last for 4 folds. Usage shows at once that it was the estimate that was wrong.
func TestAGuessIsWithdrawnWhenTheEstimateWasAtFault(t *testing.T) {
	a := newAgent("guard-compaction", 100_000)
	a.noFigures = true
	a.turns(t, 10)
	a.limit = 21_000
	a.turns(t, 1) // one rejection with no cause, which counts against the next guess
	a.limit = 100_000
	a.turns(t, 15)
	a.add(estimator.Tool, 70_000).bytes = 100_000 // believed to be 25,000
	check(t, "error", a.call(t.Context(), 1000), nil)
	check(t, "overflows", a.overflows, 2)
	for a.events = nil; len(a.saw(policies.Compacted)) < 2; {
		a.turns(t, 1)
	}
	check(t, "the second compaction after it waits for 0.8 of the whole window", a.saw(policies.Compacted)[1].Before >= 80_000, true)
}

// Folding frees less than min_gain, but clipping the small result would leave no room for the next call.
func TestASummaryIsBoughtWhereClippingWouldLeaveNoRoom(t *testing.T) {
	a := newAgent("guard-compaction:min_gain=10k,keep=1", 50_000)
	a.prefix, a.Prefix.Bytes = 42_000, 4*42_000
	a.turns(t, 3)
	a.add(estimator.User, 500)
	a.add(estimator.Assistant, 100)
	a.add(estimator.Tool, 2000) // 50,600 in all
	check(t, "error", a.call(t.Context(), 100), nil)
	check(t, "prompt", layout(a.lastSent()), "6 S 7 8")
}

func TestRecoveryHalvesTheTail(t *testing.T) {
	a := newAgent("reactive-only", 1_000_000)
	a.Route.SummaryTokens = 100
	a.turns(t, 10)
	a.limit, a.summarizerLimit, a.sent = 2000, 1_000_000, nil
	a.add(estimator.User, 1000)
	check(t, "overflowed", errors.Is(a.call(t.Context(), 1000), policies.ErrOverflow), true)
	var retries []string
	for _, request := range a.sent[1:] {
		retries = append(retries, layout(request))
	}
	check(t, "retries", strings.Join(retries, "; "), "S 13 14 15 16 17 18 19 20; S 17 18 19 20; S 19 20")
}

func TestASummaryLargerThanAskedForEndsNoSession(t *testing.T) {
	a := newAgent("guard-compaction", 50_000)
	a.summarize = func(request policies.SummaryRequest, _ int) (string, error) { return summaryOf(request.MaxOutput), nil }
	a.prefix, a.Prefix.Bytes = 36_000, 4*36_000
	a.turns(t, 2)
	for range 8 {
		a.add(estimator.User, 1000)
		a.add(estimator.Assistant, 1000)
	}
	a.add(estimator.User, 1000)
	// A tail of 10,000 is drafted at 49,000 and comes to 52,000. Half of it fits.
	check(t, "error", a.call(t.Context(), 1000), nil)
	check(t, "prompt", a.prefix+weight(a.lastSent()), 36_000+6000+5000)
}

func TestFitCountsWhatTheTriggerIsBlindTo(t *testing.T) {
	a := newAgent("guard-compaction:estimator=usage", 50_000)
	a.turns(t, 15)
	a.add(estimator.User, 25_000) // usage says 31,000
	check(t, "error", a.call(t.Context(), 1000), nil)
	check(t, "prompt", layout(a.lastSent()), "S 30")
}

// Each case is one call on this log, where a message is 1,000 tokens and a summary 100:
//
//	0 user, 1 call, 2 result, 3 result, 4 reply, 5 user, 6 call, 7 result, 8 call, 9 result
func TestBuildingBlocks(t *testing.T) {
	const whole = "0 1 2 3 4 5 6 7 8 9"
	for _, c := range []struct{ settings, sent, asked string }{
		{"at=11001", whole, ""},
		{"at=11000,keep=4000", "S 6 7 8 9", "0 1 2 3 4 5"},
		{"buffer=89000,keep=3999", "S 8 9", "0 1 2 3 4 5 6 7"},
		{"budget=1,keep=1", whole, ""}, // in the middle of a run
		{"cold=11000,keep=50%history", "S 5 6 7 8 9", "0 1 2 3 4"},
		{"at=1,keep=0", "S", whole},
		{"at=1,keep_messages=7", "S 4 5 6 7 8 9", "0 1 2 3"},
		{"at=1,keep=1,head=2", "0 1 2 3 S 8 9", "S 4 5 6 7"},
		{"gemini-cli:at=1,keep=1,summary_review=false", "S 5 6 7 8 9", "0 1 2 3 4"},
		{"at=1,keep=1,keep_users=1500", "5 S 8 9", "0 1 2 3 4 5 6 7"},
		{"at=1,keep=1,keep_users=2000", "0 5 S 8 9", "0 1 2 3 4 5 6 7"},
		{"at=1,keep=4000,min_gain=5900", "S 6 7 8 9", "0 1 2 3 4 5"},
		{"at=1,keep=4000,min_gain=5901", whole, ""},
		{"at=1,keep=1,summary=off", "S 8 9", ""},
		{"at=1,keep=1,summary=warm", "S 8 9", whole},
		{"at=1,keep=1,summary_input=4000", "S 8 9", "S 4 5 6 7"},
		{"at=1,keep=1,summary_clip=100", "S 8 9", "0 1 2~ 3~ 4 5 6 7~"},
		{"pi:at=1,keep=1,summary_clip=0", "S 8 9", "0 1 2 3 4; S 5 6 7"},
		{"at=1,keep=5000,summary_review=true", "S 5 6 7 8 9", "0 1 2 3 4; 0 1 2 3 4 S"},
		{"clip=call", "0 1 2~ 3~ 4 5 6 7~ 8 9", ""},
		{"clip=call,clip_keep_results=3", "0 1 2~ 3 4 5 6 7 8 9", ""},
		{"clip=call,clip_keep=2000", "0 1 2~ 3~ 4 5 6 7 8 9", ""},
		{"clip=call,clip_keep=2000,clip_step=3", whole, ""},
		{"clip=call,clip_keep=2000,clip_gain=2000", whole, ""},
		{"clip=call,clip_to=4000", whole, ""},
		{"clip=trigger,at=10000,keep=4000", "0 1 2~ 3~ 4 5 6 7 8 9", ""},
		{"clip=trigger,at=9000,keep=4000", "S 6 7 8 9", "0 1 2 3 4 5"},
	} {
		spec := c.settings
		if !strings.Contains(spec, ":") {
			spec = "none:check=call," + spec
		}
		a := newAgent(spec, 100_000)
		a.Route.SummaryTokens = 100
		for _, role := range "uattauatat" {
			a.add(estimator.Role(strings.IndexRune("uat", role)), 1000)
		}
		if err := a.call(t.Context(), 10); err != nil {
			t.Fatal(err)
		}
		var asked []string
		for _, request := range a.asked {
			asked = append(asked, layout(request))
		}
		check(t, c.settings+": prompt", layout(a.lastSent()), c.sent)
		check(t, c.settings+": summary requests", strings.Join(asked, "; "), c.asked)
	}
}

func TestACapCutsNewResultsAndIsNoCompaction(t *testing.T) {
	for spec, want := range map[string]string{
		"none:cap=2000":                "0 1 2~ 3~ 4 5 6~",
		"none:cap=2000,cap_kind=shell": "0 1 2 3~ 4 5 6~",
		"none:cap=4000":                "0 1 2 3 4 5 6",
	} {
		a := newAgent(spec, 100_000)
		a.turns(t, 1)
		a.add(estimator.Tool, 1000).kind = estimator.KindRead
		a.add(estimator.Tool, 1000).kind = estimator.KindShell
		a.add(estimator.Tool, 500).kind = estimator.KindShell
		check(t, "error", a.call(t.Context(), 10), nil)
		first := a.lastSent()
		a.restart(t)
		a.add(estimator.Tool, 1000).kind = estimator.KindShell
		check(t, "error", a.call(t.Context(), 10), nil)
		check(t, spec, layout(a.lastSent()), want)
		check(t, "the earlier prompt is its start", slices.Equal(first, a.lastSent()[:5]), true)
		check(t, "events", len(a.events), 0)
	}
}

func TestEarlierSummariesAreMergedOrStacked(t *testing.T) {
	for stack, want := range map[bool]string{false: "S 2 3 -> S 4", true: "2 3 -> S S 4"} {
		a := newAgent(fmt.Sprint("none:check=call,at=1,keep=1,summary_stack=", stack), 100_000)
		a.Route.SummaryTokens = 100
		a.turns(t, 3)
		check(t, "second compaction", layout(a.asked[1])+" -> "+layout(a.lastSent()), want)
	}
}

func TestAPlanMayFoldASummaryAlone(t *testing.T) {
	for refold, want := range map[bool]int{false: 1, true: 2} {
		a := newAgent("none:check=call", 100_000)
		a.turns(t, 3)
		a.Policy.Planner = policies.PlannerFunc(func(view policies.View, _ policies.Plan) policies.Plan {
			return policies.Plan{Threshold: policies.Always, KeepMessages: view.Len() - 6, Refold: refold}
		})
		a.turns(t, 2)
		check(t, "prompt", layout(a.lastSent()), "S 6 7 8")
		check(t, "summary requests", len(a.asked), want)
	}
}

func TestTheColdTriggerWaitsForTheCacheToExpire(t *testing.T) {
	a := newAgent("guard-compaction:cold=10k,keep=1", 100_000)
	a.Route.CacheLifetime = 5 * time.Minute
	a.turns(t, 10)
	check(t, "events while warm", len(a.events), 0)
	a.now = a.now.Add(5 * time.Minute)
	a.turns(t, 1)
	check(t, "events", fmt.Sprint(a.events), "[planned compaction at 22% (cold cache): 22,000 -> 5,000 tokens]")
}

func TestABudgetIsGrowthSinceTheLastCompaction(t *testing.T) {
	a := newAgent("guard-compaction:budget=20k,keep=1", 100_000)
	a.turns(t, 20)
	check(t, "sizes", fmt.Sprint(len(a.events), a.events[0].Before, a.events[0].After, a.events[1].Before), "2 20000 5000 25000")
}

func TestAPlannerChoosesHowToSummarize(t *testing.T) {
	plan := func(spec string, mode policies.SummaryMode) *agent {
		a := newAgent(spec, 100_000)
		a.Policy.Planner = policies.PlannerFunc(func(view policies.View, _ policies.Plan) policies.Plan {
			last := view.Len() - 1
			return policies.Plan{Threshold: 4000, Keep: view.Weigh(last, last+1), Summary: mode}
		})
		return a
	}
	a := plan("none:check=call", policies.NoSummary) // a summary of 3,000 would have freed nothing
	a.turns(t, 2)
	check(t, "prompt", layout(a.lastSent()), "2")

	a = plan("masking:clip=off", policies.ColdSummary)
	a.Summarize = nil
	a.turns(t, 3)
	check(t, "with no summarizer, prompt", layout(a.lastSent()), "0 1 2 3 4")
	check(t, "the failure names it", strings.Contains(a.events[0].String(), "needs Summarize"), true)
}

func TestAWarmSummaryGoesCold(t *testing.T) {
	for name, c := range map[string]struct {
		spec       string
		summarizer int
		want       string
	}{
		"but not while it fits":     {"guard-compaction:summary=warm", 0, "[true]"},
		"when it would not fit":     {"guard-compaction:summary=warm,ratio=0.95", 0, "[false]"},
		"after an overflow":         {"reactive-only:check=call,at=1m,summary=warm", 0, "[false]"},
		"when another model writes": {"guard-compaction:summary=warm", 200_000, "[false]"},
	} {
		a, warm := newAgent(c.spec, 51_000), []bool{}
		a.Route.SummarizerWindow = c.summarizer
		a.summarize = func(request policies.SummaryRequest, _ int) (string, error) {
			warm = append(warm, request.Warm)
			return summaryOf(request.Tokens), nil
		}
		a.turns(t, 26)
		check(t, name, fmt.Sprint(warm), c.want)
	}
}

func TestASummaryRequestAsksForNoMoreThanTheModelCanWrite(t *testing.T) {
	for limit, want := range map[int]int{0: 6000, 4096: 4096, 64_000: 6000} {
		a, asked := newAgent("guard-compaction", 50_000), 0
		a.Route.MaxOutput = limit
		a.summarize = func(request policies.SummaryRequest, _ int) (string, error) {
			asked = request.MaxOutput
			return summaryOf(request.Tokens), nil
		}
		a.turns(t, 20)
		check(t, "output asked for", asked, want)
	}
}
