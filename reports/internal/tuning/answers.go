package tuning

import (
	"fmt"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

// answers are the recommendation, and then any cheaper trade, each with what to set.
func (t search) answers() doc.Document {
	d := doc.Document{{Verdict: t.verdict()}}
	switch {
	case t.Keep && t.Settings != nil:
		d[0].Verdict = append(d[0].Verdict, "That takes no change to "+t.Settings.File+".")
	case t.Spec != replay.AsRecorded:
		d = append(d, toSet(t.Advice)...)
	}
	if len(t.Remedies) > 0 {
		d = append(d, doc.Block{Table: t.remediesTable()})
	} else if t.failing() && t.loss().Key == "lost_context" { // the first release tried no remedy
		d = append(d, doc.Prose("Neither a smaller prefix nor a cap on tool output was found to help. Try a larger window."))
	}
	switch {
	case t.Cheaper != nil:
		d = append(d, doc.Block{Verdict: t.trade()})
		d = append(d, toSet(t.Cheaper.Advice)...)
	case t.tested() && len(t.Info.Models) > 0 && t.loss().Key == "lost_context": // the first release looked for no such trade
		d = append(d, doc.Prose(fmt.Sprintf("Cheaper: none. No setting that is as safe, and compacts at %s tokens or later, saves more. "+
			"Cost alone cannot justify an earlier trigger.", units.Count(judge.LeastTrigger(t.Info.Models[0].ConfiguredWindow)))))
	}
	return d
}

// toSet is the lines for an agent's own file, or else the spec.
func toSet(advice tune.Advice) doc.Document {
	settings := advice.Settings
	if settings == nil {
		return doc.Document{{Code: words.Line(advice.Spec)}}
	}
	lines := lists.Map(strings.Split(strings.TrimSpace(settings.Text), "\n"), words.Line)
	return doc.Document{
		{Table: doc.Table{Notes: []string{"Merge this into " + settings.File + ":"}}, Code: strings.Join(lines, "\n")},
		doc.Prose(settings.Notes...),
	}
}

// failing reports whether the recommendation leaves so much wrong that the route needs more than a setting.
func (t search) failing() bool { return t.Recommended.Fails() }

func (t search) verdict() []string {
	best, before := &t.Recommended, &t.Reference
	var verdict []string
	switch {
	case t.failing() && t.Keep:
		verdict = []string{"Verdict: no setting that was tried mends this route."}
	case t.failing():
		verdict = []string{"Verdict: no setting is enough on this route.", "The least bad is " + t.setting(best) + "."}
	case t.Keep && t.Cheaper != nil:
		verdict = []string{"Verdict: keep what you have, if no more context may be lost."}
	case t.Keep:
		verdict = []string{"Verdict: keep what you have."}
	default:
		verdict = []string{"Verdict: set " + t.setting(best) + "."}
	}
	verdict = append(verdict, t.Reason)
	if !t.Keep && before.Comparable {
		verdict = append(verdict, t.against(best))
	}
	verdict = append(verdict, stillWrong(t.Problems)...)
	switch {
	case !t.Keep || t.Active >= judge.MinSessions:
		verdict = append(verdict, fmt.Sprintf("The setting matters in %s sessions.", words.OutOf(t.Active, t.Sessions)))
	case !t.tested() && t.Info.PeakFill < 1 && t.Settings == nil:
		verdict = append(verdict, fmt.Sprintf("The fullest session reaches %s of the window: try a smaller --window.",
			words.WholePercent(t.Info.PeakFill)))
	}
	return verdict
}

func stillWrong(problems []string) []string {
	if len(problems) == 0 {
		return nil
	}
	return append([]string{"What is still wrong:"}, problems...)
}

// against gives a point's totals beside the reference's.
func (t search) against(p *tune.Point) string {
	unit := ""
	if t.inTokens() {
		unit = " uncached tokens"
	}
	text := fmt.Sprintf("Over all sessions it costs %s%s against %s", t.cost(p), unit, t.cost(&t.Reference))
	if _, certainty := t.loss().Of(&p.Metrics); certainty != metrics.Unknown {
		text += fmt.Sprintf(", with %s of %s against %s", t.loss().Title, common.FormatMetric(t.loss(), &p.Metrics),
			common.FormatMetric(t.loss(), &t.Reference.Metrics))
	}
	return text + "."
}

// trade says what the cheaper answer saves, and what it costs in lost context and waiting.
func (t search) trade() []string {
	c := t.Cheaper
	opening := "Cheaper: " + t.setting(&c.Point)
	if c.Trigger > 0 {
		opening += ", which compacts at " + units.Count(c.Trigger) + " tokens"
	}
	saving := "It saves " + words.Percent(c.Saving)
	if t.Sessions > 1 {
		saving += fmt.Sprintf(" on held-out sessions (95%% interval %s to %s)", words.Percent(c.Low), words.Percent(c.High))
	}
	sentences := []string{opening + ".", saving + ".", t.against(&c.Point), t.price()}
	sentences = append(sentences, stillWrong(c.Problems)...)
	if c.Swept["cap"] != "" {
		sentences = append(sentences, "How often an agent asks again for output that a cap cut off was not measured.")
	}
	if !c.Holds {
		sentences = append(sentences, fmt.Sprintf("It matters in %s sessions: too few, or too unlike, to expect that saving of others.",
			words.OutOf(c.Active, t.Sessions)))
	}
	return append(sentences, "No replay shows what lost context does to the quality of the work.")
}

func (t search) price() string {
	c := t.Cheaper
	change := func(unit metrics.Unit, value float64, interval *judge.Interval) string {
		signed := func(value float64) string { return common.FormatChange(unit, value) }
		if interval == nil {
			return signed(value)
		}
		return signed(value) + common.Bracket(*interval, true, signed)
	}
	waiting := "waiting by " + change(metrics.Seconds, c.ExtraWait, c.ExtraWaitInterval)
	if c.ExtraLoss == nil {
		return "It changes " + waiting + ", and loses context that these logs cannot show."
	}
	return fmt.Sprintf("Over %s, it changes lost context by %s and %s.", words.Plural(c.Calls, "call"),
		change(metrics.Expected, *c.ExtraLoss, c.ExtraLossInterval), waiting)
}

func (t search) remediesTable() doc.Table {
	best := &t.Recommended
	table := doc.Table{
		Title:   "What would help, beyond the policy",
		Columns: append([]doc.Column{doc.Wrapped("change to the agent")}, doc.Right("calls served", "faults", "compactions that thrash")...),
		Notes:   []string{"To replay these, set prefix_tokens and max_tool_result on the route. What a cap cuts off is not counted as lost."},
	}
	add := func(change string, served, faults, thrashes, compactions int) {
		table.Rows = append(table.Rows, []string{
			change, words.Percent(common.Share(served, best.Calls)), units.Count(faults), words.Percent(common.Share(thrashes, compactions)),
		})
	}
	add("none", best.Served, judge.FaultCount(&best.Metrics), best.Thrashes, best.Compactions)
	for _, r := range t.Remedies {
		var changes []string
		if r.PrefixTokens > 0 {
			changes = append(changes, "a smaller prefix, of "+units.Count(r.PrefixTokens)+" tokens")
		}
		if r.MaxToolResult > 0 {
			changes = append(changes, "a cap on tool output, of "+units.Count(r.MaxToolResult)+" tokens")
		}
		add(strings.Join(changes, ", and "), r.Served, r.Faults, r.Thrashes, r.Compactions)
	}
	return table
}
