package gate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/internal/regression"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Rules change what a gate lets through, by metric key.
type Rules struct {
	// Tolerances are how much worse than the baseline a metric may get. One on a side of the
	// trade takes the place of its noise band, and one on a metric that is only shown gates it.
	Tolerances map[string]Tolerance
	// Limits bound a metric's total for every policy and route, whatever the baseline
	// says: from above, or from below where higher is better.
	Limits map[string]float64
}

// Tolerance is an amount, or a share of the baseline's value, whichever is more.
type Tolerance struct{ Amount, Share float64 }

func (t Tolerance) of(total float64) float64 { return max(t.Amount, t.Share*total) }

func (r Rules) validate() error {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(r.Tolerances)), slices.Sorted(maps.Keys(r.Limits))) {
		metric, err := metrics.Find(key)
		if err != nil {
			return err
		}
		if metric.Key != key {
			return fmt.Errorf("write metric %q as %s", key, metric.Key)
		}
	}
	return nil
}

// overLimits holds the totals of an outcome against the limits, whatever the baseline says.
func (r Rules) overLimits(setup setupKey, total *metrics.Metrics) ([]Change, error) {
	var changes []Change
	for _, metric := range metrics.List() {
		limit, limited := r.Limits[metric.Key]
		if !limited {
			continue
		}
		value, certainty := metric.Of(total)
		switch {
		case !metric.Within(value, limit):
			changes = append(changes, Change{
				Verdict: regression.OverLimit, Route: setup.Route, Name: setup.Name, Metric: metric.Key, Old: limit, New: value,
			})
		case certainty != metrics.Known && !metric.IsRate():
			return nil, fmt.Errorf("%s has a limit, but this input cannot show it for %s", metric.Key, setup)
		}
	}
	return changes, nil
}
