package tuning

import (
	"maps"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/tune"
)

// rawPoints has a row for each reference and each setting that was tried.
func rawPoints(r *tune.Result) doc.Table {
	swept := map[string]bool{}
	for i := range r.Routes {
		for p := range r.Routes[i].Points {
			for key := range r.Routes[i].Points[p].Swept {
				swept[key] = true
			}
		}
	}
	keys := slices.Sorted(maps.Keys(swept))
	table := doc.Table{Columns: doc.Right(slices.Concat([]string{"policy", "route"}, keys,
		[]string{"reference", "recommended", "cheaper", "frontier", "safe", "comparable", "early", "currency", "cost"})...)}
	var scores []*metrics.Metrics
	for i := range r.Routes {
		route := &r.Routes[i]
		frontier := map[string]bool{}
		for _, p := range route.Frontier {
			frontier[p.Policy] = true
		}
		add := func(p *tune.Point, reference bool) {
			is := strconv.FormatBool
			table.Rows = append(table.Rows, slices.Concat([]string{p.Policy, route.Route}, common.ValuesOf(p.Swept, keys), []string{
				is(reference), is(reference == route.Keep && p.Policy == route.Recommended.Policy),
				is(route.Cheaper != nil && !reference && p.Policy == route.Cheaper.Policy), is(frontier[p.Policy]),
				is(p.Safe), is(p.Comparable), is(p.Early), string(route.Currency), words.Raw(p.Cost),
			}))
			scores = append(scores, &p.Metrics)
		}
		for _, p := range (search{route}).references() {
			add(p, true)
		}
		for p := range route.Points {
			add(&route.Points[p], false)
		}
	}
	common.RawMetrics(&table, scores)
	return table
}
