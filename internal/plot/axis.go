package plot

import (
	"math"

	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
)

// An Axis is the values of a setting, laid along a scale.
type Axis struct {
	Key    string
	Places map[string]float64
	Scale  Scale
}

// NewAxis places values by size if they are numbers, and otherwise in the order given.
func NewAxis(key string, values []string) Axis {
	axis := Axis{Key: key, Places: map[string]float64{}, Scale: Ordinal(values, 5)}
	low, high := math.Inf(1), math.Inf(-1)
	for _, value := range values {
		number, err := units.ParseQuantity(value)
		if err != nil {
			low = high
			break
		}
		axis.Places[value] = number
		low, high = min(low, number), max(high, number)
	}
	if low < high {
		pad := (high - low) / 20
		axis.Scale = Linear(low-pad, high+pad, 1e-6, words.Compact)
		return axis
	}
	for i, value := range values {
		axis.Places[value] = float64(i)
	}
	return axis
}

// What one panel can show and still be read: a line for each hue, and marks that do not run together.
const (
	MaxCurves = len(Hues)
	MaxMarks  = 16
)

// Spread picks at most limit items, evenly from the first to the last.
func Spread[T any](items []T, limit int) []T {
	if len(items) <= limit {
		return items
	}
	picked := make([]T, limit)
	for i := range picked {
		picked[i] = items[i*(len(items)-1)/max(1, limit-1)]
	}
	return picked
}
