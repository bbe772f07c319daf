// Package audit plays short staged sessions to a policy or a real agent, and judges named checks on what it sends.
//
// It has no loop, provider or scorer of its own. stages.go writes the sessions, package bench plays and scores them,
// checks.go lists the checks, and healthy.go and faults.go have their rules.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/simulator"
)

// Grade is the outcome of a check.
type Grade string

// Warn is for a design that can be defended, and Skip for a check that the contender never reached.
const (
	Pass Grade = "pass"
	Warn Grade = "warn"
	Fail Grade = "fail"
	Skip Grade = "skip"
)

// Check is one named check of one contender.
type Check struct {
	Name   string `json:"name"`
	Result Grade  `json:"result"`
	// Detail is the evidence. Its calls are those of the staged session that Stage names.
	Detail string `json:"detail"`
	Stage  string `json:"stage"`
	// Remedy is set for a warning or a failure.
	Remedy string `json:"remedy,omitempty"`
}

// Result is the audit of one contender on one route.
type Result struct {
	Policy string  `json:"policy"`
	Route  string  `json:"route"`
	Window int     `json:"window"`
	Checks []Check `json:"checks"`
	// Crashes has an error for each stage in which an agent hung or died, with the end of its output.
	Crashes []error `json:"-"`
}

// Graded lists the names of the checks that have a grade.
func (r *Result) Graded(grade Grade) (names []string) {
	for _, c := range r.Checks {
		if c.Result == grade {
			names = append(names, c.Name)
		}
	}
	return names
}

// Report has a result for each route and contender, in that order.
type Report struct {
	Results []Result `json:"results"`
}

// Failed reports whether any check failed.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return len(result.Graded(Fail)) > 0 })
}

// Options narrow an audit. The zero value runs every check.
type Options struct {
	// Checks names those to run.
	Checks []string
	// Workers is how many stages are played side by side. The default is one for each core.
	Workers int
	// Progress, if set, is told of each stage that has been played. It may be called from several goroutines.
	Progress func(done, total int64)
}

// Names lists the checks, in the order of a result.
func Names() (names []string) {
	for _, c := range checks {
		names = append(names, c.name)
	}
	return names
}

// Run audits the contenders of each route. A route that names no model gets one that suits the contender's API.
// An agent that cannot play two plain calls is an error. One that hangs or dies later fails that stage's check.
func Run(ctx context.Context, routes []bench.Variant, options Options) (*Report, error) {
	chosen, stages, err := choose(options.Checks)
	if err != nil {
		return nil, err
	}
	var subjects []*subject
	for _, route := range routes {
		for _, c := range route.Contenders {
			s, err := newSubject(ctx, c, route.Spec)
			if err != nil {
				return nil, err
			}
			subjects = append(subjects, s)
		}
	}

	plays := make([]*played, len(subjects)*len(stages))
	var done atomic.Int64
	err = bench.Each(ctx, options.Workers, len(subjects), len(stages), func(s, st int) (err error) {
		plays[s*len(stages)+st], err = subjects[s].play(ctx, stages[st])
		if options.Progress != nil {
			options.Progress(done.Add(1), int64(len(plays)))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	report := &Report{}
	for i, s := range subjects {
		report.Results = append(report.Results, s.judge(chosen, plays[i*len(stages):][:len(stages)]))
	}
	return report, nil
}

// choose finds some checks by name, and the stages that they read. With no names it is all of them.
func choose(names []string) (chosen []check, stages []*stage, err error) {
	wanted := map[string]bool{}
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(Names(), name) {
			return nil, nil, fmt.Errorf("unknown check %q: choose from %s", name, strings.Join(Names(), ", "))
		}
		wanted[name] = true
	}
	for _, c := range checks {
		if len(names) > 0 && !wanted[c.name] {
			continue
		}
		chosen = append(chosen, c)
		for _, st := range c.stages {
			if !slices.Contains(stages, st) {
				stages = append(stages, st)
			}
		}
	}
	return chosen, stages, nil
}

// subject is a contender on its route.
type subject struct {
	contender bench.Contender
	setting
}

const (
	defaultModel = "claude-sonnet-4-5"
	// leastWindow leaves the smallest round of a stage room for a reply and a result.
	leastWindow = 32_000
)

// usualModels are the defaults for an agent of another API, whose overflow errors and rules it then meets.
var usualModels = map[string]string{"chat": "gpt-4o", "responses": "gpt-5", "gemini": "gemini-2.5-pro"}

func newSubject(ctx context.Context, c bench.Contender, spec simulator.Spec) (*subject, error) {
	if c.Kind == bench.Reference {
		return nil, fmt.Errorf("%s is a row to compare with, and no policy that could be audited", c.Spec)
	}
	s := &subject{contender: c}
	if err := s.setRoute(spec, defaultModel); err != nil || !s.isAgent {
		return s, err
	}
	probe, err := s.play(ctx, wiring)
	if err == nil && spec.Model == "" && usualModels[probe.api] != "" {
		if err = s.setRoute(spec, usualModels[probe.api]); err == nil {
			probe, err = s.play(ctx, wiring)
		}
	}
	if err = cmp.Or(err, probe.err); err != nil {
		return nil, err
	}
	if !probe.completed() {
		return nil, fmt.Errorf("agent %s cannot play two plain calls on %s: %s", c.Spec, s.spec.Model, probe.ending())
	}
	return s, s.learn(probe)
}

// setRoute takes out of a route what would change the stages: its own faults, and what it does to a recording.
func (s *subject) setRoute(spec simulator.Spec, model string) (err error) {
	spec.Model = cmp.Or(spec.Model, model)
	spec.ConfiguredWindow, spec.MaxToolResult = 0, 0
	spec.Cache.Evicted, spec.Cache.EvictedAtUserTurn = new(0.0), nil
	route, err := spec.Resolve(simulator.Recording{})
	if err != nil {
		return err
	}
	window := route.ConfiguredWindow
	if window < leastWindow {
		return fmt.Errorf("an audit needs a window of at least %s, and route %s has %s", units.Count(leastWindow), spec.Title(), units.Count(window))
	}
	s.setting = setting{spec: spec, route: route, prefix: window / 20, longestResult: window, isAgent: s.contender.Kind == bench.Agent}
	if spec.PrefixTokens != nil {
		s.prefix = *spec.PrefixTokens
	}
	return nil
}

// learn takes an agent's prefix from the wiring stage, and its cap on tool results. Later results stay under
// that cap, and there are more of them: otherwise the agent would never fill its window.
func (s *subject) learn(probe *played) error {
	first, second, window := probe.steps[0].Sent, probe.steps[1].Sent, s.route.ConfiguredWindow
	s.prefix = max(0, first-requestTokens)
	if s.prefix > window/3 {
		return fmt.Errorf("the system prompt and tools of agent %s take %s tokens, over a third of the window of %s: give a larger --window",
			s.contender.Spec, units.Count(s.prefix), units.Count(window))
	}
	if sent := second - first - replyTokens; sent < window*9/100 {
		s.longestResult = max(sent*3/4, window/400)
	}
	return nil
}

func (s *subject) judge(chosen []check, plays []*played) Result {
	result := Result{Policy: s.contender.Spec, Route: s.spec.Title(), Window: s.route.ConfiguredWindow}
	byStage := map[*stage]*played{}
	for _, p := range plays {
		byStage[p.stage] = p
		if p.crashed() {
			result.Crashes = append(result.Crashes, p.err)
		}
	}
	for _, c := range chosen {
		read := make([]*played, len(c.stages))
		for i, st := range c.stages {
			read[i] = byStage[st]
		}
		judged := c.judge(read)
		judged.Name = c.name
		if judged.Result == Warn || judged.Result == Fail {
			judged.Remedy = c.remedy
		}
		result.Checks = append(result.Checks, judged)
	}
	return result
}
