package replay

import (
	"cmp"
	"context"
	"slices"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Series is the size of the prompt through one session under one policy, thinned for plotting.
type Series struct {
	Session string  `json:"session"`
	Route   string  `json:"route"`
	Policy  string  `json:"policy"`
	Points  []Point `json:"points"`
}

// Point is the part of a Step that a plot needs. The fields mean the same.
type Point struct {
	Call        int `json:"call"`
	Estimate    int `json:"estimate"`
	Size        int `json:"size"`
	Sent        int `json:"sent"`
	Threshold   int `json:"threshold,omitempty"`
	Limit       int `json:"limit"`
	Allowed     int `json:"allowed"`
	Compactions int `json:"compactions,omitempty"`
	Overflows   int `json:"overflows,omitempty"`
	End         End `json:"end,omitempty"`
}

// The bounds on a result's series: about what a page of plots can show.
const (
	plottedRoutes   = 4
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
	order := MostDifferent(r.outcomes)
	for _, s := range order[:min(len(order), plottedSessions)] {
		for c := range r.outcomes {
			o := &r.outcomes[c]
			score := &o.BySession[s]
			series := Series{Session: score.ID, Route: o.Route, Policy: o.Policy}
			switch {
			case r.points[c] != nil:
				series.Points = r.points[c][s]
			case spread(c, len(r.outcomes), plottedPolicies):
				watch := thinTo(&series.Points, min(score.Served+1, score.Calls))
				if _, err := play(ctx, r.bench.sessions[s], &r.contenders[c], watch); err != nil {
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
func thinTo(points *[]Point, calls int) func(Step) {
	stride := (calls + maxPoints - 1) / maxPoints
	return func(step Step) {
		point := Point{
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
func (p *Point) interest() int {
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

// MostDifferent orders the indexes of sessions by how much the outcomes of one route
// differ on them: in calls served, then in 400s and compactions, then in cost, then by length.
func MostDifferent(outcomes []Outcome) []int {
	keys := make([][4]float64, len(outcomes[0].BySession))
	order := make([]int, len(keys))
	for s := range keys {
		order[s] = s
		gap := func(value func(*metrics.Metrics) float64) float64 {
			low := value(&outcomes[0].BySession[s].Metrics)
			high := low
			for i := range outcomes {
				v := value(&outcomes[i].BySession[s].Metrics)
				low, high = min(low, v), max(high, v)
			}
			return high - low
		}
		keys[s] = [4]float64{
			gap(func(m *metrics.Metrics) float64 { return float64(m.Served) }),
			gap(func(m *metrics.Metrics) float64 { return float64(m.Overflows + m.Compactions) }),
			gap(func(m *metrics.Metrics) float64 { return m.CostUSD }),
			float64(outcomes[0].BySession[s].Calls),
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(slices.Compare(keys[b][:], keys[a][:]), cmp.Compare(a, b)) })
	return order
}
