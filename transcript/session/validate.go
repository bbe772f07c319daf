package session

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/ctxbench/ctxbench/estimator"
)

// Validate reports the first way in which the session breaks the rules of its
// type. Every session that Read returns passes. It does not compare sizes with
// recorded usage: see [Session.Prompts].
func (s *Session) Validate() error {
	switch {
	case s.ID == "":
		return errors.New("the session has no id")
	case !inRange(s.Window):
		return errors.New("the window is negative or absurd")
	case len(s.Calls) == 0 && (len(s.Compactions) == 0 || s.Compactions[0].Summarizer.Prompt == 0):
		return errors.New("the session has no calls")
	}
	if err := s.Prefix.Validate(); err != nil {
		return fmt.Errorf("prefix: %w", err)
	}
	open := false
	for i := range s.Messages {
		m := &s.Messages[i]
		if err := m.Validate(); err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
		if m.Role == estimator.Tool && !open {
			return fmt.Errorf("message %d: a tool result that follows no reply", i)
		}
		open = m.Role == estimator.Assistant || open && m.Role != estimator.User
	}
	previous := &Call{}
	for i := range s.Calls {
		if err := s.validateCall(&s.Calls[i], previous); err != nil {
			return fmt.Errorf("call %d: %w", i, err)
		}
		previous = &s.Calls[i]
	}
	last := 0
	for i, c := range s.Compactions {
		if c.Call < last || c.Call > len(s.Calls) {
			return fmt.Errorf("compaction %d: its call is out of order or out of range", i)
		}
		if !c.Summarizer.Possible() || !inRange(c.TriggerTokens, c.SummaryTokens) {
			return fmt.Errorf("compaction %d: impossible token counts", i)
		}
		if c.Duration < 0 || c.KeptFrom < 0 || c.KeptFrom > len(s.Messages) {
			return fmt.Errorf("compaction %d: its duration or its first kept message is out of range", i)
		}
		last = c.Call
	}
	last = 0
	for i, c := range s.Side {
		if c.Call < last || c.Call > len(s.Calls) || c.At < 0 {
			return fmt.Errorf("side call %d: it is out of order or out of range", i)
		}
		if !c.Usage.Possible() || !inRange(c.Searches) {
			return fmt.Errorf("side call %d: impossible token counts", i)
		}
		last = c.Call
	}
	return nil
}

// Validate reports a role or a size that cannot be true.
func (m Message) Validate() error {
	switch {
	case m.Role > estimator.System:
		return errors.New("unknown role")
	case !inRange(m.Bytes, m.NonASCII, m.Images, m.Tokens, m.Size, m.Reasoning, m.SameFile, m.ArgumentBytes, m.ThinkingBytes):
		return errors.New("a size is negative or absurd")
	case m.Reasoning > m.Size:
		return errors.New("its reasoning is larger than its size")
	}
	return nil
}

func (s *Session) validateCall(c, previous *Call) error {
	switch {
	case c.Messages < previous.End():
		return errors.New("its prompt lacks messages of the call before")
	case c.Messages > len(s.Messages) || c.End() > len(s.Messages):
		return errors.New("it refers to messages past the last one")
	case c.Replied && s.Messages[c.Messages].Role != estimator.Assistant:
		return errors.New("its reply is not an assistant message")
	case c.At < previous.At:
		return errors.New("its time is before that of the call before")
	case !inRange(c.Shrink):
		return errors.New("its shrink is negative or absurd")
	case !c.Usage.Possible():
		return errors.New("impossible token counts")
	}
	return cmp.Or(validateNeeds(c.Needs, c.Messages), validateNeeds(c.Edits, c.Messages))
}

func validateNeeds(needs [][]int32, messages int) error {
	for _, holders := range needs {
		last := int32(-1)
		for _, index := range holders {
			if index <= last || int(index) >= messages {
				return errors.New("a need is out of order, or not in the prompt")
			}
			last = index
		}
		if last < 0 {
			return errors.New("a need is empty")
		}
	}
	return nil
}

// inRange reports whether the counts are safe to add up.
func inRange(counts ...int) bool {
	for _, n := range counts {
		if n < 0 || n > math.MaxInt32 {
			return false
		}
	}
	return true
}

// MaxTokens is far above any window. A larger count is damage.
const MaxTokens = 100_000_000

// Possible reports whether the counts can be true of one request.
func (u Usage) Possible() bool {
	return inRange(u.Prompt, u.CacheRead, u.CacheWrite, u.CacheWriteLong, u.Output) &&
		u.Prompt <= MaxTokens && u.Output <= MaxTokens &&
		u.CacheRead <= u.Prompt-u.CacheWrite && u.CacheWriteLong <= u.CacheWrite &&
		min(u.CostUSD, u.InputUSD) >= 0 && max(u.CostUSD, u.InputUSD) <= MaxTokens
}
