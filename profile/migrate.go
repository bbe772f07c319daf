package profile

import (
	"github.com/ctxbench/ctxbench/internal/judge"
)

// migrate gives a profile that was saved before there were verdicts one for each of its changes. Such
// a profile also lists savings that too few sessions show. It keeps them, with the verdict Keep.
func (p *Profile) migrate() {
	if p.Verdict != nil {
		return
	}
	basis, current := judge.Basis{Cost: "total_usd", Loss: "lost_context"}, judge.Row{Policy: "current", Index: -1}
	for _, c := range p.Changes {
		// The interval is of a share of the bill, so the bill stands for the cost before the change.
		paired := judge.Paired{
			Cost: judge.Difference{Before: p.CostUSD, After: p.CostUSD - c.SavingUSD, Change: -c.SavingUSD, Sessions: c.Sessions, Changed: c.Changed},
			Wait: judge.Difference{Change: c.WaitSeconds},
		}
		if c.Interval != nil {
			paired.Cost.ShareInterval = &judge.Interval{Low: -c.Interval.High, High: -c.Interval.Low}
		}
		if c.LostContext != nil {
			paired.Loss = judge.Difference{Change: *c.LostContext, Sessions: c.Sessions}
		}
		p.Verdict = append(p.Verdict, judge.WeighTotals(basis, current, judge.Row{Policy: c.Setting, Index: -1}, paired))
	}
}
