package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/staged"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// host carries a policy's requests to the simulator and to the scorer. It holds no policy logic,
// and scores only what a provider cannot see: checks, estimates and stops.
type host struct {
	session  *routed.Session
	provider *simulator.Provider
	policy   *policies.Policy
	loop     *policies.Loop
	scorer   *routed.Scorer
	restorer routed.Restorer
	end      End

	// route is where the call in progress goes, and at is the time of its latest request. upkeep is set once nobody waits for those.
	route  *simulator.Route
	at     time.Duration
	upkeep bool
	// call is the one in progress, and step its account, which is kept only if watched is set.
	call    int
	step    Step
	watched bool
	// rewrote is set when history has been rewritten since the last request.
	rewrote bool
	// failureScored is set when the scorer has counted the last summary request as a failure, so that the policy's event does not count again.
	failureScored bool
	// folded is set when this call folded history, and lastFold is the last call that did.
	folded   bool
	lastFold int
	triggers triggers
	// oddUsage is set once the policy has found fault with a report of usage, or learned a limit from one.
	oddUsage bool
	response simulator.Response
}

// A fold that comes within thrashCalls of the one before counts as thrashing: the first made too little room.
const thrashCalls = 3

// PlayPolicy replays a session through a policy.
func PlayPolicy(ctx context.Context, s *routed.Session, policy *policies.Policy, watch func(Step)) (SessionScore, error) {
	h, err := newHost(s, policy, watch)
	if err != nil {
		return SessionScore{}, err
	}
	return h.playFrom(ctx, 0)
}

func newHost(s *routed.Session, policy *policies.Policy, watch func(Step)) (*host, error) {
	if policy.Estimator.Method == estimator.Tiktoken && !s.Recording.Has.Tokens {
		return nil, fmt.Errorf("estimator=tiktoken needs token counts, and session %s of %s has none", s.ID, filepath.Base(s.Recording.File))
	}
	h := &host{
		session: s, provider: s.NewProvider(), policy: policy, scorer: s.NewScorer(), end: Completed, watched: watch != nil,
		restorer: s.NewRestorer(), call: -1, lastFold: -thrashCalls,
	}
	h.scorer.Sizes = h.provider.Sizes()
	if watch != nil {
		h.scorer.Watch = func(call routed.CallScore) {
			h.step.CallScore = call
			watch(h.step)
			h.step = Step{}
		}
	}
	gauge := estimator.NewGauge(policy.Estimator, s.Prefix.Measure, h.provider.Sizes())
	gauge.Expect(s.Measures)
	var err error
	h.loop, err = policies.NewLoop(policy, s.Prefix.Measure, policies.Options{OnEvent: h.onEvent, Gauge: gauge})
	return h, err
}

// playFrom makes call i and all that follow it, and returns the session's score.
func (h *host) playFrom(ctx context.Context, i int) (score SessionScore, err error) {
	for ; i < len(h.session.Calls) && err == nil && h.end == Completed; i++ {
		if err = h.arrive(ctx, i); err == nil {
			err = h.makeCall(ctx)
		}
	}
	if err == nil && h.end == Completed {
		err = h.keepUp(ctx, len(h.session.Calls))
	}
	if err != nil {
		return SessionScore{}, err
	}
	score = finishScore(h.session.ID, h.end, h.scorer)
	score.Trigger = h.triggers.of(h.policy)
	return score, nil
}

// triggers gathers the sizes at which a policy would compact, and those at which it did.
type triggers struct {
	// thresholds sums those of the checks on the session's main model.
	thresholds, checks int
	// freed sums the tokens that planned compactions freed, and cutSizes the size before each, times what it freed.
	freed, cutSizes int
}

// check counts the threshold of a call's first request.
func (t *triggers) check(threshold int, onMainModel bool) {
	if threshold < policies.Never && onMainModel {
		t.thresholds += threshold
		t.checks++
	}
}

// of is the size of prompt at which a policy compacts: the mean of the thresholds that it checked against.
// A policy with no trigger setting may compact far below its threshold, so the sizes at which it did are used instead.
func (t *triggers) of(policy *policies.Policy) int {
	if policy.Trigger == (policies.Trigger{}) {
		return t.cutSizes / max(1, t.freed)
	}
	return t.thresholds / max(1, t.checks)
}

// summaryRetries is how often a call is made again after a failed summary or a 429, as the providers' SDKs retry twice.
const summaryRetries = 2

// arrive brings the session up to call i, unless it is there: the upkeep that falls due first, and then the new messages.
func (h *host) arrive(ctx context.Context, i int) error {
	if h.call == i {
		return nil
	}
	h.scorer.Begin(i)
	h.folded = false
	if err := h.keepUp(ctx, i); err != nil {
		return err
	}
	h.feed(i)
	h.call, h.route, h.at, h.upkeep = i, h.session.Route(i), h.session.Calls[i].At, false
	if h.watched {
		h.scorer.Current.Size = h.provider.Sizes().Prompt(h.loop.Prompt())
	}
	h.provider.OverrideCache(h.session.Override(i))
	return nil
}

// now is the time of the request in progress, as the policy is told it.
func (h *host) now() time.Time { return time.Unix(0, int64(h.at)) }

// makeCall makes the call that the session has arrived at.
func (h *host) makeCall(ctx context.Context) error {
	for retries := 0; ; retries++ {
		err := h.loop.Send(ctx, h, h.session.PolicyRoute(h.call), h.now())
		if err == nil {
			return nil
		}
		if h.ranAway() {
			h.scorer.EndRunaway(h.scorer.Current.SummarizerCalls + h.scorer.Current.Attempts)
			return h.finish(errRunaway)
		}
		passes := errors.Is(err, simulator.ErrSummarizer) || errors.Is(err, policies.ErrEmptySummary) || errors.Is(err, staged.ErrThrottled)
		if retries == summaryRetries || !passes {
			return h.finish(err)
		}
	}
}

var errRunaway = errors.New("one call took too many requests")

// ranAway reports whether the call in progress, which is not served yet, has taken too many requests to be given another.
func (h *host) ranAway() bool {
	return h.scorer.Current.SummarizerCalls+h.scorer.Current.Attempts > routed.MostSetbacks
}

// feed hands the provider and the policy the messages that lead up to a call.
func (h *host) feed(i int) {
	from := h.provider.Sizes().Len()
	h.session.Advance(h.provider, i)
	if h.session.Calls[i].Shrink > 0 { // the recorded agent's doing, and not the provider's
		h.loop.ExpectShrink()
	}
	if i == 0 && h.session.Recording.Has.Usage && h.session.Inherited() > 0 { // the agent had the usage of the calls that made this history
		from = h.session.Inherited()
		h.loop.Append(h.session.Measures[:from]...)
		h.loop.Resume(h.session.Prefix.Size + h.provider.Sizes().Range(0, from))
	}
	h.loop.Append(h.session.Measures[from:h.session.Calls[i].Messages]...)
}

// fill puts in a request what any request of the call in progress has. One that chooses no lifetime gets the recorded agent's.
func (h *host) fill(request *simulator.Request, prompt estimator.Prompt, withoutThinking estimator.Ranges, lifetime time.Duration) {
	h.restorer.Restore(prompt, h.provider.Sizes())
	request.Prompt, request.WithoutThinking = prompt, withoutThinking
	request.At, request.Upkeep = h.at, h.upkeep
	request.LongLife = lifetime > h.route.Cache.Lifetime || lifetime == 0 && h.session.LongLife(h.call)
}

// Send is the agent's request.
func (h *host) Send(_ context.Context, request *policies.Request) (*policies.Usage, error) {
	if h.ranAway() {
		return nil, errRunaway
	}
	if h.rewrote { // however many steps it took, a provider sees one rewrite
		h.scorer.Compacted()
		h.rewrote = false
	}
	route, response, retry := h.route, &h.response, h.scorer.Current.Attempts > 0
	sent := simulator.Request{Output: route.Reserve}
	h.fill(&sent, request.Prompt, request.WithoutThinking, request.CacheLifetime)
	if err := h.provider.Throttle(route, h.at); err != nil {
		return nil, h.throttled(request, err)
	}
	h.provider.Answer(route, &sent, response)
	if response.Rejection == nil {
		response.Usage.Output = h.session.Output(h.call)
	}
	h.scorer.Score(&metrics.Exchange{Route: route, Response: response, LongLife: sent.LongLife, Retry: retry}, response.Seen)
	if !retry {
		h.scoreCheck(request, response)
	}
	if response.Rejection != nil {
		return nil, policyError(response.Rejection)
	}
	if h.folded {
		if request.Estimate >= request.Threshold || h.call-h.lastFold < thrashCalls {
			h.scorer.Metrics.Thrashes++
		}
		h.lastFold = h.call
	}
	if h.session.Calls[h.call].Usage.Prompt == 0 && !h.session.Recording.OmitsUsage() {
		response.Usage = policies.Usage{} // the recorded provider reported nothing here
	} else if reports := route.Faults.Staged.Usage; reports != staged.TrueUsage {
		response.Usage = reports.Report(response.Usage)
	}
	return &response.Usage, nil
}

// throttled scores a 429, and reads its text as the adapters would.
func (h *host) throttled(request *policies.Request, err error) error {
	response := &simulator.Response{Size: h.provider.Sizes().Prompt(request.Prompt)}
	h.scorer.Score(&metrics.Exchange{Route: h.route, Response: response, Failed: true}, nil)
	if overflow, ok := policies.ParseOverflow(http.StatusTooManyRequests, []byte(err.Error())); ok {
		return &policies.OverflowError{Overflow: overflow, Err: err}
	}
	return err
}

// scoreCheck scores what the policy believed of a call's first request.
func (h *host) scoreCheck(request *policies.Request, response *simulator.Response) {
	m := &h.scorer.Metrics
	if h.session.Recording.Has.Text && h.session.Recording.Has.Usage {
		m.EstimatedCalls++
		m.EstimateErrorTokens += max(request.Estimate-response.Size, response.Size-request.Estimate)
	}
	h.triggers.check(request.Threshold, h.route == h.session.MainRoute())
	if rejection := response.Rejection; rejection != nil && rejection.Overflowed() {
		if request.Checked {
			m.MissedOverflows++
		} else {
			m.UncheckedOverflows++
		}
	}
	if h.watched {
		h.step.noteRequest(request)
	}
}

// policyError is the error that a policy gets to see of a 400.
func policyError(rejection *simulator.Rejection) error {
	if !rejection.Overflowed() {
		return rejection
	}
	return &policies.OverflowError{Overflow: policies.Overflow{Limit: rejection.Limit, Prompt: rejection.Prompt}, Err: rejection}
}

// Summarize is a summary request.
func (h *host) Summarize(_ context.Context, request policies.SummaryRequest) (policies.Measure, policies.Usage, error) {
	if h.ranAway() {
		return policies.Measure{}, policies.Usage{}, errRunaway
	}
	route, sent := h.route, simulator.Request{Output: request.MaxOutput, Bare: !request.Warm, MayCall: request.Warm, Restored: request.Restore}
	h.fill(&sent, request.Prompt, request.WithoutThinking, request.CacheLifetime)
	if request.Tokens != route.SummaryTokens { // the summarizer writes what it is asked for, by a policy that may be wrong about the window
		asked := *route
		asked.SummaryTokens = request.Tokens
		route = &asked
	}
	response, err := h.provider.Summarize(route, sent)
	if usage := &response.Usage; sent.Bare && request.Write && route.SummaryRoute().WritesUnasked(usage.Prompt) {
		usage.CacheWrite = usage.Prompt
	}
	failures := h.scorer.Metrics.SummarizerFailures
	h.scorer.Score(&metrics.Exchange{
		Purpose: metrics.Summary, Route: route.SummaryRoute(), Response: &response, LongLife: sent.LongLife, Failed: err != nil, Idle: sent.Upkeep,
	}, response.Seen)
	h.failureScored = h.scorer.Metrics.SummarizerFailures > failures
	if err == nil && response.Rejection != nil {
		err = policyError(response.Rejection)
	}
	if err != nil {
		return policies.Measure{}, policies.Usage{}, err
	}
	usage := response.Usage
	if usage.Output > 0 {
		usage.Output += request.Restore
	}
	usage.Finish = response.Fault.Finish()
	return route.MeasureOf(usage.Output), route.Faults.Staged.Usage.Report(usage), nil
}

func (h *host) onEvent(e policies.Event) {
	if h.watched {
		h.step.noteEvent(e)
	}
	switch e.Kind {
	case policies.Compacted:
		h.rewrote = true
		h.folded = h.folded || e.Folded > 0
		if freed := e.Before - e.After; freed > 0 && !e.Reactive {
			h.triggers.freed += freed
			h.triggers.cutSizes += e.Before * freed
		}
	case policies.SummaryFailed:
		if !h.failureScored { // only the policy knows of this one, such as a summary that is too large to help
			h.scorer.Metrics.SummarizerFailures++
		}
		h.failureScored = false
	case policies.UsageDoubted, policies.Truncated, policies.LimitLearned:
		h.oddUsage = true
	default:
	}
}

// finish scores the error that ended a call. It returns one that is not the session's own doing.
func (h *host) finish(err error) error {
	m := &h.scorer.Metrics
	_, rejected := errors.AsType[*simulator.Rejection](err)
	stop, stopped := errors.AsType[*policies.StopError](err)
	switch {
	case rejected, errors.Is(err, policies.ErrSummary), errors.Is(err, errRunaway):
		h.end = Failed
		m.Failures = 1
	case stopped:
		h.end = Stopped
		m.Stops = 1
		if h.scorer.Current.Attempts == 0 {
			m.EarlyStops = 1
		}
		h.scoreFalseStop(stop)
	default:
		return err
	}
	h.step.End = h.end
	return nil
}

// scoreFalseStop asks whether the provider would have accepted the stopped request, and how many after it.
func (h *host) scoreFalseStop(stop *policies.StopError) {
	m, prompt := &h.scorer.Metrics, h.loop.Prompt()
	if !h.provider.Fits(h.route, prompt) {
		return
	}
	h.end = FalseStop
	m.FalseStops = 1
	m.EarlyStops = 1
	if h.provider.Sizes().Prompt(prompt)+stop.Reserve > stop.Window {
		m.FalseStopsReserve = 1
	} else {
		m.FalseStopsEstimate = 1
	}
	m.CallsLostEarly = 1
	for i := h.call + 1; i < len(h.session.Calls); i++ {
		h.feed(i)
		if !h.provider.Fits(h.session.Route(i), h.loop.Prompt()) {
			break
		}
		m.CallsLostEarly++
	}
}
