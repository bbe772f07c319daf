// Package validation holds the estimators, the presets and the modelled effects of compaction against what was recorded.
package validation

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/stats"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// FamilyFit is the Fit of one family of models.
type FamilyFit struct {
	Family string `json:"family"`
	bench.Fit
}

// Families splits the simulator's fit by the first word of a session's main model.
func Families(inputs []*bench.Input) []FamilyFit {
	familyOf := func(input *bench.Input) string { return strings.Split(input.Info.Model, "-")[0] }
	fits := lists.Map(lists.Group(inputs, familyOf), func(same []*bench.Input) FamilyFit {
		fit := FamilyFit{Family: familyOf(same[0])}
		for _, input := range same {
			fit.Add(&input.Fit.Fit)
		}
		fit.Finish()
		return fit
	})
	slices.SortFunc(fits, func(a, b FamilyFit) int { return cmp.Compare(a.Family, b.Family) })
	return fits
}

// EstimatorError is how far an estimator was from the recorded prompts, in tokens.
type EstimatorError struct {
	Estimator string `json:"estimator"`
	Calls     int    `json:"calls"`
	// Median, P95 and P99 are of the error's size, in either direction.
	Median int `json:"median"`
	P95    int `json:"p95"`
	P99    int `json:"p99"`
	// Mean has a sign: below 0 the estimator runs low. Under is the share of calls on which it did.
	Mean  int     `json:"mean"`
	Under float64 `json:"under"`
}

// Estimator watches an estimator under a policy that never acts, on a provider with no limit.
// It leaves out calls whose size was not recorded: those with no usage, and the first after a compaction.
func Estimator(ctx context.Context, recordings []*routed.Recording, method estimator.Method) (EstimatorError, error) {
	policy := &policies.Policy{Estimator: estimator.Estimator{Method: method}}
	errs := make([][]float64, len(recordings))
	err := pool.Run(ctx, len(recordings), func(i int) error {
		r := recordings[i]
		if !r.Has.Usage || !r.Has.Text || method == estimator.Tiktoken && !r.Has.Tokens {
			return nil
		}
		_, err := bench.PlayPolicy(ctx, r.Unlimited(), policy, func(step bench.Step) {
			if call := step.Call - 1; r.Calls[call].Usage.Prompt > 0 && !r.FollowsCompaction(call) {
				errs[i] = append(errs[i], float64(step.Estimate-step.Size))
			}
		})
		return err
	})
	all := slices.Concat(errs...)
	if err != nil || len(all) == 0 {
		return EstimatorError{}, err
	}
	sum, under := 0.0, 0
	for i, e := range all {
		sum += e
		if e < 0 {
			under++
		}
		all[i] = math.Abs(e)
	}
	n, q := float64(len(all)), stats.Quantiles(all, 0.5, 0.95, 0.99)
	return EstimatorError{
		Estimator: method.String(), Calls: len(all), Median: int(q[0]), P95: int(q[1]), P99: int(q[2]),
		Mean: int(math.Round(sum / n)), Under: metrics.Millionths(float64(under) / n),
	}, nil
}
