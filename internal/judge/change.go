package judge

import "math"

// This file weighs one change to what a user has, such as the pick of a search.

// Weigh decides whether a change is worth making for what it saves. before is the scores without it, and after with it.
// The answer is Change, Trade if it also loses more of either kind, or Keep.
func Weigh(basis Basis, current, candidate Row, before, after []Score) Verdict {
	return Pair(before, after).weigh(basis, current, candidate, len(before))
}

// WeighTotals is Weigh for a comparison of which only the totals were saved: the changes, the counts of sessions, and
// the interval of the cost's share. Without the sessions there is no noise band, so any rise in lost context counts.
func WeighTotals(basis Basis, current, candidate Row, p Paired) Verdict {
	Cost.generalize(&p.Cost)
	if p.Loss.Change > 0 {
		p.Loss.Direction = Worse
	}
	return p.weigh(basis, current, candidate, p.Cost.Sessions)
}

func (p Paired) weigh(basis Basis, current, candidate Row, sessions int) Verdict {
	v := Verdict{
		Kind: Keep, Best: &current, Rival: &candidate, Basis: basis, Sessions: sessions, Acted: p.Acted,
		Differences: []Comparison{p.Named(FromCurrent, current, candidate)},
	}
	switch {
	case !NoNewFaults(p.After, p.Before):
		v.Reason = NewFaults
	case -p.Cost.Change <= LeastCostChange*p.Cost.Before:
		v.Reason = NoSaving
	case p.Cost.Changed < MinSessions:
		v.Reason = FewSessions
	case !p.Cost.WorthChanging:
		v.Reason = WithinNoise
	default:
		v.Kind, v.Reason, v.Best, v.Rival = Change, CostsLess, &candidate, &current
		if p.LosesMore() {
			v.Kind = Trade
		}
		v.Cautions.addIf(p.Loss.Sessions == 0, Caution{Code: LossUnknown})
	}
	return v
}

// WeighSearch decides on a setting that a search picked for its cost, and returns CostsLess or what speaks against it.
// inSample is its cost on the sessions that chose it, and heldOut how the choice did on other sessions.
// mayLose is set when the user allows more lost context.
func WeighSearch(inSample Difference, heldOut *Paired, mayLose bool) Reason {
	switch rise, _ := inSample.Share(); {
	case -rise < LeastCostChange:
		return NoSaving
	case heldOut.Cost.ShareInterval != nil && heldOut.Cost.ShareInterval.Low > 0:
		return Overfitted
	case !heldOut.Cost.WorthChanging:
		return WithinNoise
	case !mayLose && heldOut.LosesMore():
		return LossRises
	}
	return CostsLess
}

// Affected counts the sessions that bear on a choice: either contender had to act, or their costs differ.
func Affected(before, after []Score) int {
	count := 0
	for s := range before {
		if before[s].Acted || after[s].Acted || math.Abs(after[s].Cost-before[s].Cost) > 0 { // an unknown cost is no difference
			count++
		}
	}
	return count
}

// ExtraMisses is the rise in context misses from one contender to another.
func ExtraMisses(before, after []Score) int { return int(misses.Difference(before, after).Change) }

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
