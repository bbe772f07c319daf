package build

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// countOnce gives every call to one session, and every session an id of its own.
// It returns the drafts that are left, in the order of their files.
//
// For example, a folder holds these logs, in which each letter is a call:
//
//	monday.jsonl   id 1   a b c
//	backup.jsonl   id 1   a b       a copy that was made before c
//	other.jsonl    id 1   x y       another conversation under the same name
//	fork.jsonl     id 2   a b d     forked from monday.jsonl
//
// The result is three sessions: a b c, x y under a new id, and d with a b as its history. The backup is skipped as a duplicate.
func countOnce(sources []*Source) []*draft {
	var drafts []*draft
	for _, src := range sources {
		drafts = append(drafts, src.drafts...)
		src.drafts = nil
	}
	for _, d := range drafts {
		d.addLinks()
	}
	dropAnonymousCopies(drafts)
	// A session that gets a new id may then have that of its own trace, so equal ids are resolved again after each renaming.
	resolveEqualIDs(drafts)
	resolveEqualIDs(drafts)
	hideNames(originals(drafts))
	resolveEqualIDs(drafts)
	trimOverlaps(originals(drafts))
	trimForks(originals(drafts))
	for _, d := range drafts {
		if d.duplicate {
			d.src.Skip(skips.Duplicate, 0, DuplicateReason)
		}
	}
	return originals(drafts)
}

func originals(drafts []*draft) []*draft {
	return slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.duplicate })
}

// dropAnonymousCopies finds each log with no id whose whole history is also in another. Agreeing at the start is not
// enough, since two runs of a task may open alike. Equal runs within one file are trials, and are all kept.
func dropAnonymousCopies(drafts []*draft) {
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return !d.anonymous })
	slices.SortStableFunc(drafts, func(a, b *draft) int { return cmp.Compare(len(b.histories), len(a.histories)) })
	holders := map[uint64]*draft{}
	for _, d := range drafts {
		n := len(d.histories)
		if other := holders[d.histories[n-1]]; other != nil && (other.src != d.src || len(other.histories) > n) {
			d.duplicate = true
			continue
		}
		for _, history := range d.histories {
			holders[history] = cmp.Or(holders[history], d)
		}
	}
}

func resolveEqualIDs(drafts []*draft) {
	for _, group := range GroupBy(originals(drafts), func(d *draft) string { return d.id }) {
		if len(group) > 1 {
			dropCopies(group)
		}
	}
}

// dropCopies takes sessions that have the same id. The longest keeps it. Each of the others is either a copy, or gets a new id.
func dropCopies(group []*draft) {
	slices.SortStableFunc(group, func(a, b *draft) int {
		return cmp.Or(cmp.Compare(b.length(), a.length()), cmp.Compare(a.outline(), b.outline()))
	})
	counted := countedKeys{}
	// A trace has no keys for its calls, so it is compared by its outline with the openings of the sessions that are kept.
	openings := map[uint64]*draft{}
	kept := 0
	for _, d := range group {
		if original := openings[d.outline()]; d.finished != nil || original != nil && original.finished != nil {
			d.duplicate = original != nil
		} else if !d.anonymous {
			counted.trim(d)
		}
		if d.duplicate {
			continue
		}
		counted.add(d)
		for _, outline := range d.outlines() {
			openings[outline] = d
		}
		kept++
		if kept > 1 {
			d.rename(names.SessionID(d.id, strconv.Itoa(kept)))
		}
	}
}

// trimForks leaves to an older log the calls that a newer one copied from it under a new id, as a fork or a resumed log does.
func trimForks(drafts []*draft) {
	if !slices.ContainsFunc(drafts, func(d *draft) bool { return d.MayCopy }) {
		return
	}
	drafts = slices.DeleteFunc(drafts, func(d *draft) bool { return d.finished != nil })
	slices.SortStableFunc(drafts, compareAge)
	counted := countedKeys{}
	for _, d := range drafts {
		if d.MayCopy {
			counted.trim(d)
		}
		counted.add(d)
	}
}

// compareAge puts a log before those that may have copied from it.
func compareAge(a, b *draft) int {
	if a.MayCopy != b.MayCopy {
		if b.MayCopy {
			return -1
		}
		return 1
	}
	if c := a.Started.Compare(b.Started); c != 0 {
		return c
	}
	// Where two logs share their first calls, the older is the one whose first other call came earlier, or the one that has no other.
	for i := range min(len(a.calls), len(b.calls)) {
		if x, y := &a.calls[i], &b.calls[i]; x.key != y.key {
			return cmp.Or(x.at.Compare(y.at), cmp.Compare(x.key, y.key))
		}
	}
	return cmp.Or(cmp.Compare(len(a.calls), len(b.calls)), cmp.Compare(a.sharedCalls, b.sharedCalls), cmp.Compare(a.id, b.id))
}

// countedKeys holds the keys of the calls and compactions that some session counts already.
type countedKeys map[uint64]bool

func (counted countedKeys) add(d *draft) {
	for _, c := range d.calls[d.sharedCalls:] {
		counted[c.key] = true
	}
	for _, c := range d.compactions[d.sharedCompactions:] {
		counted[c.key] = true
	}
}

// trim takes from d the calls at either end that are counted already. Those at its start stay as history.
// If that would leave no call, it marks d as a duplicate.
func (counted countedKeys) trim(d *draft) {
	first, end := d.sharedCalls, len(d.calls)
	for first < end && counted[d.calls[first].key] {
		first++
	}
	if first == end {
		d.duplicate = true
		return
	}
	for counted[d.calls[end-1].key] {
		end--
	}
	if end < len(d.calls) {
		d.messages, d.calls = d.messages[:d.calls[end].Messages], d.calls[:end]
		d.compactions = slices.DeleteFunc(d.compactions, func(c draftCompaction) bool {
			return c.Call > end || c.Call == end && counted[c.key]
		})
	}
	d.sharedCalls = first
	for i, c := range d.compactions {
		if first > 0 && (c.Call < first || c.Call == first && counted[c.key]) {
			d.sharedCompactions = i + 1
		}
	}
}

// length is the number of calls that the session counts.
func (d *draft) length() int {
	if d.finished != nil {
		return len(d.finished.Calls)
	}
	return len(d.calls) - d.sharedCalls
}

// outlines has a hash for each opening of the session: no call, the first call, the first two, and so on.
// It uses only what a log and its trace agree on.
func (d *draft) outlines() []uint64 {
	outlines := []uint64{0}
	for i, size := range d.callSizes() {
		outlines = append(outlines, hashes.Mix(outlines[i]+1, uint64(size)))
	}
	return outlines
}

func (d *draft) outline() uint64 { return d.outlines()[d.length()] }

// callSizes has the length of each call's reply or, with no text, the prompt tokens that it was billed for.
// Those include its further passes, since sizing may move tokens between a call and its passes.
func (d *draft) callSizes() []int {
	sizes := make([]int, d.length())
	if s := d.finished; s != nil {
		for i, c := range s.Calls {
			if !s.Has.Text {
				sizes[i] = c.Usage.Prompt
			} else if c.Replied {
				sizes[i] = s.Messages[c.Messages].Bytes
			}
		}
		for _, side := range s.Side {
			if !s.Has.Text && side.Kind == session.Iteration && side.Call > 0 {
				sizes[side.Call-1] += side.Usage.Prompt
			}
		}
		return sizes
	}
	for i, c := range d.calls[d.sharedCalls:] {
		if d.textless {
			sizes[i] = c.Usage.Prompt
		} else if c.Replied {
			sizes[i] = d.messages[c.Messages].Bytes
		}
		for _, side := range c.side {
			if d.textless && side.Kind == session.Iteration {
				sizes[i] += side.Usage.Prompt
			}
		}
	}
	return sizes
}
