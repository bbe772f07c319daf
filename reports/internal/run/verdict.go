package run

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// verdict says which policy to take or which trade there is to make, and what that rests on.
// Its first sentence is the answer, and starts in lower case.
func (c *routeComparison) verdict(sessions []replay.SessionInfo) []string {
	best := c.best()
	switch {
	case best.isReference():
		return []string{"a reference is no policy that one could adopt, so there is nothing to rank.", c.service(best)}
	case actedIn(c.ranked...) == 0:
		return []string{"these sessions do not tell the policies apart, as none had to act.", c.windowAdvice(sessions)}
	case best.Served == 0:
		return []string{"no policy serves a single call.", "Try a larger --window, or a smaller prefix_tokens on the route."}
	case c.onlyGuards():
		return c.guardVerdict(len(sessions))
	}
	rival := c.rival()
	sentences := []string{c.answer(rival), c.service(best)}
	if len(c.ranked) == 1 || strings.HasSuffix(sentences[0], " does best.") {
		sentences[1] = "It" + strings.TrimPrefix(sentences[1], best.label)
	}
	compared := []*row{best}
	if rival != nil {
		sentences = append(sentences, c.differenceWords(rival)...)
		compared = append(compared, rival.other)
	}
	if c.cheapest != nil {
		if keeper := keepsMost(c.others()); keeper != nil {
			sentences = append(sentences, fmt.Sprintf("%s loses less context still, a change of %s, but serves %s calls with %s.", keeper.other.label,
				amountChange(c.lossField().unit, &keeper.Loss), units.Count(keeper.other.Served),
				cmp.Or(faultWords(judge.Faults(keeper.other.Metrics)), "no fault")))
		}
	}
	sentences = slices.Concat(sentences, c.cautions(compared), c.referenceWords(), c.servedFewer())
	basis := restsOn(actedIn(compared...), len(sessions))
	if len(sessions) > 1 && (rival != nil || c.reference(replay.AsRecorded) != nil) {
		basis = "Ranges are 95% intervals. " + basis
	}
	sentences = append(sentences, basis)
	if c.peakFill() < 1 && !slices.ContainsFunc(c.ranked, func(e *row) bool { return e.Overflows+e.TruncatedTokens > 0 }) {
		sentences = append(sentences, c.windowAdvice(sessions))
	}
	if c.judgesGuards() {
		guard := c.guardVerdict(len(sessions))
		guard[0] = "As for the guard: " + guard[0]
		sentences = append(sentences, guard...)
	}
	return sentences
}

// rival is the contender that a reader must weigh against the best, or nil. That is the cheapest, if it is cheaper.
// Otherwise it is the one that keeps most context, if it keeps more, or else the next in rank that differs.
func (c *routeComparison) rival() *difference {
	if c.cheapest != nil {
		return compareRows(c.best(), c.cheapest)
	}
	others := c.others()
	if keeper := keepsMost(others); keeper != nil || len(others) == 0 {
		return keeper
	}
	return others[max(0, slices.IndexFunc(others, func(d *difference) bool { return !d.isZero() }))]
}

// others holds each contender that can be compared with the best, and is not tied with it, against it.
func (c *routeComparison) others() []*difference {
	rows := lists.Filter(c.ranked[1:], func(e *row) bool { return c.comparable(e) && !slices.Contains(c.ties, e) })
	return lists.Map(rows, func(e *row) *difference { return compareRows(c.best(), e) })
}

// keepsMost is the difference that gains most context, or nil if none gains any beyond noise.
func keepsMost(differences []*difference) *difference {
	gains := lists.Filter(differences, func(d *difference) bool { return d.Loss.Direction() == judge.Better })
	if len(gains) == 0 {
		return nil
	}
	return slices.MinFunc(gains, func(a, b *difference) int { return cmp.Compare(a.Loss.Change, b.Loss.Change) })
}

// answer names a winner only if it does not win by losing more context. Otherwise it names the trade.
func (c *routeComparison) answer(rival *difference) string {
	best := c.best()
	if len(c.ranked) == 1 {
		return best.label + " was replayed alone, so there is nothing to rank."
	}
	best.chosen = true
	if c.cheapest != nil {
		c.cheapest.chosen = true
		return fmt.Sprintf("it is a trade: %s loses less context, and %s costs less.", best.label, c.cheapest.label)
	}
	if rival != nil {
		merit := ""
		switch other := rival.other; {
		case other.Served < best.Served:
			merit = "serves more calls"
		case !judge.AsSafe(judge.Sum(other.scores), judge.Sum(best.scores)):
			merit = "has fewer faults"
		}
		switch {
		case merit != "" && rival.Loss.Direction() == judge.Better:
			if rival.Cost.Direction() == judge.Worse {
				merit += " and costs less"
			}
			rival.other.chosen = true
			return fmt.Sprintf("it is a trade: %s %s, and %s loses less context.", best.label, merit, rival.other.label)
		case !common.IsKnown(c.basis.Loss, best.Metrics):
			return fmt.Sprintf("%s %s, but these logs cannot show how much context it loses.", best.label, cmp.Or(merit, "costs least"))
		case merit == "" && c.compactsEarly(best) && rival.Loss.Direction() != judge.Worse:
			return best.label + " costs least, but compacts too early for cost alone to decide."
		}
	}
	if len(c.ties) == 0 {
		return best.label + " does best."
	}
	names := lists.Map(c.ties, func(e *row) string {
		if e.family == best.family {
			return e.setting()
		}
		return e.label
	})
	return fmt.Sprintf("%s does best, tied with %s.", best.label, words.Some(names, 3))
}

// service says what a row does.
func (c *routeComparison) service(e *row) string {
	served := "all " + words.Plural(e.Calls, "call")
	if e.Served < e.Calls {
		served = words.OutOf(e.Served, e.Calls) + " calls"
	}
	cost := "a modelled " + c.costField().cell(e)
	if before, after, found := strings.Cut(cost, common.AtLeastMark); found {
		cost = before + after + " or more"
	}
	if !c.basis.InDollars() {
		cost = c.costField().cell(e) + " uncached prompt tokens"
	}
	if c.pooled() {
		cost += ", summed over " + words.Plural(c.windows(), "window")
	}
	return fmt.Sprintf("%s serves %s with %s, for %s.", e.label, served, cmp.Or(faultWords(judge.Faults(e.Metrics)), "no fault"), cost)
}

func faultWords(faults []judge.Fault) string {
	return words.Join(lists.Map(faults, func(f judge.Fault) string { return units.Count(f.Count) + " " + words.Agree(f.Count, f.One, f.Many) }))
}

// differenceWords says how a rival stands to the best, on each side of the trade.
func (c *routeComparison) differenceWords(d *difference) []string {
	var sentences []string
	if theirs := faultWords(judge.Faults(d.other.Metrics)); theirs != faultWords(judge.Faults(d.base.Metrics)) {
		sentences = append(sentences, fmt.Sprintf("%s has %s.", d.other.label, cmp.Or(theirs, "no fault")))
	}
	if d.sessions == 0 {
		return sentences
	}
	sentences = append(sentences, c.changes(d))
	for _, side := range []struct {
		field
		*judge.Difference
	}{{c.costField(), &d.Cost}, {c.lossField(), &d.Loss}} {
		if side.Sessions > 1 && side.Direction() != judge.Level && !side.Holds() {
			sentences = append(sentences, "The difference in "+side.title+" may not hold on other sessions.")
		}
	}
	return sentences
}

// changes is one sentence with each difference and its interval.
func (c *routeComparison) changes(d *difference) string {
	scope := ""
	if d.sessions < len(d.base.scores) {
		scope = fmt.Sprintf(", on the %s that both serve alike", words.Plural(d.sessions, "session"))
	}
	if d.isZero() {
		return fmt.Sprintf("%s and %s cost the same%s.", d.base.label, d.other.label, scope)
	}
	changes := []string{c.costField().title + " by " + shareChange(&d.Cost)}
	if d.Loss.Sessions > 0 {
		changes = append(changes, c.lossField().title+" by "+amountChange(c.lossField().unit, &d.Loss))
	}
	if d.Wait.Sum() != 0 {
		changes = append(changes, "waiting by "+sumChange(metrics.Seconds, d.Wait))
	}
	if d.Faults.Sum() != 0 {
		changes = append(changes, "faults by "+sumChange(metrics.Count, d.Faults))
	}
	return fmt.Sprintf("Going from %s to %s changes %s%s.", d.base.label, d.other.label, words.Join(changes), scope)
}

// compactsEarly reports whether a policy compacts sooner than any cut at which re-reads were measured.
// The trigger is unknown of a real agent and in what the first release saved, and a sum over windows has no single one.
func (c *routeComparison) compactsEarly(e *row) bool {
	i := slices.IndexFunc(c.routes, func(route *replay.RouteInfo) bool { return route.Name == e.Route })
	if i < 0 || len(c.routes[i].Models) == 0 || e.Compactions == 0 {
		return false
	}
	return judge.Early(e.trigger, c.routes[i].Models[0].ConfiguredWindow)
}

// cautions doubts the cost of each compared row that compacts early, and says why the trade is not with a cheaper one.
func (c *routeComparison) cautions(compared []*row) []string {
	when := func(e *row) string { return "compacts at " + units.Count(e.trigger) + " tokens" }
	const reason = "re-reads were measured only at full windows, so its cost may be understated."
	sentences := lists.Map(lists.Filter(compared, c.compactsEarly), func(e *row) string { return e.label + " " + when(e) + ", and " + reason })
	lowest := slices.MinFunc(c.sound, func(a, b *row) int { return cmp.Compare(c.cost(a), c.cost(b)) })
	if c.cheapest != nil && lowest != c.cheapest && c.compactsEarly(lowest) {
		sentences = append(sentences, lowest.label+" costs less still, but "+when(lowest)+": "+reason)
	}
	return sentences
}

// servedFewer names the contenders that serve fewer calls than the best.
func (c *routeComparison) servedFewer() []string {
	var names []string
	for _, f := range c.families {
		short := lists.Filter(f.rows, func(e *row) bool { return e.Served < c.best().Served && !e.isReference() })
		if len(short) > 0 && len(f.rows) == 1 {
			names = append(names, fmt.Sprintf("%s (%s)", f.label, units.Count(short[0].Served)))
		} else if len(short) > 0 {
			names = append(names, fmt.Sprintf("%s (at %s settings)", f.label, words.OutOf(len(short), len(f.rows))))
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Fewer calls are served under %s.", words.Some(names, 4))}
}

// referenceWords places the best between what really happened and what is possible.
func (c *routeComparison) referenceWords() []string {
	var sentences []string
	if recorded := c.reference(replay.AsRecorded); recorded != nil {
		if d := compareRows(recorded, c.best()); d.sessions > 0 {
			sentences = append(sentences, c.changes(d))
		}
	}
	if bound := c.reference(replay.Clairvoyant); bound != nil {
		text := fmt.Sprintf("No real policy should expect to pass %s, which knows the future: its %s is %s and its %s %s", bound.label,
			c.costField().title, c.costField().cell(bound), c.lossField().title, c.lossField().cell(bound))
		if c.basis.InDollars() {
			text += ", above a floor of " + common.Show("floor_usd", c.floor().Metrics)
		}
		sentences = append(sentences, text+".")
	}
	return sentences
}

// restsOn says on how many sessions the policies that a verdict compares had to act.
func restsOn(acted, sessions int) string {
	text := fmt.Sprintf("This rests on %s in which a policy had to act", words.Plural(acted, "session"))
	if acted < sessions {
		text += ", out of " + units.Count(sessions)
	}
	if acted < judge.MinSessions {
		return text + ": too few to generalize from."
	}
	return text + "."
}

func (c *routeComparison) peakFill() float64 {
	return slices.Max(lists.Map(c.routes, func(route *replay.RouteInfo) float64 { return route.PeakFill }))
}

// nearlyFull is the share of the window from which presets begin to act.
const nearlyFull = 0.7

// windowAdvice suggests a window that the longest sessions outgrow.
func (c *routeComparison) windowAdvice(sessions []replay.SessionInfo) string {
	if c.peakFill() >= 1 {
		return "The provider's window is larger than the one that policies are told."
	}
	fact := "No session comes near the window"
	if c.peakFill() >= nearlyFull {
		fact = "No session overflows the window"
	}
	fact += fmt.Sprintf(": the fullest reaches %s of it.", words.WholePercent(c.peakFill()))
	reserve := 0
	if stated := c.routes[0].Spec.OutputReserve; stated != nil {
		reserve = *stated
	}
	if window := usefulWindow(sessions, reserve); window > 0 {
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
