package run

import (
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// A field is a column of a table, and a panel of a plot.
type field struct {
	title, help string
	unit        metrics.Unit
	cell        func(*row) string
	// value is false where the input cannot support it.
	value func(*row) (float64, bool)
	// interval is set on a field that shows one. It is nil for a row that has none.
	interval func(*row) *judge.Interval
	// growsWithWork is set when rows that served different calls cannot be compared on it.
	growsWithWork bool
}

// fieldOf shows a metric as the metric list describes it.
func fieldOf(k metrics.Metric) field {
	return field{
		title: k.Title, help: k.Help, unit: k.Unit,
		cell: func(e *row) string { return common.FormatMetric(k, e.Metrics) },
		value: func(e *row) (float64, bool) {
			value, certainty := k.Of(e.Metrics)
			return plot.Tame(value), certainty != metrics.Unknown
		},
		growsWithWork: k.Unit != metrics.Count && k.Unit != metrics.Share || k.Key == "context_misses",
	}
}

// text is a row's cell, marked if it cannot be compared.
func (f *field) text(e *row) string {
	cell := f.cell(e)
	if f.growsWithWork && e.unequal && cell != common.Unknown {
		return doc.UnequalMark + cell
	}
	return cell
}

// fieldsAt are the fields of the metrics of one level, in the order of the metric list.
func (c *routeComparison) fieldsAt(level metrics.Level) []field {
	var fields []field
	for _, k := range metrics.List() {
		switch {
		case k.Level != level, k.Key == "unplanned_breaks":
		case k.Key == "planned_breaks":
			fields = append(fields, breaksField())
		case k.Key == "total_usd":
			fields = append(fields, c.costField())
		case k.Key == "lost_context":
			fields = append(fields, c.lossField())
		default:
			fields = append(fields, fieldOf(k))
		}
	}
	return fields
}

// headlineFields are the columns of the default table. Truncated replies are the price of a small reserve, so a sweep of it shows them.
func (c *routeComparison) headlineFields() []field {
	fields := c.fieldsAt(metrics.Headline)
	if c.best().Swept["reserve"] != "" {
		at := slices.IndexFunc(fields, func(f field) bool { return f.growsWithWork })
		fields = slices.Insert(fields, at, fieldOf(metrics.MustFind("truncated_replies")))
	}
	return fields
}

// mainFields are the other metrics that tell these rows apart: those that are not the same in all.
func (c *routeComparison) mainFields() []field {
	shown := lists.Map(slices.Concat(c.headlineFields(), rereadFields()), func(f field) string { return f.title })
	return lists.Filter(c.fieldsAt(metrics.Main), func(f field) bool {
		return f.unit != metrics.Tokens && !slices.Contains(shown, f.title) && len(lists.Distinct(lists.Map(c.rows, f.cell))) > 1
	})
}

func rereadFields() []field {
	return []field{fieldOf(metrics.MustFind("reread_calls")), fieldOf(metrics.MustFind("reread_usd"))}
}

// breaksField has both kinds of cache break in one column.
func breaksField() field {
	return field{
		title: "cache breaks",
		help: "Requests that could not reuse the cached prompt because history had been rewritten. " +
			"The first figure is planned rewrites, and the second those that a rejection forced",
		cell: func(e *row) string {
			return common.Show("planned_breaks", e.Metrics) + "/" + common.Show("unplanned_breaks", e.Metrics)
		},
		value: func(e *row) (float64, bool) { return float64(e.Breaks()), true },
	}
}

// costField and lossField are the two sides of the trade, in the metrics that the judge goes by.
func (c *routeComparison) costField() field {
	f := fieldOf(common.CostMetric(c.basis.Cost))
	if !c.basis.InDollars() {
		f.cell = func(e *row) string { return common.FormatValue(metrics.Tokens, c.cost(e)) }
		f.value = func(e *row) (float64, bool) { return c.cost(e), true }
	}
	return f
}

func (c *routeComparison) lossField() field { return fieldOf(metrics.MustFind(c.basis.Loss)) }

// rowTable has a line for each row: the cells that name it, then its fields.
func rowTable(title string, columns []doc.Column, rows []*row, names func(*row) []string, fields []field) doc.Block {
	b := doc.Block{Table: doc.Table{Title: title, Columns: columns}}
	for _, f := range fields {
		b.Columns = append(b.Columns, doc.Right(f.title)...)
	}
	for _, e := range rows {
		b.Rows = append(b.Rows, append(names(e), lists.Map(fields, func(f field) string { return f.text(e) })...))
		b.Styles = append(b.Styles, doc.RowStyle{Hue: e.family.hue, Chosen: e.chosen, Reference: e.isReference()})
	}
	return b
}

// policyTable is a rowTable that names rows by their labels.
func policyTable(title string, rows []*row, fields []field) doc.Block {
	return rowTable(title, []doc.Column{doc.Wrapped("policy")}, rows, func(e *row) []string { return []string{e.label} }, fields)
}

// familyTable is a rowTable of one sweep, which names rows by their swept values.
func familyTable(f *family, rows []*row, fields []field) doc.Block {
	const mostKeys = 2 // more columns of them would not fit
	title := f.label + ", by " + words.Join(f.keys)
	if len(f.keys) > mostKeys {
		return rowTable(title, []doc.Column{doc.Wrapped("setting")}, rows, func(e *row) []string { return []string{e.setting()} }, fields)
	}
	return rowTable(title, doc.Right(f.keys...), rows, func(e *row) []string { return common.ValuesOf(e.Swept, f.keys) }, fields)
}
