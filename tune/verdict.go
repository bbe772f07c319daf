package tune

import (
	"cmp"
	"fmt"
	"maps"
	"math"

	"github.com/dustin/go-humanize/english"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// conclude fills in what the table says of a route, and returns the recommended row. The first reference decides that.
func (t *table) conclude(route *Route, references []*row) *row {
	c := newChooser(t, references[0])
	best := c.recommendation()
	route.Comparisons = []Comparison{c.comparison(best)}
	for _, reference := range references[1:] {
		other := newChooser(t, reference)
		route.Comparisons = append(route.Comparisons, other.comparison(other.answer(other.best)))
	}
	route.Axes = t.axes
	route.Points = t.points()
	route.Frontier = frontier(route.Points)
	route.Reference = c.reference.Point
	route.Floor = c.reference.FloorUSD
	route.Active = c.active(best.row)
	route.Keep, route.Reason = c.decide(best)

	recommended := best.row
	if route.Keep {
		recommended = c.reference
	}
	route.Recommended = recommended.Point
	route.Risks = risks(recommended)
	route.Problems = append(route.Problems, c.priceOfSafety(recommended)...)
	route.Cheaper = c.cheaper(recommended)
	route.SafeRatios, route.SafeRatiosAt = t.safeRatios(route.Points, cmp.Or(best.row, recommended))
	return recommended
}

// recommendation is the best answer, unless a change that removes nothing more does as well on held-out sessions.
// Without that test, a real gain from cache upkeep would carry a lucky trigger in with it.
func (c *chooser) recommendation() *answer {
	best := c.answer(c.best)
	if c.statesTrade() || best.row != nil && c.safer(best.row) {
		return best
	}
	lossless := c.answer(c.lossless)
	if keep, _ := c.decide(lossless); keep {
		return best
	}
	further := judge.Cost.Difference(lossless.heldOut, best.heldOut)
	if keep, _ := c.decide(best); keep || !further.WorthChanging {
		return lossless
	}
	return best
}

// active counts the sessions that bear on the choice between the reference and a row, which may be nil.
func (c *chooser) active(r *row) int {
	count := 0
	for s, before := range c.reference.scores {
		if before.Acted || r != nil && (r.scores[s].Acted || math.Abs(r.scores[s].Cost-before.Cost) > 0) {
			count++
		}
	}
	return count
}

// safer reports whether a row mends a flaw of the reference.
func (c *chooser) safer(r *row) bool {
	return !c.reference.Comparable || !judge.AsReliable(c.reference.total, r.total)
}

// saving turns a rise in cost into a share saved, with its interval where there is one.
func saving(cost *judge.Difference) (share, low, high float64) {
	rise, _ := cost.Share()
	interval := cost.ShareInterval
	if interval == nil {
		return metrics.Millionths(0 - rise), 0, 0
	}
	return metrics.Millionths(0 - rise), metrics.Millionths(0 - interval.High), metrics.Millionths(0 - interval.Low)
}

// inSample is a row's saving on all sessions.
func (c *chooser) inSample(r *row) float64 {
	cost := judge.Cost.Difference(c.reference.scores, r.scores)
	share, _, _ := saving(&cost)
	return share
}

func (c *chooser) comparison(best *answer) Comparison {
	result := Comparison{Reference: c.reference.Point, ExtraMisses: best.extraMisses}
	result.CrossValidated, result.Low, result.High = saving(&best.gain.Cost)
	if !c.blind {
		result.ExtraLoss = metrics.Millionths(best.gain.Loss.Change)
	}
	if best.row != nil {
		result.Best = &best.Point
		result.Saving = c.inSample(best.row)
	}
	loss := sums(c.loss, noFold)
	for i, r := range c.rows {
		if !r.Comparable || loss[i] > 0 {
			continue
		}
		if share := c.inSample(r); result.FrontierSaving == nil || share > *result.FrontierSaving {
			result.FrontierSaving = &share
		}
	}
	return result
}

// decide says whether to keep the reference, and why.
func (c *chooser) decide(best *answer) (keep bool, reason string) {
	reference := c.reference
	switch {
	case c.unknowable() != "":
		return true, "This input cannot show " + c.unknowable() + ", so no setting is known to meet the requirements."
	case len(c.tiers) == 0 && len(c.require) > 0:
		return true, "No setting that is as safe meets the requirements."
	case best.row != nil && !c.meets(reference):
		return false, "The reference does not meet the requirements, and this is the best setting that does."
	case best.row != nil && !reference.Comparable:
		return false, fmt.Sprintf("It serves %s more calls than the reference.", units.Count(best.Served-reference.Served))
	case c.blind && !c.statesTrade() && !best.gain.Cost.WorthChanging:
		return true, "This input cannot show lost context, and on cost alone the best policy throws everything away. " +
			"State another trade, such as --require dropped_tokens=N."
	case best.row == nil:
		return true, "No setting that is as safe loses as little context."
	case c.safer(best.row):
		return false, fmt.Sprintf("It has %s where the reference has %s, and it %s.",
			faultList(&best.Metrics), faultList(&reference.Metrics), heldOutSaving(best))
	case c.active(best.row) == 0:
		return true, "No session reaches the trigger, so none loses anything now."
	case c.active(best.row) < judge.MinSessions:
		return true, fmt.Sprintf("Too few sessions reach the trigger: %d of %d, where it takes %d to tell a gain from luck.",
			c.active(best.row), len(reference.scores), judge.MinSessions)
	case c.boundsCost() && !c.blind && best.total.Loss < reference.total.Loss:
		return false, fmt.Sprintf("Within the cost required, its lost context is %.0f where the reference's is %.0f.",
			best.total.Loss, reference.total.Loss)
	}
	return c.decideOnCost(best)
}

// priceOfSafety names the safe setting that loses least context, where the recommended one is not safe.
func (c *chooser) priceOfSafety(recommended *row) []string {
	if recommended.Safe || c.blind || len(c.tiers) == 0 {
		return nil
	}
	r := c.least(only(c.tiers[0], func(i int) bool { return c.rows[i].Safe }), sums(c.loss, noFold))
	if r == nil {
		return nil
	}
	return []string{fmt.Sprintf("%s is safe, with lost context of %.0f against %.0f: --require lost_context=%.0f allows that.",
		r.Policy, r.total.Loss, recommended.total.Loss, math.Ceil(r.total.Loss))}
}

// leastShown is the least saving that is not written as 0.0%.
const leastShown = 0.0005

// decideOnCost is decide for a setting whose only merit is that it is cheaper.
func (c *chooser) decideOnCost(best *answer) (keep bool, reason string) {
	_, _, high := saving(&best.gain.Cost)
	switch inSample := c.inSample(best.row); {
	case inSample < leastShown:
		return true, "No setting that is as safe and loses as little context is cheaper."
	case inSample < judge.LeastCostChange:
		return true, fmt.Sprintf("The best setting saves only %.1f%%, even on the sessions that chose it.", 100*inSample)
	case high < 0:
		return true, "The gain does not carry over to other sessions: the best setting " + heldOutSaving(best) + "."
	case !best.gain.Cost.WorthChanging:
		return true, "The gain is within noise: the best setting " + heldOutSaving(best) + "."
	case !c.statesTrade() && best.gain.Loss.Direction == judge.Worse:
		return true, fmt.Sprintf("The best setting %s, but lost context rises there from %.0f to %.0f.",
			heldOutSaving(best), best.gain.Loss.Before, best.gain.Loss.After)
	}
	return false, "It " + heldOutSaving(best) + "."
}

func heldOutSaving(a *answer) string {
	if a.gain.Cost.ShareInterval == nil {
		return "has too few sessions to show a saving"
	}
	share, low, high := saving(&a.gain.Cost)
	return fmt.Sprintf("saves %.1f%% on held-out sessions (95%% interval %.1f%% to %.1f%%)", 100*share, 100*low, 100*high)
}

func faultList(m *metrics.Metrics) string {
	var faults []string
	for _, fault := range judge.Faults(m) {
		faults = append(faults, units.Count(fault.Count)+" "+english.PluralWord(fault.Count, fault.One, fault.Many))
	}
	return cmp.Or(english.WordSeries(faults, "and"), "no fault")
}

// cheaper is the trade with the lowest cost that can be trusted, if it beats the recommendation beyond noise.
func (c *chooser) cheaper(recommended *row) *Trade {
	a := c.answer(c.cheapest)
	if a.row == nil {
		return nil
	}
	if further := judge.Cost.Difference(recommended.scores, a.scores); further.Direction != judge.Better {
		return nil
	}
	trade := &Trade{Point: a.Point, Terms: Terms{Active: c.active(a.row), Holds: a.gain.Cost.WorthChanging, Risks: risks(a.row)}}
	trade.Saving, trade.Low, trade.High = saving(&a.gain.Cost)
	if c.folds < 2 {
		trade.Saving = c.inSample(a.row)
	}
	price := judge.Pair(c.reference.scores, a.scores)
	trade.ExtraWait = metrics.Millionths(price.Wait.Change)
	trade.ExtraWaitInterval = price.Wait.Interval.Rounded()
	if !c.blind {
		trade.ExtraLoss = new(metrics.Millionths(price.Loss.Change))
		trade.ExtraLossInterval = price.Loss.Interval.Rounded()
	}
	return trade
}

// safeRatios is the widest run of safe ratios, among the points that have a row's value of every other setting.
// For a row that is off the grid, it is the widest run at any of their values.
func (t *table) safeRatios(points []Point, chosen *row) (widest *[2]float64, at map[string]string) {
	runs := map[string]*[2]float64{}
	for _, p := range points[:len(t.byCell)] {
		ratio, err := units.ParseNumber(p.Swept["ratio"])
		others := maps.Clone(p.Swept)
		others["ratio"] = chosen.Swept["ratio"]
		if err != nil || chosen.cell != offGrid && !maps.Equal(others, chosen.Swept) {
			continue
		}
		delete(others, "ratio")
		key := fmt.Sprint(others)
		if !p.Safe {
			delete(runs, key)
			continue
		}
		run := cmp.Or(runs[key], &[2]float64{ratio, ratio})
		run[1] = ratio
		runs[key] = run
		if widest == nil || run[1]-run[0] >= widest[1]-widest[0] {
			widest, at = run, others
		}
	}
	return widest, at
}

// risks says what is still wrong under a setting.
func risks(p *row) Risks {
	faults := judge.FaultRate(p.scores)
	var found []string
	if unserved := p.Calls - p.Served; unserved > 0 {
		found = append(found, fmt.Sprintf("%s of %s calls go unserved (%s), in %s.", units.Count(unserved), units.Count(p.Calls),
			percentOf(unserved, p.Calls), english.Plural(p.Sessions-p.Completed, "session", "")))
	}
	if faults.Count > 0 {
		const per = 10_000
		found = append(found, fmt.Sprintf("It has %s: %.1f faults in %s calls (95%% interval %.1f to %.1f).", faultList(&p.Metrics),
			per*float64(faults.Count)/float64(faults.Of), units.Count(per), per*faults.Low, per*faults.High))
	}
	if p.thrashes() {
		found = append(found, fmt.Sprintf("%s of %s compactions thrash (%s): they buy no room.",
			units.Count(p.Thrashes), units.Count(p.Compactions), percentOf(p.Thrashes, p.Compactions)))
	}
	return Risks{FaultRate: faults, Problems: found}
}

func percentOf(part, whole int) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(1, whole)))
}
