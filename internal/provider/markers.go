package provider

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/simulator"
)

// UsesMarkers reports whether a request's markers decide what a route caches.
// A request to Claude through an API that has none is cached as a replay would be.
func (r *Request) UsesMarkers(route *simulator.Route) bool {
	if route.Cache.Kind != catalog.CacheCheckpoints {
		return false
	}
	return r.Breakpoints || route.IsClaude() && (r.API == Messages || r.Markers > 0)
}

// cacheID identifies the start of the prompt to a cache that has no markers.
func (r *Request) cacheID() PrefixID {
	id := r.PrefixID()
	id.Hash ^= r.Setting.Format
	return id
}

// boundaries lists the ends of a request's entries, up to its last marker. A marker under the route's minimum does nothing.
func (r *Request) boundaries(route *simulator.Route) []simulator.Boundary {
	all := make([]simulator.Boundary, 0, len(r.Prefix)+len(r.Entries))
	b := simulator.Boundary{Key: hashes.Mix(hashes.Text(route.Name), r.Setting.Format)}
	marked := 0
	previous := estimator.System
	for part, entries := range [][]Entry{r.Prefix, r.Entries} {
		if isHistory := part == 1; isHistory && route.IsClaude() {
			b.Key = hashes.Mix(hashes.Mix(b.Key, r.Setting.Choice), r.Setting.Thinking)
		}
		for i := range entries {
			e := &entries[i]
			b.Key = hashes.Mix(hashes.Mix(b.Key, e.Hash), uint64(e.Size))
			b.Tokens += e.Size
			// A run of tool results is one position. OpenAI's breakpoints have no look-back to run out of.
			if !r.Breakpoints && (e.Role != estimator.Tool || previous != estimator.Tool) {
				b.Position++
			}
			previous = e.Role
			b.Marked = e.Marker != Unmarked && b.Tokens >= route.Cache.Minimum
			// OpenAI takes one lifetime for the whole request.
			b.LongLife = b.Marked && (e.Marker == LongLived || r.Breakpoints && r.LongLife)
			all = append(all, b)
			if b.Marked {
				marked = len(all)
			}
		}
	}
	return all[:marked]
}
