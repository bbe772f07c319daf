package judge

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// tail is the chance that a 95% interval leaves out on each side.
const tail = 0.025

// Interval is a 95% interval. Sessions are its independent units, since the calls of one session are not.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// SumInterval is Student's interval for the sum of a value over as many other sessions. It takes two sessions.
func SumInterval(values []float64) (Interval, bool) {
	if len(values) < 2 {
		return Interval{}, false
	}
	n := float64(len(values))
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1 - tail)
	margin := t * stat.StdDev(values, nil) * math.Sqrt(n)
	sum := floats.Sum(values)
	return Interval{sum - margin, sum + margin}, true
}

// RatioInterval is the interval for the sum of the parts over the sum of the wholes, given one of each for
// every session. It is that of the residuals, part less ratio times whole, scaled by the sum of the wholes.
func RatioInterval(parts, wholes []float64) (Interval, bool) {
	whole := floats.Sum(wholes)
	if whole == 0 {
		return Interval{}, false
	}
	ratio := floats.Sum(parts) / whole
	residuals, ok := SumInterval(floats.AddScaledTo(make([]float64, len(parts)), parts, -ratio, wholes))
	if !ok {
		return Interval{}, false
	}
	return Interval{ratio + residuals.Low/whole, ratio + residuals.High/whole}, true
}

// Rate is how often something happens, such as a fault for each call.
type Rate struct {
	Count int `json:"count"`
	Of    int `json:"of"`
	Interval
}

// NewRate takes a count and a number of trials from each session. Events come in clusters, so the exact
// interval, which takes trials as independent, is widened to cover the one that takes sessions so.
func NewRate(counts, trials []float64) Rate {
	rate := Rate{Count: int(floats.Sum(counts)), Of: int(floats.Sum(trials))}
	rate.Interval = exactInterval(rate.Count, rate.Of)
	if bySession, ok := RatioInterval(counts, trials); ok {
		rate.Low = max(0, min(rate.Low, bySession.Low))
		rate.High = min(1, max(rate.High, bySession.High))
	}
	return rate
}

// exactInterval is Clopper and Pearson's interval for a proportion, which holds for counts near 0 too.
func exactInterval(count, trials int) Interval {
	hits := float64(min(count, trials))
	misses := float64(trials) - hits
	interval := Interval{Low: 0, High: 1}
	if hits > 0 {
		interval.Low = distuv.Beta{Alpha: hits, Beta: misses + 1}.Quantile(tail)
	}
	if misses > 0 {
		interval.High = distuv.Beta{Alpha: hits + 1, Beta: misses}.Quantile(1 - tail)
	}
	return interval
}
