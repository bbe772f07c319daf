package replay_test

import (
	"math"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
)

// Call k has a prompt of 2,000 k, and calls are 10 seconds apart. Replies take no time, and a summary takes 100 seconds.
// It starts after call 17, at 34,000, and the trigger is reached at call 20.
func TestAReplayChargesTheWaitThatIsLeftAndBillsAnUnusedSummary(t *testing.T) {
	instant := new(math.MaxInt32)
	route := simulator.Spec{Model: "claude-sonnet-4-5", Latency: simulator.LatencySpec{
		Request: new(time.Duration(0)), Summary: new(100 * time.Second), UncachedRate: instant, CachedRate: instant, OutputRate: instant,
	}}
	contenders, err := replay.Contenders("guard-compaction:at=39k,background=6k,keep=10k")
	if err != nil {
		t.Fatal(err)
	}
	for calls, wait := range map[int]float64{22: 100 - 3*10, 19: 0} {
		s := fixtures.Turns(calls, 1000, 1000, 1000)
		for i := range s.Calls {
			s.Calls[i].At = time.Duration(i) * 10 * time.Second
		}
		result, err := replay.Run(t.Context(), []*transcript.Session{s}, replay.Options{Policies: contenders, Routes: []simulator.Spec{route}})
		if err != nil {
			t.Fatal(err)
		}
		if got := result.Results[0]; math.Abs(got.WaitSeconds-wait) > 0.01 || got.SummarizerCalls != 1 || got.SummarizerUSD == 0 {
			t.Errorf("%d calls: waited %.2f s for %d summaries of $%.4f, want %g s for one", calls, got.WaitSeconds, got.SummarizerCalls, got.SummarizerUSD, wait)
		}
	}
}
