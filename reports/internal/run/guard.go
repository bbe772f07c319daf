package run

import (
	"fmt"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// guardFields are the columns that decide whether a guard should ship.
func guardFields() []field {
	served := fieldOf("served")
	served.Cell = func(r *row) string { return words.Percent(common.Share(r.Served, r.Calls)) }

	stops := fieldOf("early_stops")
	stops.Title = "stops"

	rate := fieldOf("false_stop_rate")
	rate.Help = "The share of those stops at which the provider would have accepted the request"
	rate.Interval = falseStopInterval
	rate.Cell = func(r *row) string {
		interval := falseStopInterval(r)
		if interval == nil {
			return "no stop"
		}
		return fmt.Sprintf("%s (%.0f-%.0f%%)", words.WholePercent(common.Share(r.FalseStops, r.EarlyStops)), 100*interval.Low, 100*interval.High)
	}
	return []field{
		served, stops, rate, withInterval("calls_lost_early"), withInterval("missed_overflows"), withInterval("unchecked_overflows"),
		withInterval("truncated_replies"),
	}
}

func falseStopInterval(r *row) *judge.Interval {
	return judge.IntervalOf(metrics.MustFind("false_stop_rate"), bench.MetricsOf(r.sessions))
}

// withInterval is the field of a count, with the interval of its sum over as many other sessions.
func withInterval(key string) field {
	metric := metrics.MustFind(key)
	f := fieldOf(key)
	f.Interval = func(r *row) *judge.Interval { return judge.IntervalOf(metric, bench.MetricsOf(r.sessions)) }
	f.Cell = func(r *row) string {
		return common.FormatMetric(metric, r.Metrics) + margin(f.Unit, f.Value(r), f.Interval(r))
	}
	return f
}

// guardWords says whether a guard should ship, and how the setting of it that harms fewest calls fares.
func (c *comparison) guardWords() []string {
	verdict := c.verdict.Guard
	g := c.row(verdict.Best)
	if verdict.Kind == judge.Untested {
		return []string{"Verdict: these sessions do not test " + g.label + ", which never had to stop."}
	}
	sentences := []string{"Verdict: do not ship " + g.family.label + " on its own."}
	if verdict.Kind == judge.Ship {
		sentences = []string{"Verdict: " + g.label + " can ship, where ending a session is acceptable."}
	}
	if n := len(verdict.Settings); n > 1 {
		sentences = append(sentences, fmt.Sprintf("Of %s, %s harms fewest calls: %s.", words.Plural(n, "setting"), g.label,
			units.Count(verdict.HarmedCalls)))
	}
	stops := "It makes no stop"
	if interval := falseStopInterval(g); interval != nil {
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
		served += ", with " + common.Faults(others)
	}
	return append(sentences, served+".", c.restsOn(verdict.Acted, verdict.Cautions))
}
