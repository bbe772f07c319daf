package run

import (
	"cmp"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

type field = common.Field[*row]

func fieldOf(key string) field { return common.FieldOf[*row](key) }

func fieldsOf(keys ...string) []field { return lists.Map(keys, fieldOf) }

// costField and lossField are the two sides of the trade, in the metrics that the judge goes by.
func (c *comparison) costField() field { return common.CostField[*row](c.basis) }
func (c *comparison) lossField() field { return fieldOf(c.basis.Loss) }

// headlineFields are the columns of the default table. With tradeFirst, cost and lost context lead them, so that a phone shows those.
func (c *comparison) headlineFields(tradeFirst bool) []field {
	if c.onlyGuards() {
		return guardFields()
	}
	var fields []field
	for _, k := range lists.Filter(metrics.List(), metrics.Metric.IsHeadline) {
		switch k.Key {
		case "planned_breaks":
			fields = append(fields, breaksField)
		case "unplanned_breaks", "lost_context", "total_usd": // the first shares a column, and the basis decides on the others
		default:
			fields = append(fields, fieldOf(k.Key))
		}
	}
	last := len(fields) - 1              // which is the waiting
	if c.best().Swept["reserve"] != "" { // they are the price of a small reserve
		fields, last = slices.Insert(fields, last, fieldOf("truncated_replies")), last+1
	}
	if tradeFirst {
		return append([]field{c.costField(), c.lossField()}, fields...)
	}
	return append(slices.Insert(fields, last, c.lossField()), c.costField())
}

// breaksField has both kinds of cache break in one column.
var breaksField = field{
	Title: "cache breaks",
	Help: "Requests that could not reuse the cached prompt because earlier messages had changed. " +
		"The first figure counts those that the policy planned, and the second those that an overflow forced",
	Cell: func(r *row) string {
		return common.Show("planned_breaks", r.Metrics) + "/" + common.Show("unplanned_breaks", r.Metrics)
	},
	Value: func(r *row) float64 { return float64(r.Breaks()) },
}

func rereadFields() []field { return fieldsOf("reread_calls", "reread_usd") }

// plottedFields are the metrics that answer the question which the run asked.
func (c *comparison) plottedFields() []field {
	if c.onlyGuards() {
		return guardFields()
	}
	return append(c.headlineFields(true), rereadFields()...)
}

// furtherFields are the other metrics that tell these rows apart: those that are not the same in all.
func (c *comparison) furtherFields() (fields []field) {
	plotted := lists.Map(c.plottedFields(), func(f field) string { return f.Title })
	for _, k := range metrics.List() {
		if k.IsHeadline() || k.IsDetail() || k.Unit == metrics.Tokens || slices.Contains(plotted, k.Title) {
			continue
		}
		if f := fieldOf(k.Key); len(lists.Distinct(lists.Map(c.rows, f.Cell))) > 1 {
			fields = append(fields, f)
		}
	}
	return fields
}

// shownFields are all that a route's tables and plots may show.
func (c *comparison) shownFields() []field {
	if c.onlyGuards() {
		return guardFields()
	}
	return slices.Concat(c.plottedFields(), c.furtherFields(), fieldsOf("context_misses", "floor_usd"))
}

// changeFields hold each row against a base, session by session. A row for which that is nil has dashes.
func (c *comparison) changeFields(rows []*row, baseOf func(*row) *row) []field {
	pairs := map[*row]*judge.Paired{}
	var partly, rereads bool
	for _, r := range rows {
		if base := baseOf(r); base != nil && base != r {
			pairs[r] = new(judge.Pair(base.scores, r.scores))
			partly, rereads = partly || pairs[r].Cost.Sessions < len(r.scores), rereads || pairs[r].Rereads.Changed > 0
		}
	}
	var fields []field
	add := func(title string, cell func(*row, *judge.Paired) string) {
		fields = append(fields, field{Title: title, Cell: func(r *row) string {
			if pairs[r] == nil {
				return "-"
			}
			return cell(r, pairs[r])
		}})
	}
	add("change in cost", func(r *row, d *judge.Paired) string {
		share, known := d.Cost.Share()
		if r.unpriced {
			return "not ranked"
		} else if !known {
			return common.Unknown
		}
		return words.SignedPercent(share) + margin(metrics.Share, share, d.Cost.ShareInterval)
	})
	loss := c.lossField()
	add("change in "+loss.Title, func(_ *row, d *judge.Paired) string { return changeAndMargin(loss.Unit, &d.Loss) })
	if rereads {
		add("change in forced re-reads", func(_ *row, d *judge.Paired) string { return changeAndMargin(metrics.Count, &d.Rereads) })
	}
	if partly && !c.sideBySide() { // whose table has no room, and marks the rows that served other calls
		add("sessions compared", func(_ *row, d *judge.Paired) string { return units.Count(d.Cost.Sessions) })
	}
	return fields
}

func changeAndMargin(unit metrics.Unit, d *judge.Difference) string {
	if d.Sessions == 0 {
		return common.Unknown
	}
	return common.FormatChange(unit, d.Change) + margin(unit, d.Change, d.Interval)
}

// margin writes how far an interval reaches from its figure, if it has any width.
func margin(unit metrics.Unit, figure float64, interval *judge.Interval) string {
	if interval == nil || math.IsNaN(figure) || common.FormatValue(unit, interval.High-figure) == common.FormatValue(unit, 0) {
		return ""
	}
	return " ±" + common.FormatValue(unit, interval.High-figure)
}

// rowTable is a table in which each row has the colour that it has in the plots.
func rowTable(title string, rows []*row, fields []field) doc.Block {
	t := common.TableOf(title, rows, fields)
	t.Styles = lists.Map(rows, func(r *row) doc.RowStyle {
		return doc.RowStyle{Hue: r.family.hue, Chosen: r.chosen, Reference: r.isReference()}
	})
	return t
}

// policyTable is a rowTable that names rows by their labels.
func policyTable(title string, rows []*row, fields []field) doc.Block {
	return rowTable(title, rows, append([]field{{Title: "policy", Words: true, Cell: func(r *row) string { return r.label }}}, fields...))
}

// familyTable is a rowTable of one sweep, which names rows by their swept values.
func familyTable(f *family, rows []*row, fields []field) doc.Block {
	const mostKeys = 2 // more columns of them would not fit
	names := lists.Map(f.keys, func(key string) field { return common.Raw(key, func(r *row) string { return r.Swept[key] }) })
	if len(names) > mostKeys {
		names = []field{{Title: "setting", Words: true, Cell: (*row).setting}}
	}
	return rowTable(f.label+", by "+words.Join(f.keys), rows, append(names, fields...))
}

// tables shows the best rows, up to a limit. Plain policies share one, best first, and each sweep has its own, in the order of its values.
func (c *comparison) tables(limit int, tradeFirst bool) (d doc.Document) {
	leaders := c.leaders(limit)
	rows, fields := c.withReferences(leaders), c.headlineFields(tradeFirst)
	if c.sideBySide() {
		d = doc.Document{c.routeTable(rows)}
	} else {
		d = doc.Document{policyTable("", lists.Filter(rows, func(r *row) bool { return len(r.family.keys) == 0 }), fields)}
		for _, f := range lists.Filter(c.families, func(f *family) bool { return len(f.keys) > 0 }) {
			d = append(d, familyTable(f, lists.Filter(f.rows, func(r *row) bool { return slices.Contains(rows, r) }), fields))
		}
	}
	return append(d, doc.Prose(words.Showing(len(leaders), len(c.ranked), "setting", "--verbose or the JSON")...), c.filterTable(limit))
}

// leaders keeps a ranking within a limit, apart from the rows that the verdict names. Of many routes and windows, each keeps its best row.
func (c *comparison) leaders(limit int) (rows []*row) {
	seen := map[string]bool{}
	for _, r := range c.ranked {
		repeats := seen[r.Route] && c.sideBySide() && len(c.ranked) > limit
		if r.chosen || len(rows) < limit && !repeats {
			rows, seen[r.Route] = append(rows, r), true
		}
	}
	return rows
}

// routeTable ranks routes and windows, and holds each row against the first.
func (c *comparison) routeTable(rows []*row) doc.Block {
	best := c.best()
	changes := c.changeFields(rows, func(r *row) *row {
		if !judge.SharesHardSessions(best.scores, r.scores) || !judge.SharesHardSessions(r.scores, best.scores) {
			return nil
		}
		return best
	})
	t := policyTable("", rows, slices.Concat([]field{c.costField(), c.lossField()}, changes, []field{fieldOf("served"), common.FaultsField[*row]()}))
	t.Columns[0] = "~best first"
	t.Notes = []string{"Changes are from " + best.label + ", session by session, and ± is a 95% interval."}
	return t
}

// detailTable stands behind the main one. On one route it holds the rows against what really happened, or else against the best.
func (c *comparison) detailTable() doc.Block {
	rows := lists.Filter(c.sample(), func(r *row) bool { return r.isRecording() || judge.SharesHardSessions(c.best().scores, r.scores) })
	switch {
	case c.sideBySide():
		return policyTable("What happened on each", c.sample(), c.headlineFields(true))
	case c.onlyGuards() || !slices.ContainsFunc(rows, func(r *row) bool { return judge.Acted(r.Metrics) }):
		return doc.Block{}
	case len(rows) == 1:
		return policyTable("What reading again adds", rows, rereadFields())
	}
	base := cmp.Or(c.reference(replay.AsRecorded), c.best())
	changes := c.changeFields(rows, func(*row) *row { return base })
	return policyTable("Against "+base.label+", where ± is a 95% interval", rows, append(rereadFields(), changes...))
}

// filterTable holds the best rows that have a filter, up to a limit, against the same policies without it.
func (c *comparison) filterTable(limit int) doc.Block {
	plain := func(r *row) *row {
		same := lists.Filter(c.rows, func(p *row) bool { return p.Filter == "" && p.Policy == r.Policy && p.Route == r.Route })
		return cmp.Or(same...)
	}
	rows := lists.First(lists.Filter(c.ranked, func(r *row) bool { return r.effect != nil && plain(r) != nil }), limit)
	share := func(part, whole int) string { return words.Percent(common.Share(part, whole)) }
	t := policyTable("What each filter changes, where ± is a 95% interval", rows, append([]field{
		{Title: "result tokens removed", Cell: func(r *row) string { return share(r.effect.RemovedTokens, r.effect.ResultTokens) }},
		{Title: "prompt tokens saved", Cell: func(r *row) string { return share(r.effect.SavedTokens, r.effect.PromptTokens) }},
		{Title: "dollars saved", Cell: func(r *row) string { return common.Optional(r.effect.SavedTotalUSD, words.Dollars, common.Unknown) }},
		{Title: "calls that lost something", Cell: func(r *row) string { return units.Count(r.effect.LossyCalls) }},
	}, c.changeFields(rows, plain)...))
	t.Notes = []string{"A call lost something if its tool arguments use text that the filter deleted; `ctxbench explain` shows each. " +
		"Savings count only the sessions in which both rows served as many calls."}
	return t
}
