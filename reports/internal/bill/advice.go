package bill

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/reports/internal/common"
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
			return []string{fmt.Sprintf(kind.format, common.AdviceName(agent), common.Changes(best), common.Saves(best))}
		}
	}
	return []string{"No setting is shown to save money on these sessions."}
}

func (b bill) adviceTable() doc.Block {
	if len(b.Advice) == 0 {
		return b.storedChanges()
	}
	t := common.AnswersTable(b.Advice)
	t.Title = "What to set, as shares of each agent's bill. `ctxbench tune` gives the lines to paste"
	return t
}

func (b bill) releaseGaps() doc.Block {
	return doc.Prose(slices.Concat(lists.Map(lists.Pointers(b.Advice), common.ReleaseGap)...)...)
}

// storedChanges shows those of a profile that an earlier release saved, which tried changes of its own.
func (b bill) storedChanges() doc.Block {
	t := doc.Table("Changes that an earlier release tried", "~change", ">saving", ">lost context", ">share (95% interval)", "verdict")
	for _, c := range lists.First(b.Changes, common.MaxRows) {
		lost, verdict := common.Optional(c.LostContext, func(loss float64) string { return fmt.Sprintf("%+.1f", loss) }, common.Unknown), "not advised"
		if slices.ContainsFunc(b.Verdict, func(v judge.Verdict) bool { return v.Kind != judge.Keep && v.Best != nil && v.Best.Policy == c.Setting }) {
			verdict = "saves"
		}
		t.Add(c.About+" ("+c.Setting+")", b.dollars(c.SavingUSD), lost, common.Within(c.Saving, c.Interval, words.Percent), verdict)
		if c.Caveat != "" {
			t.Notes = append(t.Notes, c.Caveat)
		}
	}
	return t
}

func (b bill) adviceCaveats() (notes []string) {
	others := len(b.Sessions)
	for _, a := range lists.Pointers(b.Advice) {
		others -= a.Sessions
		if a.Route != "" || !b.brief {
			notes = slices.Concat(notes, []string{common.AdviceName(a) + ": " + common.Bill(a)}, common.Unfitted(a))
		}
	}
	if unfitted := b.Untried - others; b.brief && len(b.Advice) > 0 && unfitted > 0 {
		notes = append(notes, "No saving is claimed on "+words.Plural(unfitted, "session")+", because the replay is over 10% off the bill there.")
	}
	if slices.ContainsFunc(b.Verdict, func(v judge.Verdict) bool { return v.Cautions.Has(judge.CapUnproven) }) {
		notes = append(notes, common.CapCaveat)
	}
	if others > 0 && (len(b.Advice) > 0 || b.Tried == 0) {
		notes = append(notes, "There is no advice on "+words.Plural(others, "session")+" of agents whose settings ctxbench does not know. "+
			"`ctxbench tune --policy adaptive` tunes a policy on them.")
	}
	return notes
}
