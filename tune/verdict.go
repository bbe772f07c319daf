package tune

import (
	"cmp"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// answers are the rows that a search puts forward. Each may be nil, and only a search for an agent has a balanced one.
type answers struct{ recommended, balanced, cheaper *row }

// conclude fills in a route from the settings that were replayed, and returns its verdict. The first reference decides that.
func (t *table) conclude(route *Route, references []*row) (judge.Verdict, answers) {
	c := newChooser(t, references[0])
	best := c.recommendation()
	route.Savings = []Saving{c.saving(best)}
	for _, reference := range references[1:] {
		other := newChooser(t, reference)
		route.Savings = append(route.Savings, other.saving(other.crossValidate(other.best)))
	}
	route.Axes = t.axes
	route.Candidates = t.candidates()
	route.Frontier = frontier(route.Candidates)
	route.Reference = c.reference.Candidate
	route.Floor = c.reference.FloorUSD
	route.Active = judge.Affected(c.reference.scores, cmp.Or(best.row, c.reference).scores)

	reason, change := c.decide(best)
	var chosen answers
	if change {
		chosen.recommended = best.row
	}
	recommended := cmp.Or(chosen.recommended, c.reference)
	route.Keep = !change
	route.Recommended = recommended.Candidate
	route.FaultRate = judge.FaultRate(recommended.scores)
	route.Cheaper, chosen.cheaper = c.cheaper(recommended)
	if t.current != nil && chosen.cheaper != nil {
		chosen.balanced = c.knee(recommended, chosen.cheaper)
	}

	verdict := route.verdict(t.basis)
	verdict.Reason = reason
	if best.row != nil {
		verdict.Differences = []judge.Comparison{best.gain.Named(judge.FromCurrent, *route.row(&route.Reference), *route.row(&best.Candidate))}
	}
	if reason == judge.LimitUnknown {
		verdict.Cautions = append(verdict.Cautions, judge.Caution{Code: judge.MetricUnknown, Metric: t.unknownRequirement()})
	}
	if safe := c.safest(); !recommended.Safe && safe != nil {
		verdict.Cautions = append(verdict.Cautions, judge.Caution{Code: judge.SafeButLosesMore, Row: route.row(&safe.Candidate)})
	}
	return verdict, chosen
}

// verdict is the part of a verdict that follows from the route's own figures.
func (route *Route) verdict(basis judge.Basis) judge.Verdict {
	best := &route.Recommended
	v := judge.Verdict{Route: route.Route, Kind: judge.Change, Best: route.row(best), Basis: basis, Sessions: route.Sessions, Acted: route.Active}
	if route.Keep {
		v.Kind = judge.Keep
	}
	if route.Cheaper != nil {
		v.Rival = route.row(&route.Cheaper.Candidate)
	}
	cautionIf := func(holds bool, code judge.Code, about *judge.Row) {
		if holds {
			v.Cautions = append(v.Cautions, judge.Caution{Code: code, Row: about})
		}
	}
	cautionIf(judge.Unusable(&best.Metrics), judge.BestUnusable, v.Best)
	cautionIf(best.Early, judge.CompactsEarly, v.Best)
	cautionIf(route.Cheaper != nil && !route.Cheaper.Holds, judge.NotSignificant, v.Rival)
	cautionIf(math.IsNaN(basis.Score(&route.Reference.Metrics).Loss), judge.LossUnknown, nil)
	cautionIf(route.Active < judge.MinSessions, judge.TooFewSessions, nil)
	cautionIf(route.Info.PeakFill < 1, judge.WindowNotReached, nil)
	return v
}

// row names a setting in a verdict.
func (route *Route) row(c *Candidate) *judge.Row {
	index := slices.IndexFunc(route.Candidates, func(other Candidate) bool { return other.Policy == c.Policy })
	return &judge.Row{Policy: c.Policy, Route: route.Route, Index: index}
}

// recommendation is the best choice, unless one that removes nothing more does as well on held-out sessions.
// Without that test, a real saving from cache upkeep would also get a trigger recommended that only did well by chance.
func (c *chooser) recommendation() *choice {
	best := c.crossValidate(c.best)
	if c.statesTrade() || best.row != nil && c.mendsReference(best.row) {
		return best
	}
	lossless := c.crossValidate(c.lossless)
	if _, change := c.decide(lossless); !change {
		return best
	}
	if _, change := c.decide(best); change && judge.Cost.Difference(lossless.heldOut, best.heldOut).WorthChanging {
		return best
	}
	return lossless
}

// mendsReference reports whether a row serves calls that the reference does not, or avoids its faults.
// That alone is no answer for an agent, whose own recovery from an overflow is by design.
func (c *chooser) mendsReference(r *row) bool {
	return c.current == nil && (!c.reference.Comparable || !judge.AsReliable(c.reference.total, r.total))
}

// decide says whether a choice should replace the reference, and why. The user's limits come first, then service, then cost.
func (c *chooser) decide(best *choice) (reason judge.Reason, change bool) {
	reference := c.reference
	affected := judge.Affected(reference.scores, cmp.Or(best.row, reference).scores)
	switch {
	case c.unknownRequirement() != "":
		return judge.LimitUnknown, false
	case len(c.tiers) == 0 && len(c.require) > 0:
		return judge.LimitsUnmet, false
	case best.row != nil && !c.meets(reference):
		return judge.MeetsLimits, true
	case best.row != nil && !reference.Comparable:
		return judge.ServesMore, true
	case c.lossUnknown && !c.statesTrade() && !best.gain.Cost.WorthChanging:
		return judge.OnlyCostKnown, false
	case best.row == nil:
		return judge.LosesMore, false
	case c.mendsReference(best.row):
		return judge.FewerFaults, true
	case affected == 0:
		return judge.NeverActs, false
	case affected < judge.MinSessions:
		return judge.FewSessions, false
	case c.boundsCost() && !c.lossUnknown && best.total.Loss < reference.total.Loss:
		return judge.LosesLess, true
	}
	reason = judge.WeighSearch(judge.Cost.Difference(reference.scores, best.scores), &best.gain, c.statesTrade())
	if reason == judge.CostsLess && c.current != nil && !judge.HoldsOnHalves(&best.gain.Cost) {
		reason = judge.WithinNoise
	}
	return reason, reason == judge.CostsLess
}

// saved turns a rise in cost into the share saved, with its interval where there is one.
func saved(cost judge.Difference) (share, low, high float64) {
	rise, _ := cost.Share()
	interval := cmp.Or(cost.ShareInterval, &judge.Interval{})
	// 0 - x, unlike -x, never gives JSON a -0.
	return metrics.Millionths(0 - rise), metrics.Millionths(0 - interval.High), metrics.Millionths(0 - interval.Low)
}

func (c *chooser) saving(best *choice) Saving {
	s := Saving{
		Reference: c.reference.Candidate,
		ExtraLoss: metrics.Millionths(best.gain.Loss.Change), ExtraMisses: judge.ExtraMisses(c.reference.scores, best.heldOut),
	}
	s.CrossValidated, s.Low, s.High = saved(best.gain.Cost)
	if best.row != nil {
		s.Best = &best.Candidate
		s.InSample, _, _ = saved(judge.Cost.Difference(c.reference.scores, best.scores))
	}
	return s
}

// cheaper is the trade with the lowest cost that can be trusted, if it beats the recommendation beyond noise.
// Like any answer, it must also save on sessions that did not choose it.
func (c *chooser) cheaper(recommended *row) (*Trade, *row) {
	cheapest := c.crossValidate(c.cheapest)
	if cheapest.row == nil || judge.Cost.Difference(recommended.scores, cheapest.scores).Direction != judge.Better {
		return nil, nil
	}
	inSample := judge.Pair(c.reference.scores, cheapest.scores)
	if judge.WeighSearch(inSample.Cost, &cheapest.gain, true) != judge.CostsLess {
		return nil, nil
	}
	trade := &Trade{
		Candidate: cheapest.Candidate, Advice: Advice{FaultRate: judge.FaultRate(cheapest.scores)},
		Active: judge.Affected(c.reference.scores, cheapest.scores), Holds: true,
		ExtraWait: metrics.Millionths(inSample.Wait.Change), ExtraWaitInterval: inSample.Wait.Interval.Rounded(),
	}
	trade.Saving, trade.Low, trade.High = saved(cheapest.gain.Cost)
	if !c.lossUnknown {
		trade.ExtraLoss, trade.ExtraLossInterval = new(metrics.Millionths(inSample.Loss.Change)), inSample.Loss.Interval.Rounded()
	}
	return trade, cheapest.row
}
