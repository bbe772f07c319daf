package common

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Appendix is what a reader needs to judge a result and to repeat it.
func Appendix(p *replay.Provenance, routes []*replay.RouteInfo, specs []string) doc.Document {
	fit := []string{FitSummary(&p.Fit)}
	if p.Fit.CostError != nil {
		fit = append(fit, ByConstruction)
	}
	if slices.ContainsFunc(p.Sessions, IsSynthetic) {
		fit = append(fit, "The fit to synthetic sessions proves nothing about a real provider.")
	}
	return doc.Document{
		Inputs(p),
		{Heading: "Settings", Bullets: append(specs, statedFacts(routes)...)},
		{Table: routesTable(routes)},
		{Heading: "The simulator's fit", Table: doc.Table{Notes: fit}},
		{Heading: "Limits of the method", Bullets: []string{
			"The agent's later actions are taken as recorded: it does not react to what a policy removed.",
			"Lost context counts names and paths that a later tool call used, less the measured chance that a summary held them. " +
				"The quality of the agent's work is not measured.",
			"Re-reads and waiting are modelled on real compactions at full windows. Earlier ones were not measured.",
			"Costs are modelled from token counts, cache rules and prices. They are not a bill.",
			"A session ends at its first stop or unrecovered failure, and its remaining calls are not served.",
		}},
		Reproduce(p),
	}
}

// Reproduce says how to get the same result again.
func Reproduce(p *replay.Provenance) doc.Block {
	made := fmt.Sprintf("Made by ctxbench %s with the model catalog of %s. The same input and settings give the same figures.", p.Tool, p.Catalog)
	return doc.Block{Heading: "Reproduce", Table: doc.Table{Notes: []string{made}}, Code: words.Line(p.Command)}
}

// Inputs says what was read, and what was skipped.
func Inputs(p *replay.Provenance) doc.Block {
	skipped := lostFirst(p.Skipped)
	lines := lists.Map(skipped[:min(len(skipped), MaxListed)], func(s session.Skip) string { return s.String() })
	return doc.Block{Heading: "Inputs", Table: inputsTable(p.Sessions), Bullets: append(lines, LeftOut(len(skipped), MaxListed, "skip")...)}
}

func inputsTable(sessions []replay.SessionInfo) doc.Table {
	type group struct{ format, model string }
	type sums struct{ sessions, calls, measured, peak int }
	groups := map[group]sums{}
	for _, s := range sessions {
		g := groups[group{s.Format, s.Model}]
		groups[group{s.Format, s.Model}] = sums{g.sessions + 1, g.calls + s.Calls, g.measured + s.CallsWithUsage, max(g.peak, s.Peak)}
	}
	t := doc.Table{
		Columns: append([]doc.Column{doc.Left("format"), doc.Left("main model")}, doc.Right("sessions", "calls", "calls with usage", "peak size")...),
		Notes:   LeftOut(len(groups), MaxListed, "group"),
	}
	order := slices.SortedFunc(maps.Keys(groups), func(a, b group) int {
		return cmp.Or(cmp.Compare(groups[b].calls, groups[a].calls), cmp.Compare(a.format, b.format), cmp.Compare(a.model, b.model))
	})
	for _, key := range order[:min(len(order), MaxListed)] {
		g := groups[key]
		t.Rows = append(t.Rows, []string{key.format, key.model, units.Count(g.sessions), units.Count(g.calls), units.Count(g.measured),
			units.Count(g.peak)})
	}
	return t
}

// routesTable has a row for each route and model, with a range for whatever was swept.
func routesTable(routes []*replay.RouteInfo) doc.Table {
	type group struct{ route, model, limit, cache, prices string }
	var order []group
	sizes := map[group][4][]int{}
	for _, route := range routes {
		for _, m := range route.Models {
			g := group{route.Base, m.Model, m.Limit, m.Cache, m.Prices}
			s, seen := sizes[g]
			if !seen {
				order = append(order, g)
			}
			sizes[g] = [4][]int{append(s[0], m.Window), append(s[1], m.ConfiguredWindow), append(s[2], m.Reserve), append(s[3], m.SummaryTokens)}
		}
	}
	t := doc.Table{
		Columns: slices.Concat([]doc.Column{doc.Left("route"), doc.Left("model")}, doc.Right("window", "policy is told", "reserve", "summary"),
			[]doc.Column{doc.Left("limit"), doc.Left("cache"), doc.Left("prices")}),
		Notes: LeftOut(len(order), MaxListed, "model"),
	}
	for _, g := range order[:min(len(order), MaxListed)] {
		s := sizes[g]
		t.Rows = append(t.Rows, []string{g.route, g.model, words.Span(s[0]), words.Span(s[1]), words.Span(s[2]), words.Span(s[3]), g.limit, g.cache, g.prices})
	}
	return t
}

// statedFacts lists what each route overrides that routesTable has no column for.
func statedFacts(routes []*replay.RouteInfo) []string {
	var facts []string
	seen := map[string]bool{}
	for _, route := range routes {
		if seen[route.Base] {
			continue
		}
		seen[route.Base] = true
		rest := route.Spec
		rest.Name = ""
		rest.Model = ""
		rest.Limit = ""
		rest.OutputReserve = nil
		rest.Window = 0
		rest.ConfiguredWindow = 0
		rest.SummaryTokens = 0
		if stated, err := json.Marshal(rest); err == nil && string(stated) != "{}" {
			facts = append(facts, fmt.Sprintf("Route %s also states %s", route.Base, stated))
		}
	}
	return facts
}

// ByConstruction says why a small cost error proves less than it seems to.
const ByConstruction = "Both sides are priced from the catalog. The cost error carries unexplained cache misses over from the recording, " +
	"so it is partly true by construction. The rules-only error does not."

// FitSummary says how well the simulator matches the recorded cache reads and costs.
func FitSummary(fit *bench.Fit) string {
	if fit.CacheMatch == nil {
		return "No call has a recorded cache read, so the simulator cannot be checked against this input."
	}
	text := fmt.Sprintf("The simulator's rules predict %s of the recorded cache reads (%s).", words.Percent(*fit.CacheMatch),
		words.OutOf(fit.Matched, fit.CacheCalls))
	if fit.CostError == nil || fit.RulesOnlyCostError == nil {
		return text + " No price is known, so its cost cannot be checked."
	}
	text = fmt.Sprintf("%s Its input cost is off by %s on the rules alone, and by %s with unexplained misses carried over.",
		text, words.SignedPercent(*fit.RulesOnlyCostError), words.SignedPercent(*fit.CostError))
	if fit.PriceGap == nil {
		return text
	}
	return fmt.Sprintf("%s Where logs state their costs, those set the prices, and the catalog's would differ by %s.", text, words.SignedPercent(*fit.PriceGap))
}
