package codex

import (
	"cmp"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// historyBase refers to the records of a thread that come before an ordinal.
type historyBase struct {
	ThreadID string      `json:"thread_id"`
	End      input.Count `json:"end_ordinal_exclusive"`
}

// page is a log whose records are numbered, so that another can go on from any of them.
type page struct {
	*build.Builder
	base historyBase
	// marks has the tip after each record that moved it, in order.
	marks []mark
	// thread is the builder that holds its entries: its own, or that of the page that it continues.
	thread *build.Builder
	// baseTip is the entry that it goes on from, once that is known.
	baseTip *build.Entry
}

type mark struct {
	ordinal int
	tip     *build.Entry
}

func (p *page) note(ordinal int) {
	if n := len(p.marks); n == 0 || p.marks[n-1].tip != p.Tip {
		p.marks = append(p.marks, mark{ordinal, p.Tip})
	}
}

func (p *page) first() int { return p.marks[0].ordinal }

// tipBefore is the end of the history that the records before an ordinal make.
func (p *page) tipBefore(ordinal int) *build.Entry {
	for _, m := range slices.Backward(p.marks) {
		if m.ordinal < ordinal {
			return cmp.Or(m.tip, p.baseTip)
		}
	}
	return p.baseTip
}

// join gives each page the history that it refers to. A page whose base was not read starts midway.
func join(sources []*build.Source) {
	pages := withoutCopies(build.HeldBy[*page](sources))
	// A base has lower ordinals than any page that refers to it.
	slices.SortStableFunc(pages, func(a, b *page) int { return cmp.Compare(a.base.End, b.base.End) })
	byThread := map[string][]*page{}
	var threads []*build.Builder
	for _, p := range pages {
		p.thread = p.Builder
		base := p.findBase(byThread[p.base.ThreadID])
		if base != nil {
			p.baseTip = base.tipBefore(p.base.End.Int())
		}
		switch {
		case base != nil && base.ID == p.ID:
			p.thread = base.thread
			p.thread.Absorb(p.Builder, p.baseTip)
		case base != nil:
			p.Inherit(base.thread, p.baseTip)
		}
		if p.thread == p.Builder {
			threads = append(threads, p.Builder)
		}
		byThread[p.ID] = append(byThread[p.ID], p)
	}
	for _, b := range threads {
		if b.FirstCall() == nil {
			b.Src.Skip(skips.NoCalls, 0, build.NoCallsReason)
		}
		b.Finish()
	}
}

// findBase picks the latest of a thread's pages that starts before the end of p's base.
func (p *page) findBase(candidates []*page) *page {
	for _, candidate := range slices.Backward(candidates) {
		if p.base.ThreadID != "" && candidate.first() < p.base.End.Int() {
			return candidate
		}
	}
	return nil
}

// withoutCopies keeps the longest copy of each page.
func withoutCopies(pages []*page) []*page {
	type key struct {
		id      string
		first   int
		started time.Time
	}
	keyOf := func(p *page) key { return key{p.ID, p.first(), p.Started} }
	longest := map[key]*page{}
	for _, p := range pages {
		if other := longest[keyOf(p)]; other == nil || len(p.Entries) > len(other.Entries) {
			longest[keyOf(p)] = p
		}
	}
	return slices.DeleteFunc(pages, func(p *page) bool {
		isCopy := longest[keyOf(p)] != p
		if isCopy {
			p.Src.Skip(skips.Duplicate, 0, build.DuplicateReason)
		}
		return isCopy
	})
}
