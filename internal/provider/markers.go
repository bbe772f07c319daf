package provider

import (
	"maps"
	"math"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/simulator"
)

// markerCache is a cache that stores a prompt only up to the request's own markers, as Anthropic's does.
//
// Each marker stores all that stands before it, under a hash of that content. To read, each marker
// looks for a stored entry that ends at its own position or at one of the few before it, and the
// longest that is found is the hit. What lies between the hit and the last marker is written,
// and what follows the last marker is billed uncached. A hit renews every live entry within it.
type markerCache struct {
	entries map[uint64]cacheEntry
	// last is the final marker of the conversation's last request, and model is where that went.
	last  boundary
	model string
	// live is how many entries were left by the last sweep.
	live int
}

type cacheEntry struct{ expires, lifetime time.Duration }

// boundary is the end of one entry of a prompt.
type boundary struct {
	// key stands for all the content before it, and tokens is the size of that.
	key    uint64
	tokens int
	// position counts entries as the look-back does.
	position int
	marker   Marker
}

// UsesMarkers reports whether a request's markers decide what a route caches.
// A request to Claude through an API that has none is cached as a replay would be.
func (r *Request) UsesMarkers(route *simulator.Route) bool {
	if route.Cache.Kind != catalog.CacheCheckpoints {
		return false
	}
	claude := route.Errors == catalog.ErrorsAnthropic || route.Tokenizer == catalog.ClaudeOld || route.Tokenizer == catalog.ClaudeNew
	return r.Breakpoints || claude && (r.Dialect.NeedsMarkers || r.Markers > 0)
}

// boundaries lists those of a request, up to its last marker. A marker under the route's minimum does nothing.
func (r *Request) boundaries(route *simulator.Route) []boundary {
	all := make([]boundary, 0, len(r.Prefix)+len(r.Entries))
	b := boundary{key: hashes.Text(route.Name)}
	marked := 0
	previous := estimator.System
	for _, entries := range [][]Entry{r.Prefix, r.Entries} {
		for i := range entries {
			e := &entries[i]
			b.key = hashes.Mix(hashes.Mix(b.key, e.Hash), uint64(e.Size))
			b.tokens += e.Size
			// A run of tool results is one position. OpenAI's breakpoints have no look-back to run out of.
			if !r.Breakpoints && (e.Role != estimator.Tool || previous != estimator.Tool) {
				b.position++
			}
			previous = e.Role
			b.marker = Unmarked
			if e.Marker != Unmarked && b.tokens >= route.Cache.Minimum {
				b.marker = e.Marker
				marked = len(all) + 1
			}
			if b.marker != Unmarked && r.Breakpoints && r.LongLife { // there the lifetime is the whole request's
				b.marker = LongLived
			}
			all = append(all, b)
		}
	}
	return all[:marked]
}

// lookup finds what a request reads at some time.
func (c *markerCache) lookup(route *simulator.Route, boundaries []boundary, at time.Duration) *simulator.MarkedCache {
	found := &simulator.MarkedCache{}
	if len(boundaries) == 0 {
		return found
	}
	found.Stored = boundaries[len(boundaries)-1].tokens
	extendsLast := false
	nextMarker := 0
	for i := len(boundaries) - 1; i >= 0 && found.Read == 0; i-- {
		b := &boundaries[i]
		if b.marker != Unmarked {
			nextMarker = b.position
		}
		extendsLast = extendsLast || b.key == c.last.key
		stored, known := c.entries[b.key]
		if !known || route.Cache.Lookback > 0 && nextMarker-b.position >= route.Cache.Lookback {
			continue
		}
		found.ReadIfAlive = max(found.ReadIfAlive, b.tokens)
		if at <= stored.expires {
			found.Read = b.tokens
		}
	}

	switch {
	case c.model == "":
		found.Miss = simulator.MissFirst
	case c.model != route.Name:
		found.Miss = simulator.MissModel
	case found.ReadIfAlive > found.Read:
		found.Miss = simulator.MissExpired
	case !extendsLast && found.Read < found.Stored:
		found.Miss = simulator.MissRewrite
	case extendsLast && found.Read < c.last.tokens:
		found.Miss = simulator.MissLookback
	}
	return found
}

// store leaves an accepted request in the cache, which read so many tokens of it.
// It returns the tokens that were written with the long lifetime.
func (c *markerCache) store(route *simulator.Route, boundaries []boundary, at time.Duration, read int) (longWrite int) {
	if c.entries == nil {
		c.entries = map[uint64]cacheEntry{}
	}
	for _, b := range boundaries {
		stored, known := c.entries[b.key]
		alive := at <= stored.expires || b.tokens == read // a recording may show that an entry outlived its time
		renewed := known && alive && b.tokens <= read+simulator.CacheTolerance
		if !renewed && b.marker == Unmarked {
			continue
		}
		if !renewed || b.marker == LongLived {
			stored.lifetime = route.Lifetime(b.marker == LongLived)
		}
		if b.marker == LongLived && route.Cache.LongLifetime > 0 {
			longWrite = max(0, b.tokens-read)
		}
		stored.expires = math.MaxInt64
		if stored.lifetime > 0 {
			stored.expires = at + stored.lifetime
		}
		c.entries[b.key] = stored
	}
	c.sweep(at)
	return longWrite
}

// sweep forgets expired entries whenever the cache has doubled.
func (c *markerCache) sweep(at time.Duration) {
	if len(c.entries) > 2*c.live+slack {
		maps.DeleteFunc(c.entries, func(_ uint64, stored cacheEntry) bool { return stored.expires < at })
		c.live = len(c.entries)
	}
}

// inherit copies the entries that a request could read from another conversation's cache, whose clock is ahead by some time.
func (c *markerCache) inherit(other *markerCache, boundaries []boundary, ahead time.Duration) {
	c.entries = map[uint64]cacheEntry{}
	for _, b := range boundaries {
		if stored, known := other.entries[b.key]; known {
			stored.expires -= ahead
			c.entries[b.key] = stored
		}
	}
}
