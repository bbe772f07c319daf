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

// GroupBy keeps the order of the items, and of each group's first.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		i, ok := index[key(item)]
		if !ok {
			i, groups = len(groups), append(groups, nil)
			index[key(item)] = i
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
