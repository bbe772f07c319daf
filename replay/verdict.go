package replay

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// Verdict is the answer for one route or for several, as data. Its Kind, such as "best" or "trade", says how to read its rows Best
// and Rival. Differences holds what going from one to the other changes, and Cautions the reasons to doubt it.
// docs/reports.md has an example, and internal/judge/verdict.go explains every field and code.
type Verdict = judge.Verdict

// Judge works out the result's Pools and Verdict from its outcomes, and checks that its parts agree.
// [Run] and [ReadResult] do that, so only a program that builds or edits a result needs to.
func (r *Result) Judge() error {
	if len(r.Results) == 0 || len(r.Sessions) == 0 {
		return errors.New("the result has nothing to report")
	}
	for i := range r.Results {
		if o := &r.Results[i]; len(o.BySession) != len(r.Sessions) || r.Route(o.Route) == nil {
			return fmt.Errorf("the result of %q does not match the saved sessions and routes", o.Policy)
		}
	}
	r.Pools = r.poolWindows()
	r.decide()
	r.judgeSavers()
	return nil
}

// decide gives each route its verdict, and puts one on all of them first.
func (r *Result) decide() {
	// The routes of a sweep share their base name, and are judged together.
	var bases []string
	var recording []*judge.Contender
	contests := map[string]*judge.Contest{}
	for i := range r.Results {
		o := &r.Results[i]
		route := r.Route(o.Route)
		c := o.entry(i, &o.Metrics, o.BySession)
		if c.Recorded && o.Swept == nil && route.Spec.Model == "" && len(r.Results) > 1 { // every route is held against it
			recording = append(recording, c)
			continue
		}
		if contests[route.Base] == nil {
			bases = append(bases, route.Base)
			contests[route.Base] = &judge.Contest{ManyRoutes: o.Swept["window"] != ""}
		}
		if len(route.Models) > 0 {
			c.Shortfall = judge.Shortfall(o.Trigger, route.Models[0].ConfiguredWindow)
		}
		contest := contests[route.Base]
		contest.PeakFill, contest.Contenders = max(contest.PeakFill, route.PeakFill), append(contest.Contenders, c)
	}
	if len(bases) == 0 {
		bases = []string{r.Route(recording[0].Route).Base}
		contests[bases[0]] = &judge.Contest{}
	}

	r.Verdict = nil
	var rivals []judge.Contest
	var rivalBases []string
	for _, base := range bases {
		contest := *contests[base]
		contest.Contenders = slices.Concat(recording, contest.Contenders)
		v := judge.Decide(contest)
		if !v.OnlyGuards() || r.Pools == nil {
			r.addVerdict(v, base, base)
		}
		if !v.OnlyGuards() && v.Kind != judge.ReferencesOnly {
			rivals, rivalBases = append(rivals, contest), append(rivalBases, base)
		}
		if guards := r.pooledGuards(base); len(guards) > 0 {
			r.addVerdict(judge.Decide(judge.Contest{Contenders: guards}), base, base)
		}
	}
	if len(rivals) > 1 {
		each := r.Verdict
		r.Verdict = nil
		r.addVerdict(judge.DecideRoutes(rivals), "", rivalBases...)
		r.Verdict = append(r.Verdict, each...)
	}
}

// addVerdict names a verdict, and notes what it assumes of the routes that it is about.
func (r *Result) addVerdict(v Verdict, name string, bases ...string) {
	v.Route = name
	assume := func(code judge.Code, holds func(*simulator.Spec) bool) {
		if slices.ContainsFunc(r.Routes, func(route RouteInfo) bool { return holds(&route.Spec) && slices.Contains(bases, route.Base) }) {
			v.Cautions = append(v.Cautions, judge.Caution{Code: code})
		}
	}
	assume(judge.OtherModel, func(s *simulator.Spec) bool {
		model, _ := catalog.Lookup(s.Model)
		return s.Model != "" && slices.ContainsFunc(r.Sessions, func(logged SessionInfo) bool { return logged.Model != model.Name })
	})
	assume(judge.OtherSummarizer, func(s *simulator.Spec) bool { return s.Summarizer.Model != "" })
	r.Verdict = append(r.Verdict, v)
}

// pooledGuards are a route's guards over a sweep of windows. A session meets a guard only once, so its stops are counted over all.
func (r *Result) pooledGuards(base string) (guards []*judge.Contender) {
	for i := range r.Pools {
		if p := &r.Pools[i]; p.Route == base {
			if c := p.entry(i, &p.Metrics, p.BySession); c.Guard {
				guards = append(guards, c)
			}
		}
	}
	return guards
}

// entry is the setup as the judge sees it.
func (s *Setup) entry(index int, total *metrics.Metrics, sessions []SessionScore) *judge.Contender {
	is := func(policy string) bool { return !s.Kind.IsProgram() && spec.Name(s.Policy) == policy }
	// Of rows that score alike, the more cautious is preferred. A larger reserve leaves more room for
	// replies, and guard-compaction does all that the other preflight policies do, and more when they fail.
	preference, _ := strconv.Atoi(s.Swept["reserve"])
	if is("guard-compaction") {
		preference++
	}
	return &judge.Contender{
		Row: judge.Row{Policy: s.Policy, Filter: s.Filter, Route: s.Route, Index: index}, Total: total, Sessions: bench.MetricsOf(sessions),
		Reference: s.Kind == Reference, Recorded: is(AsRecorded), Guard: is("hard-guard"), Preference: preference,
	}
}
