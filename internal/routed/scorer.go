package routed

import (
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/finish"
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
	// ForcedReread is set if the reply edits text that the prompt has lost.
	ForcedReread bool `json:"forced_reread,omitempty"`
	// These are the call's part of the metrics of the same names.
	LostContext float64 `json:"lost_context,omitempty"`
	WaitSeconds float64 `json:"wait_seconds,omitempty"`
	CostUSD     float64 `json:"cost_usd,omitempty"`
	// Changed is what differs first from the last served request, if this one does not extend it:
	// the tools, the system prompt, the settings, or a message, which counts from 1.
	Changed string `json:"changed,omitempty"`
	// RequestAbsent is set if the served prompt lacks the running request word for word.
	RequestAbsent bool `json:"request_absent,omitempty"`
	// Requests lists every request of the call, in order.
	Requests []RequestScore `json:"requests,omitempty"`
}

// AgentView is what a real agent's requests show beyond the messages that they hold. A policy's prompt says all of it.
type AgentView struct {
	// API is that of its last request.
	API string
	// Roles has the role in which the agent is given each message: one that comes in mid-run is part of a tool result.
	Roles []estimator.Role
	// Order has the messages and summaries of the call that is being scored, in its own order and with any repeats.
	Order estimator.Prompt
	// RepeatsStanding is set if a compaction has left that call with a further copy of a standing message.
	RepeatsStanding bool
}

// Scorer keeps the score of one playing of a session. It is not safe for concurrent use.
//
// A player calls Begin for each recorded call in order, and then Score for every request that belongs to it.
type Scorer struct {
	// Metrics is the score so far. A host adds to it what only it can see, such as a stop.
	Metrics metrics.Metrics
	// Current is the call in progress. Without a Watch, only its Call, its counts of requests and rewrites, and ForcedReread are kept.
	Current CallScore
	// Watch, if set, is given each call once it is over.
	Watch func(CallScore)
	// Sizes, if set, holds the true sizes of the messages as the provider has them. Otherwise they are the session's.
	Sizes *estimator.Sizes
	// Agent is set by the player of a real agent.
	Agent *AgentView
	// Proxy is set by the player of recorded text.
	Proxy *ProxyView
	// Findings says what went wrong so far, and why. Cuts lists the first few compactions.
	Findings finding.List
	Cuts     []finding.Cut

	session   *Session
	losses    losses
	keeps     keeps
	readAgain readAgain
	// lastCut is the call of the latest compaction, from 1.
	lastCut int
	// recorded is set when the requests are the log's own. What those held is only inferred, so their contents are not judged.
	recorded bool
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
	sc.keeps = newKeeps(sc)
	m := &sc.Metrics
	m.Sessions = 1
	m.Calls = len(s.Calls)
	if s.Unfittable {
		m.Unfittable = 1
	}
	if !s.Recording.Has.Needs {
		m.CallsWithoutNeeds = m.Calls
	}
	if !s.Recording.Has.Edits {
		m.CallsWithoutEdits = m.Calls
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

// Fork makes another scorer go on from here on its own, for a policy whose provider has some sizes. It uses that one's memory again.
func (sc *Scorer) Fork(fork *Scorer, sizes *estimator.Sizes) {
	written := fork.losses.summaries.written[:0]
	*fork = *sc
	fork.Sizes, fork.Findings, fork.Cuts = sizes, slices.Clone(sc.Findings), slices.Clone(sc.Cuts)
	fork.readAgain, fork.losses.summaries.written = slices.Clone(sc.readAgain), append(written, sc.losses.summaries.written...)
	k := &fork.keeps
	k.Scorer, k.last, k.unsent, k.counted = fork, slices.Clone(k.last), slices.Clone(k.unsent), slices.Clone(k.counted)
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
	s, now := sc.session, &sc.Current
	if sc.Watch == nil {
		now.Call, now.Attempts, now.Overflows, now.SummarizerCalls, now.Compactions, now.ForcedReread = i+1, 0, 0, 0, 0, false
		return
	}
	route := s.Route(i)
	*now = CallScore{
		Call: i + 1, Seconds: s.Calls[i].At.Seconds(), Model: route.Name, Size: sc.Uncompacted(),
		Limit: route.MaxPrompt(route.Reserve), Allowed: route.ConfiguredWindow - route.Reserve,
	}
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
// held says which recorded messages the model read. It decides what was lost and kept, while sizes come from the response.
// A message that is only there in part is in a Shortened span. A Summary span's Handle numbers the answered summary requests, from 0.
func (sc *Scorer) Score(x *metrics.Exchange, held estimator.Prompt) {
	now, response := &sc.Current, x.Response
	overflows := sc.Metrics.Overflows
	cost := sc.Metrics.Score(x)
	now.Overflows += sc.Metrics.Overflows - overflows
	sc.reportResponse(x)
	if sc.Watch != nil {
		now.Requests = append(now.Requests, newRequestScore(x))
	}
	accepted := response.Rejection == nil && !x.Failed
	switch x.Purpose {
	case metrics.Call:
		now.Attempts++
		if accepted {
			sc.serve(x, held)
		}
	case metrics.Summary:
		now.SummarizerCalls++
		if accepted && sc.recorded {
			sc.losses.summaries.add(held, sc.call, 0, 0)
		} else if accepted {
			route := sc.session.Route(max(0, sc.call))
			usual := usualSummary(response.Usage.Prompt, min(route.Capacity(), route.ConfiguredWindow))
			sc.losses.summaries.add(held, sc.call, response.Usage.Output, usual)
			sc.losses.summaries.written[len(sc.losses.summaries.written)-1].unfinished = response.Fault.Finish() != finish.Unknown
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
	if sc.Watch != nil {
		now.Sent, now.CacheRead, now.Miss = usage.Prompt, usage.CacheRead, x.Response.Miss
	}
	m.FloorUSD += sc.floor(x)
	if s.arrivals[i].switchesModel {
		m.ModelChanges++
	}
	rewritten := x.Response.Rewritten || now.Compactions > 0
	if n := len(sc.Cuts); n > 0 && sc.Cuts[n-1].Call == i+1 {
		sc.Cuts[n-1].After = usage.Prompt
	}
	if !sc.recorded {
		if sc.Watch != nil && sc.Agent == nil && x.Response.Rewritten {
			now.Changed = sc.firstChange(held)
		}
		sc.keeps.serve(held, rewritten || x.Response.Size > usage.Prompt)
	}
	now.ContextMiss, now.LostContext = sc.losses.serve(&servedCall{
		call: i, held: held, size: usage.Prompt, rewritten: rewritten, longLife: x.LongLife, proxy: sc.Proxy,
	})
	sc.countForcedReread(held, rewritten)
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

// firstChange names the first message of the last served prompt that a policy's prompt does not repeat.
func (sc *Scorer) firstChange(held estimator.Prompt) string {
	measures, same := sc.session.Measures, 0
	sc.keeps.lastPrompt().CommonStart(held, len(measures), measures, func(span estimator.Span) {
		if span.Form == estimator.Summary {
			same++
		}
		for i := span.From; i < span.To; i++ {
			if !span.Omits(measures[i]) {
				same++
			}
		}
	})
	return "message " + strconv.Itoa(same+1)
}

// KeepOfSummary says what share of a summary the prompts have from now on. Until it is called, that is all of it.
func (sc *Scorer) KeepOfSummary(handle int, share float64) {
	sc.losses.summaries.written[handle].kept = share
}

// floor is the least that a call could cost: its reply, its new messages once, and the prefix from the cache.
func (sc *Scorer) floor(x *metrics.Exchange) float64 {
	usage, prefix := &x.Response.Usage, sc.session.Prefix.Size
	prompt := min(usage.Prompt, prefix+sc.session.arrivals[sc.call].added)
	read := min(usage.CacheRead, max(prefix, prompt-(usage.Prompt-usage.CacheRead)))
	return x.Route.BillTokens(prompt, read, min(usage.CacheWrite, prompt-read), usage.Output, x.LongLife).Total()
}

// dropped is the tokens of history that a prompt lacks.
func (sc *Scorer) dropped(held estimator.Prompt) int {
	if sc.Sizes == nil {
		sc.Sizes = &estimator.Sizes{}
		sc.Sizes.Expect(sc.session.Measures)
		for _, m := range sc.session.Messages {
			sc.Sizes.AppendExpected(m.Size)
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

// Uncompacted is the size of the last served prompt with the new messages of the call in progress.
func (sc *Scorer) Uncompacted() int { return sc.lastSent + sc.session.arrivals[max(0, sc.call)].added }

// Compacted counts a rewrite of history at the call in progress.
func (sc *Scorer) Compacted() {
	sc.Metrics.Compactions++
	sc.Current.Compactions++
	if call := sc.call + 1; call > sc.lastCut {
		sc.lastCut = call
		if len(sc.Cuts) < mostCuts {
			sc.Cuts = append(sc.Cuts, finding.Cut{Call: call, Before: sc.Uncompacted()})
		}
	}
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
	sc.keeps.finish()
	m := &sc.Metrics
	if m.Served >= m.Calls {
		m.Completed = 1
	}
	if m.Compactions+m.Stops+m.Overflows+m.SummarizerCalls+m.Breaks()+m.InvalidRequests+m.Runaways > 0 {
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
