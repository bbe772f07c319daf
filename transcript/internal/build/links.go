package build

import (
	"slices"

	"github.com/cespare/xxhash/v2"
)

// A link is a hash of something by which the sessions of two files may bear on each other, such as an id or a call.
// Files that share no link give the same results whether they are read together or apart. The index relies on that,
// so each step that compares the sessions of different files must add links for what it compares.

// Link says that what the file holds for its format's Join bears only on files that have one of its links.
// The files of a format that have no link are all joined together.
func (src *Source) Link(name string) {
	if name != "" {
		src.link(src.Format.Name + "\x00" + name)
	}
}

func (src *Source) link(name string) {
	if name != "" {
		src.links = append(src.links, xxhash.Sum64String(name))
	}
}

// addLinks links a draft by all that countOnce and placeExternal compare. The ids that it gets later are linked by rename.
// Logs with no id are compared by their histories, which agree only if the keys of their calls do.
func (d *draft) addLinks() {
	src := d.src
	src.link(d.id)
	src.link(d.Family)
	src.links = slices.Grow(src.links, len(d.calls))
	for i := range d.calls {
		src.links = append(src.links, d.calls[i].key)
	}
	if d.mayOverlap() {
		for calls := d.finished.Calls; len(calls) >= leastOverlap; calls = calls[1:] {
			src.links = append(src.links, runHash(calls[:leastOverlap]))
		}
	}
}

func (d *draft) rename(id string) {
	d.id = id
	d.src.link(id)
}

// GroupByLinks groups the items that share a link, directly or through others. It keeps their order, as GroupBy does.
func GroupByLinks[T any](items []T, linksOf func(T) []uint64) [][]T {
	// Each item points to an earlier one of its group, and the first to itself.
	earlier := make([]int, len(items))
	first := func(i int) int {
		for earlier[i] != i {
			earlier[i] = earlier[earlier[i]]
			i = earlier[i]
		}
		return i
	}
	links := 0
	for _, item := range items {
		links += len(linksOf(item))
	}
	holders := make(map[uint64]int, links)
	for i, item := range items {
		earlier[i] = i
		for _, link := range linksOf(item) {
			if holder, ok := holders[link]; ok {
				a, b := first(holder), first(i)
				earlier[max(a, b)] = min(a, b)
			} else {
				holders[link] = i
			}
		}
	}
	var groups [][]T
	groupOf := make([]int, len(items))
	for i, item := range items {
		if first(i) == i {
			groupOf[i] = len(groups)
			groups = append(groups, nil)
		}
		group := &groups[groupOf[first(i)]]
		*group = append(*group, item)
	}
	return groups
}
