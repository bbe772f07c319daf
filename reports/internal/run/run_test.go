package run

import (
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/reporttest"
	"github.com/ctxbench/ctxbench/transcript"
)

func table(t testing.TB, f doc.Format, r *replay.Result) string {
	t.Helper()
	text := reporttest.Output(t, func(w io.Writer) error { return Write(w, f, r) })
	if f == doc.Text || f == doc.Verbose {
		reporttest.CheckTerminal(t, text)
	}
	return text
}

func TestWorkedExample(t *testing.T) {
	text := table(t, doc.Text, reporttest.Replayed(t, reporttest.Turns(), replay.Options{Routes: reporttest.Small()}))
	reporttest.Says(t, text,
		"1 synthetic session, 60 calls", "Costs are modelled", "does not measure the quality of its work", "Route small: window 51,000, reserve 4,000",
		"none 25 5 4 0 0/0 0 * 0 * ", "reactive-only 60 2 2 2 0/2 0 0 ", "hard-guard 23 0 0 0 0/0 1 * 0 * ",
		"guard-compaction 60 0 0 3 3/0 0 0 ", "Verdict: guard-compaction does best, tied with ratio-preflight.")
	if third := strings.Split(text, "\n")[2]; !strings.HasPrefix(third, "Verdict: ") {
		t.Errorf("the route's name is followed by %q", third)
	}
}

func TestWarningsAndEstimates(t *testing.T) {
	r := scored([]string{"a"}, nil)
	r.Warnings, r.Sessions[0].CallsWithUsage = []string{"be careful"}, 30
	reporttest.Says(t, table(t, doc.Text, r), "!be careful", "930 have recorded usage, and the sizes of the rest are estimated", "!synthetic", "nothing to rank")
	reporttest.Says(t, table(t, doc.Markdown, r), "Warning: be careful")
}

func TestSuggestedWindowMakesPoliciesAct(t *testing.T) {
	for _, session := range []*transcript.Session{fixtures.Turns(20, 1000, 500, 500), fixtures.Turns(20, 30_000, 500, 500)} {
		sessions := []*transcript.Session{session}
		text := strings.Join(strings.Fields(table(t, doc.Text, reporttest.Replayed(t, sessions, replay.Options{}))), " ")
		reporttest.Says(t, text, "No session comes near the window", "!does best")
		match := regexp.MustCompile(`Try --window (\d+)\.`).FindStringSubmatch(text)
		if match == nil {
			t.Fatalf("no window in %s", text)
		}
		window, _ := strconv.Atoi(match[1])
		o := reporttest.Replayed(t, sessions, replay.Options{Windows: []int{window}}, "guard-compaction").Results[0]
		if o.Compactions == 0 || o.Served != o.Calls {
			t.Errorf("at a window of %d: %d compactions, %d of %d served", window, o.Compactions, o.Served, o.Calls)
		}
	}
}

func TestLongSpecIsFootnoted(t *testing.T) {
	const spec = "guard-compaction:ratio=0.75,keep=12000,summary=warm,bias=1.05,retries=3"
	reporttest.Says(t, table(t, doc.Text, reporttest.Replayed(t, reporttest.Turns(), replay.Options{Routes: reporttest.Small()}, spec, "none")), "guard-compaction [1] is "+spec)
}

func TestSweeps(t *testing.T) {
	// The guard stops at the first call k with 2,000 k + reserve over the window, and falsely if 2,000 k is not.
	reporttest.Says(t, table(t, doc.Text, reporttest.Replayed(t, reporttest.Turns(), replay.Options{Routes: reporttest.Small(), Reserves: []int{0, 4000, 8000}}, "hard-guard")),
		"hard-guard, by reserve", " 0 41.7% 1 0% (0-98%) 0 ", " 4000 38.3% 1 100% (2-100%) 2 ", " 8000 35.0% 1 100% (2-100%) 4 ")

	sessions := append(reporttest.Turns(), fixtures.Turns(70, 1000, 1000, 1000))
	pooled := replay.Options{Routes: reporttest.Small(), Windows: []int{41_000, 51_000, 61_000}, Reserves: []int{4000, 8000}}
	text := table(t, doc.Text, reporttest.Replayed(t, sessions, pooled, "hard-guard"))
	reporttest.Says(t, text, "summed over 3 windows", "6 100% (54-100%)", "Verdict: do not ship hard-guard on its own.")
	if n := strings.Count(text, "Route "); n != 1 {
		t.Errorf("%d blocks, want 1", n)
	}
	pooled.Reserves = []int{0, 4000}
	reporttest.Says(t, table(t, doc.Text, reporttest.Replayed(t, sessions, pooled, "hard-guard")), "Verdict: hard-guard at reserve=0 can ship", "false in 0 of 6 cases")
}

func TestCSV(t *testing.T) {
	row := reporttest.Records(t, table(t, doc.CSV, scored([]string{"=a"}, map[string]edit{"=a": func(s int, m *metrics.Metrics) {
		m.CallsWithoutNeeds, m.UnpricedCalls, m.DroppedTokens = 100, 100*(s%2), 200_000
	}})))[0]
	for _, k := range metrics.List() {
		if _, ok := row[k.Key]; !ok {
			t.Errorf("no column %s", k.Key)
		}
	}
	for key, want := range map[string]string{"policy": "'=a", "dropped_tokens": "2000000", "context_misses": "", "cost_usd": "",
		"cost_usd_at_least": "50"} {
		if row[key] != want {
			t.Errorf("%s = %q, want %q", key, row[key], want)
		}
	}
}

func saved(t testing.TB, dir string, r *replay.Result) map[string]string {
	t.Helper()
	if err := Save(t.Context(), dir, r); err != nil {
		t.Fatal(err)
	}
	return reporttest.Contents(t, dir)
}
