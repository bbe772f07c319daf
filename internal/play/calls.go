package play

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/staged"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// WeighSummary gives a summary by the provider the weight of its filler.
func (p *Player) WeighSummary(summary []provider.Entry) { p.weigh(summary) }

// weighCounted gives a request that is only counted the weight of its filler.
func (p *Player) weighCounted(r *provider.Request) {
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

// answerRequest serves a request of the agent.
func (p *Player) answerRequest(r *provider.Request) (*provider.Reply, *provider.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ranAway {
		return nil, runawayFailure()
	}
	p.scorer.Agent.API = string(r.API)
	cursor := p.cursor
	a, f := p.respond(r)
	switch {
	case p.cursor > cursor:
		p.requests++
	case r.Kind != provider.UpkeepKind && (f == nil || f.Scored || f.Status != http.StatusBadRequest): // countInvalid counts the others
		p.countRequest(f != nil || r.Kind == provider.SummaryKind)
	}
	switch {
	case f == nil:
		p.replies++
		a.ID = "play_" + strconv.Itoa(p.replies)
		a.Created = time.Now()
		if usage := p.session.Route(0).Faults.Staged.Usage; usage != staged.TrueUsage {
			a.Usage = provider.Usage{Usage: usage.Report(a.Usage.Usage)}
		}
	case f.Rule != "":
		p.noteInvalid(f)
	default:
		p.rejected = p.rejected || f.Scored || f.Status >= http.StatusInternalServerError
	}
	return a, f
}

func (p *Player) respond(r *provider.Request) (*provider.Reply, *provider.Failure) {
	offersTool := p.playedTool(r) != nil
	if offersTool && !p.sawTool {
		p.sawTool = true
		p.learnPrefix(&r.Prompt)
	}
	if p.isResent(r) {
		p.confirmCall()
		p.weighRequest(r)
		return p.answerAgain(r)
	}
	p.settlePendingCall(r, offersTool)
	if p.isDue() {
		p.advance(p.steps[p.cursor].call)
		p.begin()
	}
	p.weighRequest(r)
	if r.Kind == "" && p.resumesSummary(r) {
		r.Kind = provider.SummaryKind
	} else if r.Kind == "" {
		r.Kind = p.clues(r, offersTool).Kind()
	}
	p.withoutTool = nil
	if !offersTool && p.isCallWithoutTool(r) {
		p.withoutTool = r
	}
	return p.serve(r)
}

// learnPrefix makes the agent's first request weigh at least what the recording's did. All that the agent
// says there of its own accord, in its system prompt or in messages, counts as its prefix.
func (p *Player) learnPrefix(first *provider.Prompt) {
	own := first.Size()
	p.scorer.Metrics.OwnPrefixTokens = own
	if !p.options.OwnPrefix {
		p.prefixShift = max(0, p.session.Prefix.Size-own)
	}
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
	return p.Answer(r, d, p)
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
		p.scoreServed(r, x)
	}
	return p.recordedReply(r, x.Reply()), nil
}

// noteHistory counts what the agent did to its history before a step, whose prompt has the given size.
// It compacted if any recorded text has gone since its last request, or a new summary has come. It also compacted
// if it cut a new tool result that would not have fitted. To cut one that would have fitted is only a cap on results.
func (p *Player) noteHistory(prompt provider.Prompt, size int, st *step) {
	held := p.keptBytes(prompt)
	shrank, folded := false, false
	for id, bytes := range held {
		if p.isRecorded(id) {
			shrank = shrank || id < len(p.held) && bytes < p.held[id]
		} else {
			folded = folded || bytes > 0 && !p.held.has(id)
		}
	}
	p.scorePending(held)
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
	if folded && !p.retry {
		p.causes.fold(st.call, p.scorer.Uncompacted(), route.ConfiguredWindow)
	}
	if shrank || folded || cut && size+cutTokens+route.Reserve > route.ConfiguredWindow {
		p.scorer.Compacted()
	}
	p.held = held
}

// scoreServed scores an accepted request as the next recorded call.
func (p *Player) scoreServed(r *provider.Request, x *provider.Exchange) {
	x.Retry = p.retry
	x.Response.Usage.Output = p.session.Output(p.nextCall)
	changed := ""
	if p.lastCall != nil {
		changed = r.FirstChange(p.lastCall)
		x.Response.Rewritten = x.Response.Rewritten || changed != "" && x.Response.Miss == cachemiss.Rewrite
		p.countPrefixLoss(p.lastCall, r)
	}
	if x.Response.Rewritten {
		p.scorer.Current.Changed = cmp.Or(changed, "the reasoning")
	}
	held, keptSummary := p.keptBytes(x.Seen), false
	for id, handle := range p.handles {
		if held.has(id) {
			keptSummary = true
			p.scorer.KeepOfSummary(handle, float64(held[id])/float64(p.texts[id].length))
		}
	}
	p.followStanding(r, keptSummary)
	p.scorer.Agent.Order = p.orderOf(x.Seen, p.nextCall)
	p.scorer.Score(&x.Exchange, p.heldSpans(held, p.nextCall))
	p.causes.serve(p.scorer, r, x, changed)
	p.lastCall = r
	if x.Unmarked {
		p.notes[unmarkedCalls]++
	}
	p.rejected = false
	p.retry = false
}

// Reject scores a request that was refused, or that failed.
func (p *Player) Reject(r *provider.Request, x *provider.Exchange) {
	if x.Purpose != metrics.Call {
		p.hold(r, x, r.Kind == provider.SummaryKind)
		return
	}
	switch rejection := x.Response.Rejection; {
	case rejection == nil:
	case !rejection.Overflowed(): // it was refused before it got as far as Call
		p.noteHistory(r.Prompt, r.Size(), &p.steps[p.cursor])
	case p.scorer.Current.Compactions == 0 && !p.retry:
		p.causes.overflow(p.nextCall, x.Route.MaxPrompt(r.MaxTokens))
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
	p.lastReply, p.sinceReply, p.setbacks = a, 0, 0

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
