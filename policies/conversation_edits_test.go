package policies_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

// twiceFolded has made 9 calls. Each fold kept the pending message alone: S1 stands for messages 0 to 7, and S2 for 0 to 15.
func twiceFolded(t *testing.T) *textAgent {
	a := newTextAgent("guard-compaction:at=40k,keep=1", 200_000)
	a.turns(t, 9, 9000)
	check(t, "prompt", a.lastSent(), "S2 16")
	return a
}

// Each case is run in one process, and across a restart.
func withAndWithoutRestart(t *testing.T, test func(t *testing.T, between func(a *textAgent))) {
	t.Run("running", func(t *testing.T) { test(t, func(*textAgent) {}) })
	t.Run("restarted", func(t *testing.T) { test(t, func(a *textAgent) { a.restart(t) }) })
}

func TestAnEditIsSent(t *testing.T) {
	withAndWithoutRestart(t, func(t *testing.T, between func(*textAgent)) {
		a := newTextAgent("guard-compaction", 200_000)
		a.turns(t, 3, 1000)
		between(a)
		a.history = a.history[:5]
		a.retype(4) // the last user message
		a.retype(0) // and an older one, at the same length
		check(t, "error", a.call(t), nil)
		check(t, "the provider got the history", slices.Equal(a.sent[3], a.history[:5]), true)
	})
}

func TestASummarySurvivesOnlyWhileAllThatItCoversIsUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		change    func(a *textAgent)
		want      string
		summaries int
	}{
		"an edit after both":           {func(a *textAgent) { a.retype(16) }, "S2 16 17 18", 2},
		"an edit that the second read": {func(a *textAgent) { a.retype(10); a.history = a.history[:12] }, "S1 8 9 10 11 12", 2},
		"a redaction that both read":   {func(a *textAgent) { a.retype(2) }, "S3 18", 3},
		"a rewind to the second cut":   {func(a *textAgent) { a.history = a.history[:16] }, "S2 16", 2},
		"a branch between the cuts":    {func(a *textAgent) { a.history = a.history[:10] }, "S1 8 9 10", 2},
		"a branch before both":         {func(a *textAgent) { a.history = a.history[:2] }, "0 1 2", 2},
		"a message taken out":          {func(a *textAgent) { a.history = slices.Delete(a.history, 16, 17) }, "S2 16 17", 2},
		"another history":              {func(a *textAgent) { a.history = nil }, "0", 2},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutRestart(t, func(t *testing.T, between func(*textAgent)) {
				a := twiceFolded(t)
				between(a)
				c.change(a)
				check(t, "error", a.say(t, 100), nil)
				check(t, "prompt", a.lastSent(), c.want)
				check(t, "summary requests", len(a.asked), c.summaries)
			})
		})
	}
}

func TestARedactionLeavesTheSavedState(t *testing.T) {
	a := twiceFolded(t)
	a.retype(2)
	check(t, "error", a.say(t, 100), nil)
	state, _ := a.Save()
	for summary, want := range map[string]bool{"S1": false, "S2": false, "S3": true} {
		check(t, "the state holds "+summary, bytes.Contains(state, []byte(`\u003c`+summary)), want)
	}
	check(t, "events", a.count(policies.FoldUndone), 1)
}

func TestAWarmSummaryFallsWithAnEditToTheTailThatItRead(t *testing.T) {
	a := newTextAgent("guard-compaction:at=40k,keep=1,summary=warm", 200_000)
	a.turns(t, 5, 9000)
	a.retype(8)
	check(t, "error", a.say(t, 100), nil)
	check(t, "prompt", a.lastSent(), "S2 10")
}

func TestACancelledMessageMayBeRetyped(t *testing.T) {
	a := twiceFolded(t)
	cancelled := errors.New("cancelled by the user")
	a.onSend = func(policies.Usage) (policies.Usage, error) { return policies.Usage{}, cancelled }
	check(t, "error", a.say(t, 500), cancelled)
	a.onSend = nil
	a.history = a.history[:18]
	check(t, "error", a.say(t, 20), nil)
	check(t, "prompt", a.lastSent(), "S2 16 17 18")
}

func TestAHostMayKeepOnlyFinalReplies(t *testing.T) {
	a := twiceFolded(t)
	check(t, "error", a.say(t, 100), nil)
	a.history = append(a.history, a.message(estimator.Tool, 2000))
	check(t, "error", a.call(t), nil)
	a.history = slices.Delete(a.history, 19, 21) // the call and its result
	check(t, "error", a.say(t, 100), nil)
	check(t, "prompt", a.lastSent(), "S2 16 17 18 19 20")
	check(t, "summary requests", len(a.asked), 2)
}

func TestAChangedPrefixIsUsed(t *testing.T) {
	withAndWithoutRestart(t, func(t *testing.T, between func(*textAgent)) {
		a := newTextAgent("guard-compaction", 200_000)
		a.Prefix = policies.Measure{Bytes: 4 * 185_000}
		a.Route.Reserve = 8000
		a.turns(t, 1, 200)
		between(a)
		a.Prefix = policies.Measure{Bytes: 4 * 1000}
		check(t, "error", a.say(t, 9800), nil) // 11,000 with the new prefix, and 195,000 with the old
		check(t, "prompt", a.lastSent(), "0 1 2")

		between(a)
		a.Prefix = policies.Measure{Bytes: 4 * 195_000}
		check(t, "with one too large, stopped", errors.Is(a.say(t, 100), policies.ErrContextLimit), true)
		check(t, "overflows", a.overflows, 0)
	})
}

func TestAChangedPolicyIsUsed(t *testing.T) {
	a := newTextAgent("none", 200_000)
	a.turns(t, 5, 9000)
	a.Policy = policies.MustParse("guard-compaction:at=40k,keep=1")
	a.turns(t, 1, 9000)
	check(t, "prompt", a.lastSent(), "S1 10")
}

func TestAStopHoldsOnlyWhileRouteAndHistoryStay(t *testing.T) {
	for name, change := range map[string]func(a *textAgent){
		"a larger route":  func(a *textAgent) { a.Route.Window = 200_000 },
		"another policy":  func(a *textAgent) { a.Policy = policies.MustParse("reactive-only") },
		"a shorter paste": func(a *textAgent) { a.history[2] = a.message(estimator.User, 1000) },
		"a rewind":        func(a *textAgent) { a.history = a.history[:1] },
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutRestart(t, func(t *testing.T, between func(*textAgent)) {
				a := newTextAgent("guard-compaction", 200_000)
				a.turns(t, 1, 1000)
				a.Route.Window = 32_000
				first := a.say(t, 40_000)
				check(t, "stopped", errors.Is(first, policies.ErrContextLimit), true)
				between(a)
				check(t, "the same call again", fmt.Sprint(a.call(t)), fmt.Sprint(first))
				check(t, "requests and stop events", fmt.Sprint(len(a.sent), a.count(policies.Stopped)), "1 1")
				change(a)
				check(t, "after the change, error", a.call(t), nil)
			})
		})
	}
}
