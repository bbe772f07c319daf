package run

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// isGuard reports whether a row stops sessions that do not fit, and never compacts them.
func (e *row) isGuard() bool { return e.is("hard-guard") || e.EarlyStops > 0 && e.Compactions == 0 }

// onlyGuards reports whether the run asks nothing but how a guard fares. Cost says nothing then, as each setting ends other sessions.
func (c *routeComparison) onlyGuards() bool {
	return !slices.ContainsFunc(c.ranked, func(e *row) bool { return !e.isGuard() })
}

// judgesGuards reports whether the run gives a verdict on a guard. A sweep of windows does, whatever else it compares.
func (c *routeComparison) judgesGuards() bool {
	return c.onlyGuards() || c.pooled() && slices.ContainsFunc(c.ranked, (*row).isGuard)
}

// harmedCalls counts the calls that a guard got wrong: each one that a false stop threw away, and each with another fault.
// A call that is rejected on every retry is still one call.
func (e *row) harmedCalls() int {
	return max(0, judge.FaultCount(e.Metrics)-e.Retries) + max(0, e.CallsLostEarly-e.FalseStops)
}

// shippableHarm is how many calls a guard may get wrong for each stop, and still be fit to ship: one in twenty, as in any 95% test.
const shippableHarm = 0.05

// guardFields are the columns that decide whether a guard should ship.
func guardFields() []field {
	served := fieldOf(metrics.MustFind("served"))
	served.cell = func(e *row) string { return words.Percent(common.Share(e.Served, e.Calls)) }

	stops := fieldOf(metrics.MustFind("early_stops"))
	stops.title = "stops"

	rate := fieldOf(metrics.MustFind("false_stop_rate"))
	rate.help = "The share of those stops at which the provider would have accepted the request"
	rate.interval = falseStopInterval
	rate.cell = func(e *row) string {
		if e.EarlyStops == 0 {
			return "no stop"
		}
		interval, _ := falseStopInterval(e)
		return fmt.Sprintf("%s (%.0f-%.0f%%)", words.WholePercent(common.Share(e.FalseStops, e.EarlyStops)), 100*interval.Low, 100*interval.High)
	}
	return []field{
		served, stops, rate, withInterval("calls_lost_early"), withInterval("missed_overflows"), withInterval("unchecked_overflows"),
		withInterval("truncated_replies"),
	}
}

func falseStopInterval(e *row) (judge.Interval, bool) {
	return judge.NewRate(e.bySession("false_stops"), e.bySession("early_stops")).Interval, e.EarlyStops > 0
}

func (e *row) bySession(key string) []float64 {
	k := metrics.MustFind(key)
	values := make([]float64, len(e.sessions))
	for s := range e.sessions {
		value, _ := k.Of(&e.sessions[s].Metrics)
		values[s] = max(0, plot.Tame(value))
	}
	return values
}

// withInterval is the field of a count, with the interval of its sum over as many other sessions.
func withInterval(key string) field {
	f := fieldOf(metrics.MustFind(key))
	f.interval = func(e *row) (judge.Interval, bool) {
		interval, ok := judge.SumInterval(e.bySession(key))
		interval.Low = max(0, interval.Low)
		return interval, ok && interval.High > 0
	}
	f.cell = func(e *row) string {
		text := common.Show(key, e.Metrics)
		if interval, ok := f.interval(e); ok && text != common.Unknown {
			value, _ := f.value(e)
			text += " ±" + common.FormatValue(f.unit, interval.High-value)
		}
		return text
	}
	return f
}

// guardVerdict answers whether a guard should ship, from the setting of it that harms fewest calls.
func (c *routeComparison) guardVerdict(sessions int) []string {
	guards := lists.Filter(c.ranked, (*row).isGuard)
	g := slices.MinFunc(guards, func(a, b *row) int { return cmp.Compare(a.harmedCalls(), b.harmedCalls()) })
	if actedIn(g) == 0 {
		return []string{fmt.Sprintf("these sessions do not test %s, which never had to stop.", g.label)}
	}
	g.chosen = len(guards) > 1
	answer := fmt.Sprintf("do not ship %s on its own.", g.family.label)
	if g.TruncatedTokens == 0 && g.EarlyStops > 0 && common.Share(g.harmedCalls(), g.EarlyStops) <= shippableHarm {
		answer = g.label + " can ship, where ending a session is acceptable."
	}
	sentences := []string{answer}
	if len(guards) > 1 {
		sentences = append(sentences, fmt.Sprintf("Of %s, %s harms fewest calls: %s.", words.Plural(len(guards), "setting"), g.label,
			units.Count(g.harmedCalls())))
	}
	stops := "It makes no stop"
	if interval, ok := falseStopInterval(g); ok {
		stops = fmt.Sprintf("Its stop is false in %s cases (%s; 95%% interval %s to %s)", words.OutOf(g.FalseStops, g.EarlyStops),
			words.WholePercent(common.Share(g.FalseStops, g.EarlyStops)), words.WholePercent(interval.Low), words.WholePercent(interval.High))
	}
	if g.CallsLostEarly > 0 {
		stops += ", which throws away " + words.Plural(g.CallsLostEarly, "call") + " that the provider would have served"
	}
	sentences = append(sentences, stops+".")
	if rejected := g.Overflows - g.Retries; rejected > 0 {
		text := "The provider still rejects " + words.Plural(rejected, "call")
		if common.IsKnown("missed_overflows", g.Metrics) {
			text += fmt.Sprintf(": %s passed its check, and %s grew where it makes none",
				common.Show("missed_overflows", g.Metrics), common.Show("unchecked_overflows", g.Metrics))
		}
		sentences = append(sentences, text+".")
	}
	served := fmt.Sprintf("It serves %s of the calls", words.Percent(common.Share(g.Served, g.Calls)))
	others := lists.Filter(judge.Faults(g.Metrics), func(f judge.Fault) bool { return f.Key != "overflows" && f.Key != "false_stops" })
	if len(others) > 0 {
		served += ", with " + faultWords(others)
	}
	return append(sentences, served+".", restsOn(actedIn(g), sessions))
}
