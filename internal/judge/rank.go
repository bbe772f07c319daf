package judge

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Contender is a row of a run, with all that is needed to rank it.
type Contender struct {
	Row
	Total    *metrics.Metrics
	Sessions []*metrics.Metrics
	// Shortfall is that of its trigger, or 0 if that is not known.
	Shortfall float64
	// Reference marks a row that nobody can adopt, and Recorded the reference that is what really happened.
	Reference, Recorded bool
	// Guard marks a policy that is meant to stop sessions, even if it never had to.
	Guard bool
	// Preference decides between contenders that score alike: the higher one comes first.
	Preference int

	scores []Score
	total  Score
}

func (c *Contender) early() bool { return c.Shortfall > 0 && c.total.Compactions > 0 }

func byCost(a, b *Contender) int {
	return cmp.Or(cmp.Compare(a.total.Cost, b.total.Cost), cmp.Compare(a.total.Loss, b.total.Loss))
}

// ranking orders contenders.
type ranking struct {
	// order has the best first, then the other reliable contenders from the cheapest up, then the rest by their service.
	// The best is the cheapest reliable one that loses no more context than any other, beyond noise, and forces no more
	// re-reads than any that loses as little.
	order []*Contender
	// reliable is the head of order that adds no fault to the best service. Only those can win.
	reliable []*Contender
	// cheaper is the cheapest reliable one that beats the best on cost beyond noise, which it does by
	// losing more of either kind, or nil. An early one is taken only if there is no other.
	// One whose further faults may well be rare takes its place, if that costs less still.
	cheaper *Contender
	// ties are the other reliable contenders that are level with the best on both sides of the trade.
	ties []*Contender
}

// rank orders one contender or more, whose scores are set.
func rank(contenders []*Contender) ranking {
	order := slices.Clone(contenders)
	slices.SortStableFunc(order, func(a, b *Contender) int {
		return cmp.Or(CompareService(a.total, b.total), cmp.Compare(b.Preference, a.Preference))
	})
	n := 1
	for n < len(order) && NoNewFaults(order[n].total, order[0].total) {
		n++
	}
	r := ranking{order: order, reliable: order[:n]}
	slices.SortStableFunc(r.reliable, byCost)

	best := Rereads.lowest(Loss.lowest(r.reliable))[0]
	place := slices.Index(order, best)
	r.cheaper = cheapestUnder(best, order[:place])
	doubtful := lists.Filter(order[n:], func(c *Contender) bool { return faultsMayBeRare(c.total, order[0].total) })
	r.cheaper = cmp.Or(cheapestUnder(cmp.Or(r.cheaper, best), doubtful), r.cheaper)
	copy(order[1:], order[:place])
	order[0] = best
	r.ties = lists.Filter(r.reliable[1:], func(c *Contender) bool {
		return !slices.ContainsFunc([]*Side{Cost, Loss, Rereads}, func(side *Side) bool {
			return side.Difference(best.scores, c.scores).Direction != Level
		})
	})
	return r
}

// cheapestUnder is the cheapest contender that costs less than another beyond noise, or nil. An early one comes last.
func cheapestUnder(other *Contender, contenders []*Contender) *Contender {
	cheaper := lists.Filter(contenders, func(c *Contender) bool { return Cost.Difference(other.scores, c.scores).Direction == Better })
	if len(cheaper) == 0 {
		return nil
	}
	slices.SortStableFunc(cheaper, byCost)
	return cheaper[max(0, slices.IndexFunc(cheaper, func(c *Contender) bool { return !c.early() }))]
}

// lowest keeps the contenders that are within noise of the lowest on this side.
func (side *Side) lowest(contenders []*Contender) []*Contender {
	least := slices.MinFunc(contenders, func(a, b *Contender) int { return cmp.Compare(side.Of(&a.total), side.Of(&b.total)) })
	return lists.Filter(contenders, func(c *Contender) bool {
		return c == least || side.Difference(least.scores, c.scores).Direction != Worse
	})
}

func rowsOf(contenders []*Contender) []Row {
	return lists.Map(contenders, func(c *Contender) Row { return c.Row })
}
