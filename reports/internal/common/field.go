package common

import (
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// A Row is a policy or one setting of it, as the reports of run and tune list them.
type Row interface {
	// Totals returns its score, and whether it served the same calls as the best row.
	Totals() (m *metrics.Metrics, sameCalls bool)
	// Values returns those of the settings that were varied, by key.
	Values() map[string]string
}

// A Field is a column of a table, and a panel of a plot.
type Field[R Row] struct {
	Title, Help string
	Unit        metrics.Unit
	Cell        func(R) string
	// Value is NaN where the input cannot show it. A field without one is never plotted.
	Value func(R) float64
	// Interval is set on a field that shows one.
	Interval func(R) *judge.Interval
	// GrowsWithWork is set when rows that served different calls cannot be compared on it.
	GrowsWithWork bool
	// Words is set on a field that is no figure.
	Words bool
}

// FieldOf shows a metric as the metric list describes it.
func FieldOf[R Row](key string) Field[R] {
	k := metrics.MustFind(key)
	return Field[R]{
		Title: k.Title, Help: k.Help, Unit: k.Unit,
		Cell:          func(r R) string { return FormatMetric(k, totals(r)) },
		Value:         func(r R) float64 { return judge.Value(k, totals(r)) },
		GrowsWithWork: k.Unit != metrics.Count && k.Unit != metrics.Share || k.Key == "context_misses",
	}
}

func totals(r Row) *metrics.Metrics {
	m, _ := r.Totals()
	return m
}

// CostField is the cost that verdicts go by.
func CostField[R Row](basis judge.Basis) Field[R] {
	f := FieldOf[R](basis.Cost)
	if !basis.InDollars() { // unlike the metric of that name, it includes cache writes
		f.Help = "Prompt tokens that were not read from the cache. They stand in for cost where the route is free or has no known price"
		f.Value = func(r R) float64 { return basis.Score(totals(r)).Cost }
		f.Cell = func(r R) string { return FormatValue(metrics.Tokens, f.Value(r)) }
	}
	return f
}

// FaultsField counts the faults of every kind.
func FaultsField[R Row]() Field[R] {
	return Field[R]{Title: "faults", Help: "Faults of every kind", Cell: func(r R) string { return units.Count(judge.FaultCount(totals(r))) }}
}

// Compares reports whether a row's figure can be held against those of the others.
func (f *Field[R]) Compares(r R) bool {
	_, sameCalls := r.Totals()
	return sameCalls || !f.GrowsWithWork
}

// Text is a row's cell, marked if it cannot be compared.
func (f *Field[R]) Text(r R) string {
	cell := f.Cell(r)
	if !f.Compares(r) && cell != Unknown {
		return doc.UnequalMark + cell
	}
	return cell
}

// UnequalNote explains that mark.
const UnequalNote = doc.UnequalMark + "This row did not serve the same calls as the best, so its figures cannot be compared."

// TableOf has a line for each row, and a column for each field.
func TableOf[R Row](title string, rows []R, fields []Field[R]) doc.Block {
	t := doc.Table(title, lists.Map(fields, func(f Field[R]) string {
		if f.Words {
			return "~" + f.Title
		}
		return ">" + f.Title
	})...)
	for _, r := range rows {
		t.Add(lists.Map(fields, func(f Field[R]) string { return f.Text(r) })...)
	}
	return t
}

// Raw is a column of CSV.
func Raw[R Row](name string, cell func(R) string) Field[R] { return Field[R]{Title: name, Cell: cell} }

// RawTable is the CSV of some rows: the fields that name them, each setting that was varied, some further fields, and every metric.
// As in JSON, a metric that only part of the input supports has its lower bound under a key of its own.
func RawTable[R Row](rows []R, names, further []Field[R]) doc.Block {
	fields, varied := names, map[string]string{}
	for _, r := range rows {
		maps.Copy(varied, r.Values())
	}
	for _, key := range slices.Sorted(maps.Keys(varied)) {
		fields = append(fields, Raw(key, func(r R) string { return r.Values()[key] }))
	}
	var known, bounds []Field[R]
	for _, k := range metrics.List() {
		where := func(wanted metrics.Certainty) func(R) string {
			return func(r R) string {
				if value, certainty := k.Of(totals(r)); certainty == wanted {
					return words.Raw(value)
				}
				return ""
			}
		}
		known = append(known, Raw(k.Key, where(metrics.Known)))
		if bound := where(metrics.AtLeast); slices.ContainsFunc(rows, func(r R) bool { return bound(r) != "" }) {
			bounds = append(bounds, Raw(k.Key+"_at_least", bound))
		}
	}
	return TableOf("", rows, slices.Concat(fields, further, known, bounds))
}
