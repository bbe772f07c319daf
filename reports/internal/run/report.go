package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// Save writes the page, its plots and the result into dir.
func Save(ctx context.Context, dir string, result *replay.Result) error {
	result, err := judged(result)
	if err != nil {
		return err
	}
	return Report(result).Save(ctx, dir, result)
}

// The bounds that keep a report readable, whatever the size of the run. result.json has everything.
const (
	maxPlottedRoutes = 4
	differingListed  = 10
)

// Report lays out a result that has been judged.
func Report(result *replay.Result) *doc.Report {
	comparisons := compareRoutes(result)
	omitted := common.LeftOut(len(comparisons), common.MaxRoutes, "route")
	comparisons = comparisons[:min(len(comparisons), common.MaxRoutes)]

	var answers, details doc.Document
	sessions := doc.Document{{Heading: "Sessions where the policies differ most"}}
	var routes []*replay.RouteInfo
	var specs, said []string
	var fields []field
	shown, followed := 0, 0
	for _, c := range comparisons {
		if !c.acrossRoutes() {
			routes = append(routes, c.routes...)
			specs = append(specs, lists.Map(c.families, (*family).described)...)
		}
		// A route with one row has nothing to add to the table of routes.
		repeats := c.detail && len(c.ranked) == 1 && !c.onlyGuards()
		if !c.acrossRoutes() && (followed == 0 || !repeats && !c.pooled() && followed < maxPlottedRoutes) {
			sessions = append(sessions, common.Numbered(followed, c.closeUp(result, followed == 0))...)
			followed++
		}
		if repeats {
			continue
		}
		part := doc.Document{{Table: doc.Table{Title: c.title()}, Verdict: c.verdictWords(result.Sessions, common.Capital)}}
		if len(result.Savers) > 0 && !ranksOthers(result) {
			part[0].Verdict = nil // the answers for the proxies take its place
		}
		part = append(append(part, c.tables(max(maxBars, common.MaxRows/len(comparisons)), true)...), c.notes(result, &said))
		if shown < maxPlottedRoutes {
			part = append(part, common.Numbered(shown, c.overview())...)
		}
		shown++
		if c.detail {
			details = append(details, part...)
		} else {
			answers = append(answers, part...)
		}
		fields = append(fields, c.shownFields()...)
	}
	answers = slices.Concat(saverAnswers(result), answers, proxyBreaks(result, common.MaxListed))
	answers[0].Heading = "Verdict"
	if len(details) > 0 {
		details[0].Heading = "In detail"
	}
	if shown > maxPlottedRoutes {
		sessions = append(sessions, doc.Prose(fmt.Sprintf("Plots and sessions are shown for the first %d routes.", maxPlottedRoutes)))
	}
	specs = lists.Distinct(specs)
	d := slices.Concat(answers, doc.Document{doc.Prose(omitted...), common.Warnings(&result.Provenance)}, details,
		doc.Document{{Heading: "The question", Table: doc.Table{Notes: []string{background}}}, policyGlossary(comparisons)},
		doc.Document{common.MetricGlossary(fields)}, sessions,
		common.Appendix(&result.Provenance, routes, specs[:min(len(specs), common.MaxRows)]))
	return common.NewReport(cmp.Or(result.Title, question(comparisons)), result.Sessions, d)
}

// shownFields are all that a route's tables and plots may show.
func (c *routeComparison) shownFields() []field {
	if c.onlyGuards() {
		return guardFields()
	}
	fields := slices.Concat(c.headlineFields(), c.mainFields(), rereadFields())
	return append(fields, fieldOf("context_misses"), fieldOf("floor_usd"))
}

// described is the spec, and the values of whatever was swept.
func (f *family) described() string {
	const mostValues = 6
	text := "Policy " + f.spec
	for _, key := range f.keys {
		values := f.values(key)
		if len(values) > mostValues {
			values = []string{fmt.Sprintf("%s from %s to %s", words.Plural(len(values), "value"), values[0], values[len(values)-1])}
		}
		text += fmt.Sprintf("; %s: %s", key, strings.Join(values, ", "))
	}
	return text
}

// overview is the figures and the further metrics of a route as a whole.
func (c *routeComparison) overview() doc.Document {
	var d doc.Document
	if !c.pooled() { // whose costs are sums over windows
		d = append(doc.Document{{Figure: c.tradeFigure()}}, c.details()...)
	}
	if along, swept := c.mainSweep(); swept {
		d = append(d, doc.Block{Figure: c.sweepFigure(along)})
	} else if along, swept := c.unpooled().mainSweep(); swept {
		d = append(d, doc.Block{Figure: c.unpooled().sweepFigure(along)})
	} else {
		d = append(d, doc.Block{Figure: c.metricsFigure()})
	}
	if c.onlyGuards() {
		causes := []field{fieldOf("false_stops_reserve"), fieldOf("false_stops_estimate")}
		causes[0].Title, causes[1].Title = "because of the reserve", "because of too high an estimate"
		return append(d, policyTable("Why the false stops were made", c.sample(), causes))
	}
	d = append(d, doc.Block{Figure: c.costFigure()})
	if fields := c.mainFields(); len(fields) > 0 {
		d = append(d, policyTable("What lies behind those figures", c.sample(), fields))
	}
	return d
}

// closeUp lists and plots the sessions on which the policies differ most. If windows or reserves were swept,
// it shows one of them. Only the main route has more than one session plotted.
func (c *routeComparison) closeUp(result *replay.Result, main bool) doc.Document {
	followed := c.followedSessions(result)
	route := c.routes[len(c.routes)/2]
	if len(followed) > 0 {
		if !main {
			followed = followed[:1]
		}
		route = result.Route(followed[0][0].Route)
	}
	title := common.RouteTitle(c.name, route)
	names := common.SessionNames(result.Sessions)
	d := doc.Document{{Table: c.differingSessions(result, route.Name, names)}}
	d[0].Title = title
	for i, tracks := range followed {
		s := tracks[0].session
		d = append(d, doc.Block{Figure: sessionFigure(i+1, names[s], result.Sessions[s].Calls, title, tracks)})
	}
	return append(d, doc.Block{Figure: estimateFigure(title, slices.Concat(followed...))})
}

func (c *routeComparison) differingSessions(result *replay.Result, route string, names []string) doc.Table {
	outcomes := lists.Filter(result.Results, func(o replay.Outcome) bool { return o.Route == route })
	rows := lists.Filter(c.unpooled().rows, func(r *row) bool { return r.Route == route })
	t := doc.Table{
		Columns: slices.Concat([]doc.Column{doc.Wrapped("session")}, doc.Right("calls", "peak size", "calls served", "overflows", "compactions"),
			[]doc.Column{doc.Wrapped("ended early under")}),
		Notes: []string{"Ranges are over the policies. The peak is the largest prompt if nothing is ever compacted, in tokens."},
	}
	scores := lists.Map(outcomes, func(o replay.Outcome) []replay.SessionScore { return o.BySession })
	for _, s := range bench.MostDifferent(scores)[:min(len(result.Sessions), differingListed)] {
		span := func(count func(*metrics.Metrics) int) string {
			return words.Span(lists.Map(rows, func(r *row) int { return count(&r.sessions[s].Metrics) }))
		}
		early := lists.Map(lists.Filter(rows, func(r *row) bool { return r.sessions[s].End != bench.Completed }), func(r *row) string {
			return fmt.Sprintf("%s (%s)", r.labelInSweep(), common.EndWords(r.sessions[s].End))
		})
		t.Rows = append(t.Rows, []string{
			names[s], units.Count(result.Sessions[s].Calls), units.Count(result.Sessions[s].Peak),
			span(func(m *metrics.Metrics) int { return m.Served }), span(func(m *metrics.Metrics) int { return m.Overflows }),
			span(func(m *metrics.Metrics) int { return m.Compactions }), words.Some(early, 3),
		})
	}
	return t
}
