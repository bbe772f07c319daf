package judge

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/internal/lists"
)

// DecideRoutes ranks the contenders of several routes together. Tokens of one model cannot be held against dollars
// or tokens of another, so a route that lacks prices stands after the others, and cannot win.
func DecideRoutes(routes []Contest) Verdict {
	fewest := 1.0
	for _, route := range routes {
		fewest = min(fewest, route.unpricedShare())
	}
	all := Contest{ManyRoutes: true}
	var priced int
	var unpriced []*Contender
	var cautions Cautions
	for _, route := range routes {
		all.PeakFill = max(all.PeakFill, route.PeakFill)
		own := route.adoptable()
		// A cost that leaves out more calls than another would win for that alone.
		if share := route.unpricedShare(); share < 1 && share <= fewest+LeastCostChange {
			all.Contenders = append(all.Contenders, own...)
			priced++
		} else {
			unpriced = append(unpriced, own...)
			cautions = append(cautions, Caution{Code: NoPrice, Row: new(own[0].Row)})
		}
		all.Contenders = append(all.Contenders, lists.Filter(route.Contenders, func(c *Contender) bool { return c.Reference })...)
	}

	v := Verdict{Basis: Basis{Cost: totalUSD.Key, Loss: basisOf(unpriced).Loss}, Sessions: len(routes[0].Contenders[0].Sessions)}
	if priced > 0 {
		v = Decide(all)
	}
	if priced < 2 {
		v = Verdict{Kind: Unpriced, Ranking: v.Ranking, Reliable: v.Reliable, Basis: v.Basis, Sessions: v.Sessions}
	}
	slices.SortStableFunc(unpriced, func(a, b *Contender) int {
		first, second := v.Basis.Score(a.Total), v.Basis.Score(b.Total)
		return cmp.Or(CompareService(first, second), cmp.Compare(first.Loss, second.Loss))
	})
	v.Ranking, v.Cautions = append(v.Ranking, rowsOf(unpriced)...), append(v.Cautions, cautions...)
	return v
}

// unpricedShare is the share of a route's calls that its cost leaves out. That is all of them if it is not counted in dollars.
func (c *Contest) unpricedShare() (share float64) {
	if !basisOf(c.adoptable()).InDollars() {
		return 1
	}
	for _, contender := range c.adoptable() {
		share = max(share, float64(contender.Total.UnpricedCalls)/float64(max(1, contender.Total.Calls)))
	}
	return share
}

// compareRoutes holds the first row of each other route against the best.
func (v *Verdict) compareRoutes(order []*Contender) {
	best := order[0]
	for _, route := range lists.Group(order, func(c *Contender) string { return c.Route })[1:] {
		v.Differences = append(v.Differences, Pair(best.scores, route[0].scores).Named(ToRoute, best.Row, route[0].Row))
	}
}
