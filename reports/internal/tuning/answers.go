package tuning

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/tune"
)

// policyAdvice states the answers for a policy as those for an agent are stated, so that both are shown alike. What to paste is a spec.
func (s *search) policyAdvice() tune.AgentAdvice {
	lossRate := func(c *tune.Candidate) *float64 {
		if loss, calls := s.loss.Value(s.row(c)), c.Calls-c.CallsWithoutNeeds; calls > 0 && !math.IsNaN(loss) {
			return new(100 * loss / float64(calls))
		}
		return nil
	}
	advice := tune.AgentAdvice{Agent: s.Route.Route, CurrentLoss: lossRate(&s.Reference)}
	add := func(name string, c *tune.Candidate, how tune.Advice, saving float64, interval judge.Interval) {
		answer := tune.Answer{Name: name, Saving: saving, LostContext: lossRate(c), Values: c.Swept}
		answer.Settings = *cmp.Or(how.Settings, &tune.Settings{Text: words.Line(how.Spec)})
		if s.Sessions > 1 && saving > 0 {
			answer.Interval = &interval
		}
		advice.Answers = append(advice.Answers, answer)
	}
	if best := &s.Savings[0]; !s.Keep {
		add("recommended", &s.Recommended, s.Advice, best.CrossValidated, judge.Interval{Low: best.Low, High: best.High})
	}
	if t := s.Cheaper; t != nil {
		add("cheaper", &t.Candidate, t.Advice, t.Saving, judge.Interval{Low: t.Low, High: t.High})
	}
	return advice
}

// isScarce reports whether a search of one of several routes has nothing to say, for want of sessions that reach a trigger.
func (r *report) isScarce(s *search) bool {
	return len(r.searches) > 1 && !s.ofAgent && s.Keep && s.has(judge.TooFewSessions) && !s.has(judge.BestUnusable) &&
		s.Reference.Comparable && (s.Cheaper == nil || !s.Cheaper.Holds)
}

// told are the searches that have something to say.
func (r *report) told() []*search {
	return lists.First(lists.Filter(r.searches, func(s *search) bool { return !r.isScarce(s) }), common.MaxRoutes)
}

// hasRoom reports whether each search gets its reasons and its lines to paste. A screen has room for those of two routes.
func (r *report) hasRoom(f doc.Format) bool {
	return f != doc.Text || len(r.Advice) > 0 || len(r.told()) <= 2
}

// answers opens a report: a verdict for each agent or route, one table, and then the lines to paste.
func (r *report) answers(f doc.Format) doc.Document {
	var verdicts, gaps []string
	var advice []tune.AgentAdvice
	var toPaste doc.Document
	for _, s := range r.told() {
		verdicts = append(verdicts, "Verdict for "+common.AdviceName(&s.advice)+": "+s.headline()+".")
		advice, gaps = append(advice, s.advice), append(gaps, common.ReleaseGap(&s.advice)...)
		if r.hasRoom(f) {
			toPaste = append(toPaste, s.toPaste(len(r.searches) > 1)...)
		}
	}
	table := common.AnswersTable(advice)
	if len(r.searches) == 1 {
		return append(doc.Document{{Verdict: slices.Concat(verdicts, r.searches[0].support(), gaps)}, table}, toPaste...)
	}
	if scarce := lists.Map(lists.Filter(r.searches, r.isScarce), func(s *search) string { return s.Route.Route }); len(scarce) > 0 {
		verdicts = append(verdicts, "Keep what you have on "+words.Some(scarce, 3)+": too few sessions reach a trigger there.")
		if r.searches[0].Sessions < len(r.Sessions) {
			verdicts = append(verdicts, "Each recorded model was tuned on its own sessions. To tune on all of them together, pass --route recorded.")
		}
	}
	return append(doc.Document{{Bullets: verdicts}, table, doc.Prose(gaps...)}, toPaste...)
}

// headline says what to do.
func (s *search) headline() string {
	a, unusable := &s.advice, !s.ofAgent && s.has(judge.BestUnusable)
	switch {
	case unusable && s.Keep:
		return "no setting that was tried mends this route"
	case unusable:
		return "no setting is enough on this route. The least bad is to " + common.Changes(&a.Answers[0])
	case s.Keep:
	case !s.ofAgent: // its reason follows, and may be service
		return common.Changes(&a.Answers[0])
	case s.Recommended.LostContext > s.Reference.LostContext || s.verdict.Reason != judge.CostsLess: // only a requirement allows those
		return common.Changes(&a.Answers[0]) + ", which meets the requirements"
	default:
		return common.Changes(&a.Answers[0]) + ", which saves " + common.Saves(&a.Answers[0]) + " and loses no more context"
	}
	verdict, trade := "keep what you have", ", or lose more context to save up to "
	if a.Against == "" && len(common.ReleaseGap(a)) > 0 && a.CurrentUSD < a.ReferenceUSD && a.OlderSessions >= judge.MinSessions {
		verdict, trade = "update the agent", ". Losing more context would save a further "
		if a.ReferenceLoss != nil && judge.TotalLossRises(*a.ReferenceLoss, *a.CurrentLoss) {
			verdict = "updating the agent saves " + words.Dollars(a.ReferenceUSD-a.CurrentUSD) + ", but loses more context"
			trade = ". Losing still more would save a further "
		}
	}
	if len(a.Answers) == 0 {
		return verdict
	}
	return verdict + trade + common.Saves(&a.Answers[len(a.Answers)-1])
}

// support gives the reason for the headline, and says what its savings are shares of.
func (s *search) support() []string {
	if s.ofAgent && len(s.advice.Answers) > 0 {
		return []string{common.Bill(&s.advice)}
	} else if s.ofAgent {
		return []string{common.Bill(&s.advice), s.Reason}
	}
	cost := s.cost.Cell(s.row(&s.Reference))
	if !s.verdict.Basis.InDollars() {
		cost += " uncached tokens"
	}
	sentences := []string{s.Reason, fmt.Sprintf("Today stands for %s, which costs %s on %s.", s.Reference.Policy, cost, words.Plural(s.Sessions, "session"))}
	switch {
	case !s.Keep || !s.has(judge.TooFewSessions):
		sentences[1] += " The setting matters in " + units.Count(s.Active) + " of them."
	case !s.tested() && s.has(judge.WindowNotReached):
		sentences = append(sentences, "The fullest session reaches "+words.WholePercent(s.Info.PeakFill)+" of the window: try a smaller --window.")
	}
	if len(s.Problems) > 0 {
		sentences = append(sentences, "What is still wrong: "+strings.Join(s.Problems, " "))
	}
	return sentences
}

// toPaste has the lines of each answer, and then the notes on them, each once. With named, a spec says which route it is for.
func (s *search) toPaste(named bool) (d doc.Document) {
	var notes []string
	for _, answer := range s.advice.Answers {
		lines, how := &answer.Settings, "use this policy"
		if lines.File != "" {
			how = "merge this into " + lines.File
		} else if named {
			how += " on " + s.Route.Route
		}
		d = append(d, doc.Block{Notes: []string{"For " + answer.Name + ", " + how + ":"}, Code: lines.Text})
		if env := lines.Environment; env != "" && lines.Text != "export "+env+"\n" {
			d = append(d, doc.Prose("Also set "+env+" in the agent's environment."))
		}
		notes = append(notes, lines.Notes...)
	}
	return append(d, doc.Prose(lists.Distinct(notes)...))
}

// caveats are the limits of the answers, each said once.
func (r *report) caveats(f doc.Format) (notes []string) {
	for _, s := range r.told() {
		if !r.hasRoom(f) {
			break
		}
		if len(r.searches) > 1 {
			notes = append(notes, common.AdviceName(&s.advice)+": "+strings.Join(s.support(), " "))
		}
		if s.ofAgent {
			notes = append(notes, s.agentCaveats()...)
		} else {
			notes = slices.Concat(notes, s.credit(), s.policyCaveats())
		}
	}
	var total metrics.Metrics
	for _, s := range r.searches {
		total.Add(&s.Reference.Metrics)
		if slices.ContainsFunc(s.advice.Answers, func(a tune.Answer) bool { return a.Values["cap"] != "" }) {
			notes = append(notes, common.CapCaveat)
		}
	}
	if r.WrittenBy != "" {
		notes = append(notes, "These logs are mostly from "+r.WrittenBy+". For lines to paste into its own settings, run again with --for "+r.WrittenBy+".")
	}
	return lists.Distinct(append(notes, common.SupportNotes(&total)...))
}

func (s *search) agentCaveats() []string {
	a, caveats := &s.advice, common.Unfitted(&s.advice)
	if own := slices.Sorted(maps.Keys(a.OwnTriggers)); len(own) > 0 {
		own = lists.Map(own, func(model string) string { return model + " at " + units.Count(a.OwnTriggers[model]) })
		caveats = append(caveats, "The replay compacts where the logs do, which is not "+a.Agent+"'s default: "+words.Some(own, 3)+".")
	}
	for _, c := range s.Candidates {
		if len(c.Harms) > 0 && len(c.Swept) == 1 && c.Cost < (1-judge.LeastCostChange)*s.Reference.Cost {
			caveats = append(caveats, fmt.Sprintf("It would save money overall to %s. But %s applies that to every model, and it harms %s.",
				common.Changes(&tune.Answer{Values: c.Swept}), a.Agent, words.Some(c.Harms, 3)))
			break
		}
	}
	if s.has(judge.BestUnusable) {
		caveats = append(caveats, s.Problems...)
	}
	return caveats
}

// policyCaveats say what else to try, and give the price of the cheaper answer or the reason why there is none.
func (s *search) policyCaveats() (caveats []string) {
	if s.has(judge.BestUnusable) {
		caveats = []string{"Try a larger window. To see what a smaller prefix or a cap on tool output would do, set prefix_tokens or max_tool_result on the route."}
	}
	t := s.Cheaper
	if t == nil {
		if s.tested() && len(s.Info.Models) > 0 && !s.has(judge.RivalNotSought) {
			caveats = append(caveats, fmt.Sprintf("There is no cheaper answer on %s among the safe settings that compact at %s tokens or later. "+
				"Cost alone cannot justify compacting earlier.", s.Route.Route, units.Count(judge.LeastTrigger(s.Info.Models[0].ConfiguredWindow))))
		}
		return caveats
	}
	loss := "an amount that these logs cannot show"
	if t.ExtraLoss != nil {
		loss = common.ChangeWithin(metrics.Expected, *t.ExtraLoss, t.ExtraLossInterval)
	}
	price := []string{fmt.Sprintf("Over %s, the cheaper answer on %s changes lost context by %s and waiting by %s.",
		words.Plural(t.Candidate.Calls, "call"), s.Route.Route, loss, common.ChangeWithin(metrics.Seconds, t.ExtraWait, t.ExtraWaitInterval))}
	if !t.Holds {
		price = append(price, "It matters in "+words.OutOf(t.Active, s.Sessions)+" sessions: too few, or too unlike, to expect that saving of others.")
	}
	return append(caveats, strings.Join(append(price, t.Problems...), " "))
}

// credit says how much of a saving comes from the cache's settings, and what a policy's own rule adds to its base.
func (s *search) credit() (sentences []string) {
	change := func(c *judge.Comparison) string {
		if s.has(judge.LossUnknown) {
			return "cost by " + common.ShareChange(&c.Cost)
		}
		return "cost by " + common.ShareChange(&c.Cost) + " and " + s.loss.Title + " by " + common.FormatChange(s.loss.Unit, c.Loss.Change)
	}
	if c := s.verdict.Difference(judge.ToUpkeep); c != nil && c.To.Policy != s.Recommended.Policy {
		sentences = append(sentences, "Setting only "+s.row(&tune.Candidate{Swept: s.Held}).setting()+" changes "+change(c)+".")
	}
	if c := s.verdict.Difference(judge.FromBase); c != nil {
		sentences = append(sentences, "Against "+cmp.Or(c.From.Policy, "its base")+" with the same settings, the policy's own rule changes "+change(c)+".")
	}
	return sentences
}
