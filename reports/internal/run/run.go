// Package run writes the report of run: policies and routes side by side.
package run

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// Write writes the verdict, the table that it rests on, and then the caveats. Text leaves out what only adds detail.
func Write(w io.Writer, f doc.Format, result *replay.Result) error {
	r, err := newReport(result, f)
	if err != nil {
		return err
	}
	return doc.Write(w, f, r.Result, r.raw, func() doc.Document {
		answers, details := r.sections(compareRoutes(r.Result))
		return slices.Concat(doc.Document{{Heading: r.Title}}, answers, details, common.Closing(f, &r.Provenance))
	})
}

// Save writes the page, its plots and the result into dir.
func Save(ctx context.Context, dir string, result *replay.Result) error {
	page, err := Page(result)
	if err != nil {
		return err
	}
	return page.Save(ctx, dir)
}

// A report is a result that is being laid out in one format.
type report struct {
	*replay.Result
	format doc.Format
	// said has the notes so far, so that none is repeated for another route.
	said []string
}

// newReport judges a copy of the result as it stands, since a program may have built or edited it.
func newReport(result *replay.Result, f doc.Format) (*report, error) {
	r := &report{Result: new(*cmp.Or(result, &replay.Result{})), format: f}
	return r, r.Judge()
}

func (r *report) raw() doc.Block {
	rows := lists.Map(lists.Pointers(r.Results), func(o *replay.Outcome) *row { return &row{Setup: o.Setup, Metrics: &o.Metrics} })
	var further []field
	if slices.ContainsFunc(rows, func(r *row) bool { return r.Filter != "" }) {
		further = []field{common.Raw("filter", func(r *row) string { return r.Filter })}
	}
	return common.RawTable(rows, []field{
		common.Raw("policy", func(r *row) string { return r.Policy }),
		common.Raw("name", func(r *row) string { return r.Name }),
		common.Raw("route", func(r *row) string { return r.Route }),
	}, further)
}

const (
	// screenRows is the most rows of a table that a terminal shows unasked.
	screenRows = 12
	// maxPlottedRoutes keeps a page readable, whatever the size of the run.
	maxPlottedRoutes = 4
)

// sections has each comparison's verdict, tables and notes. Those whose rows an earlier one has ranked are details.
func (r *report) sections(comparisons []*comparison) (answers, details doc.Document) {
	limit := math.MaxInt
	switch r.format {
	case doc.Text:
		limit = screenRows
	case doc.Page:
		limit = max(maxBars, common.MaxRows/len(comparisons))
	default:
	}
	shown := lists.Filter(comparisons, func(c *comparison) bool { return !c.repeats() && (!c.detail || r.format != doc.Text) })
	for i, c := range shown {
		d := doc.Document{policyTable(c.title(), c.rows, saverFields())}
		if !r.onlySavers() {
			d = append(doc.Document{{Title: c.title(), Verdict: c.verdictWords(r.Sessions)}}, c.tables(limit, r.format == doc.Page)...)
			d = append(d, r.notes(c))
		}
		if r.format != doc.Text {
			d = append(d, c.detailTable())
		}
		if r.format == doc.Page && i < maxPlottedRoutes {
			d = append(d, common.Numbered(i, c.overview())...)
		}
		if c.detail {
			details = append(details, d...)
		} else {
			answers = append(answers, d...)
		}
	}
	return slices.Concat(r.saverAnswers(), answers, doc.Document{r.proxyBreaks(min(limit, common.MaxListed))}), details
}

// notes are the caveats that go with a comparison's tables, less those that were said before.
func (r *report) notes(c *comparison) doc.Block {
	notes := lists.Filter(slices.Concat(c.assumptions(), c.legend(), c.unfittable(r.Result), c.otherFaults()), func(note string) bool {
		return !slices.Contains(r.said, note)
	})
	r.said = append(r.said, notes...)
	return doc.Prose(notes...)
}

// Page lays out the saved report.
func Page(result *replay.Result) (*doc.Report, error) {
	r, err := newReport(result, doc.Page)
	if err != nil {
		return nil, err
	}
	all := compareRoutes(r.Result)
	comparisons, omitted := lists.First(all, common.MaxRoutes), words.Showing(common.MaxRoutes, len(all), "route", "result.json")
	if len(comparisons) > maxPlottedRoutes {
		omitted = append(omitted, fmt.Sprintf("Plots and sessions are shown for the first %d routes.", maxPlottedRoutes))
	}
	answers, details := r.sections(comparisons)

	var sessions doc.Document
	var routes []*replay.RouteInfo
	var specs []string
	var setups []replay.Setup
	followed := 0
	for _, c := range lists.Filter(comparisons, func(c *comparison) bool { return !c.acrossRoutes() }) {
		routes = append(routes, c.routes...)
		specs = append(specs, lists.Map(c.families, (*family).described)...)
		setups = append(setups, lists.Map(c.families, func(f *family) replay.Setup { return f.rows[0].Setup })...)
		if followed == 0 || !c.repeats() && !c.pooled() && followed < maxPlottedRoutes {
			sessions = append(sessions, common.Numbered(followed, c.closeUp(r.Result, followed == 0))...)
			followed++
		}
	}
	return common.NewReport(comparisons[0].question(), r.Result, &r.Provenance, slices.Concat(
		doc.Section("The answer", answers...), common.Closing(doc.Page, &r.Provenance, omitted...), doc.Section("In detail", details...),
		common.Glossary(setups, slices.Concat(lists.Map(comparisons, (*comparison).shownFields)...)),
		doc.Section("Sessions where the policies differ most", sessions...),
		common.Appendix(&r.Provenance, routes, lists.First(lists.Distinct(specs), common.MaxRows)),
	)), nil
}

// question is what a run asks, as the title of its report.
func (c *comparison) question() string {
	switch families := c.ownFamilies(); {
	case c.acrossRoutes():
		return "Which route should the agent use?"
	case c.sideBySide() && len(families) > 1:
		return "Which window and policy should the agent use?"
	case len(families) == 0:
		return "What did these sessions cost?"
	case len(families) == 1 && c.onlyGuards():
		return "Should " + families[0].label + " ship?"
	case len(families) == 1 && len(families[0].keys) > 0:
		return fmt.Sprintf("Which %s should %s use?", words.Join(families[0].keys), families[0].label)
	case len(families) == 1:
		return "How does " + families[0].label + " do on these sessions?"
	case len(families) == 2:
		return families[0].label + " or " + families[1].label + "?"
	}
	return "Which compaction policy should the agent use?"
}

// overview is the figures and the further metrics of a route as a whole.
func (c *comparison) overview() (d doc.Document) {
	if !c.pooled() { // whose costs are sums over windows
		d = doc.Document{{Figure: c.tradeFigure()}}
	}
	d = append(d, doc.Block{Figure: cmp.Or(c.sweepFigure(), c.unpooled().sweepFigure(), c.metricsFigure())})
	if c.onlyGuards() {
		causes := fieldsOf("false_stops_reserve", "false_stops_estimate")
		causes[0].Title, causes[1].Title = "because of the reserve", "because of too high an estimate"
		return append(d, policyTable("Why the false stops were made", c.sample(), causes))
	}
	d = append(d, doc.Block{Figure: c.costFigure()})
	if fields := c.furtherFields(); len(fields) > 0 {
		d = append(d, policyTable("What lies behind those figures", c.sample(), fields))
	}
	return d
}
