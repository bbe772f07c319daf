package run

import (
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

type field = common.Field[*row]

func fieldOf(key string) field { return common.FieldOf[*row](key) }

func (r *row) Totals() (*metrics.Metrics, bool) { return r.Metrics, !r.unequal }

// fieldsOf are the fields of some metrics, in the order of the metric list.
func (c *routeComparison) fieldsOf(wanted func(metrics.Metric) bool) []field {
	var fields []field
	for _, k := range metrics.List() {
		switch {
		case !wanted(k), k.Key == "unplanned_breaks":
		case k.Key == "planned_breaks":
			fields = append(fields, breaksField())
		case k.Key == "total_usd":
			fields = append(fields, c.costField())
		case k.Key == "lost_context":
			fields = append(fields, c.lossField())
		default:
			fields = append(fields, fieldOf(k.Key))
		}
	}
	return fields
}

// headlineFields are the columns of the default table. Truncated replies are the price of a small reserve, so a sweep of it shows them.
func (c *routeComparison) headlineFields() []field {
	fields := c.fieldsOf(metrics.Metric.IsHeadline)
	if c.best().Swept["reserve"] != "" {
		at := slices.IndexFunc(fields, func(f field) bool { return f.GrowsWithWork })
		fields = slices.Insert(fields, at, fieldOf("truncated_replies"))
	}
	return fields
}

// tradeFirst moves cost and lost context to the front of some fields.
func (c *routeComparison) tradeFirst(fields []field) []field {
	trade := []field{c.costField(), c.lossField()}
	return append(trade, lists.Filter(fields, func(f field) bool { return f.Title != trade[0].Title && f.Title != trade[1].Title })...)
}

// mainFields are the other metrics that tell these rows apart: those that are not the same in all.
func (c *routeComparison) mainFields() []field {
	shown := lists.Map(slices.Concat(c.headlineFields(), rereadFields()), func(f field) string { return f.Title })
	ordinary := c.fieldsOf(func(k metrics.Metric) bool { return !k.IsHeadline() && !k.IsDetail() })
	return lists.Filter(ordinary, func(f field) bool {
		return f.Unit != metrics.Tokens && !slices.Contains(shown, f.Title) && len(lists.Distinct(lists.Map(c.rows, f.Cell))) > 1
	})
}

func rereadFields() []field {
	return []field{fieldOf("reread_calls"), fieldOf("reread_usd")}
}

// breaksField has both kinds of cache break in one column.
func breaksField() field {
	return field{
		Title: "cache breaks",
		Help: "Requests that could not reuse the cached prompt because history had been rewritten. " +
			"The first figure is planned rewrites, and the second those that a rejection forced",
		Cell: func(r *row) string {
			return common.Show("planned_breaks", r.Metrics) + "/" + common.Show("unplanned_breaks", r.Metrics)
		},
		Value: func(r *row) (float64, bool) { return float64(r.Breaks()), true },
	}
}

// costField and lossField are the two sides of the trade, in the metrics that the judge goes by.
func (c *routeComparison) costField() field { return common.CostField[*row](c.basis) }

func (c *routeComparison) lossField() field { return fieldOf(c.basis.Loss) }

// rowTable is a table of settings, in which each row has the colour that it has in the plots.
func rowTable(title string, columns []doc.Column, rows []*row, names func(*row) []string, fields []field) doc.Block {
	return doc.Block{Table: common.SettingsTable(title, columns, rows, names, fields), Styles: lists.Map(rows, func(r *row) doc.RowStyle {
		return doc.RowStyle{Hue: r.family.hue, Chosen: r.chosen, Reference: r.isReference()}
	})}
}

// policyTable is a rowTable that names rows by their labels.
func policyTable(title string, rows []*row, fields []field) doc.Block {
	return rowTable(title, []doc.Column{doc.Wrapped("policy")}, rows, func(r *row) []string { return []string{r.label} }, fields)
}

// familyTable is a rowTable of one sweep, which names rows by their swept values.
func familyTable(f *family, rows []*row, fields []field) doc.Block {
	const mostKeys = 2 // more columns of them would not fit
	title := f.label + ", by " + words.Join(f.keys)
	if len(f.keys) > mostKeys {
		return rowTable(title, []doc.Column{doc.Wrapped("setting")}, rows, func(r *row) []string { return []string{r.setting()} }, fields)
	}
	return rowTable(title, doc.Right(f.keys...), rows, func(r *row) []string { return common.ValuesOf(r.Swept, f.keys) }, fields)
}
