package play

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/staged"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// pendingRequest is a request that is either for a summary or for something beside the conversation, such as a title.
// The two cannot be told apart when they arrive, so both are answered with marked filler of a summary's size.
// If that filler later appears in the agent's history, it was a summary request. It is scored once that is known.
type pendingRequest struct {
	exchange *metrics.Exchange
	// answer is the id of its filler, or noAnswer.
	answer int
	held   keptBytes
	// isSummary is set once it is known to be one.
	isSummary bool
	// order is equal for requests that ask for the same thing, and standing lists the standing messages that it shows.
	order    uint64
	standing []*standingMessage
	// call is the recorded call that was next when it was sent. cameBack is set once its answer has appeared in the history.
	call     int
	cameBack bool
}

// hold keeps a request back from the score. It has no answer yet.
func (p *Player) hold(r *provider.Request, x *provider.Exchange, isSummary bool) *pendingRequest {
	request := &pendingRequest{
		exchange: &x.Exchange, answer: noAnswer, held: p.keptBytes(x.Seen), isSummary: isSummary,
		order: p.orderIn(r), standing: p.standingIn(r), call: p.nextCall,
	}
	p.pending = append(p.pending, request)
	return request
}

// orderIn identifies what a request asks for: by a system prompt of its own, or else by its last words.
func (p *Player) orderIn(r *provider.Request) uint64 {
	const lastBytes = 60
	words := ownWords(r.System)
	if words == "" || p.lastCall != nil && slices.Equal(r.System, p.lastCall.System) {
		words = ownWords([]string{r.Instruction})
		words = words[max(0, len(words)-lastBytes):]
	}
	return hashes.Text(words)
}

const noAnswer = -1

// sideTokens is what the answer to a side request is billed as: a title, or a line of JSON.
const sideTokens = 20

// clues looks for the recording's filler in a request. One that is no call and shows any of the agent's work is sent as a
// summary request, so that it meets the summarizer's limits and faults. It is scored as one only if its answer comes back.
func (p *Player) clues(r *provider.Request, offersTool bool) provider.Clues {
	clues := provider.Clues{OnlyWarms: r.OnlyWarms(&p.Accepted), OtherSetting: !offersTool || r.Choice == "none"}
	clues.OrdersSummary = !clues.OtherSetting && p.ordersSummary(r)
	for id, bytes := range p.keptBytes(r.Prompt) {
		clues.CanSummarize = clues.CanSummarize || bytes > 0 && (!p.isRecorded(id) || p.Served && r.Schema == nil)
	}
	return clues
}

// endsInOwnWords reports whether a request ends with a user message that the agent wrote itself, since it has no filler.
func (p *Player) endsInOwnWords(r *provider.Request) bool {
	last := r.LastSaid()
	return p.cursor > 0 && last.Role == estimator.User && len(last.Pieces) == 0 && r.Instruction != emptyTurn
}

// ordersSummary reports whether a request that offers the tool is a summary request all the same.
// Agents send the live prompt with an instruction after it, so that it reads the cache.
func (p *Player) ordersSummary(r *provider.Request) bool {
	if !p.endsInOwnWords(r) {
		return p.quotesHistory(r) || p.appendsOrder(r)
	}
	if p.Orders.Match(r) {
		return true
	}
	// With a summary that no call has had yet, the words most likely tell the agent to go on from there.
	handsOver, inUserMessage := false, false
	for i := range r.Entries {
		for _, piece := range r.Entries[i].Pieces {
			if !p.isRecorded(piece.ID) && !p.held.has(piece.ID) {
				handsOver = true
				inUserMessage = inUserMessage || r.Entries[i].Role != estimator.Assistant
			}
		}
	}
	if provider.AsksForSummary(r.Instruction) {
		return !inUserMessage
	}
	if handsOver {
		return false
	}
	if !p.isDue() {
		return true
	}
	// A call would hold the turn or the results that the agent has just fetched.
	lead := p.steps[p.cursor].lead
	return len(lead) > 0 && !slices.ContainsFunc(lead, p.keptBytes(r.Prompt).has)
}

// appendsOrder reports whether the instruction was put at the end of the user's own message, as it must be where roles alternate.
func (p *Player) appendsOrder(r *provider.Request) bool {
	last := r.LastSaid()
	isSummary := func(piece filler.Piece) bool { return !p.isRecorded(piece.ID) }
	return p.Served && last.Role == estimator.User && !slices.ContainsFunc(last.Pieces, isSummary) && provider.AsksForSummary(r.Instruction)
}

// quotesHistory reports whether a request ends in a user message that has replies written out for a summarizer.
// A call may quote them too, but then it has a new summary, or has what the agent has just fetched and asks for no summary.
func (p *Player) quotesHistory(r *provider.Request) bool {
	last, held := r.LastSaid(), p.keptBytes(r.Prompt)
	isReply := func(piece filler.Piece) bool {
		return p.isRecorded(piece.ID) && p.session.Messages[piece.ID].Role == estimator.Assistant
	}
	if last.Role != estimator.User || !slices.ContainsFunc(last.Pieces, isReply) {
		return false
	}
	for id := len(p.session.Messages); id < len(held); id++ {
		if held.has(id) && !p.held.has(id) && !provider.AsksForSummary(r.Instruction) {
			return false
		}
	}
	if !p.isDue() || provider.AsksForSummary(r.Instruction) || r.BriefsSummarizer() {
		return true
	}
	lead := p.steps[p.cursor].lead
	return len(lead) > 0 && !slices.ContainsFunc(lead, held.has)
}

// Write answers an accepted request that is not a recorded call.
func (p *Player) Write(r *provider.Request, x *provider.Exchange) *provider.Reply {
	output, stated := &x.Response.Usage.Output, false
	switch {
	case x.Purpose == metrics.Summary:
		stated = r.ProviderSummarizes() || r.KindStated || provider.AsksForSummary(r.Instruction) || r.BriefsSummarizer()
	case r.Kind == provider.SideKind:
		*output = x.Route.SummaryTokens
	default:
		return p.answerBriefly(r, x)
	}
	fault, limit := x.Response.Fault, cmp.Or(r.MaxTokens, provider.MaxReplyTokens)
	bad := *output == 0 || fault != ""
	// A request that may only be for a title gets a shorter answer, and no cut one.
	if stated && !bad && !r.ProviderSummarizes() && *output > limit {
		fault = staged.Cut
	}
	*output = min(*output, limit)

	request, a := p.hold(r, x, stated || bad), x.Reply()
	p.rejected = p.rejected || *output == 0 || fault != "" // an agent may give up on such an answer
	if *output > 0 {
		request.answer, a.Text = p.answer(*output)
		a.Text = summaryFrame(r, fault).Around(a.Text)
	}
	goesOn := fault == staged.CallsTool || *output == 0 && fault == "" && p.playedTool(r) != nil && r.Choice != "none" && !r.ProviderSummarizes()
	if fault == staged.Cut { // reasoning has used up what the summary left of the output
		a.End, a.Usage.Output = provider.EndMaxTokens, max(*output, r.MaxTokens)
		a.Usage.Reasoning = a.Usage.Output - *output
	} else if goesOn {
		// A model that is offered tools has another way to write no summary: it goes on with the task.
		offered := cmp.Or(p.playedTool(r), &r.Tools[0])
		a.Calls = []provider.ToolCall{{Tool: *offered, ID: "other_" + strconv.Itoa(p.replies), Arguments: p.arguments(offered, 0)}}
		a.End = provider.EndCall
	} else if r.ForcesCall() { // the summary is then wanted as a tool's arguments
		if call, _ := r.PlanCall(""); call != nil {
			call.ID = "other_" + strconv.Itoa(len(p.texts))
			call.Arguments = filler.FrameJSON(call.Arguments).Around(a.Text)
			a.Text = ""
			a.Calls = []provider.ToolCall{*call}
			a.End = provider.EndCall
		}
	}
	return a
}

// summaryFrame is the form that the agent asked for. An answer that is cut off lacks its end, and one that calls a tool has none of it.
func summaryFrame(r *provider.Request, fault staged.Fault) filler.Frame {
	frame := r.SummaryFrame()
	switch fault {
	case staged.Cut:
		frame.Close = ""
	case staged.CallsTool:
		frame = filler.Frame{}
	default:
	}
	return frame
}

// scorePending scores the pending requests that a call shows to be summary requests. The others stay pending, since an agent
// may write a summary in the background and use it later. If a call went out without a summary, the wait for it is not counted.
func (p *Player) scorePending(held keptBytes) {
	for i, a := range slices.Backward(p.pending) {
		// The answer may also have come back in a later summary request, as a draft or a part.
		if held.has(a.answer) ||
			slices.ContainsFunc(p.pending[i+1:], func(later *pendingRequest) bool { return later.isSummary && later.held.has(a.answer) }) {
			a.isSummary, a.cameBack, p.orders[a.order] = true, true, true
		}
	}
	p.pending = slices.DeleteFunc(p.pending, func(a *pendingRequest) bool {
		x := a.exchange
		if !a.isSummary && (!p.orders[a.order] || x.Purpose != metrics.Summary) {
			return false
		}
		if a.answer != noAnswer && (!a.cameBack || a.call < p.nextCall) {
			x.Idle = true
			p.unawaited = append(p.unawaited, a.answer)
			p.unawaitedSeconds += x.Route.Latency.SummarySeconds(x.Response.Usage)
		}
		p.scoreSummary(a)
		return true
	})
	p.usesBackground = p.usesBackground || slices.ContainsFunc(p.unawaited, held.has)
}

// scoreRest scores what is pending at the end. What is not known for a summary request by now is a side request,
// unless it came with a call that failed or ran away.
func (p *Player) scoreRest() {
	for _, a := range p.pending {
		a.isSummary = a.isSummary || (p.ranAway || p.retry) && a.call == p.nextCall && a.exchange.Purpose == metrics.Summary
	}
	p.scorePending(nil)
	for _, a := range p.pending {
		p.scoreSide(a)
	}
	if !p.usesBackground { // so the agent did wait for those summaries, and threw them away
		p.scorer.Metrics.WaitSeconds += p.unawaitedSeconds
	}
}

func (p *Player) scoreSummary(a *pendingRequest) {
	x := a.exchange
	x.Purpose = metrics.Summary
	p.scorer.Score(x, p.heldSpans(a.held, min(p.nextCall, len(p.session.Calls)-1)))
	if a.answer != noAnswer {
		p.handles[a.answer] = p.summaries
		for _, m := range a.standing {
			m.summarized = true
		}
	}
	if x.Response.Rejection == nil && !x.Failed {
		p.summaries++
	}
}

func (p *Player) scoreSide(a *pendingRequest) {
	x := a.exchange
	x.Purpose = metrics.Side
	x.Response.Usage.Output = min(x.Response.Usage.Output, sideTokens)
	p.scorer.Score(x, nil)
}

// heldSpans lists the summaries and the recorded messages that a request held, of those that came before a call.
func (p *Player) heldSpans(held keptBytes, call int) (spans estimator.Prompt) {
	messages := p.session.Calls[call].Messages
	for id := len(p.session.Messages); id < len(held); id++ {
		if handle, isSummary := p.handles[id]; isSummary && held.has(id) {
			spans = append(spans, estimator.Span{To: messages, Form: estimator.Summary, Handle: handle})
		}
	}
	return append(spans, p.spans(held, messages)...)
}

// mayBeSummary reports whether a call is the last one with some words of the agent's own added, in no wording that is known.
// They may be a reminder, or an order to summarize.
func (p *Player) mayBeSummary(r *provider.Request) bool {
	return !r.KindStated && p.endsInOwnWords(r) && r.Repeats(&p.Accepted)
}

// deferCall answers such a request as a call, and leaves it pending until the agent shows which it was.
func (p *Player) deferCall(r *provider.Request, d provider.Delivery) (*provider.Reply, *provider.Failure) {
	x, f := p.Send(r, d)
	if f != nil {
		p.noteHistory(r.Prompt, r.Size(), &p.steps[p.cursor])
		p.Reject(r, x)
		return nil, f
	}
	p.Pending, p.deferred = x, r
	x.Response.Usage.Output = p.session.Output(p.nextCall)
	return p.recordedReply(r, x.Reply()), nil
}

// confirmCall scores the pending call, if there is one: the agent has gone on from its reply.
func (p *Player) confirmCall() {
	if x := p.Confirm(); x != nil {
		p.noteHistory(x.Seen, x.Response.Size, &p.steps[p.cursor-1])
		p.scoreServed(p.deferred, x)
		p.nextCall++
	}
}

// settlePendingCall decides on the pending call when another request follows it, with no tool run and no turn fetched in between.
// If that request does not build on the reply, the agent took the reply for a summary, and its step is played again.
func (p *Player) settlePendingCall(r *provider.Request, offersTool bool) {
	if p.Pending == nil {
		return
	}
	if !offersTool || r.Kind == provider.UpkeepKind || r.AsksForNoOutput() || r.Repeats(&p.Accepted) && len(r.Entries) > len(p.Last) {
		p.confirmCall()
		return
	}
	p.cursor--
	p.due = true
	x := p.Recount(metrics.Summary)
	x.Response.Usage.Output = x.Route.SummaryTokens

	reply, summary := p.steps[p.cursor].reply, len(p.texts)
	p.lastReply = nil
	p.hold(p.deferred, x, true).answer = summary
	p.texts = append(p.texts, playedText{length: p.texts[reply].length, size: x.Route.SummaryTokens})
	for i := range r.Entries {
		if slices.ContainsFunc(r.Entries[i].Pieces, func(piece filler.Piece) bool { return piece.ID == reply }) {
			p.renamed[r.Entries[i].Hash] = renaming{from: reply, to: summary}
		}
	}
}
