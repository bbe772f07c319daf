package judge

import (
	"cmp"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

// CompareService orders totals by calls served, then by what went wrong. Silent loss is worse than an error.
func CompareService(a, b Score) int {
	switch {
	case a.Served != b.Served:
		return cmp.Compare(b.Served, a.Served)
	case a.Truncated && !b.Truncated:
		return 1
	case b.Truncated && !a.Truncated:
		return -1
	}
	return cmp.Compare(a.Faults, b.Faults)
}

// ServesAsWell reports whether a total serves as many calls as the best one, within failureTolerance.
func ServesAsWell(total, best Score) bool {
	return float64(best.Served-total.Served) <= failureTolerance*float64(best.Calls-best.Served)
}

// NoNewFaults reports whether one total is as safe as another: it serves as many calls,
// adds no silent truncation, and any faults that it has beyond the other's are rare.
func NoNewFaults(total, other Score) bool {
	if total.Served < other.Served || total.Truncated && !other.Truncated {
		return false
	}
	return rare(total.Faults-other.Faults, total.Calls)
}

// rare reports whether so many faults in so many calls are none, or have their whole interval under rareFaults.
func rare(count, calls int) bool {
	return count <= 0 || float64(count) < rareFaults*float64(calls) && exactInterval(count, calls).High < rareFaults
}

// faultsMayBeRare is NoNewFaults with the benefit of the doubt: the further faults are too few to show that they are not rare.
// One overflow in 5,000 calls is such a case, as it takes 11,000 calls to show that one fault is rare.
func faultsMayBeRare(total, other Score) bool {
	further := total.Faults - other.Faults
	total.Faults = other.Faults
	return NoNewFaults(total, other) && exactInterval(further, total.Calls).Low < rareFaults
}

// AsReliable is NoNewFaults against the best of many settings, within failureTolerance.
func AsReliable(total, best Score) bool {
	if !ServesAsWell(total, best) {
		return false
	}
	best.Served = total.Served
	best.Faults += int(failureTolerance * float64(best.Faults))
	return NoNewFaults(total, best)
}

// Safe reports whether a setting is AsReliable as the best one, and not Unusable. m is the metrics that total was made from.
func Safe(total, best Score, m *metrics.Metrics) bool { return AsReliable(total, best) && !Unusable(m) }

// Unusable reports whether a setting thrashes or leaves many calls unserved, whatever other settings do.
func Unusable(m *metrics.Metrics) bool {
	return Thrashes(m) || float64(m.Calls-m.Served) > mostUnserved*float64(m.Calls)
}

// Thrashes reports whether too many of a setting's compactions buy no room.
func Thrashes(m *metrics.Metrics) bool {
	return float64(m.Thrashes) > mostThrashes*float64(m.Compactions)
}

// TotalLossRises reports whether a total of lost context rises by enough to count, where the sessions behind it are not at hand.
func TotalLossRises(before, after float64) bool { return after > (1+leastLossChange)*before }
