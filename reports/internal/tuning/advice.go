package tuning

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

// adviceFirst is the answer of a search for agents: a verdict for each, one table, and then the blocks to paste.
func adviceFirst(r *tune.Result, searches []*search) doc.Document {
	var verdicts, gaps []string
	var blocks doc.Document
	for _, s := range searches {
		verdicts = append(verdicts, s.adviceVerdict(len(searches) == 1)...)
		gaps = append(gaps, common.ReleaseGap(s.advice)...)
		blocks = append(blocks, s.blocks()...)
	}
	table := doc.Block{Table: common.AnswersTable(r.Advice)}
	if len(searches) > 1 { // no agent's verdict is the headline
		return append(doc.Document{{Bullets: verdicts}, table, doc.Prose(gaps...)}, blocks...)
	}
	return append(doc.Document{{Verdict: append(verdicts, gaps...)}, table}, blocks...)
}

// adviceVerdict says what to do, and what the saving is a share of. alone is set if no other agent shares the report.
func (s *search) adviceVerdict(alone bool) []string {
	a, verdict, trade := s.advice, "keep what you have", ", or lose more context to save up to "
	if a.Against == "" && len(common.ReleaseGap(a)) > 0 && a.CurrentUSD < a.ReferenceUSD {
		verdict, trade = "update the agent", ". Losing more context would save a further "
	}
	switch {
	case s.boundByLimits():
		verdict = common.Changes(&a.Answers[0]) + ", which meets the requirements"
	case !s.Keep:
		verdict = common.Changes(&a.Answers[0]) + ", which saves " + common.Saves(a, &a.Answers[0]) + " and loses no more context"
	case len(a.Answers) > 0:
		verdict += trade + common.Saves(a, &a.Answers[len(a.Answers)-1])
	}
	if !alone {
		return []string{common.AdviceName(a) + ": " + verdict + "."}
	}
	sentences := []string{"Verdict for " + common.AdviceName(a) + ": " + verdict + ".", common.Bill(a)}
	if len(a.Answers) == 0 {
		sentences = append(sentences, s.Reason)
	}
	return sentences
}

// boundByLimits reports whether the recommendation loses more context or saves nothing, which only a requirement allows.
func (s *search) boundByLimits() bool {
	return !s.Keep && (s.Recommended.LostContext > s.Reference.LostContext || s.verdict.Reason != judge.CostsLess)
}

// blocks has the lines of each answer, and then the notes on them, each once.
func (s *search) blocks() doc.Document {
	var d doc.Document
	var notes []string
	for _, answer := range s.advice.Answers {
		how := fmt.Sprintf("For %s, merge this into %s:", answer.Name, answer.Settings.File)
		d = append(d, doc.Block{Table: doc.Table{Notes: []string{how}}, Code: answer.Settings.Text})
		if env := answer.Settings.Environment; env != "" && answer.Settings.Text != "export "+env+"\n" {
			d = append(d, doc.Prose("Also set "+env+" in the agent's environment."))
		}
		notes = append(notes, answer.Settings.Notes...)
	}
	return append(d, doc.Prose(lists.Distinct(notes)...))
}

// adviceCaveats are what a reader should know of one agent's answers. alone is as in adviceVerdict.
func (s *search) adviceCaveats(alone bool) []string {
	a, caveats := s.advice, []string(nil)
	if !alone {
		caveats = []string{common.AdviceName(a) + ": " + common.Bill(a)}
		if len(a.Answers) == 0 {
			caveats[0] += " " + s.Reason
		}
	}
	caveats = append(caveats, common.Unfitted(a)...)
	if own := slices.Sorted(maps.Keys(a.OwnTriggers)); len(own) > 0 {
		own = lists.Map(own, func(model string) string { return model + " at " + units.Count(a.OwnTriggers[model]) })
		caveats = append(caveats, "The replay compacts where the logs do, which is not "+a.Agent+"'s default: "+words.Some(own, 3)+".")
	}
	for _, c := range s.Candidates {
		if len(c.Harms) > 0 && len(c.Swept) == 1 && c.Cost < (1-judge.LeastCostChange)*s.Reference.Cost {
			caveats = append(caveats, fmt.Sprintf("It would save overall to %s, but that holds for every model of %s, and harms %s.",
				common.Changes(&tune.Answer{Values: c.Swept}), a.Agent, words.Some(c.Harms, 3)))
			break
		}
	}
	if s.verdict.Cautions.Has(judge.BestUnusable) {
		caveats = append(caveats, s.Problems...)
	}
	return caveats
}

// triedTable lists the blocks that were replayed for an agent, cheapest first.
func (s *search) triedTable() doc.Table {
	rows := rowsOf(s.Candidates)
	slices.SortStableFunc(rows, byCost)
	table := s.settingsTable(rows, nil)
	table.Title = "What was tried, over all sessions"
	return table
}
