package judge

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Contest is some contenders that were replayed on the same sessions. They need not share a route.
type Contest struct {
	// Contenders has one or more.
	Contenders []*Contender
	// ManyRoutes is set when they differ in their route or window, and so can differ in cost without acting.
	ManyRoutes bool
	// PeakFill is the largest share of its window that any session would fill, if nothing were compacted.
	PeakFill float64
}

// adoptable is the contenders that are no references.
func (c *Contest) adoptable() []*Contender {
	return lists.Filter(c.Contenders, func(c *Contender) bool { return !c.Reference })
}

func basisOf(contenders []*Contender) Basis {
	return BasisOf(lists.Map(contenders, func(c *Contender) *metrics.Metrics { return c.Total })...)
}

// Decide says which contender to take, or which trade there is to make.
// References are ranked only if nothing else was replayed.
func Decide(contest Contest) Verdict {
	ranked := contest.adoptable()
	if len(ranked) == 0 {
		ranked = contest.Contenders
	}
	v := Verdict{Basis: basisOf(ranked), Sessions: len(ranked[0].Sessions)}
	for _, c := range contest.Contenders {
		c.scores = v.Basis.Scores(c.Sessions)
		c.total = Sum(c.scores)
	}
	r := rank(ranked)
	best := r.order[0]
	v.Ranking, v.Reliable, v.Acted = rowsOf(r.order), len(r.reliable), actedIn(best.scores)
	if guards := lists.Filter(r.order, isGuard); len(guards) == len(ranked) {
		v.Guard = judgeGuard(guards)
	}
	if recorded := lists.Filter(contest.Contenders, func(c *Contender) bool { return c.Recorded }); len(recorded) > 0 && !best.Reference {
		cheapest := slices.MinFunc(recorded, func(a, b *Contender) int { return cmp.Or(b.total.Served-a.total.Served, byCost(a, b)) })
		v.Differences = append(v.Differences, Pair(cheapest.scores, best.scores).Named(FromRecorded, cheapest.Row, best.Row))
	}

	switch {
	case best.Reference:
		v.Kind = ReferencesOnly
	case !slices.ContainsFunc(ranked, func(c *Contender) bool {
		return c.total.Acted || contest.ManyRoutes && c.total.Cost != best.total.Cost
	}):
		v.Kind = Untested
	case !contest.ManyRoutes && v.Acted == 0 && len(r.ties) > 0 && len(r.ties) == len(ranked)-1 && best.total.Served > 0:
		v.Kind = Untested // some acted when they did not have to, and that changed nothing
	case best.total.Served == 0:
		v.Kind = NothingServed
	case v.OnlyGuards():
		v.Kind, v.Acted, v.Cautions = v.Guard.Kind, v.Guard.Acted, v.Guard.Cautions
	default:
		v.choose(&r, contest.ManyRoutes)
		overflowed := slices.ContainsFunc(ranked, func(c *Contender) bool { return c.Total.Overflows+c.Total.TruncatedTokens > 0 })
		v.Cautions.addIf(contest.PeakFill < 1 && !overflowed && !contest.ManyRoutes, Caution{Code: WindowNotReached})
	}
	return v
}

// A challenger is a contender, held against the best.
type challenger struct {
	*Contender
	Paired
}

// choose gives the verdict on contenders that acted and served calls.
func (v *Verdict) choose(r *ranking, manyRoutes bool) {
	best := r.order[0]
	v.Best, v.Ties = new(best.Row), rowsOf(r.ties)
	var others []*challenger
	for _, c := range r.order[1:] {
		if SharesHardSessions(best.scores, c.scores) && !slices.Contains(r.ties, c) {
			others = append(others, &challenger{c, Pair(best.scores, c.scores)})
		}
	}

	// The rival is the cheaper contender, or else the one that loses least context, or else the next that differs in the trade.
	rival := leastLoss(others)
	switch {
	case r.cheaper != nil:
		if rival != nil {
			v.Differences = append(v.Differences, rival.Named(ToLeastLoss, best.Row, rival.Row))
		}
		rival = &challenger{r.cheaper, Pair(best.scores, r.cheaper.scores)}
	case rival == nil && len(others) > 0:
		rival = others[max(0, slices.IndexFunc(others, func(c *challenger) bool { return !c.SameTrade() }))]
	}
	if rival != nil {
		v.Rival, v.Acted = new(rival.Row), rival.Acted
		v.Differences = append(v.Differences, rival.Named(ToRival, best.Row, rival.Row))
	}
	if manyRoutes {
		if rival != nil {
			v.Acted = max(v.Acted, rival.Cost.Changed)
		}
		v.compareRoutes(r.order)
	}
	v.addCautions(r, rival)
	v.Kind, v.Reason = v.answer(r, rival)
}

// gainsContext reports whether it loses less context than the best, beyond noise. One that fails many calls which the best
// serves is no alternative, whatever it keeps.
func (c *challenger) gainsContext() bool {
	return c.LosesLess() && float64(c.Before.Served-c.After.Served) <= mostUnserved*float64(c.Before.Calls)
}

// leastLoss is the challenger that gains most context, or nil if none gains any beyond noise.
func leastLoss(others []*challenger) *challenger {
	gains := lists.Filter(others, (*challenger).gainsContext)
	if len(gains) == 0 {
		return nil
	}
	return slices.MinFunc(gains, func(a, b *challenger) int { return cmp.Compare(a.Loss.Change, b.Loss.Change) })
}

// answer names a winner only if it does not win by losing more context. Otherwise it names the trade.
func (v *Verdict) answer(r *ranking, rival *challenger) (Kind, Reason) {
	best := r.order[0]
	switch {
	case len(r.order) == 1:
		return Alone, ""
	case r.cheaper != nil && !rival.LosesMore() && !slices.Contains(r.reliable, r.cheaper):
		return Trade, FewerFaults
	case r.cheaper != nil:
		return Trade, LosesLess
	case rival == nil:
		return Wins, ""
	}
	reason := CostsLess
	switch {
	case rival.total.Served < best.total.Served:
		reason = ServesMore
	case !NoNewFaults(rival.total, best.total):
		reason = FewerFaults
	}
	switch {
	case rival.gainsContext() && (reason != CostsLess || rival.Rereads.Direction == Better):
		return Trade, reason
	case v.Cautions.Has(LossUnknown):
		return Unclear, reason
	case reason != CostsLess:
		return Wins, reason
	case rival.LosesMore():
		reason = LosesLess
	case best.early():
		return Unclear, reason
	}
	if v.Cautions.Has(NotSignificant) && !rival.surelyWorse() {
		return Unclear, reason
	}
	return Wins, reason
}

// surelyWorse reports whether it can be expected to cost or lose more than the best on other sessions too.
func (c *challenger) surelyWorse() bool {
	return slices.ContainsFunc([]*Difference{&c.Cost, &c.Loss, &c.Rereads}, func(d *Difference) bool { return d.Direction == Worse && d.Significant })
}

func (v *Verdict) addCautions(r *ranking, rival *challenger) {
	best := r.order[0]
	_, certainty := metrics.MustFind(v.Basis.Loss).Of(best.Total)
	v.Cautions.addIf(certainty == metrics.Unknown, Caution{Code: LossUnknown})
	if rival != nil {
		doubtful := func(d *Difference) bool { return d.Sessions > 1 && d.Direction != Level && !d.Significant }
		v.Cautions.addIf(doubtful(&rival.Cost), Caution{Code: NotSignificant, Metric: v.Basis.Cost})
		v.Cautions.addIf(doubtful(&rival.Loss), Caution{Code: NotSignificant, Metric: v.Basis.Loss})
		v.Cautions.addIf(doubtful(&rival.Rereads), Caution{Code: NotSignificant, Metric: forcedRereads.Key})
	}
	v.Cautions.addIf(best.early(), Caution{Code: CompactsEarly, Row: v.Best})
	v.Cautions.addIf(rival != nil && rival.early(), Caution{Code: CompactsEarly, Row: v.Rival})
	cheapest := slices.MinFunc(r.reliable, byCost)
	v.Cautions.addIf(r.cheaper != nil && byCost(cheapest, r.cheaper) < 0 && cheapest.early(), Caution{Code: CheaperButEarly, Row: new(cheapest.Row)})
	v.Cautions.addIf(v.Acted < MinSessions, Caution{Code: TooFewSessions})
}
