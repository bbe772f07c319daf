package common

import (
	"time"

	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// MaxPoints is the most calls of one session that a plot draws. A result has more only if it was edited.
const MaxPoints = 400

// MaxFollowed is the most sessions that a report plots.
const MaxFollowed = 3

// FloorLabel names the cost that no policy can avoid in a legend.
const FloorLabel = "cost floor"

// UnitScale is an axis whose ticks are written in a unit.
func UnitScale(unit metrics.Unit, low, high, steps float64) plot.Scale {
	switch unit {
	case metrics.Dollars:
		return plot.Ticked(low, high, 1e-4, steps, words.CompactDollars)
	case metrics.Share:
		return plot.Linear(0, 1.03, 0.25, words.WholePercent)
	case metrics.Seconds:
		return timeScale(low, high, steps)
	default:
		return plot.Ticked(low, high, 1, steps, words.Compact)
	}
}

// timeScale has round ticks in the largest unit that gives it two or more.
func timeScale(low, high, steps float64) plot.Scale {
	size, name := 1.0, "s"
	if high >= 2*time.Hour.Seconds() {
		size, name = time.Hour.Seconds(), "h"
	} else if high >= 2*time.Minute.Seconds() {
		size, name = time.Minute.Seconds(), "min"
	}
	return plot.Ticked(low/size, high/size, 1, steps, func(value float64) string { return words.Compact(value) + name }).Times(size)
}
