package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Paired holds one contender against another, session by session.
type Paired struct {
	// Before and After are the totals over all sessions.
	Before, After Score `json:"-"`
	// Acted counts the sessions in which either had to act.
	Acted   int        `json:"sessions_acted"`
	Cost    Difference `json:"cost"`
	Loss    Difference `json:"loss"`
	Rereads Difference `json:"forced_rereads"`
	Wait    Difference `json:"wait_seconds"`
	Faults  Difference `json:"faults"`
}

// Pair compares two contenders' scores on the same sessions.
func Pair(before, after []Score) Paired {
	return Paired{
		Before: Sum(before), After: Sum(after), Acted: actedIn(before, after),
		Cost: Cost.Difference(before, after), Loss: Loss.Difference(before, after), Rereads: Rereads.Difference(before, after),
		Wait: wait.Difference(before, after), Faults: faults.Difference(before, after),
	}
}

// SameTrade reports whether the two have the same cost and loss in every session.
func (p *Paired) SameTrade() bool { return p.Cost.Changed+p.Loss.Changed+p.Rereads.Changed == 0 }

// LosesMore reports whether either kind of loss rises beyond noise.
func (p *Paired) LosesMore() bool { return p.Loss.Direction == Worse || p.Rereads.Direction == Worse }

// LosesLess reports whether either kind of loss falls beyond noise. The other may rise.
func (p *Paired) LosesLess() bool { return p.Loss.Direction == Better || p.Rereads.Direction == Better }

// Direction says which way a difference goes, beyond noise.
type Direction string

// The directions. Less is better.
const (
	Better Direction = "better"
	Level  Direction = "level"
	Worse  Direction = "worse"
)

// Difference is how one figure changes from one contender to another, on the same sessions.
type Difference struct {
	// Before and After are sums over the Sessions that can be compared. Changed of those differ.
	Before   float64 `json:"before"`
	After    float64 `json:"after"`
	Sessions int     `json:"sessions"`
	Changed  int     `json:"changed_sessions"`
	// Change is After less Before, less what a change in the calls served can explain.
	Change float64 `json:"change"`
	// Allowed is how far Change may rise only because cuts fell on other calls.
	Allowed float64 `json:"allowed"`
	// Interval is what Change may be on as many other sessions, and ShareInterval is that as a share of Before. They take two sessions.
	Interval      *Interval `json:"interval,omitempty"`
	ShareInterval *Interval `json:"share_interval,omitempty"`

	// Direction says whether these very sessions got better or worse, beyond noise.
	Direction Direction `json:"direction"`
	// Significant is set when enough sessions show the change, and its interval excludes 0. For a cost, that is ShareInterval.
	Significant bool `json:"significant"`
	// WorthChanging is set when it is Significant, for the better, and large enough to act on.
	WorthChanging bool `json:"worth_changing"`
}

// Share is Change as a share of Before. It reports false if Before is 0.
func (d *Difference) Share() (float64, bool) {
	if d.Before == 0 {
		return 0, false
	}
	return d.Change / d.Before, true
}

// round holds every figure to the millionth, as it is saved.
func (d *Difference) round() {
	for _, figure := range []*float64{&d.Before, &d.After, &d.Change, &d.Allowed} {
		*figure = metrics.Millionths(*figure)
	}
	d.Interval, d.ShareInterval = d.Interval.Rounded(), d.ShareInterval.Rounded()
}

// A Side is a figure of a score, with the rules by which it is compared. A further kind of loss is one more of these.
type Side struct {
	// Of reads the figure, which is NaN where the input cannot show it.
	Of func(*Score) float64
	// explained is the most that a session's figure can rise when it serves more calls. It is nil if nothing bounds that.
	explained func(figure float64, served, servedNow int) float64
	// asShare is set if a change is judged as a share of the total. A count is not: it may start near 0, and the
	// interval of its share is then wide however sure the change is.
	asShare bool
	// least is the share of a total under which no change counts.
	least float64
	// variance is how much a session's figure scatters when its cuts fall on other calls. It is nil for an exact figure.
	variance func(before, after float64) float64
	// drift is the share of a total by which slightly moved cuts widen the noise band. It is nil if they do not.
	drift func(before, after []Score) float64
}

// The sides.
var (
	Cost = &Side{Of: costOf, explained: squareOfCalls, asShare: true, least: LeastCostChange, variance: costVariance}
	Loss = &Side{Of: lossOf, explained: onePerCall, least: leastLossChange, variance: lossVariance}
	// Rereads is the loss that no list of names can make up for.
	Rereads = &Side{Of: func(s *Score) float64 { return s.Rereads }, explained: onePerCall, least: leastLossChange, variance: countVariance}
	// LossWithDrift is Loss with the wider band of a gate, which must let a slightly moved trigger pass. More cuts raise
	// lost context and context misses in step, so the band moves by the share that the misses did, up to mostDrift
	// either way. Worse summaries, or none, raise no misses, and so get no wider band.
	LossWithDrift = &Side{Of: lossOf, explained: onePerCall, least: leastLossChange, variance: lossVariance, drift: lossDrift}
	// CostWithDrift does the same for Cost. Where compactions leave little room, a trigger that is a little lower adds many.
	CostWithDrift = &Side{Of: costOf, explained: squareOfCalls, asShare: true, least: LeastCostChange, variance: costVariance, drift: costDrift}

	faults = &Side{Of: func(s *Score) float64 { return float64(s.Faults) }, explained: onePerCall}
	misses = &Side{Of: func(s *Score) float64 { return s.Misses }, explained: onePerCall}
	cuts   = &Side{Of: func(s *Score) float64 { return float64(s.Compactions) }, explained: onePerCall}
	wait   = &Side{Of: func(s *Score) float64 { return s.Wait }}
)

func costOf(s *Score) float64 { return s.Cost }
func lossOf(s *Score) float64 { return s.Loss }

// squareOfCalls bounds a cost, which grows fastest where a growing prompt is never cached.
func squareOfCalls(cost float64, served, servedNow int) float64 {
	growth := float64(servedNow) / float64(served)
	return cost * (growth*growth - 1)
}

// onePerCall bounds a count of things that happen to calls.
func onePerCall(_ float64, served, servedNow int) float64 { return float64(servedNow - served) }

func costVariance(before, after float64) float64 {
	deviation := costScatter * min(before, after)
	return deviation * deviation
}

func lossVariance(before, after float64) float64 { return lossScatter * (before + after) / 2 }

// countVariance is that of events which come by chance, of which about half are the same on both sides.
func countVariance(before, after float64) float64 { return (before + after) / 2 }

// Change is how much worse one session got, or false if its two scores cannot be compared.
//
// More work costs more, and less work less. So where the calls served differ, the longer replay is let off what its
// further calls can explain, and no more. If they explain the whole difference, the session says nothing.
func (side *Side) Change(before, after *Score) (float64, bool) {
	return side.change(side.Of(before), side.Of(after), before.Served, after.Served)
}

// MetricChange is [Side.Change] for any metric that has a better direction. The calls served explain nothing of one
// that is better higher. Of the others, they explain a fault or a count as they do lost context, and the rest as they do cost.
func MetricChange(metric metrics.Metric, before, after *metrics.Metrics) (float64, bool) {
	was, is := Value(metric, before), Value(metric, after)
	side := Cost
	switch {
	case metric.HigherIsBetter():
		return was - is, !math.IsNaN(was - is)
	case metric.Unit == metrics.Count || slices.ContainsFunc(faultKinds, func(kind FaultKind) bool { return kind.Key == metric.Key }):
		side = Loss
	}
	return side.change(was, is, before.Served, after.Served)
}

func (side *Side) change(was, is float64, served, servedNow int) (float64, bool) {
	change := is - was
	switch {
	case math.IsNaN(change):
		return 0, false
	case served == servedNow:
		return change, true
	case served > servedNow:
		reverse, ok := side.change(is, was, servedNow, served)
		return -reverse, ok
	case served == 0 || side.explained == nil:
		return 0, false
	case change < 0:
		return change, true
	}
	change -= side.explained(was, served, servedNow)
	return max(0, change), change > 0
}

// Difference pairs two contenders' scores on this side.
func (side *Side) Difference(before, after []Score) Difference {
	var d Difference
	changes, bases := make([]float64, 0, len(before)), make([]float64, 0, len(before))
	variance := 0.0
	for i := range before {
		change, ok := side.Change(&before[i], &after[i])
		if !ok {
			continue
		}
		was, is := side.Of(&before[i]), side.Of(&after[i])
		d.Sessions++
		d.Before += was
		d.After += is
		d.Change += change
		changes, bases = append(changes, change), append(bases, was)
		if change != 0 {
			d.Changed++
		}
		if change != 0 && side.variance != nil {
			variance += side.variance(was, is)
		}
	}
	d.Interval, d.ShareInterval = sumInterval(changes), ratioInterval(changes, bases)
	if d.ShareInterval != nil {
		d.ShareInterval.Low = max(-1, d.ShareInterval.Low)
	}

	least := side.least * d.Before
	noise := least + noiseDeviations*math.Sqrt(variance)
	d.Allowed = noise
	if side.drift != nil {
		d.Allowed = max(least, noise+side.drift(before, after)*d.Before)
	}
	switch {
	case d.Change > d.Allowed:
		d.Direction = Worse
	case d.Change < -noise:
		d.Direction = Better
	default:
		d.Direction = Level
	}
	side.generalize(&d)
	return d
}

// generalize says what a difference shows of other sessions.
func (side *Side) generalize(d *Difference) {
	interval := d.Interval
	if side.asShare {
		interval = cmp.Or(d.ShareInterval, d.Interval)
	}
	d.Significant = d.Changed >= MinSessions && interval.excludesZero()
	d.WorthChanging = d.Significant && -d.Change > side.least*d.Before
}

// costDrift is the most that added compactions can explain of a cost, up to mostDrift.
func costDrift(before, after []Score) float64 {
	d := cuts.Difference(before, after)
	rise, _ := d.Share()
	return max(0, min(mostCutsShare*rise, mostDrift))
}

// lossDrift is the share by which context misses changed, up to mostDrift either way.
func lossDrift(before, after []Score) float64 {
	d := misses.Difference(before, after)
	rise, _ := d.Share()
	return max(-mostDrift, min(rise, mostDrift))
}

// actedIn counts the sessions in which any of some contenders had to act.
func actedIn(contenders ...[]Score) int {
	acted := 0
	for s := range contenders[0] {
		if slices.ContainsFunc(contenders, func(scores []Score) bool { return scores[s].Acted }) {
			acted++
		}
	}
	return acted
}

// SameCalls reports whether two contenders served as many calls in every session, so that their totals can be compared.
func SameCalls(a, b []Score) bool {
	return slices.EqualFunc(a, b, func(a, b Score) bool { return a.Served == b.Served })
}

// SharesHardSessions reports whether a contender served, as the best one did, at least half of the sessions in which
// the best had to act. One that quit them has only the easy sessions in common with it, and those say nothing of either.
func SharesHardSessions(best, other []Score) bool {
	alike := 0
	for s := range best {
		if best[s].Acted && best[s].Served == other[s].Served {
			alike++
		}
	}
	return 2*alike >= actedIn(best)
}
