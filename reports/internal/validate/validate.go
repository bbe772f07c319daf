// Package validate writes how well the simulator, the estimators and the presets match what was recorded.
package validate

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/validation"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// Write writes how well the simulator, the estimators and the presets match what was recorded.
// Text has the answer and the totals. Verbose lists the worst mismatches, and JSON all of them. CSV has the fit of each session, each family and the total.
func Write(w io.Writer, f doc.Format, v *replay.Validation) error {
	return doc.Write(w, f, v, func() doc.Block { return rawFits(v) }, func() doc.Document { return document(v, f == doc.Text) })
}

func document(v *replay.Validation, brief bool) doc.Document {
	sessions := lists.Map(v.Sessions, func(s bench.SessionFit) replay.SessionInfo {
		return replay.SessionInfo{ID: s.ID, File: s.File, Format: s.Format}
	})
	var measured []sessionFit
	for i, name := range common.SessionNames(sessions) {
		if v.Sessions[i].Calls > 0 {
			measured = append(measured, sessionFit{name, &v.Sessions[i]})
		}
	}
	var notes []string
	if n := lists.Count(sessions, common.IsSynthetic); n > 0 {
		notes = append(notes, "The input has "+words.Plural(n, "synthetic session")+", whose fit proves nothing about a real provider.")
	}
	if n := len(sessions) - len(measured); n > 0 {
		notes = append(notes, "Left out, with no recorded usage: "+words.Plural(n, "session")+".")
	}
	causes, worst := mismatchTables(measured)
	d := doc.Document{{Verdict: slices.Concat([]string{common.FitSummary(&v.Total)}, presetSummary(v.Presets), effectSummary(v.Effects))}, familyTable(v)}
	if brief {
		notes = append(notes, "--verbose adds each session, the worst mismatches, the cost of compactions, the estimators and the presets.")
		return append(d, causes.Limit(5, "--verbose"), doc.Prose(notes...))
	}
	return append(d, causes, sessionTable(measured), worst, effectTable(v.Effects), estimatorTable(v.Estimators), presetTable(v.Presets), doc.Prose(notes...))
}

// sessionFit is the fit of a session, with the name that it is shown under.
type sessionFit struct {
	name string
	*bench.SessionFit
}

// presetSummary says how many of the agents' own compactions their presets place rightly, if there were any.
func presetSummary(presets []validation.PresetFit) []string {
	if len(presets) == 0 {
		return nil
	}
	exact := lists.Count(presets, func(p validation.PresetFit) bool { return p.PresetCall == p.RecordedCall })
	return []string{fmt.Sprintf("The presets compact at the recorded call in %s of their agents' automatic compactions.", words.OutOf(exact, len(presets)))}
}

// effectSummary names the defaults that lie outside what the logs show, if any do.
func effectSummary(effects []validation.Effect) []string {
	off := lists.Filter(effects, func(e validation.Effect) bool {
		return e.Interval != nil && (e.Default < e.Interval[0] || e.Default > e.Interval[1])
	})
	if len(off) == 0 {
		return nil
	}
	return []string{"The recorded compactions differ from the defaults in: " + strings.Join(lists.Map(off, func(e validation.Effect) string { return e.String() }), "; ") + "."}
}

var fitColumns = []string{">calls", ">cache match", ">rules-only cost error", ">cost error"}

func fitCells(fit *bench.Fit, names ...string) []string {
	match := common.Optional(fit.CacheMatch, func(share float64) string {
		return words.Percent(share) + " (" + words.OutOf(fit.Matched, fit.CacheCalls) + ")"
	}, common.Unknown)
	return append(names, units.Count(fit.Calls), match, common.Optional(fit.RulesOnlyCostError, words.SignedPercent, common.Unknown),
		common.Optional(fit.CostError, words.SignedPercent, common.Unknown))
}

func familyTable(v *replay.Validation) doc.Block {
	t := doc.Table("By family of models", append([]string{"~family"}, fitColumns...)...)
	t.Notes = []string{
		"A cache read matches if the rules predict it within 2% of the prompt, or 256 tokens. " +
			"An error of +1% means that the simulated input costs 1% more than the recorded input.",
		common.ByConstruction,
	}
	for _, family := range append(slices.Clone(v.Families), validation.FamilyFit{Family: "total", Fit: v.Total}) {
		if family.Calls > 0 {
			t.Add(fitCells(&family.Fit, cmp.Or(family.Family, "unnamed"))...)
		}
	}
	return t
}

func sessionTable(sessions []sessionFit) doc.Block {
	const listed = 50 // about a screen
	off := func(s sessionFit) float64 { return math.Abs(s.RulesOnlyUSD - s.RecordedUSD) }
	t := doc.Table("By session, those that the rules miss by most dollars first", append([]string{"~session", "~model"}, fitColumns...)...)
	for _, s := range slices.SortedStableFunc(slices.Values(sessions), func(a, b sessionFit) int { return cmp.Compare(off(b), off(a)) }) {
		t.Add(fitCells(&s.Fit, s.name, s.Model)...)
	}
	return t.Limit(listed, "--format csv")
}

func effectTable(effects []validation.Effect) doc.Block {
	t := doc.Table("What the recorded compactions cost, beside the defaults", "~for each compaction", ">compactions", ">measured", ">95% interval", ">default")
	t.Notes = []string{
		"Sizes and times are medians. Reading again is a mean, and counts only what exceeds the session's usual amount.",
		"If many compactions put a default outside the interval, state your own in a route: summary_tokens, latency and rereads.",
	}
	for _, e := range effects {
		show := func(value float64) string { return units.Count(int(math.Round(value))) }
		if e.Key == "reread_calls" {
			show = func(value float64) string { return strconv.FormatFloat(value, 'f', 1, 64) }
		}
		interval := "too few sessions"
		if e.Interval != nil {
			interval = show(e.Interval[0]) + " to " + show(e.Interval[1])
		}
		t.Add(e.String(), units.Count(e.Compactions), show(e.Measured), interval, show(e.Default))
	}
	return t
}

func mismatchTables(sessions []sessionFit) (causes, worst doc.Block) {
	const listed = 10
	type located struct {
		bench.Mismatch
		session string
	}
	var all []located
	for _, s := range sessions {
		all = append(all, lists.Map(s.Mismatches, func(m bench.Mismatch) located { return located{m, s.name} })...)
	}
	gap := func(m located) int { return max(m.Predicted-m.Recorded, m.Recorded-m.Predicted) }
	causes = doc.Table("Cache reads that the rules did not predict, by likely cause", "~likely cause", ">calls", ">tokens off")
	byCause := lists.Group(all, func(m located) string { return m.Cause })
	slices.SortStableFunc(byCause, func(a, b []located) int { return len(b) - len(a) })
	for _, same := range byCause {
		causes.Add(same[0].Cause, units.Count(len(same)), units.Count(lists.Sum(same, gap)))
	}

	worst = doc.Table("The worst mismatches", "~session", ">call", ">prompt", ">recorded read", ">predicted read", "~likely cause")
	worst.Notes = words.Showing(listed, len(all), "mismatch", "the JSON")
	slices.SortStableFunc(all, func(a, b located) int { return gap(b) - gap(a) })
	for _, m := range lists.First(all, listed) {
		worst.Add(m.session, strconv.Itoa(m.Call), units.Count(m.Prompt), units.Count(m.Recorded), units.Count(m.Predicted), m.Cause)
	}
	return causes, worst
}

func estimatorTable(estimators []validation.EstimatorError) doc.Block {
	t := doc.Table("Estimators against the recorded prompts, in tokens",
		"estimator", ">calls", ">median error", ">95th percentile", ">99th percentile", ">mean, with sign", ">too low on")
	for _, e := range estimators {
		t.Add(e.Estimator, units.Count(e.Calls), units.Count(e.Median), units.Count(e.P95), units.Count(e.P99), words.SignedCount(e.Mean), words.Percent(e.Under))
	}
	return t
}

func presetTable(presets []validation.PresetFit) doc.Block {
	t := doc.Table("Presets against their agents' automatic compactions",
		"~session", "~preset", ">window", ">recorded call", ">preset's call", ">calls late", ">recorded next prompt", ">preset's next prompt")
	t.Notes = []string{
		"Each preset starts from the recorded prompt after the compaction before, so errors do not add up.",
		"It has the settings of the version that wrote the log. ? marks a log that states no version, and gets the closest one.",
	}
	for _, p := range presets {
		call, late, next := "never", "-", "-"
		if p.PresetCall > 0 {
			call, late, next = strconv.Itoa(p.PresetCall), words.SignedCount(p.PresetCall-p.RecordedCall), units.Count(p.PresetNext)
		}
		preset := strings.TrimSpace(p.Preset + " " + p.Version)
		if p.Guessed {
			preset += " ?"
		}
		t.Add(common.FileLabel(p.File), preset, units.Count(p.Window), strconv.Itoa(p.RecordedCall), call, late, units.Count(p.RecordedNext), next)
	}
	return t
}

func rawFits(v *replay.Validation) doc.Block {
	t := doc.Table("", "scope", "id", "file", "format", "model", "calls", "cache_calls", "matched", "cache_match",
		"rules_only_cost_error", "cost_error", "price_gap")
	raw := func(value *float64) string { return common.Optional(value, words.Raw, "") }
	add := func(fit *bench.Fit, names ...string) {
		t.Add(append(names, strconv.Itoa(fit.Calls), strconv.Itoa(fit.CacheCalls), strconv.Itoa(fit.Matched),
			raw(fit.CacheMatch), raw(fit.RulesOnlyCostError), raw(fit.CostError), raw(fit.PriceGap))...)
	}
	for _, s := range v.Sessions {
		add(&s.Fit, "session", s.ID, s.File, s.Format, s.Model)
	}
	for i := range v.Families {
		add(&v.Families[i].Fit, "family", "", "", "", v.Families[i].Family)
	}
	add(&v.Total, "total", "", "", "", "")
	return t
}
