package validation

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// PresetFit holds one recorded compaction against the agent's own preset.
// The preset starts from the recorded prompt after the compaction before, so that errors do not add up.
type PresetFit struct {
	ID     string `json:"id"`
	File   string `json:"file"`
	Preset string `json:"preset"`
	// Spec is the preset with the settings of the agent's Version. Guessed is set
	// if the log states none: Spec is then that of the release which comes closest.
	Spec    string `json:"spec"`
	Version string `json:"version,omitempty"`
	Guessed bool   `json:"guessed,omitempty"`
	// Window is the one that the agent is taken to have had.
	Window int `json:"window"`
	// RecordedCall and PresetCall are the first calls after each compaction, from 1.
	// PresetCall is 0 if the preset did not compact before the session ended.
	RecordedCall int `json:"recorded_call"`
	PresetCall   int `json:"preset_call"`
	// RecordedBefore and PresetBefore are the last prompts before it, and RecordedNext and PresetNext the first after.
	RecordedBefore int `json:"recorded_before"`
	PresetBefore   int `json:"preset_before"`
	RecordedNext   int `json:"recorded_next"`
	PresetNext     int `json:"preset_next"`
}

// Presets holds the log's automatic summaries against the release that wrote it.
// Where several may have, it takes the one that comes closest, and says that this is a guess.
// recorded is the session on its own models.
func Presets(ctx context.Context, recorded *routed.Session) ([]PresetFit, error) {
	r := recorded.Recording
	agent, candidates := agents.Of(r.Format, r.AgentVersion)
	// A fit resumes from a recorded prompt as if it were one message, which would mislead a preset that counts them.
	if !r.Has.Usage || agent == nil || agent.CountsMessages || len(r.Compactions) == 0 {
		return nil, nil
	}
	var best []PresetFit
	for _, candidate := range slices.Backward(candidates) { // so that a tie goes to the newer
		fits, err := fitsOf(ctx, recorded, candidate)
		if err != nil {
			return nil, err
		}
		if best == nil || callsOff(fits) < callsOff(best) {
			best = fits
		}
	}
	for i := range best {
		best[i].Guessed = len(candidates) > 1
	}
	return best, nil
}

func callsOff(fits []PresetFit) (calls int) {
	for _, fit := range fits {
		if fit.PresetCall == 0 {
			calls += lateCalls
		} else {
			calls += max(fit.PresetCall-fit.RecordedCall, fit.RecordedCall-fit.PresetCall)
		}
	}
	return calls
}

func fitsOf(ctx context.Context, recorded *routed.Session, spec string) ([]PresetFit, error) {
	r := recorded.Recording
	policy, err := policies.Parse(spec)
	if err != nil {
		return nil, err
	}
	var fits []PresetFit
	from := 0
	for _, c := range r.Compactions {
		start := from
		from = c.Call
		if c.Manual || !c.Summarizes() || c.Call <= start || c.Call >= len(r.Calls) || r.Calls[start].Usage.Prompt == 0 {
			continue
		}
		fit := PresetFit{
			ID: r.ID, File: filepath.Base(r.File), Preset: policy.Name, Spec: spec, Version: r.AgentVersion,
			Window: recorded.Route(c.Call - 1).Capacity(), RecordedCall: c.Call + 1,
			RecordedBefore: r.Calls[c.Call-1].Usage.Prompt, RecordedNext: r.Calls[c.Call].Usage.Prompt,
		}
		if err := findFirstFold(ctx, r, policy, start, &fit); err != nil {
			return nil, err
		}
		fits = append(fits, fit)
	}
	return fits, nil
}

// findFirstFold replays from a call on, and fills in where the policy first folds.
func findFirstFold(ctx context.Context, r *routed.Recording, policy *policies.Policy, start int, fit *PresetFit) error {
	end := min(len(r.Calls), 2*fit.RecordedCall-start+lateCalls)
	rest, err := routed.New(resume(r, start, end), simulator.Spec{Window: fit.Window})
	if err != nil {
		return err
	}
	last := 0
	_, err = bench.PlayPolicy(ctx, rest, policy, func(step bench.Step) {
		if fit.PresetCall == 0 && step.Folded() {
			fit.PresetCall = start + step.Call
			fit.PresetBefore = last
			fit.PresetNext = step.Sent
		}
		last = step.Sent
	})
	return err
}

// lateCalls is how long past twice the recorded stretch a preset is given to compact.
const lateCalls = 200

// resume is the session's calls from first up to end, opening with the prompt that was recorded at the first.
func resume(r *routed.Recording, first, end int) *session.Session {
	s := *r.Session
	s.Side = nil
	s.Compactions, s.Calls = nil, slices.Clone(r.Calls[first:end])
	s.Has.Needs, s.Has.Edits = false, false
	offset := 0
	if first > 0 {
		opening := resumedHistory(r, first)
		offset = s.Calls[0].Messages - len(opening)
		s.Messages = slices.Concat(opening, r.Messages[s.Calls[0].Messages:min(len(r.Messages), s.Calls[len(s.Calls)-1].Messages+1)])
		s.Calls[0].Shrink = 0
	}
	for i := range s.Calls {
		call := &s.Calls[i]
		call.Messages, call.At = call.Messages-offset, call.At-r.Calls[first].At
		call.Needs, call.Edits = nil, nil
	}
	return &s
}

// resumedHistory stands for the recorded prompt of the first call after a compaction. What the agent keeps through
// a summary stays apart, as far as the prompt has room, since its preset keeps that again: the instructions that
// open the session, and then the user's messages, newest first. The rest is one block.
func resumedHistory(r *routed.Recording, call int) []session.Message {
	left := max(0, r.Calls[call].Usage.Prompt-r.Prefix.Size)
	var opening, users []session.Message
	keep := func(kept *[]session.Message, m session.Message) {
		if r.Traits.SummaryKeepsUsers && m.Size <= left {
			*kept = append(*kept, m)
			left -= m.Size
		}
	}
	history := r.Messages[:r.Calls[call].Messages]
	for i := 0; i < len(history) && history[i].Role == estimator.System; i++ {
		keep(&opening, history[i])
	}
	for _, m := range slices.Backward(history) {
		if m.Role == estimator.User {
			keep(&users, m)
		}
	}
	slices.Reverse(users)
	rest := session.Message{Measure: estimator.Measure{Role: estimator.Assistant, Bytes: 4 * left}, Size: left}
	return append(slices.Concat(opening, users), rest)
}
