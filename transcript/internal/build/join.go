package build

import (
	"fmt"

	"github.com/ctxbench/ctxbench/internal/skips"
)

// HeldBy lists what the sources hold, all of which has one type.
func HeldBy[T any](sources []*Source) []T {
	var pieces []T
	for _, src := range sources {
		for _, piece := range src.held {
			pieces = append(pieces, piece.(T))
		}
	}
	return pieces
}

// GroupBy groups the items that have the same key. Groups are in the order of their first items, and keep the order within.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i, groups = len(groups), append(groups, nil)
			index[k] = i
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Repeats counts, for each file, the calls that were left out as copies.
type Repeats map[*Source]int

// Report notes them as skips.
func (r Repeats) Report() {
	for src, n := range r {
		src.Skip(skips.Duplicate, 0, fmt.Sprintf("calls that were already read, and count once: %d", n))
	}
}
