package play

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// pendingRequest is a summary request or a side request, such as one for a title. Both are answered with marked filler of
// a summary's size, and it was a summary request if that comes back in the agent's history. It is scored once that is known.
type pendingRequest struct {
	exchange *metrics.Exchange
	// answer is the id of its filler, or noAnswer.
	answer int
	held   keptBytes
	// isSummary is set once it is known to be one.
	isSummary bool
}

// hold keeps a request back from the score. It has no answer yet.
func (p *Player) hold(x *provider.Exchange, isSummary bool) *pendingRequest {
	request := &pendingRequest{exchange: &x.Exchange, answer: noAnswer, held: p.keptBytes(x.Seen), isSummary: isSummary}
	p.pending = append(p.pending, request)
	return request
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
		return false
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
	// A model that is allowed less writes a shorter summary, so this one is not reported as cut.
	*output = min(*output, cmp.Or(r.MaxTokens, provider.MaxReplyTokens))

	request, a := p.hold(x, stated || *output == 0), x.Reply()
	if *output > 0 {
		request.answer, a.Text = p.answer(*output)
		a.Text = r.SummaryFrame().Around(a.Text)
	}
	if r.ForcesCall() { // the summary is then wanted as a tool's arguments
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

// scorePending scores the pending requests whose answers a call holds as summary requests.
// The others wait, since a summary may be written in the background. At the end they are side requests.
func (p *Player) scorePending(held keptBytes, atEnd bool) {
	for i, a := range slices.Backward(p.pending) {
		// The answer may also have come back in a later summary request, as a draft or a part.
		a.isSummary = a.isSummary || held.has(a.answer) ||
			slices.ContainsFunc(p.pending[i+1:], func(later *pendingRequest) bool { return later.isSummary && later.held.has(a.answer) })
	}
	p.pending = slices.DeleteFunc(p.pending, func(a *pendingRequest) bool {
		switch {
		case a.isSummary:
			p.scoreSummary(a)
		case atEnd:
			p.scoreSide(a)
		}
		return a.isSummary || atEnd
	})
}

func (p *Player) scoreSummary(a *pendingRequest) {
	x := a.exchange
	x.Purpose = metrics.Summary
	p.scorer.Score(x, p.heldSpans(a.held, min(p.nextCall, len(p.session.Calls)-1)))
	if a.answer != noAnswer {
		p.handles[a.answer] = p.summaries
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

// heldSpans says what a request before some call held, as the scorer takes it.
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
	p.Pending = x
	x.Response.Usage.Output = p.session.Output(p.nextCall)
	return p.recordedReply(r, x.Reply()), nil
}

// confirmCall scores the pending call, if there is one: the agent has gone on from its reply.
func (p *Player) confirmCall() {
	if x := p.Confirm(); x != nil {
		p.noteHistory(x.Seen, x.Response.Size, &p.steps[p.cursor-1])
		p.scoreServed(x)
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
	p.hold(x, true).answer = summary
	p.texts = append(p.texts, playedText{length: p.texts[reply].length, size: x.Route.SummaryTokens})
	for i := range r.Entries {
		if slices.ContainsFunc(r.Entries[i].Pieces, func(piece filler.Piece) bool { return piece.ID == reply }) {
			p.renamed[r.Entries[i].Hash] = renaming{from: reply, to: summary}
		}
	}
}
