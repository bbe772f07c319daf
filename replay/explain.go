package replay

import (
	"context"
	"slices"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/regression"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Step is the account of one call: what the provider saw, and what the policy believed and did.
type Step = bench.Step

// Explanation is one session under one policy, call by call.
type Explanation struct {
	Setup
	Session SessionInfo  `json:"session"`
	Score   SessionScore `json:"score"`
	// Steps ends with the call at which the session did.
	Steps []Step `json:"steps"`
	// Baseline is what differs from a baseline, once gate.Explain has filled it in.
	Baseline *regression.Session `json:"baseline,omitempty"`
	// Warnings are those that Run gives of the session on the route, and WarningCodes names the kind of each.
	Warnings     []string `json:"warnings,omitempty"`
	WarningCodes []string `json:"warning_codes,omitempty"`
}

// Explain replays sessions as Run does, and returns the account of every call.
// There is one Explanation for each route, policy and session, in that order. With an error come those that have any call.
func Explain(ctx context.Context, sessions []*session.Session, options Options) ([]Explanation, error) {
	var all []Explanation
	_, err := options.eachRoute(ctx, sessions, func(run *routeRun) error {
		first, n := len(all), len(run.bench.Sessions)
		all = append(all, make([]Explanation, len(run.contenders)*n)...)
		return bench.Each(ctx, run.workers, n, len(run.contenders), func(s, c int) (err error) {
			defer run.played()
			e := &all[first+c*n+s]
			e.Setup, e.Session = run.outcomes[c].Setup, run.prepared.Inputs[s].Info
			alone := bench.Bench{Sessions: run.bench.Sessions[s : s+1]}
			p := run.prepared.Only([]int{s}).Provenance()
			alone.Warn(&p)
			e.Warnings, e.WarningCodes = p.Warnings, p.WarningCodes
			e.Score, err = run.bench.Play(ctx, &run.contenders[c], s, func(step Step) { e.Steps = append(e.Steps, step.Worded()) })
			return err
		})
	})
	if err != nil {
		return slices.DeleteFunc(all, func(e Explanation) bool { return len(e.Steps) == 0 || e.Score.ID == "" }), err
	}
	return all, nil
}
