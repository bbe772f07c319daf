package tune

import (
	"encoding/json"

	"github.com/ctxbench/ctxbench/internal/judge"
)

// retiredAnswers and retiredSaving are figures that only results of 843d0c0 and f9d4540 have.
// Nothing reads them. They are carried so that such a result loses nothing when it is written again.
type (
	retiredAnswers struct {
		Remedies     json.RawMessage `json:"remedies,omitempty"`
		SafeRatios   json.RawMessage `json:"safe_ratios,omitempty"`
		SafeRatiosAt json.RawMessage `json:"safe_ratios_at,omitempty"`
		Headroom     json.RawMessage `json:"headroom,omitempty"`
	}
	retiredSaving struct {
		FrontierSaving json.RawMessage `json:"frontier_saving,omitempty"`
	}
)

// migrate gives a result of those releases its verdicts. They have no code for the reason, so the stored sentence stands.
func (r *Result) migrate() {
	if len(r.Verdicts) > 0 {
		return
	}
	for i := range r.Routes {
		route := &r.Routes[i]
		basis := judge.BasisOf(&route.Reference.Metrics)
		if route.Currency == judge.UncachedTokens {
			basis.Cost = judge.UncachedTokens
		}
		verdict := route.verdict(basis)
		// 843d0c0 modelled no effects of a compaction. It counted loss in context misses, and gave only one answer.
		if route.Reference.CallsWithoutEffects > 0 {
			verdict.Cautions = append(verdict.Cautions, judge.Caution{Code: judge.RivalNotSought})
			for s := range route.Savings {
				route.Savings[s].ExtraLoss = float64(route.Savings[s].ExtraMisses)
			}
		}
		r.Verdicts = append(r.Verdicts, verdict)
	}
}
