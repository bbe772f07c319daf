package judge

import (
	"testing"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

// route is a contest of one policy, which never has to act.
func route(name string, cost float64, change func(*metrics.Metrics)) Contest {
	c := contender("pi", cost, 0)
	c.Route = name
	for _, m := range append([]*metrics.Metrics{c.Total}, c.Sessions...) {
		m.Acted = 0
		if change != nil {
			change(m)
		}
	}
	return Contest{Contenders: []*Contender{c}}
}

func TestRoutesAreRankedThoughNoPolicyActs(t *testing.T) {
	v := DecideRoutes([]Contest{route("dear", 10, nil), route("cheap", 2, nil), route("middle", 5, nil)})
	if v.Kind != Wins || v.Best.Route != "cheap" || v.Rival.Route != "middle" || v.Cautions.Has(TooFewSessions) || v.Cautions.Has(WindowNotReached) {
		t.Fatalf("%+v", v)
	}
	shares := map[string]float64{}
	for _, d := range v.Differences {
		if d.Role == ToRoute {
			shares[d.To.Route], _ = d.Cost.Share()
		}
	}
	if len(shares) != 2 || shares["middle"] != 1.5 || shares["dear"] != 4 {
		t.Errorf("the others cost more by %v, want 1.5 and 4", shares)
	}
}

func TestARouteThatLacksPricesCannotWin(t *testing.T) {
	for name, lack := range map[string]func(*metrics.Metrics){
		"unpriced":      func(m *metrics.Metrics) { m.UnpricedCalls = m.Calls },
		"partly priced": func(m *metrics.Metrics) { m.UnpricedCalls = m.Calls / 5 },
		"free":          func(m *metrics.Metrics) { m.CostUSD, m.TotalUSD = 0, 0 },
	} {
		v := DecideRoutes([]Contest{route("odd", 1, lack), route("dear", 10, nil), route("cheap", 2, nil)})
		if v.Best.Route != "cheap" || v.Ranking[2].Route != "odd" || !v.Cautions.Has(NoPrice) || !v.Basis.InDollars() {
			t.Errorf("%s: %+v", name, v)
		}
		if v := DecideRoutes([]Contest{route("odd", 1, lack), route("dear", 10, nil)}); v.Kind != Unpriced || v.Best != nil || len(v.Ranking) != 2 {
			t.Errorf("%s, beside one priced route: %+v", name, v)
		}
	}
}

func TestAPolicyThatFailsManyCallsIsNoTrade(t *testing.T) {
	// It quits three sessions, and loses nothing in the others.
	quitter := contender("none", 10, 0)
	for _, m := range quitter.Sessions[:3] {
		quitter.Total.Served -= m.Served / 2
		m.Served -= m.Served / 2
	}
	if v := decide(quitter, contender("pi", 10, 5)); v.Kind != Wins || v.Best.Policy != "pi" || v.Reason != ServesMore {
		t.Errorf("%+v", v)
	}
}
