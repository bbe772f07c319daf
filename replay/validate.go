package replay

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/stats"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Validation holds the simulator, the estimators and the presets against what was recorded.
type Validation struct {
	Schema  int    `json:"schema"`
	Tool    string `json:"tool"`
	Catalog string `json:"catalog"`
	Total   Fit    `json:"total"`
	// Families splits Total by the first word of a session's main model, such as claude or gpt.
	Families   []FamilyFit      `json:"families"`
	Sessions   []SessionFit     `json:"sessions"`
	Estimators []EstimatorError `json:"estimators"`
	// Effects is what the recorded compactions cost, as far as the logs show it.
	Effects []Effect `json:"compaction_effects"`
	// Presets has an entry for each automatic compaction in the log of an agent that has a preset.
	Presets []PresetFit `json:"presets"`
	// Skipped is the input that was left out or repaired, where the command line read it.
	Skipped []session.Skip `json:"skipped,omitempty"`
	// Warnings are those that Run gives on the recorded route.
	Warnings []string `json:"warnings,omitempty"`
}

// FamilyFit is the Fit of one family of models.
type FamilyFit struct {
	Family string `json:"family"`
	Fit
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

// Validate replays each session as it was recorded. Sessions that were read with
// transcript.Options.CountTokens also show the error of the tiktoken estimator.
func Validate(ctx context.Context, sessions []*session.Session) (*Validation, error) {
	prepared, err := Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	bench, err := prepared.On(ctx, simulator.Spec{})
	if err != nil {
		return nil, err
	}
	p, recordings := prepared.Provenance(), prepared.recordings
	v := &Validation{
		Schema: p.Schema, Tool: p.Tool, Catalog: p.Catalog, Total: p.Fit, Estimators: []EstimatorError{}, Presets: []PresetFit{},
		Effects: measureEffects(recordings), Warnings: append(p.Warnings, bench.Warnings()...),
	}
	families := map[string]*Fit{}
	for _, r := range recordings {
		v.Sessions = append(v.Sessions, r.fit)
		family, _, _ := strings.Cut(r.info.Model, "-")
		if families[family] == nil {
			families[family] = &Fit{}
		}
		families[family].add(&r.fit.Fit)
		presets, err := r.presetFits(ctx)
		if err != nil {
			return nil, err
		}
		v.Presets = append(v.Presets, presets...)
	}
	for _, family := range slices.Sorted(maps.Keys(families)) {
		families[family].settle()
		v.Families = append(v.Families, FamilyFit{family, *families[family]})
	}
	for _, method := range estimator.Methods() {
		if method == estimator.Exact {
			continue
		}
		e, err := estimatorError(ctx, recordings, method)
		if err != nil {
			return nil, err
		}
		if e.Calls > 0 {
			v.Estimators = append(v.Estimators, e)
		}
	}
	return v, nil
}

// estimatorError watches an estimator under a policy that never acts, on a provider with no limit.
// It leaves out calls whose size was not recorded: those with no usage, and the first after a compaction.
func estimatorError(ctx context.Context, recordings []*recording, method estimator.Method) (EstimatorError, error) {
	policy := &policies.Policy{Estimator: estimator.Estimator{Method: method}}
	errs := make([][]float64, len(recordings))
	err := pool.Run(ctx, len(recordings), func(i int) error {
		r := recordings[i]
		if !r.Has.Usage || !r.Has.Text || method == estimator.Tiktoken && !r.Has.Tokens {
			return nil
		}
		_, err := playPolicy(ctx, r.Unlimited(), policy, func(step Step) {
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
