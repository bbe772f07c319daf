package routed

import (
	"sort"

	"github.com/ctxbench/ctxbench/estimator"
)

// Part is a run of tokens in a recorded prompt.
type Part struct {
	Kind PartKind
	// Message indexes the message that a MessagePart or a ReasoningPart belongs to. It is -1 for the others.
	Message int
	// Tokens is above 0.
	Tokens int
}

// PartKind says what a part of a prompt holds.
type PartKind uint8

const (
	// PrefixPart is the system prompt and the tools.
	PrefixPart PartKind = iota
	// SummaryPart is all that a summary left beside the kept messages. That includes any files that the agent restored.
	SummaryPart
	// ReasoningPart is the reasoning of a message.
	ReasoningPart
	// MessagePart is the rest of a message.
	MessagePart
)

// MostParts is the most parts that a recorded prompt can have.
func (r *Recording) MostParts() int {
	parts := 2 + len(r.Messages) // with the prefix and a summary
	for i := range r.Messages {
		if r.Messages[i].Reasoning > 0 {
			parts++
		}
	}
	return parts
}

// layout splits each prompt of a walk into its parts. The walk says which messages are held and how large they are.
// Nearly every change is at the end of the prompt, so only the parts from the first change on are made again.
type layout struct {
	recording *Recording
	parts     []Part
	// unchanged counts the parts at the start that the last call's prompt had too.
	unchanged int
	// prefix and summary are the sizes of those parts.
	prefix, summary int
	// totals[n] is the size of messages 0 to n at the last call.
	totals []int
	// first is the oldest message in the prompt, and withReasoning the oldest that still has its reasoning.
	first, withReasoning int
	// Tool results from maskedFrom up to maskedTo have been pruned. The last of them keeps leftover tokens.
	maskedFrom, maskedTo, leftover int
}

// advance lays out the prompt of a call, for which the provider billed some tokens.
func (l *layout) advance(now *step, billed int) {
	r, messages := l.recording, now.prompts.messages
	if now.call == 0 {
		l.parts, l.totals = make([]Part, 0, r.MostParts()), make([]int, 0, len(r.Messages))
		l.prefix = r.Prefix.Size
		l.add(PrefixPart, -1, l.prefix)
	}
	// A message only ever shrinks, so the totals differ from the first changed message on.
	changed := sort.Search(len(l.totals), func(n int) bool { return now.sizes.Range(0, n+1) != l.totals[n] })
	l.totals = l.totals[:changed]
	for n := changed; n < messages; n++ {
		l.totals = append(l.totals, now.sizes.Range(0, n+1))
	}
	if r.Calls[now.call].DropsReasoning {
		l.withReasoning = messages
	}
	switch prompts := &now.prompts; {
	case len(prompts.summarized) > 0:
		l.fold(now, billed)
	case prompts.compacted():
		l.prune(now, billed)
	case changed < l.first && r.Calls[now.call].Shrink > 0: // more left the prompt than its messages had, so the summary lost the rest
		l.redo(now, changed)
		l.restart(now, min(l.summary, billed-(l.total()-l.summary)))
	default:
		l.redo(now, changed)
	}
}

// fold keeps the newest held messages, as far as they fit in the billed prompt. The rest of it is the summary.
func (l *layout) fold(now *step, billed int) {
	r := l.recording
	l.maskedFrom = now.prompts.untouched
	l.prefix = min(r.Prefix.Size, billed)
	room := billed - l.prefix
	for l.first = now.prompts.messages; l.first > 0; l.first-- {
		n := l.first - 1
		if l.size(now, n) >= room || !now.prompts.held.Holds(n, r.measures[n]) {
			break
		}
		room -= l.size(now, n)
	}
	l.restart(now, room)
}

// restart makes all parts again, with a summary of some size.
func (l *layout) restart(now *step, summary int) {
	l.parts, l.unchanged, l.summary = l.parts[:0], 0, max(0, summary)
	l.add(PrefixPart, -1, l.prefix)
	l.add(SummaryPart, -1, l.summary)
	l.redo(now, l.first)
}

// prune takes out the tool results that the walk has masked. The last of them keeps whatever else was billed.
func (l *layout) prune(now *step, billed int) {
	l.maskedTo, l.leftover = now.prompts.untouched, 0
	l.redo(now, l.first)
	l.leftover = max(0, billed-l.total())
	l.redo(now, max(l.first, l.maskedTo-1))
}

// size is what the prompt has of message n.
func (l *layout) size(now *step, n int) int {
	size := now.sizes.Range(n, n+1)
	switch {
	case n < l.maskedFrom || n >= l.maskedTo || l.recording.Messages[n].Role != estimator.Tool:
		return size
	case n == l.maskedTo-1:
		return min(size, l.leftover)
	default:
		return 0
	}
}

// redo replaces the parts of the messages from one on.
func (l *layout) redo(now *step, from int) {
	for len(l.parts) > 0 && l.parts[len(l.parts)-1].Message >= from {
		l.parts = l.parts[:len(l.parts)-1]
	}
	l.unchanged = min(l.unchanged, len(l.parts))
	for n := max(from, l.first); n < now.prompts.messages; n++ {
		size, reasoning := l.size(now, n), 0
		if n >= l.withReasoning {
			reasoning = min(size, l.recording.Messages[n].Reasoning)
		}
		l.add(ReasoningPart, n, reasoning)
		l.add(MessagePart, n, size-reasoning)
	}
}

func (l *layout) total() (tokens int) {
	for _, part := range l.parts {
		tokens += part.Tokens
	}
	return tokens
}

func (l *layout) add(kind PartKind, message, tokens int) {
	if tokens > 0 {
		l.parts = append(l.parts, Part{kind, message, tokens})
	}
}
