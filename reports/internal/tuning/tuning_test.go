package tuning

import (
	"io"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/reporttest"
	"github.com/ctxbench/ctxbench/tune"
)

// tuned is a made-up search of two ratios by two tails.
func tuned() *tune.Result {
	point := func(ratio, keep string, cost, loss float64) tune.Candidate {
		return tune.Candidate{
			Policy: "p:ratio=" + ratio + ",keep=" + keep, Swept: map[string]string{"ratio": ratio, "keep": keep}, Cost: cost,
			Safe: ratio != "0.9", Comparable: true,
			Metrics: metrics.Metrics{Calls: 100, Served: 100, CostUSD: cost, TotalUSD: cost, LostContext: loss},
		}
	}
	points := []tune.Candidate{point("0.5", "1000", 6, 30), point("0.5", "2000", 8, 20), point("0.9", "1000", 9, 10), point("0.9", "2000", 12, 15)}
	reference := point("0.8", "3000", 10, 20)
	reference.Policy, reference.Swept = "p", nil
	return &tune.Result{
		Provenance: replay.Provenance{Schema: replay.Schema, Sessions: []replay.SessionInfo{{ID: "1", Calls: 100}}},
		Verdicts: []judge.Verdict{{Kind: judge.Change, Reason: judge.CostsLess, Basis: judge.BasisOf(), Differences: []judge.Comparison{{
			Role: judge.FromCurrent, Paired: judge.Paired{Cost: judge.Difference{ShareInterval: &judge.Interval{}}, Loss: judge.Difference{Before: 20, After: 31}},
		}}}},
		Routes: []tune.Route{{
			Route: "r", Sessions: 9, Active: 7, Currency: "usd", Floor: 4, Reference: reference, Recommended: points[1],
			Advice: tune.Advice{Spec: points[1].Policy}, Frontier: points[:3], Candidates: points,
			Savings: []tune.Saving{{Reference: reference, Best: &points[1], InSample: 0.2, CrossValidated: 0.15, Low: 0.05, High: 0.25, ExtraLoss: -1}},
			Axes:    []tune.Axis{{Key: "ratio", Values: []string{"0.5", "0.9"}}, {Key: "keep", Values: []string{"1000", "2000"}}},
		}},
	}
}

func TestTuning(t *testing.T) {
	r := tuned()
	write := func(f doc.Format) string {
		return reporttest.Output(t, func(w io.Writer) error { return Write(w, f, r) })
	}
	if text := write(doc.Text); !strings.HasPrefix(text, "Verdict for r: compact at 0.5") || strings.Contains(text, "Cost floor") {
		t.Errorf("the answer comes first, and the detail only by a flag:\n%s", text)
	}
	reporttest.CheckTerminal(t, write(doc.Verbose))
	reporttest.Says(t, write(doc.Verbose), "$8.00 20 ratio=0.5,keep=2000 100 0 0s recommended", "100 0 0s unsafe", "$10.00 20 p 100 0 0s today",
		"20.0% 15.0% 5.0% to 25.0% -1.0", "Cost floor: $4.00, or 40%",
		"Verdict for r: compact at 0.5 of the window, keep the last 2,000 tokens. It saves 15.0% on held-out sessions (95% interval 5.0% to 25.0%).",
		"costs $10.00 on 9 sessions. The setting matters in 7 of them.", "use this policy: p:ratio=0.5,keep=2000")
	rows := reporttest.Records(t, write(doc.CSV))
	if len(rows) != 5 || rows[0]["reference"] != "true" || rows[2]["recommended"] != "true" || rows[4]["frontier"] != "false" ||
		rows[4]["cost_usd"] != "12" {
		t.Errorf("CSV: %v", rows)
	}

	route := &r.Routes[0]
	route.Reference.UncachedTokens, route.Reference.CacheWriteTokens = 4, 6
	route.Keep, route.Recommended, r.Verdicts[0].Basis.Cost = true, route.Reference, judge.UncachedTokens
	reporttest.Says(t, write(doc.Verbose), "Verdict for r: keep what you have.", "!recommended", "!$", "uncached", "10 20 p 100 0 0s today")
}

func TestRoutesWithTooFewSessionsGetOneRow(t *testing.T) {
	r := tuned()
	scarce := r.Routes[0]
	scarce.Route, scarce.Keep, scarce.Active = "rare", true, 2
	r.Routes = append(r.Routes, scarce, scarce, scarce)
	few := judge.Verdict{Kind: judge.Keep, Reason: judge.FewSessions, Basis: judge.BasisOf(), Cautions: judge.Cautions{{Code: judge.TooFewSessions}}}
	r.Verdicts = append(r.Verdicts, few, few, few)
	reporttest.Says(t, reporttest.Output(t, func(w io.Writer) error { return Write(w, doc.Text, r) }), "recommended 15.0% 20.0 5.0% to 25.0% compact at 0.5", "Verdict for r: compact at 0.5", "!for rare",
		"Keep what you have on rare, rare and rare: too few sessions reach a trigger")
}

func TestTuningPlots(t *testing.T) {
	r := tuned()
	dir := t.TempDir()
	if err := Save(t.Context(), dir, r); err != nil {
		t.Fatal(err)
	}
	files := reporttest.Contents(t, dir)
	reporttest.Says(t, reporttest.SVGText(t, files["frontier.svg"]), "cost floor", "recommended", "to beat: p", "Total cost against lost context")
	reporttest.Says(t, reporttest.SVGText(t, files["heatmap.svg"]), "by ratio and keep", "$6.00 (light) to $12.00 (dark)", "10 (light) to 30 (dark)")

	route := &r.Routes[0]
	route.Axes, route.Candidates = route.Axes[:1], route.Candidates[1:3]
	if err := Save(t.Context(), dir, r); err != nil {
		t.Fatal(err)
	}
	reporttest.Says(t, reporttest.SVGText(t, reporttest.Contents(t, dir)["heatmap.svg"]), "by ratio", "!keep", "to beat: p")
}

func TestTheCheaperAnswerStatesItsPriceAndItsLines(t *testing.T) {
	r := tuned()
	r.For = "codex"
	route := &r.Routes[0]
	route.Keep, route.Recommended = true, route.Reference
	route.Settings = &tune.Settings{File: "agent.toml", Text: "limit = 2\n"}
	route.Recommended.Calls, route.Recommended.Sessions = 125, 1
	route.Cheaper = &tune.Trade{Candidate: route.Candidates[0],
		Advice: tune.Advice{Settings: &tune.Settings{File: "agent.toml", Text: "limit = 1\n"}}, Saving: 0.4, Low: 0.3, High: 0.5, Holds: true,
		ExtraLoss: new(10.0), ExtraLossInterval: &judge.Interval{Low: 5, High: 15}, ExtraWait: 600,
	}
	text := reporttest.Output(t, func(w io.Writer) error { return Write(w, doc.Text, r) })
	reporttest.CheckTerminal(t, text)
	reporttest.Says(t, text, "keep what you have, or lose more context to save up to 40.0%", "What is still wrong: 25 of 125 calls go unserved (20.0%), in 1 session.", "!limit = 2",
		"cheaper 40.0% 30.0 30.0% to 50.0%", "lost context by +10 (+5.0 to +15) and waiting by +10min",
		"merge this into agent.toml: limit = 1")

	dir := t.TempDir()
	if err := Save(t.Context(), dir, r); err != nil {
		t.Fatal(err)
	}
	reporttest.Says(t, reporttest.Contents(t, dir)["report.md"], "# When should codex compact", "## The question", "## What the metrics mean", "limit = 1")
}

func TestWithNoAgentNamedTheOneThatWroteTheLogsIsSuggested(t *testing.T) {
	r := tuned()
	r.WrittenBy = "pi"
	reporttest.Says(t, reporttest.Output(t, func(w io.Writer) error { return Write(w, doc.Text, r) }), "run again with --for pi.")
}

func TestEachReasonIsWorded(t *testing.T) {
	for reason, want := range map[judge.Reason]string{
		judge.LimitUnknown: "cannot show context_misses, so", judge.LimitsUnmet: "No setting that is as safe meets",
		judge.MeetsLimits: "Today's setting does not meet", judge.ServesMore: "serves 9 more calls", judge.OnlyCostKnown: "throws everything away",
		judge.LosesMore: "as safe loses more context.", judge.FewerFaults: "It has no fault where today's setting has 2 overflows, and it saves 15.0%",
		judge.NeverActs: "No session reaches", judge.FewSessions: "7 of 9, where it takes 5", judge.LosesLess: "is 20 where today's is 25",
		judge.NoSaving: "saves only 20.0%", judge.Overfitted: "does not carry over", judge.WithinNoise: "may be chance",
		judge.LossRises: "from 20 to 31",
	} {
		r := tuned()
		r.Verdicts[0].Reason, r.Verdicts[0].Cautions = reason, judge.Cautions{{Code: judge.MetricUnknown, Metric: "context_misses"}}
		before := &r.Routes[0].Reference
		before.Served, before.Overflows, before.LostContext = 91, 2, 25
		reporttest.Says(t, reporttest.Output(t, func(w io.Writer) error { return Write(w, doc.JSON, r) }), want)
		if r.Routes[0].Reason != "" {
			t.Error("writing changed the result")
		}
	}
}

func TestWhatIsStillWrongIsWorded(t *testing.T) {
	r := tuned()
	r.Verdicts[0].Cautions = judge.Cautions{{Code: judge.BestUnusable}, {Code: judge.SafeButLosesMore, Row: &judge.Row{Policy: "q", Index: 0}}}
	route := &r.Routes[0]
	route.Recommended.Overflows, route.Recommended.Compactions, route.Recommended.Thrashes = 1, 60, 12
	route.FaultRate = judge.Rate{Count: 1, Of: 100}
	reporttest.Says(t, reporttest.Output(t, func(w io.Writer) error { return Write(w, doc.Text, r) }), "no setting is enough",
		"1 overflow: 100.0 faults in 10,000 calls", "12 of 60 compactions thrash (20.0%)", "--require lost_context=30", "prefix_tokens")
}

func TestAStoredSentenceStandsWhereTheVerdictHasNoReason(t *testing.T) {
	r := tuned()
	r.Verdicts[0].Reason, r.Verdicts[0].Cautions, r.Routes[0].Reason = "", judge.Cautions{{Code: judge.RivalNotSought}}, "As it was stored."
	r.Routes[0].Info.Models = []replay.ModelInfo{{}}
	reporttest.Says(t, reporttest.Output(t, func(w io.Writer) error { return Write(w, doc.Text, r) }), "As it was stored.", "!Cheaper")
}

func TestARuleIsCreditedOnlyWithWhatItAdds(t *testing.T) {
	r := tuned()
	r.Routes[0].Held = map[string]string{"cache_ttl": "1h"}
	r.Verdicts[0].Differences = append(r.Verdicts[0].Differences,
		judge.Comparison{Role: judge.ToUpkeep, Paired: judge.Paired{Cost: judge.Difference{Before: 10, Change: -1.9}}},
		judge.Comparison{Role: judge.FromBase, From: judge.Row{Policy: "q"}, Paired: judge.Paired{Cost: judge.Difference{Before: 8, Change: -0.08}}})
	reporttest.Says(t, reporttest.Output(t, func(w io.Writer) error { return Write(w, doc.Text, r) }),
		"Setting only cache_ttl=1h changes cost by -19.0%", "Against q with the same settings, the policy's own rule changes cost by -1.0%")
}

func TestAdviceOpensWithItsAnswersAndEndsWithItsCaveats(t *testing.T) {
	r := tuned()
	r.For, r.Routes[0].Keep, r.Routes[0].Axes = "codex", true, nil
	r.Advice = []tune.AgentAdvice{{
		Agent: "codex", Sessions: 9, Currency: "usd", RecordedUSD: 320, ReferenceUSD: 318, CurrentUSD: 224, OlderSessions: 8,
		ReferenceLoss: new(0.5), CurrentLoss: new(1.0), Unfitted: map[string]int{"manual_compaction": 1}, UnfittedUSD: 12,
		Answers: []tune.Answer{{
			Name: "cheaper", SavingUSD: 56, Saving: 0.25, Interval: &judge.Interval{Low: 0.2, High: 0.3}, LostContext: new(3.0),
			Values: map[string]string{"at": "150000"}, Settings: tune.Settings{File: "agent.toml", Text: "limit = 1\n", Environment: "CACHE=long"},
		}},
	}}
	write := func() string { return reporttest.Output(t, func(w io.Writer) error { return Write(w, doc.Text, r) }) }
	reporttest.CheckTerminal(t, write())
	lines := strings.Split(write(), "\n")
	reporttest.Says(t, strings.Join(lines[:10], "\n"), "bill of 9 sessions is $320.00", "Today's defaults would save $94.00, for a bill of $224.00",
		"today - 1.0", "cheaper $56.00 (25.0%) 3.0 20.0% to 30.0% compact at 150,000")
	reporttest.Says(t, strings.Join(lines[10:], "\n"), "merge this into agent.toml: limit = 1 Also set CACHE=long",
		"No saving is claimed on 1 of 9 sessions of codex ($12.00)", "1 compacted by the user")

	r.Advice[0].Answers = nil
	r.Advice[0].ReferenceLoss, r.Advice[0].CurrentLoss = new(0.8), new(1.4)
	reporttest.Says(t, write(), "Verdict for codex: updating the agent saves $94.00, but loses more context.")
	r.Advice[0].CurrentLoss = new(0.8)
	reporttest.Says(t, write(), "Verdict for codex: update the agent.", "!merge this", "!keep what you have")
	r.Advice[0].OlderSessions = 4
	reporttest.Says(t, write(), "Verdict for codex: keep what you have.")

	r.Advice[0].Against = "codex:at=200000"
	reporttest.Says(t, write(), "Savings are against codex:at=200000, which would cost $224.00", "!update", "!Older releases")
}
