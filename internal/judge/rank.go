package judge

import (
	"cmp"
	"slices"
)

// Ranking orders contenders, which it names by their place in the list that Rank was given.
type Ranking struct {
	// Order has Best first, then the other sound contenders from the cheapest up, then the rest by their service.
	Order []int
	// Sound is how many at the head of Order are as safe as the one with the best service. Only those can win.
	Sound int
	// Best is the cheapest sound contender that loses no more context than any other, beyond noise.
	Best int
	// Cheapest is the cheapest sound one if it beats Best on cost beyond noise, which it does by losing
	// more context. Otherwise it is Best, which then wins outright. An early one is taken only if no other beats Best.
	Cheapest int
	// Ties are the other sound contenders that are level with Best on both sides of the trade.
	Ties []int
}

// Rank orders one contender or more. Of those that score alike, the one listed first comes first.
// early reports whether a contender is [Early].
func Rank(contenders [][]Score, early func(contender int) bool) Ranking {
	totals := make([]Score, len(contenders))
	order := make([]int, len(contenders))
	for i, scores := range contenders {
		totals[i] = Sum(scores)
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return CompareService(totals[a], totals[b]) })
	sound := 1
	for sound < len(order) && AsSafe(totals[order[sound]], totals[order[0]]) {
		sound++
	}
	byCost := order[:sound]
	slices.SortStableFunc(byCost, func(a, b int) int {
		return cmp.Or(cmp.Compare(totals[a].Cost, totals[b].Cost), cmp.Compare(totals[a].Loss, totals[b].Loss))
	})

	leastLoss := slices.MinFunc(byCost, func(a, b int) int { return cmp.Compare(totals[a].Loss, totals[b].Loss) })
	place := slices.IndexFunc(byCost, func(i int) bool {
		loss := Loss.Difference(contenders[leastLoss], contenders[i])
		return i == leastLoss || loss.Direction() != Worse
	})
	r := Ranking{Order: order, Sound: sound, Best: byCost[place], Cheapest: byCost[place]}
	cheaper := slices.DeleteFunc(slices.Clone(byCost[:place]), func(i int) bool {
		cost := Cost.Difference(contenders[r.Best], contenders[i])
		return cost.Direction() != Better
	})
	if len(cheaper) > 0 {
		r.Cheapest = cheaper[max(0, slices.IndexFunc(cheaper, func(i int) bool { return !early(i) }))]
	}
	copy(byCost[1:], byCost[:place])
	byCost[0] = r.Best
	for _, i := range byCost[1:] {
		if c := Compare(contenders[r.Best], contenders[i]); c.Cost.Direction() == Level && c.Loss.Direction() == Level {
			r.Ties = append(r.Ties, i)
		}
	}
	return r
}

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
