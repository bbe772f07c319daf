package rewrite

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
)

// fixedRoundBytes is what the other results keep of a round that stays for the sake of one message.
const fixedRoundBytes = 2000

// Split takes a candidate's prompt apart. A summary of folded would go between kept and after.
// Pinned rounds are in kept alone. All else that is spared is in both, since the summarizer needs it to make sense of the rest.
func (w Weigher) Split(c Candidate) (kept, folded, after estimator.Prompt) {
	kept = c.Base.Slice(0, w.Head)
	firstUser, spared := w.firstKeptUser(c), w.spared(c)
	fold := func(span estimator.Span, from, to int) {
		folded = folded.Append(within(span, from, to))
		for len(spared) > 0 && spared[0].To <= from {
			spared = spared[1:]
		}
		for _, part := range spared {
			if part.From >= to {
				break
			}
			if part = within(part, from, to); part.From < part.To {
				kept = kept.Append(estimator.Span{From: max(from, firstUser), To: part.From, Form: estimator.UsersOnly}, inForm(part, span))
				from = part.To
			}
		}
		kept = kept.Append(estimator.Span{From: max(from, firstUser), To: to, Form: estimator.UsersOnly})
	}
	for _, span := range c.Base.Slice(w.Head, c.Cut) {
		if span.Form == estimator.Summary {
			if c.Pins.Summaries {
				kept = append(kept, span)
			} else {
				folded = append(folded, span)
			}
			continue
		}
		next := span.From
		for _, round := range atOrAfter(c.Pins.Rounds, w.History.Backward(span.From)) {
			if round >= span.To {
				break
			}
			fold(span, next, round)
			pinned := within(span, round, w.History.Forward(round+1))
			kept = kept.Append(pinned)
			next = pinned.To
		}
		fold(span, next, span.To)
	}
	return kept, folded, c.Base.Slice(c.Cut, w.History.Len())
}

// inForm is a spared part of a span. What the span has left out or cut does not come back.
func inForm(part, span estimator.Span) estimator.Span {
	if part.Complete() && span.Form != estimator.Whole && (span.Form != estimator.Clipped || span.Limit < part.Limit) {
		return within(span, part.From, part.To)
	}
	return part
}

// within is the part of a span that lies from one message up to another.
func within(span estimator.Span, from, to int) estimator.Span {
	span.From = max(span.From, from)
	span.To = min(span.To, to)
	return span
}

// spared is what a fold keeps for its role, in order: the running request, system messages, and all that configures the conversation.
func (w Weigher) spared(c Candidate) (parts estimator.Prompt) {
	h := w.History
	var standing, others []int
	for _, i := range h.system {
		if m := w.Gauge.Measure(i); i >= w.Head && i < c.Cut && (m.Standing || c.Pins.System > 0) && c.Base.Holds(i, m) {
			if m.Standing {
				standing = append(standing, i)
			} else {
				others = append(others, i)
			}
		}
	}
	messages := slices.Concat(w.oldestAndNewest(standing, w.Standing), w.oldestAndNewest(others, c.Pins.System), h.fixed)
	if run := h.Run(); c.Pins.Request && len(h.users) > 0 && c.Base.Holds(run, w.Gauge.Measure(run)) {
		messages = append(messages, run)
	}
	slices.Sort(messages)
	for _, i := range messages {
		switch w.Gauge.Measure(i).Role {
		case estimator.User:
			parts = append(parts, estimator.Span{From: i, To: i + 1, Form: estimator.UsersOnly})
		case estimator.System:
			parts = append(parts, estimator.Span{From: i, To: i + 1, Form: estimator.SystemOnly})
		default:
			round := estimator.Span{From: h.Backward(i), To: h.Forward(i + 1), Form: estimator.Clipped, Limit: fixedRoundBytes}
			parts = append(slices.DeleteFunc(parts, func(s estimator.Span) bool { return s.From >= round.From }), round)
		}
	}
	return parts
}

// oldestAndNewest chooses the messages that a budget has room for. The oldest get up to half of it, as they
// tend to set the rules, and the newest get the rest, as they say how things stand.
func (w Weigher) oldestAndNewest(messages []int, budget int) (chosen []int) {
	var rest []int
	spent := 0
	take := func(i, limit int) bool {
		weight := w.Gauge.Weigh(estimator.Span{From: i, To: i + 1})
		if spent+weight > limit {
			return false
		}
		chosen, spent = append(chosen, i), spent+weight
		return true
	}
	for _, i := range messages {
		if !take(i, budget/2) {
			rest = append(rest, i)
		}
	}
	for _, i := range slices.Backward(rest) {
		take(i, budget)
	}
	return chosen
}

// firstKeptUser is the oldest user message that Pins.Users has room for, or the cut if there is none.
func (w Weigher) firstKeptUser(c Candidate) int {
	first, budget := c.Cut, c.Pins.Users
	beforeCut, _ := slices.BinarySearch(w.History.users, c.Cut)
	for _, i := range slices.Backward(w.History.users[:beforeCut]) {
		budget -= max(1, w.Gauge.Weigh(estimator.Span{From: i, To: i + 1}))
		if budget < 0 || i < w.Head || !c.Base.Holds(i, w.Gauge.Measure(i)) {
			break
		}
		first = i
	}
	return first
}
