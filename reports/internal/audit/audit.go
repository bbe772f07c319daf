// Package audit writes the checks of an audit: the answer first, then the evidence and the remedies.
package audit

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/audit"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// Write writes an audit. Text leaves out the remedies of warnings and, of several contenders, all evidence but that of failures.
// CSV has a row for each check of each contender.
func Write(w io.Writer, f doc.Format, report *audit.Report) error {
	switch {
	case f == doc.JSON:
		return doc.WriteJSON(w, report)
	case f == doc.CSV:
		return everyCheck(report.Results).Write(w, f)
	case len(report.Results) == 1:
		return single(&report.Results[0], f == doc.Text).Write(w, f)
	case f == doc.Text:
		return slices.Concat(summary(report.Results), failures(report.Results)).Write(w, f)
	}
	d := summary(report.Results)
	for i, r := range report.Results {
		d = append(append(d, doc.Block{Heading: r.Policy + " on " + r.Route}), single(&report.Results[i], false)...)
	}
	return d.Write(w, f)
}

func everyCheck(results []audit.Result) (t doc.Table) {
	t.Columns = lists.Map([]string{"policy", "route", "check", "result", "detail", "stage", "remedy"}, doc.Left)
	for _, r := range results {
		for _, c := range r.Checks {
			t.Rows = append(t.Rows, []string{r.Policy, r.Route, c.Name, string(c.Result), c.Detail, c.Stage, c.Remedy})
		}
	}
	return t
}

// worstFirst is the order of the rows.
var worstFirst = []audit.Grade{audit.Fail, audit.Warn, audit.Skip, audit.Pass}

func single(r *audit.Result, brief bool) doc.Document {
	checks := slices.Clone(r.Checks)
	slices.SortStableFunc(checks, func(a, b audit.Check) int {
		return slices.Index(worstFirst, a.Result) - slices.Index(worstFirst, b.Result)
	})
	table := doc.Table{Columns: []doc.Column{doc.Left("check"), doc.Left("result"), doc.Wrapped("evidence")}}
	for _, c := range checks {
		table.Rows = append(table.Rows, []string{c.Name, string(c.Result), c.Detail})
	}
	if brief {
		checks = lists.Filter(checks, isFailure)
	}
	where := fmt.Sprintf("The sessions are synthetic, on %s with a window of %s.", r.Route, units.Count(r.Window))
	return doc.Document{{Verdict: []string{answer(r), where}}, {Table: table}, remedies(checks)}
}

// answer is a sentence such as "mine fails 2 of 25 checks: summary-empty and never-fits. It passes 21, with 2 warnings."
func answer(r *audit.Result) string {
	failed, passed := r.Graded(audit.Fail), len(r.Graded(audit.Pass))
	all := words.Plural(len(r.Checks), "check")
	var rest []string
	if n := len(r.Graded(audit.Warn)); n > 0 {
		rest = append(rest, words.Plural(n, "warning"))
	}
	if n := len(r.Graded(audit.Skip)); n > 0 {
		rest = append(rest, fmt.Sprintf("%d not reached", n))
	}
	others := ""
	if len(rest) > 0 {
		others = ", with " + strings.Join(rest, " and ")
	}
	if len(failed) == 0 {
		return fmt.Sprintf("%s fails no check. It passes %d of %s%s.", r.Policy, passed, all, others)
	}
	return fmt.Sprintf("%s fails %d of %s: %s. It passes %d%s.", r.Policy, len(failed), all, strings.Join(failed, ", "), passed, others)
}

// remedies lists the usual remedy of each check that warns or fails, once.
func remedies(checks []audit.Check) doc.Block {
	checks = lists.Filter(checks, func(c audit.Check) bool { return c.Remedy != "" })
	if len(checks) == 0 {
		return doc.Block{}
	}
	bullets := lists.Map(checks, func(c audit.Check) string { return c.Name + ": " + c.Remedy })
	return doc.Block{Table: doc.Table{Title: "Usual remedies"}, Bullets: lists.Distinct(bullets)}
}

func isFailure(c audit.Check) bool   { return c.Result == audit.Fail }
func hasFailure(r audit.Result) bool { return slices.ContainsFunc(r.Checks, isFailure) }

// summary has a row for each result.
func summary(results []audit.Result) doc.Document {
	table := doc.Table{Columns: slices.Concat(
		[]doc.Column{doc.Left("policy"), doc.Left("route")}, doc.Right("window", "pass", "warn", "skip"), []doc.Column{doc.Wrapped("fails")},
	)}
	for _, r := range results {
		count := func(grade audit.Grade) string { return strconv.Itoa(len(r.Graded(grade))) }
		fails := cmp.Or(strings.Join(r.Graded(audit.Fail), ", "), "-")
		table.Rows = append(table.Rows, []string{r.Policy, r.Route, units.Count(r.Window), count(audit.Pass), count(audit.Warn), count(audit.Skip), fails})
	}
	verdict := fmt.Sprintf("No check fails in any of %d audits.", len(results))
	if failing := lists.Count(results, hasFailure); failing > 0 {
		verdict = fmt.Sprintf("Checks fail in %d of %d audits.", failing, len(results))
	}
	return doc.Document{{Verdict: []string{verdict, "The sessions are synthetic."}}, {Table: table}}
}

// mostFailures is how many get their evidence in a brief report of several contenders. More would bury the answer.
const mostFailures = 8

func failures(results []audit.Result) doc.Document {
	table := doc.Table{Columns: []doc.Column{doc.Left("policy"), doc.Left("check"), doc.Wrapped("evidence")}}
	var failed []audit.Check
	for _, r := range results {
		name := r.Policy
		if lists.Count(results, func(other audit.Result) bool { return other.Policy == r.Policy }) > 1 {
			name = fmt.Sprintf("%s on %s at %s", r.Policy, r.Route, units.Count(r.Window))
		}
		for _, c := range lists.Filter(r.Checks, isFailure) {
			failed = append(failed, c)
			table.Rows = append(table.Rows, []string{name, c.Name, c.Detail})
		}
	}
	more := doc.Prose("--verbose shows the evidence for every check.")
	if len(failed) == 0 || len(failed) > mostFailures {
		return doc.Document{more}
	}
	return doc.Document{{Table: table}, remedies(failed), more}
}
