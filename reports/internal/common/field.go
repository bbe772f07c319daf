package common

import (
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// A Row is a policy or one setting of it, as the reports of run and tune list them.
type Row interface {
	// Totals returns its score, and whether it served the same calls as the best row.
	Totals() (m *metrics.Metrics, sameCalls bool)
}

// A Field is a column of a table, and a panel of a plot.
type Field[R Row] struct {
	Title, Help string
	Unit        metrics.Unit
	Cell        func(R) string
	// Value is false where the input cannot support it.
	Value func(R) (float64, bool)
	// Interval is set on a field that shows one.
	Interval func(R) *judge.Interval
	// GrowsWithWork is set when rows that served different calls cannot be compared on it.
	GrowsWithWork bool
}

// FieldOf shows a metric as the metric list describes it.
func FieldOf[R Row](key string) Field[R] {
	k := metrics.MustFind(key)
	return Field[R]{
		Title: k.Title, Help: k.Help, Unit: k.Unit,
		Cell: func(r R) string { return FormatMetric(k, totals(r)) },
		Value: func(r R) (float64, bool) {
			value, certainty := k.Of(totals(r))
			return plot.Tame(value), certainty != metrics.Unknown
		},
		GrowsWithWork: k.Unit != metrics.Count && k.Unit != metrics.Share || k.Key == "context_misses",
	}
}

func totals(r Row) *metrics.Metrics {
	m, _ := r.Totals()
	return m
}

// CostField is the cost that verdicts go by, explained to a reader who knows no metric by its key.
func CostField[R Row](basis judge.Basis) Field[R] {
	f := FieldOf[R](basis.Cost)
	if basis.Cost == "total_usd" {
		f.Help = "Modelled cost of all requests, and of reading again what was removed. Verdicts go by this"
	}
	if !basis.InDollars() { // unlike the metric of that name, it includes cache writes
		f.Help = "Prompt tokens that were not read from the cache. They stand in for cost where the route is free or has no known price"
		f.Cell = func(r R) string { return FormatValue(metrics.Tokens, basis.Score(totals(r)).Cost) }
		f.Value = func(r R) (float64, bool) { return plot.Tame(basis.Score(totals(r)).Cost), true }
	}
	return f
}

// Text is a row's cell, marked if it cannot be compared.
func (f *Field[R]) Text(r R) string {
	cell := f.Cell(r)
	if _, same := r.Totals(); f.GrowsWithWork && !same && cell != Unknown {
		return doc.UnequalMark + cell
	}
	return cell
}

// SettingsTable has a line for each row: the cells that name it, which columns describe, and then its fields.
func SettingsTable[R Row](title string, columns []doc.Column, rows []R, names func(R) []string, fields []Field[R]) doc.Table {
	t := doc.Table{Title: title, Columns: columns}
	for _, f := range fields {
		t.Columns = append(t.Columns, doc.Right(f.Title)...)
	}
	for _, r := range rows {
		t.Rows = append(t.Rows, append(names(r), lists.Map(fields, func(f Field[R]) string { return f.Text(r) })...))
	}
	return t
}

// MetricGlossary says in a line what each column means.
func MetricGlossary[R Row](fields []Field[R]) doc.Block {
	t := doc.Table{Columns: []doc.Column{doc.Left("metric"), doc.Wrapped("what it counts")}, Notes: []string{
		"A fault is an overflow, a false stop, a truncated reply or prompt, or another request that the provider refused. " +
			"A compaction thrashes if it buys no room.",
		"A 95% interval is where the figure would probably lie on as many other sessions of the same kind. If that of a change " +
			"includes 0, the change may be chance.",
	}}
	seen := map[string]bool{}
	for _, f := range fields {
		if !seen[f.Title] {
			seen[f.Title] = true
			t.Rows = append(t.Rows, []string{f.Title, f.Help + "."})
		}
	}
	return doc.Block{Heading: "What the metrics mean", Table: t}
}
