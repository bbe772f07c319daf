package chain

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// leastPruning is the bytes that a rewrite must take out to be more than a reminder that is gone.
const leastPruning = 2000

// rewrite says what became of the link's prompt, which r holds as its messages before at. It is nil if that hardly changed.
func (l *link) rewrite(r *Request, at int) *build.Compaction {
	before, after := l.Messages, r.Messages[:at]
	fell := r.Usage.Prompt > 0 && build.FellFar(l.Usage.Prompt, r.Usage.Prompt)
	// One message fewer may be only a reminder that was taken out.
	if len(before)-len(after) <= 1 && !fell && sentBytes(before)-sentBytes(after) < leastPruning {
		return nil
	}
	known := map[uint64]bool{}
	for _, m := range before {
		known[m.Digest] = true
	}
	// A summary is new text in the place of several messages, or in the system prompt.
	c := &build.Compaction{Kind: session.Pruning}
	i := slices.IndexFunc(after, func(m *build.Entry) bool { return m.Role != estimator.Tool && !known[m.Digest] })
	if i >= 0 && len(after) < len(before) {
		c = &build.Compaction{SummaryBytes: after[i].Bytes}
	} else if grown := r.prefix.Bytes - l.prefix.Bytes; grown > leastPruning/10 && len(after) < len(before) {
		c = &build.Compaction{SummaryBytes: grown}
	}
	return c
}

// sentBytes leaves out reasoning, which clients drop without compacting.
func sentBytes(messages []*build.Entry) int {
	total := 0
	for _, m := range messages {
		total += m.Bytes - m.ThinkingBytes
	}
	return total
}

// addWarming bills a request that only renews the cache to the last call whose prompt it holds. It reports whether there is one.
func (c *chainer) addWarming(r *Request, prompts []uint64) bool {
	for _, prompt := range slices.Backward(prompts[1:]) {
		if links := c.links[linkKey{byPrompt, prompt}]; len(links) > 0 {
			if call := links[len(links)-1].end.Call; call != nil {
				call.Side = append(call.Side, build.Side{Kind: session.Warming, At: r.At, Model: r.Model, Usage: r.Usage})
				return true
			}
		}
	}
	return false
}

// compacted notes a rewrite. If the provider was asked for a summary, that request is the one that paid for it.
func (c *chainer) compacted(b *build.Builder, done build.Compaction) {
	if asked := c.summaries[b]; asked != nil {
		done = build.Compaction{Summarizer: asked.Usage, Model: asked.Model}
		delete(c.summaries, b)
	}
	b.Compacted(done)
}

// dropSummary bills a summary request whose summary was never used.
func (c *chainer) dropSummary(b *build.Builder) {
	if asked := c.summaries[b]; asked != nil {
		b.Side(session.OtherSide, asked.Call)
		delete(c.summaries, b)
	}
}
