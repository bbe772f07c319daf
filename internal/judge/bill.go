package judge

import "math"

// farMore is how many times the usual rate of unexplained cache misses a session must show before the provider is let off.
const farMore = 3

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
