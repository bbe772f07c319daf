// Package provider checks, caches and bills the requests of a real agent, through package simulator.
// It knows no wire format, and remembers each message only as a hash and a size.
//
// A backend gives each request to [Conversation.Answer], and supplies the text of the reply.
package provider

import (
	"net/http"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// Conversation sends the requests of one agent through the simulator. It works on sizes and hashes alone.
type Conversation struct {
	Accepted
	// tree has the current prefix, and former the one before, to which an agent may return.
	tree, former *messageTree
	counter      *Counter
	// Override applies to the next request that uses the cache.
	Override simulator.CacheOverride
	// Pending is the last call, while the next request may still show that it was really a summary or side request.
	// A backend sets it, and scores it after [Conversation.Confirm] or [Conversation.Recount].
	Pending *Exchange
	// Orders may be shared with other conversations.
	Orders SummaryOrders
}

// Accepted is the last agent request that was served.
type Accepted struct {
	Served  bool
	Prefix  PrefixID
	Setting Setting
	Last    []Entry
}

// NewConversation starts a conversation on a provider's session, whose summarizer's faults it takes on.
func NewConversation(provider *simulator.Provider, counter *Counter, orders SummaryOrders) Conversation {
	return Conversation{tree: newMessageTree(provider, PrefixID{}), counter: counter, Orders: orders}
}

// Delivery is where, when and why a request is sent.
type Delivery struct {
	Purpose metrics.Purpose
	// Route is the agent's, also for a summary.
	Route    *simulator.Route
	At       time.Duration
	LongLife bool
}

// Destination is the route that serves the request.
func (d *Delivery) Destination() *simulator.Route {
	if d.Purpose == metrics.Summary {
		return d.Route.SummaryRoute()
	}
	return d.Route
}

// Exchange is a request's outcome, ready for the scorer once its Usage.Output is set.
type Exchange struct {
	metrics.Exchange
	// Seen is the request's prompt, without the messages that the route truncated in silence.
	Seen Prompt
	// Before is the last accepted call before this one, and Instruction is the hash of this one's last message. Only a served call has them.
	Before      Accepted
	Instruction uint64
	// NewPrefix is set on a call whose tools or system prompt differ from the last one's, and Unmarked on one that needed a marker.
	NewPrefix, Unmarked bool
}

// Reply starts the answer to an accepted request, with the usage that it is billed for.
func (x *Exchange) Reply() *Reply {
	a := &Reply{Route: x.Route, Usage: Usage{Usage: x.Response.Usage, LongWrite: x.LongWrites}}
	if x.LongLife {
		a.Usage.LongWrite = a.Usage.CacheWrite
	}
	return a
}

// Compare counts the messages that a request shares with the start of the last accepted one.
// It reports a rewrite if any message of that one is missing or changed.
func (c *Conversation) Compare(r *Request, route *simulator.Route) (shared int, rewritten bool) {
	if !c.Served || c.Prefix.Hash != r.PrefixID().Hash {
		return 0, c.Served
	}
	shared = CommonStart(c.Last, r.Entries)
	if route.Reasoning != catalog.ReasoningTurn { // this route keeps reasoning, so a request that leaves some out is a rewrite
		for i := range shared {
			if c.Last[i].Reasoning > 0 && c.Last[i].Thinking.Present && !r.Entries[i].Thinking.Present {
				return i, true
			}
		}
	}
	return shared, shared < len(c.Last)
}

// Send passes a request that Answer has checked to the simulator. The exchange is never nil.
func (c *Conversation) Send(r *Request, d Delivery) (*Exchange, *Failure) {
	route := d.Destination()
	if r.Management.Truncate {
		truncating := *route
		truncating.Limit = catalog.LimitTruncate
		truncating.Window = route.MaxPrompt(r.MaxTokens)
		route = &truncating
	}
	sent := simulator.Request{
		At: d.At, Output: r.MaxTokens, Paired: true, NotAgentCall: d.Purpose != metrics.Call,
		MayCall: len(r.Tools) > 0 && r.Choice != "none" && !r.ForcesCall(), ByProvider: r.ProviderSummarizes(),
		LongLife: (d.LongLife || r.LongLife) && route.Cache.LongLifetime > 0,
	}
	tree, history := c.place(r, d.Purpose, &sent)
	sent.Prompt = tree.spans(history)
	if r.UsesMarkers(route) {
		sent.Boundaries = r.boundaries(route)
	}
	if !sent.Bare {
		tree.provider.OverrideCache(c.Override)
	}

	x := &Exchange{Exchange: metrics.Exchange{Purpose: d.Purpose, Route: d.Destination(), LongLife: sent.LongLife}, Seen: r.Prompt}
	if f := x.deliver(tree.provider, d.Route, route, &sent); f != nil {
		return x, f
	}
	if dropped := countMessages(sent.Prompt) - countMessages(x.Response.Seen); dropped > 0 {
		x.Seen.Entries = r.Entries[dropped:]
	}
	if usage := &x.Response.Usage; sent.Bare && !r.Breakpoints && route.WritesUnasked(usage.Prompt) {
		usage.CacheWrite = usage.Prompt
	}
	if sent.Boundaries != nil {
		x.Unmarked = r.Markers == 0 && d.Purpose == metrics.Call
		x.LongLife = x.LongLife && r.LongLife && x.Response.LongWrite == x.Response.Usage.CacheWrite
		if !x.LongLife {
			x.LongWrites = x.Response.LongWrite
		}
	}
	if !sent.Bare {
		c.Override = simulator.CacheOverride{}
		c.adopt(tree)
	}
	if d.Purpose == metrics.Call || d.Purpose == metrics.Upkeep {
		tree.accept(route, r.Entries, &sent, x.Response.Miss)
	}
	if d.Purpose == metrics.Call {
		c.acceptCall(r, x)
	}
	return x, nil
}

func countMessages(spans estimator.Prompt) (n int) {
	for _, span := range spans {
		n += span.To - span.From
	}
	return n
}

// place chooses the log for a request, and returns the messages to enter there.
// A summary or side request uses the conversation's cache only if it repeats the agent's own start.
func (c *Conversation) place(r *Request, purpose metrics.Purpose, sent *simulator.Request) (*messageTree, []Entry) {
	prefix, history := r.PrefixID(), r.Entries
	if purpose == metrics.Summary {
		if n := len(history); n > 0 && !r.ProviderSummarizes() {
			history = history[:n-1]
			sent.Extra = r.Entries[n-1].Size
		}
		sent.Extra = max(1, sent.Extra) // 0 would stand for a replay's instruction
	}
	if purpose == metrics.Summary || purpose == metrics.Side {
		// Without a prefix to go by, the oldest messages sent for a summary would pass for the agent's
		// own prompt. So such a request reads the cache only if it repeats the whole of the last call.
		live := prefix.Size > 0 || CommonStart(c.Last, history) == len(c.Last)
		if !c.Served || c.Prefix != prefix || !live {
			sent.Bare = true
			sent.Extra += prefix.Size
			return newMessageTree(c.tree.provider, PrefixID{}), history
		}
	}
	for _, tree := range []*messageTree{c.tree, c.former} {
		if tree != nil && tree.prefix == r.cacheID() {
			return tree, history
		}
	}
	return newMessageTree(c.tree.provider, r.cacheID()), history
}

func (c *Conversation) adopt(tree *messageTree) {
	if tree != c.tree {
		c.former, c.tree = c.tree, tree
	}
}

// deliver hands a request to the simulator. agent is the agent's route, and route the one that serves this request.
func (x *Exchange) deliver(provider *simulator.Provider, agent, route *simulator.Route, sent *simulator.Request) *Failure {
	var response simulator.Response
	x.Response = &response
	if x.Purpose == metrics.Call {
		if err := provider.Throttle(agent, sent.At); err != nil {
			x.Failed, response.Size = true, provider.Sizes().Prompt(sent.Prompt)
			return &Failure{Status: http.StatusTooManyRequests, Message: err.Error(), Code: "rate_limit_exceeded", Scored: true}
		}
	}
	if x.Purpose == metrics.Summary {
		withSummarizer := *agent
		withSummarizer.Summarizer = route
		var err error
		if response, err = provider.Summarize(&withSummarizer, *sent); err != nil {
			x.Failed = true
			return Fail(http.StatusInternalServerError, "%v, as its route asks", err)
		}
	} else {
		response = provider.Send(route, *sent)
	}
	if response.Rejection != nil {
		return overflowed(response.Rejection, route)
	}
	return nil
}

func (c *Conversation) acceptCall(r *Request, x *Exchange) {
	prefix, response := r.PrefixID(), x.Response
	_, response.Rewritten = c.Compare(r, x.Route)
	x.NewPrefix = c.Served && c.Prefix.Hash != prefix.Hash
	switch {
	case !c.Served && response.Miss == cachemiss.Expired: // what expired was another conversation's
		response.Miss = cachemiss.First
	case c.Served && response.Miss == cachemiss.First && (x.NewPrefix || r.Setting != c.Setting):
		response.Miss = cachemiss.Rewrite
	case !response.Rewritten && response.Miss == cachemiss.Rewrite && c.shrank(r):
		response.Miss = cachemiss.Shrink
	}
	x.Before, x.Instruction = c.Accepted, r.LastSaid().Hash
	c.Accepted = Accepted{Served: true, Prefix: prefix, Setting: r.Setting, Last: r.Entries}
}

// shrank reports whether the messages of the last request weigh less in one that extends it.
func (c *Conversation) shrank(r *Request) bool {
	return TotalSize(r.Entries[:len(c.Last)]) < TotalSize(c.Last)
}

// InheritCache caches a request's prefix and some of its entries, as another conversation's last request did.
// The other's clock is ahead of this one's by some time.
func (c *Conversation) InheritCache(source *Conversation, ahead time.Duration, r *Request, route *simulator.Route, entries []Entry) {
	if r.UsesMarkers(route) {
		c.tree.provider.InheritMarked(source.tree.provider, r.boundaries(route), ahead)
		return
	}
	if source.tree.route == nil || source.tree.prefix != r.cacheID() {
		return
	}
	c.tree = newMessageTree(c.tree.provider, r.cacheID())
	request := source.tree.sent
	request.Prompt = c.tree.spans(entries)
	request.At -= ahead
	request.NotAgentCall = true
	c.tree.provider.Send(source.tree.route, request)
}

// Prune forgets history that was rewritten, once there is much of it.
func (c *Conversation) Prune() { c.tree = c.tree.pruned() }

// Memory is how much the conversation remembers, in messages.
func (c *Conversation) Memory() int {
	return c.tree.load() + c.former.load() + c.tree.provider.MarkedEntries()
}
