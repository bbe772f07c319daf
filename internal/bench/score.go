package bench

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// End is how a session ended.
type End string

// The ends.
const (
	Completed End = "completed"
	Stopped   End = "stopped"
	FalseStop End = "false_stop"
	Failed    End = "failed"
)

// SessionScore is the score of one session.
type SessionScore struct {
	ID  string `json:"id"`
	End End    `json:"end"`
	// Trigger is the mean estimate at which the policy would act on the session's main model, or 0 if it has none.
	// If its settings state no trigger, it is the mean size at which it did compact, weighted by what that freed.
	Trigger int `json:"trigger,omitempty"`
	// Findings says what went wrong, and the likely causes. Cuts lists the first few compactions.
	Findings finding.List  `json:"findings,omitempty"`
	Cuts     []finding.Cut `json:"first_compactions,omitempty"`
	// Proxy is set for a session whose text was played through a proxy, or beside one.
	Proxy *routed.ProxyScore `json:"proxy,omitempty"`
	// Filter is set in a row that has one.
	Filter          *FilterScore `json:"filtered,omitempty"`
	metrics.Metrics `json:"-"`
}

// finishScore ends a playing.
func finishScore(id string, end End, scorer *routed.Scorer) SessionScore {
	m := scorer.Finish()
	score := SessionScore{ID: id, End: end, Findings: scorer.Findings, Cuts: scorer.Cuts, Metrics: m}
	if scorer.Proxy != nil {
		score.Proxy = new(scorer.Proxy.Score)
	}
	return score
}

// MetricsOf lists the metrics of some sessions, as the judge takes them.
func MetricsOf(sessions []SessionScore) []*metrics.Metrics {
	all := make([]*metrics.Metrics, len(sessions))
	for s := range sessions {
		all[s] = &sessions[s].Metrics
	}
	return all
}

type plainScore SessionScore

// MarshalJSON writes the metrics beside the other members, leaving out minor ones that are 0.
func (s SessionScore) MarshalJSON() ([]byte, error) {
	return s.MarshalBrief(plainScore(s))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *SessionScore) UnmarshalJSON(data []byte) error {
	return metrics.Unmarshal(data, &s.Metrics, (*plainScore)(s))
}

// MostDifferent orders the indexes of sessions by how much the scores of some contenders differ
// on them: in calls served, then in 400s and compactions, then in cost, then by length.
func MostDifferent(contenders [][]SessionScore) []int {
	keys := make([][4]float64, len(contenders[0]))
	order := make([]int, len(keys))
	for s := range keys {
		order[s] = s
		gap := func(value func(*metrics.Metrics) float64) float64 {
			low := value(&contenders[0][s].Metrics)
			high := low
			for _, scores := range contenders {
				v := value(&scores[s].Metrics)
				low, high = min(low, v), max(high, v)
			}
			return high - low
		}
		keys[s] = [4]float64{
			gap(func(m *metrics.Metrics) float64 { return float64(m.Served) }),
			gap(func(m *metrics.Metrics) float64 { return float64(m.Overflows + m.Compactions) }),
			gap(func(m *metrics.Metrics) float64 { return m.CostUSD }),
			float64(contenders[0][s].Calls),
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(slices.Compare(keys[b][:], keys[a][:]), cmp.Compare(a, b)) })
	return order
}
