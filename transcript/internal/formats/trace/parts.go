package trace

import (
	"fmt"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// A host that restores, edits or rewinds a conversation writes a "resume" line, and then the whole history that it goes on from.
// The messages that were recorded before are found by their measures, and only the rest are added.

// match walks a recorded path as far as a history has the same messages. It returns where they part, and how many they share.
func match(recorded []*build.Entry, history []estimator.Measure) (tip *build.Entry, shared int) {
	for _, e := range recorded {
		if !e.Unsent {
			if shared == len(history) || e.Role != history[shared].Role || e.Bytes != history[shared].Bytes {
				break
			}
			shared++
		}
		tip = e
	}
	return tip, shared
}

// goOnFrom moves the tip back to where a history leaves what was recorded, and adds the rest of it.
func (t *liveTrace) goOnFrom(history []estimator.Measure) {
	isOpening := len(t.b.Entries) == 0
	recorded := t.b.Tip.Path()
	tip, shared := match(recorded, history)
	t.b.Tip = tip
	for _, m := range history[shared:] {
		t.b.Message(m.Role).SetMeasure(m)
	}
	t.messages = len(history)
	t.misplaced = false
	if isOpening {
		t.opening = history
		t.openingTip = t.b.Tip
	}
	// The host may keep a summary that was made on the path that it has left.
	if slices.ContainsFunc(recorded[slices.Index(recorded, tip)+1:], func(e *build.Entry) bool { return e.Compaction != nil }) {
		t.b.Compacted(build.Compaction{Kind: session.Pruning})
	}
}

// hold keeps the trace for join. One part can take in another only if they open with the same two messages, so those are its link.
func (t *liveTrace) hold() {
	var last []estimator.Measure
	for _, e := range t.b.Tip.Path() {
		if !e.Unsent && len(last) < leastOpening {
			last = append(last, e.Measure)
		}
	}
	for _, history := range [][]estimator.Measure{t.opening, last} {
		if len(history) >= leastOpening {
			t.b.Src.Link(fmt.Sprint(history[0].Role, history[0].Bytes, history[1].Role, history[1].Bytes))
		}
	}
	t.b.Src.Hold(t)
}

// leastOpening is the shortest history by which a part is taken to go on from another.
const leastOpening = 2

// join makes one session of the parts that a restored conversation wrote, in whichever files they lie.
func join(sources []*build.Source) {
	parts := build.HeldBy[*liveTrace](sources)
	slices.SortStableFunc(parts, func(a, b *liveTrace) int { return len(a.opening) - len(b.opening) })
	var sessions []*liveTrace
	for _, part := range parts {
		if !slices.ContainsFunc(sessions, func(s *liveTrace) bool { return s.absorb(part) }) {
			sessions = append(sessions, part)
		}
	}
	for _, s := range sessions {
		s.finishAlone()
	}
}

// absorb reports whether a part goes on from this session, and takes it in if so.
func (t *liveTrace) absorb(part *liveTrace) bool {
	if len(part.opening) < leastOpening {
		return false
	}
	tip, shared := match(t.b.Tip.Path(), part.opening)
	if shared < len(part.opening) || t.absorbed[part.b.ID+part.firstCall()] {
		return shared == len(part.opening) // a copy of a part adds nothing
	}
	t.absorbed[part.b.ID+part.firstCall()] = true
	// The part's clock starts at the last call before it.
	var last time.Time
	for _, e := range tip.Path() {
		if e.Call != nil && !e.Call.At.IsZero() {
			last = e.Call.At
		}
	}
	restated := part.openingTip.Path()
	known := slices.DeleteFunc(tip.Path(), func(e *build.Entry) bool { return e.Unsent })
	part.b.Entries = part.b.Entries[len(restated):]
	for _, e := range part.b.Entries {
		if i := slices.Index(restated, e.Parent); i == len(restated)-1 {
			e.Parent = tip
		} else if i >= 0 {
			e.Parent = known[i]
		}
		if e.Call != nil && !e.Call.At.IsZero() && !last.IsZero() {
			e.Call.At = last.Add(e.Call.At.Sub(epoch))
		}
	}
	if part.b.Tip != part.openingTip {
		t.b.Tip = part.b.Tip
	}
	t.replies, t.withNeeds, t.withEdits = t.replies+part.replies, t.withNeeds+part.withNeeds, t.withEdits+part.withEdits
	t.b.Absorb(part.b, nil)
	return true
}

// firstCall tells a part from another that goes on from the same history.
func (t *liveTrace) firstCall() string {
	c := input.OrZero(t.b.FirstCall())
	return fmt.Sprint(len(t.opening), c.At.UnixNano(), c.Usage)
}

// finishAlone finishes a session. If it opens with a history that is far more than its first prompt, that had been compacted.
func (t *liveTrace) finishAlone() {
	first := t.b.FirstCall()
	if first == nil {
		t.b.Src.Skip(skips.NoCalls, 0, build.NoCallsReason)
		return
	}
	bytes := 0
	for _, m := range t.opening {
		bytes += m.Bytes - m.ThinkingBytes
	}
	const mostBytesPerToken = 6
	if first.Usage.Prompt > 0 && bytes > first.Usage.Prompt*mostBytesPerToken && first.Rewrite == nil {
		first.Rewrite = &build.Compaction{}
	}
	t.b.KnowsNeeds = t.withNeeds > 0 && t.withNeeds == t.replies
	t.b.KnowsEdits = t.b.KnowsNeeds && t.withEdits == t.replies
	t.b.Finish()
}
