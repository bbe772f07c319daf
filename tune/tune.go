// Package tune searches settings, trading cost against lost context: those of a shipped agent, or those of a policy.
//
// The recommended answer is the cheapest setting that loses no more context than a reference. The cheaper one loses more,
// and has the lowest total among the settings that compact late enough for that total to be trusted.
// For an agent there may be a balanced one between them, and each comes as a block to paste.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Options say what to search. On logs that are mostly from Agents, the zero value tunes each of those agents.
// On other logs, or with any of Against, Routes, Windows and Reserves, it tunes guard-compaction.
type Options struct {
	// Policy is a spec, which may name a policy that was registered. Its ranges and lists are searched.
	// With none, the ranges that its keys declare are, or else its main settings; and so is cache upkeep.
	Policy string
	// For names one of Agents, in place of Policy. Only what that agent's users can set is then searched, on its own logs.
	For string
	// Against are the references, of which the first decides the recommendation. The default is the policy untuned.
	Against []string
	// Require bounds metrics, by key. A bound on lost_context or context_misses replaces
	// the reference's own; under one on total_usd or cost_usd, the least loss is sought.
	Require map[string]float64
	// Routes each get every session. With none, a policy is tuned for each recorded model on its own sessions.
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
	if _, err := checked.newSpace(usualWindow); err != nil && checked.agent == nil {
		return false, err
	}
	searched, err := replay.Contenders(cmp.Or(o.Policy, checked.untuned.String()))
	return replay.CountsTokens(slices.Concat(searched, checked.references)), err
}

// Run searches each route, or each agent. The result is the same for the same input.
func Run(ctx context.Context, sessions []*session.Session, options Options) (*Result, error) {
	prepared, err := bench.Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	own, most := tunable(byWriter(prepared))
	plain := options.Policy == "" && len(options.Against)+len(options.Routes)+len(options.Windows)+len(options.Reserves) == 0
	if options.For != "" || plain && most {
		return Advise(ctx, prepared, options)
	}
	o, err := checkOptions(options)
	if err != nil {
		return nil, err
	}
	routes, err := options.routes()
	if err != nil {
		return nil, err
	}
	var jobs []*job
	for _, route := range routes {
		byModel := len(options.Routes) == 0
		for _, l := range divide(prepared, func(input *bench.Input) string {
			if byModel {
				return cmp.Or(input.Info.Model, "unnamed-model") + sweptOf(&route)
			}
			return route.Name
		}) {
			jobs = append(jobs, &job{checkedOptions: o, name: l.name, spec: route.Spec, sessions: l.sessions, byModel: byModel})
			o.calls += l.calls
		}
	}
	result, err := runJobs(ctx, prepared, jobs, options.Progress)
	if err == nil && most {
		result.WrittenBy = own[0].name
	}
	return result, err
}

// routes crosses the routes with the windows and reserves.
func (o *Options) routes() ([]bench.Variant, error) {
	one, _ := replay.Contenders("none") // a grid wants a contender, and this one always parses
	return bench.Grid(one, o.Routes, o.Windows, o.Reserves)
}

// sweptOf is the end of a route's name, which has its swept window and reserve.
func sweptOf(route *bench.Variant) string { return route.Name[len(route.Spec.Title()):] }

// A job is one search: a route, and the sessions to tune on it.
type job struct {
	*checkedOptions
	name string
	spec simulator.Spec
	// sessions has the index of each in the input.
	sessions []int
	calls    int
	// byModel is set when they are those of one recorded model, and own when they are an agent's own, on their own routes.
	byModel, own bool
}

// Advise is the part of Run that package profile shares. It searches for the agent that the options name, or else for
// each of Agents that wrote some of the sessions, however few. Its result has no Advice if none did.
func Advise(ctx context.Context, prepared *bench.Prepared, options Options) (*Result, error) {
	names := []string{options.For}
	if options.For == "" {
		own, _ := tunable(byWriter(prepared))
		names = namesOf(own)
	}
	routes, err := options.routes()
	if err != nil {
		return nil, err
	}
	var jobs []*job
	var used []int
	for _, options.For = range names {
		o, err := checkOptions(options)
		if err != nil {
			return nil, err
		}
		sessions, borrowed, err := logsOf(o.agent, prepared, len(options.Routes)+len(options.Windows) > 0)
		if err != nil {
			return nil, err
		}
		used = append(used, sessions...)
		for _, route := range routes {
			j := &job{checkedOptions: o, name: route.Name, spec: route.Spec, sessions: sessions}
			j.own = !borrowed && route.Spec.Model == "" && route.Spec.Window+route.Spec.InputCap == 0
			if len(names) > 1 {
				j.name = o.agent.Name + sweptOf(&route)
			}
			jobs = append(jobs, j)
		}
	}
	result, err := runJobs(ctx, prepared, jobs, options.Progress)
	if err != nil {
		return nil, err
	}
	if len(names) == 1 {
		result.For = jobs[0].agent.Name
	}
	if others := len(prepared.Inputs) - len(used); others > 0 && len(jobs) > 0 {
		result.Warn(string(judge.OtherAgents), fmt.Sprintf("left out %s that %s did not write", words.Plural(others, "session"), words.Join(names)))
		result.Verdicts[0].Cautions = append(result.Verdicts[0].Cautions, judge.Caution{Code: judge.OtherAgents})
	}
	return result, nil
}

// runJobs makes the searches one after another. The result describes only the sessions that they used.
func runJobs(ctx context.Context, prepared *bench.Prepared, jobs []*job, progress func(done, total int64)) (*Result, error) {
	var used []int
	var done, total int64
	for _, j := range jobs {
		used = append(used, j.sessions...)
		for _, s := range j.sessions {
			j.calls += prepared.Inputs[s].Info.Calls
		}
		total += int64(j.calls)
	}
	result := &Result{Provenance: prepared.Only(slices.Compact(slices.Sorted(slices.Values(used)))).Provenance()}
	assumed := bench.Assumptions{}
	for _, j := range jobs {
		b, err := prepared.Only(j.sessions).On(ctx, j.spec)
		if err != nil {
			return nil, err
		}
		shown := 0.0
		s := newSearch(j.checkedOptions, b, func(share float64) {
			if shown = max(shown, share); progress != nil {
				progress(done+int64(shown*float64(j.calls)), total)
			}
		})
		if err := j.run(ctx, s, result); err != nil {
			return nil, err
		}
		assumed.Add(b)
		done += int64(j.calls)
	}
	assumed.Warn(&result.Provenance)
	return result, nil
}

// run makes the search, and adds what it found to a result.
func (j *job) run(ctx context.Context, s *search, result *Result) (err error) {
	a := &advisor{search: s, route: j.spec}
	if j.agent != nil {
		err = a.run(ctx, j.own)
	} else {
		err = s.run(ctx)
	}
	if err != nil {
		return err
	}
	route := j.newRoute(s.bench.Info(), s.table.basis)
	verdict, chosen := s.table.conclude(&route, s.references)
	route.Held = s.held
	route.Spec = route.spelledOut(&route.Recommended)
	if route.Cheaper != nil {
		route.Cheaper.Spec = route.spelledOut(&route.Cheaper.Candidate)
	}
	if j.agent != nil {
		result.Advice = append(result.Advice, a.conclude(&route, &verdict, chosen))
	} else {
		parts, err := s.credit(ctx, &route, cmp.Or(chosen.recommended, s.table.untuned))
		if err != nil {
			return err
		}
		verdict.Differences = append(verdict.Differences, parts...)
	}
	result.Routes = append(result.Routes, route)
	result.Verdicts = append(result.Verdicts, verdict)
	return nil
}

func (j *job) newRoute(info replay.RouteInfo, basis judge.Basis) Route {
	route := Route{Route: j.name, Info: info, Setting: j.spec, Sessions: len(j.sessions), Currency: "usd"}
	route.Info.Name = j.name
	route.Setting.Name = j.name
	if !basis.InDollars() {
		route.Currency = judge.UncachedTokens
	}
	if model := info.Models[0]; j.byModel && model.Model != "" {
		route.Setting.Model = model.Model
		route.Setting.Window = model.Window
	}
	return route
}

// spelledOut is a candidate's spec with the route's ratio written in, so that it means the same on any route.
func (route *Route) spelledOut(c *Candidate) string {
	policy, err := policies.Parse(c.Policy)
	if err != nil { // keeping what really happened takes no setting
		return c.Policy
	}
	if policy.Trigger.RouteRatio {
		policy.Trigger.Ratio = cmp.Or(route.Setting.CompactRatio, policies.DefaultRatio)
		policy.Trigger.RouteRatio = false
	}
	return policy.String()
}
