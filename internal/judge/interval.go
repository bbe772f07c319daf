package judge

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Interval is a 95% interval. Sessions are its independent units, since the calls of one session are not.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Rounded is the interval as it is saved, or nil for nil.
func (i *Interval) Rounded() *Interval {
	if i == nil {
		return nil
	}
	return &Interval{metrics.Millionths(i.Low), metrics.Millionths(i.High)}
}

func (i *Interval) excludesZero() bool { return i != nil && (i.Low > 0 || i.High < 0) }

// IntervalOf is the interval of a count's sum over as many other sessions, or that of a rate.
// It is nil for a count on one session, and for a rate with no trials.
func IntervalOf(metric metrics.Metric, sessions []*metrics.Metrics) *Interval {
	values, trials := make([]float64, len(sessions)), make([]float64, len(sessions))
	for s, m := range sessions {
		values[s], _ = metric.Of(m)
		if count, of, isRate := metric.Rate(m); isRate {
			values[s], trials[s] = float64(count), float64(of)
		}
	}
	if metric.IsRate() {
		if rate := newRate(values, trials); rate.Of > 0 {
			return &rate.Interval
		}
		return nil
	}
	interval := sumInterval(values)
	if interval != nil {
		interval.Low = max(0, interval.Low)
	}
	return interval
}

// sumInterval is Student's interval for the sum of a value over as many other sessions. It is nil for fewer than two.
func sumInterval(values []float64) *Interval {
	if len(values) < 2 {
		return nil
	}
	n, sum := float64(len(values)), floats.Sum(values)
	var squares, roundoff float64 // the deviations would add up to 0, but for rounding
	for _, value := range values {
		deviation := value - sum/n
		squares += deviation * deviation
		roundoff += deviation
	}
	variance := max(0, squares-roundoff*roundoff/n) / (n - 1)
	margin := studentsT(n-1) * math.Sqrt(variance) * math.Sqrt(n)
	return &Interval{sum - margin, sum + margin}
}

// quantiles keeps each result of studentsT, which is slow to find. A sweep asks for the same few again and again.
var quantiles sync.Map

// studentsT is the upper quantile of Student's t that leaves out one tail, found through the beta distribution.
func studentsT(freedom float64) float64 {
	known, _ := quantiles.Load(freedom)
	t, found := known.(float64)
	if !found {
		x := mathext.InvRegIncBeta(freedom/2, 0.5, 2*tail)
		t = math.Sqrt(freedom * (1 - x) / x)
		quantiles.Store(freedom, t)
	}
	return t
}

// ratioInterval is the interval for the sum of the parts over the sum of the wholes, given one of each for
// every session. It is that of the residuals, part less ratio times whole, scaled by the sum of the wholes.
func ratioInterval(parts, wholes []float64) *Interval {
	whole := floats.Sum(wholes)
	if whole == 0 || len(parts) < 2 {
		return nil
	}
	ratio := floats.Sum(parts) / whole
	residuals := sumInterval(floats.AddScaledTo(make([]float64, len(parts)), parts, -ratio, wholes))
	return &Interval{ratio + residuals.Low/whole, ratio + residuals.High/whole}
}

// Rate is how often something happens, such as a fault for each call.
type Rate struct {
	Count int `json:"count"`
	Of    int `json:"of"`
	Interval
}

// newRate takes a count and a number of trials from each session. Events come in clusters, so the exact
// interval, which takes trials as independent, is widened to cover the one that takes sessions so.
func newRate(counts, trials []float64) Rate {
	rate := Rate{Count: int(floats.Sum(counts)), Of: int(floats.Sum(trials))}
	rate.Interval = exactInterval(rate.Count, rate.Of)
	if bySession := ratioInterval(counts, trials); bySession != nil {
		rate.Low = max(0, min(rate.Low, bySession.Low))
		rate.High = min(1, max(rate.High, bySession.High))
	}
	return rate
}

// exactInterval is Clopper and Pearson's interval for a proportion, which holds for counts near 0 too.
func exactInterval(count, trials int) Interval {
	hits := float64(max(0, min(count, trials)))
	others := float64(trials) - hits
	interval := Interval{Low: 0, High: 1}
	if hits > 0 {
		interval.Low = mathext.InvRegIncBeta(hits, others+1, tail)
	}
	if others > 0 {
		interval.High = mathext.InvRegIncBeta(hits+1, others, 1-tail)
	}
	return interval
}

// Evictions is how much of a live cache some calls lost for no known reason, and how much is usual for their provider. Both count whole caches.
type Evictions struct {
	Lost, Usual float64
	Calls       int
}

// FarMore reports whether a session lost its cache too often for the provider to be the cause. Its own rate must be far
// above the usual one, and so must the whole 95% interval of that rate, or of the rate of a pool of sessions like it.
func (e Evictions) FarMore(pool Evictions) bool {
	surely := func(e Evictions) bool {
		return exactInterval(int(math.Round(e.Lost)), e.Calls).Low > farMore*e.Usual/float64(e.Calls)
	}
	return e.Lost > farMore*e.Usual && (surely(e) || surely(pool))
}

// PerCall is the interval of an amount for each call, given the amount and the calls of every session. It takes two sessions.
func PerCall(amounts, calls []float64) *Interval {
	interval := ratioInterval(amounts, calls).Rounded()
	if interval != nil {
		interval.Low = max(0, interval.Low)
	}
	return interval
}
