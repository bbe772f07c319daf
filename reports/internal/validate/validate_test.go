package validate

import (
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/validation"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/reporttest"
)

func TestValidation(t *testing.T) {
	fit := bench.Fit{Calls: 50, CacheCalls: 48, Matched: 36, CacheMatch: new(0.75), RulesOnlyCostError: new(-0.1), CostError: new(0.01),
		PriceGap: new(0.5)}
	v := &replay.Validation{
		Total: fit, Families: []validation.FamilyFit{{Family: "claude", Fit: fit}},
		Sessions:   []bench.SessionFit{{File: "a.jsonl", Model: "m", Fit: fit}, {File: "bare.json", Model: "m"}},
		Estimators: []validation.EstimatorError{{Estimator: "anchored", Calls: 50, Median: 10, P95: 900, P99: 1200, Mean: -40, Under: 0.9}},
		Effects: []validation.Effect{
			{Key: "summary_tokens", Compactions: 2, Measured: 4100, Default: 3550},
			{Key: "reread_calls", Within: 40, Compactions: 9, Measured: 0.26, Interval: &[2]float64{-1, 1.5}, Default: 2.8},
		},
		Presets: []validation.PresetFit{{File: "a.jsonl", Preset: "pi", Window: 1000, RecordedCall: 20, PresetCall: 17, RecordedNext: 300,
			PresetNext: 350}},
	}
	for i := range 12 {
		v.Sessions[0].Mismatches = append(v.Sessions[0].Mismatches,
			bench.Mismatch{Call: i + 1, Prompt: 20_000, Predicted: 1000 * (i + 1), Cause: "evicted"})
	}
	write := func(f doc.Format) string {
		return reporttest.Output(t, func(w io.Writer) error { return Write(w, f, v) })
	}
	reporttest.CheckTerminal(t, write(doc.Text))
	reporttest.Says(t, write(doc.Text), "total 50 75.0% (36 of 48)", "recorded call in 0 of 1", "differ from the defaults in", "!10 of 12")
	reporttest.Says(t, write(doc.Verbose), "total 50 75.0% (36 of 48) -10.0% +1.0%", "!bare.json", "no recorded usage: 1 session", "bound to be small",
		"evicted 12 78,000", "a.jsonl 12 20,000 0 12,000", "!a.jsonl 2 20,000", "10 of 12", "anchored 50 10 900 1,200 -40 90.0%",
		"pi 1,000 20 17 -3 300 350", "summary 2 4,100 too few sessions 3,550", "in the next 40 calls 9 0.3 -1.0 to 1.5 2.8", "would differ by +50.0%")
	var errors []string
	for _, row := range reporttest.Records(t, write(doc.CSV)) {
		errors = append(errors, row["scope"]+" "+row["rules_only_cost_error"])
	}
	if want := []string{"session -0.1", "session ", "family -0.1", "total -0.1"}; !slices.Equal(errors, want) {
		t.Error(cmp.Diff(want, errors))
	}
}
