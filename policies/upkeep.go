package policies

import (
	"context"
	"fmt"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies/internal/upkeep"
)

// RenewalOutput is the output limit of a request that only renews the cache. OpenAI's Responses API refuses a lower one.
const RenewalOutput = 16

// CachePlan is how to look after the cache, from one call until the next.
type CachePlan struct {
	// Lifetime asks for the shortest lifetime on offer that is at least this long, or else the longest. 0 leaves it to the host.
	Lifetime time.Duration
	// KeepWarm is for how long after the call the cache is renewed, each time that it is about to expire.
	KeepWarm time.Duration
	// Idle, if set, is the estimate at or above which history is folded just before the cache is left to expire.
	Idle int
}

// planCache chooses the lifetime for this call's requests, and the upkeep to follow.
func (v View) planCache() CachePlan {
	settings := &v.Policy().Cache
	plan := CachePlan{Lifetime: settings.Lifetime, KeepWarm: settings.KeepWarm, Idle: v.Tokens(settings.Idle)}
	if settings.AutoLifetime {
		plan.Lifetime = v.cheaperLifetime()
	}
	for planner := range hooks[cachePlanner](v.Policy()) {
		plan = planner.PlanCache(v, plan)
	}
	return plan
}

// cheaperLifetime is the lifetime that should cost less, going by the pauses so far.
//
// A request for the long lifetime reads nothing that was written for the short one.
// So the choice is made on a cold cache, when all must be written anyway, and holds until the next.
func (v View) cheaperLifetime() time.Duration {
	const latestCalls = 400 // about a working day of an agent: earlier pauses say little about the next
	l, route := v.loop, v.loop.call.route
	if !v.CacheCold() {
		return l.state.Cache.Lifetime(route.cacheTerms())
	}
	f := upkeep.Forecast{
		Size: l.gauge.Estimate(v.prompt), Grown: l.gauge.Weigh(estimator.Span{To: v.Len()}), Calls: l.state.Cache.Calls,
		KeepWarm: v.Policy().Cache.KeepWarm, ReadPrice: route.Prices.CacheRead,
	}
	for _, call := range v.Calls()[max(0, len(v.Calls())-latestCalls):] {
		f.Pauses = append(f.Pauses, call.Pause)
	}
	f.Pauses = append(f.Pauses, v.Pause())
	short, long := route.ShortCache, route.LongCache
	if f.Cost(long.Lifetime, long.WritePrice) < f.Cost(short.Lifetime, short.WritePrice) {
		return long.Lifetime
	}
	return short.Lifetime
}

// NextUpkeep returns when Upkeep should be called, unless the next call comes first.
func (l *Loop) NextUpkeep() (at time.Time, due bool) {
	at = l.state.Cache.Upkeep.Due
	return at, !at.IsZero()
}

// Upkeep does what is due by now: it renews the cache, or compacts while that is still warm.
// Call it before the reply to the last call is appended. It does nothing if it comes early, or after the cache has expired.
// After an error, no more is due until the next call.
func (l *Loop) Upkeep(ctx context.Context, host Host, now time.Time) error {
	at, due := l.NextUpkeep()
	if !due || now.Before(at) {
		return nil
	}
	cache, route := &l.state.Cache, l.call.route
	cache.Cancel()
	l.call = call{host: host, route: route, now: now, idle: true, offer: route.offer(cache.Upkeep.Lifetime)}
	l.call.Reason = reasonIdle
	if cache.Cold(route.cacheTerms(), now) {
		return nil
	}
	if !cache.Renews(route.cacheTerms(), at) {
		return l.compactWhileIdle(ctx)
	}
	request := Request{
		Prompt: l.prompt, WithoutThinking: l.withoutThinking(), CacheLifetime: cache.Upkeep.Lifetime,
		Estimate: l.gauge.Reading(l.prompt), Threshold: Never, Reason: reasonIdle,
	}
	usage, err := host.Warm(ctx, request)
	if err != nil {
		return err
	}
	if !cache.Renew(now, usage) {
		l.emit(Event{Kind: RenewalMissed, Err: fmt.Errorf("it read %s of %s tokens", units.Count(usage.CacheRead), units.Count(usage.Prompt))})
		return nil
	}
	cache.Schedule(route.cacheTerms(), l.gauge.Estimate(l.prompt))
	return nil
}

// compactWhileIdle folds history with a summary that reads the cache. The next call would have
// written the whole prompt again, and now writes the smaller one. The last round stays: its reply is still to come.
func (l *Loop) compactWhileIdle(ctx context.Context) error {
	l.state.follow(l.call.route) // a Conversation's window may have changed since the call
	plan := l.view().basePlan(l.state.Cache.Upkeep.Plan.Idle, reasonIdle)
	if plan.Summary == ColdSummary {
		plan.Summary = WarmSummary
	}
	for planner := range hooks[Planner](l.policy) {
		plan = planner.Plan(l.view(), plan)
	}
	err := l.carryOut(ctx, plan, Never)
	if err == nil && l.call.summaryErr != nil {
		err = l.summaryError(nil)
	}
	return err
}
