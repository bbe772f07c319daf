package judge

import (
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

// rereading is a contender whose ten sessions each cost about so much, lose so much context and force so many re-reads.
func rereading(name string, usd, lost float64, forced int) *Contender {
	c := &Contender{Row: Row{Policy: name}, Total: &metrics.Metrics{}}
	for s := range 10 {
		m := &metrics.Metrics{Sessions: 1, Acted: 1, Calls: 100, Served: 100, TotalUSD: usd + float64(s)/100, LostContext: lost, ForcedRereads: forced}
		m.CostUSD = m.TotalUSD
		c.Sessions = append(c.Sessions, m)
		c.Total.Add(m)
	}
	return c
}

func TestASavingThatForcesRereadsIsATrade(t *testing.T) {
	careful := rereading("careful", 10, 5, 1)
	for _, cheap := range []*Contender{rereading("as much lost", 8, 5, 4), rereading("a list of names", 8, 0, 4)} {
		if v := Decide(Contest{Contenders: []*Contender{careful, cheap}}); v.Kind != Trade {
			t.Errorf("%s: the verdict is %s", cheap.Policy, v.Kind)
		}
		before, after := slices.Clone(careful.scores), slices.Clone(cheap.scores)
		if v := Weigh(BasisOf(), careful.Row, cheap.Row, before, after); v.Kind != Trade || LosesNoMore(before, after) {
			t.Errorf("%s: as a change it is %s, and loses no more: %t", cheap.Policy, v.Kind, LosesNoMore(before, after))
		}
	}
	if v := Decide(Contest{Contenders: []*Contender{careful, rereading("cheap", 8, 5, 1)}}); v.Kind != Wins || v.Best.Policy != "cheap" {
		t.Errorf("with as many re-reads, the verdict is %s for %s", v.Kind, v.Best.Policy)
	}
}
