// Package reports renders results as tables, plots and pages. It needs a result alone, never the logs.
//
// Names in a result come from users' files. Every writer here keeps them as text.
package reports

import (
	"context"
	"io"

	"github.com/ctxbench/ctxbench/internal/audit"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	checks "github.com/ctxbench/ctxbench/reports/internal/audit"
	"github.com/ctxbench/ctxbench/reports/internal/bill"
	"github.com/ctxbench/ctxbench/reports/internal/check"
	"github.com/ctxbench/ctxbench/reports/internal/explain"
	"github.com/ctxbench/ctxbench/reports/internal/run"
	"github.com/ctxbench/ctxbench/reports/internal/tuning"
	"github.com/ctxbench/ctxbench/reports/internal/validate"
	"github.com/ctxbench/ctxbench/tune"
)

// Format is a way to write a result to a stream.
type Format = doc.Format

// The formats.
const (
	Text     = doc.Text
	Verbose  = doc.Verbose // Text, with the detail that a verb leaves out of that
	Markdown = doc.Markdown
	CSV      = doc.CSV
	JSON     = doc.JSON
)

// Write writes the comparison of a run: its verdict, its table and its caveats. Verbose and Markdown add the detail.
// Text leaves out the result's Warnings, which belong on standard error.
// CSV has a row of raw numbers for each policy and route, and JSON is the whole result.
func Write(w io.Writer, f Format, r *replay.Result) error { return run.Write(w, f, r) }

// Save writes report.html, report.md, result.json and each plot as SVG and PNG into dir, which it creates.
// The same result gives the same bytes.
//
// It replaces an earlier report, and removes that report's other plots. If a file that ctxbench
// did not write, or that was edited since, is in the way, it returns an error and changes nothing.
func Save(ctx context.Context, dir string, r *replay.Result) error { return run.Save(ctx, dir, r) }

// WriteTuning writes the answers of a search, and then its caveats. Verbose and Markdown add what was tried.
// Text leaves out the Warnings, as Write does. CSV has a row for every setting that was tried.
func WriteTuning(w io.Writer, f Format, r *tune.Result) error { return tuning.Write(w, f, r) }

// SaveTuning is Save for a search. Its plots are each route's frontier and heat map.
// It also writes ctxbench.yaml, for run and check, and specs.txt, with each route's spec.
func SaveTuning(ctx context.Context, dir string, r *tune.Result) error {
	return tuning.Save(ctx, dir, r)
}

// WriteProfile writes where the bill went, and what would save most. Text leaves out the Warnings, as Write does.
// CSV has a row for each kind of content, tool and cause of cache misses.
func WriteProfile(w io.Writer, f Format, p *profile.Profile) error { return bill.Write(w, f, p) }

// SaveProfile is Save for a profile. It also writes the bill as a pprof profile, bill.pprof.
func SaveProfile(ctx context.Context, dir string, p *profile.Profile) error {
	return bill.Save(ctx, dir, p)
}

// WriteComparison writes what a gate found. As Markdown it suits a CI job summary.
func WriteComparison(w io.Writer, f Format, c *gate.Comparison) error { return check.Write(w, f, c) }

// WriteAudit writes the checks of `ctxbench audit`, with their evidence and remedies. CSV has a row for each.
func WriteAudit(w io.Writer, f Format, r *audit.Report) error { return checks.Write(w, f, r) }

// WriteExplanations writes sessions call by call. Tables fold each stretch of calls
// at which nothing happened into one row, unless all is set. CSV and JSON have every call.
func WriteExplanations(w io.Writer, f Format, explanations []replay.Explanation, all bool) error {
	return explain.Write(w, f, explanations, all)
}

// WriteValidation writes how well the simulator, the estimators and the presets match what was recorded.
// Tables list the worst mismatches, and JSON all of them. CSV has the fit of each session, each family and the total.
func WriteValidation(w io.Writer, f Format, v *replay.Validation) error {
	return validate.Write(w, f, v)
}
