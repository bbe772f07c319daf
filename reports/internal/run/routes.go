package run

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// acrossRoutes reports whether the comparison ranks several routes together.
func (c *routeComparison) acrossRoutes() bool { return c.name == "" }

// sideBySide reports whether its rows differ in their route or window.
func (c *routeComparison) sideBySide() bool {
	return c.acrossRoutes() || c.windows() > 1 && !c.pooled()
}

// leaders keeps a ranking within a limit where it can: the first row of each route and window stays, and so do those that the verdict names.
func (c *routeComparison) leaders(limit int) []*row {
	if len(c.ranked) <= limit {
		return c.ranked
	}
	seen := map[string]bool{}
	return lists.Filter(c.ranked, func(r *row) bool {
		first := !seen[r.Route] && len(seen) < limit
		if first {
			seen[r.Route] = true
		}
		return first || r.chosen
	})
}

// routeTable ranks routes and windows, and holds each row against the first, session by session.
func (c *routeComparison) routeTable(rows []*row) doc.Block {
	best := c.best()
	against := func(title string, cell func(*row) string) field {
		return field{Title: title, Cell: func(r *row) string {
			if r == best || !judge.SharesHardSessions(best.scores, r.scores) || !judge.SharesHardSessions(r.scores, best.scores) {
				return "-"
			}
			return cell(r)
		}}
	}
	fields := []field{
		c.costField(), c.lossField(),
		against("change in cost", func(r *row) string {
			if r.unpriced {
				return "not ranked"
			}
			d := judge.Cost.Difference(best.scores, r.scores)
			share, known := d.Share()
			if !known {
				return common.Unknown
			}
			return words.SignedPercent(share) + margin(d.ShareInterval, share, words.Percent)
		}),
		against("change in "+c.lossField().Title, func(r *row) string {
			d, unit := judge.Loss.Difference(best.scores, r.scores), c.lossField().Unit
			if d.Sessions == 0 {
				return common.Unknown
			}
			return common.FormatChange(unit, d.Change) + margin(d.Interval, d.Change, func(v float64) string { return common.FormatValue(unit, v) })
		}),
		fieldOf("served"),
		{Title: "faults", Cell: func(r *row) string { return units.Count(judge.FaultCount(r.Metrics)) }},
	}
	b := policyTable("", rows, fields)
	b.Columns[0].Name = "best first"
	b.Notes = []string{"Changes are from " + best.label + ", session by session, and ± is a 95% interval."}
	return b
}

// margin writes how far an interval reaches from its figure, if it has any width.
func margin(interval *judge.Interval, figure float64, format func(float64) string) string {
	if interval == nil || format(interval.High-figure) == format(0) {
		return ""
	}
	return " ±" + format(interval.High-figure)
}

// assumptions says what a comparison takes for granted. Every report says the first of them.
func (c *routeComparison) assumptions() []string {
	notes := []string{common.MethodLimits}
	if c.verdict.Cautions.Has(judge.OtherModel) {
		notes[0] = "Limits: every model is assumed to take the recorded agent's actions, though another would act otherwise. Tokens are " +
			"converted between tokenizers by one factor, and the quality of the work is not measured."
	}
	if c.verdict.Cautions.Has(judge.OtherSummarizer) {
		notes = append(notes, "A summary is assumed to keep as much, whichever model writes it.")
	}
	if c.windows() > 1 && !c.pooled() {
		notes = append(notes, "Each window is a replay of its own. A model is assumed to work as well with a longer prompt.")
	}
	unpriced := lists.Distinct(lists.Map(lists.Filter(c.ranked, func(r *row) bool { return r.unpriced }), func(r *row) string { return r.base }))
	if len(unpriced) > 0 {
		notes = append(notes, fmt.Sprintf("Free or not fully priced, and so not ranked on cost: %s. The config file can state prices.", words.Some(unpriced, 4)))
	}
	return notes
}

// nameByRoute makes the families of several routes tell those apart, in their labels and colours.
func (c *routeComparison) nameByRoute() {
	own := lists.Filter(c.families, func(f *family) bool { return !f.rows[0].isReference() })
	onePolicy := !slices.ContainsFunc(own, func(f *family) bool { return f.spec != own[0].spec })
	if onePolicy {
		c.policy = own[0].label
	}
	bases := c.bases()
	for _, f := range c.families {
		switch first := f.rows[0]; {
		case first.isRecording():
			continue
		case onePolicy && !first.isReference():
			f.label = first.base
		default:
			f.label += " on " + first.base
		}
		f.hue = slices.Index(bases, f.rows[0].base)
	}
}

// bases names the routes of the rows that are ranked.
func (c *routeComparison) bases() []string {
	return lists.Distinct(lists.Map(lists.Filter(c.rows, func(r *row) bool { return !r.isRecording() }), func(r *row) string { return r.base }))
}
