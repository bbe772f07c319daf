// Package tune searches a policy's settings for each route, trading cost against lost context.
//
// It gives two answers. The recommendation is the cheapest setting that loses no more context than a reference.
// The cheaper one loses more, and has the lowest total among the settings that compact late enough for that total to be trusted.
package tune

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Options say what to search. The zero value tunes guard-compaction for each recorded model.
type Options struct {
	// Policy is a spec, which may name a policy that was registered. Its ranges and lists are searched.
	// With none, the ranges that its keys declare are, or else its main settings; and so is cache upkeep.
	Policy string
	// For names one of Agents, in place of Policy. Only what that agent's users can set is then searched.
	For string
	// Against are the references, of which the first decides the recommendation. The default is the policy untuned.
	Against []string
	// Require bounds metrics, by key. A bound on lost_context or context_misses replaces
	// the reference's own; under one on total_usd or cost_usd, the least loss is sought.
	Require map[string]float64
	// Routes each get every session. With none, each recorded model gets its own.
	Routes []simulator.Spec
	// Windows and Reserves override those of the routes, as in replay.Options.
	Windows, Reserves []int
	// Progress, if set, is told how far the search is.
	Progress func(done, total int64)
}

// CountsTokens reports whether the search needs sessions that were read with transcript.Options.CountTokens.
// It also reports a fault in the options, before any log is read.
func (o Options) CountsTokens() (bool, error) {
	checked, err := checkOptions(o)
	if err != nil {
		return false, err
	}
	if _, err := checked.newSpace(usualWindow, 0); err != nil {
		return false, err
	}
	searched, err := replay.Contenders(cmp.Or(o.Policy, checked.untuned.String()))
	return replay.CountsTokens(slices.Concat(searched, checked.references)), err
}

// Run searches each route. The result is the same for the same input.
func Run(ctx context.Context, sessions []*session.Session, options Options) (*Result, error) {
	o, err := checkOptions(options)
	if err != nil {
		return nil, err
	}
	prepared, err := bench.Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	groups, warnings, err := survey(ctx, prepared, &options)
	if err != nil {
		return nil, err
	}
	result := &Result{Provenance: prepared.Provenance()}
	result.Warnings = append(result.Warnings, warnings...)
	if o.agent != nil {
		result.For = o.agent.Name
	} else {
		result.WrittenBy = author(sessions)
	}
	for _, g := range groups {
		o.calls += g.total.Calls
	}
	var done int64
	for _, g := range groups {
		route, verdict, err := o.tune(ctx, prepared.Only(g.sessions), g, func(share float64) {
			if options.Progress != nil {
				options.Progress(done+int64(share*float64(g.total.Calls)), int64(o.calls))
			}
		})
		if err != nil {
			return nil, err
		}
		result.Routes = append(result.Routes, route)
		result.Verdicts = append(result.Verdicts, verdict)
		done += int64(g.total.Calls)
	}
	return result, nil
}

// group is one route and the sessions that it is tuned on.
type group struct {
	name    string
	spec    simulator.Spec
	byModel bool
	// sessions has the index of each in the input, and total is a plain policy's score on them.
	sessions []int
	total    metrics.Metrics
}

// survey gives each route its groups of sessions, and lists the warnings about the routes.
func survey(ctx context.Context, prepared *bench.Prepared, options *Options) (groups []*group, warnings []string, err error) {
	// Any policy that serves the calls shows the prices and what the input supports. This one is quick.
	quick, _ := replay.Contenders("guard-compaction") // it always parses
	routes, err := bench.Grid(quick, options.Routes, options.Windows, options.Reserves)
	if err != nil {
		return nil, nil, err
	}
	assumed := bench.Assumptions{}
	for _, route := range routes {
		b, err := prepared.On(ctx, route.Spec)
		if err != nil {
			return nil, nil, err
		}
		scores := make([]metrics.Metrics, len(b.Sessions))
		if err := b.Score(ctx, quick, nil, func(_, s int, score *bench.SessionScore) { scores[s] = score.Metrics }); err != nil {
			return nil, nil, err
		}
		assumed.Add(b)
		groups = append(groups, divide(prepared, &route, scores, len(options.Routes) == 0)...)
	}
	return groups, assumed.Warnings(), nil
}

// divide makes one group of all sessions, or one for each main model, the busiest model first.
func divide(prepared *bench.Prepared, route *bench.Variant, scores []metrics.Metrics, byModel bool) []*group {
	groups := map[string]*group{}
	for s, input := range prepared.Inputs {
		name := route.Name
		if byModel {
			name = cmp.Or(input.Info.Model, "unnamed-model") + route.Name[len(route.Spec.Title()):]
		}
		if groups[name] == nil {
			groups[name] = &group{name: name, spec: route.Spec, byModel: byModel}
		}
		g := groups[name]
		g.sessions = append(g.sessions, s)
		g.total.Add(&scores[s])
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.total.Calls, a.total.Calls), cmp.Compare(a.name, b.name))
	})
}

// tune searches one route. prepared holds the group's sessions.
func (o *checkedOptions) tune(ctx context.Context, prepared *bench.Prepared, g *group, progress func(share float64)) (Route, judge.Verdict, error) {
	b, err := prepared.On(ctx, g.spec)
	if err != nil {
		return Route{}, judge.Verdict{}, err
	}
	basis := judge.BasisOf(&g.total)
	route := newRoute(g, b.Info(), basis)
	s := &search{
		checkedOptions: o, bench: b, progress: progress, window: route.Info.Models[0].ConfiguredWindow, windows: b.Windows(),
		table: &table{byCell: map[int]int{}, require: o.require, basis: basis, lossUnknown: math.IsNaN(basis.Score(&g.total).Loss)},
	}
	if err := s.run(ctx); err != nil {
		return Route{}, judge.Verdict{}, err
	}
	verdict := s.table.conclude(&route, s.references)
	route.Held = s.held
	err = s.advise(&route.Advice, &route.Recommended, &route)
	if trade := route.Cheaper; trade != nil && err == nil {
		err = s.advise(&trade.Advice, &trade.Candidate, &route)
	}
	return route, verdict, err
}

func newRoute(g *group, info replay.RouteInfo, basis judge.Basis) Route {
	route := Route{Route: g.name, Info: info, Setting: g.spec, Sessions: len(g.sessions), Currency: "usd"}
	route.Info.Name = g.name
	route.Setting.Name = g.name
	if !basis.InDollars() {
		route.Currency = judge.UncachedTokens
	}
	if model := info.Models[0]; g.byModel && model.Model != "" {
		route.Setting.Model = model.Model
		route.Setting.Window = model.Window
	}
	return route
}

// advise fills in how a user would set a candidate: its spec, and any lines for the agent's own file.
func (s *search) advise(advice *Advice, c *Candidate, route *Route) error {
	if c.Policy == replay.AsRecorded { // keeping what really happened takes no setting
		advice.Spec = c.Policy
		return nil
	}
	policy, err := policies.Parse(c.Policy)
	if err != nil {
		return err
	}
	if policy.Trigger.RouteRatio {
		policy.Trigger.Ratio = cmp.Or(route.Setting.CompactRatio, policies.DefaultRatio)
		policy.Trigger.RouteRatio = false
	}
	advice.Spec = policy.String()
	if s.agent == nil {
		return nil
	}
	main := route.Info.Models[0]
	resolved, err := route.Setting.Resolve(simulator.Recording{Model: main.Model, Window: main.Window})
	if err != nil {
		return err
	}
	chosen := agents.Choice{Window: s.window, MaxOutput: cmp.Or(resolved.MaxOutput, resolved.Reserve), Trigger: c.Trigger, Searched: c.Swept}
	if route.Setting.Model != "" && !strings.HasSuffix(main.Model, "private") { // a private name is not the one that the agent knows
		chosen.Model = main.Model
	}
	advice.Settings = &Settings{File: s.agent.Settings.File}
	advice.Settings.Text, advice.Settings.Notes = s.agent.Settings.Write(chosen)
	return nil
}
