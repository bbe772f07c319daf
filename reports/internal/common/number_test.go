package common

import (
	"testing"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

func TestFormatMetric(t *testing.T) {
	for _, c := range []struct {
		key  string
		m    metrics.Metrics
		want string
	}{
		{"served", metrics.Metrics{Served: 1234}, "1,234"},
		{"cost_usd", metrics.Metrics{Calls: 2, CostUSD: 1234.567}, "$1,234.57"},
		{"cost_usd", metrics.Metrics{Calls: 2, CostUSD: 0.0012}, "$0.0012"},
		{"cost_usd", metrics.Metrics{Calls: 2, Gaps: metrics.Gaps{UnpricedCalls: 2}}, "unknown"},
		{"cost_usd", metrics.Metrics{Calls: 2, Gaps: metrics.Gaps{UnpricedCalls: 1}, CostUSD: 3}, ">=$3.00"},
		{"cost_usd", metrics.Metrics{Calls: 2, Gaps: metrics.Gaps{AssumedPriceCalls: 1}, CostUSD: 3}, "~$3.00"},
		{"context_misses", metrics.Metrics{Calls: 2, Gaps: metrics.Gaps{CallsWithoutNeeds: 2}}, "unknown"},
		{"false_stop_rate", metrics.Metrics{FalseStops: 6, EarlyStops: 10}, "60.0% (6 of 10)"},
		{"false_stop_rate", metrics.Metrics{}, "unknown"},
	} {
		k, err := metrics.Find(c.key)
		if got := FormatMetric(k, &c.m); err != nil || got != c.want {
			t.Errorf("%s = %q, %v; want %q", c.key, got, err, c.want)
		}
	}
}
