package routed

import (
	"cmp"
	"math"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/simulator"
)

// Real caches also hit and miss for reasons that no log shows. Where a recorded cache read differs from
// what the rules give, the difference becomes an override of that call, which every policy then meets.

// firstOverride is what other sessions left in the cache for the first call, which cannot be predicted.
func (r *Recording) firstOverride() simulator.CacheOverride {
	override := simulator.CacheOverride{Warm: r.Calls[0].Usage.CacheRead}
	// The prefix's size is inferred, and may be a quarter too small. Anything larger is the session's own history.
	if override.Warm <= r.Prefix.Size*5/4 {
		override.Common = override.Warm
	}
	if r.Traits.InstructionsInFirstMessage {
		override.Unmarked = max(0, r.Prefix.Size-cmp.Or(override.Common, int(markedShare*float64(r.Prefix.Size))))
	}
	return override
}

// markedShare is the part of Claude Code's fixed prefix that it read from the cache after a compaction: the median of 87.
// The rest is its instructions files, which go with the first message. A first call that reads the cache shows the part itself.
const markedShare = 0.66

// prefixChanged reports whether the provider says that the system prompt or the tools changed at call i.
// Nothing after them can then be read, from any cache.
func (r *Recording) prefixChanged(i int) bool {
	reason := r.Calls[i].MissReason
	return reason == "tools_changed" || reason == "system_changed"
}

// usualUserTurns is the share of calls that answer a user's message, in the public logs. It stands in where a log does not say.
const usualUserTurns = 0.07

// userTurn is the chance that call i answers a user's message.
func (r *Recording) userTurn(i int) float64 {
	switch {
	case !r.knowsTurns:
		return usualUserTurns
	case r.calls[i].userTurn:
		return 1
	default:
		return 0
	}
}

// sharedStart is the largest cache read that other sessions can explain: the prefix, and none of this session's history.
func (r *Recording) sharedStart() int {
	return max(r.Prefix.Size, r.firstOverride().Common) + simulator.CacheTolerance
}

// A difference of under one token in negligibleShare of the prompt costs too little to need an override.
const negligibleShare = 200

// inferOverride is the override that turns the predicted cache read into the recorded one.
func (r *Recording) inferOverride(i int, recorded estimator.Usage, got *simulator.Response) simulator.CacheOverride {
	read, predicted := recorded.CacheRead, got.Usage.CacheRead
	expired := got.Miss == cachemiss.Expired
	var override simulator.CacheOverride
	switch {
	case i == 0, r.calls[i].compacted: // the miss belongs to the recorded compaction, which is undone
		return override
	case r.prefixChanged(i):
		return simulator.CacheOverride{Lost: math.MaxInt32, Warm: read}
	case max(read-predicted, predicted-read) <= min(simulator.CacheTolerance, recorded.Prompt/negligibleShare):
	case read > predicted && read > r.sharedStart():
		return simulator.CacheOverride{Unread: max(1, recorded.Prompt-read), Survived: expired, SurvivedLong: expired && r.calls[i-1].longLife}
	case read > predicted:
		override.Warm = read
	case read < predicted/2 || read <= r.sharedStart(): // most was lost, so note how much was kept
		override.Lost, override.Kept = math.MaxInt32, read
	default:
		override.Lost, override.Kept = predicted-read, r.Prefix.Size
	}
	if expired {
		override.Expired = true
		override.UserTurn = r.userTurn(i)
	}
	return override
}

// noteMarkedPrefix takes the part of the prefix that outlasts a compaction from a call that shows it.
func (r *Recording) noteMarkedPrefix(i int) {
	read := r.Calls[i].Usage.CacheRead
	if first := &r.overrides[r.calls[0].override]; r.Traits.InstructionsInFirstMessage && r.calls[i].compacted && read > first.Common {
		first.Unmarked = max(0, r.Prefix.Size-read)
	}
}

func (r *Recording) setOverride(i int, override simulator.CacheOverride) {
	r.calls[i].override = int32(len(r.overrides))
	r.overrides = append(r.overrides, override)
}

// Override is what happens to the cache at call i beyond its rules, in the tokens and with the prefix of the route.
// Hand it to the provider before the call's first request.
//
// On a route with the recorded kind of cache it is what the recording shows. On any other it asks for the measured evictions.
func (s *Session) Override(i int) simulator.CacheOverride {
	m := s.modelRoute(i)
	switch {
	case !m.sameCache && s.Recording.prefixChanged(i):
		return simulator.CacheOverride{Lost: math.MaxInt32}
	case !m.sameCache:
		return simulator.CacheOverride{Unrecorded: true, UserTurn: s.Recording.userTurn(i)}
	case s.Recording.calls[i].override == 0:
		return simulator.CacheOverride{}
	case i > 0 && s.Recording.model(i-1).modelUse != s.Recording.model(i).modelUse && s.Route(i-1).Name == m.Route.Name:
		return simulator.CacheOverride{} // it came with a change of model that this route does not make
	}
	recordedPrefix := s.Recording.Prefix.Size
	move := func(tokens int) int {
		if tokens > recordedPrefix {
			return s.Prefix.Size + scaled(tokens-recordedPrefix, m.scale)
		}
		return tokens * s.Prefix.Size / max(1, recordedPrefix)
	}
	override := s.Recording.overrides[s.Recording.calls[i].override]
	override.Warm = move(override.Warm)
	override.Common = move(override.Common)
	override.Kept = move(override.Kept)
	override.Unmarked = move(override.Unmarked)
	override.Unread = scaled(override.Unread, m.scale)
	override.Lost = min(math.MaxInt32, scaled(override.Lost, m.scale))
	override.Survived = override.Survived && m.sameLifetime
	if !s.ownPrefix {
		override.Unmarked = 0
	}
	return override
}
