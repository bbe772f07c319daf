package routed

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/needs"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Filtering is what a filter made of a session's tool results, in the recorded model's tokens. It holds no text.
type Filtering struct {
	// Messages and Calls have one for each of the session's. A message is measured with all its pointers.
	Messages []session.Message
	Calls    []needs.Filtered
	// Pointers is in the order of their messages.
	Pointers []Pointer
}

// Pointer stands in a message for text of an earlier one, its source. The text is some Tokens longer.
type Pointer struct{ Message, Source, Tokens int }

// Filtered is the session as it would be sent with its results filtered.
func (s *Session) Filtered(f *Filtering) (*Session, error) {
	r := *s.Recording
	r.Session = new(*r.Session)
	r.Messages, r.measures = f.Messages, measuresOf(f.Messages)
	r.Calls, r.calls = slices.Clone(r.Calls), slices.Clone(r.calls)
	next, before, after := 0, 0, 0
	for i := range r.Calls {
		call := &r.Calls[i]
		call.Needs, call.Edits = f.Calls[i].Needs, f.Calls[i].Edits
		r.calls[i].oldest = oldestNeeded(call.Needs)
		if before > 0 { // what the recorded agent removed would have been filtered too
			call.Shrink = scaled(call.Shrink, float64(after)/float64(before))
		}
		for ; next < call.Messages; next++ {
			before += s.Recording.Messages[next].Size
			after += f.Messages[next].Size
		}
	}
	filtered, err := r.On(s.spec)
	if err == nil {
		filtered.filtering, filtered.loggedRereads = f, s.loggedRereads
	}
	return filtered, err
}

// deleted is what the reply to call i needs, and a filter has deleted.
func (s *Session) deleted(i int) (identifier bool, lines [][]int32) {
	if s.filtering == nil {
		return false, nil
	}
	return s.filtering.Calls[i].DeletedIdentifier, s.filtering.Calls[i].DeletedLines
}

// Restorer charges one playing for the text that must be sent again, because a prompt has a pointer and lacks its source.
// The prompt then differs from the last one at the source already, so this breaks no more of the cache.
type Restorer struct {
	session *Session
	// restored has the tokens that are charged for each pointer so far, and last the prompt that they are right for.
	restored []int
	last     estimator.Prompt
}

// NewRestorer starts a playing.
func (s *Session) NewRestorer() Restorer { return Restorer{session: s} }

// Restore makes the sizes of messages right for a prompt.
func (r *Restorer) Restore(prompt estimator.Prompt, sizes *estimator.Sizes) {
	s := r.session
	if s.filtering == nil {
		return
	}
	first := 0
	if prompt.Extends(r.last) && r.last[len(r.last)-1].To >= r.settledUpTo() {
		first = len(r.restored)
	}
	r.last = append(r.last[:0], prompt...)
	growth, from := map[int]int{}, sizes.Len()
	for n := first; n < len(s.filtering.Pointers) && s.filtering.Pointers[n].Message < sizes.Len(); n++ {
		if n == len(r.restored) {
			r.restored = append(r.restored, 0)
		}
		p, tokens := s.filtering.Pointers[n], 0
		if prompt.Holds(p.Message, s.Measures[p.Message]) && !prompt.Holds(p.Source, s.Measures[p.Source]) {
			tokens = scaled(p.Tokens, s.Models[s.Recording.main].scale)
		}
		if tokens != r.restored[n] {
			growth[p.Message] += tokens - r.restored[n]
			r.restored[n], from = tokens, min(from, p.Message)
		}
	}
	if len(growth) > 0 {
		sizes.Resize(from, func(i, size int) int { return max(0, size+growth[i]) })
	}
}

// settledUpTo is the first message after those whose pointers have been looked at.
func (r *Restorer) settledUpTo() int {
	if len(r.restored) == 0 {
		return 0
	}
	return r.session.filtering.Pointers[len(r.restored)-1].Message + 1
}
