package gate

import (
	"cmp"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/regression"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// trial is one policy on one route, before and now, on the sessions that both have.
type trial struct {
	rules    Rules
	setup    setupKey
	outcome  int
	sessions []evidence
	old, now []*metrics.Metrics
	// ungated collects the gated metrics that some session cannot show, and obstacles those that no session shows any more.
	ungated   []string
	obstacles []string
}

func (t *trial) add(session *replay.SessionInfo, old, now *replay.SessionScore) {
	t.sessions = append(t.sessions, evidence{session, old, now})
	t.old = append(t.old, &old.Metrics)
	t.now = append(t.now, &now.Metrics)
}

var ownPrefix = metrics.MustFind("own_prefix_tokens")

// faultKeys lists the metrics that should be 0: the judge's counts, and then its other faults.
func faultKeys() []string {
	return lists.Distinct(append(
		lists.Map(judge.Counts(), func(count judge.Count) string { return count.Metric.Key }),
		lists.Map(judge.FaultKinds(), func(kind judge.FaultKind) string { return kind.Key })...))
}

// changes lists every metric that moved: service first, then the trade, then those that are only shown.
func (t *trial) changes(old *baseline) []Change {
	var oldTotal, nowTotal metrics.Metrics
	for i := range t.old {
		oldTotal.Add(t.old[i])
		nowTotal.Add(t.now[i])
	}
	basis := judge.BasisOf(&oldTotal, &nowTotal)
	if old.upgraded { // the baseline has no token counts to fall back on
		basis.Cost = "cost_usd"
	}
	before, after := basis.Scores(t.old), basis.Scores(t.now)
	for i := range after {
		if basis.InDollars() && t.old[i].UnpricedCalls != t.now[i].UnpricedCalls {
			after[i].Cost = math.NaN() // the two bills cover different calls
		}
	}

	changes := []Change{t.service("served")}
	counts := judge.Counts()
	for i, key := range faultKeys() {
		switch _, certainty := metrics.MustFind(key).Of(&oldTotal); {
		case old.predatesContents && certainty == metrics.Unknown && key != "false_stops": // a cause says so
		case i < len(counts):
			changes = append(changes, t.count(counts[i]))
		default:
			changes = append(changes, t.service(key))
		}
	}
	changes = append(changes, t.prefix())
	changes = append(changes,
		t.trade(judge.CostWithDrift, before, after, basis.Cost, "cost_usd"), t.trade(judge.LossWithDrift, before, after, basis.Loss, "context_misses"))
	for _, metric := range metrics.List() {
		judged := slices.ContainsFunc(changes, func(c Change) bool { return c.Metric == metric.Key })
		if metric.CanWorsen() && !judged {
			changes = append(changes, t.other(metric))
		}
	}
	for i := range changes {
		if c := &changes[i]; c.Fails() {
			c.Findings = why(c.Metric, lists.Map(c.Worse, func(s regression.SessionChange) evidence { return t.sessions[s.Place] }))
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Verdict == "" })
}

// A reading is a metric of one session, before and now. A value is NaN where the session cannot show it.
type reading struct {
	was, is float64
	// worsening is how much worse it got, if the two can be compared.
	worsening float64
	compared  bool
}

// measure sums a metric over the sessions that can be compared, and lists those that got worse. It also returns the net worsening.
func (t *trial) measure(key string, gated bool, read func(session int) reading) (change Change, net float64) {
	change = Change{Route: t.setup.Route, Name: t.setup.Name, Metric: key, Outcome: t.outcome}
	for i, e := range t.sessions {
		r := read(i)
		if gated && math.IsNaN(r.was+r.is) {
			t.ungated = append(t.ungated, key)
		}
		if !r.compared {
			change.LeftOut++
			continue
		}
		change.Old = metrics.Millionths(change.Old + r.was)
		change.New = metrics.Millionths(change.New + r.is)
		net += r.worsening
		if gated && r.worsening > 0 {
			change.Worse = append(change.Worse, regression.SessionChange{
				ID: e.session.ID, File: e.session.File, Old: r.was, New: r.is, Worsening: r.worsening, Place: i,
			})
		}
	}
	slices.SortStableFunc(change.Worse, func(a, b regression.SessionChange) int { return cmp.Compare(b.Worsening, a.Worsening) })
	return change, metrics.Millionths(net)
}

// measureMetric is measure for a metric of the list. One that is only shown is summed over every session that has it.
func (t *trial) measureMetric(metric metrics.Metric, gated bool) (change Change, net float64) {
	return t.measure(metric.Key, gated, func(i int) reading {
		r := reading{was: judge.Value(metric, t.old[i]), is: judge.Value(metric, t.now[i])}
		r.compared = !math.IsNaN(r.was + r.is)
		if gated {
			r.worsening, r.compared = judge.MetricChange(metric, t.old[i], t.now[i])
		}
		return r
	})
}

// decide gives the verdict on a metric that got worse by an amount, under the tolerance that the rules give it.
func (t *trial) decide(change Change, worsening float64) Change {
	change.Allowed = t.rules.Tolerances[change.Metric].of(change.Old)
	switch {
	case worsening > change.Allowed:
		change.Verdict = regression.Regressed
	case worsening > 0:
		change.Verdict = regression.Tolerated
	case change.Old != change.New:
		change.Verdict = regression.Improved
		change.Worse = nil
	}
	return change
}

// service decides a metric in which a session that got better does not make up for one that got worse.
func (t *trial) service(key string) Change {
	change, _ := t.measureMetric(metrics.MustFind(key), true)
	return t.decide(change, lists.Sum(change.Worse, func(s regression.SessionChange) float64 { return s.Worsening }))
}

// count decides a metric that may not leave zero, and otherwise has a noise band. A tolerance takes the place of both.
func (t *trial) count(count judge.Count) Change {
	if _, stated := t.rules.Tolerances[count.Metric.Key]; stated {
		return t.service(count.Metric.Key)
	}
	change, worsening := t.measureMetric(count.Metric, true)
	return withinBand(change, worsening, count.Difference(t.old, t.now), 0)
}

// prefix decides the size of an agent's own system prompt and tools, which mostly weigh as the recording's do, and so move no cost.
func (t *trial) prefix() Change {
	change, growth := t.measure(ownPrefix.Key, true, func(i int) reading {
		was, is := judge.Value(ownPrefix, t.old[i]), judge.Value(ownPrefix, t.now[i])
		if math.IsNaN(was + is) { // a policy has none, which is no gap in the gate
			return reading{}
		}
		return reading{was, is, is - was, true}
	})
	allowed := float64(judge.MostPrefixGrowth * (len(t.old) - change.LeftOut))
	if _, stated := t.rules.Tolerances[ownPrefix.Key]; stated || growth > allowed || growth <= 0 {
		change = t.decide(change, growth)
		change.Allowed = cmp.Or(change.Allowed, allowed)
		return change
	}
	change.Verdict, change.Allowed = regression.Tolerated, allowed
	return change
}

// trade decides one side of the trade. A tolerance on its own key takes the place of the noise
// band. One on the key of the plain metric that it builds on widens the band, and never narrows it.
func (t *trial) trade(side *judge.Side, before, after []judge.Score, key, plainKey string) Change {
	known := func(s judge.Score) bool { return !math.IsNaN(side.Of(&s)) }
	if slices.ContainsFunc(before, known) && !slices.ContainsFunc(after, known) {
		t.obstacles = append(t.obstacles, key+" of "+t.setup.String()+" is no longer known")
	}
	change, worsening := t.measure(key, true, func(i int) reading {
		by, compared := side.Change(&before[i], &after[i])
		return reading{side.Of(&before[i]), side.Of(&after[i]), by, compared}
	})
	difference := side.Difference(before, after)
	change.Interval = difference.ShareInterval
	if _, stated := t.rules.Tolerances[key]; stated {
		return t.decide(change, worsening)
	}
	return withinBand(change, worsening, difference, t.rules.Tolerances[plainKey].of(change.Old))
}

// withinBand gives the verdict on a metric by its noise band, or by a tolerance if that is wider.
func withinBand(change Change, worsening float64, difference judge.Difference, tolerance float64) Change {
	change.Allowed = metrics.Millionths(max(difference.Allowed, tolerance))
	switch {
	case difference.Changed == 0:
	case difference.Direction == judge.Better:
		change.Verdict = regression.Improved
		change.Worse = nil
	case difference.Direction == judge.Level:
		change.Verdict = regression.WithinNoise
	case worsening <= change.Allowed:
		change.Verdict = regression.Tolerated
	default:
		change.Verdict = regression.Regressed
	}
	return change
}

// other shows a metric that is neither service nor trade, and gates its total if the rules give it a tolerance.
func (t *trial) other(metric metrics.Metric) Change {
	_, gated := t.rules.Tolerances[metric.Key]
	change, worsening := t.measureMetric(metric, gated)
	if gated {
		return t.decide(change, worsening)
	}
	if change.Old != change.New {
		change.Verdict = regression.NotGated
	}
	return change
}
