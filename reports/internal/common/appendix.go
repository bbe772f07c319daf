package common

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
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
		routesTable(routes),
		{Heading: "The simulator's fit", Notes: fit},
		{Heading: "Limits of the method", Bullets: []string{
			"The agent is assumed to go on as recorded: it does not react to what a policy removed.",
			"Lost context sees only the names and paths that later tool calls used. The quality of the agent's work is not measured.",
			"Reading again and waiting are modelled on real compactions at full windows. Earlier compactions were not measured.",
			"Costs are modelled from token counts, cache rules and prices. They are not a bill.",
			"A session ends when the policy stops or cannot recover from a rejection. Its remaining calls are not served.",
		}},
		Reproduce(p),
	}
}

// Reproduce says how to get the same result again.
func Reproduce(p *replay.Provenance) doc.Block {
	made := fmt.Sprintf("Made by ctxbench %s with the model catalog of %s. The same input and settings give the same figures.", p.Tool, p.Catalog)
	return doc.Block{Heading: "Reproduce", Notes: []string{made}, Code: words.Line(p.Command)}
}

// Inputs says what was read, and what was skipped.
func Inputs(p *replay.Provenance) doc.Block {
	type info = replay.SessionInfo
	calls := func(sessions []info) int { return lists.Sum(sessions, func(s info) int { return s.Calls }) }
	groups := lists.Group(p.Sessions, func(s info) [2]string { return [2]string{s.Format, s.Model} })
	slices.SortStableFunc(groups, func(a, b []info) int { return cmp.Compare(calls(b), calls(a)) })
	t := doc.Table("", "format", "main model", ">sessions", ">calls", ">calls with usage", ">peak size")
	for _, g := range groups {
		t.Add(g[0].Format, g[0].Model, units.Count(len(g)), units.Count(calls(g)), units.Count(lists.Sum(g, func(s info) int { return s.CallsWithUsage })),
			units.Count(slices.Max(lists.Map(g, func(s info) int { return s.Peak }))))
	}
	skipped := lists.Map(lists.First(lostFirst(p.Skipped), MaxListed), session.Skip.String)
	t.Heading, t.Bullets = "Inputs", append(skipped, words.Showing(MaxListed, len(p.Skipped), "skip", "result.json")...)
	return t.Limit(MaxListed, "result.json")
}

// routesTable has a row for each route and model, with a range for whatever was swept.
func routesTable(routes []*replay.RouteInfo) doc.Block {
	type model struct {
		route string
		replay.ModelInfo
	}
	var models []model
	for _, route := range routes {
		models = append(models, lists.Map(route.Models, func(m replay.ModelInfo) model { return model{route.Base, m} })...)
	}
	t := doc.Table("", "route", "model", ">window", ">policy is told", ">reserve", ">summary", "limit", "cache", "prices")
	for _, same := range lists.Group(models, func(m model) [5]string { return [5]string{m.route, m.Model, m.Limit, m.Cache, m.Prices} }) {
		m, span := same[0], func(size func(model) int) string { return words.Span(lists.Map(same, size)) }
		t.Add(m.route, m.Model, span(func(m model) int { return m.Window }), span(func(m model) int { return m.ConfiguredWindow }),
			span(func(m model) int { return m.Reserve }), span(func(m model) int { return m.SummaryTokens }), m.Limit, m.Cache, m.Prices)
	}
	return t.Limit(MaxListed, "result.json")
}

// statedFacts lists what each route overrides that routesTable has no column for.
func statedFacts(routes []*replay.RouteInfo) (facts []string) {
	for _, route := range routes {
		rest := route.Spec
		rest.Name, rest.Model, rest.Limit = "", "", ""
		rest.Window, rest.ConfiguredWindow, rest.SummaryTokens, rest.OutputReserve = 0, 0, 0, nil
		if stated, err := json.Marshal(rest); err == nil && string(stated) != "{}" {
			facts = append(facts, fmt.Sprintf("Route %s also states %s", route.Base, stated))
		}
	}
	return lists.First(lists.Distinct(facts), MaxListed)
}

// ByConstruction says why a small cost error proves less than it seems to.
const ByConstruction = "Go by the rules-only error. The other one copies from the recording the cache misses that no rule explains, " +
	"as a replay does, so it is bound to be small."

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
	text = fmt.Sprintf("%s Its input cost is off by %s on the rules alone, and by %s once it is told of the misses that no rule explains.",
		text, words.SignedPercent(*fit.RulesOnlyCostError), words.SignedPercent(*fit.CostError))
	if fit.PriceGap == nil {
		return text
	}
	return fmt.Sprintf("%s Where logs state their costs, those set the prices, and the catalog's would differ by %s.", text, words.SignedPercent(*fit.PriceGap))
}
