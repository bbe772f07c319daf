package policies

import (
	"context"
	"runtime"
)

// AwaitBackground waits until a summary in the background has its answer, so that a test need not lock what its summarizer writes.
func (c *Conversation[M]) AwaitBackground() {
	for c.loop != nil && c.loop.state.Draft != nil && c.loop.state.Draft.job != nil && !c.loop.state.Draft.job.Done() {
		runtime.Gosched()
	}
}

// CollectBackground also takes that answer in, as Save would.
func (c *Conversation[M]) CollectBackground() {
	if c.loop != nil && c.loop.state.Draft != nil {
		_ = c.loop.awaitDraft(context.Background())
	}
}
