package run

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// filterTable holds the best rows that have a filter, up to a limit, against the same policies without it.
func (c *routeComparison) filterTable(limit int) doc.Document {
	effects, pairs := map[*row]*bench.FilterEffect{}, map[*row]judge.Paired{}
	rows := lists.Filter(c.ranked, func(r *row) bool {
		plain := slices.IndexFunc(c.rows, func(p *row) bool { return p.Filter == "" && p.Policy == r.Policy && p.Route == r.Route })
		if r.Filter == "" || plain < 0 || c.pooled() || len(effects) == limit {
			return false
		}
		effects[r], pairs[r] = bench.EffectOf(c.rows[plain].sessions, r.sessions), judge.Pair(c.rows[plain].scores, r.scores)
		return true
	})
	if len(rows) == 0 {
		return nil
	}
	share := func(part, whole int) string { return words.Percent(common.Share(part, whole)) }
	column := func(title string, cell func(*bench.FilterEffect, *judge.Paired) string) field {
		return field{Title: title, Cell: func(r *row) string { return cell(effects[r], new(pairs[r])) }}
	}
	table := policyTable("What each filter changes, with 95% intervals", rows, []field{
		column("result tokens removed", func(e *bench.FilterEffect, _ *judge.Paired) string { return share(e.RemovedTokens, e.ResultTokens) }),
		column("prompt tokens saved", func(e *bench.FilterEffect, _ *judge.Paired) string { return share(e.SavedTokens, e.PromptTokens) }),
		column("dollars saved", func(e *bench.FilterEffect, _ *judge.Paired) string {
			if e.SavedTotalUSD == nil {
				return common.Unknown
			}
			return words.Dollars(*e.SavedTotalUSD)
		}),
		column("change in "+c.costField().Title, func(_ *bench.FilterEffect, d *judge.Paired) string { return shareChange(&d.Cost) }),
		column("calls that lost something", func(e *bench.FilterEffect, _ *judge.Paired) string { return units.Count(e.LossyCalls) }),
		column("change in forced re-reads", func(_ *bench.FilterEffect, d *judge.Paired) string {
			return amountChange(metrics.Count, &d.Rereads)
		}),
	})
	if i := slices.IndexFunc(rows, func(r *row) bool { return effects[r].Sessions < len(r.sessions) }); i >= 0 {
		table.Notes = append(table.Notes, fmt.Sprintf("Savings count the sessions in which both rows served as many calls: %s for %s.",
			words.OutOf(effects[rows[i]].Sessions, len(rows[i].sessions)), rows[i].label))
	}
	table.Notes = append(table.Notes, "A call lost something if its tool arguments use text that the filter deleted; explain shows each. "+
		"The agent's actions are taken as recorded, so a filter's effect on its work is not measured.")
	return doc.Document{table}
}
