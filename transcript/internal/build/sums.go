package build

import (
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/transcript/session"
)

// Some usage is a sum over several passes of the model: a provider's own search runs within one
// request, and some frameworks report a whole turn on its last reply. Such a figure is no prompt.
//
// A call whose usage is a sum is sized like one with no usage, from its neighbours and its text.
// It then takes that much of the sum, and the rest is billed as a side call.

// markSpikes finds the sums that a log does not declare: a prompt far above what the messages
// before it explain, after which the conversation goes on from the earlier size.
func (sz *sizer) markSpikes(steps []step) {
	for i := 1; i < len(steps); i++ {
		up, down := steps[i-1], steps[i]
		before, spike, after := up.from.Usage, up.to.Usage, down.to.Usage
		if !up.comparable() || down.recorded || up.from.summed || after.Prompt < before.Prompt || !FellFar(spike.Prompt, after.Prompt) {
			continue
		}
		// One prompt cannot read more from the cache than was sent before it, and after a compaction little is left to read.
		byCache := spike.CacheRead > before.Prompt*3/2 || up.call > 1 && after.CacheRead >= before.Prompt*9/10
		// No text has more tokens than bytes.
		added := sum(sz.weights[up.from.Messages:up.to.Messages])
		byText := !sz.textless && up.growth() > added.fixed+added.bytes && after.Prompt-before.Prompt >= added.fixed+added.bytes/maxRate
		if sz.textless && byCache || byText {
			up.to.summed = true
			sz.compactions = slices.DeleteFunc(sz.compactions, func(c draftCompaction) bool {
				return c.inferred && c.Call > up.call && c.Call <= down.call
			})
		}
	}
}

// turn is a run of calls, of which only the last has usage.
type turn struct {
	calls []draftCall
	// histories has the estimated size of each call's messages.
	histories []int
}

// prefixes is the fixed prefix that the turn's usage implies, taken as one prompt and as the sum of them all.
func (t turn) prefixes() (asOne, asSum float64) {
	reported := t.calls[len(t.calls)-1].Usage.Prompt
	all := 0
	for _, history := range t.histories {
		all += history
	}
	return float64(reported - t.histories[len(t.histories)-1]), float64(reported-all) / float64(len(t.calls))
}

// noise is how far a prefix may be off, since estimates of text are off by up to a third.
func (t turn) noise() float64 { return float64(t.histories[len(t.histories)-1]) / 3 }

// maySum reports whether the usage is large enough to be a sum.
func (t turn) maySum() bool {
	_, prefix := t.prefixes()
	return prefix >= -t.noise()/2
}

// spreadTurnSums gives every call its share of usage that is the sum over a turn. Where the log does not say so,
// the sizes tell: the prefix is the same in all turns, so the reading under which it varies far less is right.
func (sz *sizer) spreadTurnSums() {
	if sz.textless || !slices.ContainsFunc(sz.calls, func(c draftCall) bool { return c.Usage.Prompt == 0 }) {
		return
	}
	turns := sz.turns()
	for _, t := range turns {
		if t.calls[len(t.calls)-1].sumsTurn && t.maySum() {
			t.spread()
		}
	}
	if len(sz.compactions) > 0 || slices.ContainsFunc(sz.calls, func(c draftCall) bool { return c.sumsTurn }) {
		return
	}
	var asOne, asSum []float64
	longer := 0
	for _, t := range turns {
		one, all := t.prefixes()
		asOne = append(asOne, one)
		asSum = append(asSum, all)
		if len(t.calls) > 1 {
			longer++
		}
	}
	if len(turns) < 2 || longer == 0 {
		return
	}
	noise := turns[len(turns)-1].noise()
	spreadAsOne := slices.Max(asOne) - slices.Min(asOne)
	spreadAsSum := slices.Max(asSum) - slices.Min(asSum)
	if spreadAsOne < 3*noise || spreadAsSum > spreadAsOne/3 || slices.ContainsFunc(turns, func(t turn) bool { return !t.maySum() }) {
		return
	}
	for _, t := range turns {
		t.spread()
	}
}

func (sz *sizer) turns() []turn {
	var turns []turn
	var histories []int
	history, messages := 0, 0
	for i, c := range sz.calls {
		history += expected(sz.weights[messages:c.Messages], usualRate)
		messages = c.Messages
		histories = append(histories, history)
		if c.Usage.Prompt > 0 {
			turns = append(turns, turn{calls: sz.calls[i+1-len(histories) : i+1], histories: histories})
			histories = nil
		}
	}
	return turns
}

// spread shares out the usage of the turn by the size of each prompt. The output is shared evenly.
func (t turn) spread() {
	_, prefix := t.prefixes()
	weight := func(i int) float64 { return math.Max(prefix, 0) + float64(t.histories[i]) + 1 }
	var weightLeft float64
	for i := range t.calls {
		weightLeft += weight(i)
	}
	left := t.calls[len(t.calls)-1].Usage
	for i := range t.calls {
		output := left.Output / (len(t.calls) - i)
		t.calls[i].Usage, left = split(left, round(float64(left.Prompt)*weight(i)/weightLeft), output)
		weightLeft -= weight(i)
	}
}

// unmarkFalseSums takes usage that was marked as a sum for one prompt after all, if the next prompt is no smaller.
// All of those tokens then stayed in the history, which the further passes of a sum do not.
func unmarkFalseSums(steps []step) {
	for i, s := range slices.Backward(steps) {
		if i > 0 && s.from.summed && !s.to.summed && s.comparable() && s.growth() >= 0 {
			s.from.summed = false
		}
	}
}

// withholdSums takes the usage off the calls that are marked as sums, and reports whether there were any.
func (d *draft) withholdSums() (found bool) {
	for i := range d.calls {
		if c := &d.calls[i]; c.summed && c.Usage.Prompt > 0 {
			c.sum = c.Usage
			c.Usage = session.Usage{}
			found = true
		}
	}
	return found
}

// billSums gives each call whose usage was withheld its part of that sum, once the session is sized.
// Usage that is no larger than the prompt was no sum. It is put back, and billSums reports false: size the session again.
func (sz *sizer) billSums() bool {
	if !slices.ContainsFunc(sz.calls, func(c draftCall) bool { return c.sum.Prompt > 0 }) {
		return true
	}
	prompts := sz.out.Prompts()
	// removed is how much smaller recorded prompts are than true ones, after a compaction.
	removed, settled := 0, true
	for i := range sz.calls {
		c := &sz.calls[i]
		if c.Usage.Prompt > 0 {
			removed = prompts[i] - c.Usage.Prompt
		}
		prompts[i] -= removed
		if c.sum.Prompt > 0 && (prompts[i] >= c.sum.Prompt || prompts[i] <= 0) {
			c.Usage = c.sum
			c.sum = session.Usage{}
			settled = false
		}
	}
	for i := range sz.calls {
		if c := &sz.calls[i]; settled && c.sum.Prompt > 0 {
			own, rest := split(c.sum, prompts[i], c.sum.Output)
			sz.out.Calls[i].Usage = own
			c.side = append(slices.Clip(c.side), Side{Kind: session.Iteration, Usage: rest})
		}
	}
	return settled
}

// split takes a prompt and an output off a sum. Cache reads, writes and the cost go by the share of the prompt.
func split(sum session.Usage, prompt, output int) (part, rest session.Usage) {
	prompt = min(prompt, sum.Prompt)
	share := float64(prompt) / float64(max(sum.Prompt, 1))
	part = session.Usage{Prompt: prompt, Output: output, Service: sum.Service}
	rest = session.Usage{Prompt: sum.Prompt - prompt, Output: sum.Output - output, Service: sum.Service}
	part.CostUSD, rest.CostUSD = sum.CostUSD*share, sum.CostUSD*(1-share)
	part.CacheRead = min(round(float64(sum.CacheRead)*share), part.Prompt)
	rest.CacheRead = sum.CacheRead - part.CacheRead
	part.CacheWrite = min(round(float64(sum.CacheWrite)*share), part.Prompt-part.CacheRead)
	rest.CacheWrite = min(sum.CacheWrite-part.CacheWrite, rest.Prompt-rest.CacheRead)
	part.CacheWriteLong = min(round(float64(sum.CacheWriteLong)*share), part.CacheWrite)
	rest.CacheWriteLong = min(sum.CacheWriteLong-part.CacheWriteLong, rest.CacheWrite)
	return part, rest
}
