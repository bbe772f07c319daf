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
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
)

// Write writes an audit. Text leaves out the remedies of warnings and, of several contenders, all evidence but that of failures.
// CSV has a row for each check of each contender.
func Write(w io.Writer, f doc.Format, report *audit.Report) error {
	results := report.Results
	return doc.Write(w, f, report, func() doc.Block { return everyCheck(results) }, func() doc.Document {
		if len(results) == 1 {
			return single(&results[0], f == doc.Text)
		}
		d := summary(results)
		if f == doc.Text {
			return append(d, failures(results)...)
		}
		for _, r := range lists.Pointers(results) {
			d = append(d, doc.Section(r.Policy+" on "+r.Route, single(r, false)...)...)
		}
		return d
	})
}

func everyCheck(results []audit.Result) doc.Block {
	t := doc.Table("", "policy", "route", "check", "result", "detail", "stage", "remedy")
	for _, r := range results {
		for _, c := range r.Checks {
			t.Add(r.Policy, r.Route, c.Name, string(c.Result), c.Detail, c.Stage, c.Remedy)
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
	table := doc.Table("", "check", "result", "~evidence")
	for _, c := range checks {
		table.Add(c.Name, string(c.Result), c.Detail)
	}
	if brief {
		checks = lists.Filter(checks, isFailure)
	}
	where := fmt.Sprintf("The sessions are synthetic, on %s with a window of %s.", r.Route, units.Count(r.Window))
	return doc.Document{{Verdict: []string{answer(r), where}}, table, remedies(checks)}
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
	return doc.Block{Title: "Usual remedies", Bullets: lists.Distinct(bullets)}
}

func isFailure(c audit.Check) bool   { return c.Result == audit.Fail }
func hasFailure(r audit.Result) bool { return slices.ContainsFunc(r.Checks, isFailure) }

// summary has a row for each result.
func summary(results []audit.Result) doc.Document {
	table := doc.Table("", "policy", "route", ">window", ">pass", ">warn", ">skip", "~fails")
	for _, r := range results {
		count := func(grade audit.Grade) string { return strconv.Itoa(len(r.Graded(grade))) }
		fails := cmp.Or(strings.Join(r.Graded(audit.Fail), ", "), "-")
		table.Add(r.Policy, r.Route, units.Count(r.Window), count(audit.Pass), count(audit.Warn), count(audit.Skip), fails)
	}
	verdict := fmt.Sprintf("No check fails in any of %d audits.", len(results))
	if failing := lists.Count(results, hasFailure); failing > 0 {
		verdict = fmt.Sprintf("Checks fail in %d of %d audits.", failing, len(results))
	}
	return doc.Document{{Verdict: []string{verdict, "The sessions are synthetic."}}, table}
}

// mostFailures is how many get their evidence in a brief report of several contenders. More would bury the answer.
const mostFailures = 8

func failures(results []audit.Result) doc.Document {
	table := doc.Table("", "policy", "check", "~evidence")
	var failed []audit.Check
	for _, r := range results {
		name := r.Policy
		if lists.Count(results, func(other audit.Result) bool { return other.Policy == r.Policy }) > 1 {
			name = fmt.Sprintf("%s on %s at %s", r.Policy, r.Route, units.Count(r.Window))
		}
		for _, c := range lists.Filter(r.Checks, isFailure) {
			failed = append(failed, c)
			table.Add(name, c.Name, c.Detail)
		}
	}
	more := doc.Prose("--verbose shows the evidence for every check.")
	if len(failed) == 0 || len(failed) > mostFailures {
		return doc.Document{more}
	}
	return doc.Document{table, remedies(failed), more}
}
