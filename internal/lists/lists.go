// Package lists has the few operations on slices that the standard library lacks.
package lists

// Filter returns a new list of the items to keep.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// First returns up to n items from the start of a list.
func First[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// Sum adds up a number of each item.
func Sum[T any, N int | float64](items []T, of func(T) N) (sum N) {
	for _, item := range items {
		sum += of(item)
	}
	return sum
}

// Group collects the items that have the same key. The groups are in the order of their first items.
func Group[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		place, seen := places[key]
		if !seen {
			place, places[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[place] = append(groups[place], item)
	}
	return groups
}

// Pointers points to each item, for a list whose items are too large to copy.
func Pointers[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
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
