package units

import "math"

// Share is the least whole number at or above fraction x n.
func Share(fraction float64, n int) int {
	const noise = 1e-6 // of binary fractions, which must not round a whole number up
	return int(math.Ceil(float64(fraction*float64(n)) - noise))
}
