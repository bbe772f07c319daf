package build

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/transcript/internal/names"
)

// setID names the draft of a branch of a log. firstOwn is the first call that the draft counts.
func (d *draft) setID(b *Builder, firstOwn *Call, abandoned bool) {
	format, name, own := b.Src.Format.Name, b.ID, &d.calls[d.sharedCalls]
	if d.anonymous {
		name = d.opening(len(b.Src.drafts))
	}
	if abandoned {
		name += fmt.Sprint("\x00branch ", firstOwn.ID, firstOwn.At.UnixMilli(), own.Messages)
	}
	d.id = names.SessionID(format, name)
	// Anyone can confirm a guess at a name from its hash, so a name that is not random needs an id that owes nothing to it.
	if !d.anonymous && !names.IsRandom(b.ID) {
		d.namelessID = names.SessionID(format, fmt.Sprint(d.opening(0), "\x00", own.Messages, own.at.UnixMilli(), own.Usage.Output, d.Started.UnixMilli()))
	}
}

// opening describes a session by sizes alone, up to its first reply, so that it stays the same as the log grows.
func (d *draft) opening(placeInFile int) string {
	first := d.calls[0]
	text := fmt.Append(nil, placeInFile, d.prefix.Bytes, first.Usage.Prompt, first.at.UnixMilli())
	for _, m := range d.messages[:min(first.Messages+1, len(d.messages))] {
		text = fmt.Append(text, " ", m.Role, m.Bytes)
	}
	return string(text)
}

// hideNames gives each session whose name could be guessed the id that does not depend on it.
// It runs after copies are resolved, since those are found by name. The old id is kept as Session.FormerID.
// Sessions that open alike are numbered in the order in which they were read, so one that is added later renames none.
func hideNames(drafts []*draft) {
	named := slices.DeleteFunc(drafts, func(d *draft) bool { return d.namelessID == "" })
	slices.SortStableFunc(named, func(a, b *draft) int { return cmp.Compare(a.namelessID, b.namelessID) })
	alike := map[string]int{}
	for _, d := range named {
		d.formerID = d.id
		d.rename(d.namelessID)
		alike[d.namelessID]++
		if n := alike[d.namelessID]; n > 1 {
			d.rename(names.SessionID(d.id, "alike "+strconv.Itoa(n)))
		}
	}
}
