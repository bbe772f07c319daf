package run

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/reporttest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// edit changes the score of one session.
type edit func(session int, m *metrics.Metrics)

// scoredSessions is how many sessions scored makes: enough for a verdict to generalize from.
const scoredSessions = 10

// scored is a result whose sessions have 100 calls, all served for $5, with one compaction that loses 10, unless an edit says otherwise.
func scored(policies []string, edits map[string]edit) *replay.Result {
	r := &replay.Result{Routes: []replay.RouteInfo{{
		Name: "r", Base: "r", PeakFill: 2,
		Models: []replay.ModelInfo{{Window: 200_000, ConfiguredWindow: 200_000}},
	}}}
	r.Schema = replay.Schema
	for s := range scoredSessions {
		r.Sessions = append(r.Sessions, replay.SessionInfo{ID: strconv.Itoa(s), File: fmt.Sprint("log", s), Calls: 100, CallsWithUsage: 100})
	}
	for _, policy := range policies {
		o := replay.Outcome{Setup: replay.Setup{Policy: policy, Name: policy, Route: "r"}}
		o.Kind = map[string]replay.Kind{replay.AsRecorded: replay.Reference, replay.Clairvoyant: replay.Reference, "Mine": replay.Agent}[policy]
		for s := range r.Sessions {
			m := metrics.Metrics{Sessions: 1, Calls: 100, Served: 100, Acted: 1, Compactions: 1, CostUSD: 5, FloorUSD: 1, ContextMisses: 10, LostContext: 10}
			if edit := edits[policy]; edit != nil {
				edit(s, &m)
			}
			m.TotalUSD = m.CostUSD + m.RereadUSD
			o.Add(&m)
			o.BySession = append(o.BySession, replay.SessionScore{ID: r.Sessions[s].ID, Metrics: m})
		}
		r.Results = append(r.Results, o)
	}
	return r
}

func TestVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		a, b edit
		want []string
	}{
		"quitting is not cheap": {
			a:    func(_ int, m *metrics.Metrics) { m.Served, m.CostUSD, m.LostContext = 99, 1, 0 },
			b:    func(_ int, m *metrics.Metrics) { m.Overflows = 3 },
			want: []string{"Verdict: b does best.", "30 overflows", "* $10.00", "under a (990)", "!Going from"},
		},
		// Five sessions save $1 each. In the other five one call fewer explains $4 x (100^2/99^2 - 1) = $0.08 of that.
		"fewer calls explain only their own cost": {
			a:    func(s int, m *metrics.Metrics) { m.Served, m.CostUSD = 100-s%2, 4 },
			want: []string{"Verdict: b does best.", "from b to a changes total cost by -19.2%"},
		},
		"a 400 outweighs cost": {
			a:    func(_ int, m *metrics.Metrics) { m.Overflows, m.CostUSD = 1, 4 },
			want: []string{"Verdict: b does best.", "a has 10 overflows", "total cost by -20.0%", "faults by +10 (+10 to +10)"},
		},
		"a single 400 does not": {
			a:    func(s int, m *metrics.Metrics) { m.Overflows, m.CostUSD = s/9, 4 },
			want: []string{"Verdict: it is a trade: b has fewer faults, and a costs less.", "a has 1 overflow", "total cost by -20.0%"},
		},
		"silent truncation outweighs a 400": {
			a:    func(_ int, m *metrics.Metrics) { m.TruncatedTokens, m.CostUSD = 500, 4 },
			b:    func(_ int, m *metrics.Metrics) { m.Overflows = 1 },
			want: []string{"Verdict: b does best.", "without an error: 5,000 under a"},
		},
		"unpaired requests count": {
			a:    func(_ int, m *metrics.Metrics) { m.Unpaired, m.CostUSD, m.Thrashes, m.SummarizerFailures = 1, 4, 2, 3 },
			want: []string{"Verdict: b does best.", "too little (thrashing): 20 under a", "Summary requests that failed: 30 under a"},
		},
		// The changes in lost context are 5 and 15 by turns: a deviation of 5.27, so a margin of 2.262 x 5.27 x sqrt(10) = 37.7.
		"cost does not win by losing context": {
			b: func(s int, m *metrics.Metrics) { m.CostUSD, m.LostContext, m.WaitSeconds = 4, float64(15+s%2*10), 60 },
			want: []string{
				"Verdict: it is a trade: a loses less context, and b costs less.", "!does best", "total cost by -20.0% (-20.0% to -20.0%)",
				"lost context by +100 (+62 to +138)", "waiting by +10m",
			},
		},
		"a difference that one session makes may not hold": {
			b:    func(s int, m *metrics.Metrics) { m.CostUSD, m.LostContext = 4, float64(10+100*(s/9)) },
			want: []string{"it is a trade", "The difference in lost context may not hold", "!The difference in total cost"},
		},
		// a loses context in one session only, so the rise as a share is unsure. The rise itself is 10 in every session.
		"a rise from nearly nothing is no chance": {
			a:    func(s int, m *metrics.Metrics) { m.LostContext = float64(s / 9) },
			b:    func(s int, m *metrics.Metrics) { m.CostUSD, m.LostContext = 4, float64(10+s/9) },
			want: []string{"it is a trade", "lost context by +100 (+100 to +100)", "!may not hold"},
		},
		"nor does safety": {
			a:    func(_ int, m *metrics.Metrics) { m.Overflows, m.LostContext = 1, 2 },
			want: []string{"Verdict: it is a trade: b has fewer faults, and a loses less context.", "lost context by -80"},
		},
		"reading again is charged": {
			a:    func(_ int, m *metrics.Metrics) { m.CostUSD, m.RereadUSD, m.RereadCalls = 4, 2, 3 },
			want: []string{"Verdict: b does best.", "a 30 $20.00 +20.0%"},
		},
		"a hair of cost is a tie": {
			a:    func(_ int, m *metrics.Metrics) { m.CostUSD = 4.99 },
			want: []string{"Verdict: a does best, tied with b."},
		},
		"an unknown loss makes no winner": {
			a:    func(_ int, m *metrics.Metrics) { m.CallsWithoutNeeds, m.CostUSD = 100, 4 },
			b:    func(_ int, m *metrics.Metrics) { m.CallsWithoutNeeds = 100 },
			want: []string{"Verdict: a costs least, but these logs cannot show how much context it loses."},
		},
		"no price": {
			a:    func(_ int, m *metrics.Metrics) { m.UnpricedCalls, m.CostUSD, m.UncachedTokens = 100, 0, 2000 },
			b:    func(_ int, m *metrics.Metrics) { m.UnpricedCalls, m.CostUSD, m.UncachedTokens = 100, 0, 1000 },
			want: []string{"Verdict: b does best.", "10,000 uncached prompt tokens", "uncached tokens by +100.0%", "unknown", "!$"},
		},
		"nothing is served": {
			a:    func(_ int, m *metrics.Metrics) { m.Served = 0 },
			b:    func(_ int, m *metrics.Metrics) { m.Served = 0 },
			want: []string{"Verdict: no policy serves a single call."},
		},
		"an unfittable session is named": {
			a:    func(s int, m *metrics.Metrics) { m.Unfittable = s / 9 },
			want: []string{"No policy could fit 1 session", "window: log9."},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, order := range [][]string{{"a", "b"}, {"b", "a"}} {
				reporttest.Says(t, table(t, doc.Verbose, scored(order, map[string]edit{"a": c.a, "b": c.b})), c.want...)
			}
		})
	}
}

func TestOnlyThePoliciesComparedCountAsActing(t *testing.T) {
	inTwo := func(cost float64) edit {
		return func(s int, m *metrics.Metrics) {
			m.Acted = 0
			if s < 2 {
				m.Acted, m.CostUSD = 1, cost
			}
		}
	}
	r := scored([]string{"a", "b", "eager"}, map[string]edit{
		"a": inTwo(3), "b": inTwo(5), "eager": func(_ int, m *metrics.Metrics) { m.CostUSD = 9 },
	})
	reporttest.Says(t, table(t, doc.Text, r), "from a to b", "rests on 2 sessions in which a policy had to act, out of 10: too few")
}

func TestReferencesAreNeverRecommended(t *testing.T) {
	r := scored([]string{"clairvoyant", "a", "b", "as-recorded"}, map[string]edit{
		"clairvoyant": func(_ int, m *metrics.Metrics) { m.CostUSD, m.LostContext = 2, 0 },
		"as-recorded": func(_ int, m *metrics.Metrics) { m.CostUSD, m.LostContext = 4, 0 },
		"b":           func(_ int, m *metrics.Metrics) { m.CostUSD = 6 },
	})
	text := table(t, doc.Verbose, r)
	reporttest.Says(t, text, "Verdict: a does best.", "Against as-recorded", "from as-recorded to a changes total cost by +25.0%",
		"No real policy should expect to pass clairvoyant", "total cost is $20.00", "any policy pays, is $10.00")
	if !regexp.MustCompile(`-\nas-recorded .*\na .*\nb .*\nclairvoyant `).MatchString(text) {
		t.Errorf("the references do not stand around the policies:\n%s", text)
	}
	reporttest.Says(t, table(t, doc.Text, scored([]string{"as-recorded"}, nil)), "nothing to rank", "!does best")
}

func TestWhatIsUnknownOfARealAgentIsNotZero(t *testing.T) {
	r := scored([]string{"Mine", "pi"}, map[string]edit{"Mine": func(_ int, m *metrics.Metrics) { m.CallsWithoutDecisions = 100 }})
	reporttest.Says(t, table(t, doc.Text, r), "Mine 1,000 0 0 0 0/0 unknown 100", "pi 1,000 0 0 0 0/0 0 100", "Only the requests of Mine were seen")
	if row := reporttest.Records(t, table(t, doc.CSV, r))[0]; row["false_stops"] != "" {
		t.Errorf("false_stops = %q", row["false_stops"])
	}
	files := saved(t, t.TempDir(), r)
	reporttest.Says(t, reporttest.SVGText(t, files["metrics.svg"]), "unknown")
	reporttest.Says(t, files["report.md"], "# Mine or pi?", "| Mine | A real agent")
}

func TestGuardIsWeighedByCallsLostEarly(t *testing.T) {
	r := scored([]string{"hard-guard:bias=2", "hard-guard:bias=1"}, map[string]edit{
		"hard-guard:bias=2": func(_ int, m *metrics.Metrics) { m.Served, m.EarlyStops, m.FalseStops, m.CallsLostEarly = 40, 1, 1, 20 },
		"hard-guard:bias=1": func(_ int, m *metrics.Metrics) { m.Served, m.Overflows, m.Retries, m.UncheckedOverflows = 60, 5, 4, 1 },
	})
	reporttest.Says(t, table(t, doc.Text, r), "Verdict: do not ship", "hard-guard:bias=1 harms fewest calls: 10.")
}

func TestCostAloneDoesNotJustifyAnEarlyTrigger(t *testing.T) {
	r := scored([]string{"a", "b"}, map[string]edit{"a": func(_ int, m *metrics.Metrics) { m.CostUSD = 4 }})
	r.Results[0].Trigger = 120_000 // 0.6 of the window
	reporttest.Says(t, table(t, doc.Text, r), "Verdict: a does best.")
	r.Results[0].Trigger--
	reporttest.Says(t, table(t, doc.Text, r), "Verdict: a costs least, but compacts too early", "a compacts at 119,999 tokens")

	r = scored([]string{"early", "late", "full"}, map[string]edit{
		"early": func(_ int, m *metrics.Metrics) { m.CostUSD, m.LostContext = 3, 40 },
		"late":  func(_ int, m *metrics.Metrics) { m.CostUSD, m.LostContext = 4, 20 },
	})
	r.Results[0].Trigger = 60_000
	reporttest.Says(t, table(t, doc.Text, r), "full loses less context, and late costs less.", "early costs less still, but compacts at 60,000 tokens")
}

func TestSkippedInputIsNamed(t *testing.T) {
	r := scored([]string{"a"}, nil)
	r.Skipped = []session.Skip{
		{File: "notes.txt", Reason: "not a log", Kind: skips.NotTranscript}, {File: "cut.jsonl", Line: 7, Reason: "no JSON", Kind: skips.BadLine},
	}
	const summary = "Skipped: cut.jsonl:7 and notes.txt. Of those, 1 could not be read"
	reporttest.Says(t, table(t, doc.Markdown, r), summary)
	files := saved(t, t.TempDir(), r)
	reporttest.Says(t, files["report.html"], summary, "cut.jsonl:7: no JSON", "notes.txt: not a log")
	reporttest.Says(t, files["result.json"], `"reason": "no JSON"`)
}
