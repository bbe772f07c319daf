package simulator

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/catalog"
)

// checkpoint is where an earlier request ended: the tokens before it, and the first message after it.
type checkpoint struct{ tokens, next int }

// usualCalls is about the calls between two compactions, which is room for most sessions without growing.
const usualCalls = 128

// readCheckpoint is what a prompt reads from a cache that has entries only at checkpoints, as Anthropic's has.
//
// It reads up to the last checkpoint within the tokens that it repeats. The provider searches for
// that checkpoint backwards from the request's end, and gives up after some positions. A request
// that finds none still reads the fixed prefix, because agents mark the end of that themselves.
func (p *Provider) readCheckpoint(c *cache, prompt estimator.Prompt, repeated int) (int, cachemiss.Cause) {
	n := len(c.checkpoints)
	for n > 0 && c.checkpoints[n-1].tokens > repeated {
		n--
	}
	c.checkpoints = c.checkpoints[:n] // the others lie in history that has been rewritten
	if n == 0 {
		return p.markedPrefix(), ""
	}
	last := c.checkpoints[n-1]
	if c.rules.Lookback > 0 && p.hasPositions(prompt, last.next, c.rules.Lookback) {
		return p.markedPrefix(), cachemiss.Lookback
	}
	return last.tokens, ""
}

// markedPrefix is the part of the fixed prefix that the agent marks.
func (p *Provider) markedPrefix() int { return max(0, p.sizes.Prefix-p.unmarked) }

func (c *cache) addCheckpoint(tokens, next int) {
	if c.rules.Kind == catalog.CacheCheckpoints {
		c.checkpoints = append(c.checkpoints, checkpoint{tokens, next})
	}
}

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
			if m == 0 || p.role(m) != estimator.Tool || p.role(m-1) != estimator.Tool {
				n--
			}
		}
	}
	return n == 0
}
