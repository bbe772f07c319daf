package judge

import "math"

// A replay has no randomness, yet its totals scatter: move a trigger by a few tokens, and every later cut falls
// on another call. The noise band is a share of the total that is too small to act on, plus that scatter. Each session
// that changed adds a variance that grows with its size. The band does not depend on how the changes are spread,
// so a regression cannot widen the band that it is judged by.
//
// The scatter is what moving the ratio of guard-compaction from 0.8 to 0.78 does at a window of
// 128,000, on the real traces of half of the repositories. The gate's test measures the band on the other half.
const (
	// LeastCostChange and LeastLossChange are the shares of a total under which no change counts, however many sessions show it.
	LeastCostChange = 0.01
	LeastLossChange = 0.03
	// costScatter is the deviation of a session's cost when its cuts move, as a share of that cost.
	costScatter = 0.025
	// lossScatter is the variance of its lost context, for each unit of that.
	lossScatter = 0.15
	// noiseDeviations leaves out one in twenty of the harmless changes that come right up to the least share.
	noiseDeviations = 1.645
)

// variance is how much one session's value scatters when its cuts fall on other calls.
func (side Side) variance(before, after *Score) float64 {
	if side == Loss {
		return lossScatter * (before.Loss + after.Loss) / 2
	}
	deviation := costScatter * min(before.Cost, after.Cost)
	return deviation * deviation
}

// noise is the band around a total whose sessions' variances add up to variance.
func (side Side) noise(total, variance float64) float64 {
	return side.least()*total + noiseDeviations*math.Sqrt(variance)
}

func (side Side) least() float64 {
	if side == Loss {
		return LeastLossChange
	}
	return LeastCostChange
}
