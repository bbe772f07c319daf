package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// compare holds now, which was made from result, against what it shares with old. It also names what only old has.
func compare(old, now *Baseline, result *replay.Result, rules Rules) (*Comparison, []string, error) {
	if err := rules.validate(); err != nil {
		return nil, nil, err
	}
	sessions, setups := matchSessions(old, now), matchSetups(old.setups, now.setups)
	missing := obstacles(old, now, sessions, setups)
	c := &Comparison{
		Schema: replay.Schema, Setups: len(setups.pairs), Sessions: len(sessions.pairs),
		Causes: causes(old, now, sessions, setups), Changes: []Change{},
	}
	for i := range now.setups {
		over, err := rules.overLimits(now.setups[i].setupKey, &result.Results[i].Metrics)
		if err != nil {
			return nil, nil, err
		}
		c.Changes = append(c.Changes, over...)
	}
	acted := map[int]bool{}
	for _, p := range setups.pairs {
		t := &trial{rules: rules, setup: now.setups[p.now].setupKey, outcome: p.now}
		for _, s := range sessions.pairs {
			t.add(&result.Sessions[s.now], old.setups[p.old].scores[s.old], now.setups[p.now].scores[s.now])
			if last := len(t.old) - 1; judge.Acted(t.old[last]) || judge.Acted(t.now[last]) {
				acted[s.now] = true
			}
		}
		c.Changes = append(c.Changes, t.changes(old.version)...)
		c.Ungated = append(c.Ungated, t.ungated...)
		missing = append(missing, t.obstacles...)
	}
	c.Acted = len(acted)
	c.Untested = untested(old, now, setups)
	if len(old.setups) == 0 {
		c.Ungated = unknownSides(result)
	}
	c.Ungated = slices.Compact(slices.Sorted(slices.Values(c.Ungated)))
	c.PartlyGated = slices.DeleteFunc(slices.Clone(c.Ungated), func(key string) bool { return !shownAnywhere(key, old, now) })
	failing := slices.DeleteFunc(slices.Clone(c.Changes), func(change Change) bool { return !change.Fails() })
	c.Changes = append(failing, slices.DeleteFunc(c.Changes, Change.Fails)...)
	c.Passed = len(failing) == 0
	return c, missing, nil
}

// shownAnywhere reports whether some session shows a metric now, and some did in the baseline, if there was one.
func shownAnywhere(key string, old, now *Baseline) bool {
	value := columnOf(key)
	shows := func(s setup) bool {
		return slices.ContainsFunc(s.scores, func(m *metrics.Metrics) bool { return !math.IsNaN(value(m)) })
	}
	return slices.ContainsFunc(now.setups, shows) && (len(old.setups) == 0 || slices.ContainsFunc(old.setups, shows))
}

// untested names the setups of a run that act in no session, and did not in the baseline.
func untested(old, now *Baseline, setups *matching) []string {
	var names []string
	for i := range now.setups {
		tested := slices.ContainsFunc(now.setups[i].scores, judge.Acted) || slices.ContainsFunc(setups.pairs, func(p pair) bool {
			return p.now == i && slices.ContainsFunc(old.setups[p.old].scores, judge.Acted)
		})
		if !tested {
			names = append(names, now.setups[i].String())
		}
	}
	return names
}

// unknownSides lists the sides of the trade that a first baseline will not be able to gate in full.
func unknownSides(result *replay.Result) []string {
	var keys []string
	for i := range result.Results {
		total := &result.Results[i].Metrics
		basis := judge.BasisOf(total)
		for _, key := range []string{basis.Cost, basis.Loss} {
			if _, certainty := metrics.MustFind(key).Of(total); certainty != metrics.Known {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// trial is one policy on one route, before and now, on the sessions that both have.
type trial struct {
	rules    Rules
	setup    setupKey
	outcome  int
	sessions []*replay.SessionInfo
	old, now []*metrics.Metrics
	// ungated and obstacles collect the gated metrics that cannot be seen: in some session, and in any that showed them before.
	ungated, obstacles []string
}

func (t *trial) add(session *replay.SessionInfo, old, now *metrics.Metrics) {
	t.sessions = append(t.sessions, session)
	t.old = append(t.old, old)
	t.now = append(t.now, now)
}

// changes lists every metric that moved: service first, then the trade, then those that are only shown.
func (t *trial) changes(baselineVersion int) []Change {
	var oldTotal, nowTotal metrics.Metrics
	for i := range t.old {
		oldTotal.Add(t.old[i])
		nowTotal.Add(t.now[i])
	}
	basis := judge.BasisOf(&oldTotal, &nowTotal)
	if baselineVersion == 1 { // it has no token counts to fall back on
		basis.Cost = "cost_usd"
	}

	changes := []Change{t.served()}
	for _, kind := range judge.FaultKinds() {
		changes = append(changes, t.fault(kind))
	}
	changes = append(changes, t.trade(judge.Cost, basis, basis.Cost, "cost_usd"), t.trade(judge.Loss, basis, basis.Loss, "context_misses"))
	for _, metric := range metrics.List() {
		judged := slices.ContainsFunc(changes, func(c Change) bool { return c.Metric == metric.Key })
		if metric.Better != metrics.Neither && !judged {
			changes = append(changes, t.other(metric))
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Verdict == "" })
}

// A column reads one value from a session's score, or NaN where the score cannot show it.
type column func(*metrics.Metrics) float64

func columnOf(key string) column {
	metric := metrics.MustFind(key)
	return func(m *metrics.Metrics) float64 { return judge.Value(metric, m) }
}

// scores puts a column on both sides of the trade, so that the judge can say what further calls explain of it.
func scores(sessions []*metrics.Metrics, value column) []judge.Score {
	all := make([]judge.Score, len(sessions))
	for i, m := range sessions {
		all[i] = judge.Score{Served: m.Served, Cost: value(m), Loss: value(m)}
	}
	return all
}

// measure sums a column over the sessions in which worsening can tell how much worse it got, and lists those that did.
func (t *trial) measure(key string, value column, worsening func(session int) (float64, bool)) (change Change, total float64) {
	change = Change{Route: t.setup.Route, Name: t.setup.Name, Metric: key, Outcome: t.outcome}
	for i, session := range t.sessions {
		was, is := value(t.old[i]), value(t.now[i])
		by, ok := worsening(i)
		if !ok {
			change.LeftOut++
			continue
		}
		change.Old = metrics.Millionths(change.Old + was)
		change.New = metrics.Millionths(change.New + is)
		total += by
		if by > 0 {
			change.Worse = append(change.Worse, SessionChange{ID: session.ID, File: session.File, Old: was, New: is, worsening: by})
		}
	}
	slices.SortStableFunc(change.Worse, func(a, b SessionChange) int { return cmp.Compare(b.worsening, a.worsening) })
	return change, metrics.Millionths(total)
}

// noteUnknown records that a gated metric is unknown in some session.
func (t *trial) noteUnknown(key string, before, after []judge.Score) {
	unknown := func(s judge.Score) bool { return math.IsNaN(s.Cost) }
	if slices.ContainsFunc(before, unknown) || slices.ContainsFunc(after, unknown) {
		t.ungated = append(t.ungated, key)
	}
}

// decide gives the verdict on a metric that got worse by an amount, under the tolerance that the rules give it.
func (t *trial) decide(change Change, worsening float64) Change {
	change.Allowed = t.rules.Tolerances[change.Metric].of(change.Old)
	switch {
	case worsening > change.Allowed:
		change.Verdict = Regressed
	case worsening > 0:
		change.Verdict = Tolerated
	case change.Old != change.New:
		change.Verdict = Improved
		change.Worse = nil
	}
	return change
}

// exactly decides a metric in which a session that got better does not make up for one that got worse.
func (t *trial) exactly(change Change) Change {
	worsening := 0.0
	for _, s := range change.Worse {
		worsening += s.worsening
	}
	return t.decide(change, worsening)
}

func (t *trial) served() Change {
	change, _ := t.measure("served", columnOf("served"), func(i int) (float64, bool) {
		return float64(t.old[i].Served - t.now[i].Served), true
	})
	return t.exactly(change)
}

func (t *trial) fault(kind judge.FaultKind) Change {
	value := columnOf(kind.Key)
	before, after := scores(t.old, value), scores(t.now, value)
	t.noteUnknown(kind.Key, before, after)
	change, _ := t.measure(kind.Key, value, func(i int) (float64, bool) { return judge.Loss.Change(&before[i], &after[i]) })
	return t.exactly(change)
}

// trade decides one side of the trade. A tolerance on its own key takes the place of the noise
// band. One on the key of the plain metric that it builds on widens the band, and never narrows it.
func (t *trial) trade(side judge.Side, basis judge.Basis, key, plainKey string) Change {
	value := func(m *metrics.Metrics) float64 {
		score := basis.Score(m)
		return side.Of(&score)
	}
	before, after := scores(t.old, value), scores(t.now, value)
	for i := range before {
		if side == judge.Cost && basis.InDollars() && t.old[i].UnpricedCalls != t.now[i].UnpricedCalls {
			after[i].Cost = math.NaN() // the two bills cover different calls
		}
	}
	t.noteUnknown(key, before, after)
	known := func(s judge.Score) bool { return !math.IsNaN(side.Of(&s)) }
	if slices.ContainsFunc(before, known) && !slices.ContainsFunc(after, known) {
		t.obstacles = append(t.obstacles, fmt.Sprintf("%s of %s is no longer known", key, t.setup))
	}

	change, worsening := t.measure(key, value, func(i int) (float64, bool) { return side.Change(&before[i], &after[i]) })
	difference := side.Difference(before, after)
	if interval, ok := difference.ShareInterval(); ok {
		change.Interval = &interval
	}
	if _, stated := t.rules.Tolerances[key]; stated {
		return t.decide(change, worsening)
	}
	band := difference.Noise
	if side == judge.Loss {
		band = max(judge.LeastLossChange*change.Old, band+t.drift()*change.Old)
	}
	change.Allowed = metrics.Millionths(max(band, t.rules.Tolerances[plainKey].of(change.Old)))
	switch {
	case difference.Changed == 0:
	case difference.Direction() == judge.Better:
		change.Verdict = Improved
		change.Worse = nil
	case worsening <= band:
		change.Verdict = WithinNoise
	case worsening <= change.Allowed:
		change.Verdict = Tolerated
	default:
		change.Verdict = Regressed
	}
	return change
}

// mostDrift is a little over what a ratio that is lower by 0.02 adds to the cuts, and so to the misses.
// Prefix, summary and tail leave about a third of the window between two cuts, and 0.02 is 6% of that.
const mostDrift = 0.07

// drift is the share by which lost context may move because the cuts did. They move the misses in step, so it is
// the change in those, up to mostDrift either way. Worse summaries, or none, raise no misses and get nothing.
func (t *trial) drift() float64 {
	misses := columnOf("context_misses")
	difference := judge.Loss.Difference(scores(t.old, misses), scores(t.now, misses))
	rise, _ := difference.Share()
	return max(-mostDrift, min(rise, mostDrift))
}

// other shows a metric that is neither service nor trade, and gates its total if the rules give it a tolerance.
func (t *trial) other(metric metrics.Metric) Change {
	value := columnOf(metric.Key)
	before, after := scores(t.old, value), scores(t.now, value)
	_, gated := t.rules.Tolerances[metric.Key]
	change, worsening := t.measure(metric.Key, value, func(i int) (float64, bool) {
		switch {
		case !gated || metric.Better == metrics.Higher:
			by := float64(metric.Better) * (before[i].Cost - after[i].Cost)
			return by, !math.IsNaN(by)
		case metric.Unit == metrics.Count:
			return judge.Loss.Change(&before[i], &after[i])
		default:
			return judge.Cost.Change(&before[i], &after[i])
		}
	})
	if gated {
		t.noteUnknown(metric.Key, before, after)
		return t.decide(change, worsening)
	}
	change.Worse = nil
	if change.Old != change.New {
		change.Verdict = NotGated
	}
	return change
}
