package judge

import (
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

// contender has 100 sessions of 100 calls, all served, that score the same. edit may change the first of them.
func contender(name string, cost, loss float64, edit ...func(*metrics.Metrics)) *Contender {
	c := &Contender{Row: Row{Policy: name}, Total: &metrics.Metrics{}}
	for range 100 {
		c.Sessions = append(c.Sessions, &metrics.Metrics{
			Calls: 100, Served: 100, CostUSD: cost, TotalUSD: cost, LostContext: loss, Acted: 1, Compactions: 1,
		})
	}
	for _, change := range edit {
		change(c.Sessions[0])
	}
	for _, m := range c.Sessions {
		c.Total.Add(m)
	}
	return c
}

func early(c *Contender) *Contender {
	c.Shortfall = 0.5
	return c
}

func decide(contenders ...*Contender) Verdict {
	return Decide(Contest{Contenders: contenders, PeakFill: 2})
}

func names(rows []Row) []string {
	var all []string
	for _, row := range rows {
		all = append(all, row.Policy)
	}
	return all
}

func TestServiceComesBeforeTheTrade(t *testing.T) {
	v := decide(
		contender("quits", 1, 0, func(m *metrics.Metrics) { m.Served-- }),
		contender("overflows", 2, 0, func(m *metrics.Metrics) { m.Overflows = 20 }),
		contender("cheap", 5, 9), contender("keeps", 10, 5), contender("twin", 10.01, 5), contender("dear", 12, 5),
	)
	if want := []string{"keeps", "cheap", "twin", "dear", "overflows", "quits"}; !slices.Equal(names(v.Ranking), want) || v.Reliable != 4 {
		t.Errorf("ranked %v, of which %d are reliable", names(v.Ranking), v.Reliable)
	}
	if v.Kind != Trade || !slices.Equal(names(v.Chosen()), []string{"keeps", "cheap"}) || !slices.Equal(names(v.Ties), []string{"twin"}) {
		t.Errorf("%+v", v)
	}
	if d := v.Difference(ToRival); d.Cost.Change != -500 || d.Loss.Change != 400 {
		t.Errorf("100 sessions that each cost 5 less and lose 4 more: %+v", d)
	}
}

func TestTheTradeIsWithAnEarlyContenderOnlyIfNoOtherIsCheaper(t *testing.T) {
	v := decide(early(contender("early", 5, 20)), contender("late", 7, 9), contender("keeps", 10, 5))
	if v.Rival.Policy != "late" || !v.Cautions.Has(CheaperButEarly) || v.Cautions.Has(CompactsEarly) {
		t.Errorf("%+v", v)
	}
	v = decide(early(contender("early", 5, 20)), contender("keeps", 10, 5))
	if v.Rival.Policy != "early" || v.Cautions.Has(CheaperButEarly) || !v.Cautions.Has(CompactsEarly) {
		t.Errorf("%+v", v)
	}
}
