// Package upkeep knows what a provider's cache holds, when to renew it, and which lifetime should cost less.
package upkeep

import (
	"cmp"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
)

// Cache is what is known of the provider's cache. The zero value has seen no call.
type Cache struct {
	// Model, SentAt and Sent are those of the last accepted call, and Calls counts such calls.
	Model  string           `json:"model"`
	SentAt time.Time        `json:"sent_at"`
	Sent   estimator.Prompt `json:"sent,omitempty"`
	Calls  int              `json:"calls"`
	// Misses counts the renewals in a row that did not read the cache.
	Misses int      `json:"renewal_misses,omitempty"`
	Upkeep Schedule `json:"cache,omitzero"`
}

// Schedule is the upkeep since the last accepted call.
type Schedule struct {
	Plan Plan `json:"plan,omitzero"`
	// Lifetime is the one that the call asked for, or 0 for the host's own.
	Lifetime time.Duration `json:"lifetime,omitempty"`
	// Renewed is when upkeep last renewed the cache, and Due when it has to act next, if ever.
	Renewed time.Time `json:"renewed,omitzero"`
	Due     time.Time `json:"due,omitzero"`
	// Broken is set when the prefix has changed, so that nothing can hit.
	Broken bool `json:"broken,omitempty"`
}

// Plan is a policies.CachePlan.
type Plan struct {
	Lifetime, KeepWarm time.Duration
	Idle               int
}

// Terms is what a route says of its cache.
type Terms struct {
	Model string
	// Lifetime is the host's own, or 0 if it is unknown.
	Lifetime time.Duration
	// NoRenewals is set if a renewal cannot work, or saves nothing because a cache read costs as much as uncached input.
	NoRenewals bool
}

// Accept records a call that the provider accepted, which asked for a lifetime and planned the upkeep to follow.
func (c *Cache) Accept(model string, now time.Time, plan Plan, lifetime time.Duration) {
	if model != c.Model {
		c.Model, c.Misses = model, 0
	}
	c.SentAt = now
	c.Calls++
	c.Upkeep = Schedule{}
	c.Upkeep.Plan, c.Upkeep.Lifetime = plan, lifetime
}

// Pause is the time since the last accepted call, or 0 if either time is unknown.
func (c *Cache) Pause(now time.Time) time.Duration {
	if c.SentAt.IsZero() || now.IsZero() {
		return 0
	}
	return max(0, now.Sub(c.SentAt))
}

// Lifetime is how long the cache keeps the last request, or 0 if that is unknown.
func (c *Cache) Lifetime(t Terms) time.Duration { return cmp.Or(c.Upkeep.Lifetime, t.Lifetime) }

// Cold reports whether a request can read nothing from the cache.
func (c *Cache) Cold(t Terms, now time.Time) bool {
	if c.Calls == 0 || c.Model != t.Model || c.Upkeep.Broken {
		return true
	}
	lifetime := c.Lifetime(t)
	return lifetime > 0 && c.Pause(now) > lifetime && now.Sub(c.touched()) > lifetime
}

// touched is when the cache was last written or renewed.
func (c *Cache) touched() time.Time {
	if c.Upkeep.Renewed.IsZero() {
		return c.SentAt
	}
	return c.Upkeep.Renewed
}

// renewalInterval is nine tenths of a cache's lifetime, which leaves a request time to arrive.
func renewalInterval(lifetime time.Duration) time.Duration { return lifetime - lifetime/10 }

// Schedule sets when upkeep is due for a prompt of some size: just before the cache expires, if there is anything to do then.
func (c *Cache) Schedule(t Terms, size int) {
	c.Cancel()
	lifetime, idle := c.Lifetime(t), c.Upkeep.Plan.Idle
	if lifetime <= 0 || c.SentAt.IsZero() {
		return
	}
	if due := c.touched().Add(renewalInterval(lifetime)); c.Renews(t, due) || idle > 0 && size >= idle {
		c.Upkeep.Due = due
	}
}

// Renew records the usage of a renewal, and reports whether that read the cache. A host that reports none is believed.
func (c *Cache) Renew(now time.Time, usage estimator.Usage) (read bool) {
	const largestMinimum = 4096 // a smaller prompt may be too short for any cache, which says nothing of a longer one
	if 2*usage.CacheRead < usage.Prompt {
		if usage.Prompt >= largestMinimum {
			c.Misses++
		}
		return false
	}
	c.Misses, c.Upkeep.Renewed = 0, now
	return true
}

// Cancel leaves no upkeep due.
func (c *Cache) Cancel() { c.Upkeep.Due = time.Time{} }

// Renews reports whether the upkeep that is due at some time is a renewal. Otherwise it is a compaction.
func (c *Cache) Renews(t Terms, due time.Time) bool {
	const mostMisses = 2 // one can be an eviction
	return !t.NoRenewals && c.Misses < mostMisses && due.Sub(c.SentAt) <= c.Upkeep.Plan.KeepWarm
}
