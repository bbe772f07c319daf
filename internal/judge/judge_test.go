package judge

import (
	"math"
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

// alike is 100 sessions of 100 calls, all served, that score the same.
func alike(cost, loss float64) []Score {
	return slices.Repeat([]Score{{Calls: 100, Served: 100, Cost: cost, Loss: loss, Acted: true}}, 100)
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-3*max(math.Abs(a), math.Abs(b)) }

func TestIntervals(t *testing.T) {
	// The deviation of 1, 2, 3 is 1, and Student's t with two degrees of freedom is 4.303.
	margin := 4.303 * math.Sqrt(3)
	if got := sumInterval([]float64{1, 2, 3}); !near(got.Low, 6-margin) || !near(got.High, 6+margin) {
		t.Errorf("sum: %v", got)
	}
	if got := ratioInterval([]float64{1, 2, 3}, []float64{10, 10, 10}); !near(got.High, (6+margin)/30) {
		t.Errorf("ratio: %v", got)
	}
	if got := ratioInterval([]float64{1, 2, 3}, []float64{10, 20, 30}); !near(got.Low, 0.1) || !near(got.High, 0.1) {
		t.Errorf("a ratio that every session shares: %v", got)
	}
	if sumInterval([]float64{1}) != nil {
		t.Error("one session gave an interval")
	}
}

func TestRates(t *testing.T) {
	trials := slices.Repeat([]float64{100}, 10)
	counts := make([]float64, 10)
	if got := newRate(counts, trials); got.Low != 0 || !near(got.High, 1-math.Pow(0.025, 1.0/1000)) {
		t.Errorf("no event: %+v", got)
	}
	spread := newRate(slices.Repeat([]float64{5}, 10), trials)
	counts[0] = 50
	if clustered := newRate(counts, trials); clustered.Low != 0 || clustered.High <= spread.High || spread.Low <= 0 {
		t.Errorf("in one session %+v, and spread over all %+v", clustered, spread)
	}
	if !rare(1, 88_000) || rare(1, 1000) || rare(40, 88_000) {
		t.Error("one fault in 88,000 calls is rare; one in 1,000 and 40 in 88,000 are not shown to be")
	}
}

func TestFurtherCallsExplainOnlyTheirOwnCost(t *testing.T) {
	short := Score{Calls: 200, Served: 100, Cost: 10}
	for name, c := range map[string]struct {
		served       int
		cost, change float64
		compared     bool
	}{
		"one more call, at twice the cost":      {101, 20, 10 - 10*(1.01*1.01-1), true},
		"twice the calls, at thrice the cost":   {200, 30, 0, false},
		"twice the calls, and cheaper for that": {200, 8, -2, true},
		"half the calls, at half the cost":      {50, 5, 0, false},
	} {
		change, compared := Cost.Change(&short, &Score{Calls: 200, Served: c.served, Cost: c.cost})
		if compared != c.compared || !near(change, c.change) {
			t.Errorf("%s: %v, %t", name, change, compared)
		}
	}
}

func TestAGainInOneSessionIsNotSignificant(t *testing.T) {
	lucky := alike(10, 5)
	lucky[0].Cost = 1
	if d := Cost.Difference(alike(10, 5), lucky); d.Significant || d.Change != -9 {
		t.Errorf("one session: %+v", d)
	}
	if d := Cost.Difference(alike(10, 5), alike(9, 5)); !d.Significant || d.Direction != Better {
		t.Errorf("every session: %+v", d)
	}
}

func TestPaidSideCallsDoNotPutAFreeRouteInDollars(t *testing.T) {
	if basis := BasisOf(&metrics.Metrics{Calls: 100, Served: 100, CostUSD: 0.07, SideUSD: 0.07}); basis.InDollars() {
		t.Errorf("%+v", basis)
	}
}

func TestAFewUnpricedCallsLeaveCostInDollars(t *testing.T) {
	for unpriced, dollars := range map[int]bool{0: true, 3: true, 60: false} {
		if got := BasisOf(&metrics.Metrics{Calls: 100, Gaps: metrics.Gaps{UnpricedCalls: unpriced}, CostUSD: 1}); got.InDollars() != dollars {
			t.Errorf("%d unpriced calls of 100: %+v", unpriced, got)
		}
	}
}

func TestAGainNeedsFiveSessions(t *testing.T) {
	// Each session saves the same tenth, so the interval is a point, and only their number speaks against it.
	for sessions, want := range map[int]bool{4: false, 5: true} {
		if d := Cost.Difference(alike(10, 5)[:sessions], alike(9, 5)[:sessions]); d.Significant != want || d.WorthChanging != want {
			t.Errorf("%d sessions: %+v", sessions, d)
		}
	}
}

func TestNewSilentTruncationIsNeverSafe(t *testing.T) {
	// One fault in a million calls is rare, so only its silence counts against it.
	clean := Score{Calls: 1_000_000, Served: 1_000_000}
	overflowed, truncated := clean, clean
	overflowed.Faults = 1
	truncated.Faults, truncated.Truncated = 1, true
	if !NoNewFaults(overflowed, clean) || NoNewFaults(truncated, clean) || !NoNewFaults(truncated, truncated) {
		t.Error("a rare overflow is safe, and so is truncation that the other has too; new truncation is not")
	}
}

func TestDriftWidensTheBandByAtMostSevenPercent(t *testing.T) {
	withMisses := func(loss, misses float64) []Score {
		scores := alike(10, loss)
		for i := range scores {
			scores[i].Misses = misses
		}
		return scores
	}
	// Lost context goes from 1,000 to 1,200. The plain band is 3% of 1,000, and 1.645 deviations of a variance of 0.15 x 1,100.
	plain := 30 + 1.645*math.Sqrt(165)
	for misses, want := range map[float64]float64{20: plain, 21: plain + 50, 40: plain + 70, 10: 30} {
		if d := LossWithDrift.Difference(withMisses(10, 20), withMisses(12, misses)); !near(d.Allowed, want) || d.Direction != Worse {
			t.Errorf("from 20 misses to %v: %+v, want a band of %v", misses, d, want)
		}
	}
	if d := Loss.Difference(withMisses(10, 20), withMisses(12, 40)); !near(d.Allowed, plain) {
		t.Errorf("without the option: %+v", d)
	}
}
