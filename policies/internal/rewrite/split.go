package rewrite

import (
	"slices"
	"sync"

	"github.com/ctxbench/ctxbench/estimator"
)

// fixedRoundBytes is what the other results keep of a round that stays for the sake of one message.
const fixedRoundBytes = 2000

// Split takes a candidate's prompt apart. A summary of folded would go between kept and after.
// Pinned rounds are in kept alone. All else that is spared is in both, since the summarizer needs it to make sense of the rest.
func (w Weigher) Split(c Candidate) (kept, folded, after estimator.Prompt) {
	s := w.split(c)
	defer s.release()
	return slices.Clone(s.kept), slices.Clone(s.folded), c.Base.Slice(c.Cut, w.History.Len())
}

// splitter has the two parts of a prompt in front of a cut, and the lists that it takes to find them.
// Many folds are weighed for each that is made, so splitters are used again.
type splitter struct {
	kept, folded             estimator.Prompt
	whole, spared            estimator.Prompt
	standing, others, chosen []int
}

var splitters = sync.Pool{New: func() any { return new(splitter) }}

func (s *splitter) release() { splitters.Put(s) }

func (w Weigher) split(c Candidate) *splitter {
	s, _ := splitters.Get().(*splitter)
	s.whole = s.whole[:0].AppendSlice(c.Base, w.Head, c.Cut)
	kept, folded := s.kept[:0].AppendSlice(c.Base, 0, w.Head), s.folded[:0]
	firstUser, spared := w.firstKeptUser(c), w.spared(c, s)
	keepUsers := func(from, to int) {
		if to > firstUser {
			kept = kept.Append(estimator.Span{From: max(from, firstUser), To: to, Form: estimator.UsersOnly})
		}
	}
	fold := func(span estimator.Span, from, to int) {
		folded = folded.Append(within(span, from, to))
		for len(spared) > 0 && spared[0].To <= from {
			spared = spared[1:]
		}
		for i := 0; i < len(spared) && spared[i].From < to; i++ {
			if part := within(spared[i], from, to); part.From < part.To {
				keepUsers(from, part.From)
				kept = kept.Append(inForm(part, span))
				from = part.To
			}
		}
		keepUsers(from, to)
	}
	rounds := c.Pins.Rounds
	for _, span := range s.whole {
		if span.Form == estimator.Summary {
			if c.Pins.Summaries {
				kept = append(kept, span)
			} else {
				folded = append(folded, span)
			}
			continue
		}
		next := span.From
		if len(rounds) > 0 {
			rounds = atOrAfter(rounds, w.History.Backward(span.From))
		}
		for _, round := range rounds {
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
	s.kept, s.folded = kept, folded
	return s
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
func (w Weigher) spared(c Candidate, s *splitter) estimator.Prompt {
	h, log := w.History, w.Gauge.Measures()
	s.standing, s.others = s.standing[:0], s.others[:0]
	system := h.system
	for _, span := range s.whole {
		if span.Form == estimator.Summary {
			continue
		}
		if len(system) > 0 && system[0] < span.From {
			system = atOrAfter(system, span.From)
		}
		for ; len(system) > 0 && system[0] < span.To; system = system[1:] {
			switch i := system[0]; {
			case span.Omits(log[i]) || span.Cuts(log[i]):
			case log[i].Standing:
				s.standing = append(s.standing, i)
			case c.Pins.System > 0:
				s.others = append(s.others, i)
			}
		}
	}
	s.chosen = append(s.chosen[:0], h.fixed...)
	s.chosen = w.oldestAndNewest(s.chosen, s.standing, w.Standing)
	s.chosen = w.oldestAndNewest(s.chosen, s.others, c.Pins.System)
	if run := h.Run(); c.Pins.Request && len(h.users) > 0 && c.Base.Holds(run, log[run]) {
		s.chosen = append(s.chosen, run)
	}
	slices.Sort(s.chosen)

	parts := s.spared[:0]
	for _, i := range s.chosen {
		switch log[i].Role {
		case estimator.User:
			parts = append(parts, estimator.Span{From: i, To: i + 1, Form: estimator.UsersOnly})
		case estimator.System:
			parts = append(parts, estimator.Span{From: i, To: i + 1, Form: estimator.SystemOnly})
		default:
			round := estimator.Span{From: h.Backward(i), To: h.Forward(i + 1), Form: estimator.Clipped, Limit: fixedRoundBytes}
			parts = append(slices.DeleteFunc(parts, func(s estimator.Span) bool { return s.From >= round.From }), round)
		}
	}
	s.spared = parts
	return parts
}

// oldestAndNewest appends to chosen the messages that a budget has room for. The oldest get up to half of it, as they
// tend to set the rules, and the newest get the rest, as they say how things stand. It writes over messages.
func (w Weigher) oldestAndNewest(chosen, messages []int, budget int) []int {
	rest, spent := messages[:0], 0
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
