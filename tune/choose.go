package tune

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
)

// chooser picks settings from a table, against one reference.
//
// Service is settled first, on all sessions: it sorts the rows into tiers, the safest first. Then a rule picks from
// a tier by the trade. A rule sees only sums of paired changes, which are kept by fold, so that the same rule can
// choose on all sessions, and on all but one fold to be scored on that fold.
type chooser struct {
	*table
	reference *row
	tiers     [][]int
	// cost and loss hold, for each row and fold, how much worse the row is than the reference.
	cost, loss, rereads [][]float64
	// sameLoss marks the rows that lose just what the reference does in every session, as a change of cache upkeep does.
	sameLoss []bool
	folds    int
}

// maxFolds bounds the cross-validation, which leaves one session out at a time up to that many.
const maxFolds = 25

// noFold leaves no session out.
const noFold = -1

func newChooser(t *table, reference *row) *chooser {
	t.mark(t.rows...)
	t.mark(reference)
	c := &chooser{table: t, reference: reference, folds: min(len(reference.scores), maxFolds)}
	// In a session that the reference quits early, its low cost and loss are no fair standard. Use those of the untuned policy there.
	base := slices.Clone(reference.scores)
	for s := range base {
		if t.untuned.scores[s].Served > base[s].Served {
			base[s] = t.untuned.scores[s]
		}
	}
	for _, r := range t.rows {
		cost, loss, rereads := make([]float64, c.folds), make([]float64, c.folds), make([]float64, c.folds)
		same := r.Compactions == reference.Compactions
		for s := range base {
			dearer, _ := judge.Cost.Change(&base[s], &r.scores[s])
			lost, _ := judge.Loss.Change(&base[s], &r.scores[s])
			forced, _ := judge.Rereads.Change(&base[s], &r.scores[s])
			rereads[s%c.folds] += forced
			cost[s%c.folds] += dearer
			loss[s%c.folds] += lost
			same = same && lost == 0
		}
		c.cost = append(c.cost, cost)
		c.loss = append(c.loss, loss)
		c.rereads = append(c.rereads, rereads)
		c.sameLoss = append(c.sameLoss, same)
	}
	c.sortIntoTiers()
	return c
}

// sortIntoTiers keeps the rows that meet the requirements and serve as many calls as any. First come those with no
// fault or thrashing that another avoids, then those that are as safe as the reference. Only a reference that
// serves fewer calls can be replaced by a row with more faults.
func (c *chooser) sortIntoTiers() {
	best, reference := c.bestService(), c.reference
	var safest, asSafe, others []int
	for i, r := range c.rows {
		if !r.Comparable || r.Served < reference.Served || !c.meets(r) || len(r.Harms) > 0 {
			continue
		}
		others = append(others, i)
		steady := !judge.Thrashes(&r.Metrics) || c.requires("thrashes")
		if reference.Comparable && !c.allowsFaults() && !judge.NoNewFaults(r.total, reference.total) {
			continue
		}
		if steady && (c.allowsFaults() || judge.AsReliable(r.total, best)) {
			safest = append(safest, i)
		}
		if steady || r.thrashShare() <= reference.thrashShare() {
			asSafe = append(asSafe, i)
		}
	}
	if reference.Comparable {
		others = nil
	}
	c.tiers = slices.DeleteFunc([][]int{safest, asSafe, others}, func(tier []int) bool { return len(tier) == 0 })
}

// A rule picks a row on the sessions outside one fold, or nil.
type rule func(without int) *row

// sums adds up each row's changes outside one fold.
func sums(changes [][]float64, without int) []float64 {
	totals := make([]float64, len(changes))
	for i, byFold := range changes {
		if without == noFold {
			totals[i] = floats.Sum(byFold)
		} else {
			totals[i] = floats.Sum(byFold[:without]) + floats.Sum(byFold[without+1:])
		}
	}
	return totals
}

// smooth averages each value with those of its comparable neighbours, which together count as much as it does.
func (c *chooser) smooth(values []float64) []float64 {
	smoothed := slices.Clone(values)
	for i, r := range c.rows {
		near := lists.Filter(c.neighbours(r), func(j int) bool { return c.rows[j].Comparable })
		for _, j := range near {
			smoothed[i] += (values[j] - values[i]) / float64(2*len(near))
		}
	}
	return smoothed
}

// prefer keeps the good rows, unless that would leave none.
func prefer(rows []int, good func(row int) bool) []int {
	if some := lists.Filter(rows, good); len(some) > 0 {
		return some
	}
	return rows
}

// least is the row with the lowest value. Of equals it takes the one with fewest settings, and then the first.
func (c *chooser) least(rows []int, values []float64) *row {
	if len(rows) == 0 {
		return nil
	}
	return c.rows[slices.MinFunc(rows, func(a, b int) int {
		return cmp.Or(cmp.Compare(values[a], values[b]), cmp.Compare(len(c.rows[a].Swept), len(c.rows[b].Swept)))
	})]
}

// best is the cheapest row that loses no more of either kind than the reference, from the safest
// tier that has one. A row is averaged with its neighbours, so that a good region of the grid beats one lucky setting.
func (c *chooser) best(without int) *row {
	if len(c.tiers) == 0 {
		return nil
	}
	cost, loss, rereads := sums(c.cost, without), sums(c.loss, without), sums(c.rereads, without)
	nearCost, nearLoss := c.smooth(cost), c.smooth(loss)
	switch {
	case c.boundsCost():
		return c.least(c.tiers[0], nearLoss)
	case c.statesTrade():
		return c.least(c.tiers[0], nearCost)
	case c.lossUnknown && c.reference.Comparable:
		return c.lossless(without)
	case c.lossUnknown:
		return c.least(c.tiers[0], nearLoss)
	}
	for _, tier := range c.tiers {
		rows := lists.Filter(tier, func(i int) bool { return loss[i] <= 0 && rereads[i] <= 0 && !c.rows[i].mayLoseMore })
		rows = prefer(rows, func(i int) bool { return cost[i] <= 0 })
		rows = prefer(rows, func(i int) bool { return nearLoss[i] <= 0 })
		if len(rows) > 0 {
			return c.least(rows, nearCost)
		}
	}
	if !c.reference.Comparable { // calls served come before lost context
		return c.least(c.tiers[0], nearLoss)
	}
	return nil
}

// lossless is the cheapest row that removes just what the reference does.
func (c *chooser) lossless(without int) *row {
	rows := lists.Filter(slices.Concat(c.tiers...), func(i int) bool { return c.sameLoss[i] })
	return c.least(rows, sums(c.cost, without))
}

// cheapest is the cheapest row whatever it loses, of those that compact late enough for total_usd to be trusted.
func (c *chooser) cheapest(without int) *row {
	for _, tier := range c.tiers {
		if rows := lists.Filter(tier, func(i int) bool { return !c.rows[i].Early }); len(rows) > 0 {
			return c.least(rows, sums(c.cost, without))
		}
	}
	return nil
}

// knee is the row between two others that has most of the cheaper one's saving for the least of its loss, or nil.
func (c *chooser) knee(safe, cheapest *row) *row {
	rows := lists.Filter(slices.Concat(c.tiers...), func(i int) bool {
		r := c.rows[i]
		return judge.Cost.Difference(c.reference.scores, r.scores).WorthChanging && r.Cost > cheapest.Cost &&
			judge.Cost.Difference(safe.scores, r.scores).Direction == judge.Better &&
			judge.Loss.Difference(cheapest.scores, r.scores).Direction == judge.Better
	})
	totals := lists.Map(rows, func(i int) judge.Score { return c.rows[i].total })
	if n := judge.Knee(safe.total, cheapest.total, totals); n >= 0 && !c.lossUnknown {
		return c.rows[rows[n]]
	}
	return nil
}

// safest is the safe row that loses least context, or nil.
func (c *chooser) safest() *row {
	if c.lossUnknown || len(c.tiers) == 0 {
		return nil
	}
	return c.least(lists.Filter(c.tiers[0], func(i int) bool { return c.rows[i].Safe }), sums(c.loss, noFold))
}

// choice is the row that a rule picks on all sessions, or nil, and how the rule does on sessions that it has not seen.
type choice struct {
	*row
	// heldOut has each session's score under the row that the other folds pick, or under the reference if they pick none.
	heldOut []judge.Score
	// gain holds those scores against the reference's.
	gain judge.Paired
}

func (c *chooser) crossValidate(pick rule) *choice {
	heldOut := slices.Clone(c.reference.scores)
	for fold := 0; fold < c.folds && c.folds > 1; fold++ {
		chosen := cmp.Or(pick(fold), c.reference)
		for s := fold; s < len(heldOut); s += c.folds {
			heldOut[s] = chosen.scores[s]
		}
	}
	gain := judge.Pair(c.reference.scores, heldOut)
	if c.lossUnknown { // the scores hold dropped tokens, which must not pass for lost context
		gain.Loss = judge.Difference{Direction: judge.Level}
	}
	return &choice{pick(noFold), heldOut, gain}
}
