package routed

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// CallScore is what a provider can see of one call: its requests, and the summaries before it.
type CallScore struct {
	// Call counts from 1, and Seconds from the first call.
	Call    int     `json:"call"`
	Seconds float64 `json:"seconds"`
	Model   string  `json:"model"`
	// Size is the true size of the request as it stood before anything was done about it.
	Size int `json:"size"`
	// Limit is the largest prompt that the provider accepts, and Allowed
	// the largest estimate that fits: the configured window less the reserve.
	Limit   int `json:"limit"`
	Allowed int `json:"allowed"`
	// Attempts counts the agent requests sent, and Overflows the 400s, the summarizer's included.
	Attempts        int `json:"attempts"`
	Overflows       int `json:"overflows"`
	SummarizerCalls int `json:"summarizer_calls"`
	// Compactions counts rewrites, before and after rejections.
	Compactions int `json:"compactions"`
	// Sent is the true size of the request that was accepted, or 0 if none was.
	Sent int `json:"sent"`
	// CacheRead is the part of Sent that was cached, and Miss is why it was not more.
	CacheRead   int             `json:"cache_read"`
	Miss        cachemiss.Cause `json:"miss,omitempty"`
	ContextMiss bool            `json:"context_miss,omitempty"`
	// These are the call's part of the metrics of the same names.
	LostContext float64 `json:"lost_context,omitempty"`
	WaitSeconds float64 `json:"wait_seconds,omitempty"`
	CostUSD     float64 `json:"cost_usd,omitempty"`
}

// Scorer keeps the score of one playing of a session. It is not safe for concurrent use.
//
// A player calls Begin for each recorded call in order, and then Score for every request that belongs to it.
type Scorer struct {
	// Metrics is the score so far. A host adds to it what only it can see, such as a stop.
	Metrics metrics.Metrics
	// Current is the call in progress. It is whole only while there is a Watch.
	Current CallScore
	// Watch, if set, is given each call once it is over.
	Watch func(CallScore)
	// Sizes, if set, holds the true sizes of the messages as the provider has them. Otherwise they are the session's.
	Sizes *estimator.Sizes

	session *Session
	losses  losses
	// call is the one in progress, and served the last that was served. Both are -1 before the first.
	call, served int
	// side indexes the first recorded side call that has not been billed.
	side int
	// lastSent is the size of the last served prompt.
	lastSent int
	// costBefore and waitBefore are the totals when the call began.
	costBefore, waitBefore float64
}

// NewScorer starts the score of one playing.
func (s *Session) NewScorer() *Scorer {
	sc := &Scorer{session: s, losses: newLosses(s), call: -1, served: -1, lastSent: s.Prefix.Size}
	m := &sc.Metrics
	m.Sessions = 1
	m.Calls = len(s.Calls)
	if s.Unfittable {
		m.Unfittable = 1
	}
	if !s.Recording.Has.Needs {
		m.CallsWithoutNeeds = m.Calls
	}
	if !s.Recording.Has.Times {
		m.CallsWithoutTimes = m.Calls
	}
	if !s.Recording.knowsTurns {
		m.CallsWithoutTurns = m.Calls
	}
	if !s.Recording.Has.Usage || !s.Recording.Has.Cache {
		m.CallsWithoutCache = m.Calls
	}
	for _, model := range s.Models {
		sc.countPrices(model.Calls, model.Route, model.Route.SummaryRoute())
	}
	return sc
}

// countPrices counts calls whose cost rests on a price that is not listed.
func (sc *Scorer) countPrices(calls int, routes ...*simulator.Route) {
	some := func(basis catalog.Basis) bool {
		return slices.ContainsFunc(routes, func(r *simulator.Route) bool { return r.Prices.Basis == basis })
	}
	if some(catalog.PriceUnknown) {
		sc.Metrics.UnpricedCalls += calls
	} else if some(catalog.PriceAssumed) {
		sc.Metrics.AssumedPriceCalls += calls
	}
}

// Begin starts call i, and ends the one before. It does nothing if that call is in progress.
func (sc *Scorer) Begin(i int) {
	if i == sc.call {
		return
	}
	sc.endCall()
	sc.call = i
	sc.Current = CallScore{Call: i + 1}
	if sc.Watch == nil {
		return
	}
	s, now := sc.session, &sc.Current
	route := s.Route(i)
	now.Seconds = s.Calls[i].At.Seconds()
	now.Model = route.Name
	now.Size = sc.lastSent + s.arrivals[i].added
	now.Limit = route.MaxPrompt(route.Reserve)
	now.Allowed = route.ConfiguredWindow - route.Reserve
	sc.costBefore, sc.waitBefore = sc.Metrics.CostUSD, sc.Metrics.WaitSeconds
}

func (sc *Scorer) endCall() {
	if sc.Watch == nil || sc.call < 0 {
		return
	}
	sc.Current.CostUSD = metrics.Millionths(sc.Metrics.CostUSD - sc.costBefore)
	sc.Current.WaitSeconds = metrics.Millionths(sc.Metrics.WaitSeconds - sc.waitBefore)
	sc.Current.LostContext = metrics.Millionths(sc.Current.LostContext)
	sc.Watch(sc.Current)
}

// Score scores one request of the call in progress, accepted or not.
//
// held says which recorded messages the model read. It is used for misses and credit alone, and never weighed. A message that
// is there in part is in a Shortened span. The Handle of a Summary span counts the summary requests that were answered before it.
func (sc *Scorer) Score(x *metrics.Exchange, held estimator.Prompt) {
	now, response := &sc.Current, x.Response
	overflows := sc.Metrics.Overflows
	cost := sc.Metrics.Score(x)
	now.Overflows += sc.Metrics.Overflows - overflows
	accepted := response.Rejection == nil && !x.Failed
	switch x.Purpose {
	case metrics.Call:
		now.Attempts++
		if accepted {
			sc.serve(x, held)
		}
	case metrics.Summary:
		now.SummarizerCalls++
		if accepted {
			sc.losses.summaries.add(held, sc.call)
		}
	case metrics.Side:
		sc.Metrics.FloorUSD += cost
		sc.countSidePrice(x.Route)
	case metrics.Upkeep:
	}
}

func (sc *Scorer) serve(x *metrics.Exchange, held estimator.Prompt) {
	m, now, usage := &sc.Metrics, &sc.Current, &x.Response.Usage
	s, i := sc.session, sc.call
	now.Sent = usage.Prompt
	now.CacheRead = usage.CacheRead
	now.Miss = x.Response.Miss
	m.FloorUSD += sc.floor(x)
	if i > 0 && s.Recording.calls[i-1].model != s.Recording.calls[i].model && s.Route(i-1).Name != s.Route(i).Name {
		m.ModelChanges++
	}
	rewritten := x.Response.Rewritten || now.Compactions > 0
	now.ContextMiss, now.LostContext = sc.losses.serve(&servedCall{
		call: i, held: held, size: usage.Prompt, rewritten: rewritten, longLife: x.LongLife,
	})
	if now.ContextMiss {
		m.ContextMisses++
		m.LostContext += now.LostContext
	}
	if rewritten {
		m.DroppedTokens = max(0, sc.dropped(held)-(x.Response.Size-usage.Prompt)) // what the provider truncated is not the player's doing
	}
	sc.served = i
	sc.lastSent = usage.Prompt
	sc.scoreSide()
}

// floor is the least that a call could cost: its reply, its new messages once, and the prefix from the cache.
func (sc *Scorer) floor(x *metrics.Exchange) float64 {
	usage, prefix := &x.Response.Usage, sc.session.Prefix.Size
	least := estimator.Usage{Prompt: min(usage.Prompt, prefix+sc.session.arrivals[sc.call].added), Output: usage.Output}
	least.CacheRead = min(usage.CacheRead, max(prefix, least.Prompt-(usage.Prompt-usage.CacheRead)))
	least.CacheWrite = min(usage.CacheWrite, least.Prompt-least.CacheRead)
	return x.Route.Bill(least, x.LongLife).Total()
}

// dropped is the tokens of history that a prompt lacks.
func (sc *Scorer) dropped(held estimator.Prompt) int {
	if sc.Sizes == nil {
		sc.Sizes = &estimator.Sizes{}
		sc.Sizes.Expect(sc.session.Measures)
		for _, m := range sc.session.Messages {
			sc.Sizes.Append(m.Measure, m.Size)
		}
	}
	tokens := sc.Sizes.Range(0, sc.session.Calls[sc.call].Messages)
	for _, span := range held {
		if span.Form != estimator.Summary {
			tokens -= sc.Sizes.Span(span)
		}
	}
	return tokens
}

// Compacted counts a rewrite of history at the call in progress.
func (sc *Scorer) Compacted() {
	sc.Metrics.Compactions++
	sc.Current.Compactions++
}

// Skip counts a recorded call that the player cannot make as served, with no request.
func (sc *Scorer) Skip(i int) {
	sc.Begin(i)
	sc.Metrics.Served++
	sc.lastSent += sc.session.arrivals[i].added
	sc.Current.Sent = sc.lastSent
}

// Finish ends the playing, and returns its score. It is called once.
func (sc *Scorer) Finish() metrics.Metrics {
	sc.endCall()
	m := &sc.Metrics
	if m.Served >= m.Calls {
		m.Completed = 1
	}
	if m.Compactions+m.Stops+m.Overflows+m.SummarizerCalls > 0 {
		m.Acted = 1
	}
	if cost := sc.losses.rereads.cost(); cost.calls > 0 || cost.usd > 0 {
		if logged := sc.session.loggedRereads(); logged != nil {
			cost = cost.beyond(logged[sc.served])
		}
		m.RereadCalls, m.RereadUSD = cost.calls, cost.usd
	}
	m.Round()
	m.TotalUSD = metrics.Millionths(m.CostUSD + m.RereadUSD)
	return *m
}
