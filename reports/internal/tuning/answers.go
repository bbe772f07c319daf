package tuning

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/tune"
)

// answers are the recommendation, and then any cheaper trade, each with what to set.
// opening goes before the first sentence.
func (s *search) answers(opening string) doc.Document {
	sentences := s.recommendation()
	sentences[0] = opening + sentences[0]
	d := doc.Document{{Verdict: sentences}}
	switch {
	case s.Keep && s.Settings != nil:
		d[0].Verdict = append(d[0].Verdict, "That takes no change to "+s.Settings.File+".")
	case s.Spec != replay.AsRecorded:
		d = append(d, toSet(s.Advice)...)
	}
	if s.verdict.Cautions.Has(judge.BestUnusable) {
		d = append(d, doc.Prose("Try a larger window. To see what a smaller prefix or a cap on tool output would do, "+
			"set prefix_tokens or max_tool_result on the route."))
	}
	switch {
	case s.Cheaper != nil:
		d = append(d, doc.Block{Verdict: s.trade()})
		d = append(d, toSet(s.Cheaper.Advice)...)
	case s.tested() && len(s.Info.Models) > 0 && !s.verdict.Cautions.Has(judge.RivalNotSought):
		d = append(d, doc.Prose(fmt.Sprintf("Cheaper: none. No setting that is as safe, and compacts at %s tokens or later, saves more. "+
			"Cost alone cannot justify an earlier trigger.", units.Count(judge.LeastTrigger(s.Info.Models[0].ConfiguredWindow)))))
	}
	return d
}

// toSet is the lines for an agent's own file, or else the spec.
func toSet(advice tune.Advice) doc.Document {
	settings := advice.Settings
	if settings == nil {
		return doc.Document{{Code: words.Line(advice.Spec)}}
	}
	return doc.Document{
		{Table: doc.Table{Notes: []string{"Merge this into " + settings.File + ":"}}, Code: strings.TrimSpace(settings.Text)},
		doc.Prose(settings.Notes...),
	}
}

func (s *search) recommendation() []string {
	var sentences []string
	switch unusable := s.verdict.Cautions.Has(judge.BestUnusable); {
	case unusable && s.Keep:
		sentences = []string{"no setting that was tried mends this route."}
	case unusable:
		sentences = []string{"no setting is enough on this route.", "The least bad is " + s.setting(&s.Recommended) + "."}
	case s.Keep && s.Cheaper != nil:
		sentences = []string{"keep what you have, if no more context may be lost."}
	case s.Keep:
		sentences = []string{"keep what you have."}
	default:
		sentences = []string{"set " + s.setting(&s.Recommended) + "."}
	}
	sentences = append(sentences, s.Reason)
	if !s.Keep && s.Reference.Comparable {
		sentences = append(sentences, s.against(row{&s.Recommended}))
	}
	sentences = slices.Concat(sentences, s.credit(), stillWrong(s.Problems))
	switch {
	case !s.Keep || !s.verdict.Cautions.Has(judge.TooFewSessions):
		sentences = append(sentences, "The setting matters in "+words.OutOf(s.Active, s.Sessions)+" sessions.")
	case !s.tested() && s.verdict.Cautions.Has(judge.WindowNotReached) && s.Settings == nil:
		sentences = append(sentences, "The fullest session reaches "+words.WholePercent(s.Info.PeakFill)+" of the window: try a smaller --window.")
	}
	return sentences
}

// credit says how much of a saving is cache upkeep, and what a policy's own rule adds to its base.
func (s *search) credit() (sentences []string) {
	change := func(c *judge.Comparison) string {
		share, _ := c.Cost.Share()
		text := "cost by " + words.SignedPercent(share)
		if i := c.Cost.ShareInterval; i != nil {
			text += " (95% interval " + words.SignedPercent(i.Low) + " to " + words.SignedPercent(i.High) + ")"
		}
		if s.verdict.Cautions.Has(judge.LossUnknown) {
			return text
		}
		return text + " and " + s.loss.Title + " by " + common.FormatChange(s.loss.Unit, c.Loss.Change)
	}
	if c := s.verdict.Difference(judge.ToUpkeep); c != nil && c.To.Policy != s.Recommended.Policy {
		sentences = append(sentences, "Setting only "+s.setting(&tune.Candidate{Swept: s.Held})+" changes "+change(c)+".")
	}
	if c := s.verdict.Difference(judge.FromBase); c != nil {
		base := cmp.Or(c.From.Policy, "its base")
		sentences = append(sentences, "Against "+base+" with the same settings, the policy's own rule changes "+change(c)+".")
	}
	return sentences
}

func stillWrong(problems []string) []string {
	if len(problems) == 0 {
		return nil
	}
	return append([]string{"What is still wrong:"}, problems...)
}

// against gives a setting's totals beside the reference's.
func (s *search) against(r row) string {
	reference, unit := row{&s.Reference}, ""
	if !s.verdict.Basis.InDollars() {
		unit = " uncached tokens"
	}
	text := fmt.Sprintf("Over all sessions it costs %s%s against %s", s.cost.Cell(r), unit, s.cost.Cell(reference))
	if !s.verdict.Cautions.Has(judge.LossUnknown) {
		text += fmt.Sprintf(", with %s of %s against %s", s.loss.Title, s.loss.Cell(r), s.loss.Cell(reference))
	}
	return text + "."
}

// trade says what the cheaper answer saves, and what it costs in lost context and waiting.
func (s *search) trade() []string {
	t, cheaper := s.Cheaper, &s.Cheaper.Candidate
	opening := "Cheaper: " + s.setting(cheaper)
	if cheaper.Trigger > 0 {
		opening += ", which compacts at " + units.Count(cheaper.Trigger) + " tokens"
	}
	saving := words.Percent(t.Saving)
	if s.Sessions > 1 {
		saving = onHeldOut(t.Saving, t.Low, t.High)
	}
	waiting := "waiting by " + common.ChangeWithin(metrics.Seconds, t.ExtraWait, t.ExtraWaitInterval)
	price := "It changes " + waiting + ", and loses context that these logs cannot show."
	if t.ExtraLoss != nil {
		price = fmt.Sprintf("Over %s, it changes lost context by %s and %s.", words.Plural(cheaper.Calls, "call"),
			common.ChangeWithin(metrics.Expected, *t.ExtraLoss, t.ExtraLossInterval), waiting)
	}
	sentences := append([]string{opening + ".", "It saves " + saving + ".", s.against(row{cheaper}), price}, stillWrong(t.Problems)...)
	if !t.Holds {
		sentences = append(sentences, "It matters in "+words.OutOf(t.Active, s.Sessions)+" sessions: too few, or too unlike, to expect that saving of others.")
	}
	return sentences
}
