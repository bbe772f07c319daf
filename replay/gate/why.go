package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/regression"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// mostCauses is how many likely causes a failure names.
const mostCauses = 2

// evidence is one session of a policy. old is nil if there is no baseline of it.
type evidence struct {
	session  *replay.SessionInfo
	old, now *replay.SessionScore
}

// evidenceOf is that of an outcome's sessions, with no baseline.
func evidenceOf(result *replay.Result, o *replay.Outcome) []evidence {
	all := make([]evidence, len(o.BySession))
	for i := range all {
		all[i] = evidence{session: &result.Sessions[i], now: &o.BySession[i]}
	}
	return all
}

// gather takes the first finding of each code that pick gives for some sessions. Those of most sessions come first.
func gather(sessions []evidence, pick func(evidence) []finding.Finding) []regression.Finding {
	var all []regression.Finding
	for _, e := range sessions {
		for _, f := range pick(e) {
			i := slices.IndexFunc(all, func(known regression.Finding) bool { return known.Code == f.Code })
			if i < 0 {
				i, all = len(all), append(all, regression.Finding{Session: e.session.ID, File: e.session.File, Finding: f, Text: f.String()})
			}
			all[i].Sessions++
		}
	}
	acted := lists.Sum(sessions, func(e evidence) int { return e.now.Acted })
	all = slices.DeleteFunc(all, func(f regression.Finding) bool { return !f.Code.HoldsIn(f.Sessions, acted) })
	slices.SortStableFunc(all, func(a, b regression.Finding) int { return cmp.Compare(b.Sessions, a.Sessions) })
	return all
}

// having picks the findings of a session whose code passes a test.
func having(test func(e evidence, code finding.Code) bool) func(evidence) []finding.Finding {
	return func(e evidence) []finding.Finding {
		return lists.Filter(e.now.Findings, func(f finding.Finding) bool { return test(e, f.Code) })
	}
}

// why lists what a metric counts in the sessions that made it fail, and then the likely causes.
func why(key string, sessions []evidence) []regression.Finding {
	faults := gather(sessions, func(e evidence) []finding.Finding {
		return append(having(func(_ evidence, code finding.Code) bool { return code.Metric() == key })(e), e.shownByScore(key)...)
	})
	causes := gather(sessions, having(func(e evidence, code finding.Code) bool {
		if e.old == nil {
			return code.Explains(key)
		}
		// What the baseline had too is no cause of a change, but for the end of a session. Its cuts say more than an early trigger.
		return code.Explains(key) && (key == "served" || e.old.Findings.Find(code) == nil) && code != finding.TriggerEarly
	}))
	if len(causes) == 0 && (len(faults) == 0 || key == "overflows") {
		causes = gather(sessions, func(e evidence) []finding.Finding {
			if e.old == nil || e.old.CallsWithoutContents > 0 {
				return nil
			}
			return []finding.Finding{finding.CompareCuts(e.old.Cuts, e.now.Cuts)}
		})
		causes = lists.First(causes, 1)
	}
	return append(faults, lists.First(causes, mostCauses)...)
}

// shownByScore is the finding for a metric that the scorer reports none of.
func (e evidence) shownByScore(key string) []finding.Finding {
	now := e.now
	ended := func(why string) []finding.Finding {
		return []finding.Finding{{Code: finding.Ended, Call: now.Served + 1, Count: 1, Detail: why}}
	}
	switch {
	case key == ownPrefix.Key && e.old != nil:
		return []finding.Finding{{Code: finding.PrefixGrew, Call: 1, Count: 1, Amount: now.OwnPrefixTokens, Of: e.old.OwnPrefixTokens}}
	case !slices.Contains([]string{"served", "completed", "failures", "stops", "false_stops", "calls_lost_early"}, key):
		return nil
	case now.End == bench.FalseStop:
		return ended("the policy stops a request that the provider would have accepted")
	case now.End == bench.Stopped:
		return ended("the policy stops a request that it cannot make fit")
	case now.End == bench.Failed:
		return ended("no request for this call is served")
	default:
		return nil
	}
}

// accepted lists what a first baseline takes for granted of an outcome: its service, its trade, and each fault with its causes.
func accepted(result *replay.Result, o *replay.Outcome) []Change {
	basis, sessions := judge.BasisOf(&o.Metrics), evidenceOf(result, o)
	always := []string{"served", "compactions", basis.Cost, basis.Loss}
	var all []Change
	for _, key := range slices.Concat(always, faultKeys(), []string{ownPrefix.Key}) {
		value, certainty := metrics.MustFind(key).Of(&o.Metrics)
		if certainty == metrics.Unknown || value == 0 && !slices.Contains(always, key) {
			continue
		}
		change := Change{Verdict: regression.Accepted, Route: o.Route, Name: o.Name, Metric: key, New: value}
		switch key {
		case "served":
			change.Findings = gather(sessions, func(e evidence) []finding.Finding { return e.shownByScore(key) })
		case basis.Cost:
			change.Findings = gather(sessions, having(func(_ evidence, code finding.Code) bool { return code.Metric() == "" && code.Explains(key) }))
		case "compactions", basis.Loss, ownPrefix.Key:
		default:
			change.Findings = why(key, sessions)
		}
		all = append(all, change)
	}
	return all
}

// Explain gives each explanation what differs from the baseline in a file: the metrics, and the first compaction that does.
// A session or policy that the baseline lacks is ErrIncomparable.
func Explain(path string, explanations []replay.Explanation) error {
	old, err := load(path)
	if err != nil {
		return err
	}
	setups := lists.Map(explanations, func(e replay.Explanation) setup {
		return setup{setupKey: setupKey{e.Route, e.Name}, Policy: bench.WithFilter(e.Policy, e.Filter)}
	})
	matched := matchSetups(old.setups, setups)
	if len(matched.added) > 0 {
		return fmt.Errorf("%w: %s has no score of %s", ErrIncomparable, path, setups[matched.added[0]])
	}
	for _, p := range matched.pairs {
		e := &explanations[p.now]
		place := slices.IndexFunc(old.sessions, func(s session) bool { return s.ID == e.Session.ID || s.ID == e.Session.FormerID })
		if place < 0 {
			return fmt.Errorf("%w: %s has no score of session %s", ErrIncomparable, path, e.Session.ID)
		}
		was := old.setups[p.old].scores[place]
		e.Baseline = &regression.Session{Cuts: was.Cuts}
		if was.CallsWithoutContents == 0 {
			e.Baseline.Difference = new(finding.CompareCuts(was.Cuts, e.Score.Cuts))
		}
		for _, metric := range storedMetrics {
			// A comparison with NaN is false, which leaves out what is unknown.
			if before, now := judge.Value(metric, &was.Metrics), judge.Value(metric, &e.Score.Metrics); metric.CanWorsen() && (before < now || before > now) {
				e.Baseline.Changes = append(e.Baseline.Changes, regression.MetricChange{Metric: metric.Key, Old: before, New: now})
			}
		}
	}
	return nil
}
