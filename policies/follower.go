package policies

import (
	"reflect"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
)

// This file lets a replay make a call once for many policies. Until a policy first acts, it sends the history as it is,
// so all policies that have not acted yet can share one Loop. Each leaves that with a fork of its own when it would act.

// Follower is a policy that shares a Loop with others. Like Loop, it is not a stable interface.
type Follower struct {
	Policy *Policy
	// Passes is set by [Loop.Poll] if the policy would send the next request as it stands, and do nothing else.
	// Threshold is then that request's Request.Threshold.
	Passes    bool
	Threshold int

	known knownThreshold
	// below is the size under which it passes, while known holds.
	below int
}

// repeatable marks our own Rules whose Plan and PlanCache remember nothing, so that they may be asked twice about one call.
type repeatable interface{ repeatable() }

func (*piRules) repeatable()          {}
func (codexRules) repeatable()        {}
func (claudeCodeRules) repeatable()   {}
func (*turnSummaryRules) repeatable() {}
func (*openHandsRules) repeatable()   {}

// Group is equal for followers that can share a Loop. It is nil for one that cannot: its policy
// is invalid, cuts results as they arrive, or has code that is asked at every call and may remember that.
func (f *Follower) Group() any {
	p := f.Policy
	_, plansCache := p.Rules.(cachePlanner)
	_, mayRepeat := p.Rules.(repeatable)
	if p.Planner != nil || (plansCache || p.hasPlanner()) && !mayRepeat || p.Cap.Bytes > 0 || p.Validate() != nil {
		return nil
	}
	// These are the settings that have an effect on a call which is sent as it stands. Learn is one too: see Poll.
	group := struct {
		estimator  estimator.Estimator
		cache      any
		cacheRules reflect.Type
		simple     bool
	}{estimator: p.Estimator, cache: p.Cache, simple: p.isSimple()}
	if plansCache {
		group.cacheRules = reflect.TypeOf(p.Rules)
	}
	return group
}

// Poll asks each follower about the next call. All must be of one Group with the loop's policy, and have passed every call so far.
// Send under any one that passes then does what it would under each of the others, with three exceptions:
//
//   - The provider rejects the request. Each policy recovers in its own way.
//   - A policy with Recovery.Learn emits an event about the usage. One without would have taken that usage differently.
//   - Upkeep compacts, under Cache.Idle.
func (l *Loop) Poll(followers []*Follower, route *Route, now time.Time) {
	own, err := l.policy, l.begin(nil, route, now)
	cache := l.call.cache
	size, reading := l.gauge.Sizes(l.prompt)
	for _, f := range followers {
		alike := err == nil
		if alike && !f.known.holds(l) {
			l.SetPolicy(f.Policy)
			if alike = l.begin(nil, route, now) == nil && l.call.cache == cache; alike {
				f.survey(l, reading)
			}
		}
		f.Passes, f.Threshold = alike, Never
		if l.checks(f.Policy) {
			f.Passes, f.Threshold = alike && size < f.below, f.known.threshold
		}
	}
	if l.policy != own {
		l.SetPolicy(own)
	}
}

// survey works out the follower's threshold on a loop that has begun a call under its policy.
func (f *Follower) survey(l *Loop, reading int) {
	plan := l.view().plan(reading)
	threshold, _ := l.bounds(&plan)
	background := f.Policy.Summary.Background
	f.known, f.below = l.known, threshold-l.amount(background)
	if _, plansCache := f.Policy.Rules.(cachePlanner); plansCache || background.Of == ofHistory {
		f.known = knownThreshold{} // it must be asked again at the next call
	}
	f.known.threshold = threshold
	if plan.clips() {
		f.below = 0
	}
}

// SetPolicy has the loop go on under another policy with the same estimator.
func (l *Loop) SetPolicy(p *Policy) { l.policy, l.settled, l.known = p, nil, knownThreshold{} }

// Fork makes another loop go on from here on its own, and uses that one's memory again. It is for a loop that has only made
// calls which [Loop.Poll] passed. truth has the true sizes of the fork's own provider, for estimator.Exact.
func (l *Loop) Fork(fork *Loop, onEvent func(Event), truth *estimator.Sizes) {
	gauge, history, past := fork.gauge, l.history.Copy(&fork.history), fork.state.Past
	if gauge == nil {
		gauge = new(estimator.Gauge)
	}
	l.gauge.CopyTo(gauge, truth)
	*fork = *l
	fork.options = Options{OnEvent: onEvent}
	fork.gauge, fork.history, fork.prompt = gauge, history, slices.Clone(l.prompt)
	fork.state.Past = append(past[:0], l.state.Past...)
	fork.state.Cache.Sent = slices.Clone(l.state.Cache.Sent)
	fork.rulesState, fork.call.host, fork.call.Request = nil, nil, Request{}
}
