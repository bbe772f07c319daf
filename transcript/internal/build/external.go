package build

import (
	"fmt"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// ExternalRequest is a billed request that is logged in another file than its conversation.
type ExternalRequest struct {
	// Family is that of the conversation's builder, and ID tells the request from its copies.
	Family, ID string
	// Summarizes is set for the request that wrote a summary.
	Summarizes bool
	At         time.Time
	Model      string
	Usage      session.Usage
}

// AddExternal keeps a request until its conversation has been read.
func (src *Source) AddExternal(r ExternalRequest) {
	if r.Usage.Prompt > 0 && r.Usage.Possible() {
		src.takeUsage(r.Usage)
		src.external = append(src.external, r)
		src.link(r.Family)
		src.link(r.ID)
	}
}

// placeExternal gives each external request to a session of its family, by its time.
func placeExternal(sources []*Source, drafts []*draft) {
	families := map[string][]*draft{}
	for _, d := range drafts {
		if d.Family != "" {
			families[d.Family] = append(families[d.Family], d)
		}
	}
	seen := map[string]bool{}
	for _, src := range sources {
		unplaced := 0
		for _, r := range src.external {
			if seen[r.ID] {
				continue
			}
			seen[r.ID] = r.ID != ""
			family := families[r.Family]
			if len(family) == 0 {
				unplaced++
			} else if !r.Summarizes || !r.placeSummary(family) {
				r.placeSideCall(family)
			}
		}
		if unplaced > 0 {
			src.Skip(skips.NoCalls, 0, fmt.Sprintf("side requests of a session whose log was not read: %d", unplaced))
		}
	}
}

// placeSummary gives the request to the compaction that took place at its time, and reports whether there is one.
// Of several, it takes the one whose last prompt is nearest in size.
func (r *ExternalRequest) placeSummary(family []*draft) bool {
	var best *draftCompaction
	leastOff := session.MaxTokens
	for _, d := range family {
		for i := d.sharedCompactions; i < len(d.compactions); i++ {
			c := &d.compactions[i]
			if !c.Summarizes() || c.Summarizer.Prompt > 0 || c.Call == 0 || d.calls[c.Call-1].at.After(r.At) {
				continue
			}
			// A call is dated by the record before it, which may be written a moment before the summary's usage is.
			const slack = 5 * time.Second
			if c.Call < len(d.calls) && d.calls[c.Call].at.Add(slack).Before(r.At) {
				continue
			}
			off := r.Usage.Prompt - d.calls[c.Call-1].Usage.Prompt
			off = max(off, -off)
			if off < leastOff {
				best, leastOff = c, off
			}
		}
	}
	if best != nil {
		best.Summarizer = r.Usage
		best.Model = r.Model
	}
	return best != nil
}

// placeSideCall bills the request with the last call before it in the family's main conversation.
func (r *ExternalRequest) placeSideCall(family []*draft) {
	d := family[max(0, slices.IndexFunc(family, func(d *draft) bool { return !d.Subagent }))]
	last := d.sharedCalls
	for last+1 < len(d.calls) && !d.calls[last+1].at.After(r.At) {
		last++
	}
	c := &d.calls[last]
	c.side = append(slices.Clip(c.side), Side{Kind: session.OtherSide, At: r.At, Model: r.Model, Usage: r.Usage})
}
