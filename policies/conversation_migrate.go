package policies

import "github.com/ctxbench/ctxbench/estimator"

// This file upgrades a state of version 1, which had no hashes of the messages and no list of folds.

// migrate fills in what can be known without the history. The one fold is taken to have read all that it can have.
func (v *savedConversation) migrate(p *Policy) {
	v.Limit.FoldsLeft = 1
	if v.Cut <= 0 {
		return
	}
	read := estimator.Range{To: v.Cut}
	if p.Summary.Mode == WarmSummary {
		read.To = v.Gauge.Len()
	}
	v.Folds = pastFolds{{Kept: v.Prompt.Slice(0, v.Cut), Cut: v.Cut, Head: v.Cut, Read: read}}
	v.Thinking.Changed = true
}

// migrateHashes fills in the hashes from the first history that is seen. Only the saved
// measures can tell whether a message has changed. One that has gets no hash, and so counts as edited.
func (c *Conversation[M]) migrateHashes(history []M) {
	view := c.loop.view()
	c.state.Hashes = make(hashes, view.Len())
	for i := range min(view.Len(), len(history)) {
		is, was := c.Adapter.Measure(history[i]), view.Message(i)
		if is.Role == was.Role && is.Bytes == was.Bytes && is.NonASCII == was.NonASCII && is.Images == was.Images {
			c.state.Hashes[i] = c.hash(history, i)
		}
	}
}
