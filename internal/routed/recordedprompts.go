package routed

import (
	"cmp"
	"math"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// recordedPrompts works out which messages the recorded agent's prompts held, call by call.
// Few logs say what a compaction kept, so that is inferred from the size of the next prompt.
type recordedPrompts struct {
	*Recording
	// held is the agent's history at the current call. rewrite is what changed in it just before, or nil.
	held    estimator.Prompt
	rewrite *rewrite
	// summarized lists the summaries that were written just before the current call.
	summarized []summarized
	// messages is how far held reaches, and untouched the first message that no compaction has rewritten.
	messages, untouched int
	// next indexes the first compaction still to come, and summaries counts those so far.
	next, summaries int
}

// rewrite is the messages that were rewritten before a call.
type rewrite struct {
	kind     session.CompactionKind
	from, to int
}

// summarized is a compaction that wrote a summary, and the prompt that it replaced.
type summarized struct {
	compaction *session.Compaction
	request    estimator.Prompt
}

// advance moves on to call i. An i past the last call finds the summaries that no call followed.
func (p *recordedPrompts) advance(i int) {
	end := len(p.Messages)
	if i < len(p.Calls) {
		end = p.Calls[i].Messages
	}
	p.held = p.held.Append(estimator.Span{From: p.messages, To: end})
	p.messages, p.rewrite, p.summarized = end, nil, nil
	for ; p.next < len(p.Compactions) && p.Compactions[p.next].Call == i; p.next++ {
		c := &p.Compactions[p.next]
		if c.Summarizes() {
			p.summarized = append(p.summarized, summarized{c, p.held})
		}
		switch {
		case i == len(p.Calls):
		case c.Summarizes():
			p.fold(c)
			p.rewrite = &rewrite{c.Kind, 0, end}
		case c.Kind == session.Pruning && p.rewrite == nil:
			p.rewrite = p.prune(c)
		case c.Kind == session.Truncation && p.rewrite == nil:
			p.rewrite = &rewrite{c.Kind, 0, end}
		}
	}
}

// truncated reports whether the provider dropped part of the current prompt. The agent's history is then as it was.
func (p *recordedPrompts) truncated() bool {
	return p.rewrite != nil && p.rewrite.kind == session.Truncation
}

// compacted reports whether the agent rewrote its history before the current call.
func (p *recordedPrompts) compacted() bool { return p.rewrite != nil && !p.truncated() }

// seen is the messages that the model read at the current call, i.
func (p *recordedPrompts) seen(i int) estimator.Prompt {
	if p.truncated() {
		return p.held.Slice(p.tailWithin(i, p.Calls[i].Usage.Prompt-p.Prefix.Size), p.messages)
	}
	return p.held
}

// fold replaces all but what the agent kept by a summary.
func (p *recordedPrompts) fold(c *session.Compaction) {
	kept := p.keptFrom(c)
	tail := p.held.Slice(kept, p.messages)
	p.held = nil
	if p.Traits.SummaryKeepsUsers {
		p.held = p.held.Append(estimator.Span{To: kept, Form: estimator.UsersOnly})
	}
	p.held = p.held.Append(estimator.Span{To: kept, Form: estimator.Summary, Handle: p.summaries})
	p.held = p.held.Append(tail...)
	p.summaries++
	p.untouched = p.messages
}

// prune masks the oldest tool results that are still whole, until that explains how far the prompt fell.
func (p *recordedPrompts) prune(c *session.Compaction) *rewrite {
	call := &p.Calls[c.Call]
	fall := math.MaxInt
	if c.Call > 0 {
		before := &p.Calls[c.Call-1]
		fall = before.Usage.Prompt - call.Usage.Prompt
		for _, m := range p.Messages[before.Messages:call.Messages] {
			fall += m.Size
		}
	}
	from := p.untouched
	for from < p.messages && p.Messages[from].Role != estimator.Tool {
		from++
	}
	to := from
	for ; to < p.messages && fall > 0; to++ {
		if m := &p.Messages[to]; m.Role == estimator.Tool {
			fall -= m.Size
		}
	}
	masked := estimator.Span{From: from, To: to, Form: estimator.Clipped, Limit: estimator.MinClip}
	p.held = p.held.Slice(0, from).Append(masked, estimator.Span{From: to, To: p.messages})
	p.untouched = to
	if fall > 0 { // results do not explain it, so it may have changed anything
		return &rewrite{c.Kind, 0, p.messages}
	}
	return &rewrite{c.Kind, from, to}
}

// keptFrom is the first message of the tail that a summary left.
//
// Some agents keep only the message that awaits its answer: the rest of their next prompt is files
// and instructions that they add again. For any other agent, the tail is what the next prompt has room for.
func (r *Recording) keptFrom(c *session.Compaction) int {
	call := &r.Calls[c.Call]
	if c.KeptFrom > 0 {
		return min(c.KeptFrom, call.Messages)
	}
	pending := call.Messages
	for pending > 0 && (r.Messages[pending-1].Role == estimator.User || r.Messages[pending-1].Role == estimator.System) {
		pending--
	}
	if r.Traits.SummaryKeepsNoTail {
		return pending
	}
	return min(pending, r.tailWithin(c.Call, call.Usage.Prompt-r.Prefix.Size-r.summaryTokens(c)))
}

// tailWithin is the first message of the longest tail of a call's history that is within some tokens.
func (r *Recording) tailWithin(call, tokens int) int {
	from := r.Calls[call].Messages
	for from > 0 && r.Messages[from-1].Size <= tokens {
		from--
		tokens -= r.Messages[from].Size
	}
	return from
}

// summaryTokens is the size of a recorded summary. Where the log does not have it,
// it is the usual size, or all that the next prompt has beyond the prefix if that is less.
func (r *Recording) summaryTokens(c *session.Compaction) int {
	usual := estimator.DefaultSummaryTokens(0)
	if c.Call < len(r.Calls) {
		if room := r.Calls[c.Call].Usage.Prompt - r.Prefix.Size; room > 0 {
			usual = min(usual, room)
		}
	}
	return cmp.Or(c.SummaryTokens, c.Summarizer.Output, usual)
}
