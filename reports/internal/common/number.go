package common

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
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

// FormatChange is formatValue with a sign.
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

// RawMetrics adds a column for every metric to a table whose rows stand for scores.
// As in JSON, a metric that only part of the input supports has its lower bound under a key of its own.
func RawMetrics(t *doc.Table, scores []*metrics.Metrics) {
	for _, wanted := range []metrics.Certainty{metrics.Known, metrics.AtLeast} {
		for _, k := range metrics.List() {
			cells := lists.Map(scores, func(m *metrics.Metrics) string {
				if value, certainty := k.Of(m); certainty == wanted {
					return words.Raw(value)
				}
				return ""
			})
			name := k.Key
			if wanted == metrics.AtLeast {
				if strings.Join(cells, "") == "" {
					continue
				}
				name += "_at_least"
			}
			t.Columns = append(t.Columns, doc.Left(name))
			for i, cell := range cells {
				t.Rows[i] = append(t.Rows[i], cell)
			}
		}
	}
}

// ChangeWithin writes a change, with its interval if it has one: "+12 (+3.0 to +21)".
func ChangeWithin(unit metrics.Unit, change float64, interval *judge.Interval) string {
	if interval == nil {
		return FormatChange(unit, change)
	}
	return fmt.Sprintf("%s (%s to %s)", FormatChange(unit, change), FormatChange(unit, interval.Low), FormatChange(unit, interval.High))
}

// Faults writes what [judge.Faults] lists: "2 overflows and 1 false stop", or "no fault".
func Faults(faults []judge.Fault) string {
	counts := lists.Map(faults, func(f judge.Fault) string { return units.Count(f.Count) + " " + words.Agree(f.Count, f.One, f.Many) })
	return cmp.Or(words.Join(counts), "no fault")
}
