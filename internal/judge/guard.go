package judge

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Guard is the verdict on a guard: a policy that stops sessions which do not fit, and never compacts them.
type Guard struct {
	// Kind is Ship, DoNotShip or Untested. It is about Best, the one of the Settings that harms fewest calls.
	Kind     Kind  `json:"kind"`
	Best     Row   `json:"best"`
	Settings []Row `json:"settings"`
	// HarmedCalls counts each call that a false stop threw away, and each with another fault.
	HarmedCalls int `json:"harmed_calls"`
	// Acted counts the sessions in which it had to act.
	Acted    int      `json:"sessions_acted"`
	Cautions Cautions `json:"cautions,omitempty"`
}

// OnlyGuards reports whether the run asks nothing but how a guard fares. Cost says nothing then, as each setting ends other sessions.
func (v *Verdict) OnlyGuards() bool { return v.Guard != nil && len(v.Guard.Settings) == len(v.Ranking) }

func isGuard(c *Contender) bool { return c.Guard || c.Total.EarlyStops > 0 && c.Total.Compactions == 0 }

// harmedCalls counts a call once, even if it is rejected on every retry.
func harmedCalls(m *metrics.Metrics) int {
	return max(0, FaultCount(m)-m.Retries) + max(0, m.CallsLostEarly-m.FalseStops)
}

func judgeGuard(settings []*Contender) *Guard {
	best := slices.MinFunc(settings, func(a, b *Contender) int { return cmp.Compare(harmedCalls(a.Total), harmedCalls(b.Total)) })
	g := &Guard{Kind: DoNotShip, Best: best.Row, Settings: rowsOf(settings), HarmedCalls: harmedCalls(best.Total), Acted: actedIn(best.scores)}
	g.Cautions.addIf(g.Acted < MinSessions, Caution{Code: TooFewSessions})
	switch stops := best.Total.EarlyStops; {
	case g.Acted == 0:
		g.Kind = Untested
	case !best.total.Truncated && stops > 0 && float64(g.HarmedCalls) <= mostGuardHarm*float64(stops):
		g.Kind = Ship
	}
	return g
}
