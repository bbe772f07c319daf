// Package check writes the report of check: what changed against the baseline.
package check

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/regression"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// Write writes what a gate found. As Markdown it suits a CI job summary.
func Write(w io.Writer, f doc.Format, c *regression.Report) error {
	all := slices.Concat(c.Changes, c.Accepted)
	for i := range all {
		if _, err := metrics.Find(all[i].Metric); err != nil {
			return err
		}
	}
	return doc.Write(w, f, c, func() doc.Block { return rawChanges(all) }, func() doc.Document { return document(c, f) })
}

func document(c *regression.Report, f doc.Format) doc.Document {
	d := doc.Document{{Heading: "ctxbench check: " + headline(c), Notes: []string{conclusion(c)}}, doc.Prose(c.Causes...)}
	setupOf := func(c regression.Change) [2]string { return [2]string{c.Route, c.Name} }
	changed, accepted := lists.Group(c.Changes, setupOf), lists.Group(c.Accepted, setupOf)
	// A terminal has room for the tables of a policy or two, and a line for each other.
	var inLines [][]regression.Change
	if f == doc.Text && len(changed) > screenSetups {
		changed, inLines = changed[:1:1], changed[1:]
	}
	if f == doc.Text && len(accepted) > screenSetups {
		accepted, inLines = nil, append(inLines, accepted...)
	}
	for _, changes := range changed {
		d = slices.Concat(d, doc.Document{changeTable(changes)}, failures(changes), worseSessions(changes, f))
	}
	d = append(d, lists.Map(accepted, acceptedTable)...)
	if len(inLines) > 0 {
		d = append(d, doc.Prose(append(lists.Map(inLines, inLine), "--verbose has the table and the findings of each.")...))
	}
	return append(d, doc.Prose(notes(c)...))
}

const screenSetups = 2

// inLine lists the changes of one policy, or the figures that its first baseline holds.
func inLine(changes []regression.Change) string {
	figures := lists.Map(changes, func(c regression.Change) string {
		show := func(value float64) string { return common.FormatValue(metrics.MustFind(c.Metric).Unit, value) }
		if c.Verdict == regression.Accepted {
			return c.Metric + " " + show(c.New)
		}
		return fmt.Sprintf("%s %s -> %s (%s)", c.Metric, show(c.Old), show(c.New), c.Verdict)
	})
	return changes[0].Name + " on " + changes[0].Route + ": " + strings.Join(figures, ", ") + "."
}

func headline(c *regression.Report) string {
	regressions := c.Count(regression.Regressed)
	switch {
	case !c.Passed:
		return "FAILED"
	case c.Updated && regressions > 0:
		return "baseline written, accepting " + words.Plural(regressions, "regression")
	case c.Updated:
		return "baseline written"
	case c.Acted == 0:
		return "nothing was tested"
	}
	return "passed"
}

func rawChanges(changes []regression.Change) doc.Block {
	table := doc.Table("", "verdict", "route", "policy", "metric", "baseline", "now", "allowed")
	for _, c := range changes {
		table.Add(string(c.Verdict), c.Route, c.Name, c.Metric, words.Raw(c.Old), words.Raw(c.New), words.Raw(c.Allowed))
	}
	return table
}

func changeTable(changes []regression.Change) doc.Block {
	table := doc.Table(changes[0].Name+" on "+changes[0].Route, "verdict", "metric", ">baseline", ">now", ">change", ">allowed", ">95% interval")
	for _, c := range changes {
		unit := metrics.MustFind(c.Metric).Unit
		old := common.FormatValue(unit, c.Old)
		var change, allowed, interval string
		switch {
		case c.Verdict == regression.OverLimit:
			old = "limit " + old
		case c.Old > 0:
			change = words.SignedPercent(c.New/c.Old - 1)
			allowed = words.Percent(c.Allowed / c.Old)
		default:
			allowed = common.FormatValue(unit, c.Allowed)
		}
		if c.Verdict == regression.NotGated {
			allowed = ""
		}
		if c.Interval != nil {
			interval = common.Range(c.Interval, words.SignedPercent)
		}
		table.Add(string(c.Verdict), c.Metric, old, common.FormatValue(unit, c.New), change, allowed, interval)
	}
	return table
}

// failures has a paragraph for each change that fails. What an earlier one has said is said again only if there is nothing else.
func failures(changes []regression.Change) (d doc.Document) {
	said := map[finding.Code]bool{}
	for _, c := range lists.Filter(changes, regression.Change.Fails) {
		lines := []string{c.Summary() + ", and is worse in " + words.Plural(len(c.Worse), "session") + "."}
		if c.Verdict == regression.OverLimit {
			lines[0] = c.Summary() + "."
		}
		for i, f := range c.Findings {
			if i == 0 || !said[f.Code] {
				lines = append(lines, f.Sentence())
			}
			said[f.Code] = true
		}
		d = append(d, doc.Prose(lines...))
	}
	return d
}

// acceptedTable shows what a first baseline holds of one policy.
func acceptedTable(changes []regression.Change) doc.Block {
	table := doc.Table(changes[0].Name+" on "+changes[0].Route, "metric", ">accepted")
	for _, c := range changes {
		table.Add(c.Metric, common.FormatValue(metrics.MustFind(c.Metric).Unit, c.New))
		table.Notes = append(table.Notes, lists.Map(c.Findings, regression.Finding.Sentence)...)
	}
	table.Notes = lists.Distinct(table.Notes)
	return table
}

// The most sessions of one policy that get a command: a screen of them in a terminal, and a page in a job summary or with --verbose.
const (
	worseInTerminal = 5
	worseInMarkdown = 100
)

// worseSessions lists the sessions behind the regressions of one policy, each with the command that explains it.
func worseSessions(changes []regression.Change, f doc.Format) doc.Document {
	var sessions []*regression.SessionChange
	moves := map[string][]string{}
	for _, c := range changes {
		if c.Verdict != regression.Regressed {
			continue
		}
		unit := metrics.MustFind(c.Metric).Unit
		for i := range c.Worse {
			s := &c.Worse[i]
			if moves[s.ID] == nil {
				sessions = append(sessions, s)
			}
			moves[s.ID] = append(moves[s.ID], fmt.Sprintf("%s %s -> %s", c.Metric, common.FormatValue(unit, s.Old), common.FormatValue(unit, s.New)))
		}
	}
	if len(sessions) == 0 {
		return nil
	}
	most := worseInTerminal
	if f != doc.Text {
		most = worseInMarkdown
	}
	var lines []string
	for _, s := range lists.First(sessions, most) {
		lines = append(lines, "# "+words.Line(s.Title())+": "+strings.Join(moves[s.ID], ", "))
		if s.Explain != "" {
			lines = append(lines, words.Line(s.Explain))
		}
	}
	d := doc.Document{{Code: strings.Join(lines, "\n")}}
	if rest := len(sessions) - most; rest > 0 {
		d = append(d, doc.Prose("--format json has the commands for "+words.Plural(rest, "more session")+"."))
	}
	return d
}

func notes(c *regression.Report) []string {
	var notes, partial []string
	for _, change := range c.Changes {
		if change.LeftOut > 0 && change.Verdict != regression.NotGated && !slices.Contains(c.PartlyGated, change.Metric) {
			partial = append(partial, change.Metric)
		}
	}
	if slices.ContainsFunc(c.Changes, func(change regression.Change) bool { return change.Interval != nil }) {
		notes = append(notes, "Cost and lost context may rise by the noise that any small change causes, unless you set a tolerance. "+
			"The verdict is on these sessions; the interval is what to expect on others.")
	}
	if len(partial) > 0 {
		notes = append(notes,
			"The sums of "+words.Join(lists.Distinct(partial))+" leave out sessions in which the metric is unknown, or changed only because more or fewer calls were served.")
	}
	if len(c.PartlyGated) > 0 {
		notes = append(notes, "Gated only in the sessions that can show it: "+words.Join(c.PartlyGated)+".")
	}
	if unknown := lists.Filter(c.Ungated, func(key string) bool { return !slices.Contains(c.PartlyGated, key) }); len(unknown) > 0 {
		notes = append(notes, "Not gated, as the input cannot show it: "+words.Join(unknown)+".")
	}
	if len(c.Untested) > 0 {
		notes = append(notes, "Nothing was tested of "+words.Some(c.Untested, 3)+": no session reaches a trigger or the window, "+
			"so no compaction at all would score the same. Use a smaller --window, or longer sessions.")
	}
	return notes
}

func conclusion(c *regression.Report) string {
	scope := fmt.Sprintf("%s, of which %s made a policy act", words.Plural(c.Sessions, "session"), units.Count(c.Acted))
	regressions := words.Plural(c.Count(regression.Regressed), "regression")
	switch {
	case c.Count(regression.OverLimit) > 0:
		return fmt.Sprintf("%s exceeded, and %s. A limit holds whatever the baseline says, so --update does not lift it.",
			words.Plural(c.Count(regression.OverLimit), "limit"), regressions)
	case c.Updated && (c.Sessions == 0 || c.Setups == 0):
		return "There was nothing to compare with. Later runs are compared with this one, with any faults that it has."
	case c.Updated && c.Count(regression.Regressed) > 0:
		return fmt.Sprintf("The new baseline accepts %s in %s.", regressions, scope)
	case c.Count(regression.Regressed) > 0:
		return fmt.Sprintf("%s in %s. If that is intended, run again with --update.", regressions, scope)
	case c.Count(regression.Improved) > 0 && !c.Updated:
		return fmt.Sprintf("No regression in %s. Run with --update to hold on to what improved.", scope)
	}
	return "No regression in " + scope + "."
}
