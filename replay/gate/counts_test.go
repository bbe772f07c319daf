package gate_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// withCount is a result in which the first few sessions have one more of a count than the others, which have so many.
func withCount(key string, each, more int) *replay.Result {
	return made(func(s int, m *metrics.Metrics) {
		metrics.MustFind(key).Set(m, float64(each+min(1, max(0, more-s))))
	}, "mine@main")
}

func TestACountMayNotLeaveZeroAndOtherwiseHasABand(t *testing.T) {
	for _, key := range []string{"overflows", "unsent_messages", "prefix_losses", "invalid_requests", "runaways"} {
		for _, c := range []struct {
			each, more int
			want       string
		}{
			{0, 1, "regressed"},
			// Each session that goes from 1 to 2 adds a variance of 3. So the band is 10% of 20, and 1.645 x sqrt(3 x more).
			{1, 11, "within noise"}, // 11.4
			{1, 12, "regressed"},    // 11.9
		} {
			got, err := check(t, withCount(key, c.each, 0), withCount(key, c.each, c.more), gate.Rules{})
			if err != nil || verdicts(got) != key+" "+c.want {
				t.Errorf("%s, %+v: %v, %v", key, c, got, err)
			}
		}
	}
}

func TestABaselineFromBeforeTheCountsDoesNotGateThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline.json")
	if _, err := gate.Update(path, withCount("absent_requests", 0, 0), gate.Rules{}); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	older := strings.Replace(string(text), `"ctxbench_baseline": 3`, `"ctxbench_baseline": 2`, 1)
	if err := os.WriteFile(path, []byte(older), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := gate.Check(path, withCount("absent_requests", 5, 0), gate.Rules{})
	if err != nil || !c.Passed || len(c.Causes) != 1 || !strings.Contains(c.Causes[0], "predates the counts") {
		t.Errorf("%+v, %v", c, err)
	}
	// So an update must show them, or they would be accepted unseen.
	c, err = gate.Update(path, withCount("absent_requests", 5, 0), gate.Rules{})
	if err != nil || !slices.ContainsFunc(c.Accepted, func(c gate.Change) bool { return c.Metric == "absent_requests" && c.New == 100 }) {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestMoreCompactionsExcuseOnlyALittleCost(t *testing.T) {
	// The band is 1% and 1.645 x 2.5% / sqrt(20), or 1.9%. Half as many compactions again add 7%.
	for _, c := range []struct {
		compactions int
		usd         float64
		passes      bool
	}{{2, 10.3, false}, {3, 10.8, true}, {3, 11, false}} {
		now := made(func(_ int, m *metrics.Metrics) { m.Compactions, m.TotalUSD = c.compactions, c.usd }, "mine@main")
		if got, err := check(t, made(nil, "mine@main"), now, gate.Rules{}); err != nil || got.Passed != c.passes {
			t.Errorf("%+v: %v, %v", c, got, err)
		}
	}
}
