package replay_test

import (
	"math"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// foldOnce folds all but the last round at the call whose prompt reaches 30,000 tokens.
const foldOnce = "none:check=call,at=30k,keep=1"

// foldable has a user's message (0), a reply (1) and a result (2), which [foldOnce] folds before the next call.
func foldable() *script {
	return prefix(1000).user(1000).call(1000).results(20_000).call(1000).user(6000)
}

// quiet adds calls that make the prompt no larger than 20 tokens each.
func (s *script) quiet(calls int) *script { return s.times(calls, func() { s.call(10).results(10) }) }

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-5 {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestASummaryGetsCreditByWhoHeldTheIdentifier(t *testing.T) {
	route := plainRoute(100_000, 0)
	foldable().call(10).uses(0).play(t, foldOnce, route).has(scores{"context_misses": 1, "lost_context": 1 - 0.84})
	foldable().call(10).uses(1, 2).play(t, foldOnce, route).has(scores{"lost_context": 1 - 0.65})
	foldable().call(10).uses(0).uses(2).play(t, foldOnce, route).has(scores{"context_misses": 1, "lost_context": 1 - 0.05})
	foldable().call(10).uses(0).play(t, foldOnce+",summary=off", route).has(scores{"lost_context": 1})

	twice := foldable().call(10).user(19_000).call(10).user(6000).call(10).uses(0)
	twice.play(t, foldOnce, route).has(scores{"compactions": 2, "lost_context": 1 - 0.84*0.24})
	route.Recall = simulator.RecallSpec{User: new(0.5), Carried: new(0.5)}
	twice.play(t, foldOnce, route).has(scores{"lost_context": 0.75})
}

func TestASessionIsChargedTheLargerModelOfRereads(t *testing.T) {
	route := plainRoute(100_000, 0)
	for calls, want := range map[int]float64{5: 0.67, 20: 1.76, 40: 2.8, 80: 2.8} {
		foldable().quiet(calls).play(t, foldOnce, route).has(scores{"reread_calls": want})
	}
	route.Rereads.CallsPerLoss = new(0.5)
	s := foldable()
	s.times(5, func() { s.call(10).uses(2).results(10) })
	s.play(t, foldOnce, route).has(scores{"reread_calls": 5 * 0.95 * 0.5})
}

func TestARereadCostsItsCallAndThenTheCarryingOfItsTokens(t *testing.T) {
	route := plainRoute(100_000, 0)
	route.Rereads = simulator.RereadSpec{Calls: new(0.0), Tokens: new(0), CallsPerLoss: new(1.0), TokensPerLoss: new(10_000), Output: new(200)}
	p := foldable().call(10).uses(0).results(10).quiet(3).play(t, foldOnce+",summary=off", route)
	// The call reads the prompt of 7,000 and writes 200. What it brings is sent once, and read by three more calls.
	want := 0.007*0.1 + 0.0002*5 + 0.01*1 + 3*0.01*0.1
	near(t, "reread_usd", p.Score.RereadUSD, want)
	near(t, "total_usd", p.Score.TotalUSD, p.Score.CostUSD+want)
}

func TestALogsOwnRereadsAreNotChargedTwice(t *testing.T) {
	s := foldable().quiet(60)
	s.Compactions = []session.Compaction{{Call: 42}} // which 20 calls follow
	route := plainRoute(100_000, 0)
	s.play(t, foldOnce, route).has(scores{"reread_calls": 2.8 - 1.76})
	s.play(t, "none", route).has(scores{"reread_calls": 0, "reread_usd": 0})
	s.play(t, replay.AsRecorded, route).has(scores{"reread_calls": 0, "reread_usd": 0})
}

func TestWaitingIsSummariesRejectionsAndRefills(t *testing.T) {
	route := plainRoute(100_000, 0)
	route.Latency = simulator.LatencySpec{
		Request: new(time.Second), Summary: new(10 * time.Second), UncachedRate: new(1000), CachedRate: new(10_000), OutputRate: new(100),
	}
	// The summary reads 23,000 and an instruction of 150, and writes 3,000. Then it and the user's 6,000 are not in the cache.
	foldable().call(10).play(t, foldOnce, route).has(scores{"wait_seconds": 1 + 10 + 23.15 + 30 + (9 - 0.9)})
	route.Window = 29_000
	foldable().call(10).play(t, "none", route).has(scores{"overflows": 5, "wait_seconds": 5})
}

func TestAPolicyWithNoTriggerReportsWhereItCut(t *testing.T) {
	// With no trigger, fit=true alone compacts: at the first prompt over the window.
	route := plainRoute(49_000, 0)
	expect(t, "trigger", prefix(1000).turns(30).play(t, "none:check=call,fit=true", route).Score.Trigger, 50_000)
	expect(t, "with no cut", prefix(1000).turns(3).play(t, "none:check=call,fit=true", route).Score.Trigger, 0)
}
