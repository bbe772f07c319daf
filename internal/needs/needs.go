// Package needs finds which earlier messages a reply needed: those that held a path, a symbol or an id that its tool arguments use.
//
// It cannot see facts in plain words, names outside ASCII, or history that the log lacks. An identifier counts as
// needed even if the model could have guessed it. What the logged system prompt holds is never needed.
package needs

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
)

// holders lists a few of the messages that hold an identifier. Policies keep the start and the end of a history, and may clear
// messages by role, so the first holder and the latest of each role are enough to tell whether any is left.
// Each is given by its place, which is its index plus one. A place of 0 is none.
type holders struct {
	inPrefix bool
	earliest int32
	// latest has a slot for each role, and two more for older tool results.
	latest [6]int32
}

const olderTool, oldestTool = 4, 5

func (h *holders) add(place int32, role estimator.Role) {
	if h.latest[role] == place {
		return
	}
	if h.earliest == 0 {
		h.earliest = place
	}
	if role == estimator.Tool {
		h.latest[oldestTool], h.latest[olderTool] = h.latest[olderTool], h.latest[role]
	}
	h.latest[role] = place
}

// union is the holders of either of two identifiers.
func (h holders) union(other holders) holders {
	h.inPrefix = h.inPrefix || other.inPrefix
	if other.earliest == 0 {
		return h
	}
	if h.earliest == 0 || other.earliest < h.earliest {
		h.earliest = other.earliest
	}
	tools := []int32{
		h.latest[estimator.Tool], h.latest[olderTool], h.latest[oldestTool],
		other.latest[estimator.Tool], other.latest[olderTool], other.latest[oldestTool],
	}
	slices.Sort(tools)
	for role, place := range other.latest {
		h.latest[role] = max(h.latest[role], place)
	}
	h.latest[estimator.Tool] = 0
	h.latest[olderTool] = 0
	h.latest[oldestTool] = 0
	for _, place := range tools {
		h.add(place, estimator.Tool)
	}
	return h
}

// need is a set of places in rising order, padded in front with zeros.
type need [7]int32

func (h holders) need() need {
	n := need{h.earliest}
	for i, place := range h.latest {
		if place != h.earliest {
			n[i+1] = place
		}
	}
	slices.Sort(n[:])
	return n
}

func (n *need) places() []int32 {
	i := 0
	for i < len(n) && n[i] == 0 {
		i++
	}
	return n[i:]
}

func (n *need) includes(other *need) bool {
	for _, place := range other.places() {
		if !slices.Contains(n[:], place) {
			return false
		}
	}
	return true
}

// Finder follows the identifiers that a branch's tool calls use.
type Finder struct {
	index   index
	holders []holders
	// maybe has a bit for each identifier in index, and spares most look-ups.
	maybe [1024]uint64
	found []need
}

// NewFinder prepares for the messages of one branch, which Note then takes in order.
func NewFinder(prefix *Message, path []*Message) *Finder {
	uses := 0
	for _, e := range path {
		uses += len(e.uses) + len(e.oldLines)
	}
	f := &Finder{index: newIndex(uses / 3)}
	for _, e := range path {
		f.follow(e.uses)
		f.follow(e.oldLines)
	}
	f.holders = make([]holders, f.index.len+1)
	for _, id := range prefix.holds {
		if i := f.index.slot(id).number; i > 0 {
			f.holders[i].inPrefix = true
		}
	}
	return f
}

func (f *Finder) follow(uses []use) {
	for _, u := range uses {
		for _, id := range u {
			f.maybe[id>>6%1024] |= 1 << (id % 64)
			f.index.add(id)
		}
	}
}

// Note takes in the message at an index.
func (f *Finder) Note(index int, role estimator.Role, message *Message) {
	for _, id := range message.holds {
		if f.maybe[id>>6%1024]&(1<<(id%64)) != 0 {
			if i := f.index.slot(id).number; i > 0 {
				f.holders[i].add(int32(index+1), role)
			}
		}
	}
}

// Needs is Call.Needs for a reply, from the messages noted so far.
func (f *Finder) Needs(reply *Message) [][]int32 { return f.find(reply.uses) }

func (f *Finder) holdersOf(u use) holders {
	h := f.holders[f.index.slot(u[0]).number]
	if u[1] != u[0] {
		h = h.union(f.holders[f.index.slot(u[1]).number])
	}
	return h
}

// needed reports whether only the history holds it.
func (h holders) needed() bool { return h.earliest != 0 && !h.inPrefix }

func (f *Finder) find(uses []use) [][]int32 {
	found, last := f.found[:0], holders{}
	for _, u := range uses {
		// Identifiers that stand together often have the same holders.
		if h := f.holdersOf(u); h.needed() && h != last {
			found, last = append(found, h.need()), h
		}
	}
	f.found = found
	// The padding puts smaller sets first.
	slices.SortFunc(found, func(a, b need) int { return slices.Compare(a[:], b[:]) })

	// A superset of another need is met whenever that one is. Keeping one does
	// no harm, so only the smallest are compared, which bounds the work.
	const compared = 64
	kept, total := found[:0], 0
	for _, n := range slices.Compact(found) {
		implied := false
		for i := 0; i < min(len(kept), compared) && !implied; i++ {
			implied = n.includes(&kept[i])
		}
		if !implied {
			kept = append(kept, n)
			total += len(n.places())
		}
	}
	if len(kept) == 0 {
		return nil
	}
	needs, indexes := make([][]int32, len(kept)), make([]int32, 0, total)
	for i := range kept {
		start := len(indexes)
		for _, place := range kept[i].places() {
			indexes = append(indexes, place-1)
		}
		needs[i] = slices.Clip(indexes[start:])
	}
	return needs
}

// Renumber rewrites needs for messages that have moved. A message that is gone has the index -1.
func Renumber(needs [][]int32, moved []int32) [][]int32 {
	for i, holders := range needs {
		kept := holders[:0]
		for _, index := range holders {
			if moved[index] >= 0 {
				kept = append(kept, moved[index])
			}
		}
		needs[i] = kept
	}
	needs = slices.DeleteFunc(needs, func(holders []int32) bool { return len(holders) == 0 })
	if len(needs) == 0 {
		return nil
	}
	return needs
}
