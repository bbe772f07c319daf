// Package provider checks, caches and bills the requests of a real agent, through package simulator.
// It knows no wire format, and remembers each message only as a hash and a size.
//
// A backend gives each request to [Conversation.Answer], and supplies the text of the reply.
package provider

import (
	"net/http"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// Conversation sends the requests of one agent through the simulator. It works on sizes and hashes alone.
type Conversation struct {
	Accepted
	// tree has the current prefix, and former the one before, to which an agent may return.
	tree, former *messageTree
	markers      markerCache
	// Override applies to the next request that uses the cache.
	Override simulator.CacheOverride
}

// Accepted is the last agent request that was served.
type Accepted struct {
	Served bool
	Prefix prefixID
	Last   []Entry
}

// NewConversation starts one whose summarizer has the faults of a provider's.
func NewConversation(provider *simulator.Provider) Conversation {
	return Conversation{tree: newMessageTree(provider, prefixID{})}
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
	// Seen is the messages that the model read. They are the request's, unless the route truncated it in silence.
	Seen []Entry
	// NewPrefix is set on a call whose tools or system prompt differ from the last one's, and Unmarked on one that needed a marker.
	NewPrefix, Unmarked bool
}

func (x *Exchange) Usage() Usage {
	u := Usage{Usage: x.Response.Usage, LongWrite: x.LongWrites}
	if x.LongLife {
		u.LongWrite = u.CacheWrite
	}
	return u
}

// Compare counts the messages with which a request repeats the last accepted one, and reports whether they are not all of them.
func (c *Conversation) Compare(r *Request, route *simulator.Route) (shared int, rewritten bool) {
	if !c.Served || c.Prefix.Hash != r.PrefixID().Hash {
		return 0, c.Served
	}
	shared = CommonStart(c.Last, r.Entries)
	if route.Reasoning != catalog.ReasoningTurn { // where it would stay, to take reasoning out is a rewrite
		for i := range shared {
			if c.Last[i].Reasoning > 0 && c.Last[i].Thinking.Present && !r.Entries[i].Thinking.Present {
				return i, true
			}
		}
	}
	return shared, shared < len(c.Last)
}

// Send makes a prepared request. The exchange is never nil.
func (c *Conversation) Send(r *Request, d Delivery) (*Exchange, *Failure) {
	route := d.Destination()
	if r.Management.Truncate {
		truncating := *route
		truncating.Limit = catalog.LimitTruncate
		truncating.Window = route.MaxPrompt(r.MaxTokens)
		route = &truncating
	}
	sent := simulator.Request{
		At: d.At, Output: r.MaxTokens, Paired: true, Aside: d.Purpose != metrics.Call,
		LongLife: (d.LongLife || r.LongLife) && route.Cache.LongLifetime > 0,
	}
	tree, history := c.place(r, d.Purpose, &sent)
	sent.Prompt = tree.spans(history)
	var boundaries []boundary
	if r.UsesMarkers(route) {
		boundaries = r.boundaries(route)
		sent.Marked = c.markers.lookup(route, boundaries, d.At)
	}
	if !sent.Bare {
		tree.provider.OverrideCache(c.Override)
	}

	x := &Exchange{Exchange: metrics.Exchange{Purpose: d.Purpose, Route: d.Destination(), LongLife: sent.LongLife}}
	if f := x.deliver(tree.provider, d.Route, route, &sent); f != nil {
		return x, f
	}
	x.Seen = r.Entries
	if dropped := countMessages(sent.Prompt) - countMessages(x.Response.Seen); dropped > 0 {
		x.Seen = r.Entries[dropped:]
	}
	if sent.Marked != nil {
		c.storeMarked(r, x, &sent, boundaries)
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
		if n := len(history); n > 0 && !r.Management.CompactNow && !r.NeedsCompaction() {
			history = history[:n-1]
			sent.Extra = r.Entries[n-1].Size
		}
		sent.Extra = max(1, sent.Extra) // 0 would stand for a replay's instruction
	}
	if purpose == metrics.Summary || purpose == metrics.Side {
		// With no prefix, a span to be folded starts as the prompt does. Only the whole prompt is then known to be live.
		live := prefix.Size > 0 || CommonStart(c.Last, history) == len(c.Last)
		if !c.Served || c.Prefix != prefix || !live {
			sent.Bare = true
			sent.Extra += prefix.Size
			return newMessageTree(c.tree.provider, prefixID{}), history
		}
	}
	for _, tree := range []*messageTree{c.tree, c.former} {
		if tree != nil && tree.prefix == prefix {
			return tree, history
		}
	}
	return newMessageTree(c.tree.provider, prefix), history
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

// storeMarked leaves an accepted request in the marker cache, and settles what it wrote.
func (c *Conversation) storeMarked(r *Request, x *Exchange, sent *simulator.Request, boundaries []boundary) {
	u := &x.Response.Usage
	if sent.Bare { // the simulator gives it no cache, but its markers are billed like any others
		u.CacheRead = sent.Marked.Read
		if x.Route.ChargesWrites() {
			u.CacheWrite = sent.Marked.Stored - u.CacheRead
		}
	} else if n := len(boundaries); n > 0 {
		c.markers.last = boundaries[n-1]
		c.markers.model = x.Route.Name
	}
	long := min(u.CacheWrite, c.markers.store(x.Route, boundaries, sent.At, u.CacheRead))
	x.LongLife = r.LongLife && long == u.CacheWrite && x.Route.Cache.LongLifetime > 0
	if !x.LongLife {
		x.LongWrites = long
	}
	x.Unmarked = r.Markers == 0 && x.Purpose == metrics.Call
}

func (c *Conversation) acceptCall(r *Request, x *Exchange) {
	prefix, response := r.PrefixID(), x.Response
	_, response.Rewritten = c.Compare(r, x.Route)
	x.NewPrefix = c.Served && c.Prefix.Hash != prefix.Hash
	switch {
	case !c.Served && response.Miss == simulator.MissExpired: // what expired was another conversation's
		response.Miss = simulator.MissFirst
	case x.NewPrefix && response.Miss == simulator.MissFirst:
		response.Miss = simulator.MissRewrite
	case !response.Rewritten && response.Miss == simulator.MissRewrite && c.shrank(r):
		response.Miss = simulator.MissShrink
	}
	c.Accepted = Accepted{Served: true, Prefix: prefix, Last: r.Entries}
}

// shrank reports whether the messages of the last request weigh less in one that extends it.
func (c *Conversation) shrank(r *Request) bool {
	return TotalSize(r.Entries[:len(c.Last)]) < TotalSize(c.Last)
}

// InheritCache caches a request's prefix and some of its entries, as another conversation's last request did.
// The other's clock is ahead of this one's by some time.
func (c *Conversation) InheritCache(source *Conversation, ahead time.Duration, r *Request, route *simulator.Route, entries []Entry) {
	if r.UsesMarkers(route) {
		c.markers.inherit(&source.markers, r.boundaries(route), ahead)
		return
	}
	if source.tree.route == nil || source.tree.prefix != r.PrefixID() {
		return
	}
	c.tree = newMessageTree(c.tree.provider, r.PrefixID())
	request := source.tree.sent
	request.Prompt = c.tree.spans(entries)
	request.At -= ahead
	request.Aside = true
	c.tree.provider.Send(source.tree.route, request)
}

// Prune forgets history that was rewritten, once there is much of it.
func (c *Conversation) Prune() { c.tree = c.tree.pruned() }

// Memory is how much the conversation remembers, in messages.
func (c *Conversation) Memory() int { return c.tree.load() + c.former.load() + len(c.markers.entries) }
