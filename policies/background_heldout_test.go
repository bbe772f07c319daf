package policies_test

import (
	"testing"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/replay"
)

// backgroundEffect is the waiting, the cost and the lost context of one spec as shares of another's, on the sessions that both complete.
func backgroundEffect(without, with []replay.SessionScore) (wait, cost, lost float64) {
	var sums [2]struct{ wait, cost, lost float64 }
	for s := range without {
		for i, score := range []*replay.SessionScore{&without[s], &with[s]} {
			if without[s].End == bench.Completed && with[s].End == bench.Completed && score.UnpricedCalls == 0 {
				sums[i].wait += score.WaitSeconds
				sums[i].cost += score.TotalUSD
				sums[i].lost += score.LostContext
			}
		}
	}
	return sums[1].wait / sums[0].wait, sums[1].cost / sums[0].cost, sums[1].lost / sums[0].lost
}

// With -figures -v this prints the table of docs/policies.md. adaptive keeps more of its waiting than guard-compaction,
// because it often folds on a cold cache, when nothing could be started early.
func TestBackgroundSummariesSaveWaitingOnHeldOutRepositories(t *testing.T) {
	if testing.Short() {
		t.Skip("it replays 299 real sessions")
	}
	windows := []int{200_000}
	if *figures {
		windows = []int{200_000, 128_000, 0}
	}
	for _, window := range windows {
		scores := holdOut(t, window).play(nil, "guard-compaction", "guard-compaction:background=15k", "adaptive:background=0", "adaptive")
		wait, cost, lost := backgroundEffect(scores[0], scores[1])
		t.Logf("window %d, guard-compaction: waiting %.1f%%, cost %+.2f%%, lost context %+.1f%%", window, 100*wait, 100*cost-100, 100*lost-100)
		if window == 200_000 && (wait > 0.30 || cost > 1.015) {
			t.Error("the limits are 30% of the waiting, and 1.5% more cost")
		}
		wait, cost, lost = backgroundEffect(scores[2], scores[3])
		t.Logf("window %d, adaptive: waiting %.1f%%, cost %+.2f%%, lost context %+.1f%%", window, 100*wait, 100*cost-100, 100*lost-100)
	}
}
