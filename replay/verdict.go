package replay

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Verdict is the answer for one route, as data. Its Kind, such as "best" or "trade", says how to read its rows Best
// and Rival. Differences holds what going from one to the other changes, and Cautions the reasons to doubt it.
// The fields and codes are those of the key verdict in docs/reports.md.
type Verdict = judge.Verdict

// Judge works out the result's Pools and Verdict from its outcomes, and checks that its parts agree.
// [Run] and [ReadResult] do that, so only a program that builds or edits a result needs to.
func (r *Result) Judge() error {
	if len(r.Results) == 0 || len(r.Sessions) == 0 {
		return errors.New("the result has nothing to report")
	}
	for i := range r.Results {
		if o := &r.Results[i]; len(o.BySession) != len(r.Sessions) || r.Route(o.Route) == nil {
			return fmt.Errorf("the result of %q does not match the saved sessions and routes", o.Policy)
		}
	}
	r.Pools = r.poolWindows()

	// The routes of a sweep share their base name, and are judged together.
	var bases []string
	contests := map[string]*judge.Contest{}
	for i := range r.Results {
		o := &r.Results[i]
		route := r.Route(o.Route)
		if contests[route.Base] == nil {
			bases = append(bases, route.Base)
			contests[route.Base] = &judge.Contest{SweptWindows: r.Pools != nil}
		}
		contest := contests[route.Base]
		contest.PeakFill = max(contest.PeakFill, route.PeakFill)
		if r.Pools == nil {
			c := o.entry(i, &o.Metrics, o.BySession)
			if len(route.Models) > 0 {
				c.Shortfall = judge.Shortfall(o.Trigger, route.Models[0].ConfiguredWindow)
			}
			contest.Contenders = append(contest.Contenders, c)
		}
	}
	for i := range r.Pools {
		p := &r.Pools[i]
		contests[p.Route].Contenders = append(contests[p.Route].Contenders, p.entry(i, &p.Metrics, p.BySession))
	}
	r.Verdict = make([]Verdict, len(bases))
	for i, base := range bases {
		r.Verdict[i] = judge.Decide(*contests[base])
		r.Verdict[i].Route = base
	}
	return nil
}

// entry is the setup as the judge sees it.
func (s *Setup) entry(index int, total *metrics.Metrics, sessions []SessionScore) *judge.Contender {
	is := func(policy string) bool { return s.Kind != Agent && spec.Name(s.Policy) == policy }
	// Of rows that score alike, the more cautious is preferred. A larger reserve leaves more room for
	// replies, and guard-compaction does all that the other preflight policies do, and more when they fail.
	preference, _ := strconv.Atoi(s.Swept["reserve"])
	if is("guard-compaction") {
		preference++
	}
	return &judge.Contender{
		Row: judge.Row{Policy: s.Policy, Route: s.Route, Index: index}, Total: total, Sessions: bench.MetricsOf(sessions),
		Reference: s.Kind == Reference, Recorded: is(AsRecorded), Guard: is("hard-guard"), Preference: preference,
	}
}
