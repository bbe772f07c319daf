package play

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// WeighSummary gives a summary by the provider the weight of its filler.
func (p *Player) WeighSummary(summary []provider.Entry) { p.weigh(summary) }

// Weigh gives a request that is only counted the weight of its filler.
func (p *Player) Weigh(r *provider.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.weighRequest(r)
}

func (p *Player) weighRequest(r *provider.Request) {
	if p.playedTool(r) != nil {
		p.shiftPrefix(r.Prefix)
	}
	p.weigh(r.Prefix)
	p.weigh(r.Entries)
}

// playedTool is the tool that replies call, if the request offers it.
func (p *Player) playedTool(r *provider.Request) *provider.Tool {
	i := slices.IndexFunc(r.Tools, func(t provider.Tool) bool { return t.Name == p.options.Tool })
	if i < 0 {
		i = slices.IndexFunc(r.Tools, func(t provider.Tool) bool { return p.counter.IsPlayedTool(t.Name) })
	}
	if i < 0 {
		return nil
	}
	return &r.Tools[i]
}

// Answer serves a request of the agent.
func (p *Player) Answer(r *provider.Request) (*provider.Reply, *provider.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offersTool := p.playedTool(r) != nil
	p.sawTool = p.sawTool || offersTool
	if offersTool && !p.prefixKnown {
		p.learnPrefix(&r.Prompt)
	}
	p.settlePendingCall(r, offersTool)
	if p.isDue() {
		p.advance(p.steps[p.cursor].call)
		p.begin()
	}
	p.weighRequest(r)
	if r.Kind == "" {
		r.Kind = p.clues(r, offersTool).Kind()
	}

	a, f := p.serve(r)
	if f != nil {
		p.rejected = p.rejected || f.Scored || f.Status >= http.StatusInternalServerError
		return nil, f
	}
	p.replies++
	a.ID = "play_" + strconv.Itoa(p.replies)
	a.Created = time.Now()
	return a, nil
}

// isDue reports whether the agent has what it needs for the next recorded call.
func (p *Player) isDue() bool { return p.due && !p.over && p.cursor < len(p.steps) }

// begin starts to score the next recorded call.
func (p *Player) begin() {
	if p.begun <= p.nextCall {
		p.begun = p.nextCall + 1
		p.scorer.Begin(p.nextCall)
		p.Override = p.session.Override(p.nextCall)
	}
}

// deliveryNow is how a request goes out. It has the time of the call that is due, never that of the clock.
// What an agent sends between its runs goes out at the time of the last call, before the user's pause.
func (p *Player) deliveryNow(r *provider.Request, purpose metrics.Purpose) provider.Delivery {
	call := max(0, p.nextCall-1)
	if p.isDue() {
		call = p.nextCall
	}
	route := p.session.Route(call)
	return provider.Delivery{
		Purpose: purpose, Route: route, At: p.session.Calls[call].At,
		LongLife: p.session.LongLife(call) && !r.UsesMarkers(route),
	}
}

func (p *Player) serve(r *provider.Request) (*provider.Reply, *provider.Failure) {
	purpose := provider.Purposes[r.Kind]
	if r.Kind == provider.AgentKind && !p.isDue() {
		purpose = metrics.Side
	}
	d := p.deliveryNow(r, purpose)
	if purpose == metrics.Call {
		if shared, rewritten := p.Compare(r, d.Route); rewritten {
			p.unbind(d.Route, r.Entries[shared:])
		}
	}
	return p.Conversation.Answer(r, d, p)
}

// Call answers an agent request with the next recorded reply.
func (p *Player) Call(r *provider.Request, d provider.Delivery) (*provider.Reply, *provider.Failure) {
	st := &p.steps[p.cursor]
	if st.inherited { // it was paid for in another session, so it only has to reach the agent
		p.noteHistory(r.Prompt, r.Size(), st)
		a := &provider.Reply{Route: p.session.Route(st.call)}
		a.Usage.Prompt = r.Size()
		a.Usage.Output = p.session.Messages[st.reply].Size
		return p.recordedReply(r, a), nil
	}

	if p.nextCall == st.call && p.mayBeSummary(r) {
		return p.deferCall(r, d)
	}
	p.noteHistory(r.Prompt, r.Size(), st)
	// A recorded call that got no reply cannot be put to the agent. It is billed as this request, sent once more.
	var x *provider.Exchange
	for ; p.nextCall <= st.call; p.nextCall++ {
		p.begin()
		var f *provider.Failure
		if x, f = p.Send(r, p.deliveryNow(r, metrics.Call)); f != nil {
			p.Reject(r, x)
			return nil, f
		}
		p.scoreServed(x)
	}
	return p.recordedReply(r, x.Reply()), nil
}

// noteHistory counts what the agent did to its history before a step, whose prompt has the given size.
// It compacted if any recorded text has gone since its last request, or a new summary has come. It also compacted
// if it cut a new tool result that would not have fitted. To cut one that would have fitted is only a cap on results.
func (p *Player) noteHistory(prompt provider.Prompt, size int, st *step) {
	held := p.keptBytes(prompt)
	compacted := false
	for id, bytes := range held {
		if p.isRecorded(id) {
			compacted = compacted || id < len(p.held) && bytes < p.held[id]
		} else {
			compacted = compacted || bytes > 0 && !p.held.has(id)
		}
	}
	p.scorePending(held, false)
	cut, cutTokens := false, 0
	for _, id := range st.lead {
		if text := &p.texts[id]; (held[id] < text.length || text.length == 0) && !p.retry && p.session.Messages[id].Role == estimator.Tool {
			whole, _ := p.sizeOf(id)
			cut = true
			p.notes[cutResults]++
			cutTokens += whole - whole*held[id]/max(1, text.length)
		}
	}
	route := p.session.Route(st.call)
	if compacted || cut && size+cutTokens+route.Reserve > route.ConfiguredWindow {
		p.scorer.Compacted()
	}
	p.held = held
}

// scoreServed scores an accepted request as the next recorded call.
func (p *Player) scoreServed(x *provider.Exchange) {
	x.Retry = p.retry
	x.Response.Usage.Output = p.session.Output(p.nextCall)
	p.scorer.Score(&x.Exchange, p.heldSpans(p.keptBytes(x.Seen), p.nextCall))
	if x.Unmarked {
		p.notes[unmarkedCalls]++
	}
	p.rejected = false
	p.retry = false
}

// Reject scores a request that was refused, or that failed.
func (p *Player) Reject(r *provider.Request, x *provider.Exchange) {
	if x.Purpose != metrics.Call {
		p.hold(x, r.Kind == provider.SummaryKind)
		return
	}
	x.Retry = p.retry
	p.scorer.Score(&x.Exchange, nil)
	p.retry = true
}

// recordedReply fills in the reply of the next step, and moves on. It has a tool call for each result that follows it.
func (p *Player) recordedReply(r *provider.Request, a *provider.Reply) *provider.Reply {
	id := p.steps[p.cursor].reply
	p.cursor++
	p.due = false

	callBytes := 0
	if offered := p.playedTool(r); offered != nil && p.cursor < len(p.steps) {
		for _, messages := range p.steps[p.cursor].results {
			p.issued[messages[0]] = messages
			call := provider.ToolCall{Tool: *offered, ID: "step_" + strconv.Itoa(messages[0]), Arguments: p.arguments(offered, messages[0])}
			callBytes += len(call.Name) + len(call.Arguments)
			a.Calls = append(a.Calls, call)
			a.End = provider.EndCall
		}
	}
	a.Text = p.message(id, callBytes)
	a.Usage.Reasoning = min(a.Usage.Output, p.session.Messages[id].Reasoning)
	if r.Thinks && a.Usage.Reasoning > 0 {
		a.Signature = provider.Sign(r.BoundTo, 0) // its size is the recording's to say
		p.texts[id].thought = true
	}
	return a
}

// arguments are those of the call that fetches a result.
func (p *Player) arguments(offered *provider.Tool, id int) string {
	digits := strconv.Itoa(id)
	_, isNumber := filler.Sample(offered.Schema.Child("properties").Child("id")).(float64)
	switch {
	case p.options.Arguments != "":
		return strings.ReplaceAll(p.options.Arguments, "{id}", digits)
	case offered.Freeform:
		return digits
	case isNumber:
		return `{"id":` + digits + `}`
	default:
		return `{"id":"` + digits + `"}`
	}
}

// briefReply ends a run that the recording does not have. It weighs briefTokens.
const briefReply, briefTokens = "Done.", 2

// answerBriefly answers a call that the recording lacks, or a request that only keeps the cache warm. Both are billed.
func (p *Player) answerBriefly(r *provider.Request, x *provider.Exchange) *provider.Reply {
	a := x.Reply()
	a.Text, a.Usage.Output = briefReply, briefTokens
	if r.Kind == provider.UpkeepKind {
		a.Cut(min(r.MaxTokens, 1), provider.EndMaxTokens)
		a.Text = briefReply[:a.Usage.Output]
		x.Idle = true
	} else {
		p.notes[extraCalls]++
	}
	x.Response.Usage.Output = a.Usage.Output
	p.scorer.Score(&x.Exchange, nil)
	return a
}
