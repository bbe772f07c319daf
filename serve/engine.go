package serve

import (
	"net/http"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/httpapi"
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
	// total is all that is settled. Each session's pending call is added when it is reported.
	total   score
	replies int
}

func newEngine(route *simulator.Route, options Options) *engine {
	counter := provider.NewCounter(route)
	counter.ByLength = options.CountByLength
	return &engine{
		route: route, chatRoute: withChatErrors(route), options: options, counter: counter, started: options.Now(), sessions: newSessions(),
	}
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

func (e *engine) handler() http.Handler {
	stats := httpapi.Endpoint{Methods: []string{http.MethodGet, http.MethodHead, http.MethodDelete}, Answer: e.serveStats}
	return httpapi.New(httpapi.Backend{
		Route: e.route, Counter: e.counter, MaxBodyBytes: e.options.MaxBodyBytes, Answer: e.answer, OnInvalid: e.countInvalid,
		Weigh: e.weigh, Paths: map[string]httpapi.Endpoint{"stats": stats}, OnUnknown: e.countUnknown,
	})
}

func (e *engine) weigh(r *provider.Request) { r.DropOldReasoning(e.route) }

func (e *engine) answer(r *provider.Request) (*provider.Reply, *provider.Failure) {
	e.weigh(r)
	call, f := e.planCall(r)
	if f != nil {
		return nil, f
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.options.Now()
	s := e.classify(r)
	d := provider.Delivery{Purpose: provider.Purposes[r.Kind], Route: e.chatRoute}
	if r.API == provider.Responses {
		d.Route = e.route
	}
	if f := provider.CheckOutput(d.Destination(), r.MaxTokens); f != nil { // such a request starts no session
		return nil, f
	}
	if s == nil {
		s = e.sessions.start(r, d.Route, e.counter)
	}
	s.idle += r.Idle
	d.At = now.Sub(e.started) + s.idle
	if r.Kind == provider.AgentKind {
		e.settle(s)
	}

	a, f := s.Answer(r, d, &turn{engine: e, session: s, now: now, plannedCall: call})
	e.sessions.remember(s, r)
	s.Prune()
	for _, forgotten := range e.sessions.touch(s, &e.options) {
		e.settle(forgotten)
		e.total.forgotten++
	}
	return a, f
}

// turn is the [provider.Responder] for one request.
type turn struct {
	*engine
	session     *session
	now         time.Time
	plannedCall *provider.ToolCall
}

func (t *turn) Call(r *provider.Request, d provider.Delivery) (*provider.Reply, *provider.Failure) {
	s := t.session
	s.beforePending = s.agent
	retry := s.isRetry(r)
	x, f := s.Send(r, d)
	if f != nil {
		t.Reject(r, x)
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
	a := t.makeUp(r, x, call)

	x.Retry = retry
	x.Seen = provider.Prompt{} // only a player needs it, and a session's memory is bounded without it
	s.Pending, s.pendingScore = x, s.scoreCall(x)
	if a.End == provider.EndWindow { // the reply was cut to fit, so the scorer cannot see that it did not
		s.pendingScore.TruncatedReplies = 1
	}
	s.noteServed(r, t.replies)
	return a, nil
}

func (t *turn) Write(r *provider.Request, x *provider.Exchange) *provider.Reply {
	var call *provider.ToolCall
	if r.ForcesCall() && r.Kind != provider.AgentKind { // the provider's own summary of an agent's request calls no tool
		call = t.plannedCall
	}
	a := t.makeUp(r, x, call)
	t.add(t.session, scoreOf(&x.Exchange))
	return a
}

func (t *turn) Reject(r *provider.Request, x *provider.Exchange) {
	s := t.session
	if x.Purpose != metrics.Call {
		t.add(s, scoreOf(&x.Exchange))
		return
	}
	x.Retry = s.isRetry(r)
	t.add(s, s.scoreCall(x))
	s.rejected = &rejectedCall{entries: len(r.Entries), last: *r.LastSaid()}
}

// WeighSummary has nothing to add, since this filler is counted as text.
func (*turn) WeighSummary([]provider.Entry) {}

// add adds to the settled score of a session and of the server.
func (e *engine) add(s *session, more *score) {
	s.score.add(more)
	e.total.add(more)
}

// settle adds a session's pending call to the score for good.
func (e *engine) settle(s *session) {
	if s.Confirm() != nil {
		e.add(s, s.pendingScore)
	}
}
