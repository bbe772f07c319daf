package common

import (
	"cmp"
	"fmt"
	"math"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

const (
	// Unknown stands for a figure that the input cannot show.
	Unknown = "unknown"
	// AtLeastMark goes before a lower bound.
	AtLeastMark = ">="
	// AssumedMark goes before a cost that rests on an assumed price.
	AssumedMark = "~"
)

// FormatMetric writes a metric of a score for people: "1,234", "$5.60", ">=$5.60" for a lower
// bound, "~$5.60" where a price is assumed, "60.0% (6 of 10)" for a rate, and "unknown", never 0.
func FormatMetric(k metrics.Metric, m *metrics.Metrics) string {
	value, certainty := k.Of(m)
	if certainty == metrics.Unknown {
		return Unknown
	}
	text := FormatValue(k.Unit, value)
	if part, whole, ok := k.Rate(m); ok && k.Unit == metrics.Share {
		return fmt.Sprintf("%s (%s)", text, words.OutOf(part, whole))
	} else if ok {
		return fmt.Sprintf("%s (over %s)", text, words.Plural(whole, "call"))
	}
	if k.Unit == metrics.Dollars && m.AssumedPriceCalls > 0 {
		text = AssumedMark + text
	}
	if certainty == metrics.AtLeast {
		text = AtLeastMark + text
	}
	return text
}

// FormatValue writes a bare value in a unit, such as a limit or the difference between two scores.
func FormatValue(unit metrics.Unit, value float64) string {
	const largestWhole = 1 << 53
	switch {
	case math.IsNaN(value) || math.Abs(value) > largestWhole:
		return Unknown
	case unit == metrics.Dollars:
		return words.Dollars(value)
	case unit == metrics.Share:
		return words.Percent(value)
	case unit == metrics.Seconds:
		return words.Seconds(value)
	case unit == metrics.Expected && math.Abs(value) >= 0.05 && math.Abs(value) < 10: // where a whole number would hide much
		return fmt.Sprintf("%.1f", value)
	}
	return units.Count(int(math.Round(value)))
}

// FormatChange is FormatValue with a sign.
func FormatChange(unit metrics.Unit, change float64) string {
	switch size := FormatValue(unit, math.Abs(change)); {
	case size == Unknown || size == FormatValue(unit, 0):
		return size
	case change < 0:
		return "-" + size
	default:
		return "+" + size
	}
}

// Show is FormatMetric by key.
func Show(key string, m *metrics.Metrics) string { return FormatMetric(metrics.MustFind(key), m) }

// IsKnown reports whether the input supports a metric at all.
func IsKnown(key string, m *metrics.Metrics) bool {
	_, certainty := metrics.MustFind(key).Of(m)
	return certainty != metrics.Unknown
}

// Share is part over whole, and 0 for a whole of 0.
func Share(part, whole int) float64 { return float64(part) / float64(max(1, whole)) }

// Range writes an interval: "+3.0 to +21". One that is missing is a dash.
func Range(i *judge.Interval, write func(float64) string) string {
	if i == nil {
		return "-"
	}
	return write(i.Low) + " to " + write(i.High)
}

// Within writes a figure, with its interval if it has one: "+12 (+3.0 to +21)".
func Within(figure float64, i *judge.Interval, write func(float64) string) string {
	if i == nil {
		return write(figure)
	}
	return write(figure) + " (" + Range(i, write) + ")"
}

// ChangeWithin is Within for a change in a unit.
func ChangeWithin(unit metrics.Unit, change float64, i *judge.Interval) string {
	return Within(change, i, func(value float64) string { return FormatChange(unit, value) })
}

// ShareChange writes a difference as a share: "-4.1% (-6.0% to -2.2%)".
func ShareChange(d *judge.Difference) string {
	switch share, known := d.Share(); {
	case !known:
		return Unknown
	case d.Changed == 0:
		return words.SignedPercent(share)
	default:
		return Within(share, d.ShareInterval, words.SignedPercent)
	}
}

// Optional writes a figure that may be missing.
func Optional(value *float64, write func(float64) string, missing string) string {
	if value == nil {
		return missing
	}
	return write(*value)
}

// Faults writes what [judge.Faults] lists: "2 overflows and 1 false stop", or "no fault".
func Faults(faults []judge.Fault) string {
	counts := lists.Map(faults, func(f judge.Fault) string { return units.Count(f.Count) + " " + words.Agree(f.Count, f.One, f.Many) })
	return cmp.Or(words.Join(counts), "no fault")
}
