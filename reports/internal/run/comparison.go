package run

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// A comparison is everything that was replayed on one route, with any sweep folded in, or on several routes.
type comparison struct {
	// name is the route's, and is empty for several. policy is then set if they all have the same one.
	name, policy string
	// detail is set if an earlier comparison already gives the answer on its rows.
	detail bool
	// routes has one entry for each swept window and reserve.
	routes []*replay.RouteInfo
	// rows are in the order of the result.
	rows     []*row
	families []*family
	// byWindow is set when the rows are guards, summed over a sweep of windows, and has their parts.
	byWindow *comparison

	// verdict is the result's, and named has its rows by their Index.
	verdict *judge.Verdict
	named   map[int]*row
	// basis is what the two sides of the trade are counted in.
	basis judge.Basis
	// ranked has the contenders, best first. It has the references instead if nothing else was replayed.
	ranked []*row
}

// A row is one outcome, or a pool of them.
type row struct {
	replay.Setup
	*metrics.Metrics
	// base is its route, without what was swept.
	base   string
	family *family
	// label is its name in every table, plot and verdict.
	label string
	// trigger is the size at which it compacts, or 0.
	trigger int
	// effect is what its filter changes, if it has one.
	effect   *bench.FilterEffect
	sessions []replay.SessionScore
	scores   []judge.Score
	// unequal is set when it served other calls than the best, so that its totals cannot be compared.
	unequal bool
	// chosen is set on those that the verdict puts forward.
	chosen bool
	// unpriced is set when its route is not ranked on cost.
	unpriced bool
}

func (r *row) Totals() (*metrics.Metrics, bool) { return r.Metrics, !r.unequal }
func (r *row) Values() map[string]string        { return r.Swept }

func (r *row) is(policy string) bool { return !r.Kind.IsProgram() && spec.Name(r.Policy) == policy }
func (r *row) isReference() bool     { return r.Kind == replay.Reference }
func (r *row) isRecording() bool     { return r.is(replay.AsRecorded) }

// compareRoutes sorts the rows of a result by route, as its verdicts rank them.
func compareRoutes(result *replay.Result) []*comparison {
	labels := &labeller{bySpec: map[string]family{}}
	var all []*comparison
	for i := range result.Verdict {
		v := &result.Verdict[i]
		c := &comparison{name: v.Route, verdict: v, named: map[int]*row{}, basis: v.Basis}
		c.addRows(result)
		c.detail = len(all) > 0 && (all[0].acrossRoutes() && !c.onlyGuards() || all[len(all)-1].name == c.name)
		c.ranked = lists.Map(v.Ranking, c.row)
		for _, caution := range v.Cautions {
			for _, r := range c.rows {
				r.unpriced = r.unpriced || caution.Code == judge.NoPrice && r.base == c.row(*caution.Row).base
			}
		}
		for _, chosen := range v.Chosen() {
			c.row(chosen).chosen = true
		}
		c.group(labels)
		if parts := c.byWindow; parts != nil {
			// No verdict ranks single windows. Their plot needs only the row that the others' work is held against.
			parts.ranked = []*row{slices.MaxFunc(parts.rows, func(a, b *row) int { return cmp.Compare(a.Served, b.Served) })}
			parts.group(labels)
		}
		all = append(all, c)
	}
	return all
}

// addRows takes the outcomes of the routes that the verdict ranks, and the recording that it holds them against.
func (c *comparison) addRows(result *replay.Result) {
	pooled := c.verdict.Guard != nil && len(result.Pools) > 0
	bases, policies := map[string]bool{c.name: true}, map[string]bool{}
	for _, ranked := range c.verdict.Ranking {
		policies[ranked.Policy] = true
		if route := result.Route(ranked.Route); route != nil && c.acrossRoutes() {
			bases[route.Base] = true
		}
	}
	for i := range result.Results {
		o := &result.Results[i]
		route := result.Route(o.Route)
		own := bases[route.Base] && (!pooled || policies[o.Policy])
		if own {
			c.routes = append(c.routes, route)
		}
		if own || !pooled && o.Policy == replay.AsRecorded && o.Swept == nil && route.Spec.Model == "" {
			c.add(i, &row{Setup: o.Setup, Metrics: &o.Metrics, base: route.Base, trigger: o.Trigger, effect: o.FilterEffect, sessions: o.BySession})
		}
	}
	c.routes = lists.Distinct(c.routes)
	if pooled {
		c.byWindow, c.rows = new(*c), nil
		for i := range result.Pools {
			if p := &result.Pools[i]; p.Route == c.name && policies[p.Policy] {
				c.add(i, &row{Setup: p.Setup, Metrics: &p.Metrics, base: p.Route, sessions: p.BySession})
			}
		}
	}
}

func (c *comparison) add(index int, r *row) {
	r.scores = c.basis.Scores(bench.MetricsOf(r.sessions))
	c.rows = append(c.rows, r)
	c.named[index] = r
}

// row finds a row that the verdict names.
func (c *comparison) row(named judge.Row) *row { return c.named[named.Index] }

func (c *comparison) onlyGuards() bool { return c.verdict.OnlyGuards() }
func (c *comparison) pooled() bool     { return c.byWindow != nil }

// acrossRoutes reports whether the comparison ranks several routes together.
func (c *comparison) acrossRoutes() bool { return c.name == "" }

// sideBySide reports whether its rows differ in their route or window.
func (c *comparison) sideBySide() bool { return c.acrossRoutes() || c.windows() > 1 && !c.pooled() }

// repeats reports whether it has a single row, to which an earlier comparison's table leaves nothing to add.
func (c *comparison) repeats() bool { return c.detail && len(c.ranked) == 1 && !c.onlyGuards() }

// unpooled is the comparison with a row for each outcome.
func (c *comparison) unpooled() *comparison { return cmp.Or(c.byWindow, c) }

func (c *comparison) best() *row { return c.ranked[0] }

// reference is the cheapest row of a reference, or nil if it was not replayed beside the contenders.
func (c *comparison) reference(name string) *row {
	rows := lists.Filter(c.rows, func(r *row) bool { return r.is(name) })
	if len(rows) == 0 || c.best().isReference() {
		return nil
	}
	return slices.MinFunc(rows, func(a, b *row) int { return cmp.Or(cmp.Compare(b.Served, a.Served), cmp.Compare(c.cost(a), c.cost(b))) })
}

// withReferences puts what really happened before some contenders, and what foresight could do after them.
func (c *comparison) withReferences(contenders []*row) []*row {
	if c.best().isReference() {
		return contenders
	}
	named := func(name string) []*row { return lists.Filter(c.rows, func(r *row) bool { return r.is(name) }) }
	return slices.Concat(named(replay.AsRecorded), contenders, named(replay.Clairvoyant))
}

// cost is a row's total on the cost side of the trade.
func (c *comparison) cost(r *row) float64 { return plot.Tame(c.basis.Score(r.Metrics).Cost) }

// floor is the row with the lowest floor, of those that did the best's work. Floors differ with the price of the cache's lifetime.
func (c *comparison) floor() *row {
	rows := lists.Filter(c.rows, func(r *row) bool { return !r.unequal && !r.isRecording() || r == c.best() })
	return slices.MinFunc(rows, func(a, b *row) int { return cmp.Compare(a.FloorUSD, b.FloorUSD) })
}

// title names the route, with its windows and reserves.
func (c *comparison) title() string {
	if c.acrossRoutes() {
		return strings.TrimSuffix(words.Plural(len(c.bases()), "route")+" side by side, under "+c.policy, ", under ")
	}
	title := common.RouteTitle(c.name, c.routes...)
	if c.pooled() {
		title += ", summed over " + words.Plural(c.windows(), "window")
	}
	return title
}

// windows is how many were swept, or 1.
func (c *comparison) windows() int { return max(1, len(valuesOf(c.unpooled().rows, "window"))) }

// bases names the routes of the rows that are ranked.
func (c *comparison) bases() []string {
	return lists.Distinct(lists.Map(lists.Filter(c.rows, func(r *row) bool { return !r.isRecording() }), func(r *row) string { return r.base }))
}
