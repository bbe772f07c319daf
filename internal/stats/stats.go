// Package stats has the few statistics that results need, seeded so that they repeat.
package stats

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Quantiles returns the empirical quantiles of values, which it sorts. With no values they are 0.
func Quantiles(values []float64, ps ...float64) []float64 {
	slices.Sort(values)
	quantiles := make([]float64, len(ps))
	for i, p := range ps {
		if len(values) > 0 {
			quantiles[i] = values[max(0, int(math.Ceil(p*float64(len(values))))-1)]
		}
	}
	return quantiles
}

// resamples leaves 25 beyond each end of a 95% interval, which is enough to place it.
const resamples = 1000

// Bootstrap returns the 95% interval of a statistic over n units, such as sessions.
// The statistic gets how often each unit was drawn, and reports false where it has no value.
func Bootstrap(n int, statistic func(draws []float64) (float64, bool)) (low, high float64) {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	draws, values := make([]float64, n), make([]float64, 0, resamples)
	for range resamples {
		clear(draws)
		for range n {
			draws[random.IntN(n)]++
		}
		if value, ok := statistic(draws); ok {
			values = append(values, value)
		}
	}
	bounds := Quantiles(values, 0.025, 0.975)
	return bounds[0], bounds[1]
}
