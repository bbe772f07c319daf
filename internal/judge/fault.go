package judge

import "github.com/ctxbench/ctxbench/replay/metrics"

// FaultKind is a way in which a call can go wrong for the agent's user.
type FaultKind struct {
	// Key is the metric that counts it. One and Many name it in a sentence.
	Key, One, Many string
	// Silent marks the kind that raises no error. Its metric is in tokens, and any number of them is one fault.
	Silent bool

	of func(*metrics.Metrics) int
}

// FaultKinds is the one definition of a fault.
func FaultKinds() []FaultKind { return faultKinds[:len(faultKinds):len(faultKinds)] }

var faultKinds = []FaultKind{
	{Key: "overflows", One: "overflow", Many: "overflows", of: func(m *metrics.Metrics) int { return m.Overflows }},
	{Key: "false_stops", One: "false stop", Many: "false stops", of: func(m *metrics.Metrics) int { return m.FalseStops }},
	{Key: "unpaired", One: "unpaired request", Many: "unpaired requests", of: func(m *metrics.Metrics) int { return m.Unpaired }},
	{
		Key: "stale_thinking", One: "request with stale thinking", Many: "requests with stale thinking",
		of: func(m *metrics.Metrics) int { return m.StaleThinking },
	},
	{
		Key: "truncated_replies", One: "truncated reply", Many: "truncated replies",
		of: func(m *metrics.Metrics) int { return m.TruncatedReplies },
	},
	{
		Key: "truncated_tokens", One: "silently truncated token", Many: "silently truncated tokens", Silent: true,
		of: func(m *metrics.Metrics) int { return m.TruncatedTokens },
	},
}

// Faults is the number of faults that a value of the kind's metric stands for.
func (k *FaultKind) Faults(value int) int {
	if k.Silent {
		return min(1, value)
	}
	return value
}

// Fault is a kind of fault, and the value of its metric.
type Fault struct {
	FaultKind
	Count int
}

// Faults lists the kinds of fault that a score has.
func Faults(m *metrics.Metrics) []Fault {
	var faults []Fault
	for _, kind := range faultKinds {
		if count := kind.of(m); count > 0 {
			faults = append(faults, Fault{kind, count})
		}
	}
	return faults
}

// FaultCount adds up the faults of every kind.
func FaultCount(m *metrics.Metrics) int {
	total := 0
	for i := range faultKinds {
		kind := &faultKinds[i]
		total += kind.Faults(kind.of(m))
	}
	return total
}

// FaultRate is the faults for each call.
func FaultRate(scores []Score) Rate {
	faults := make([]float64, len(scores))
	calls := make([]float64, len(scores))
	for i := range scores {
		faults[i] = float64(scores[i].Faults)
		calls[i] = float64(scores[i].Calls)
	}
	return NewRate(faults, calls)
}

// RareFaults is the rate for each call under which faults do not decide a verdict: one in 2,000 calls,
// which is about one in twenty real sessions. Any setting meets an outsized tool result now and then.
const RareFaults = 1.0 / 2000

// Rare reports whether so many faults in so many calls are none, or have their whole interval under RareFaults.
func Rare(faults, calls int) bool {
	if faults <= 0 {
		return true
	}
	return float64(faults) < RareFaults*float64(calls) && exactInterval(faults, calls).High < RareFaults
}

// AsSafe reports whether one total is as safe as another: it serves as many calls,
// adds no silent truncation, and any faults that it has beyond the other's are Rare.
func AsSafe(total, other Score) bool {
	if total.Served < other.Served || total.Truncated && !other.Truncated {
		return false
	}
	return Rare(total.Faults-other.Faults, total.Calls)
}

// luck is the share of the best contender's own failures by which another may exceed them and still count as level.
// Where no setting copes with a route, which of them fails least says nothing of other sessions.
const luck = 0.05

// ServesAsWell reports whether a total serves as many calls as the best one, but for luck.
func ServesAsWell(total, best Score) bool {
	return float64(best.Served-total.Served) <= luck*float64(best.Calls-best.Served)
}

// Sound is AsSafe against the best of many settings, but for luck.
func Sound(total, best Score) bool {
	if !ServesAsWell(total, best) {
		return false
	}
	best.Served = total.Served
	best.Faults += int(luck * float64(best.Faults))
	return AsSafe(total, best)
}
