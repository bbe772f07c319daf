package gate

import (
	"cmp"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// An assessment is a run held against what it shares with a baseline.
type assessment struct {
	*Comparison
	// now is the baseline that the run would make.
	now *baseline
	// obstacles are clauses that say what could not be compared.
	obstacles []string
}

func compare(old *baseline, result *replay.Result, rules Rules) (*assessment, error) {
	now, err := newBaseline(result)
	if err := cmp.Or(err, rules.validate()); err != nil {
		return nil, err
	}
	old.upgradeIDs(result.Sessions)
	sessions, setups := matchSessions(old, now), matchSetups(old.setups, now.setups)
	c := &assessment{
		Comparison: &Comparison{Schema: replay.Schema, Setups: len(setups.pairs), Sessions: len(sessions.pairs), Causes: []string{}, Changes: []Change{}},
		now:        now, obstacles: obstacles(sessions, setups),
	}
	for i := range now.setups {
		over, err := rules.overLimits(now.setups[i].setupKey, &result.Results[i].Metrics)
		if err != nil {
			return nil, err
		}
		for _, change := range over {
			change.Findings = why(change.Metric, evidenceOf(result, &result.Results[i]))
			c.Changes = append(c.Changes, change)
		}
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
		c.Changes = append(c.Changes, t.changes(old)...)
		c.Ungated = append(c.Ungated, t.ungated...)
		c.obstacles = append(c.obstacles, t.obstacles...)
	}
	c.Acted = len(acted)
	c.Untested = untested(setups)
	if len(old.setups) == 0 {
		c.Ungated = unknownSides(result)
	} else {
		c.Causes = append(c.Causes, causes(old, now, sessions, setups)...)
	}
	if old.upgraded {
		c.Causes = append(c.Causes, predatesEffects)
	}
	c.Ungated = slices.Compact(slices.Sorted(slices.Values(c.Ungated)))
	c.PartlyGated = lists.Filter(c.Ungated, func(key string) bool { return shownAnywhere(key, old, now) })
	failing := lists.Filter(c.Changes, Change.Fails)
	c.Changes = slices.Insert(slices.DeleteFunc(c.Changes, Change.Fails), 0, failing...)
	c.Passed = len(failing) == 0
	for i := range result.Results {
		if old.predatesContents || slices.Contains(setups.added, i) {
			c.Accepted = append(c.Accepted, accepted(result, &result.Results[i])...)
		}
	}
	return c, nil
}

// shownAnywhere reports whether some session shows a metric now, and some did in the baseline, if there was one.
func shownAnywhere(key string, old, now *baseline) bool {
	metric := metrics.MustFind(key)
	shows := func(s setup) bool {
		return slices.ContainsFunc(s.scores, func(s *replay.SessionScore) bool { return !math.IsNaN(judge.Value(metric, &s.Metrics)) })
	}
	return slices.ContainsFunc(now.setups, shows) && (len(old.setups) == 0 || slices.ContainsFunc(old.setups, shows))
}

// untested names the setups of a run that act in no session, and did not in the baseline.
func untested(setups *matching[setup]) []string {
	acted := func(s *replay.SessionScore) bool { return judge.Acted(&s.Metrics) }
	actedBefore := map[int]bool{}
	for _, p := range setups.pairs {
		actedBefore[p.now] = slices.ContainsFunc(setups.old[p.old].scores, acted)
	}
	var names []string
	for i, s := range setups.now {
		if !actedBefore[i] && !slices.ContainsFunc(s.scores, acted) {
			names = append(names, s.String())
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
