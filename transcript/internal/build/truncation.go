package build

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// markTruncations finds the calls whose prompt the provider cut without a word. Their usage says
// what the model read, and not what was sent, so their messages are sized from the text instead.
//
// The first such call reports far less than was added since the call before, though the log shows no
// rewrite. An agent may also drop history unlogged, so there must be a sign of a limit too: a server
// that is known to truncate, a count that stays the same as messages are added, or a power of two.
// From then on the history is over the limit, until a recorded compaction or a prompt that is whole again.
func (sz *sizer) markTruncations(steps []step) {
	if sz.textless {
		return
	}
	// sent is the estimated size of the prompt as it was sent, and 0 while prompts are whole.
	sent, found := 0, false
	// reasoning is that of all messages before the step, any of which may leave the prompt at it.
	reasoning, counted := 0, 0
	for i, s := range steps {
		reasoning += sz.expectedReasoning(counted, s.from.Messages)
		counted = s.from.Messages
		added := sz.visibleTokens(s.from.Messages, s.to.Messages)
		switch {
		case s.recorded || s.from.Model != s.to.Model:
			sent = 0
		case sent > 0:
			sent += added
		case fallsShort(s, added-reasoning, added) && sz.showsLimit(steps, i):
			sent = s.from.Usage.Prompt + added
		}
		if s.to.Usage.Prompt >= sent {
			sent = 0
			continue
		}
		found = true
		sz.compactions = slices.DeleteFunc(sz.compactions, func(c draftCompaction) bool { return c.inferred && c.Call == s.call })
		sz.compactions = append(sz.compactions, draftCompaction{
			Compaction: session.Compaction{Call: s.call, Kind: session.Truncation, TriggerTokens: min(sent, session.MaxTokens)},
			messages:   s.to.Messages,
		})
	}
	if found {
		slices.SortStableFunc(sz.compactions, func(a, b draftCompaction) int { return cmp.Compare(a.Call, b.Call) })
	}
}

// visibleTokens estimates some messages without their reasoning, which a provider may leave out.
func (sz *sizer) visibleTokens(from, to int) int {
	return expected(sz.weights[from:to], sz.rate) - sz.expectedReasoning(from, to)
}

// fallsShort reports a prompt whose growth is below the least that was expected, by over half of what was added.
func fallsShort(s step, least, added int) bool {
	const leastLoss = 500 // more than framing and a reminder that was taken out
	return least-s.growth() > max(added/2, leastLoss)
}

func (sz *sizer) showsLimit(steps []step, i int) bool {
	// A server keeps a few tokens beside its limit, such as the one that starts a text. None has a smaller limit than this.
	const slack, leastLimit = 8, 2048
	s := steps[i]
	prompt := s.to.Usage.Prompt
	if prompt+slack < leastLimit {
		return false
	}
	isPowerOfTwo := prompt-slack <= 1<<(bits.Len(uint(prompt+slack))-1)
	staysSame := func(s step) bool {
		return max(s.growth(), -s.growth()) <= slack && sz.visibleTokens(s.from.Messages, s.to.Messages) > 10*slack
	}
	if i+1 < len(steps) && !steps[i+1].recorded {
		next := steps[i+1]
		if staysSame(next) {
			return true
		}
		added := sz.visibleTokens(next.from.Messages, next.to.Messages)
		// After a compaction that the log does not mention, prompts grow freely again.
		if FellFar(s.from.Usage.Prompt, prompt) && !fallsShort(next, added, added) {
			return false
		}
	}
	return isPowerOfTwo || sz.models.get(s.to.Model).Limit == catalog.LimitTruncate
}
