package tune

import (
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/internal/judge"
)

func TestASettingWithFaultsThatTheReferenceLacksIsNeverPutForward(t *testing.T) {
	// The only setting is the best on the table, so nothing but the reference shows that its overflows can be avoided.
	faulty := slices.Repeat(sessions{{TotalUSD: 5, LostContext: 5, Overflows: 1}}, 6)
	if route := judged(t, nil, faulty); !route.Keep || route.Cheaper != nil {
		t.Errorf("recommended %s, cheaper %v", route.Recommended.Policy, route.Cheaper)
	}
	if route := judged(t, map[string]float64{"overflows": 6}, faulty); route.Keep {
		t.Errorf("a limit allows those overflows, and the verdict is %+v", route.verdict)
	}
}

func TestDroppedTokensNeverPassForLostContext(t *testing.T) {
	route := judged(t, map[string]float64{"dropped_tokens": 1800}, blind(5, 300))
	if d := route.verdict.Difference(judge.FromCurrent); route.Keep || d.Loss.Sessions != 0 || d.Cost.Change != -30 ||
		!route.verdict.Cautions.Has(judge.LossUnknown) {
		t.Errorf("%+v", route.verdict)
	}
}
