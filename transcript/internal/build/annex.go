package build

import (
	"fmt"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/transcript/session"
)

// Annex is a billed request that one file notes for a conversation in another.
type Annex struct {
	// Family is that of the conversation's builder, and ID tells the request from its copies.
	Family, ID string
	// Summarizes is set for the request that wrote a summary.
	Summarizes bool
	At         time.Time
	Model      string
	Usage      session.Usage
}

// Annex keeps a request until its conversation has been read.
func (src *Source) Annex(a Annex) {
	if a.Usage.Prompt > 0 && a.Usage.Possible() {
		src.Evidence.TookUsage = true
		src.annexes = append(src.annexes, a)
	}
}

// placeAnnexes gives each annex to a session of its family, by its time.
func placeAnnexes(sources []*Source, drafts []*draft) {
	families := map[string][]*draft{}
	for _, d := range drafts {
		if d.Family != "" {
			families[d.Family] = append(families[d.Family], d)
		}
	}
	seen := map[string]bool{}
	for _, src := range sources {
		alone := 0
		for _, a := range src.annexes {
			if seen[a.ID] {
				continue
			}
			seen[a.ID] = a.ID != ""
			family := families[a.Family]
			if len(family) == 0 {
				alone++
			} else if !a.Summarizes || !a.placeSummary(family) {
				a.placeSideCall(family)
			}
		}
		if alone > 0 {
			src.Skip(session.NoCalls, 0, fmt.Sprintf("side requests of a session whose log was not read: %d", alone))
		}
	}
}

// placeSummary reports whether some compaction lay at that time. Of several, it takes the one that had the nearest size.
func (a *Annex) placeSummary(family []*draft) bool {
	var best *draftCompaction
	leastOff := session.MaxTokens
	for _, d := range family {
		for i := d.sharedCompactions; i < len(d.compactions); i++ {
			c := &d.compactions[i]
			if !c.Summarizes() || c.Summarizer.Prompt > 0 || c.Call == 0 || d.calls[c.Call-1].at.After(a.At) {
				continue
			}
			// A call is dated by the record before it, which may be written a moment before the summary's usage is.
			const slack = 5 * time.Second
			if c.Call < len(d.calls) && d.calls[c.Call].at.Add(slack).Before(a.At) {
				continue
			}
			off := a.Usage.Prompt - d.calls[c.Call-1].Usage.Prompt
			off = max(off, -off)
			if off < leastOff {
				best, leastOff = c, off
			}
		}
	}
	if best != nil {
		best.Summarizer = a.Usage
		best.Model = a.Model
	}
	return best != nil
}

func (a *Annex) placeSideCall(family []*draft) {
	d := family[max(0, slices.IndexFunc(family, func(d *draft) bool { return !d.Subagent }))]
	last := d.sharedCalls
	for last+1 < len(d.calls) && !d.calls[last+1].at.After(a.At) {
		last++
	}
	c := &d.calls[last]
	c.side = append(slices.Clip(c.side), Side{Kind: session.Aside, At: a.At, Model: a.Model, Usage: a.Usage})
}
