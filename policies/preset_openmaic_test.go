package policies_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

// With a window of 100,000 and an output limit of 32,000, the target is 68,000. Beside the prefix of 1,000, a tail may be under 50,250.
func newOpenMAICPro() *agent {
	a := newAgent("openmaic-pro", 100_000)
	a.Route.MaxOutput = 32_000
	return a
}

func TestOpenMAICProCutsAtAUserMessageIfItCan(t *testing.T) {
	check(t, "66,100 is under the target", oneRun(t, newOpenMAICPro(), 13, 4900), ids(0, 26))
	check(t, "71,100 is over it, and 4 rounds are 20,000", oneRun(t, newOpenMAICPro(), 14, 4900), "S "+ids(21, 28))

	a := newOpenMAICPro()
	oneRun(t, a, 13, 4900)
	check(t, "a later user message", oneRun(t, a, 1, 4900), "S "+ids(28, 30))
}

func TestOpenMAICProStopsWithinARunWithoutBuyingASummary(t *testing.T) {
	for result, stops := range map[int]bool{50_000: false, 51_000: true} {
		a := newOpenMAICPro()
		a.add(estimator.User, 100)
		toolRounds(t, a, 4, 4900, estimator.KindShell)
		toolRounds(t, a, 1, result, estimator.KindShell)
		_, stopped := errors.AsType[*policies.StopError](a.call(t.Context(), 100))
		check(t, fmt.Sprint(result, ": stopped, and compacted"), fmt.Sprint(stopped, len(a.saw(policies.Compacted)) > 0), fmt.Sprint(stops, !stops))
	}
}

func TestOpenMAICProLeavesHalfOfAWindowThatTheOutputLimitWouldFill(t *testing.T) {
	for rounds, compactions := range map[int]int{6: 0, 7: 1} { // 31,100 and 36,100 tokens, against a target of 32,000
		a := newAgent("openmaic-pro", 64_000)
		a.Route.MaxOutput = 64_000
		oneRun(t, a, rounds, 4900)
		check(t, fmt.Sprint("compactions after ", rounds, " rounds"), len(a.saw(policies.Compacted)), compactions)
	}
}
