package metrics

import (
	"fmt"
	"slices"
	"strings"
)

// Unit says how a metric is written.
type Unit uint8

// The units.
const (
	Count Unit = iota
	Tokens
	Dollars
	Share
	// Expected is a modelled count, which need not be whole.
	Expected
	Seconds
)

// direction says which way a metric is better, if either.
type direction int8

const (
	lower  direction = -1
	higher direction = 1
)

// Certainty says how much of the input could support a metric.
type Certainty uint8

const (
	// Known is all of it.
	Known Certainty = iota
	// AtLeast is part of it: the value is a lower bound.
	AtLeast
	// Unknown is none of it.
	Unknown
)

// level says how prominent a metric is, and so which tables show it.
type level uint8

const (
	headline level = iota
	ordinary
	detail
)

// Metric is one column of every table, export, plot and check.
type Metric struct {
	// Key is the name in JSON, CSV, flags and the config file, and Title the heading of its column.
	Key, Title string
	Unit       Unit
	Help       string

	better direction
	level  level

	// A metric is stored as a count or as an amount, or is a rate of counts. Exactly one of these is set.
	count  func(*Metrics) *int
	amount func(*Metrics) *float64
	rate   func(*Metrics) (part, whole int)
	// unsupportedCalls counts the calls that say nothing of the metric.
	unsupportedCalls func(*Metrics) int
}

// List returns every metric, in the order in which they are shown.
func List() []Metric { return slices.Clone(list) }

// Find returns the metric with a key, in any letter case.
func Find(key string) (Metric, error) {
	i := slices.IndexFunc(list, func(k Metric) bool { return strings.EqualFold(k.Key, strings.TrimSpace(key)) })
	if i >= 0 {
		return list[i], nil
	}
	keys := make([]string, len(list))
	for i := range list {
		keys[i] = list[i].Key
	}
	return Metric{}, fmt.Errorf("unknown metric %q: choose from %s", key, strings.Join(keys, ", "))
}

// MustFind is Find for a key that is written in a program. It panics if there is no such metric.
func MustFind(key string) Metric {
	k, err := Find(key)
	if err != nil {
		panic(err)
	}
	return k
}

// Of returns the metric's value in a score, and how far the input supports it.
func (k Metric) Of(m *Metrics) (float64, Certainty) {
	switch {
	case k.count != nil:
		return float64(*k.count(m)), k.certainty(m)
	case k.amount != nil:
		return *k.amount(m), k.certainty(m)
	}
	part, whole := k.rate(m)
	if whole == 0 {
		return 0, Unknown
	}
	return float64(part) / float64(whole), Known
}

func (k Metric) certainty(m *Metrics) Certainty {
	if k.unsupportedCalls == nil {
		return Known
	}
	switch unsupported := k.unsupportedCalls(m); {
	case unsupported == 0:
		return Known
	case unsupported < m.Calls:
		return AtLeast
	default:
		return Unknown
	}
}

// CanWorsen reports whether one direction of the metric is better than the other. A gate fails only on such a metric.
func (k Metric) CanWorsen() bool { return k.better != 0 }

// HigherIsBetter reports whether more of the metric is better. Of the others that CanWorsen, less is.
func (k Metric) HigherIsBetter() bool { return k.better == higher }

// IsHeadline reports whether the metric is a column of the default table.
func (k Metric) IsHeadline() bool { return k.level == headline }

// IsDetail reports whether the metric only explains others. A session's JSON leaves it out when it is 0.
func (k Metric) IsDetail() bool { return k.level == detail }

// IsRate reports whether the metric is one count over another, and so cannot be summed.
func (k Metric) IsRate() bool { return k.rate != nil }

// Rate returns the numerator and denominator of a metric that is a rate.
func (k Metric) Rate(m *Metrics) (part, whole int, ok bool) {
	if k.rate == nil {
		return 0, 0, false
	}
	part, whole = k.rate(m)
	return part, whole, true
}

// Set stores a value of the metric in a score. It does nothing for a rate.
func (k Metric) Set(m *Metrics, value float64) {
	switch {
	case k.count != nil:
		*k.count(m) = int(value)
	case k.amount != nil:
		*k.amount(m) = value
	}
}

// Within reports whether a value meets a limit: at most that, or at least that where higher is better.
func (k Metric) Within(value, limit float64) bool {
	if k.HigherIsBetter() {
		return value >= limit
	}
	return value <= limit
}
