package build

import (
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/transcript/session"
)

// Side is a billed request that is no call of the conversation.
//
// It belongs to a call, and so is counted by whichever session counts that call.
type Side struct {
	Kind session.SideKind
	// At and Model are those of the call, if they are zero.
	At    time.Time
	Model string
	Usage session.Usage
	// early is set for one that came before the first call, and belongs to that.
	early bool
}

// looseSide is a side call whose call is not settled yet.
type looseSide struct {
	Side
	after *Entry
}

// Side adds a billed request that came after the tip, and is no call of the conversation.
func (b *Builder) Side(kind session.SideKind, c Call) {
	if c.Usage.Prompt == 0 {
		return
	}
	b.Src.takeUsage(c.Usage)
	side := Side{Kind: kind, At: c.At, Model: c.Model, Usage: c.Usage}
	b.sides = append(b.sides, looseSide{side, b.Tip})
}

// assignSides gives each loose side call to the last call before it.
func (b *Builder) assignSides() {
	if len(b.sides) == 0 {
		return
	}
	lastCall := make(map[*Entry]*Call, len(b.Entries))
	for _, e := range b.Entries {
		lastCall[e] = lastCall[e.Parent]
		if e.Call != nil {
			lastCall[e] = e.Call
		}
	}
	first := b.FirstCall()
	for _, side := range b.sides {
		owner := lastCall[side.after]
		if owner == nil {
			side.early = true
			owner = first
		}
		if owner != nil {
			// Early ones go before those that were billed within the call.
			place := len(owner.Side)
			for side.early && place > 0 && !owner.Side[place-1].early {
				place--
			}
			owner.Side = slices.Insert(slices.Clip(owner.Side), place, side.Side)
		}
	}
	b.sides = nil
}

// addSides lists the side calls of the call at an index, whose time is set. The clock of the session began at start.
func (sz *sizer) addSides(index int, sides []Side, start time.Time) {
	s := sz.out
	call := &s.Calls[index]
	for _, side := range sides {
		if side.Usage.Prompt == 0 || !side.Usage.Possible() {
			continue
		}
		listed := session.SideCall{Call: index + 1, Kind: side.Kind, At: call.At, Model: side.Model, Usage: side.Usage}
		if side.early {
			listed.Call = index
		} else if !side.At.IsZero() && !start.IsZero() {
			listed.At = max(call.At, side.At.Sub(start).Truncate(time.Millisecond))
		}
		if listed.Model == "" {
			listed.Model = call.Model
		}
		sz.dateService(&listed.Usage, listed.Model, listed.At)
		s.Side = append(s.Side, listed)
	}
}
