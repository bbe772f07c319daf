package build

import (
	"errors"
	"fmt"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// checkPlausible is an error if most of the recorded usage cannot be that of the text which was sent.
// One call proves nothing, since agents log text that they cut before sending, and send text that they do not log.
func (d *draft) checkPlausible() error {
	if d.Premeasured {
		return nil
	}
	const (
		// No text has this many bytes to a token.
		mostBytesAToken = 16
		// A server that cuts prompts without a word leaves at least this many tokens. See markTruncations.
		leastCut = 2000
	)
	var calls, tooSmall, running, doubled int
	var example error
	var first, before session.Usage
	from, lastGrowth := 0, 0
	for _, c := range d.calls {
		added := 0
		for _, m := range d.messages[from:c.Messages] {
			added += m.Bytes - m.ThinkingBytes - m.resultBytes
		}
		from = c.Messages
		u := c.Usage
		if u.Prompt == 0 {
			continue
		}
		calls++
		if u.Prompt < leastCut && added > mostBytesAToken*u.Prompt {
			tooSmall++
			example = fmt.Errorf("its usage is too small for its text: a prompt of %d tokens cannot hold %d new bytes", u.Prompt, added)
		}
		// A running total grows by a whole prompt each time, which is more than the time before, and more than the new text.
		growth := u.Prompt - before.Prompt
		if calls == 1 {
			first = u
		} else if growth > max(lastGrowth, first.Prompt, added) {
			running++
		}
		// If the cache was added to a count that had it already, what seems uncached is the prompt, and the next call reads that.
		if wasUncached := uncached(before); u.CacheRead > before.CacheRead && uncached(u) >= u.CacheRead &&
			u.CacheRead >= wasUncached*9/10 && u.CacheRead <= wasUncached+before.Output {
			doubled++
		}
		before, lastGrowth = u, growth
	}
	leastSteps := 3
	if d.textless {
		leastSteps = 6 // no text shows that the growth is not real
	}
	mostSteps := func(n int) bool { return n >= leastSteps && 4*n >= 3*(calls-1) }
	switch {
	case 2*tooSmall > calls:
		return example
	case mostSteps(running):
		return errors.New("its prompts grow as running totals do, and not as single requests")
	case mostSteps(doubled):
		return errors.New("its input counts include the cached tokens, which that format keeps apart")
	}
	return nil
}

// reportImplausible refuses a file of which no conversation is left. A store of many loses only those that cannot be true.
func (src *Source) reportImplausible() {
	for _, err := range src.implausible {
		if len(src.drafts) == 0 {
			src.Refuse(src.resembles(err))
		}
		src.Skip(skips.BadLine, 0, "a session is left out, since "+err.Error())
	}
}

func uncached(u session.Usage) int { return u.Prompt - u.CacheRead - u.CacheWrite }
