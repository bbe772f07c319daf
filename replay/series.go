package replay

import (
	"context"

	"github.com/ctxbench/ctxbench/internal/bench"
)

// Series is the size of the prompt through one session under one policy, thinned for plotting.
type Series struct {
	Session string   `json:"session"`
	Route   string   `json:"route"`
	Policy  string   `json:"policy"`
	Filter  string   `json:"filter,omitempty"`
	Points  []Sample `json:"points"`
}

// Sample is the part of a Step that a plot needs. The fields mean the same.
type Sample struct {
	Call        int       `json:"call"`
	Estimate    int       `json:"estimate"`
	Size        int       `json:"size"`
	Sent        int       `json:"sent"`
	Threshold   int       `json:"threshold,omitempty"`
	Limit       int       `json:"limit"`
	Allowed     int       `json:"allowed"`
	Compactions int       `json:"compactions,omitempty"`
	Overflows   int       `json:"overflows,omitempty"`
	End         bench.End `json:"end,omitempty"`
}

// The bounds on a result's series: about what a page of plots can show.
const (
	plottedSessions = 3
	plottedPolicies = 16
	maxPoints       = 200
)

// spread reports whether item i of n is one of at most limit that are evenly spread over them.
func spread(i, n, limit int) bool { return i == n-1 || (i+1)*limit/n > i*limit/n }

// series replays the sessions on which the outcomes differ most again, call by call.
func (r *routeRun) series(ctx context.Context) ([]Series, error) {
	if !r.plotted {
		return nil, nil
	}
	var all []Series
	var scores [][]SessionScore
	for i := range r.outcomes {
		scores = append(scores, r.outcomes[i].BySession)
	}
	order := bench.MostDifferent(scores)
	for _, s := range order[:min(len(order), plottedSessions)] {
		for c := range r.outcomes {
			o := &r.outcomes[c]
			score := &o.BySession[s]
			series := Series{Session: score.ID, Route: o.Route, Policy: o.Policy, Filter: o.Filter}
			switch {
			case r.samples[c] != nil:
				series.Points = r.samples[c][s]
			case spread(c, len(r.outcomes), plottedPolicies):
				watch := thinTo(&series.Points, min(score.Served+1, score.Calls))
				if _, err := r.bench.Play(ctx, &r.contenders[c], s, watch); err != nil {
					return nil, err
				}
			default:
				continue
			}
			all = append(all, series)
		}
	}
	return all, nil
}

// thinTo returns a watcher of some calls that keeps one point of each stride: the last, unless something happened at an earlier one.
func thinTo(points *[]Sample, calls int) func(Step) {
	stride := (calls + maxPoints - 1) / maxPoints
	return func(step Step) {
		point := Sample{
			Call: step.Call, Estimate: step.Estimate, Size: step.Size, Sent: step.Sent, Threshold: step.Threshold,
			Limit: step.Limit, Allowed: step.Allowed, Compactions: step.Compactions, Overflows: step.Overflows, End: step.End,
		}
		kept := *points
		last := len(kept) - 1
		switch {
		case last < 0 || (kept[last].Call-1)/stride < (step.Call-1)/stride:
			*points = append(kept, point)
		case point.interest() >= kept[last].interest():
			kept[last] = point
		}
	}
}

// interest ranks what happened at a call.
func (p *Sample) interest() int {
	switch {
	case p.End != "":
		return 3
	case p.Overflows > 0:
		return 2
	case p.Compactions > 0:
		return 1
	default:
		return 0
	}
}
