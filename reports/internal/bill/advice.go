package bill

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

// adviceAnswer names the largest saving that loses no more context, or else the largest trade.
func (b bill) adviceAnswer() []string {
	if len(b.Advice) == 0 {
		return nil
	}
	for _, kind := range []struct{ name, format string }{
		{"recommended", "In %s, %s: that saves %s and loses no more context."},
		{"cheaper", "Every saving that was found may lose more context. The largest is in %s: %s, which saves %s."},
	} {
		var agent *tune.AgentAdvice
		var best *tune.Answer
		for i := range b.Advice {
			for _, answer := range b.Advice[i].Answers {
				if answer.Name == kind.name && (best == nil || answer.SavingUSD > best.SavingUSD) {
					agent, best = &b.Advice[i], &answer
				}
			}
		}
		if best != nil {
			return []string{fmt.Sprintf(kind.format, common.AdviceName(agent), common.Changes(best), common.Saves(agent, best))}
		}
	}
	return []string{"No setting is shown to save money on these sessions."}
}

func (b bill) adviceTable() doc.Document {
	if len(b.Advice) == 0 {
		return b.storedChanges()
	}
	t := common.AnswersTable(b.Advice)
	if len(t.Rows) > 0 {
		t.Title = "What to set, as shares of each agent's bill. `ctxbench tune` gives the lines to paste"
	}
	for i := range b.Advice {
		t.Notes = append(t.Notes, common.ReleaseGap(&b.Advice[i])...)
	}
	if len(t.Notes) == 0 {
		return nil
	}
	return doc.Document{{Table: t}}
}

// storedChanges shows those of a profile that an earlier release saved, which tried changes of its own.
func (b bill) storedChanges() doc.Document {
	return b.table(doc.Table{
		Title:   "Changes that an earlier release tried",
		Columns: slices.Concat([]doc.Column{doc.Wrapped("change")}, doc.Right("saving", "lost context", "share (95% interval)"), []doc.Column{doc.Left("verdict")}),
		Notes:   lists.Filter(lists.Map(b.Changes, func(c profile.Change) string { return c.Caveat }), func(caveat string) bool { return caveat != "" }),
		Rows: lists.Map(b.Changes, func(c profile.Change) []string {
			lost, verdict := common.Unknown, "not advised"
			if c.LostContext != nil {
				lost = fmt.Sprintf("%+.1f", *c.LostContext)
			}
			if slices.ContainsFunc(b.Verdict, func(v judge.Verdict) bool { return v.Kind != judge.Keep && v.Best != nil && v.Best.Policy == c.Setting }) {
				verdict = "saves"
			}
			return []string{c.About + " (" + c.Setting + ")", b.dollars(c.SavingUSD), lost, words.Percent(c.Saving) + within(c.Interval, words.Percent), verdict}
		}),
	}, len(b.Changes))
}

// within writes an interval in brackets, if there is one.
func within(i *judge.Interval, write func(float64) string) string {
	if i == nil {
		return ""
	}
	return " (" + write(i.Low) + " to " + write(i.High) + ")"
}

func (b bill) adviceCaveats() (notes []string) {
	others, unfitted := len(b.Sessions), 0
	for i := range b.Advice {
		a := &b.Advice[i]
		others -= a.Sessions
		for _, sessions := range a.Unfitted {
			unfitted += sessions
		}
		if a.Route != "" || !b.brief {
			notes = slices.Concat(notes, []string{common.AdviceName(a) + ": " + common.Bill(a)}, common.Unfitted(a))
		}
	}
	if b.brief && unfitted > 0 {
		notes = append(notes, "No saving is claimed on "+words.Plural(unfitted, "session")+" whose bill a replay misses by over 10%.")
	}
	if slices.ContainsFunc(b.Verdict, func(v judge.Verdict) bool { return v.Cautions.Has(judge.CapUnproven) }) {
		notes = append(notes, "How often an agent asks again for output that a cap cut off was not measured.")
	}
	if others > 0 && (len(b.Advice) > 0 || b.Tried == 0) {
		notes = append(notes, "No agent with known settings wrote "+words.Plural(others, "session")+". `ctxbench tune --policy adaptive` tunes a policy on them.")
	}
	return notes
}
