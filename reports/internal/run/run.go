// Package run writes the report of run: policies and routes side by side.
package run

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// screenRows is the most contenders that a terminal shows unasked.
const screenRows = 12

// Write writes the verdict, the table that it rests on, and then the caveats. Text leaves out what only adds detail.
func Write(w io.Writer, f doc.Format, result *replay.Result) error {
	result, err := judged(result)
	switch {
	case err != nil:
		return err
	case f == doc.JSON:
		return doc.WriteJSON(w, result)
	case f == doc.CSV:
		return rawResults(result).Write(w, f)
	}
	d := doc.Document{{Heading: result.Title}}
	var said []string
	for _, c := range compareRoutes(result) {
		if c.detail && (f == doc.Text || len(c.ranked) == 1 && !c.onlyGuards()) {
			continue
		}
		verdict := c.verdictWords(result.Sessions, asWritten)
		verdict[0] = "Verdict: " + verdict[0]
		d = append(d, doc.Block{Heading: c.title(), Verdict: verdict})
		if f == doc.Text {
			d = append(d, c.tables(screenRows, false)...)
		} else {
			d = append(append(d, c.tables(len(c.rows), false)...), c.details()...)
		}
		d = append(d, c.notes(result, &said))
	}
	d = append(d, common.Closing(f, &result.Provenance)...)
	return d.Write(w, f)
}

func rawResults(result *replay.Result) doc.Table {
	swept := map[string]string{}
	for i := range result.Results {
		maps.Copy(swept, result.Results[i].Swept)
	}
	keys := slices.Sorted(maps.Keys(swept))
	columns := append([]string{"policy", "name", "route"}, keys...)
	filtered := slices.ContainsFunc(result.Results, func(o replay.Outcome) bool { return o.Filter != "" })
	if filtered {
		columns = append(columns, "filter")
	}
	t := doc.Table{Columns: doc.Right(columns...)}
	var scores []*metrics.Metrics
	for i := range result.Results {
		o := &result.Results[i]
		t.Rows = append(t.Rows, append([]string{o.Policy, o.Name, o.Route}, common.ValuesOf(o.Swept, keys)...))
		if filtered {
			t.Rows[i] = append(t.Rows[i], o.Filter)
		}
		scores = append(scores, &o.Metrics)
	}
	common.RawMetrics(&t, scores)
	return t
}

// tables shows the best rows, up to a limit. With tradeFirst, cost and lost context lead the columns, so that a phone shows them.
func (c *routeComparison) tables(limit int, tradeFirst bool) (d doc.Document) {
	shown := c.leaders(limit)
	if !c.sideBySide() {
		n := min(limit, len(c.ranked))
		shown = slices.Concat(c.ranked[:n], lists.Filter(c.ranked[n:], func(r *row) bool { return r.chosen }))
	}
	switch rows, fields := c.withReferences(shown), c.headlineFields(); {
	case c.onlyGuards():
		d = c.scoreTables(rows, guardFields())
	case c.sideBySide():
		d = doc.Document{c.routeTable(rows)}
	case tradeFirst:
		d = c.scoreTables(rows, c.tradeFirst(fields))
	default:
		d = c.scoreTables(rows, fields)
	}
	if last := &d[len(d)-1]; len(shown) < len(c.ranked) {
		last.Notes = append(last.Notes, fmt.Sprintf("These are the best %s settings. --verbose and result.json have them all.", words.OutOf(len(shown), len(c.ranked))))
	}
	return append(d, c.filterTable(limit)...)
}

// details is the table that stands behind the main one.
func (c *routeComparison) details() doc.Document {
	switch {
	case c.onlyGuards():
		return nil
	case c.sideBySide():
		return doc.Document{policyTable("What happened on each", c.sample(), c.tradeFirst(c.headlineFields()))}
	}
	return c.differenceTable()
}

// notes are the caveats that go with the tables, less those that were said before.
func (c *routeComparison) notes(result *replay.Result, said *[]string) doc.Block {
	notes := lists.Filter(slices.Concat(c.assumptions(), c.legend(), c.caveats(result)), func(note string) bool {
		return !slices.Contains(*said, note) && (note != common.MethodLimits || len(*said) == 0)
	})
	*said = append(*said, notes...)
	return doc.Prose(notes...)
}

// scoreTables puts plain policies in one table, in the order given, and each sweep in one of its own, in the order of its values.
func (c *routeComparison) scoreTables(rows []*row, fields []field) doc.Document {
	shown := map[*row]bool{}
	for _, r := range rows {
		shown[r] = true
	}
	d := doc.Document{policyTable("", lists.Filter(rows, func(r *row) bool { return len(r.family.keys) == 0 }), fields)}
	for _, f := range c.families {
		if len(f.keys) > 0 {
			d = append(d, familyTable(f, lists.Filter(f.rows, func(r *row) bool { return shown[r] }), fields))
		}
	}
	return lists.Filter(d, func(b doc.Block) bool { return len(b.Rows) > 0 })
}

// differenceTable holds the rows against what really happened, or else against the best, and shows what reading again costs each.
func (c *routeComparison) differenceTable() doc.Document {
	base := cmp.Or(c.reference(replay.AsRecorded), c.best())
	differences := map[*row]*judge.Paired{}
	rows := lists.Filter(c.sample(), func(r *row) bool {
		differences[r] = new(judge.Pair(base.scores, r.scores))
		return r == base || judge.SharesHardSessions(c.best().scores, r.scores)
	})
	switch {
	case !slices.ContainsFunc(rows, func(r *row) bool { return judge.Acted(r.Metrics) }):
		return nil
	case len(rows) == 1:
		return doc.Document{policyTable("What reading again adds", rows, rereadFields())}
	}
	c.sortSweeps(rows)
	against := func(title string, cell func(*judge.Paired) string) field {
		return field{Title: title, Cell: func(r *row) string {
			if r == base {
				return "-"
			}
			return cell(differences[r])
		}}
	}
	fields := rereadFields()
	if slices.ContainsFunc(rows, func(r *row) bool { return differences[r].Cost.Sessions < len(r.scores) }) {
		fields = append(fields, against("sessions compared", func(d *judge.Paired) string { return units.Count(d.Cost.Sessions) }))
	}
	fields = append(fields,
		against("change in "+c.costField().Title, func(d *judge.Paired) string { return shareChange(&d.Cost) }),
		against("change in "+c.lossField().Title, func(d *judge.Paired) string { return amountChange(c.lossField().Unit, &d.Loss) }),
	)
	if slices.ContainsFunc(rows, func(r *row) bool { return differences[r].Rereads.Changed > 0 }) {
		fields = append(fields, against("change in forced re-reads", func(d *judge.Paired) string { return amountChange(metrics.Count, &d.Rereads) }))
	}
	return doc.Document{policyTable("Against "+base.label+", with 95% intervals", rows, fields)}
}

// sortSweeps puts the rows of each sweep in the order of its values, within the places that they hold.
func (c *routeComparison) sortSweeps(rows []*row) {
	for _, f := range c.families {
		inOrder := lists.Filter(f.rows, func(r *row) bool { return slices.Contains(rows, r) })
		for i, r := range rows {
			if r.family == f {
				rows[i], inOrder = inOrder[0], inOrder[1:]
			}
		}
	}
}

// shareChange writes a difference as a share: "-4.1% (-6.0% to -2.2%)".
func shareChange(d *judge.Difference) string {
	share, ok := d.Share()
	if !ok {
		return common.Unknown
	}
	if d.ShareInterval == nil || d.Changed == 0 {
		return words.SignedPercent(share)
	}
	return fmt.Sprintf("%s (%s to %s)", words.SignedPercent(share), words.SignedPercent(d.ShareInterval.Low), words.SignedPercent(d.ShareInterval.High))
}

// amountChange writes a difference in its own unit: "+12 (+3.0 to +21)".
func amountChange(unit metrics.Unit, d *judge.Difference) string {
	if d.Sessions == 0 {
		return common.Unknown
	}
	if d.Changed == 0 {
		return common.FormatChange(unit, 0)
	}
	return common.ChangeWithin(unit, d.Change, d.Interval)
}
