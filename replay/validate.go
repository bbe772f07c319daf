package replay

import (
	"context"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/validation"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Validation holds the simulator, the estimators and the presets against what was recorded.
type Validation struct {
	Schema  int       `json:"schema"`
	Tool    string    `json:"tool"`
	Catalog string    `json:"catalog"`
	Total   bench.Fit `json:"total"`
	// Families splits Total by the first word of a session's main model, such as claude or gpt.
	Families   []validation.FamilyFit      `json:"families"`
	Sessions   []bench.SessionFit          `json:"sessions"`
	Estimators []validation.EstimatorError `json:"estimators"`
	// Effects is what the recorded compactions cost, as far as the logs show it.
	Effects []validation.Effect `json:"compaction_effects"`
	// Presets has an entry for each automatic compaction in the log of an agent that has a preset.
	Presets []validation.PresetFit `json:"presets"`
	// Skipped is the input that was left out or repaired, where the command line read it.
	Skipped []session.Skip `json:"skipped,omitempty"`
	// Warnings are those that Run gives on the recorded route, and WarningCodes names the kind of each.
	Warnings     []string `json:"warnings,omitempty"`
	WarningCodes []string `json:"warning_codes,omitempty"`
}

// Validate replays each session as it was recorded. Sessions that were read with
// transcript.Options.CountTokens also show the error of the tiktoken estimator.
func Validate(ctx context.Context, sessions []*session.Session) (*Validation, error) {
	prepared, err := bench.Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	recorded, err := prepared.On(ctx, simulator.Spec{})
	if err != nil {
		return nil, err
	}
	p := prepared.Provenance()
	recorded.Warn(&p)
	v := &Validation{
		Schema: p.Schema, Tool: p.Tool, Catalog: p.Catalog, Total: p.Fit, Families: validation.Families(prepared.Inputs),
		Estimators: []validation.EstimatorError{}, Presets: []validation.PresetFit{}, Warnings: p.Warnings, WarningCodes: p.WarningCodes,
	}
	var recordings []*routed.Recording
	for _, input := range prepared.Inputs {
		recordings, v.Sessions = append(recordings, input.Recording), append(v.Sessions, input.Fit)
	}
	// The effects have a job of their own, beside those of the sessions.
	presets := make([][]validation.PresetFit, len(recordings))
	err = pool.Run(ctx, 1+len(presets), func(job int) (err error) {
		if job == 0 {
			v.Effects = validation.Effects(recordings)
			return nil
		}
		presets[job-1], err = validation.Presets(ctx, recorded.Sessions[job-1])
		return err
	})
	if err != nil {
		return nil, err
	}
	v.Presets = append(v.Presets, slices.Concat(presets...)...)
	for _, method := range estimator.Methods() {
		if method == estimator.Exact {
			continue
		}
		e, err := validation.Estimator(ctx, recordings, method)
		if err != nil {
			return nil, err
		}
		if e.Calls > 0 {
			v.Estimators = append(v.Estimators, e)
		}
	}
	return v, nil
}
