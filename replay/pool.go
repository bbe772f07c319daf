package replay

import (
	"maps"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Pool is one policy on one route and reserve, summed over a sweep of windows.
// A session meets each window at another call, so a few logs give many decisions.
// Only the verdict on a guard uses it, for its counts. Its dollars are no bill.
type Pool struct {
	// Setup's Route is the route's base name, and its Swept has no window.
	Setup
	Windows int `json:"windows"`
	// Intervals holds 95% intervals by metric key. Their unit is a session with
	// all its windows, since those are not independent. One session gives none.
	Intervals       map[string][2]float64 `json:"intervals,omitempty"`
	metrics.Metrics `json:"-"`
	// BySession has each session's sum over the windows. It is not saved, since the result's outcomes give it.
	BySession []SessionScore `json:"-"`
}

type plainPool Pool

// MarshalJSON writes the metrics beside the other members.
func (p Pool) MarshalJSON() ([]byte, error) { return metrics.Marshal(plainPool(p), &p.Metrics, nil) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Pool) UnmarshalJSON(data []byte) error {
	return metrics.Unmarshal(data, &p.Metrics, (*plainPool)(p))
}

// poolWindows sums each policy over a sweep of windows. It returns nil if the window was not swept.
func (r *Result) poolWindows() []Pool {
	type key struct{ policy, filter, route, reserve string }
	var pools []Pool
	places := map[key]int{}
	for i := range r.Results {
		o := &r.Results[i]
		if o.Swept["window"] == "" {
			continue
		}
		k := key{o.Policy, o.Filter, r.Route(o.Route).Base, o.Swept["reserve"]}
		if _, seen := places[k]; !seen {
			places[k] = len(pools)
			pool := Pool{Setup: o.Setup, BySession: make([]SessionScore, len(o.BySession))}
			pool.Route, pool.Swept = k.route, maps.Clone(o.Swept)
			delete(pool.Swept, "window")
			pools = append(pools, pool)
		}
		pool := &pools[places[k]]
		pool.Windows++
		pool.Add(&o.Metrics)
		for s := range o.BySession {
			pool.BySession[s].Add(&o.BySession[s].Metrics)
		}
	}
	for i := range pools {
		pools[i].Round()
		pools[i].Intervals = guardIntervals(bench.MetricsOf(pools[i].BySession))
	}
	return pools
}

// guardIntervals has the intervals of the metrics that decide whether a guard should ship.
func guardIntervals(sessions []*metrics.Metrics) map[string][2]float64 {
	if len(sessions) < 2 {
		return nil
	}
	all := map[string][2]float64{}
	for _, key := range []string{"false_stops", "false_stop_rate", "missed_overflows", "unchecked_overflows", "truncated_replies"} {
		if interval := judge.IntervalOf(metrics.MustFind(key), sessions).Rounded(); interval != nil {
			all[key] = [2]float64{interval.Low, interval.High}
		}
	}
	return all
}
