package simulator

import (
	"math"
	"time"

	"github.com/ctxbench/ctxbench/internal/cachemiss"
)

// CacheTolerance is the tokens by which a cache read may fall short of the rules' and be no miss.
// Providers frame each message with a few tokens that no log shows, and round reads to as much as 128.
const CacheTolerance = 256

// CacheOverride is what a recording showed of the cache at one call, and no rule explains.
// It is stated in terms that hold for whatever prompt a policy sends there.
type CacheOverride struct {
	// Survived is set when the cache outlived its lifetime. If that was the long one, so is
	// SurvivedLong, and a cache that was stored with the short one expires all the same.
	Survived, SurvivedLong bool
	// Warm is the start of the prompt that was cached whatever this session had sent.
	Warm int
	// Common is a start that other sessions share and keep cached, at this call and every later one. It outlasts a change to a
	// model with the same kind of cache. That held in 7 of 11 recorded changes in the repository that showed it, and in 1 of 2 in others.
	Common int
	// Unread is the recorded count of uncached tokens. It is set when the real cache did better than the rules predict.
	// It does not apply to a prompt that a policy rewrote.
	Unread int
	// Lost is the newest cached tokens that were evicted, sparing the first Kept.
	Lost, Kept int
	// Expired is set when the recorded request found the cache expired. Lost then applies only if the replayed one does too.
	// If upkeep or a longer lifetime kept the cache alive, the route's measured evictions apply, since the recording cannot show any.
	Expired bool
	// Unmarked is the end of the fixed prefix that the agent sends with its first message, after its own
	// marker. From this call on, a request that finds no checkpoint does not read it.
	Unmarked int

	// Unrecorded is set where no recording says what happened to the cache, so that the route's measured evictions
	// apply. They take their expected share of every read, which keeps luck out of a comparison of policies.
	Unrecorded bool
	// UserTurn is the chance that the call answers a user's message, for those evictions: 0 or 1, if the log says.
	UserTurn float64
}

// Read is what is left of the cache read that the rules gave.
func (o *CacheOverride) Read(response *Response) int {
	usage := &response.Usage
	expired := response.Miss == cachemiss.Expired
	if o.Unread > 0 && !expired && response.Miss != cachemiss.Lifetime && !response.Rewritten && usage.Prompt == response.Size {
		return max(0, usage.Prompt-o.Unread)
	}
	left := usage.CacheRead
	if expired || !o.Expired {
		left = min(left, max(left-o.Lost, o.Kept))
	}
	return max(left, min(o.Warm, usage.Prompt))
}

// OverrideCache applies an override to the next request that uses the cache.
func (p *Provider) OverrideCache(override CacheOverride) { p.override = override }

// applyOverride uses up the override on a request that came after the cache had been idle for some time.
func (p *Provider) applyOverride(route *Route, idle time.Duration, response *Response) {
	o := &p.override
	if o.Warm|o.Unread|o.Lost == 0 && !o.Unrecorded && !o.Expired { // nearly every call
		*o = CacheOverride{}
		return
	}
	read := o.Read(response)
	if read < response.Usage.CacheRead-CacheTolerance && response.Miss == "" {
		response.Miss = cachemiss.Evicted
	}
	if o.Unrecorded || o.Expired && response.Miss != cachemiss.Expired {
		read = route.ExpectedRead(read, o.UserTurn, idle)
	}
	response.Usage.CacheRead = read
	*o = CacheOverride{}
}

// ExpectedRead is what the route's measured evictions leave, on average, of the read that its rules give.
// userTurn is the chance that the call answers a user's message, and idle is how long the cache had been unused.
func (r *Route) ExpectedRead(read int, userTurn float64, idle time.Duration) int {
	e := &r.Cache.Evictions
	lost := userTurn*e.AtUserTurn + (1-userTurn)*e.Otherwise
	if r.fades(idle) {
		lost = max(lost, e.WhenIdle)
	}
	return read - int(math.Round(lost*float64(read)))
}

// fades reports whether a cache that has been idle for so long may be gone, though its lifetime is not over.
func (r *Route) fades(idle time.Duration) bool {
	after := r.Cache.Evictions.IdleAfter
	return after > 0 && idle > after
}
