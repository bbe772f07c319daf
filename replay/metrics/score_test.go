package metrics_test

import (
	"math"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// exchange is an accepted request on a route where a million tokens cost $1 as input, $1.25 as a
// cache write, $2 as a long one and $5 as output.
func exchange(usage estimator.Usage) *metrics.Exchange {
	route := &simulator.Route{}
	route.Window = 10_000_000
	route.Cache.LongLifetime = time.Hour
	route.Prices.Input, route.Prices.Write, route.Prices.WriteLong, route.Prices.Output = 1, 1.25, 2, 5
	return &metrics.Exchange{Route: route, Response: &simulator.Response{Size: usage.Prompt, Usage: usage}}
}

func TestLongCacheWritesCostTheirPremium(t *testing.T) {
	for name, c := range map[string]struct {
		longLife   bool
		longWrites int
		want       float64
	}{
		"none is long":  {want: 1.25},
		"all are long":  {longLife: true, want: 2},
		"some are long": {longWrites: 400_000, want: 0.6*1.25 + 0.4*2},
	} {
		x := exchange(estimator.Usage{Prompt: 1_000_000, CacheWrite: 1_000_000})
		x.LongLife, x.LongWrites = c.longLife, c.longWrites
		var m metrics.Metrics
		if cost := m.Score(x); math.Abs(cost-c.want) > 1e-9 || m.CacheWriteUSD != cost || m.TotalUSD != cost {
			t.Errorf("%s: it costs %v, want %v: %+v", name, cost, c.want, m)
		}
	}
}

func TestTruncatedTokensAreSummedOverRequests(t *testing.T) {
	var m metrics.Metrics
	for _, sent := range []int{1300, 1500, 1000} {
		x := exchange(estimator.Usage{Prompt: 1000})
		x.Response.Size = sent
		m.Score(x)
	}
	if m.TruncatedTokens != 300+500 || m.Served != 3 {
		t.Errorf("%+v", m)
	}
}

func TestAFailedRequestIsNeitherBilledNorServed(t *testing.T) {
	x := exchange(estimator.Usage{Prompt: 1000, Output: 100})
	x.Failed = true
	x.Route.Latency.Request = 2 * time.Second
	var m metrics.Metrics
	if cost := m.Score(x); cost != 0 || m != (metrics.Metrics{WaitSeconds: 2}) {
		t.Errorf("it costs %v: %+v", cost, m)
	}
}

func TestAScoreOfTheFirstReleaseHasNoLostContext(t *testing.T) {
	for saved, want := range map[string]metrics.Certainty{
		`{"calls": 10, "cost_usd": 1}`:                 metrics.Unknown,
		`{"calls": 10, "cost_usd": 1, "total_usd": 1}`: metrics.Known,
	} {
		var m metrics.Metrics
		if err := metrics.Unmarshal([]byte(saved), &m, &struct{}{}); err != nil {
			t.Fatal(err)
		}
		if _, got := metrics.MustFind("lost_context").Of(&m); got != want {
			t.Errorf("%s: certainty %d", saved, got)
		}
	}
}
