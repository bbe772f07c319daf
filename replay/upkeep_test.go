package replay_test

import (
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// sonnet has a cache of 5 minutes or an hour, and no evictions. A million tokens
// cost $0.30 to read, $3.75 or $6 to write, and $15 as output.
func sonnet() simulator.Spec {
	return simulator.Spec{Model: "claude-sonnet-4-5", SummaryTokens: 2000, Cache: simulator.CacheSpec{Evicted: new(0.0)}}
}

// paused is two calls, of 100,000 and 102,000 tokens, with a pause between them.
func paused(pause time.Duration) *script {
	return prefix(10_000).on("claude-sonnet-4-5").user(90_000).call(1000).pause(pause).turns(1)
}

// cached records what each call read from the cache. It wrote the rest, for an hour if long is set.
func (s *script) cached(long bool, reads ...int) *script {
	s.Has.Cache = true
	for i, read := range reads {
		usage := &s.Calls[i].Usage
		usage.CacheRead, usage.CacheWrite = read, usage.Prompt-read
		if long {
			usage.CacheWriteLong = usage.CacheWrite
		}
	}
	return s
}

func TestALongLifetimeOutlastsAPauseAtItsOwnPrice(t *testing.T) {
	s := paused(20 * time.Minute)
	s.play(t, "none", sonnet()).has(scores{"expiries": 1, "cache_write_usd": 0.202 * 3.75})
	s.play(t, "none:cache_ttl=1h", sonnet()).has(scores{"expiries": 0, "cache_write_usd": 0.102 * 6, "cache_read_usd": 0.03})
}

func TestWarmingIsChargedAfterTheLastCallToo(t *testing.T) {
	// A renewal is due every 4.5 minutes: two in the pause, and three in the 15 minutes after the end.
	paused(10*time.Minute).play(t, "none:keep_warm=15m", sonnet()).has(scores{
		"expiries": 0, "upkeep_calls": 5, "upkeep_usd": (2*0.1+3*0.102)*0.3 + 5*16*15e-6, "cache_write_tokens": 102_000, "served": 2, "wait_seconds": 0,
	})
	paused(time.Hour).play(t, "none:keep_warm=15m", sonnet()).has(scores{"expiries": 1, "upkeep_calls": 6})
}

func TestAnIdleCompactionReadsTheCacheAndKeepsNobodyWaiting(t *testing.T) {
	s := prefix(10_000).on("claude-sonnet-4-5").user(89_000).call(500).user(500).call(1000).pause(time.Hour).turns(1)
	p := s.play(t, guarded+":idle=50k,keep=1", sonnet()).has(scores{
		"compactions": 1, "planned_breaks": 1, "wait_seconds": 0, "summarizer_usd": metrics.Millionths(0.1*0.3 + 150*3.75e-6 + 0.002*15),
	})
	expect(t, "the prompt after the pause", p.step(3).Sent, 10_000+2000+500+2000)
}

func TestALogsOwnLifetimeHoldsUnlessThePolicyChooses(t *testing.T) {
	s := paused(20*time.Minute).cached(true, 0, 100_000)
	s.play(t, "none", simulator.Spec{}).has(scores{"expiries": 0, "cache_write_usd": 0.102 * 6})
	s.play(t, "none:cache_ttl=5m", simulator.Spec{}).has(scores{"expiries": 1, "cache_write_usd": 0.202 * 3.75})

	outlived := paused(61*time.Minute).cached(true, 0, 100_000)
	outlived.play(t, "none", simulator.Spec{}).has(scores{"expiries": 0})
	outlived.play(t, "none:cache_ttl=5m", simulator.Spec{}).has(scores{"expiries": 1})
}

func TestALogsOwnWarmingIsNoGiftToOtherPolicies(t *testing.T) {
	s := paused(7*time.Minute).cached(false, 0, 100_000)
	s.Side = []session.SideCall{{
		Call: 1, Kind: "warming", At: 270 * time.Second, Usage: session.Usage{Prompt: 100_000, CacheRead: 100_000, Output: 1},
	}}
	s.play(t, replay.AsRecorded, simulator.Spec{}).has(scores{"expiries": 0, "upkeep_calls": 1, "upkeep_usd": 0.030015})
	s.play(t, "none", simulator.Spec{}).has(scores{"expiries": 1, "upkeep_calls": 0})
	s.play(t, "none:keep_warm=5m", simulator.Spec{}).has(scores{"expiries": 0, "upkeep_calls": 2, "cache_write_tokens": 102_000})
}

func TestACallThatUpkeepSavesFromExpiryMeetsTheMeasuredEvictions(t *testing.T) {
	route, err := (&simulator.Spec{Model: "claude-sonnet-4-5"}).Resolve(simulator.Recording{})
	if err != nil {
		t.Fatal(err)
	}
	p := paused(20*time.Minute).cached(false, 0, 0).play(t, "none:cache_ttl=1h", simulator.Spec{})
	expect(t, "read", p.step(2).CacheRead, 100_000-int(100_000*route.Cache.Evictions.AtUserTurn+0.5))
}

func TestAPolicyLeavesOutThinkingThatIsBoundToRewrittenHistory(t *testing.T) {
	s := prefix(1000)
	s.times(20, func() { s.user(1000).call(1000).reasons(400) })
	route := plainRoute(50_000, 0)
	kept := s.play(t, guarded, route).step(20).Sent
	route.Reasoning = "bound"
	bound := s.play(t, guarded, route).has(scores{"completed": 1, "compactions": 1, "stale_thinking": 0, "retries": 0}).step(20).Sent
	expect(t, "the reasoning of the five replies in the tail", kept-bound, 5*400)
}
