package simulator

import (
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/staged"
)

// Provider serves one session. It knows the true size of each message, and
// derives all else from the prompts that it is sent. It is not safe for concurrent use.
type Provider struct {
	sizes estimator.Sizes
	// reasoning lists the messages that still hold some, in order.
	reasoning []reasoning

	// served counts the accepted agent requests. last is the latest of them, and model is where it went.
	served int
	last   estimator.Prompt
	model  string
	// lastSize is that of its spans, which holds while Sizes.Resizes is lastResizes.
	lastSize, lastResizes int

	caches []cache
	// override applies to the next request that uses a cache.
	override CacheOverride
	// changes is what no cache has been told of yet, and unmarked is CacheOverride.Unmarked.
	changes  []change
	unmarked int

	session *sessionState
	// expectedCalls is room for the lists that grow with each call.
	expectedCalls int
}

// sessionState is what a provider shares with its siblings.
type sessionState struct {
	markers markerCache
	// seed makes the summarizer's faults repeatable.
	seed uint64
	// requests counts the summary requests, and summaries those that went well.
	requests, summaries int
	// faults counts the requests that have met a staged fault.
	faults int
}

// Request is one request to the provider.
type Request struct {
	Prompt estimator.Prompt
	// WithoutThinking is the replies that the client sends without their reasoning, from now on.
	WithoutThinking estimator.Ranges
	// At is the time since the session began.
	At time.Duration
	// Output is the most output that the request asks for.
	Output int
	// LongLife asks for the cache's long lifetime.
	LongLife bool
	// NotAgentCall marks a summary request, a side request or cache upkeep. The next call is not compared with it.
	NotAgentCall bool
	// Upkeep marks a request between two calls. The only eviction that it meets is that of a cache which was idle for long.
	Upkeep bool
	// Bare leaves out the fixed prefix, and does not use the cache.
	Bare bool
	// Paired says that the caller has matched tool calls and results and checked the roles itself, so the log's order is not consulted.
	Paired bool
	// Extra is the tokens of an instruction that follows the prompt.
	Extra int
	// MayCall is set on a summary request that lets the model call a tool, and ByProvider on one for the provider's own compaction.
	MayCall, ByProvider bool
	// Restored is the tokens that the agent will add to the summary that this request gets.
	Restored int
	// Boundaries are those of a real request, up to its last cache marker. Unless they are nil,
	// the markers decide what is cached, in place of the route's mechanism. An empty list caches nothing.
	Boundaries []Boundary
}

// Response is the provider's answer.
type Response struct {
	// Size is the true size of the request.
	Size int
	// Rejection is set if it was refused. Nothing else then is.
	Rejection *Rejection
	// Usage has no Output: the reply is the caller's.
	Usage estimator.Usage
	// LongWrite is the part of Usage.CacheWrite that markers stored with the long lifetime.
	LongWrite int
	// Seen is the prompt that the model read. It is the request's, unless the route truncated it in silence.
	Seen estimator.Prompt
	// Rewritten is set when an agent request does not extend the last accepted one.
	Rewritten bool
	// Miss is why the cache held less than the last request, if it did.
	Miss cachemiss.Cause
	// Fault is what is wrong with the answer to a summary request, where an audit has staged that.
	Fault staged.Fault
}

// NewProvider starts a session whose system prompt and tools have the given size.
// log is the messages that will be appended, if known. The seed varies the summarizer's faults between sessions.
func NewProvider(prefix int, log []estimator.Measure, seed uint64) *Provider {
	p := &Provider{session: &sessionState{seed: seed}, expectedCalls: len(log) / 2}
	p.sizes.Prefix = prefix
	p.sizes.Expect(log)
	return p
}

// Sibling starts an empty log and a cold cache for the same session, whose summarizer and marked entries carry on.
func (p *Provider) Sibling(prefix int) *Provider {
	sibling := NewProvider(prefix, nil, 0)
	sibling.session = p.session
	return sibling
}

// Fork makes another provider go on from here on its own, and uses that one's memory again.
func (p *Provider) Fork(fork *Provider) {
	spare := *fork
	*fork = *p
	fork.sizes, fork.last, fork.changes = spare.sizes, slices.Clone(p.last), append(spare.changes[:0], p.changes...)
	p.sizes.CopyTo(&fork.sizes)
	fork.reasoning = append(spare.reasoning[:0], p.reasoning...)
	fork.caches = slices.Clone(p.caches)
	for i := range fork.caches {
		var checkpoints []checkpoint
		if i < len(spare.caches) {
			checkpoints = spare.caches[i].checkpoints[:0]
		}
		c := &fork.caches[i]
		c.prompt, c.checkpoints = slices.Clone(c.prompt), append(checkpoints, c.checkpoints...)
	}
	fork.session = new(*p.session)
	fork.session.markers.entries = maps.Clone(p.session.markers.entries)
}

// Sizes returns the true sizes, which change as the session goes on. They must not be written to.
func (p *Provider) Sizes() *estimator.Sizes { return &p.sizes }

// Append adds the next message of the log, with its true size and the part of that which is reasoning.
func (p *Provider) Append(m estimator.Measure, size, reasoningTokens int) {
	p.noteReasoning(reasoningTokens)
	p.sizes.Append(m, size)
}

// AppendExpected is Append for the next message of the log that NewProvider was given.
func (p *Provider) AppendExpected(size, reasoningTokens int) {
	p.noteReasoning(reasoningTokens)
	p.sizes.AppendExpected(size)
}

// AddSummary records the size of a summary that was written elsewhere, and returns its handle.
func (p *Provider) AddSummary(size int) int { return p.sizes.AddSummary(size) }

// Shrink takes tokens from the messages before the given one, newest first and never below zero.
func (p *Provider) Shrink(tokens, before int) {
	first := before
	for first > 0 && p.sizes.Range(first, before) < tokens {
		first--
	}
	left := max(0, p.sizes.Range(first, before)-tokens)
	for i := first; i < before; i++ {
		p.changes = append(p.changes, change{i, cachemiss.Shrink})
	}
	p.sizes.Resize(first, func(i, size int) int {
		switch {
		case i >= before:
			return size
		case i == first:
			return left
		default:
			return 0
		}
	})
}

// Fits reports whether an agent request with this prompt would be served whole.
func (p *Provider) Fits(route *Route, prompt estimator.Prompt) bool {
	return p.sizes.Prompt(prompt) <= route.MaxPrompt(route.Reserve)
}

// Send makes a request. A rejected one is not billed and leaves the cache alone.
func (p *Provider) Send(route *Route, request Request) (response Response) {
	p.Answer(route, &request, &response)
	return response
}

// Answer is Send with no copies, for a caller that makes millions of requests. It writes over response, and may change request.
func (p *Provider) Answer(route *Route, request *Request, response *Response) {
	*response = Response{}
	sent, fixed := request.Prompt, request.Extra
	var history historyCheck
	if !request.Bare {
		fixed += p.sizes.Prefix
		history = p.checkHistory(route, request)
	}
	size := fixed + p.weigh(sent, history.extends)
	response.Size = size
	if rejection := p.checkForm(route, request, history); rejection != nil {
		response.Rejection = rejection
		return
	}
	if room := route.MaxPrompt(request.Output); size > room {
		if route.Limit == catalog.LimitTruncate {
			request.Prompt = p.truncate(sent, room-fixed)
			size = fixed + p.sizes.Spans(request.Prompt)
		}
		if size > room {
			response.Rejection = overflow(route, response.Size, request.Output)
			return
		}
	}
	response.Usage.Prompt, response.Seen = size, request.Prompt
	response.Rewritten = history.rewritten && !request.NotAgentCall
	if request.Boundaries != nil {
		p.useMarkers(route, request, response)
	} else if !request.Bare {
		p.useCache(route, request, response, history.extends)
	}
	if !request.NotAgentCall {
		follow(&p.last, sent, history.extends)
		p.lastSize, p.lastResizes = response.Size-fixed, p.sizes.Resizes()
		p.model = route.Name
		p.served++
	}
}

// checkForm returns the rejection of a request for anything but its size, or nil.
func (p *Provider) checkForm(route *Route, request *Request, history historyCheck) *Rejection {
	if !request.Bare && !request.Paired {
		if !p.paired(request.Prompt, history.extends) {
			return &Rejection{Unpaired: true, route: route}
		}
		if history.rewritten || request.Extra > 0 {
			if rejection := p.checkOrder(route, request); rejection != nil {
				return rejection
			}
		}
	}
	if history.staleThinking {
		return &Rejection{StaleThinking: true, route: route}
	}
	return nil
}

// weigh is the size of a prompt's spans. Of one that extends the last agent request, only the end need be weighed.
func (p *Provider) weigh(prompt estimator.Prompt, extends bool) int {
	if end := len(prompt) - 1; extends && prompt[end].Form == estimator.Whole && p.sizes.Resizes() == p.lastResizes {
		return p.lastSize + p.sizes.Range(p.last[end].To, prompt[end].To)
	}
	return p.sizes.Spans(prompt)
}

// historyCheck is how a request stands to the last accepted agent request.
type historyCheck struct {
	// extends is set when only the end of its last span has moved, and rewritten when it does not repeat all of that request.
	extends, rewritten bool
	staleThinking      bool
}

// checkHistory also takes out the reasoning that the client or the route drops.
func (p *Provider) checkHistory(route *Route, request *Request) historyCheck {
	for _, replies := range request.WithoutThinking {
		p.dropReasoning(replies.From, replies.To)
	}
	if request.Prompt.Extends(p.last) {
		return historyCheck{extends: true}
	}
	shared := p.shared(p.last, request.Prompt, math.MaxInt)
	if shared.whole {
		return historyCheck{}
	}
	return historyCheck{rewritten: true, staleThinking: !p.admitReasoning(route, request.Prompt, shared.next)}
}

// follow makes a copy of an earlier prompt into one of the next. Nearly always, only the end of its last span has moved.
func follow(earlier *estimator.Prompt, next estimator.Prompt, extends bool) {
	if last := len(next) - 1; extends {
		(*earlier)[last].To = next[last].To
	} else {
		*earlier = append((*earlier)[:0], next...)
	}
}

// paired reports whether every tool result is with its call. Within a span they are, as in the log.
// Of a prompt that extends an accepted one, only the end is new.
func (p *Provider) paired(prompt estimator.Prompt, extends bool) bool {
	if extends && prompt[len(prompt)-1].Complete() {
		return !p.awaitsResult(prompt[len(prompt)-1].To)
	}
	next := 0
	for i := range prompt {
		span := &prompt[i]
		if !span.Complete() {
			continue
		}
		if span.From != next && (p.awaitsResult(next) || p.awaitsResult(span.From)) {
			return false
		}
		next = span.To
	}
	return !p.awaitsResult(next)
}

// awaitsResult reports whether a tool result at or after message i answers a call before it.
func (p *Provider) awaitsResult(i int) bool {
	if i == 0 {
		return false
	}
	for ; i < p.sizes.Len(); i++ {
		if role := p.role(i); role == estimator.Tool || role == estimator.Assistant {
			return role == estimator.Tool
		}
	}
	return false
}

func (p *Provider) role(i int) estimator.Role { return p.sizes.Measures()[i].Role }

// truncate drops the oldest messages until the rest fit in room, but never the last one.
func (p *Provider) truncate(prompt estimator.Prompt, room int) estimator.Prompt {
	if len(prompt) == 0 {
		return prompt
	}
	end := prompt[len(prompt)-1].To
	from := sort.Search(end-1, func(from int) bool { return p.sizes.Spans(prompt.Slice(from, end)) <= room })
	return prompt.Slice(from, end)
}
