package estimator

import (
	"iter"
	"slices"
)

// Form says how a span presents its range of the log.
// It is as wide as a Span's other fields, so that prompts have no padding and compare as plain memory.
type Form int

const (
	// Whole is every message as it is.
	Whole Form = iota
	// Clipped is every message, with tool results cut to the span's Limit.
	Clipped
	// Shortened is every message cut to the span's Limit. Only summary requests use it.
	Shortened
	// UsersOnly is the user messages alone.
	UsersOnly
	// Summary is one message that stands for the range.
	Summary
	// ClippedArguments is every message, with the tool arguments of each reply cut to the span's Limit.
	ClippedArguments
	// SystemOnly is the system messages alone.
	SystemOnly
)

const (
	// MinClip is the smallest Limit of a span: room for the marker that says that text was removed.
	MinClip = 64
	// imageBytes is the length of text that an image counts as, where nothing better is known.
	imageBytes = 4800
	// stubTokens is the least that a cut message weighs: its marker and its framing.
	stubTokens = 32
	// argumentBytesPerToken is the densest that tool arguments, which are mostly code, are taken to be.
	argumentBytesPerToken = 3
)

// Span is the messages From up to To of a log, in some form.
type Span struct {
	From int  `json:"from"`
	To   int  `json:"to"`
	Form Form `json:"form,omitempty"`
	// Limit is the most bytes that a cut message keeps: of its arguments, under ClippedArguments.
	Limit int `json:"limit,omitempty"`
	// Handle numbers a Summary, from 0 in the order in which summaries were made.
	Handle int `json:"handle,omitempty"`
}

// Cuts reports whether the span cuts m to its Limit. A cut of text also removes m's images.
func (s Span) Cuts(m Measure) bool { return s.cuts(&m) }

func (s *Span) cuts(m *Measure) bool {
	switch s.Form {
	case Clipped:
		return m.Role == Tool && m.length() > s.Limit && !m.Configures
	case Shortened:
		return m.length() > s.Limit
	case ClippedArguments:
		return m.Role == Assistant && m.ArgumentBytes > s.Limit
	default:
		return false
	}
}

// Complete reports whether the span has every message of its range, cut or not.
func (s *Span) Complete() bool {
	return s.Form != Summary && s.Form != UsersOnly && s.Form != SystemOnly
}

// Omits reports whether m, though in the span's range, is left out of it.
func (s Span) Omits(m Measure) bool { return s.omits(&m) }

func (s *Span) omits(m *Measure) bool {
	return s.Form == Summary || s.Form == UsersOnly && m.Role != User || s.Form == SystemOnly && m.Role != System
}

// Prompt is a request's messages, after the fixed prefix, as a short list of spans.
type Prompt []Span

// Slice returns the part of the prompt that comes from messages from up to to.
// A summary cannot be split: it goes with the last message that it stands for.
func (p Prompt) Slice(from, to int) Prompt {
	spans := 0
	for i := range p {
		if p[i].From < to && p[i].To > from {
			spans++
		}
	}
	return make(Prompt, 0, spans+1).AppendSlice(p, from, to)
}

// AppendSlice is Append of other.Slice(from, to), with no copy in between.
func (p Prompt) AppendSlice(other Prompt, from, to int) Prompt {
	for i := range other {
		span, last := &other[i], len(p)-1
		switch first, end, ok := span.part(from, to); {
		case !ok:
		case last >= 0 && p[last].joins(span, first):
			p[last].To = end
		default:
			p = append(p, *span)
			p[last+1].From, p[last+1].To = first, end
		}
	}
	return p
}

// part is the messages of the span that Prompt.Slice takes, if it takes any.
func (s *Span) part(from, to int) (first, end int, ok bool) {
	if s.Form == Summary {
		return s.From, s.To, from < s.To && s.To <= to
	}
	first, end = max(s.From, from), min(s.To, to)
	return first, end, first < end
}

// joins reports whether the span can be extended by the messages of another, from a first one on.
func (s *Span) joins(other *Span, first int) bool {
	return s.To == first && s.Form == other.Form && s.Limit == other.Limit && s.Form != Summary
}

// Append adds spans as the built-in append does, dropping empty ones and joining neighbours of one form.
func (p Prompt) Append(spans ...Span) Prompt {
	for i := range spans {
		span, last := &spans[i], len(p)-1
		switch {
		case span.empty():
		case last >= 0 && p[last].joins(span, span.From):
			p[last].To = span.To
		default:
			p = append(p, *span)
		}
	}
	return p
}

// Messages counts those of the prompt's complete spans, which are the ones that no fold has taken.
func (p Prompt) Messages() (n int) {
	for i := range p {
		if p[i].Complete() {
			n += p[i].To - p[i].From
		}
	}
	return n
}

// Extends reports whether p is an earlier prompt whose last span may have grown.
func (p Prompt) Extends(earlier Prompt) bool {
	last := len(earlier) - 1
	if last < 0 || len(p) != len(earlier) || !p.startsWith(earlier[:last]) {
		return false
	}
	was, is := &earlier[last], &p[last]
	return is.From == was.From && is.To >= was.To && is.Form == was.Form && is.Limit == was.Limit && is.Form != Summary
}

// startsWith reports whether the first spans of p are those of lead. Arrays compare many times faster than their elements do.
func (p Prompt) startsWith(lead Prompt) bool {
	type block = [16]Span
	const n = len(block{})
	for ; len(lead) >= n; p, lead = p[n:], lead[n:] {
		if *(*block)(p) != *(*block)(lead) {
			return false
		}
	}
	for i := range lead {
		if a, b := &p[i], &lead[i]; a.From != b.From || a.To != b.To || a.Form != b.Form || a.Limit != b.Limit || a.Handle != b.Handle {
			return false
		}
	}
	return true
}

// CommonStart calls each with every span of the start that p and a later prompt render alike, and reports whether that is
// all of p. Spans of different forms render alike where neither cuts or omits anything, and a summary matches only itself.
// Messages from changed on match nothing, since they are no longer what they were when p was sent. The last span may be empty.
func (p Prompt) CommonStart(later Prompt, changed int, log []Measure, each func(Span)) (whole bool) {
	var a, b Span // what is left of the current span of each
	for {
		if a.empty() {
			if len(p) == 0 {
				return true
			}
			a, p = p[0], p[1:]
		}
		if b.empty() && len(later) > 0 {
			b, later = later[0], later[1:]
		}
		switch {
		case a.Form == Summary && a == b:
			each(a)
			a, b = Span{}, Span{}
			continue
		case a.Form == Summary || b.Form == Summary || b.empty() || a.From != b.From:
			return false
		}
		both, end := a, min(a.To, b.To)
		both.To = a.sameUntil(b, max(a.From, min(end, changed)), log)
		each(both)
		if both.To < end {
			return false
		}
		a.From, b.From = end, end
	}
}

func (s *Span) empty() bool { return s.From >= s.To && s.Form != Summary }

// sameUntil is the first message, up to end, that two spans from one place render differently.
func (s Span) sameUntil(other Span, end int, log []Measure) int {
	if s.Form == other.Form && s.Limit == other.Limit {
		return end
	}
	for i := s.From; i < end; i++ {
		if m := &log[i]; s.omits(m) != other.omits(m) || s.cuts(m) || other.cuts(m) {
			return i
		}
	}
	return end
}

// Holds reports whether message i, measured as m, is in the prompt and uncut.
func (p Prompt) Holds(i int, m Measure) bool {
	span := p.spanWith(i, &m)
	return span != nil && !span.cuts(&m)
}

// Has reports whether message i of a log is in the prompt, whole or cut.
func (p Prompt) Has(i int, log []Measure) bool { return p.spanWith(i, &log[i]) != nil }

// spanWith returns the span that has message i, or nil. It looks from the end, where most messages are.
func (p Prompt) spanWith(i int, m *Measure) *Span {
	for k := len(p) - 1; k >= 0; k-- {
		if span := &p[k]; span.From <= i && i < span.To && !span.omits(m) {
			return span
		}
	}
	return nil
}

// Held yields those of some messages of a log that are in the prompt and uncut, newest first.
// The messages must ascend, and so must the prompt's spans.
func (p Prompt) Held(messages []int32, log []Measure) iter.Seq[int] {
	return func(yield func(int) bool) {
		rest := messages
		for k := len(p) - 1; k >= 0 && len(rest) > 0; k-- {
			span := &p[k]
			if span.Form == Summary || span.From > int(rest[len(rest)-1]) {
				continue
			}
			if int(rest[len(rest)-1]) >= span.To {
				end, _ := slices.BinarySearch(rest, int32(span.To))
				rest = rest[:end]
			}
			for ; len(rest) > 0 && int(rest[len(rest)-1]) >= span.From; rest = rest[:len(rest)-1] {
				if i := int(rest[len(rest)-1]); !span.omits(&log[i]) && !span.cuts(&log[i]) && !yield(i) {
					return
				}
			}
		}
	}
}

// HoldsAny reports whether Held would yield any message.
func (p Prompt) HoldsAny(messages []int32, log []Measure) bool {
	for range p.Held(messages, log) {
		return true
	}
	return false
}

// length is the message's bytes, with images counted as text of a usual size.
func (m *Measure) length() int { return m.Bytes + m.Images*imageBytes }
