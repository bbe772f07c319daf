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

// An aside is any request of a played agent that is not a call. Each is answered with marked filler
// of a summary's size. It was a summary request if that answer comes back in the agent's history,
// and otherwise a side request, such as one for a title. So it is scored only once that is known.
type pendingRequest struct {
	exchange *provider.Exchange
	// answer is the id of its filler, or noAnswer.
	answer int
	held   keptBytes
	// isSummary is set once it is known to be one.
	isSummary bool
}

const noAnswer = -1

// sideTokens is what the answer to a side request is billed as: a title, or a line of JSON.
const sideTokens = 20

// kindOf tells a request's kind. An aside is taken for a summary request if it shows the model any
// work of the agent's, so that it meets the summarizer's limits and faults. Its score does not rest on that.
func (p *Player) kindOf(r *provider.Request, offersTool bool) provider.Kind {
	if r.OnlyWarms(&p.Accepted) {
		return provider.UpkeepKind
	}
	if offersTool && r.Choice != "none" && !p.instructsSummary(r) {
		return provider.AgentKind
	}
	for id, bytes := range p.keptBytes(r.Prefix, r.Entries) {
		if bytes > 0 && (!p.isRecorded(id) || p.Served && r.Schema == nil) {
			return provider.SummaryKind
		}
	}
	return provider.SideKind
}

// endsInOwnWords reports whether a request ends with a user message that the agent wrote itself, since it has no filler.
func (p *Player) endsInOwnWords(r *provider.Request) bool {
	last := r.LastSaid()
	return p.cursor > 0 && last.Role == estimator.User && len(last.Pieces) == 0 && r.Instruction != emptyTurn
}

// instructsSummary reports whether a request that offers the tool is a summary request all the same.
// Agents send the live prompt with an instruction after it, so that it reads the cache.
func (p *Player) instructsSummary(r *provider.Request) bool {
	if !p.endsInOwnWords(r) {
		return false
	}
	if p.instructions[r.LastSaid().Hash] {
		return true
	}
	handsOver := false // it has a summary that no call has had, and the words say to go on from there
	inUserMessage := false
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
	lead := p.steps[p.cursor].lead
	return len(lead) > 0 && !slices.ContainsFunc(lead, p.keptBytes(r.Prefix, r.Entries).has)
}

// Summarize answers a request that is, or is likely to be, for a summary.
func (p *Player) Summarize(r *provider.Request) (*provider.Reply, *provider.Failure) {
	byProvider := r.Management.CompactNow || r.NeedsCompaction()
	said := provider.AsksForSummary(r.Instruction) || r.BriefsSummarizer() || r.KindStated
	return p.answerPending(r, p.deliveryNow(r, metrics.Summary), byProvider || said)
}

func (p *Player) answerPending(r *provider.Request, d provider.Delivery, isSummary bool) (*provider.Reply, *provider.Failure) {
	x, f := p.Send(r, d)
	if f != nil {
		p.scoreRejection(r, x)
		return nil, f
	}
	// A model that is allowed less writes a shorter summary, so this one is not reported as cut.
	output := &x.Response.Usage.Output
	if d.Purpose != metrics.Summary {
		*output = d.Route.SummaryTokens
	}
	*output = min(*output, cmp.Or(r.MaxTokens, provider.MaxReplyTokens))

	entry := &pendingRequest{exchange: x, answer: noAnswer, held: p.keptBytes(r.Prefix, x.Seen), isSummary: isSummary || *output == 0}
	p.pending = append(p.pending, entry)
	a := &provider.Reply{Route: x.Route, Usage: x.Usage()}
	if *output > 0 {
		entry.answer, a.Text = p.playedTexts.answer(*output)
		a.Text = r.SummaryFrame().Around(a.Text)
	}
	if r.ForcesCall() { // the summary is then wanted as a tool's arguments
		if call, _ := r.PlanCall(""); call != nil {
			call.ID = "aside_" + strconv.Itoa(len(p.texts))
			call.Arguments = filler.FrameJSON(call.Arguments).Around(a.Text)
			a.Text = ""
			a.Calls = []provider.ToolCall{*call}
			a.End = provider.EndCall
		}
	}
	return a, nil
}

// scorePending scores those that an agent request shows to be summaries, by holding their answers.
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
	x := &a.exchange.Exchange
	x.Purpose = metrics.Summary
	p.scorer.Score(x, p.heldSpans(a.held, min(p.nextCall, len(p.session.Calls)-1)))
	if a.answer == noAnswer {
		p.scorer.Metrics.SummarizerFailures++
	} else {
		p.handles[a.answer] = p.summaries
	}
	if x.Response.Rejection == nil && !x.Failed {
		p.summaries++
	}
}

func (p *Player) scoreSide(a *pendingRequest) {
	x := &a.exchange.Exchange
	x.Purpose = metrics.Side
	x.Response.Usage.Output = min(x.Response.Usage.Output, sideTokens)
	p.scorer.Score(x, nil)
	p.result.SideRequests++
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

// pendingCall is a request that had the live prompt and then some words of the agent's own, in no wording that is known.
// They may be a reminder or an instruction to summarize. It is answered as a call, and scored once the agent shows which.
type pendingCall struct {
	exchange *provider.Exchange
	held     keptBytes
	// instruction is the hash of those words, and before the last call that was accepted until then.
	instruction uint64
	before      provider.Accepted
}

func (p *Player) mayBeSummary(r *provider.Request) bool {
	return !r.KindStated && p.endsInOwnWords(r) && r.Repeats(&p.Accepted)
}

func (p *Player) answerPendingCall(r *provider.Request) (*provider.Reply, *provider.Failure) {
	unsure := &pendingCall{instruction: r.LastSaid().Hash, before: p.Accepted}
	x, f := p.Send(r, p.deliveryNow(r, metrics.Call))
	if f != nil {
		p.noteHistory(r)
		p.scoreRejection(r, x)
		return nil, f
	}
	unsure.exchange = x
	unsure.held = p.keptBytes(r.Prefix, x.Seen)
	p.pendingCall = unsure
	x.Response.Usage.Output = p.session.Output(p.nextCall)
	return p.recordedReply(r, &provider.Reply{Route: x.Route, Usage: x.Usage()}), nil
}

// confirmCall scores an unsure call as a call: the agent has gone on from its reply.
func (p *Player) confirmCall() {
	if u := p.pendingCall; u != nil {
		p.pendingCall = nil
		p.noteKept(u.held, u.exchange.Response.Size, &p.steps[p.cursor-1])
		p.scoreServed(u.exchange, u.held, p.nextCall)
		p.nextCall++
	}
}

// settlePendingCall decides on an unsure call when another request follows it, with no tool run and no turn fetched in between.
// If that request does not build on the reply, the reply was taken for a summary, and its step is played again.
func (p *Player) settlePendingCall(r *provider.Request, offersTool bool) {
	u := p.pendingCall
	if u == nil {
		return
	}
	if !offersTool || r.Kind == provider.UpkeepKind || r.AsksForNoOutput() || r.Repeats(&p.Accepted) && len(r.Entries) > len(p.Last) {
		p.confirmCall()
		return
	}
	p.pendingCall = nil
	p.cursor--
	p.due = true
	p.Accepted = u.before
	p.instructions[u.instruction] = true

	reply, size := p.steps[p.cursor].reply, u.exchange.Route.SummaryTokens
	id := len(p.texts)
	p.texts = append(p.texts, playedText{length: p.texts[reply].length, size: size})
	for i := range r.Entries {
		if slices.ContainsFunc(r.Entries[i].Pieces, func(piece filler.Piece) bool { return piece.ID == reply }) {
			p.renamed[r.Entries[i].Hash] = renaming{from: reply, to: id}
		}
	}
	u.exchange.Response.Usage.Output = size
	p.pending = append(p.pending, &pendingRequest{exchange: u.exchange, answer: id, held: u.held, isSummary: true})
}
