package provider

import (
	"context"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/hashes"
)

// The edits of Anthropic's context_management.
const (
	ClearThinkingEdit = "clear_thinking_20251015"
	ClearToolUsesEdit = "clear_tool_uses_20250919"
	CompactEdit       = "compact_20260112"
)

// placeholderTokens is what a cleared tool result still weighs: a sentence that says so. The true text is not published.
const placeholderTokens = 16

// Management is what a request asks the provider to do about its size.
type Management struct {
	// Edits is nil unless the request has Anthropic's context_management, and Applied reports those that took effect.
	Edits   []Edit
	Applied []content.Object
	// CompactAbove is the size of prompt past which the provider summarizes it before it answers, or 0.
	// With Pause, it then does not answer.
	CompactAbove int
	Pause        bool
	// CompactNow asks for a summary in place of a reply.
	CompactNow bool
	// Truncate drops the oldest messages of a prompt that would overflow.
	Truncate bool
}

// An Edit changes a prompt before the model reads it, and returns its report, or nil if it changed nothing.
type Edit func(p *Prompt) content.Object

// ApplyEdits makes the edits that the request asks for.
func (r *Request) ApplyEdits() {
	for _, apply := range r.Management.Edits {
		if report := apply(&r.Prompt); report != nil {
			r.Management.Applied = append(r.Management.Applied, report)
		}
	}
}

// ProviderSummarizes reports whether the request has the provider write a summary, with no instruction from the agent.
func (r *Request) ProviderSummarizes() bool { return r.Management.CompactNow || r.needsCompaction() }

// needsCompaction reports whether the provider is to summarize the prompt before it answers.
func (r *Request) needsCompaction() bool {
	return r.Management.CompactAbove > 0 && r.Size() > r.Management.CompactAbove
}

// DropSuperseded leaves out all that stands before the provider's last summary.
func (p *Prompt) DropSuperseded() {
	for i, e := range slices.Backward(p.Entries) {
		if e.supersedes {
			p.Entries = p.Entries[i:]
			return
		}
	}
}

// replaceBySummary makes a summary the whole history, as it will be once the client sends it back.
func (r *Request) replaceBySummary(counter *Counter, text string) {
	marker := Unmarked
	for i := range r.Entries {
		marker = max(marker, r.Entries[i].Marker)
	}
	r.Entries = nil
	r.AddSummary(counter, text, true).Marker = marker
	r.Management.CompactAbove = 0
}

// ClearThinking drops the reasoning of all but the last turns that have some. A user message starts a turn.
func ClearThinking(p *Prompt, keptTurns int) content.Object {
	turns, tokens := 0, 0
	counted := false
	for i := len(p.Entries) - 1; i >= 0; i-- {
		switch e := &p.Entries[i]; {
		case e.Role == estimator.User:
			counted = false
		case e.Reasoning > 0:
			if !counted {
				turns++
				counted = true
			}
			if turns > keptTurns {
				tokens += e.DropReasoning()
			}
		}
	}
	if tokens == 0 {
		return nil
	}
	return content.Object{"type": ClearThinkingEdit, "cleared_thinking_turns": turns - keptTurns, "cleared_input_tokens": tokens}
}

// AddSummary appends a summary that the provider wrote, and returns its entry.
func (r *Request) AddSummary(counter *Counter, text string, supersedes bool) *Entry {
	counted := counter.Count(context.Background(), text)
	r.Entries = append(r.Entries, Entry{
		Role: estimator.User, compaction: true, supersedes: supersedes,
		Hash: hashes.Mix(uint64(estimator.User), counted.Hash), Bytes: len(text), Size: counter.Tokens(counted.Units), Pieces: counted.Pieces,
	})
	r.Last = append(r.Last, text)
	r.Instruction = text
	r.Tags.Scan(text, estimator.User)
	return r.LastEntry()
}

// Clearing is Anthropic's edit that replaces old tool results with a placeholder.
type Clearing struct {
	// Trigger counts tokens or, if ByUses is set, tool uses.
	Trigger int
	ByUses  bool
	// Keep counts the newest tool uses that are spared, and AtLeast is the tokens without which nothing is cleared.
	Keep, AtLeast int
	// Excluded are the hashes of tools that are never cleared.
	Excluded []uint64
	// The arguments go too if AllInputs is set, or if their tool is among Inputs.
	AllInputs bool
	Inputs    []uint64
}

// toolUse is a call and its result, as entries of a prompt, with the tokens that clearing would take from each.
type toolUse struct {
	reply, result             int
	inputTokens, resultTokens int
}

// Apply clears a prompt.
//
// The client sends its whole history each time, and the provider keeps no state. So the edit is
// made as if at each earlier request in turn, which is before each reply: whenever what is left
// passes the trigger, all but the newest uses go. What was cleared then stays cleared, and the
// cache holds until the trigger is next passed. Anthropic does not say how far each pass moves.
func (c *Clearing) Apply(p *Prompt) content.Object {
	type caller struct {
		CallEntry
		reply int
	}
	callers := map[uint64]caller{}
	var uses []toolUse // those that may be cleared, of which the first cleared are
	freed := []int{0}  // freed[n] is what clearing the first n of them frees
	cleared := 0
	size := TotalSize(p.Prefix)

	pass := func() {
		over := size-freed[cleared] > c.Trigger
		if c.ByUses {
			over = len(callers)-cleared > c.Trigger
		}
		if upTo := len(uses) - c.Keep; over && upTo > cleared && freed[upTo]-freed[cleared] >= c.AtLeast {
			cleared = upTo
		}
	}
	for i := range p.Entries {
		e := &p.Entries[i]
		if e.Role == estimator.Assistant {
			pass()
		}
		size += e.Size
		for _, call := range e.Calls {
			callers[call.ID] = caller{call, i}
		}
		if call := callers[e.Answers]; e.Role == estimator.Tool && !slices.Contains(c.Excluded, call.Name) {
			use := toolUse{reply: call.reply, result: i, resultTokens: max(0, e.Size-placeholderTokens)}
			if c.AllInputs || slices.Contains(c.Inputs, call.Name) {
				use.inputTokens = call.Size
			}
			freed = append(freed, freed[len(uses)]+use.inputTokens+use.resultTokens)
			uses = append(uses, use)
		}
	}
	pass()

	if cleared == 0 {
		return nil
	}
	for _, use := range uses[:cleared] {
		p.Entries[use.result].clear(use.resultTokens)
		p.Entries[use.result].Pieces = nil
		if use.inputTokens > 0 {
			p.Entries[use.reply].clear(use.inputTokens)
		}
	}
	return content.Object{"type": ClearToolUsesEdit, "cleared_tool_uses": cleared, "cleared_input_tokens": freed[cleared]}
}

// clear takes tokens from an entry, which makes it other content.
func (e *Entry) clear(tokens int) {
	e.Size, e.Texts = max(0, e.Size-tokens), nil
	e.Hash = hashes.Mix(e.Hash, hashes.Text(ClearToolUsesEdit))
}
