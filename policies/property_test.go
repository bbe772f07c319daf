package policies_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/policytest"
	specs "github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/policies"
)

var seeds = flag.Int("seeds", 400, "number of random conversations in each property test")

// randomAgent has a random provider, and a route that may be wrong about it.
func randomAgent(seed int, spec string) *agent {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	a := newAgent(spec, policytest.Pick(random, 2048, 8192, 8192, 32_000))
	a.Route.Window = policytest.Pick(random, a.limit, a.limit, a.limit, a.limit*4, a.limit/2, 0)
	a.Route.Reserve = policytest.Pick(random, 0, a.limit/8)
	a.Route.SummaryTokens = 0
	a.sellsTwoLifetimes()
	a.output = policytest.Pick(random, 0, a.Route.Reserve, a.limit/4)
	a.noFigures, a.noUsage, a.truncates = random.IntN(3) == 0, random.IntN(6) == 0, random.IntN(8) == 0
	if random.IntN(4) == 0 {
		a.summarizerLimit = policytest.Pick(random, a.limit/4, a.limit*4)
		a.Route.SummarizerWindow = a.summarizerLimit * policytest.Pick(random, 1, 1, 3)
	}
	faults := policytest.Pick(random, 0, 0, 0.3, 1)
	a.summarize = func(request policies.SummaryRequest, size int) (string, error) {
		if random.Float64() >= faults {
			return summaryOf(request.Tokens + request.Restore), nil
		}
		if random.IntN(4) == 0 {
			return "", errors.New("timeout")
		}
		return policytest.Pick(random, " \n", summaryOf(size), summaryOf(3*request.Tokens)), nil
	}
	return a
}

// converse drives a random conversation. Each call is made by around. It goes on after errors, as users do.
func (a *agent) converse(t testing.TB, seed int, around func(call func() error)) {
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	spread := policytest.Pick(random, 0.5, 1.5, 2.5)
	add := func(role estimator.Role, usual float64) {
		m := a.add(role, 1+int(min(usual*float64(a.limit)*math.Exp(spread*random.NormFloat64()), 1e6)))
		m.bytes = m.tokens * policytest.Pick(random, 4, 4, 3, 1, 6)
		if role == estimator.Tool {
			m.kind = policytest.Pick(random, estimator.KindRead, estimator.KindShell, estimator.KindEdit)
		}
	}
	for range 40 {
		if last := len(a.log) - 1; last >= 0 && a.log[last].role == estimator.Assistant {
			for range policytest.Pick(random, 0, 1, 1, 1, 3, 20) {
				if add(estimator.Tool, 0.01); random.IntN(15) == 0 {
					add(estimator.System, 0.002)
				}
			}
		}
		var pause time.Duration
		for len(a.log) == 0 || random.IntN(4) == 0 {
			add(estimator.User, 0.005)
			pause += policytest.Pick(random, 0, 20*time.Minute, time.Hour)
		}
		if random.IntN(30) == 0 {
			a.Route.Model = policytest.Pick(random, "a", "b")
		}
		reply := 1 + random.IntN(a.limit/20)
		around(func() error {
			_ = a.wait(t.Context(), pause) // a summary that fails here has its event
			return a.call(t.Context(), reply)
		})
	}
}

func randomSpec(seed int) string { return policytest.Spec(rand.New(rand.NewPCG(uint64(seed), 0))) }

// recklessPlanner plans anything, short of dropping messages that its policy would summarize.
func recklessPlanner(seed int) policies.PlannerFunc {
	random := rand.New(rand.NewPCG(uint64(seed), 4))
	return func(view policies.View, plan policies.Plan) policies.Plan {
		some := func() int { return policytest.Pick(random, -5, 0, 1, view.Len(), view.Estimate(), math.MaxInt) }
		plan = policies.Plan{
			Threshold: some(), Keep: some(), KeepMessages: policytest.Pick(random, 0, 0, some()), KeepSummaries: random.IntN(3) == 0,
			ClipBefore: some(), ClipTo: some(), SummaryBreak: random.IntN(view.Len() + 2),
			Summary: policytest.Pick(random, plan.Summary, policies.ColdSummary, policies.WarmSummary),
		}
		pinned, clipped := random.Float64(), random.Float64()/4
		for i := -1; i <= view.Len(); i++ {
			if random.Float64() < pinned {
				plan.Pin(i)
			}
			if random.Float64() < clipped {
				plan.Clip(i, policytest.Pick(random, some(), 100))
			}
		}
		view.Try(plan)
		return plan
	}
}

// reckless is as reckless in every other decision.
type reckless struct{ policies.PlannerFunc }

func (r reckless) PlanFold(view policies.View, plan policies.Plan) policies.Plan {
	return r.Plan(view, plan)
}

func (r reckless) PlanRecovery(view policies.View, plan policies.Plan, _ policies.Overflow) policies.Plan {
	return r.Plan(view, plan)
}

func TestGuaranteesHoldOnRandomConversations(t *testing.T) {
	outcomes, ran := map[string]int{}, 0
	for seed := range *seeds {
		spec := randomSpec(seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ran++
			a := randomAgent(seed, spec)
			if seed%3 == 2 {
				a.Policy.Check, a.Policy.Planner = policies.EachCall, reckless{recklessPlanner(seed)}
			}
			var live []message          // what the prompt is known to hold of the first seen messages
			var unsent []policies.Event // the compactions of calls that sent nothing
			seen := 0
			a.converse(t, seed, func(call func() error) {
				log := slices.Clone(a.log)
				a.sent, a.asked, a.events = nil, nil, nil
				err := call()
				fault := errors.Join(a.checkRequests(log), a.checkOutcome(log, err))
				if !slices.Equal(log, a.log[:len(log)]) {
					fault = errors.New("the host's log changed")
				}
				unsent = slices.Concat(unsent, a.saw(policies.Compacted), a.saw(policies.FoldUndone))
				if len(a.sent) > 0 {
					fault = errors.Join(fault, a.checkHistory(append(live, log[seen:]...), unsent))
					live, seen, unsent = a.lastSent(), len(log), nil
				}
				if fault != nil {
					t.Fatalf("%s, at message %d: %v\nevents: %v", spec, len(log), fault, a.events)
				}
				for _, e := range a.events {
					outcomes[fmt.Sprint(e.Kind, e.Reactive)]++
				}
			})
		})
	}
	// Compactions, failed summaries and stops before and after a rejection, and a learned limit.
	if ran == *seeds && len(outcomes) < 7 {
		t.Errorf("the conversations did not reach every kind of event: %v", outcomes)
	}
}

func (a *agent) checkRequests(log []message) error {
	if len(a.sent) > 1+a.Policy.Recovery.Retries || len(a.asked) > 4*len(log)+20 {
		return fmt.Errorf("%d attempts and %d summary requests for one call", len(a.sent), len(a.asked))
	}
	for _, request := range slices.Concat(a.sent, a.asked) {
		results, last := map[int]int{}, -1
		for _, m := range request {
			if m.id >= 0 && m.id <= last {
				return fmt.Errorf("out of order: %s", layout(request))
			}
			last = max(last, m.id)
			if m.role == estimator.Tool {
				results[m.answers]--
			}
			if m.role == estimator.Assistant {
				results[m.id] += log[m.id].results
			}
		}
		for id, missing := range results {
			if missing != 0 {
				return fmt.Errorf("call %d is parted from its results: %s", id, layout(request))
			}
		}
	}
	head := log[:min(len(log), a.Policy.Fold.Head)]
	for _, request := range a.sent {
		if len(request) < len(head) || layout(request[:len(head)]) != layout(head) {
			return fmt.Errorf("the head changed: %s", layout(request))
		}
		for _, id := range pending(log) {
			if !slices.Contains(request, log[id]) {
				return fmt.Errorf("pending message %d is lost: %s", id, layout(request))
			}
		}
		if len(request) == 0 || slices.ContainsFunc(request, func(m message) bool { return m.bytes == 0 }) {
			return fmt.Errorf("the request, or a summary in it, is empty: %s", layout(request))
		}
	}
	return nil
}

func pending(log []message) (ids []int) {
	for _, m := range log {
		if m.role == estimator.Assistant {
			ids = nil
		}
		if m.role == estimator.User {
			ids = append(ids, m.id)
		}
	}
	return ids
}

func (a *agent) checkOutcome(log []message, err error) error {
	stop, stops := errors.AsType[*policies.StopError](err)
	switch {
	case stops && (!a.Policy.Guard || len(a.saw(policies.Stopped)) > 1):
		return errors.New("a stop needs a guard, and has one event at most")
	case stops && !slices.Equal(stop.Pending, pending(log)):
		return fmt.Errorf("the receipt is %v, want %v", stop.Pending, pending(log))
	case err != nil && !stops && !errors.Is(err, policies.ErrOverflow) && !errors.Is(err, policies.ErrSummary):
		return err
	}
	for _, e := range a.saw(policies.Compacted) {
		if refolded := e.Summarized && e.After == e.Before; e.After >= e.Before && !refolded {
			return fmt.Errorf("a compaction freed nothing: %v", e)
		}
		if s := a.Policy.Summary; e.Folded > 0 && !e.Summarized && s.Mode != policies.NoSummary && !s.DropOnFailure {
			return errors.New("messages were dropped with no summary")
		}
	}
	return nil
}

// checkHistory holds the last request against what it would have been with no compaction.
func (a *agent) checkHistory(before []message, events []policies.Event) error {
	if slices.ContainsFunc(events, func(e policies.Event) bool { return e.Kind == policies.FoldUndone }) {
		return nil // results came for a reply that a failed call had folded, so that reply is back
	}
	after := a.lastSent()
	unclipped := func(m, n message) bool { return m.id == n.id }
	switch {
	case len(events) == 0 && a.Policy.Cap.Bytes == 0 && layout(before) != layout(after):
		return fmt.Errorf("rewritten with no event: %s became %s", layout(before), layout(after))
	case !slices.ContainsFunc(events, func(e policies.Event) bool { return e.Folded > 0 || e.Summarized }) && !slices.EqualFunc(before, after, unclipped):
		return fmt.Errorf("messages left with no fold: %s became %s", layout(before), layout(after))
	}
	for _, m := range after {
		if m.id >= 0 && !slices.ContainsFunc(before, func(b message) bool { return b.id == m.id && b.bytes >= m.bytes }) {
			return fmt.Errorf("message %d came back or grew: %s became %s", m.id, layout(before), layout(after))
		}
	}
	return nil
}

// decisions is all that a random conversation shows of a policy.
func decisions(t testing.TB, seed int, a *agent, restart bool) (lines []string) {
	a.converse(t, seed, func(call func() error) {
		if restart {
			a.restart(t)
		}
		a.sent, a.asked, a.events = nil, nil, nil
		lines = append(lines, fmt.Sprint(call(), a.events, len(a.warmed), a.CacheLifetime()))
		for _, request := range slices.Concat(a.asked, a.sent) {
			lines = append(lines, fmt.Sprint(layout(request), " = ", weight(request)))
		}
	})
	return lines
}

func TestRestartingAtEveryCallChangesNoDecision(t *testing.T) {
	for seed := range *seeds / 4 {
		spec := randomSpec(seed)
		want := decisions(t, seed, randomAgent(seed, spec), false)
		if diff := cmp.Diff(want, decisions(t, seed, randomAgent(seed, spec), true)); diff != "" {
			t.Fatalf("seed %d, %s:\n%s", seed, spec, diff)
		}
	}
}

func TestEverySettingHasAnEffect(t *testing.T) {
	// summary_write changes only the bill, which package replay tests.
	decidesNothing := func(s policies.Setting) bool { return s.Key == "label" || s.Key == "summary_write" }
	unproven := slices.DeleteFunc(policies.MustParse("custom").Settings(), decidesNothing)
	for seed := 0; seed < 400 && len(unproven) > 0; seed++ {
		spec, random := randomSpec(seed), rand.New(rand.NewPCG(uint64(seed), 3))
		before := decisions(t, seed, randomAgent(seed, spec), false)
		unproven = slices.DeleteFunc(unproven, func(s policies.Setting) bool {
			split, _ := specs.Split(spec)
			changed := split.With(s.Key, policytest.Value(random, s)).String()
			_, err := policies.Parse(changed)
			return err == nil && !slices.Equal(before, decisions(t, seed, randomAgent(seed, changed), false))
		})
	}
	for _, s := range unproven {
		t.Errorf("%s changed no decision", s.Key)
	}
}

// Run with -race.
func TestOnePolicyServesManyConversations(t *testing.T) {
	for _, preset := range policies.Presets() {
		shared := policies.MustParse(preset.Name)
		for seed := range 4 {
			t.Run(fmt.Sprint(preset.Name, seed), func(t *testing.T) {
				t.Parallel()
				a := randomAgent(seed, "none")
				a.Policy = shared
				if diff := cmp.Diff(decisions(t, seed, randomAgent(seed, preset.Name), false), decisions(t, seed, a, false)); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}
