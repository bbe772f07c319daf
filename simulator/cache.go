package simulator

import (
	"math"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/catalog"
)

// cache is what one model has stored of a session. History is only ever
// rewritten forwards, so only the last prompt, and what lies along it, can hit.
type cache struct {
	// rules are those of the route that first used it.
	rules *catalog.Cache
	// checkpoints rise along the last prompt. Only a cache of that kind has any.
	checkpoints []checkpoint
	model       string
	prompt      estimator.Prompt
	// call numbers the agent request whose prompt that is, from 1. It is 0 if the prompt is any other.
	call int
	// tokens is what that prompt weighed then.
	tokens        int
	used, expires time.Duration
	// Of the request in progress, extended says that it extends that prompt, and switched that the last agent request went to another model.
	extended, switched bool
	// longTokens is the start of that prompt which was stored with the long lifetime, and lasts until longExpires.
	longTokens  int
	longExpires time.Duration
	// common is CacheOverride.Common.
	common int
	// changed is the first of its messages that has changed since.
	changed change
}

// change is a message whose size changed, and why. The zero value is none.
type change struct {
	message int
	why     cachemiss.Cause
}

// invalidate tells the caches of what changed since the last request, for a request that goes to the target.
// What changes with the model is that model's own way of counting, so the caches of the others do not see it.
func (p *Provider) invalidate(target *Route) {
	for _, changed := range p.changes {
		for i := range p.caches {
			c := &p.caches[i]
			first := c.changed.why == "" || changed.message < c.changed.message
			if first && (c.model == target.Name || target.Name == p.model) && !p.removed(c.prompt, changed.message) {
				c.changed = changed
			}
		}
	}
	p.changes = p.changes[:0]
}

// removed reports whether a prompt reaches past message i, and has no part of it.
func (p *Provider) removed(prompt estimator.Prompt, i int) bool {
	return len(prompt) > 0 && i < prompt[len(prompt)-1].To && !prompt.Has(i, p.sizes.Measures())
}

// touchCache brings a route's cache up to date for a request. It reports whether an earlier request used it, and how long ago.
func (p *Provider) touchCache(route *Route, at time.Duration) (c *cache, used bool, idle time.Duration) {
	for i := 0; i < len(p.caches) && !used; i++ {
		c = &p.caches[i]
		used = c.model == route.Name
	}
	if used {
		idle = at - c.used
	} else {
		p.caches = append(p.caches, cache{rules: &route.Cache, model: route.Name})
		c = &p.caches[len(p.caches)-1]
		if route.Cache.Kind == catalog.CacheCheckpoints {
			c.checkpoints = make([]checkpoint, 0, min(usualCalls, p.expectedCalls))
		}
	}
	c.used = at
	c.common = max(c.common, p.override.Common)
	p.unmarked = max(p.unmarked, p.override.Unmarked)
	if len(p.changes) > 0 {
		p.invalidate(route)
	}
	return c, used, idle
}

// useCache fills in what an accepted request reads and writes, and stores it.
// extendsLast is set if it extends the last agent request.
func (p *Provider) useCache(route *Route, request *Request, response *Response, extendsLast bool) {
	if route.Cache.Kind == catalog.CacheNone {
		p.invalidate(route)
		return
	}
	c, used, idle := p.touchCache(route, request.At)
	usage := &response.Usage
	whole := usage.Prompt == response.Size
	c.extended = extendsLast && whole && c.call == p.served || request.Prompt.Extends(c.prompt)
	c.switched = c.model != p.model
	c.call = 0
	if whole && !request.NotAgentCall {
		c.call = p.served + 1
	}
	switch {
	case !used && p.served == 0:
		response.Miss = cachemiss.First
	case !used:
		response.Miss = cachemiss.Model
		// Caches are kept for each model, but the sessions that left the prefix in one also use the provider's others.
		if first := &p.caches[0]; !request.NotAgentCall && first.rules.Kind == c.rules.Kind && first.rules.Lifetime == c.rules.Lifetime {
			c.common = max(c.common, first.common)
		}
	default:
		usage.CacheRead, response.Miss = p.read(c, &route.Cache, request)
		if response.Miss == cachemiss.Rewrite && !whole {
			response.Miss = cachemiss.Truncated
		}
	}
	if p.served > 0 && c.switched {
		response.Miss = cachemiss.Model
	}
	usage.CacheRead = max(usage.CacheRead, min(c.common, usage.Prompt))
	p.applyOverride(route, idle, response)
	if request.Upkeep && route.fades(idle) {
		usage.CacheRead = route.ExpectedRead(usage.CacheRead, 0, idle)
	}
	p.store(c, route, request, response)
}

// read is what the rules let a request read from a cache that has been used.
//
// Recordings show that the last request's lifetime holds for the whole prompt. They also show that a request for the
// long lifetime does not read what was stored with the short one, so an hour cannot be had for the price of the newest tokens.
func (p *Provider) read(c *cache, rules *catalog.Cache, request *Request) (tokens int, miss cachemiss.Cause) {
	storedLong := c.longExpires > 0 && c.expires == c.longExpires
	survived := p.override.Survived && (storedLong || !p.override.SurvivedLong)
	if request.At > c.expires && !survived {
		c.checkpoints = c.checkpoints[:0]
		c.longTokens = 0
		return 0, cachemiss.Expired
	}
	tokens, miss = p.hit(c, rules, request.Prompt)
	c.longTokens = min(c.longTokens, tokens)
	if request.At > c.longExpires && !storedLong {
		c.longTokens = 0
	}
	if request.LongLife && rules.LongLifetime > 0 && !storedLong {
		return c.longTokens, cachemiss.Lifetime
	}
	return tokens, miss
}

// hit is what the rules let a prompt read from a live cache.
func (p *Provider) hit(c *cache, rules *catalog.Cache, prompt estimator.Prompt) (tokens int, miss cachemiss.Cause) {
	changed := math.MaxInt
	if c.changed.why != "" {
		changed = c.changed.message
	}
	var shared overlap
	if last := len(c.prompt) - 1; c.extended && c.prompt[last].To <= changed && !c.switched { // nearly every call
		shared = overlap{tokens: c.tokens, next: c.prompt[last].To, whole: true}
	} else {
		shared = p.shared(c.prompt, prompt, changed)
		if shared.whole && c.switched { // another model has counted the same messages in its own way since
			shared.tokens = max(shared.tokens, min(c.tokens, p.sizes.Prompt(prompt)))
		}
	}
	switch {
	case !shared.whole && shared.next >= changed:
		miss = c.changed.why
	case !shared.whole:
		miss = cachemiss.Rewrite
	case rules.Output && shared.next < min(changed, p.sizes.Len()):
		if m := p.sizes.Measure(shared.next); m.Role == estimator.Assistant && prompt.Holds(shared.next, m) {
			shared.tokens += p.sizes.Range(shared.next, shared.next+1)
			c.addCheckpoint(shared.tokens, shared.next+1)
		}
	}
	tokens = shared.tokens // a plain prefix cache, as local servers have, reads all that is repeated
	if c.rules.Kind == catalog.CacheCheckpoints {
		var own cachemiss.Cause
		if tokens, own = p.readCheckpoint(c, prompt, tokens); miss == "" {
			miss = own
		}
	}
	if c.rules.Interval > 0 { // only whole blocks are stored, counted from the end of the start that other sessions share
		tokens -= max(0, tokens-c.common) % c.rules.Interval
	}
	if tokens < rules.Minimum {
		return 0, miss
	}
	return tokens, miss
}

// store leaves a request in the cache, and charges for what is new there.
func (p *Provider) store(c *cache, route *Route, request *Request, response *Response) {
	usage := &response.Usage
	if stored := usage.Prompt - request.Extra; stored < route.Cache.Minimum {
		response.Miss = cachemiss.Short
	} else {
		if n := len(request.Prompt); n > 0 {
			c.addCheckpoint(stored, request.Prompt[n-1].To)
		}
		if route.ChargesWrites() {
			usage.CacheWrite = usage.Prompt - usage.CacheRead
		}
	}
	follow(&c.prompt, request.Prompt, c.extended)
	c.tokens = usage.Prompt - request.Extra
	c.changed = change{}
	c.expires = math.MaxInt64
	if lifetime := route.Lifetime(request.LongLife); lifetime > 0 {
		c.expires = request.At + lifetime
	}
	if request.LongLife && route.Cache.LongLifetime > 0 {
		c.longTokens, c.longExpires = c.tokens, c.expires
	}
}

// ChargesWrites reports whether writing to the cache costs more than sending the tokens uncached.
func (r *Route) ChargesWrites() bool { return r.Prices.Write > r.Prices.Input }

// Lifetime is how long the cache keeps a request, or 0 for ever.
func (r *Route) Lifetime(long bool) time.Duration {
	if long && r.Cache.LongLifetime > 0 {
		return r.Cache.LongLifetime
	}
	return r.Cache.Lifetime
}
