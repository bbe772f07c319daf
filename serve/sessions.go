package serve

import (
	"container/list"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/simulator"
)

// session is one of the engine's conversations.
type session struct {
	provider.Conversation
	agent
	// id is in the tags of its replies, and name is the key of its header, or 0.
	id, name uint64
	// score is what is settled.
	score score
	// pendingScore is that of the pending call, if there is one, and beforePending is what was known of the agent until then.
	pendingScore  *score
	beforePending agent
	// idle is the sum of the pauses that its requests claimed.
	idle time.Duration

	fingerprints fingerprints
	load         int
	place        *list.Element
}

// agent is what a session knows of its agent's own requests.
type agent struct {
	calls int
	// rejected is set from a rejected request until an accepted one.
	rejected *rejectedCall
	// rounds counts the tool calls since the user last spoke.
	rounds int

	// The rest describes the last accepted request. writesOut is set if it had its history as text, and not as messages.
	offersTools, writesOut bool
	maxTokens              int
	// summaries counts those that it held, and lastReply is the number of its reply.
	summaries, lastReply int
}

type rejectedCall struct {
	entries int
	last    provider.Entry
}

// scoreCall scores an agent request, accepted or not.
func (s *session) scoreCall(x *provider.Exchange) *score {
	one := scoreOf(&x.Exchange)
	if s.calls == 0 {
		one.Sessions = 1
	}
	if !x.Retry {
		one.Calls = 1
		s.calls++
	}
	if x.NewPrefix {
		one.prefixChanges = 1
	}
	if x.Unmarked {
		one.unmarked = 1
	}
	return one
}

func (s *session) noteServed(r *provider.Request, reply int) {
	s.rejected = nil
	s.offersTools = len(r.Tools) > 0 && r.Choice != "none"
	s.writesOut = len(r.Tags.Own) == 0 && len(r.Tags.Quoted) > 0
	s.maxTokens = r.MaxTokens
	s.summaries = len(r.Tags.Summaries)
	s.lastReply = reply
}

// sessions finds the conversation that a request belongs to, and forgets old ones.
type sessions struct {
	byID, byName, byFingerprint map[uint64]*session
	// recent has the latest used first.
	recent list.List
	load   int

	orders provider.SummaryOrders
	// sawTools is set once an agent has offered any.
	sawTools bool
}

func newSessions() *sessions {
	return &sessions{
		byID: map[uint64]*session{}, byName: map[uint64]*session{}, byFingerprint: map[uint64]*session{},
		orders: provider.SummaryOrders{},
	}
}

// find returns the request's session, or nil if it starts one.
func (t *sessions) find(r *provider.Request) *session {
	if r.Name != 0 {
		return t.byName[r.Name]
	}
	if s := t.tagged(r.Tags.Own); s != nil {
		return s
	}
	if s := t.tagged(r.Tags.Summaries); s != nil {
		return s
	}
	// A reply that is only quoted may be a subagent's task. That has a system prompt of its own, and tools if its parent has.
	if s := t.tagged(r.Tags.Quoted); s != nil {
		asks := r.Kind == provider.SummaryKind || provider.AsksForSummary(r.Instruction) || len(r.Tools) == 0 && r.BriefsSummarizer()
		sameAgent := s.Prefix == r.PrefixID() || s.Pending != nil && s.Pending.Before.Served && s.Pending.Before.Prefix == r.PrefixID()
		if asks || sameAgent || s.changesSetting(r) {
			return s
		}
	}
	return t.matching(r)
}

// tagged returns the session of the last tag that names one which is still remembered and has made a call.
func (t *sessions) tagged(tags []filler.Tag) *session {
	for _, tag := range slices.Backward(tags) {
		if s := t.byID[tag.Session]; s != nil && s.calls > 0 {
			return s
		}
	}
	return nil
}

// start makes a session. A named one has a cold cache. Any other can read what an earlier session cached of the same request or prefix.
func (t *sessions) start(r *provider.Request, route *simulator.Route, counter *provider.Counter) *session {
	s := &session{name: r.Name, Conversation: provider.NewConversation(simulator.NewProvider(0, nil, 0), counter, t.orders)}
	for s.id == 0 || t.byID[s.id] != nil {
		s.id = rand.Uint64N(filler.SessionRange) // so that tags from an earlier server name nothing
	}
	s.place = t.recent.PushFront(s)
	t.byID[s.id] = s
	if s.name != 0 {
		t.byName[s.name] = s
		return s
	}
	if source := t.sameRequest(r); source != nil {
		s.InheritCache(&source.Conversation, source.idle, r, route, r.Entries)
	} else if source := t.samePrefix(r); source != nil {
		s.InheritCache(&source.Conversation, source.idle, r, route, nil)
	}
	return s
}

// remember keeps what later requests are recognized by, once a request has been answered.
func (t *sessions) remember(s *session, r *provider.Request) {
	switch r.Kind {
	case provider.AgentKind, provider.UpkeepKind:
		t.leaveFingerprints(s, r)
	case provider.SummaryKind: // a summarizer with a system prompt of its own may next be sent history that has no tag
		if prefix := r.PrefixID(); s.Served && s.offersTools && len(r.Tools) == 0 && prefix.Size > 0 {
			t.orders.Learn(prefix.Hash)
		}
	case provider.SideKind:
	}
}

// touch notes a session's use. It forgets others, or at last this one, to stay within the limits, and returns them.
func (t *sessions) touch(s *session, options *Options) (forgotten []*session) {
	t.recent.MoveToFront(s.place)
	t.load -= s.load
	s.load = s.Memory()
	t.load += s.load
	for t.recent.Len() > options.MaxSessions || t.load > options.MaxMessages {
		oldest := t.recent.Back().Value.(*session)
		t.forget(oldest)
		forgotten = append(forgotten, oldest)
	}
	return forgotten
}

func (t *sessions) forget(s *session) {
	t.recent.Remove(s.place)
	t.load -= s.load
	t.dropFingerprints(s)
	delete(t.byID, s.id)
	delete(t.byName, s.name)
}
