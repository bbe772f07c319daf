package judge

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// MinSessions is the fewest sessions on which a gain can be told from luck: five agree by chance one time in 32.
const MinSessions = 5

// Direction says which way a difference goes, beyond noise.
type Direction int8

// The directions. Less cost and less lost context are better.
const (
	Better Direction = -1
	Level  Direction = 0
	Worse  Direction = 1
)

// Comparison holds one contender against another.
type Comparison struct {
	// Before and After are the totals over all sessions.
	Before, After Score
	// Acted counts the sessions in which either had to act.
	Acted      int
	Cost, Loss Difference
	// Faults and Wait are summed over the sessions of which both served the same calls.
	Faults, Wait Changes
}

// Changes has the change of a figure in each session that can show it.
type Changes []float64

// Sum is the whole change.
func (c Changes) Sum() float64 { return floats.Sum(c) }

// Interval is that of Sum, on as many other sessions of the same kind. It takes two sessions.
func (c Changes) Interval() (Interval, bool) { return SumInterval(c) }

// Compare pairs two contenders' scores session by session.
func Compare(before, after []Score) Comparison {
	c := Comparison{
		Before: Sum(before), After: Sum(after),
		Cost: Cost.Difference(before, after), Loss: Loss.Difference(before, after),
	}
	for i := range before {
		if before[i].Acted || after[i].Acted {
			c.Acted++
		}
		if before[i].Served != after[i].Served {
			continue
		}
		c.Faults = append(c.Faults, float64(after[i].Faults-before[i].Faults))
		if wait := after[i].Wait - before[i].Wait; !math.IsNaN(wait) {
			c.Wait = append(c.Wait, wait)
		}
	}
	return c
}

// Difference is how one side of the trade changes from one contender to another, on the same sessions.
//
// It answers two questions. Direction says whether these very sessions got better or worse, which is
// what a gate asks. The intervals and Holds say what to expect of other sessions, which is what advice needs.
type Difference struct {
	// Before and After are sums over the Sessions that can be compared. Changed of those differ.
	Before, After     float64
	Sessions, Changed int
	// LeftOut counts the other sessions: those that cannot show it, or in which it only moved with the calls served.
	LeftOut int
	// Change is After less Before, less what a change in the calls served can explain.
	Change float64
	// Noise is how far Change may lie from 0 only because cuts fell on other calls.
	Noise float64

	side           Side
	changes, bases []float64
}

// Share is Change as a share of Before. It reports false if Before is 0.
func (d *Difference) Share() (float64, bool) {
	if d.Before == 0 {
		return 0, false
	}
	return d.Change / d.Before, true
}

// Interval is that of Change, on as many other sessions of the same kind. It takes two sessions.
func (d *Difference) Interval() (Interval, bool) { return SumInterval(d.changes) }

// ShareInterval is the same for Share.
func (d *Difference) ShareInterval() (Interval, bool) {
	interval, ok := RatioInterval(d.changes, d.bases)
	interval.Low = max(-1, interval.Low)
	return interval, ok
}

// Direction says whether these sessions got better or worse by more than Noise.
func (d *Difference) Direction() Direction {
	switch {
	case d.Change > d.Noise:
		return Worse
	case d.Change < -d.Noise:
		return Better
	}
	return Level
}

// Holds reports whether the change can be expected on other sessions too: enough sessions show it, and its interval excludes 0.
func (d *Difference) Holds() bool {
	interval, ok := d.ShareInterval()
	if !ok {
		interval, ok = d.Interval()
	}
	return ok && d.Changed >= MinSessions && (interval.Low > 0 || interval.High < 0)
}

// Gains reports whether the change is for the better, Holds, and is large enough to be worth making.
func (d *Difference) Gains() bool { return -d.Change > d.side.least()*d.Before && d.Holds() }

// Side is one side of the trade.
type Side uint8

// The sides.
const (
	Cost Side = iota
	Loss
)

// Of is a score's value on this side.
func (side Side) Of(s *Score) float64 {
	if side == Cost {
		return s.Cost
	}
	return s.Loss
}

// Change is how much worse one session got, or false if its two scores cannot be compared.
//
// More work costs more, and less work less. So where the calls served differ, the longer replay is let off what its
// further calls can explain, and no more. If they explain the whole difference, the session says nothing.
func (side Side) Change(before, after *Score) (float64, bool) {
	change := side.Of(after) - side.Of(before)
	switch {
	case math.IsNaN(change):
		return 0, false
	case before.Served == after.Served:
		return change, true
	case before.Served > after.Served:
		reverse, ok := side.Change(after, before)
		return -reverse, ok
	case before.Served == 0:
		return 0, false
	case change < 0:
		return change, true
	}
	change -= side.explained(before, after.Served)
	return max(0, change), change > 0
}

// explained is the most that a session can add by serving more calls than it did. Cost grows at most with the
// square of the calls, as it does where a growing prompt is never cached. Loss grows by at most one for each call.
func (side Side) explained(s *Score, served int) float64 {
	if side == Loss {
		return float64(served - s.Served)
	}
	growth := float64(served) / float64(s.Served)
	return s.Cost * (growth*growth - 1)
}

// Difference pairs two contenders' scores on this side.
func (side Side) Difference(before, after []Score) Difference {
	d := Difference{side: side, changes: make([]float64, 0, len(before)), bases: make([]float64, 0, len(before))}
	variance := 0.0
	for i := range before {
		was, is := &before[i], &after[i]
		change, ok := side.Change(was, is)
		if !ok {
			d.LeftOut++
			continue
		}
		d.Sessions++
		d.Before += side.Of(was)
		d.After += side.Of(is)
		d.Change += change
		d.changes = append(d.changes, change)
		d.bases = append(d.bases, side.Of(was))
		if change != 0 {
			d.Changed++
			variance += side.variance(was, is)
		}
	}
	d.Noise = side.noise(d.Before, variance)
	return d
}
