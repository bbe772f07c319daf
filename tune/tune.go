// Package tune searches a policy's settings for each route, trading cost against lost context.
//
// It gives two answers. The recommendation is the cheapest setting that loses no more context than a reference.
// The cheaper one loses more, and is the lowest total that the measurements of re-reading can vouch for.
package tune

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/stats"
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
	q, err := newQuestion(o)
	if err != nil {
		return false, err
	}
	if _, err := q.newSpace(usualWindow, 0); err != nil {
		return false, err
	}
	searched, err := replay.Contenders(cmp.Or(o.Policy, q.untuned.String()))
	return replay.CountsTokens(slices.Concat(searched, q.references)), err
}

// Run searches each route. The result is the same for the same input.
func Run(ctx context.Context, sessions []*session.Session, options Options) (*Result, error) {
	q, err := newQuestion(options)
	if err != nil {
		return nil, err
	}
	prepared, err := replay.Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	// Any policy that serves the calls shows the routes, their prices and what the input supports. This one is quick.
	quick, err := replay.Contenders("guard-compaction")
	if err != nil {
		return nil, err
	}
	survey, err := prepared.Run(ctx, replay.Options{
		Policies: quick, Routes: options.Routes, Windows: options.Windows, Reserves: options.Reserves, ScoresOnly: true,
	})
	if err != nil {
		return nil, err
	}
	result := &Result{Provenance: survey.Provenance}
	if q.agent != nil {
		result.For = q.agent.Name
	} else {
		result.WrittenBy = author(sessions)
	}
	groups := divide(survey, len(options.Routes) == 0)
	for _, g := range groups {
		q.calls += g.total.Calls
	}
	var done int64
	for _, g := range groups {
		route, err := q.tune(ctx, prepared.Only(g.sessions), g, func(share float64) {
			if options.Progress != nil {
				options.Progress(done+int64(share*float64(g.total.Calls)), int64(q.calls))
			}
		})
		if err != nil {
			return nil, err
		}
		result.Routes = append(result.Routes, route)
		done += int64(g.total.Calls)
	}
	return result, nil
}

// group is one route and the sessions that it is tuned on.
type group struct {
	name    string
	spec    simulator.Spec
	byModel bool
	// sessions has the place of each, prefix is their largest fixed prefix, and total is a plain policy's score on them.
	sessions []int
	prefix   int
	total    metrics.Metrics
}

// divide gives each route its sessions: all, or those of one main model, the busiest model first.
func divide(survey *replay.Result, byModel bool) []*group {
	var all []*group
	for r := range survey.Routes {
		route := &survey.Routes[r]
		groups := map[string]*group{}
		for s := range survey.Sessions {
			info, name := &survey.Sessions[s], route.Name
			if byModel {
				name = cmp.Or(info.Model, "unnamed-model") + route.Name[len(route.Base):]
			}
			if groups[name] == nil {
				groups[name] = &group{name: name, spec: route.Spec, byModel: byModel}
			}
			g := groups[name]
			g.sessions = append(g.sessions, s)
			g.prefix = max(g.prefix, info.Prefix)
			g.total.Add(&survey.Results[r].BySession[s].Metrics)
		}
		all = append(all, slices.SortedFunc(maps.Values(groups), func(a, b *group) int {
			return cmp.Or(cmp.Compare(b.total.Calls, a.total.Calls), cmp.Compare(a.name, b.name))
		})...)
	}
	return all
}

// tune searches one route. prepared holds the group's sessions.
func (q *question) tune(ctx context.Context, prepared *replay.Prepared, g *group, progress func(share float64)) (Route, error) {
	bench, err := prepared.On(ctx, g.spec)
	if err != nil {
		return Route{}, err
	}
	basis := judge.BasisOf(&g.total)
	route := newRoute(g, bench.Info(), basis)
	model := route.Info.Models[0]
	s := &search{
		question: q, bench: bench, basis: basis, progress: progress, window: model.ConfiguredWindow, windows: bench.Windows(),
		table: &table{byCell: map[int]int{}, require: q.require, blind: math.IsNaN(basis.Score(&g.total).Loss)},
	}
	if err := s.run(ctx); err != nil {
		return Route{}, err
	}

	chosen := s.table.conclude(&route, s.references)
	route.Held = s.held
	if trade := route.Cheaper; trade != nil {
		if trade.Advice, err = s.advice(&trade.Point, &route); err != nil {
			return Route{}, err
		}
	}
	route.Headroom = headroom(bench.Growth(q.policy.Check), model)
	if chosen.Policy == replay.AsRecorded { // to keep what really happened takes no setting, and has no remedy
		route.Spec = replay.AsRecorded
		return route, nil
	}
	recommended, err := policies.Parse(chosen.Policy)
	if err != nil {
		return Route{}, err
	}
	if recommended.Check != q.policy.Check {
		route.Headroom = headroom(bench.Growth(recommended.Check), model)
	}
	if route.Advice, err = s.advice(&route.Recommended, &route); err != nil {
		return Route{}, err
	}
	route.Remedies, err = s.remedies(ctx, prepared, g, chosen, recommended)
	return route, err
}

func newRoute(g *group, info replay.RouteInfo, basis judge.Basis) Route {
	route := Route{Route: g.name, Info: info, Setting: g.spec, Sessions: len(g.sessions), Currency: Dollars}
	route.Info.Name = g.name
	route.Setting.Name = g.name
	if !basis.InDollars() {
		route.Currency = UncachedTokens
	}
	if model := info.Models[0]; g.byModel && model.Model != "" {
		route.Setting.Model = model.Model
		route.Setting.Window = model.Window
	}
	return route
}

// advice is a point as its user would set it.
func (s *search) advice(p *Point, route *Route) (Advice, error) {
	policy, err := policies.Parse(p.Policy)
	if err != nil {
		return Advice{}, err
	}
	if policy.Trigger.RouteRatio {
		policy.Trigger.Ratio = cmp.Or(route.Setting.CompactRatio, policies.DefaultRatio)
		policy.Trigger.RouteRatio = false
	}
	advice := Advice{Spec: policy.String()}
	if s.agent == nil {
		return advice, nil
	}
	main := route.Info.Models[0]
	resolved, err := route.Setting.Resolve(simulator.Recording{Model: main.Model, Window: main.Window})
	if err != nil {
		return Advice{}, err
	}
	on := agents.Choice{Window: s.window, MaxOutput: cmp.Or(resolved.MaxOutput, resolved.Reserve)}
	if route.Setting.Model != "" && !strings.HasSuffix(main.Model, "private") { // a private name is not the one that the agent knows
		on.Model = main.Model
	}
	advice.Settings = s.agent.settings(p, on)
	return advice, nil
}

func headroom(growth []float64, model replay.ModelInfo) Headroom {
	q := stats.Quantiles(growth, 0.99, 1)
	ratio := func(growth float64) float64 {
		room := float64(model.ConfiguredWindow-model.Reserve) - growth
		return max(0, math.Floor(100*room/float64(model.ConfiguredWindow))/100)
	}
	return Headroom{P99: int(q[0]), Worst: int(q[1]), RatioP99: ratio(q[0]), RatioWorst: ratio(q[1])}
}
