package tune

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// row is one setting that was replayed.
type row struct {
	Candidate
	// cell is its place on the grid, or offGrid.
	cell int
	// scores and triggers have an entry for each session, and total is the sum of the scores.
	scores   []judge.Score
	triggers []int32
	total    judge.Score
	// actual differs from scores in the sessions that have a stand-in.
	actual []judge.Score

	// block is set in a search for an agent, and byModel has the triggers that it gives to single models.
	block   agents.Block
	byModel map[string]int
	// mayLoseMore keeps such a row from being recommended, even where its total loss is no higher.
	mayLoseMore bool
}

const offGrid = -1

func (r *row) thrashShare() float64 { return float64(r.Thrashes) / float64(max(1, r.Compactions)) }

// table is the settings that were replayed on one route.
type table struct {
	axes []Axis
	rows []*row
	// byCell finds the rows that are on the grid, by their place in rows.
	byCell  map[int]int
	require []requirement
	// untuned is the policy with none of the searched settings.
	untuned *row
	// current is the reference in a search for an agent. Service is then held against that, and not against the best row.
	current *row
	basis   judge.Basis
	// lossUnknown is set when the input cannot show lost context. The scores then have dropped tokens in its place.
	lossUnknown bool
}

// reduce is a session's score.
func (t *table) reduce(m *metrics.Metrics) judge.Score {
	score := t.basis.Score(m)
	if t.lossUnknown {
		score.Loss = float64(m.DroppedTokens)
	}
	return score
}

func (t *table) add(rows ...*row) {
	for _, r := range rows {
		if r.cell != offGrid {
			t.byCell[r.cell] = len(t.rows)
		}
		t.rows = append(t.rows, r)
	}
}

// rowsAt lists the rows of those of some cells that were replayed.
func (t *table) rowsAt(cells []int) []*row {
	var rows []*row
	for _, cell := range cells {
		if i, replayed := t.byCell[cell]; replayed {
			rows = append(rows, t.rows[i])
		}
	}
	return rows
}

// requires reports whether any of the metrics has a bound.
func (t *table) requires(keys ...string) bool {
	return slices.ContainsFunc(t.require, func(r requirement) bool { return slices.Contains(keys, r.Key) })
}

// boundsCost reports whether the user has set a budget, within which the least loss is sought.
func (t *table) boundsCost() bool { return t.requires("total_usd", "cost_usd") }

// statesTrade reports whether a requirement takes the place of "no more lost context than the reference".
func (t *table) statesTrade() bool {
	return t.boundsCost() || t.requires("lost_context", "context_misses", "forced_rereads") ||
		t.lossUnknown && t.requires("dropped_tokens", "compactions", "planned_breaks", "summarizer_calls")
}

func (t *table) allowsFaults() bool {
	return slices.ContainsFunc(judge.FaultKinds(), func(kind judge.FaultKind) bool { return t.requires(kind.Key) })
}

// unknownRequirement returns a required metric that the input cannot show, or "".
func (t *table) unknownRequirement() string {
	for _, r := range t.require {
		if _, certainty := r.Of(&t.untuned.Metrics); certainty == metrics.Unknown {
			return r.Key
		}
	}
	return ""
}

func (t *table) meets(r *row) bool {
	return !slices.ContainsFunc(t.require, func(required requirement) bool {
		value, certainty := required.Of(&r.Metrics)
		return certainty == metrics.Unknown || !required.Within(value, required.limit)
	})
}

// bestService is the total of the row that serves most calls with the fewest faults.
func (t *table) bestService() judge.Score {
	if t.current != nil {
		return t.current.total
	}
	return slices.MinFunc(t.rows, func(a, b *row) int { return judge.CompareService(a.total, b.total) }).total
}

// mark sets Comparable and Safe on rows, which the judge holds against the best service on the table.
func (t *table) mark(rows ...*row) {
	best := t.bestService()
	for _, r := range rows {
		r.Comparable = judge.ServesAsWell(r.total, best)
		r.Safe = judge.Safe(r.total, best, &r.Metrics) && len(r.Harms) == 0
	}
}

// neighbours lists the rows that are one step from a row along one axis. If only one of the two on an axis
// was replayed, it leaves out that axis: an average with one neighbour would shift the row along the slope.
func (t *table) neighbours(r *row) []int {
	if r.cell == offGrid {
		return nil
	}
	var near []int
	for axis := range t.axes {
		var along []int
		whole := true
		for _, step := range []int{-1, 1} {
			if cell, inside := move(t.axes, r.cell, axis, step); inside {
				i, replayed := t.byCell[cell]
				along = append(along, i)
				whole = whole && replayed
			}
		}
		if whole {
			near = append(near, along...)
		}
	}
	return near
}

// candidates lists the rows in the order of the grid, and then those that are off it.
func (t *table) candidates() []Candidate {
	rows := slices.Clone(t.rows)
	slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Compare(uint(a.cell), uint(b.cell)) })
	return lists.Map(rows, func(r *row) Candidate { return r.Candidate })
}

// frontier is the comparable candidates that no other beats on both cost and lost context, cheapest first.
func frontier(all []Candidate) []Candidate {
	all = lists.Filter(all, func(c Candidate) bool { return c.Comparable && len(c.Harms) == 0 })
	slices.SortStableFunc(all, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(a.LostContext, b.LostContext))
	})
	var front []Candidate
	for _, c := range all {
		if len(front) == 0 || c.LostContext < front[len(front)-1].LostContext {
			front = append(front, c)
		}
	}
	return front
}
