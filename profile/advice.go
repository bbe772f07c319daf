package profile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/tune"
)

// Change is an answer of the Advice, as a share of the whole bill.
type Change struct {
	// About is the name of the answer, and Setting is what it adds to the spec of the agent's preset.
	About   string `json:"change"`
	Setting string `json:"setting"`
	// Caveat is a harm that the replay cannot see. Only a profile of an earlier release has one.
	Caveat string `json:"caveat,omitempty"`
	// Formats names the agent in which it is made. Sessions counts that agent's, and Changed those whose cost it changes.
	Formats  []string `json:"formats"`
	Sessions int      `json:"sessions"`
	Changed  int      `json:"changed_sessions"`
	// SavingUSD is in total_usd. Saving is its share of the recorded bill.
	SavingUSD float64         `json:"saving_usd"`
	Saving    float64         `json:"saving"`
	Interval  *judge.Interval `json:"saving_interval"`
	// LostContext and WaitSeconds are what it adds. LostContext is nil where the logs cannot show it.
	LostContext *float64 `json:"added_lost_context"`
	WaitSeconds float64  `json:"added_wait_seconds"`
}

// advise takes the answers and the verdicts of tune's search as they are.
func (p *Profile) advise(ctx context.Context, prepared *bench.Prepared, options *Options) error {
	search := tune.Options{Progress: options.Progress}
	if options.Window > 0 {
		search.Windows = []int{options.Window}
	}
	result, err := tune.Advise(ctx, prepared, search)
	if err != nil {
		return err
	}
	p.Advice, p.Verdict = result.Advice, append(p.Verdict, result.Verdicts...)
	p.Untried = len(p.Sessions)
	for i := range p.Advice {
		advice, route := &p.Advice[i], &result.Routes[i]
		p.Tried += len(route.Candidates) - 1 // one is the agent as it is
		p.Untried -= advice.Sessions
		for _, sessions := range advice.Unfitted {
			p.Untried += sessions
		}
		for _, answer := range advice.Answers {
			if answer.SavingUSD > 0 && p.CostUSD > 0 {
				p.Changes = append(p.Changes, change(advice, &answer, route, p.CostUSD))
			}
		}
	}
	slices.SortStableFunc(p.Changes, func(a, b Change) int { return cmp.Compare(b.SavingUSD, a.SavingUSD) })
	return nil
}

func change(advice *tune.AgentAdvice, answer *tune.Answer, route *tune.Route, billUSD float64) Change {
	settings := lists.Map(slices.Sorted(maps.Keys(answer.Values)), func(key string) string { return key + "=" + answer.Values[key] })
	scale := advice.CurrentUSD / billUSD
	c := Change{
		About: answer.Name, Setting: strings.Join(settings, ","), Formats: []string{advice.Agent}, Sessions: advice.Sessions, Changed: answer.Changed,
		SavingUSD: answer.SavingUSD, Saving: metrics.Millionths(answer.SavingUSD / billUSD),
		Interval: (&judge.Interval{Low: answer.Interval.Low * scale, High: answer.Interval.High * scale}).Rounded(),
	}
	if i := slices.IndexFunc(route.Candidates, func(c tune.Candidate) bool { return maps.Equal(c.Swept, answer.Values) }); i >= 0 {
		c.WaitSeconds = metrics.Millionths(route.Candidates[i].WaitSeconds - route.Reference.WaitSeconds)
		if answer.LostContext != nil {
			c.LostContext = new(metrics.Millionths(route.Candidates[i].LostContext - route.Reference.LostContext))
		}
	}
	return c
}
