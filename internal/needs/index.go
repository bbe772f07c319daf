package needs

import "math/bits"

// index numbers identifiers, from 1. They are hashes already, so it is several times faster than a map, which would hash them again.
type index struct {
	// slots has a power of two as its length, and is at most half full.
	slots []slot
	len   int32
}

type slot struct {
	id identifier
	// number is 0 in an empty slot.
	number int32
}

func newIndex(expected int) index { return index{slots: make([]slot, 2<<bits.Len(uint(expected)))} }

// slot is the one that has the identifier, or else the empty one in which it belongs.
func (x *index) slot(id identifier) *slot {
	for i := id; ; i++ {
		if s := &x.slots[i&identifier(len(x.slots)-1)]; s.id == id || s.number == 0 {
			return s
		}
	}
}

func (x *index) add(id identifier) {
	s := x.slot(id)
	if s.number > 0 {
		return
	}
	x.len++
	*s = slot{id, x.len}
	if old := x.slots; 2*int(x.len) > len(old) {
		x.slots = make([]slot, 2*len(old))
		for _, s := range old {
			if s.number > 0 {
				*x.slot(s.id) = s
			}
		}
	}
}
