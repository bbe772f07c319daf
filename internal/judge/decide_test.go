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

func TestKindsOfAnswer(t *testing.T) {
	overflows := func(m *metrics.Metrics) { m.Overflows = 20 }
	// every changes all sessions of a contender, and its total.
	every := func(c *Contender, change func(*metrics.Metrics)) *Contender {
		for _, m := range append([]*metrics.Metrics{c.Total}, c.Sessions...) {
			change(m)
		}
		return c
	}
	idle := func(m *metrics.Metrics) { m.Acted = 0 }
	blind := func(m *metrics.Metrics) { m.CallsWithoutNeeds = m.Calls }
	reference := contender("as-recorded", 1, 0)
	reference.Reference, reference.Recorded = true, true
	for name, c := range map[string]struct {
		contenders []*Contender
		kind       Kind
		reason     Reason
	}{
		"cheaper":                 {[]*Contender{contender("b", 10, 5), contender("a", 8, 5)}, Wins, CostsLess},
		"a reference cannot win":  {[]*Contender{reference, contender("b", 10, 5), contender("a", 8, 5)}, Wins, CostsLess},
		"safer, but loses more":   {[]*Contender{contender("b", 10, 1, overflows), contender("a", 10, 5)}, Trade, FewerFaults},
		"cheaper, but early":      {[]*Contender{contender("b", 10, 5), early(contender("a", 8, 5))}, Unclear, CostsLess},
		"early, but loses less":   {[]*Contender{contender("b", 10, 9), early(contender("a", 8, 5))}, Wins, LosesLess},
		"cheaper, at what loss":   {[]*Contender{every(contender("b", 10, 0), blind), every(contender("a", 8, 0), blind)}, Unclear, CostsLess},
		"one contender":           {[]*Contender{reference, contender("a", 8, 5)}, Alone, ""},
		"nobody had to act":       {[]*Contender{every(contender("b", 10, 0), idle), every(contender("a", 8, 0), idle)}, Untested, ""},
		"nothing but a reference": {[]*Contender{reference}, ReferencesOnly, ""},
	} {
		v := decide(c.contenders...)
		putsForward := c.kind != Untested && c.kind != ReferencesOnly
		if v.Kind != c.kind || v.Reason != c.reason || (v.Best != nil) != putsForward || putsForward && v.Best.Policy != "a" {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestAGuardShipsIfItHarmsOneCallInTwentyStops(t *testing.T) {
	for name, c := range map[string]struct {
		harm func(*metrics.Metrics)
		want Kind
	}{
		"five false stops of 100": {func(m *metrics.Metrics) { m.FalseStops, m.CallsLostEarly = 5, 5 }, Ship},
		"one that loses 6 calls":  {func(m *metrics.Metrics) { m.FalseStops, m.CallsLostEarly = 1, 6 }, DoNotShip},
		"one call rejected often": {func(m *metrics.Metrics) { m.Overflows, m.Retries = 9, 8 }, Ship},
		"one silent truncation":   {func(m *metrics.Metrics) { m.TruncatedTokens = 1 }, DoNotShip},
	} {
		guard := contender("guard", 10, 0, c.harm, func(m *metrics.Metrics) { m.EarlyStops = 100 })
		guard.Guard = true
		if v := decide(guard); v.Kind != c.want || v.Guard.Kind != c.want {
			t.Errorf("%s: %+v", name, v.Guard)
		}
	}
}

func TestWeighingAChange(t *testing.T) {
	// saving has a cost of 10 in each session, less the given savings in the first ones.
	saving := func(savings ...float64) []Score {
		scores := alike(10, 5)
		for i, saved := range savings {
			scores[i].Cost -= saved
		}
		return scores
	}
	quits := alike(5, 5)
	quits[0].Served--
	for name, c := range map[string]struct {
		after  []Score
		kind   Kind
		reason Reason
	}{
		"a tenth in every session": {alike(9, 5), Change, CostsLess},
		"and more lost context":    {alike(9, 8), Trade, CostsLess},
		"half, but a call is lost": {quits, Keep, NewFaults},
		"under 1%":                 {alike(9.95, 5), Keep, NoSaving},
		"in two sessions":          {saving(9, 9), Keep, FewSessions},
		"in sessions that differ":  {saving(9, 9, 9, 9, -9, -9), Keep, WithinNoise},
	} {
		v := Weigh(Basis{}, Row{Policy: "current"}, Row{Policy: "changed"}, alike(10, 5), c.after)
		if v.Kind != c.kind || v.Reason != c.reason || (v.Best.Policy == "current") != (c.kind == Keep) {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestARareOverflowDoesNotHideALowerCost(t *testing.T) {
	overflowing := func(n int) *Contender { return contender("cheap", 10, 5, func(m *metrics.Metrics) { m.Overflows = n }) }
	// One in 10,000 calls has an interval from 0.03 to 5.6 in 10,000, which holds the rare rate of 5.
	v := decide(overflowing(1), contender("dear", 12, 5))
	if v.Kind != Trade || v.Reason != FewerFaults || !slices.Equal(names(v.Chosen()), []string{"dear", "cheap"}) {
		t.Errorf("%+v", v)
	}
	// The interval of 11 starts at 5.5.
	if v := decide(overflowing(11), contender("dear", 12, 5)); v.Kind != Wins || v.Best.Policy != "dear" {
		t.Errorf("%+v", v)
	}
	if v := decide(overflowing(1), contender("as cheap", 10.05, 5)); v.Kind != Wins || v.Best.Policy != "as cheap" {
		t.Errorf("%+v", v)
	}
}

func TestNoneWinsWhereOnlyANeedlessCompactionWasMade(t *testing.T) {
	idle := contender("never acts", 10, 0)
	for _, m := range append(idle.Sessions, idle.Total) {
		m.Acted, m.Compactions = 0, 0
	}
	if v := decide(idle, contender("acts in a pause", 10.01, 0)); v.Kind != Untested {
		t.Errorf("%+v", v)
	}
}

func TestALeadThatMayBeChanceIsNoWin(t *testing.T) {
	// Both rivals cost $200 more than $1,000. One session alone gives an interval of $200 ± $397, and all of them one of $200 ± 0.
	unlucky := contender("dear once", 10, 5, func(m *metrics.Metrics) { m.CostUSD, m.TotalUSD = 210, 210 })
	if v := decide(contender("cheap", 10, 5), unlucky); v.Kind != Unclear || v.Best.Policy != "cheap" || !v.Cautions.Has(NotSignificant) {
		t.Errorf("%+v", v)
	}
	if v := decide(contender("cheap", 10, 5), contender("always dear", 12, 5)); v.Kind != Wins {
		t.Errorf("%+v", v)
	}
}
