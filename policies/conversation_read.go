package policies

import (
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
)

// read brings the loop's log in line with history. Every message is hashed, and those that are new or changed are measured.
func (c *Conversation[M]) read(history []M) {
	view := c.loop.view()
	if len(c.state.Hashes) < view.Len() {
		c.migrateHashes(history)
	}
	r := revision{length: min(view.Len(), len(history))}
	hashed := make(hashes, len(history))
	for i := range history {
		hashed[i] = c.hash(history, i)
		if i < r.length && hashed[i] != c.state.Hashes[i] && !c.wasSavedAs(history[i], c.state.Hashes[i]) {
			c.files = c.files[:min(len(c.files), i)]
			m := c.measure(history, i)
			if !samePlace(m, view.Message(i)) {
				r.length = i
				continue
			}
			if r.edited == nil {
				r.edited = map[int]Measure{}
			}
			r.edited[i] = m
		}
	}
	c.state.Hashes = hashed
	c.state.ImagesFrom = min(c.state.ImagesFrom, r.length)
	c.files = c.files[:min(len(c.files), r.length)]
	for i := r.length; i < len(history); i++ {
		r.added = append(r.added, c.measure(history, i))
	}
	c.resumeRecorder(r)
	c.loop.revise(r)
	c.keepNeededImages(history)
	c.restored = false
}

// samePlace reports whether two messages are alike in all that decides where history is cut, and what a fold spares.
func samePlace(a, b Measure) bool {
	return a.Role == b.Role && a.Standing == b.Standing && a.Configures == b.Configures && a.RefersBack == b.RefersBack
}

// wasSavedAs reports whether a hash that has just been restored is that of m under Adapter.FormerContent.
func (c *Conversation[M]) wasSavedAs(m M, hash uint64) bool {
	return c.restored && c.Adapter.FormerContent != nil && c.hasher.Of(c.Adapter.FormerContent(m)) == hash
}

func (c *Conversation[M]) hash(history []M, i int) uint64 {
	if c.Adapter.Content != nil {
		return c.hasher.Of(c.Adapter.Content(history[i]))
	}
	return c.hasher.Of(&history[i])
}

// startsWithLog reports whether history has the loop's whole log, unchanged, at its start.
func (c *Conversation[M]) startsWithLog(history []M) bool {
	for i, hash := range c.state.Hashes {
		if i >= len(history) || hash != c.hash(history, i) {
			return false
		}
	}
	return true
}

// measure measures message i as it is sent.
func (c *Conversation[M]) measure(history []M, i int) Measure {
	a := &c.Adapter
	m := a.Measure(history[i])
	if i < c.state.ImagesFrom && i >= c.loop.view().head() {
		m.Images = 0
	}
	if m.Role == estimator.Assistant && m.ThinkingBytes == 0 && a.DropThinking != nil {
		m.ThinkingBytes = max(0, m.Bytes-a.Measure(a.DropThinking(history[i])).Bytes)
	}
	if a.RefersBack != nil {
		m.RefersBack = max(m.RefersBack, a.RefersBack(history, i))
	}
	if m.Role == estimator.Tool && a.Tool != nil {
		var file string
		m.Kind, file = a.Tool(history, i)
		m.SameFile = c.sameFile(history, i, file)
	}
	return m
}

// sameFile is how many messages before result i lies the latest one on the same file, or 0.
func (c *Conversation[M]) sameFile(history []M, i int, file string) int {
	if file == "" {
		return 0
	}
	for j := len(c.files); j < i; j++ {
		var earlier string
		if c.Adapter.Measure(history[j]).Role == estimator.Tool {
			_, earlier = c.Adapter.Tool(history, j)
		}
		c.files = append(c.files, earlier)
	}
	for j, earlier := range slices.Backward(c.files[:i]) {
		if earlier == file {
			return i - j
		}
	}
	return 0
}

// resumer is a Recorder that can go on from a history which was recorded before.
type resumer interface {
	Resume(history []Measure, lastCall time.Time)
}

// resumeRecorder tells the recorder where the conversation goes on from, after a restart or an edit,
// and gives it the messages from there that the loop will not append. An edit to the head, such as today's date, is no new start.
func (c *Conversation[M]) resumeRecorder(r revision) {
	view := c.loop.view()
	first := r.firstChange(view.head())
	recorder, ok := c.Recorder.(resumer)
	if !ok || !c.restored && first == view.Len() {
		return
	}
	log := make([]Measure, r.length)
	for i := range log {
		var edited bool
		if log[i], edited = r.edited[i]; !edited {
			log[i] = view.Message(i)
		}
	}
	var lastCall time.Time
	if c.restored {
		lastCall = c.loop.state.Cache.SentAt
	}
	recorder.Resume(log[:first], lastCall)
	for _, m := range log[first:] {
		c.Recorder.Message(m)
	}
}
