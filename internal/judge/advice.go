package judge

import "math"

// The thresholds of advice to an agent's user.
const (
	// mostOff is the share by which a replay may miss a session's recorded bill, and still stand for it.
	mostOff = 0.10
	// closeFit is the share within which a replay fits so well that no other is sought.
	closeFit = 0.03
	// leastBend is how far a knee must stand out from the straight line between the other two answers: the share
	// of the further saving that it has, less the share of the further loss.
	leastBend = 0.1
)

// The further reasons and cautions of advice.
const (
	NoFit Reason = "no_fit" // The replay misses the recorded bill on too many sessions.

	Unfitted    Code = "unfitted"       // Nothing is claimed on some sessions, whose recorded bill the replay misses.
	NotTheBill  Code = "not_the_bill"   // The sessions were replayed on another route or agent than their own.
	OtherAgents Code = "other_agents"   // The logs of other agents were left out.
	CapUnproven Code = "cap_unmeasured" // An answer caps tool output, and how often an agent then asks again was not measured.
)

// The further roles of a search's comparisons.
const (
	ToUpkeep Role = "upkeep" // From the untuned policy to the same with only the cache upkeep of Best.
	FromBase Role = "base"   // From Best without its own rule to Best.
)

// Off is the share by which a replay misses what was recorded.
func Off(replayed, recorded float64) float64 {
	if replayed == recorded {
		return 0
	}
	return math.Abs(replayed-recorded) / recorded
}

// StandsFor reports whether a replay that is so far Off can stand for the recorded session.
func StandsFor(off float64) bool { return off <= mostOff }

// FitsClosely reports whether a replay that is so far Off needs no better one.
func FitsClosely(off float64) bool { return off <= closeFit }

// Harms reports whether a change serves fewer calls, adds faults, or costs more beyond noise, on some sessions.
func Harms(before, after []Score) bool {
	return !NoNewFaults(Sum(after), Sum(before)) || Cost.Difference(before, after).Direction == Worse
}

// LosesNoMore reports whether a change is shown to lose no more of either kind: no session loses more, or the whole interval
// of the rise is too small to count. That the total happens to be no higher is not enough, since other sessions would disagree.
func LosesNoMore(before, after []Score) bool {
	return Loss.doesNotRise(before, after) && Rereads.doesNotRise(before, after)
}

func (side *Side) doesNotRise(before, after []Score) bool {
	for s := range before {
		if rise, _ := side.Change(&before[s], &after[s]); rise > 0 {
			d := side.Difference(before, after)
			return d.Change <= 0 && d.Interval != nil && d.Interval.High <= side.least*d.Before
		}
	}
	return true
}

// HoldsOnHalves reports whether a saving would be beyond noise on half as many sessions, whose interval is wider by the root of 2.
// One that is not would come and go from one month's logs to the next.
func HoldsOnHalves(cost *Difference) bool {
	i := cost.ShareInterval
	return i != nil && (i.High+i.Low)/2+math.Sqrt2*(i.High-i.Low)/2 < 0
}

// Knee picks, of some totals, the one that has most of the saving from safe to cheapest for the least of the further loss.
// It is -1 if the trade between those two is about straight.
func Knee(safe, cheapest Score, totals []Score) int {
	saving, loss := safe.Cost-cheapest.Cost, cheapest.Loss-safe.Loss
	knee, most := -1, leastBend
	for i, t := range totals {
		if bend := (safe.Cost-t.Cost)/saving - max(0, t.Loss-safe.Loss)/loss; saving > 0 && loss > 0 && bend > most {
			knee, most = i, bend
		}
	}
	return knee
}
