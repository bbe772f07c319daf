package simulator

import (
	"maps"
	"math"
	"time"

	"github.com/ctxbench/ctxbench/internal/cachemiss"
)

// Boundary is the end of one block of a real request, where a cache marker may stand.
type Boundary struct {
	// Key is a hash of all the content before it, and Tokens is the size of that.
	Key    uint64
	Tokens int
	// Position counts blocks as the cache's look-back does.
	Position int
	// Marked is set if the request has a marker here, and LongLife if that asks for the long lifetime.
	Marked, LongLife bool
}

// markerCache is a cache that stores a prompt only up to the request's own markers, as Anthropic's does.
//
// Each marker stores all that stands before it, under a hash of that content. To read, each marker
// looks for a stored entry that ends at its own position or at one of the few before it, and the
// longest that is found is the hit. What lies between the hit and the last marker is written,
// and what follows the last marker is billed uncached. A hit renews every live entry within it.
type markerCache struct {
	entries map[uint64]cacheEntry
	// last is the final marker of the conversation's last request, and model is where that went.
	last  Boundary
	model string
	// live is how many entries were left by the last sweep.
	live int
}

type cacheEntry struct{ expires, lifetime time.Duration }

// markedHit is what a request's markers find, in tokens from its start.
type markedHit struct {
	// read is what is in the cache, and readIfAlive is what would be if nothing had expired.
	read, readIfAlive int
	// miss is why read is less than the last request stored, if it is.
	miss cachemiss.Cause
}

// useMarkers fills in what an accepted request reads and writes by its own markers, and stores it.
func (p *Provider) useMarkers(route *Route, request *Request, response *Response) {
	markers, usage := &p.session.markers, &response.Usage
	var last Boundary
	if n := len(request.Boundaries); n > 0 {
		last = request.Boundaries[n-1]
	}
	hit := markers.lookup(route, request.Boundaries, request.At)
	usage.CacheRead = hit.read
	stored := last.Tokens
	if !request.Bare { // what a recording showed holds only for the session's own prompts
		p.overrideMarked(route, request, hit, response)
		stored = min(stored, usage.Prompt)
		usage.CacheRead = min(usage.CacheRead, stored)
		if last.Marked {
			markers.last, markers.model = last, route.Name
		}
	}
	if route.ChargesWrites() {
		usage.CacheWrite = stored - usage.CacheRead
	}
	response.LongWrite = min(usage.CacheWrite, markers.store(route, request.Boundaries, request.At, usage.CacheRead))
}

// overrideMarked corrects what the markers found by what a recording showed of the cache.
func (p *Provider) overrideMarked(route *Route, request *Request, hit markedHit, response *Response) {
	c, _, idle := p.touchCache(route, request.At)
	usage := &response.Usage
	response.Miss = hit.miss
	if p.override.Survived {
		usage.CacheRead = max(hit.read, hit.readIfAlive)
		if response.Miss == cachemiss.Expired {
			response.Miss = ""
		}
	}
	if usage.CacheRead <= p.sizes.Prefix {
		usage.CacheRead = min(usage.CacheRead, p.markedPrefix())
	}
	usage.CacheRead = max(usage.CacheRead, c.common)
	p.applyOverride(route, idle, response)
}

// lookup finds what a request reads at some time.
func (c *markerCache) lookup(route *Route, boundaries []Boundary, at time.Duration) (found markedHit) {
	if len(boundaries) == 0 {
		return found
	}
	extendsLast := false
	nextMarker := 0
	for i := len(boundaries) - 1; i >= 0 && found.read == 0; i-- {
		b := &boundaries[i]
		if b.Marked {
			nextMarker = b.Position
		}
		extendsLast = extendsLast || b.Key == c.last.Key
		stored, known := c.entries[b.Key]
		if !known || route.Cache.Lookback > 0 && nextMarker-b.Position >= route.Cache.Lookback {
			continue
		}
		found.readIfAlive = max(found.readIfAlive, b.Tokens)
		if at <= stored.expires {
			found.read = b.Tokens
		}
	}

	switch {
	case c.model == "":
		found.miss = cachemiss.First
	case c.model != route.Name:
		found.miss = cachemiss.Model
	case found.readIfAlive > found.read:
		found.miss = cachemiss.Expired
	case !extendsLast && found.read < boundaries[len(boundaries)-1].Tokens:
		found.miss = cachemiss.Rewrite
	case extendsLast && found.read < c.last.Tokens:
		found.miss = cachemiss.Lookback
	}
	return found
}

// store leaves an accepted request in the cache, which read so many tokens of it.
// It returns the tokens that were written with the long lifetime.
func (c *markerCache) store(route *Route, boundaries []Boundary, at time.Duration, read int) (longWrite int) {
	if c.entries == nil {
		c.entries = map[uint64]cacheEntry{}
	}
	for _, b := range boundaries {
		stored, known := c.entries[b.Key]
		alive := at <= stored.expires || b.Tokens == read // a recording may show that an entry outlived its time
		renewed := known && alive && b.Tokens <= read+CacheTolerance
		if !renewed && !b.Marked {
			continue
		}
		if !renewed || b.LongLife {
			stored.lifetime = route.Lifetime(b.LongLife)
		}
		if b.LongLife && route.Cache.LongLifetime > 0 {
			longWrite = max(0, b.Tokens-read)
		}
		stored.expires = math.MaxInt64
		if stored.lifetime > 0 {
			stored.expires = at + stored.lifetime
		}
		c.entries[b.Key] = stored
	}
	c.sweep(at)
	return longWrite
}

// sweep forgets expired entries whenever the cache has doubled.
func (c *markerCache) sweep(at time.Duration) {
	const slack = 1024 // keeps sweeps of a small cache rare
	if len(c.entries) > 2*c.live+slack {
		maps.DeleteFunc(c.entries, func(_ uint64, stored cacheEntry) bool { return stored.expires < at })
		c.live = len(c.entries)
	}
}

// InheritMarked starts the cache with the entries that a request could read from another session's, whose clock is ahead by some time.
func (p *Provider) InheritMarked(other *Provider, boundaries []Boundary, ahead time.Duration) {
	p.session.markers.entries = map[uint64]cacheEntry{}
	for _, b := range boundaries {
		if stored, known := other.session.markers.entries[b.Key]; known {
			stored.expires -= ahead
			p.session.markers.entries[b.Key] = stored
		}
	}
}

// MarkedEntries counts the entries that markers have left in the cache.
func (p *Provider) MarkedEntries() int { return len(p.session.markers.entries) }
