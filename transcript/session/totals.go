package session

import (
	"cmp"

	"github.com/ctxbench/ctxbench/estimator"
)

// Totals sums up what a log recorded. A recorded summary request counts as a call, and so does a side call
// that the agent sent. The passes that a provider made within a call add only their tokens.
// For a session with no usage, the tokens are estimates.
type Totals struct {
	Calls            int `json:"calls"`
	PromptTokens     int `json:"prompt_tokens"`
	CacheReadTokens  int `json:"cache_read_tokens"`
	OutputTokens     int `json:"output_tokens"`
	PeakPromptTokens int `json:"peak_prompt_tokens"`
	// Compactions counts summaries, Prunings the rewrites that made none, and
	// Truncations the calls whose prompt the provider cut.
	Compactions int `json:"compactions"`
	Prunings    int `json:"prunings,omitempty"`
	Truncations int `json:"truncations,omitempty"`
	// SideCalls counts the side calls of every kind.
	SideCalls int `json:"side_calls,omitempty"`
}

// Totals sums up the session.
func (s *Session) Totals() Totals {
	var t Totals
	var estimates []int
	if !s.Has.Usage {
		estimates = s.sentPrompts()
	}
	for i, c := range s.Calls {
		if !s.Has.Usage {
			c.Usage = Usage{Prompt: estimates[i]}
			if c.Replied {
				c.Usage.Output = s.Messages[c.Messages].Size
			}
		}
		t.add(c.Usage)
	}
	for _, c := range s.Compactions {
		if c.Summarizer.Prompt > 0 {
			t.add(c.Summarizer)
		}
		switch {
		case len(s.Calls) == 0:
			// The log of a summary request alone leaves its compaction to the log that was compacted.
		case c.Kind == Pruning:
			t.Prunings++
		case c.Kind == Truncation:
			t.Truncations++
		default:
			t.Compactions++
		}
	}
	// A side call is no prompt of the conversation, so it sets no peak.
	peak := t.PeakPromptTokens
	for _, c := range s.Side {
		if c.Kind == Search {
			continue
		}
		t.add(c.Usage)
		t.SideCalls++
		if c.Kind == Advisor || c.Kind == Iteration {
			t.Calls--
		}
	}
	t.PeakPromptTokens = peak
	return t
}

// sentPrompts estimates the prompts that were sent, in a session with no usage. [Session.Prompts] undoes its summaries.
func (s *Session) sentPrompts() []int {
	prompts := s.Prompts()
	removed, next := 0, s.Compactions
	for i := range prompts {
		for ; len(next) > 0 && next[0].Call <= i; next = next[1:] {
			if c := &next[0]; c.Summarizes() && c.Call > 0 {
				removed = s.foldedBy(c) - c.SummaryTokens
			}
		}
		prompts[i] -= removed
	}
	return prompts
}

// foldedBy is the size of the messages that a summary replaced. Unless the log says what it kept, that is all that had been answered.
func (s *Session) foldedBy(c *Compaction) (tokens int) {
	for _, m := range s.Messages[:min(cmp.Or(c.KeptFrom, s.Calls[c.Call-1].End()), s.Calls[c.Call].Messages)] {
		if m.Role != estimator.User || !s.Traits.SummaryKeepsUsers {
			tokens += m.Size
		}
	}
	return tokens
}

// Add takes in the totals of another session.
func (t *Totals) Add(other Totals) {
	t.Calls += other.Calls
	t.PromptTokens += other.PromptTokens
	t.CacheReadTokens += other.CacheReadTokens
	t.OutputTokens += other.OutputTokens
	t.PeakPromptTokens = max(t.PeakPromptTokens, other.PeakPromptTokens)
	t.Compactions += other.Compactions
	t.Prunings += other.Prunings
	t.Truncations += other.Truncations
	t.SideCalls += other.SideCalls
}

func (t *Totals) add(u Usage) {
	t.Add(Totals{Calls: 1, PromptTokens: u.Prompt, CacheReadTokens: u.CacheRead, OutputTokens: u.Output, PeakPromptTokens: u.Prompt})
}
