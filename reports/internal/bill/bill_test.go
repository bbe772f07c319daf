package bill

import (
	"io"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/reporttest"
	"github.com/ctxbench/ctxbench/tune"
)

func TestProfile(t *testing.T) {
	p := &profile.Profile{
		CostUSD: 10, Calls: 100, Tried: 7,
		ByContent:   []profile.Content{{Name: "tool:read", CostUSD: 7.5, BilledTokens: 3000}, {Name: "prefix", CostUSD: 2.5, BilledTokens: 1000}},
		ByTool:      []profile.Content{{Name: reporttest.Hostile, CostUSD: 7.5, BilledTokens: 3000}},
		CacheMisses: []profile.CacheMiss{{Cause: "expired", Calls: 3, CostUSD: 2}},
		Changes:     []profile.Change{{About: "Do less", Setting: "at=1", SavingUSD: 1, Saving: 0.1, Interval: &judge.Interval{Low: 0.05, High: 0.15}}},
		Verdict:     []judge.Verdict{{Kind: judge.Change, Best: &judge.Row{Policy: "at=1"}}},
		Timelines: []profile.Timeline{{Session: "1", Points: []profile.Sample{
			{Call: 1, Tokens: map[string]int{"prefix": 10}}, {Call: 2, Tokens: map[string]int{"prefix": 10, "tool:read": 30}},
		}}},
	}
	p.Schema, p.Sessions = replay.Schema, []replay.SessionInfo{{ID: "1", File: "one.jsonl", Calls: 100}}
	write := func(f doc.Format) string {
		return reporttest.Output(t, func(w io.Writer) error { return Write(w, f, p) })
	}
	reporttest.CheckTerminal(t, write(doc.Text))
	reporttest.Says(t, write(doc.Text), "cost $10.00", "files that were read (75%)", "prefix $2.50 25.0% 1,000", "expired $2.00 20.0% 3",
		"Do less (at=1) $1.00 unknown 10.0% (5.0% to 15.0%) saves")
	reporttest.CheckTerminal(t, write(doc.Verbose))
	if rows := reporttest.Records(t, write(doc.CSV)); len(rows) != 4 || rows[1]["cost_usd"] != "2.5" || rows[3]["calls"] != "3" {
		t.Errorf("CSV: %v", rows)
	}

	back, err := profile.Read(strings.NewReader(write(doc.JSON)))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := Save(t.Context(), dir, back); err != nil {
		t.Fatal(err)
	}
	files := reporttest.Contents(t, dir)
	reporttest.Says(t, files["report.html"], "Where does the bill go?", "&lt;img src=/leak&gt;", "!<img src=/leak")
	reporttest.Says(t, reporttest.SVGText(t, files["prompt-1.svg"]), "one.jsonl", "tool:read", "!tool:shell")

	p.Verdict = []judge.Verdict{{Kind: judge.Keep, Reason: judge.FewSessions, Differences: []judge.Comparison{
		{Role: judge.FromCurrent, To: judge.Row{Policy: "at=1"}, Paired: judge.Paired{Cost: judge.Difference{Change: -1, Changed: 2}}},
	}}}
	reporttest.Says(t, write(doc.Text), "15.0%) not advised")

	p.ByContent[0].Name = "user"
	p.WithoutRoles, p.WithoutCache = 1, 1
	reporttest.Says(t, write(doc.Text), "messages or tool results", "Misses are modelled in 1 session")

	p.UnpricedCalls, p.CostUSD = p.Calls, 0
	reporttest.Says(t, write(doc.Text), "shares are of tokens", "prefix unknown 25.0%", "!$")
	p.ByContent[1].BilledTokens = 9000
	reporttest.Says(t, write(doc.Text), "Most went to the system prompt and tool definitions (75%)")
}

func TestTheVerdictOnALaterPeriodIsTheJudges(t *testing.T) {
	for want, c := range map[string]struct {
		kind judge.Kind
		cost judge.Difference
	}{
		"save money, and lose more": {judge.Trade, judge.Difference{Change: -1, Changed: 9, Significant: true}},
		"cost more":                 {judge.Keep, judge.Difference{Change: 1, Changed: 9, Significant: true}},
		"may be chance":             {judge.Keep, judge.Difference{Change: -1, Changed: 9}},
		"too early to say":          {judge.Keep, judge.Difference{Change: -1, Changed: 2}},
		"no change of trigger":      {judge.Keep, judge.Difference{}},
	} {
		p := &profile.Profile{
			CostUSD: 10, Calls: 100, Periods: []profile.Period{{Name: "before", Sessions: 9}, {Name: "after", Sessions: 9}},
			Comparison: &tune.Comparison{Changed: c.cost.Changed},
			Verdict:    []judge.Verdict{{Kind: c.kind, Differences: []judge.Comparison{{Role: judge.FromCurrent, Paired: judge.Paired{Cost: c.cost}}}}},
		}
		p.Sessions = []replay.SessionInfo{{ID: "1"}}
		first, _, _ := strings.Cut(reporttest.Output(t, func(w io.Writer) error { return Write(w, doc.Text, p) }), "\n")
		reporttest.Says(t, first, want)
	}
}
