// Package clairvoyant plans compaction for a session whose whole future is known.
//
// It works in two steps. First it decides until which call each message must be held (keep.go). Then it finds the
// cheapest calls at which to remove what is no longer held (schedule.go). It knows every pause, so it renews the
// cache exactly where that pays. It never buys a summary. So that an agent could work with what it sends, it keeps
// the user's words, the model's recent prose, the old text of edits and the last ten calls, whatever they cost.
//
// The plan is carried out by the same loop as any policy, and scored alike. Both steps are heuristics on a simple
// model of the bill, so the result is the best that we can find, and no proven optimum.
package clairvoyant

import (
	"context"
	"math"
	"time"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies"
)

// loop is what carries out a plan. It steps in only where the plan's sizes were too low to fit.
const loop = "guard-compaction:estimator=exact,ratio=1,min_gain=0,summary=off"

// Best replays a few plans for a session, and returns the cheapest of those that serve the most calls.
// lossUSD is the most to pay for one call that would otherwise miss context.
func Best(s *routed.Session, lossUSD float64) (*policies.Policy, error) {
	base, err := policies.Parse(loop)
	if err != nil {
		return nil, err
	}
	var best *policies.Policy
	served, cost := 0, math.Inf(1)
	for _, long := range lifetimes(s) {
		f := newFuture(s, long)
		until := f.keepUntil(lossUSD)
		// A fold's re-reads are charged only beyond those that the log already holds, so they may be free.
		for _, foldCharge := range []float64{1, 0} {
			policy := *base
			policy.Planner = &planner{future: f, until: until, steps: f.schedule(until, foldCharge)}
			score, err := bench.PlayPolicy(context.Background(), s, &policy, nil)
			if err != nil {
				return nil, err
			}
			if usd := score.TotalUSD + lossUSD*score.LostContext; score.Served > served || score.Served == served && usd < cost {
				best, served, cost = &policy, score.Served, usd
			}
		}
	}
	return best, nil
}

// lifetimes lists the cache's lifetimes that are worth a try, as whether each is the long one.
func lifetimes(s *routed.Session) []bool {
	for i := 1; i < len(s.Calls); i++ {
		if cache := &s.Route(i).Cache; cache.LongLifetime > 0 && s.Calls[i].At-s.Calls[i-1].At > cache.Lifetime {
			return []bool{false, true}
		}
	}
	return []bool{false}
}

// planner carries out a schedule.
type planner struct {
	*future
	until []int
	steps []step
}

// PlanCache renews the cache through the pause that follows, where the schedule says so.
func (p *planner) PlanCache(view policies.View, _ policies.CachePlan) policies.CachePlan {
	now := len(view.Calls())
	plan := policies.CachePlan{Lifetime: p.session.Route(now).Lifetime(p.long)}
	if next := now + 1; next < len(p.steps) && p.steps[next].warmed {
		plan.KeepWarm = time.Duration(p.calls[next].renewals) * renewalInterval(plan.Lifetime)
	}
	return plan
}

// Plan makes the rewrite that is scheduled for this call. A request that would not fit loses all that it can spare.
func (p *planner) Plan(view policies.View, plan policies.Plan) policies.Plan {
	now := len(view.Calls())
	step := p.steps[now]
	if view.Estimate() > p.calls[now].room && step.action == none {
		step.action = drop
	}
	plan.Threshold = policies.Never
	if step.action == none {
		return plan
	}
	plan.Reason = "no longer needed"
	plan.KeepMessages = view.Len() - view.LastRound()
	for _, held := range view.Held() {
		i := held.Index
		if max(p.until[i], p.messages[i].stays) >= now {
			plan.Pin(i)
		}
		if p.until[i] < now && p.messages[i].first >= step.from {
			plan.Clip(i, 0)
		}
	}
	if step.action == drop {
		plan.Threshold = policies.Always
		plan.Threshold = view.Try(plan).Estimate + 1
	}
	return plan
}
