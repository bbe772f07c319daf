package routed

import (
	"math"
	"slices"
	"sync"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Session is a recording set on a route. Any number of players may share it, and none may write to it.
type Session struct {
	// Recording is the session as it was logged. Its sizes are in the recorded model's tokens.
	Recording *Recording
	// ID and Calls are those of the recording, which no route changes.
	ID    string
	Calls []session.Call
	// Prefix and Messages are what is sent on this route, in its tokens.
	Prefix   session.Message
	Messages []session.Message
	// Measures holds the Measure of each of Messages.
	Measures []estimator.Measure
	// Models has the route for each of the recording's models.
	Models []ModelRoute
	// PeakFill is the most of its window that the session fills, if nothing is compacted.
	PeakFill float64
	// Unfittable is set when the prefix, a pending message and the reserve exceed the window.
	Unfittable bool

	// spec is the route that it was set on, and filtering what a filter made of it, if any.
	spec      *simulator.Spec
	filtering *Filtering
	// ownPrefix is set unless the route replaces the recorded prefix.
	ownPrefix bool
	// arrivals says what is new at each call.
	arrivals []arrival
	// loggedRereads is what the log's own compactions made the agent read again, up to each call.
	loggedRereads func() []rereadCost
}

// ModelRoute is where the calls go that were recorded on one model.
type ModelRoute struct {
	Route *simulator.Route
	Calls int

	// scale turns recorded tokens into the route's.
	scale float64
	// These are set when the route has the recorded model's rule for reasoning, its kind of cache, or its
	// cache's lifetime. Only then does what the log shows of that, such as a miss, apply on the route too.
	sameReasoning, sameCache, sameLifetime bool
	// longLife is set when the route has the long cache lifetime that the recorded model has.
	longLife bool
	// shortLived and longLived are what a policy is told of Route, under each lifetime of the cache.
	shortLived, longLived policies.Route
}

// arrival is what is new at a call. It is worked out once, for all replays.
type arrival struct {
	// added is the size of the new messages. pending is the part of that which awaits
	// an answer: the user's messages, with what the agent's harness added to them.
	added, pending int
	// output is the size of the reply.
	output int
	// running is the user's newest message so far, or -1.
	running int32
	// switchesModel is set if the call goes to another model than the one before.
	dropsReasoning, switchesModel bool
}

// New sets a session on a route. To set one on several, use NewRecording and [Recording.On].
func New(s *session.Session, spec simulator.Spec) (*Session, error) {
	r, err := NewRecording(s, nil)
	if err != nil {
		return nil, err
	}
	return r.On(&spec)
}

// On sets the recording on a route.
func (r *Recording) On(spec *simulator.Spec) (*Session, error) {
	models := make([]ModelRoute, len(r.models))
	for i := range r.models {
		var err error
		if models[i], err = r.routeFor(&r.models[i], spec); err != nil {
			return nil, err
		}
	}
	s := r.newSession(models)
	s.spec = spec
	s.resize(spec)
	s.findArrivals()
	provider := s.NewProvider()
	for i := range s.Calls {
		s.Advance(provider, i)
		route, uncompacted := s.Route(i), s.Prefix.Size+provider.Sizes().Range(0, s.Calls[i].Messages)
		s.PeakFill = max(s.PeakFill, float64(uncompacted)/float64(min(route.Capacity(), route.ConfiguredWindow)))
		s.Unfittable = s.Unfittable || s.Prefix.Size+s.arrivals[i].pending+route.Reserve > route.Capacity()
	}
	return s, nil
}

// Unlimited sets the recording on its own models, with no window.
func (r *Recording) Unlimited() *Session {
	models := make([]ModelRoute, len(r.models))
	for i, m := range r.models {
		models[i] = ModelRoute{Route: m.unlimited, Calls: m.calls, scale: 1, sameReasoning: true, longLife: true}
	}
	s := r.newSession(models)
	s.findArrivals()
	return s
}

func (r *Recording) newSession(models []ModelRoute) *Session {
	s := &Session{
		Recording: r, ID: r.ID, Calls: r.Calls, Prefix: r.Prefix, Messages: r.Messages, Measures: r.measures, Models: models, ownPrefix: true,
	}
	for i := range models {
		m := &models[i]
		m.shortLived, m.longLived = routes.Of(m.Route, false), routes.Of(m.Route, true)
	}
	s.loggedRereads = sync.OnceValue(s.modelLoggedRereads)
	return s
}

func (r *Recording) routeFor(m *recordedModel, spec *simulator.Spec) (ModelRoute, error) {
	route, err := spec.Resolve(simulator.Recording{
		Model: m.Model, Service: m.Service, Window: r.Window, Peak: m.peak, CompactedAt: m.compactedAt, TruncatedAt: m.truncatedAt,
		Prices: r.Prices, Logged: r.logged[billing{m.Model, m.Service}],
	})
	if err != nil {
		return ModelRoute{}, err
	}
	recorded := m.unlimited
	own := route.Name == recorded.Name
	result := ModelRoute{
		Route: route, Calls: m.calls, scale: 1,
		sameReasoning: r.Has.Usage && spec.Reasoning == "" && (own || m.listed && route.Reasoning == m.reasoning),
		longLife:      route.Cache.LongLifetime == recorded.Cache.LongLifetime,
		sameLifetime:  route.Cache.Lifetime == recorded.Cache.Lifetime,
	}
	switch {
	case m.declinedCache():
		if spec.Cache == (simulator.CacheSpec{}) && route.Errors == recorded.Errors { // the agent would not ask this API either
			route.Cache.Kind = catalog.CacheNone
		}
	case r.Has.Usage && r.Has.Cache && !spec.Cache.StatesEvictions():
		result.sameCache = route.Cache.Kind == recorded.Cache.Kind
	}
	// If the recorded model's tokenizer is unknown, its recorded counts are kept as they are.
	if m.listed || m.unlimited.Tokenizer != catalog.Other || !r.Has.Usage {
		result.scale = route.Tokenizer.Factor() / m.unlimited.Tokenizer.Factor()
	}
	return result, nil
}

func scaled(tokens int, factor float64) int {
	if factor == 1 {
		return tokens
	}
	return int(math.Round(float64(tokens) * factor))
}

// resize puts the messages in the route's tokens, with its prefix and its cap on tool results.
func (s *Session) resize(spec *simulator.Spec) {
	s.Prefix.Size = scaled(s.Prefix.Size, s.modelRoute(0).scale)
	if tokens := spec.PrefixTokens; tokens != nil {
		s.Prefix = session.Message{Size: *tokens, Measure: s.Route(0).MeasureOf(*tokens)}
		s.ownPrefix = false
	}
	if spec.MaxToolResult == 0 && !slices.ContainsFunc(s.Models, func(m ModelRoute) bool { return m.scale != 1 }) {
		return
	}
	s.Messages = slices.Clone(s.Messages)
	call := 0
	for i := range s.Messages {
		for call+1 < len(s.Calls) && i > s.Calls[call].Messages {
			call++
		}
		m, factor := &s.Messages[i], s.modelRoute(call).scale
		m.Size = scaled(m.Size, factor)
		m.Reasoning = scaled(m.Reasoning, factor)
		if limit := spec.MaxToolResult; m.Role == estimator.Tool && limit > 0 && m.Size > limit {
			kept := func(n int) int { return (n*limit + m.Size - 1) / m.Size }
			m.Bytes = kept(m.Bytes)
			m.NonASCII = kept(m.NonASCII)
			m.Tokens = kept(m.Tokens)
			m.Size = limit
		}
	}
	if spec.MaxToolResult > 0 {
		s.Measures = measuresOf(s.Messages)
	}
}

func (s *Session) findArrivals() {
	s.arrivals = make([]arrival, len(s.Calls))
	next, running := 0, -1
	for i := range s.Calls {
		a := &s.arrivals[i]
		for ; next < s.Calls[i].Messages; next++ {
			m := &s.Messages[next]
			a.added += m.Size
			if m.Role == estimator.User {
				running = next
			}
			if m.Role == estimator.User || m.Role == estimator.System && a.pending > 0 {
				a.pending += m.Size
			} else if m.Role == estimator.Assistant {
				a.pending = 0
			}
		}
		a.output, a.running, a.dropsReasoning = s.replySize(i), int32(running), s.dropsReasoning(i)
		a.switchesModel = i > 0 && s.modelRoute(i-1) != s.modelRoute(i) && s.Route(i-1).Name != s.Route(i).Name
	}
}

func (s *Session) modelRoute(i int) *ModelRoute { return &s.Models[s.Recording.calls[i].model] }

// Route is where call i goes.
func (s *Session) Route(i int) *simulator.Route { return s.modelRoute(i).Route }

// PolicyRoute is what a policy is told of the route of call i. It must not be written to.
func (s *Session) PolicyRoute(i int) *policies.Route {
	if s.LongLife(i) {
		return &s.modelRoute(i).longLived
	}
	return &s.modelRoute(i).shortLived
}

// MainRoute is where the calls go that were recorded on the session's main model.
func (s *Session) MainRoute() *simulator.Route { return s.Models[s.Recording.main].Route }

// LongLife reports whether the recorded agent asked for the cache's long lifetime at call i, and the route has it.
func (s *Session) LongLife(i int) bool {
	return s.Recording.calls[i].longLife && s.modelRoute(i).longLife
}

// Inherited counts the messages, up to the last reply among them, that calls before the first recorded one made.
func (s *Session) Inherited() int {
	n := s.Calls[0].Messages
	for n > 0 && s.Measures[n-1].Role != estimator.Assistant {
		n--
	}
	return n
}

// Output is the size of the reply to call i.
func (s *Session) Output(i int) int { return s.arrivals[i].output }

func (s *Session) replySize(i int) int {
	call := &s.Calls[i]
	output := scaled(call.Usage.Output, s.modelRoute(i).scale)
	if call.Replied {
		return s.Recording.output(i, output, s.Messages[call.Messages].Size)
	}
	return output
}

// Request is call i as the recorded agent would make it, all but the prompt.
func (s *Session) Request(i int) simulator.Request {
	return simulator.Request{At: s.Calls[i].At, Output: s.Route(i).Reserve, LongLife: s.LongLife(i)}
}

// NewProvider starts a provider for one playing of the session.
func (s *Session) NewProvider() *simulator.Provider {
	return simulator.NewProvider(s.Prefix.Size, s.Measures, s.Recording.seed)
}

// Advance brings a provider's log up to call i: the new messages, and what left the prompt there.
func (s *Session) Advance(provider *simulator.Provider, i int) {
	call := &s.Calls[i]
	added := s.Messages[provider.Sizes().Len():call.Messages]
	for n := range added {
		provider.AppendExpected(added[n].Size, added[n].Reasoning)
	}
	if s.arrivals[i].dropsReasoning {
		provider.DropReasoning()
	}
	if call.Shrink > 0 && i > 0 {
		provider.Shrink(scaled(call.Shrink, s.modelRoute(i).scale), s.Calls[i-1].End())
	}
}

// dropsReasoning reports whether all reasoning so far leaves the prompt at call i.
// It goes by the recorded sizes on a session's own model, and by the route's rule on any other.
func (s *Session) dropsReasoning(i int) bool {
	m := s.modelRoute(i)
	if m.sameReasoning {
		return s.Calls[i].DropsReasoning
	}
	return s.arrivals[i].pending > 0 && m.Route.Reasoning == catalog.ReasoningTurn
}
