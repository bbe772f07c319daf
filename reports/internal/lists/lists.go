// Package lists has the few operations on slices that the standard library lacks.
package lists

import "slices"

// Filter returns a new list of the items to keep.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Count counts the items that pass a test.
func Count[T any](items []T, counts func(T) bool) int { return len(Filter(items, counts)) }

// Map maps a list.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Distinct drops what a list repeats, and keeps its order.
func Distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return Filter(items, func(item T) bool {
		first := !seen[item]
		seen[item] = true
		return first
	})
}
