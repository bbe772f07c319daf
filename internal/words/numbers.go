package words

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/units"
)

// Dollars writes cents, or more places for an amount that cents would hide.
func Dollars(value float64) string {
	switch {
	case value < 0:
		return "-" + Dollars(-value)
	case value > 0 && value < 0.00005:
		return fmt.Sprintf("$%.6f", value)
	case value > 0 && value < 0.1:
		return fmt.Sprintf("$%.4f", value)
	}
	cents := int(math.Round(value * 100))
	return fmt.Sprintf("$%s.%02d", units.Count(cents/100), cents%100)
}

// Seconds writes a time in the largest unit that leaves it two figures or so: "45s", "12min", "3.4h".
func Seconds(value float64) string {
	const minute, hour = 60, 3600
	switch size := math.Abs(value); {
	case size < 2*minute:
		return fmt.Sprintf("%.0fs", value)
	case size < hour:
		return fmt.Sprintf("%.0fmin", value/minute)
	case size < 100*hour:
		return fmt.Sprintf("%.1fh", value/hour)
	}
	return fmt.Sprintf("%.0fh", value/hour)
}

// Percent writes a share: "4.1%".
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// WholePercent writes a share: "4%".
func WholePercent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// LeastShare is the least share that Percent does not round to 0.
const LeastShare = 0.0005

// SignedPercent writes a change: "+4.1%".
func SignedPercent(share float64) string {
	if math.Abs(share) < LeastShare {
		return "0.0%"
	}
	return fmt.Sprintf("%+.1f%%", 100*share)
}

// SignedCount writes a change: "+1,200".
func SignedCount(n int) string {
	if n > 0 {
		return "+" + units.Count(n)
	}
	return units.Count(n)
}

// OutOf writes "7 of 9".
func OutOf(part, whole int) string { return units.Count(part) + " of " + units.Count(whole) }

// Span writes the range of one or more values: "4,000 to 8,000".
func Span(values []int) string {
	low, high := slices.Min(values), slices.Max(values)
	if low == high {
		return units.Count(low)
	}
	return units.Count(low) + " to " + units.Count(high)
}

// Raw writes a number for a program to read, to six places.
func Raw(value float64) string {
	return strconv.FormatFloat(math.Round(value*1e6)/1e6, 'f', -1, 64)
}

// Compact writes 128000 as 128k.
func Compact(value float64) string {
	switch size := math.Abs(value); {
	case size == 0:
		return "0"
	case size >= 1e9:
		return units.Number(value/1e9) + "G"
	case size >= 1e6:
		return units.Number(value/1e6) + "M"
	case size >= 1e3:
		return units.Number(value/1e3) + "k"
	}
	return units.Number(value)
}

// CompactDollars writes 2000 as $2k.
func CompactDollars(value float64) string { return "$" + Compact(value) }
