package simulator

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
)

// checkpointCache has an entry only where an earlier request ended, as Anthropic's has.
//
// A request reads up to the last checkpoint within what it repeats. The provider searches for
// that checkpoint backwards from the request's end, and gives up after some positions. A request
// that finds none still reads the fixed prefix, because agents mark the end of that themselves.
type checkpointCache struct {
	// lookback is how many positions are searched, or 0 for all.
	lookback int
	// checkpoints rise along the last prompt.
	checkpoints []position
}

// usualCalls is about the calls between two compactions, which is room for most sessions without growing.
const usualCalls = 128

func (c *checkpointCache) read(l lookup) (int, cachemiss.Cause) {
	n := len(c.checkpoints)
	for n > 0 && c.checkpoints[n-1].tokens > l.repeated {
		n--
	}
	c.checkpoints = c.checkpoints[:n] // the others lie in history that has been rewritten
	if n == 0 {
		return l.provider.markedPrefix(), ""
	}
	last := c.checkpoints[n-1]
	if c.lookback > 0 && l.provider.hasPositions(l.prompt, last.next, c.lookback) {
		return l.provider.markedPrefix(), cachemiss.Lookback
	}
	return last.tokens, ""
}

// markedPrefix is the part of the fixed prefix that the agent marks.
func (p *Provider) markedPrefix() int { return max(0, p.sizes.Prefix-p.unmarked) }

func (c *checkpointCache) store(end position) { c.checkpoints = append(c.checkpoints, end) }

func (c *checkpointCache) expire() { c.checkpoints = c.checkpoints[:0] }

// hasPositions reports whether a prompt has n look-back positions from a message to its end. A run of tool results is one.
func (p *Provider) hasPositions(prompt estimator.Prompt, from, n int) bool {
	if last := len(prompt) - 1; last >= 0 && prompt[last].From <= from && prompt[last].To-from < n { // too few messages
		return false
	}
	for i := len(prompt) - 1; i >= 0 && prompt[i].To > from && n > 0; i-- {
		span := &prompt[i]
		if span.Form == estimator.Summary {
			n--
			continue
		}
		for m := max(from, span.From); m < span.To && n > 0; m++ {
			if m == 0 || p.sizes.Measure(m).Role != estimator.Tool || p.sizes.Measure(m-1).Role != estimator.Tool {
				n--
			}
		}
	}
	return n == 0
}
