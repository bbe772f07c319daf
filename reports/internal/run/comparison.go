package run

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// A routeComparison is everything that was replayed on one route, with any sweep folded in.
type routeComparison struct {
	name string
	// routes has one entry for each swept window and reserve.
	routes []*replay.RouteInfo
	// rows are in the order of the result.
	rows     []*row
	families []*family
	// byWindow is set when the rows are sums over a sweep of windows, and has their parts.
	byWindow *routeComparison

	// basis is what the two sides of the trade are counted in.
	basis judge.Basis
	// ranked has the contenders, best first. It has the references instead if nothing else was replayed.
	ranked []*row
	// cheapest beats the best on cost by losing more context, if any does. ties are level with the best.
	cheapest *row
	ties     []*row
	// sound are the contenders that are as safe as any.
	sound []*row
}

// A row is one outcome, or a pool of them.
type row struct {
	replay.Setup
	*metrics.Metrics
	family *family
	// label is its name in every table, plot and verdict.
	label string
	// trigger is the size at which it compacts, or 0.
	trigger  int
	sessions []replay.SessionScore
	scores   []judge.Score
	// unequal is set when it served other calls than the best, so that its totals cannot be compared.
	unequal bool
	// chosen is set on those that the verdict puts forward.
	chosen bool
}

func (e *row) is(policy string) bool { return e.Kind != replay.Agent && spec.Name(e.Policy) == policy }
func (e *row) isReference() bool     { return e.Kind == replay.Reference }

// compareRoutes checks that the parts of a result agree, and ranks the rows of each route.
func compareRoutes(r *replay.Result) ([]*routeComparison, error) {
	if r == nil || len(r.Results) == 0 || len(r.Sessions) == 0 {
		return nil, errors.New("the result has nothing to report")
	}
	routes := map[string]*replay.RouteInfo{}
	for i := range r.Routes {
		routes[r.Routes[i].Name] = &r.Routes[i]
	}
	var all []*routeComparison
	byName := map[string]*routeComparison{}
	listed := map[string]bool{}
	for i := range r.Results {
		o := &r.Results[i]
		route := routes[o.Route]
		if route == nil || len(o.BySession) != len(r.Sessions) {
			return nil, fmt.Errorf("the result of %q does not match the sessions and routes", o.Policy)
		}
		c := byName[route.Base]
		if c == nil {
			c = &routeComparison{name: route.Base}
			byName[c.name] = c
			all = append(all, c)
		}
		if !listed[o.Route] {
			listed[o.Route] = true
			c.routes = append(c.routes, route)
		}
		c.rows = append(c.rows, &row{Setup: o.Setup, Metrics: &o.Metrics, trigger: o.Trigger, sessions: o.BySession})
	}
	labels := &labeller{bySpec: map[string]family{}}
	for _, c := range all {
		if err := c.pool(r); err != nil {
			return nil, err
		}
		c.group(labels)
		c.rank()
		if c.pooled() {
			c.byWindow.group(labels)
			c.byWindow.rank()
		}
	}
	return all, nil
}

// pool replaces the rows by the result's sums over windows, if it has any. A session's score is then its sum too.
func (c *routeComparison) pool(r *replay.Result) error {
	key := func(s replay.Setup) string {
		keys := lists.Filter(slices.Sorted(maps.Keys(s.Swept)), func(key string) bool { return key != "window" })
		return s.Policy + " " + common.SettingOf(s.Swept, keys)
	}
	var pools []*row
	byKey := map[string]*row{}
	for i := range r.Pools {
		if p := &r.Pools[i]; p.Route == c.name {
			pool := &row{Setup: p.Setup, Metrics: &p.Metrics, sessions: make([]replay.SessionScore, len(r.Sessions))}
			byKey[key(p.Setup)] = pool
			pools = append(pools, pool)
		}
	}
	if len(pools) == 0 {
		return nil
	}
	for _, part := range c.rows {
		pool := byKey[key(part.Setup)]
		if pool == nil {
			return fmt.Errorf("the result of %q is in no pool", part.Policy)
		}
		for s := range part.sessions {
			pool.sessions[s].Add(&part.sessions[s].Metrics)
		}
	}
	c.byWindow = &routeComparison{name: c.name, routes: c.routes, rows: c.rows}
	c.rows = pools
	return nil
}

func (c *routeComparison) pooled() bool { return c.byWindow != nil }

// unpooled is the comparison with a row for each outcome.
func (c *routeComparison) unpooled() *routeComparison { return cmp.Or(c.byWindow, c) }

// rank has the judge order the contenders.
func (c *routeComparison) rank() {
	contenders := lists.Filter(c.rows, func(e *row) bool { return !e.isReference() })
	if len(contenders) == 0 {
		contenders = slices.Clone(c.rows)
	}
	slices.SortStableFunc(contenders, func(a, b *row) int { return cmp.Compare(b.caution(), a.caution()) })
	c.basis = judge.BasisOf(lists.Map(contenders, func(e *row) *metrics.Metrics { return e.Metrics })...)
	for _, e := range c.rows {
		e.scores = c.basis.Scores(e.sessions)
	}
	contender := func(i int) *row { return contenders[i] }
	early := func(i int) bool { return c.compactsEarly(contenders[i]) }
	ranking := judge.Rank(lists.Map(contenders, func(e *row) []judge.Score { return e.scores }), early)
	c.ranked = lists.Map(ranking.Order, contender)
	c.sound = c.ranked[:ranking.Sound]
	c.ties = lists.Map(ranking.Ties, contender)
	if ranking.Cheapest != ranking.Best {
		c.cheapest = contender(ranking.Cheapest)
	}
	for _, e := range c.rows {
		e.unequal = !slices.EqualFunc(e.scores, c.best().scores, sameWork)
	}
}

func sameWork(a, b judge.Score) bool { return a.Served == b.Served }

// caution decides between rows that score alike. A larger reserve leaves more room for replies, and
// guard-compaction does all that the other preflight policies do, and more when they fail.
func (e *row) caution() int {
	reserve, _ := strconv.Atoi(e.Swept["reserve"])
	if e.is("guard-compaction") {
		return reserve + 1
	}
	return reserve
}

func (c *routeComparison) best() *row { return c.ranked[0] }

// reference is the cheapest row of a reference, or nil if it was not replayed beside the contenders.
func (c *routeComparison) reference(name string) *row {
	rows := lists.Filter(c.rows, func(e *row) bool { return e.is(name) })
	if len(rows) == 0 || c.best().isReference() {
		return nil
	}
	return slices.MinFunc(rows, func(a, b *row) int { return cmp.Or(cmp.Compare(b.Served, a.Served), cmp.Compare(c.cost(a), c.cost(b))) })
}

// withReferences puts what really happened before some contenders, and what foresight could do after them.
func (c *routeComparison) withReferences(contenders []*row) []*row {
	if c.best().isReference() {
		return contenders
	}
	named := func(name string) []*row { return lists.Filter(c.rows, func(e *row) bool { return e.is(name) }) }
	return slices.Concat(named(replay.AsRecorded), contenders, named(replay.Clairvoyant))
}

// cost is a row's total on the cost side of the trade.
func (c *routeComparison) cost(e *row) float64 { return plot.Tame(c.basis.Score(e.Metrics).Cost) }

// floor is the row with the lowest floor, of those that did the best's work. Floors differ with the price of the cache's lifetime.
func (c *routeComparison) floor() *row {
	rows := lists.Filter(c.rows, func(e *row) bool { return !e.unequal && !e.is(replay.AsRecorded) || e == c.best() })
	return slices.MinFunc(rows, func(a, b *row) int { return cmp.Compare(a.FloorUSD, b.FloorUSD) })
}

// A difference holds one row against another, on the sessions of which both served the same calls.
type difference struct {
	judge.Comparison
	base, other *row
	// sessions counts those sessions.
	sessions int
}

func compareRows(base, other *row) *difference {
	d := &difference{base: base, other: other}
	var before, after []judge.Score
	for s := range base.scores {
		if sameWork(base.scores[s], other.scores[s]) {
			before = append(before, base.scores[s])
			after = append(after, other.scores[s])
		}
	}
	d.sessions = len(before)
	d.Comparison = judge.Compare(before, after)
	return d
}

func (d *difference) isZero() bool { return d.Cost.Changed+d.Loss.Changed == 0 && d.Faults.Sum() == 0 }

// comparable reports whether a row served most of the sessions in which the best had to act as the best did.
// One that quit them has only the easy sessions in common with it, and those say nothing of either.
func (c *routeComparison) comparable(e *row) bool {
	alike := 0
	for s, score := range c.best().scores {
		if score.Acted && sameWork(score, e.scores[s]) {
			alike++
		}
	}
	return 2*alike >= actedIn(c.best())
}

// actedIn counts the sessions in which any of some rows had to act.
func actedIn(rows ...*row) int {
	acted := 0
	for s := range rows[0].scores {
		if slices.ContainsFunc(rows, func(e *row) bool { return e.scores[s].Acted }) {
			acted++
		}
	}
	return acted
}

// title names the route, with its windows and reserves.
func (c *routeComparison) title() string {
	title := common.RouteTitle(c.name, c.routes...)
	if c.pooled() {
		title += ", summed over " + words.Plural(c.windows(), "window")
	}
	return title
}

func (c *routeComparison) windows() int {
	return len(lists.Distinct(lists.Map(c.routes, func(route *replay.RouteInfo) int { return route.Spec.Window })))
}
