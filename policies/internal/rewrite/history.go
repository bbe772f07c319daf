package rewrite

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
)

// History knows where a log may be cut, and what no call has answered yet. The zero value is an empty log.
type History struct {
	// Answered counts the messages that an accepted call has seen.
	Answered int

	// joined[i] is set when a cut in front of message i would part a tool call from a result, or any message from one that it refers to.
	joined []bool
	// users and tools list the user messages and the tool results.
	users, tools []int
	// system lists the system and standing messages, and fixed the messages that no fold takes.
	system, fixed []int
	// round is the first message of the latest reply, and results is the end of its tool results.
	round, results int
	// replied counts the messages up to the end of the latest reply.
	replied int
	last    estimator.Role
}

// NewHistory returns the history of the messages that a gauge has, with room for those that it expects.
func NewHistory(g *estimator.Gauge) History {
	h := History{joined: make([]bool, 0, g.Expected()), tools: make([]int, 0, g.Expected()/2)}
	for i := range g.Measures() {
		h.Add(&g.Measures()[i])
	}
	return h
}

// Copy returns a history that can grow on its own, in the memory of one that is no longer used.
func (h *History) Copy(spare *History) History {
	other := *h
	other.joined = append(slices.Grow(spare.joined[:0], cap(h.joined)), h.joined...)
	other.tools = append(slices.Grow(spare.tools[:0], cap(h.tools)), h.tools...)
	other.users, other.system = append(spare.users[:0], h.users...), append(spare.system[:0], h.system...)
	other.fixed = slices.Clone(h.fixed)
	return other
}

// Add appends a message.
func (h *History) Add(m *estimator.Measure) {
	i := len(h.joined)
	h.joined = append(h.joined, false)
	for j := i; j > max(0, i-m.RefersBack); j-- {
		h.joined[j] = true
	}
	switch {
	case m.Configures:
		h.fixed = append(h.fixed, i)
	case m.Role == estimator.System || m.Standing && m.Role == estimator.User:
		h.system = append(h.system, i)
	}
	switch m.Role {
	case estimator.User:
		h.users = append(h.users, i)
	case estimator.Assistant:
		if h.last != estimator.Assistant {
			h.round = i
		}
		h.Answered = i + 1
		h.replied = i + 1
	case estimator.Tool:
		for j := max(h.round+1, h.results); j <= i; j++ {
			h.joined[j] = true
		}
		h.results = i + 1
		h.tools = append(h.tools, i)
	case estimator.System:
	}
	h.last = m.Role
}

// Reopen takes what follows the latest reply as unanswered: the host has not kept any answer that it got.
func (h *History) Reopen() { h.Answered = h.replied }

// Len is the number of messages.
func (h *History) Len() int { return len(h.joined) }

// Forward is the first place at or after i where the log may be cut.
func (h *History) Forward(i int) int {
	for i < h.Len() && h.joined[i] {
		i++
	}
	return min(i, h.Len())
}

// Backward is the last place at or before i where the log may be cut.
func (h *History) Backward(i int) int {
	for i > 0 && i < h.Len() && h.joined[i] {
		i--
	}
	return max(i, 0)
}

// ToolsFrom lists the tool results at or after i.
func (h *History) ToolsFrom(i int) []int { return atOrAfter(h.tools, i) }

// Pending lists the user messages that no call has answered.
func (h *History) Pending() []int { return atOrAfter(h.users, h.Answered) }

func atOrAfter(sorted []int, i int) []int {
	first, _ := slices.BinarySearch(sorted, i)
	return sorted[first:]
}

// Run is the user's newest message, which started the current run, or 0 if there is none.
func (h *History) Run() int {
	if len(h.users) == 0 {
		return 0
	}
	return h.users[len(h.users)-1]
}

// StartsRun reports whether this is the first call, or a user message awaits an answer.
func (h *History) StartsRun() bool { return h.Run() >= h.Answered }

// PendingCut is the latest cut that keeps the pending user messages.
func (h *History) PendingCut() int {
	if pending := h.Pending(); len(pending) > 0 {
		return h.Backward(pending[0])
	}
	return h.Len()
}

// LastRound is the latest cut that also keeps the last message, and tool results that no call has seen.
func (h *History) LastRound() int {
	cut := min(h.PendingCut(), h.Backward(h.Len()-1))
	if h.results > h.Answered {
		cut = min(cut, h.Backward(h.round))
	}
	return cut
}
