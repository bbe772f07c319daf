// Package validate writes how well the simulator, the estimators and the presets match what was recorded.
package validate

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/validation"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// Write writes how well the simulator, the estimators and the presets match what was recorded.
// Text has the answer and the totals. Verbose lists the worst mismatches, and JSON all of them. CSV has the fit of each session, each family and the total.
func Write(w io.Writer, f doc.Format, v *replay.Validation) error {
	switch f {
	case doc.JSON:
		return doc.WriteJSON(w, v)
	case doc.CSV:
		return rawFits(v).Write(w, f)
	default:
	}
	sessions := make([]replay.SessionInfo, len(v.Sessions))
	for i, s := range v.Sessions {
		sessions[i] = replay.SessionInfo{ID: s.ID, File: s.File, Format: s.Format}
	}
	names := common.SessionNames(sessions)

	bySession, withUsage := sessionFitTable(v.Sessions, names)
	byFamily := doc.Table{Title: "By family of models", Columns: append([]doc.Column{doc.Wrapped("family")}, fitColumns()...), Notes: []string{
		"A cache read matches if the rules predict it within 2% of the prompt, or 256 tokens. An error is simulated over recorded " +
			"input cost, less 1.",
		common.ByConstruction,
	}}
	for i := range v.Families {
		if family := &v.Families[i]; family.Calls > 0 {
			byFamily.Rows = append(byFamily.Rows, append([]string{cmp.Or(family.Family, "unnamed")}, fitCells(&family.Fit)...))
		}
	}
	if v.Total.Calls > 0 {
		byFamily.Rows = append(byFamily.Rows, append([]string{"total"}, fitCells(&v.Total)...))
	}
	if n := lists.Count(sessions, common.IsSynthetic); n > 0 {
		byFamily.Notes = append(byFamily.Notes, "The input has "+words.Plural(n, "synthetic session")+", whose fit proves nothing about a real provider.")
	}

	causes, worst := mismatchTables(v, names)
	tables := []doc.Table{byFamily, causes, bySession, worst, effectTable(v.Effects), estimatorTable(v.Estimators), presetTable(v.Presets)}
	if f == doc.Text {
		causes.Rows = causes.Rows[:min(len(causes.Rows), screenCauses)]
		tables = []doc.Table{byFamily, causes}
	}
	d := doc.Document{{Verdict: slices.Concat([]string{common.FitSummary(&v.Total)}, presetSummary(v.Presets), effectSummary(v.Effects))}}
	for _, t := range tables {
		if len(t.Rows) > 0 {
			d = append(d, doc.Block{Table: t})
		}
	}
	if n := len(v.Sessions) - withUsage; n > 0 {
		d = append(d, doc.Prose("Left out, with no recorded usage: "+words.Plural(n, "session")+"."))
	}
	if f == doc.Text {
		d = append(d, doc.Prose("--verbose adds each session, the worst mismatches, the cost of compactions, the estimators and the presets."))
	}
	return d.Write(w, f)
}

// screenCauses is the most causes of mismatches that a terminal shows unasked.
const screenCauses = 5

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

// listedFits is how many sessions the table has room for: about a screen of them.
const listedFits = 50

// sessionFitTable lists the sessions that have recorded usage, and counts them. Of many, it keeps those that are most dollars off.
func sessionFitTable(sessions []bench.SessionFit, names []string) (t doc.Table, withUsage int) {
	t = doc.Table{Title: "The simulator against recorded usage, by session",
		Columns: append([]doc.Column{doc.Wrapped("session"), doc.Wrapped("model")}, fitColumns()...)}
	var listed []int
	for i := range sessions {
		if sessions[i].Calls > 0 {
			listed = append(listed, i)
		}
	}
	withUsage = len(listed)
	if withUsage > listedFits {
		off := func(i int) float64 { return math.Abs(sessions[i].RulesOnlyUSD - sessions[i].RecordedUSD) }
		slices.SortStableFunc(listed, func(a, b int) int { return cmp.Compare(off(b), off(a)) })
		listed = listed[:listedFits]
		t.Notes = []string{fmt.Sprintf("These are the %s that the rules miss by most dollars. --format csv lists them all.",
			words.OutOf(listedFits, withUsage))}
	}
	for _, i := range listed {
		t.Rows = append(t.Rows, append([]string{names[i], sessions[i].Model}, fitCells(&sessions[i].Fit)...))
	}
	slices.SortStableFunc(t.Rows, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	return t, withUsage
}

func fitColumns() []doc.Column {
	return doc.Right("calls", "cache match", "rules-only cost error", "cost error")
}

func fitCells(fit *bench.Fit) []string {
	match := common.Unknown
	if fit.CacheMatch != nil {
		match = fmt.Sprintf("%s (%s)", words.Percent(*fit.CacheMatch), words.OutOf(fit.Matched, fit.CacheCalls))
	}
	return []string{units.Count(fit.Calls), match, optional(fit.RulesOnlyCostError, words.SignedPercent, common.Unknown),
		optional(fit.CostError, words.SignedPercent, common.Unknown)}
}

func optional(value *float64, format func(float64) string, absent string) string {
	if value == nil {
		return absent
	}
	return format(*value)
}

func effectTable(effects []validation.Effect) doc.Table {
	t := doc.Table{
		Title:   "What the recorded compactions cost, beside the defaults",
		Columns: append([]doc.Column{doc.Wrapped("for each compaction")}, doc.Right("compactions", "measured", "95% interval", "default")...),
		Notes: []string{
			"Sizes and times are medians. Re-reads are means, less those after like points of the same session with no compaction.",
			"Where many compactions put a default outside the interval, state your own in a route: summary_tokens, latency and rereads.",
		},
	}
	for i := range effects {
		e := &effects[i]
		show := func(value float64) string { return units.Count(int(math.Round(value))) }
		if e.Key == "reread_calls" {
			show = func(value float64) string { return strconv.FormatFloat(value, 'f', 1, 64) }
		}
		interval := "too few sessions"
		if e.Interval != nil {
			interval = show(e.Interval[0]) + " to " + show(e.Interval[1])
		}
		t.Rows = append(t.Rows, []string{e.String(), units.Count(e.Compactions), show(e.Measured), interval, show(e.Default)})
	}
	return t
}

const worstMismatches = 10

func mismatchTables(v *replay.Validation, names []string) (causes, worst doc.Table) {
	type located struct {
		bench.Mismatch
		session string
		gap     int
	}
	var all []located
	calls, tokens := map[string]int{}, map[string]int{}
	for i := range v.Sessions {
		for _, m := range v.Sessions[i].Mismatches {
			gap := max(m.Predicted-m.Recorded, m.Recorded-m.Predicted)
			all = append(all, located{m, names[i], gap})
			calls[m.Cause]++
			tokens[m.Cause] += gap
		}
	}
	causes = doc.Table{Title: "Mismatches by likely cause", Columns: append([]doc.Column{doc.Wrapped("likely cause")}, doc.Right("calls", "tokens off")...)}
	commonest := func(a, b string) int { return cmp.Or(cmp.Compare(calls[b], calls[a]), cmp.Compare(a, b)) }
	for _, cause := range slices.SortedFunc(maps.Keys(calls), commonest) {
		causes.Rows = append(causes.Rows, []string{cause, units.Count(calls[cause]), units.Count(tokens[cause])})
	}

	worst = doc.Table{Title: "Mismatches, the worst first", Columns: slices.Concat(
		[]doc.Column{doc.Wrapped("session")}, doc.Right("call", "prompt", "recorded read", "predicted read"), []doc.Column{doc.Wrapped("likely cause")})}
	slices.SortStableFunc(all, func(a, b located) int { return cmp.Compare(b.gap, a.gap) })
	for _, m := range all[:min(len(all), worstMismatches)] {
		worst.Rows = append(worst.Rows, []string{m.session, strconv.Itoa(m.Call), units.Count(m.Prompt), units.Count(m.Recorded),
			units.Count(m.Predicted), m.Cause})
	}
	if len(all) > worstMismatches {
		worst.Notes = []string{fmt.Sprintf("These are %s. --format json lists them all.", words.OutOf(worstMismatches, len(all)))}
	}
	return causes, worst
}

func estimatorTable(estimators []validation.EstimatorError) doc.Table {
	t := doc.Table{
		Title: "Estimators against the recorded prompts, in tokens",
		Columns: append([]doc.Column{doc.Left("estimator")},
			doc.Right("calls", "median error", "95th percentile", "99th percentile", "mean, with sign", "too low on")...),
	}
	for _, e := range estimators {
		t.Rows = append(t.Rows, []string{
			e.Estimator, units.Count(e.Calls), units.Count(e.Median), units.Count(e.P95), units.Count(e.P99), words.SignedCount(e.Mean), words.Percent(e.Under),
		})
	}
	return t
}

func presetTable(presets []validation.PresetFit) doc.Table {
	t := doc.Table{
		Title: "Presets against their agents' automatic compactions",
		Columns: append([]doc.Column{doc.Wrapped("session"), doc.Wrapped("preset")},
			doc.Right("window", "recorded call", "preset's call", "calls late", "recorded next prompt", "preset's next prompt")...),
		Notes: []string{"Each preset starts from the recorded prompt after the compaction before, so errors do not add up.",
			"It has the settings of the version that wrote the log. ? marks a log that states none, which is held against the closest release."},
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
		t.Rows = append(t.Rows, []string{
			common.FileLabel(p.File), preset, units.Count(p.Window), strconv.Itoa(p.RecordedCall), call, late, units.Count(p.RecordedNext), next,
		})
	}
	return t
}

func rawFits(v *replay.Validation) doc.Table {
	t := doc.Table{Columns: doc.Right("scope", "id", "file", "format", "model", "calls", "cache_calls", "matched", "cache_match",
		"rules_only_cost_error", "cost_error", "price_gap")}
	add := func(fit *bench.Fit, names ...string) {
		t.Rows = append(t.Rows, append(names, strconv.Itoa(fit.Calls), strconv.Itoa(fit.CacheCalls), strconv.Itoa(fit.Matched),
			optional(fit.CacheMatch, words.Raw, ""), optional(fit.RulesOnlyCostError, words.Raw, ""), optional(fit.CostError, words.Raw, ""),
			optional(fit.PriceGap, words.Raw, "")))
	}
	for i := range v.Sessions {
		s := &v.Sessions[i]
		add(&s.Fit, "session", s.ID, s.File, s.Format, s.Model)
	}
	for i := range v.Families {
		add(&v.Families[i].Fit, "family", "", "", "", v.Families[i].Family)
	}
	add(&v.Total, "total", "", "", "", "")
	return t
}
