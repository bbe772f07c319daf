package run

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// verdictWords puts the verdict into sentences, of which the first is the answer.
func (c *comparison) verdictWords(sessions []replay.SessionInfo) []string {
	v, best := c.verdict, c.best()
	switch {
	case v.Kind == judge.ReferencesOnly:
		return []string{"Verdict: no row is a policy that you could adopt, so there is nothing to rank.", c.service(best.label, best)}
	case v.Kind == judge.Unpriced:
		return []string{"Verdict: these routes cannot be ranked on cost, as fewer than two have prices."}
	case v.Kind == judge.Untested:
		return []string{"Verdict: these sessions do not tell the policies apart, as none had to act.", c.windowAdvice(sessions)}
	case v.Kind == judge.NothingServed:
		return []string{"Verdict: no policy serves a single call.", "Try a larger --window, or a smaller prefix_tokens on the route."}
	case v.OnlyGuards():
		return c.guardWords()
	}
	subject := best.label
	if v.Kind == judge.Alone || v.Kind == judge.Wins && len(v.Ties) == 0 {
		subject = "It"
	}
	basis := c.restsOn(v.Acted, v.Cautions)
	if v.Sessions > 1 && len(v.Differences) > 0 {
		basis = "Ranges are 95% intervals. " + basis
	}
	sentences := slices.Concat([]string{"Verdict: " + c.answer(), c.service(subject, best)},
		c.rivalWords(), c.cautionWords(), c.referenceWords(), c.servedFewer(), []string{basis})
	if v.Cautions.Has(judge.WindowNotReached) {
		sentences = append(sentences, c.windowAdvice(sessions))
	}
	return sentences
}

var merits = map[judge.Reason]string{judge.ServesMore: "serves more calls", judge.FewerFaults: "has fewer faults", judge.CostsLess: "costs least"}

func (c *comparison) answer() string {
	v, best := c.verdict, c.best()
	merit := merits[v.Reason]
	isBestsEarly := func(caution judge.Caution) bool {
		return caution.Code == judge.CompactsEarly && *caution.Row == *v.Best
	}
	switch {
	case v.Kind == judge.Alone && v.Difference(judge.FromRecorded) != nil && best.Served == best.Calls && c.basis.InDollars():
		if share, known := v.Difference(judge.FromRecorded).Cost.Share(); known {
			return fmt.Sprintf("%s on route %s would change the recorded %s by %s.", best.label, best.base, c.costField().Title, words.SignedPercent(share))
		}
		fallthrough
	case v.Kind == judge.Alone:
		return best.label + " was replayed alone, so there is nothing to rank."
	case v.Kind == judge.Trade && v.Reason == judge.LosesLess:
		return fmt.Sprintf("it is a trade: %s %s, and %s costs less.", best.label, c.lesserLoss(judge.Worse), c.row(*v.Rival).label)
	case v.Kind == judge.Trade && !v.Difference(judge.ToRival).LosesLess():
		return fmt.Sprintf("it is a trade: %s %s, and %s costs less.", best.label, merit, c.row(*v.Rival).label)
	case v.Kind == judge.Trade:
		if v.Difference(judge.ToRival).Cost.Direction == judge.Worse && v.Reason != judge.CostsLess {
			merit += " and costs less"
		}
		return fmt.Sprintf("it is a trade: %s %s, and %s %s.", best.label, merit, c.row(*v.Rival).label, c.lesserLoss(judge.Better))
	case v.Kind == judge.Unclear && v.Cautions.Has(judge.LossUnknown):
		return fmt.Sprintf("%s %s, but these logs cannot show how much context it loses.", best.label, merit)
	case v.Kind == judge.Unclear && v.Reason == judge.CostsLess && slices.ContainsFunc(v.Cautions, isBestsEarly):
		return best.label + " costs least, but compacts too early for cost alone to decide."
	case v.Kind == judge.Unclear:
		return fmt.Sprintf("%s is ahead on these sessions, but its lead over %s may be chance.", best.label, c.row(*v.Rival).label)
	case len(v.Ties) == 0 && v.Reason == judge.CostsLess && c.verdict.Cautions.Has(judge.OtherModel) && c.acrossRoutes():
		return best.label + " costs least for the recorded work, and loses no more context."
	case len(v.Ties) == 0:
		return best.label + " does best."
	}
	names := lists.Map(lists.Map(v.Ties, c.row), func(r *row) string {
		if r.family == best.family {
			return r.setting()
		}
		return r.label
	})
	return fmt.Sprintf("%s does best, tied with %s.", best.label, words.Some(names, 3))
}

// lesserLoss names the kind of loss that decides a trade: the one that goes in a direction from the best to its rival.
func (c *comparison) lesserLoss(direction judge.Direction) string {
	if d := c.verdict.Difference(judge.ToRival); d.Loss.Direction != direction && d.Rereads.Direction == direction {
		return "forces fewer re-reads"
	}
	return "loses less context"
}

// service says what a row does.
func (c *comparison) service(subject string, r *row) string {
	served := "all " + words.Plural(r.Calls, "call")
	if r.Served < r.Calls {
		served = words.OutOf(r.Served, r.Calls) + " calls"
	}
	cost := "a modelled " + c.costField().Cell(r)
	if before, after, found := strings.Cut(cost, common.AtLeastMark); found {
		cost = before + after + " or more"
	}
	if !c.basis.InDollars() {
		cost = c.costField().Cell(r) + " uncached prompt tokens"
	}
	return fmt.Sprintf("%s serves %s with %s, for %s.", subject, served, r.faults(), cost)
}

func (r *row) faults() string { return common.Faults(judge.Faults(r.Metrics)) }

// rivalWords says how the rival stands to the best, and names any contender that loses less context still.
func (c *comparison) rivalWords() []string {
	var sentences []string
	if d := c.verdict.Difference(judge.ToRival); d != nil {
		if rival := c.row(d.To); rival.faults() != c.best().faults() {
			sentences = append(sentences, fmt.Sprintf("%s has %s.", rival.label, rival.faults()))
		}
		sentences = append(sentences, c.changes(d)...)
	}
	if d := c.verdict.Difference(judge.ToLeastLoss); d != nil {
		r := c.row(d.To)
		sentences = append(sentences, fmt.Sprintf("%s loses less context still, a change of %s, but serves %s calls with %s.",
			r.label, amountChange(c.lossField().Unit, &d.Loss), units.Count(r.Served), r.faults()))
	}
	return sentences
}

// changes is one sentence with each difference and its interval, or none if no session can be compared.
func (c *comparison) changes(d *judge.Comparison) []string {
	if d == nil || d.Cost.Sessions == 0 {
		return nil
	}
	from, to, scope := c.row(d.From).label, c.row(d.To).label, ""
	if d.Cost.Sessions < c.verdict.Sessions {
		scope = fmt.Sprintf(", on the %s that can be compared", words.Plural(d.Cost.Sessions, "session"))
	}
	if d.SameTrade() && d.Faults.Change == 0 {
		return []string{fmt.Sprintf("%s and %s cost the same%s.", from, to, scope)}
	}
	changes := []string{c.costField().Title + " by " + common.ShareChange(&d.Cost)}
	if d.Loss.Sessions > 0 {
		changes = append(changes, c.lossField().Title+" by "+amountChange(c.lossField().Unit, &d.Loss))
	}
	if d.Rereads.Changed > 0 {
		changes = append(changes, "forced re-reads by "+amountChange(metrics.Count, &d.Rereads))
	}
	if d.Wait.Change != 0 {
		changes = append(changes, "waiting by "+amountChange(metrics.Seconds, &d.Wait))
	}
	if d.Faults.Change != 0 {
		changes = append(changes, "faults by "+amountChange(metrics.Count, &d.Faults))
	}
	return []string{fmt.Sprintf("Going from %s to %s changes %s%s.", from, to, words.Join(changes), scope)}
}

// amountChange writes a difference in its own unit: "+12 (+3.0 to +21)".
func amountChange(unit metrics.Unit, d *judge.Difference) string {
	if d.Changed == 0 {
		return common.FormatChange(unit, 0)
	}
	return common.ChangeWithin(unit, d.Change, d.Interval)
}

// cautionWords has a sentence for each caution about a metric or a row. The others are worded where they belong.
func (c *comparison) cautionWords() []string {
	const doubt = "the cost of reading again was measured only at full windows, so it may really cost more."
	var sentences []string
	for _, caution := range c.verdict.Cautions {
		switch caution.Code {
		case judge.NotSignificant:
			sentences = append(sentences, "The difference in "+metrics.MustFind(caution.Metric).Title+" may not hold on other sessions.")
		case judge.CompactsEarly:
			r := c.row(*caution.Row)
			sentences = append(sentences, fmt.Sprintf("%s compacts at %s tokens, and %s", r.label, units.Count(r.trigger), doubt))
		case judge.CheaperButEarly:
			r := c.row(*caution.Row)
			sentences = append(sentences, fmt.Sprintf("%s costs less still, but compacts at %s tokens: %s", r.label, units.Count(r.trigger), doubt))
		default:
		}
	}
	return sentences
}

// servedFewer names the contenders that serve fewer calls than the best.
func (c *comparison) servedFewer() []string {
	var names []string
	for _, f := range c.families {
		short := lists.Filter(f.rows, func(r *row) bool { return r.Served < c.best().Served && !r.isReference() })
		if len(short) > 0 && len(f.rows) == 1 {
			names = append(names, fmt.Sprintf("%s (%s)", f.label, units.Count(short[0].Served)))
		} else if len(short) > 0 {
			names = append(names, fmt.Sprintf("%s (at %s settings)", f.label, words.OutOf(len(short), len(f.rows))))
		}
	}
	if len(names) == 0 || c.sideBySide() { // whose table marks them, where the list would be long
		return nil
	}
	return []string{fmt.Sprintf("Fewer calls are served under %s.", words.Some(names, 4))}
}

// referenceWords places the best between what really happened and what is possible.
func (c *comparison) referenceWords() []string {
	sentences := c.changes(c.verdict.Difference(judge.FromRecorded))
	if bound := c.reference(replay.Clairvoyant); bound != nil {
		text := fmt.Sprintf("No real policy should expect to pass %s, which knows the future: its %s is %s and its %s %s", bound.label,
			c.costField().Title, c.costField().Cell(bound), c.lossField().Title, c.lossField().Cell(bound))
		if c.basis.InDollars() {
			text += ". The floor, which any policy pays, is " + common.Show("floor_usd", c.floor().Metrics)
		}
		sentences = append(sentences, text+".")
	}
	return sentences
}

// restsOn says on how many sessions the policies that a verdict compares had to act.
func (c *comparison) restsOn(acted int, cautions judge.Cautions) string {
	text := fmt.Sprintf("This rests on %s in which a policy had to act", words.Plural(acted, "session"))
	if c.sideBySide() {
		text = fmt.Sprintf("This rests on %s in which the rows differ", words.Plural(acted, "session"))
	}
	if sessions := c.verdict.Sessions; acted < sessions {
		text += ", out of " + units.Count(sessions)
	}
	if cautions.Has(judge.TooFewSessions) {
		return text + ": too few to generalize from."
	}
	return text + "."
}

// nearlyFull is the share of the window from which presets begin to act.
const nearlyFull = 0.7

// windowAdvice suggests a window that the longest sessions outgrow.
func (c *comparison) windowAdvice(sessions []replay.SessionInfo) string {
	fullest := slices.Max(lists.Map(c.routes, func(route *replay.RouteInfo) float64 { return route.PeakFill }))
	if fullest >= 1 {
		return "The provider's window is larger than the one that policies are told."
	}
	fact := "No session comes near the window"
	if fullest >= nearlyFull {
		fact = "No session overflows the window"
	}
	fact += fmt.Sprintf(": the fullest reaches %s of it.", words.WholePercent(fullest))
	if window := usefulWindow(sessions, *cmp.Or(c.routes[0].Spec.OutputReserve, new(0))); window > 0 {
		return fmt.Sprintf("%s Try --window %d.", fact, window)
	}
	return fact + " They grow so little past their fixed prefix that no --window would help: replay longer ones."
}

// usefulWindow is a round window about halfway up the growth of the longer sessions, or 0 if they hardly grow.
func usefulWindow(sessions []replay.SessionInfo, reserve int) int {
	// The default reserve and summary take up to a fifth of a window, and history needs as much again.
	const roomFactor, leastWindow = 1.4, 1000
	longest := slices.SortedStableFunc(slices.Values(sessions), func(a, b replay.SessionInfo) int {
		return cmp.Compare(b.Peak-b.Prefix, a.Peak-a.Prefix)
	})
	for _, s := range []replay.SessionInfo{longest[len(longest)/4], longest[0]} {
		window := max(float64(s.Prefix+s.Peak)/2, roomFactor*float64(s.Prefix+reserve), leastWindow)
		step := math.Pow(10, math.Floor(math.Log10(window))-1)
		if rounded := math.Ceil(window/step) * step; rounded < float64(s.Peak) {
			return int(rounded)
		}
	}
	return 0
}
