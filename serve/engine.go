package serve

import (
	"cmp"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// engine answers any number of conversations with filler, and keeps score.
// Decoding and counting a request happen outside its lock.
type engine struct {
	// route is as given, and chatRoute the same for every API but Responses.
	route, chatRoute *simulator.Route
	options          Options
	counter          *provider.Counter
	started          time.Time

	mu       sync.Mutex
	sessions *sessions
	// total is all that is settled. Each session's latest call is added when it is reported.
	total   score
	replies int
}

func newEngine(route *simulator.Route, options Options) *engine {
	counter := provider.NewCounter(route)
	counter.ByLength = options.CountByLength
	return &engine{route: route, chatRoute: withChatErrors(route), options: options, counter: counter, started: options.Now(), sessions: newSessions()}
}

// withChatErrors copies a route. The wording of the Responses API becomes that of Chat Completions.
func withChatErrors(route *simulator.Route) *simulator.Route {
	copied := *route
	if copied.Errors == catalog.ErrorsResponses {
		copied.Errors = catalog.ErrorsOpenAI
	}
	if copied.Summarizer != nil {
		copied.Summarizer = withChatErrors(copied.Summarizer)
	}
	return &copied
}

func (e *engine) Weigh(r *provider.Request) { r.DropOldReasoning(e.route) }

func (e *engine) Answer(r *provider.Request) (*provider.Reply, *provider.Failure) {
	e.Weigh(r)
	call, f := e.planCall(r)
	if f != nil {
		return nil, f
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	t := &turn{engine: e, plannedCall: call, now: e.options.Now()}
	t.session = e.classify(r)
	t.delivery = provider.Delivery{Purpose: provider.Purposes[r.Kind], Route: e.chatRoute}
	if r.Dialect.ResponsesErrors {
		t.delivery.Route = e.route
	}
	if f := provider.CheckOutput(t.delivery.Destination(), r.MaxTokens); f != nil {
		return nil, f
	}
	if t.session == nil {
		t.session = e.sessions.start(r, t.delivery.Route)
	}
	s := t.session
	s.idle += r.Idle
	t.delivery.At = t.now.Sub(e.started) + s.idle

	a, f := t.answer(r)
	s.Prune()
	for _, forgotten := range e.sessions.touch(s, &e.options) {
		e.settle(forgotten)
		e.total.forgotten++
	}
	return a, f
}

// turn is one request on its way through the engine.
type turn struct {
	*engine
	session     *session
	delivery    provider.Delivery
	now         time.Time
	plannedCall *provider.ToolCall
}

func (t *turn) answer(r *provider.Request) (*provider.Reply, *provider.Failure) {
	s := t.session
	if r.Kind == provider.AgentKind {
		t.settle(s)
	}
	if r.Kind == provider.AgentKind || r.Kind == provider.UpkeepKind {
		defer t.sessions.leaveFingerprints(s, r)
	}
	if x, f := s.Prepare(r, t.delivery); f != nil {
		if x != nil {
			t.reject(r, x)
		}
		return nil, f
	}
	switch r.Kind {
	case provider.AgentKind:
		return provider.CompactFirst(r, t.counter, t)
	case provider.SummaryKind:
		t.sessions.learnSummary(s, r)
		a, f := t.Summarize(r)
		if f == nil && r.Management.CompactNow {
			a.IntoProviderSummary()
		}
		return a, f
	default:
		return t.answerSide(r)
	}
}

// Call answers the agent's own request.
func (t *turn) Call(r *provider.Request) (*provider.Reply, *provider.Failure) {
	s := t.session
	latest := &latestCall{agent: s.agent, accepted: s.Accepted, instruction: r.LastSaid().Hash}
	retry := s.isRetry(r)
	x, f := s.Send(r, t.delivery)
	if f != nil {
		t.reject(r, x)
		return nil, f
	}
	if !r.AnswersTool() {
		s.rounds = 0
	}
	call := t.plannedCall
	if !r.ForcesCall() && s.rounds >= t.options.ToolRounds {
		call = nil
	}
	if call != nil {
		s.rounds++
	}
	a := t.write(r, x, cmp.Or(r.ReplyTokens, t.options.ReplyTokens), call)

	x.Retry = retry
	latest.exchange = x.Exchange
	latest.reply = t.replies
	latest.score = s.scoreCall(x)
	if a.End == provider.EndWindow { // the reply was cut to fit, so the scorer cannot see that it did not
		latest.score.TruncatedReplies = 1
	}
	s.latest = latest
	s.noteServed(r, t.replies)
	return a, nil
}

// reject scores a request that was refused.
func (t *turn) reject(r *provider.Request, x *provider.Exchange) {
	s := t.session
	if x.Purpose != metrics.Call {
		t.add(s, scoreOf(&x.Exchange))
		return
	}
	x.Retry = s.isRetry(r)
	t.add(s, s.scoreCall(x))
	s.rejected = &rejectedCall{entries: len(r.Entries), last: *r.LastSaid()}
}

func (t *turn) Summarize(r *provider.Request) (*provider.Reply, *provider.Failure) {
	d := t.delivery
	d.Purpose = metrics.Summary
	x, f := t.session.Send(r, d)
	if f != nil {
		t.reject(r, x)
		return nil, f
	}
	var call *provider.ToolCall
	if r.ForcesCall() && r.Kind == provider.SummaryKind {
		call = t.plannedCall
	}
	a := t.write(r, x, min(cmp.Or(r.ReplyTokens, x.Response.Usage.Output), provider.MaxReplyTokens), call)
	t.add(t.session, scoreOf(&x.Exchange))
	return a, nil
}

// WeighSummary has nothing to add, since this filler is counted as text.
func (*turn) WeighSummary([]provider.Entry) {}

// answerSide answers a side request, or one that only keeps the cache warm.
func (t *turn) answerSide(r *provider.Request) (*provider.Reply, *provider.Failure) {
	x, f := t.session.Send(r, t.delivery)
	if f != nil {
		t.reject(r, x)
		return nil, f
	}
	var call *provider.ToolCall
	if r.ForcesCall() {
		call = t.plannedCall
	}
	a := t.write(r, x, cmp.Or(r.ReplyTokens, t.options.ReplyTokens), call)
	t.add(t.session, scoreOf(&x.Exchange))
	return a, nil
}

// add adds to the settled score of a session and of the server.
func (e *engine) add(s *session, more *score) {
	s.score.add(more)
	e.total.add(more)
}

// settle adds a session's latest call to the score for good.
func (e *engine) settle(s *session) {
	if s.latest != nil {
		e.add(s, s.latest.score)
		s.latest = nil
	}
}
