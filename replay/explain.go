package replay

import (
	"context"
	"errors"

	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Decision is what a policy did about a call before it first sent it.
type Decision string

// The decisions.
const (
	Send    Decision = "send"
	Clip    Decision = "clip"
	Compact Decision = "compact"
	Stop    Decision = "stop"
)

// Step is the account of one call: what the provider saw, and what the policy believed and did.
// Of a Player it has only the first.
type Step struct {
	routed.CallScore
	// Estimate is the policy's belief of Size.
	Estimate int `json:"estimate"`
	// Threshold is the estimate at which the policy would act, or 0 if it did not check or has none.
	Threshold int      `json:"threshold"`
	Decision  Decision `json:"decision"`
	Reason    string   `json:"reason"`
	// Events are the policy's own, in words.
	Events []string `json:"events,omitempty"`
	// End is set if no request was accepted.
	End End `json:"end,omitempty"`

	events []policies.Event
}

// noteRequest takes down the call's first request.
func (s *Step) noteRequest(request *policies.Request) {
	if s.Decision == "" {
		s.Decision = Send
		s.Estimate = request.Estimate
	}
	s.Reason = request.Reason
	s.Threshold = threshold(request.Threshold)
}

func threshold(tokens int) int {
	if tokens >= policies.Never {
		return 0
	}
	return max(1, tokens)
}

func (s *Step) noteEvent(e policies.Event) {
	s.events = append(s.events, e)
	if e.Reactive || e.Kind != policies.Compacted && e.Kind != policies.Stopped {
		return
	}
	if s.Decision == "" {
		s.Estimate = e.Before
	}
	switch stop, stopped := errors.AsType[*policies.StopError](e.Err); {
	case stopped:
		s.Decision = Stop
		s.Reason = e.Reason
		s.Threshold = stop.Window - stop.Reserve + 1
	case e.Folded > 0:
		s.Decision = Compact
	default:
		s.Decision = Clip
	}
}

// Explanation is one session under one policy, call by call.
type Explanation struct {
	Setup
	Session SessionInfo  `json:"session"`
	Score   SessionScore `json:"score"`
	// Steps ends with the call at which the session did.
	Steps []Step `json:"steps"`
	// Warnings are those that Run gives of the session on the route.
	Warnings []string `json:"warnings,omitempty"`
}

// Explain replays sessions as Run does, and returns the account of every call.
// There is one Explanation for each route, policy and session, in that order.
func Explain(ctx context.Context, sessions []*session.Session, options Options) ([]Explanation, error) {
	variants, err := options.grid()
	if err != nil {
		return nil, err
	}
	p, err := Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	progress := options.progress(variants, len(p.recordings))
	var all []Explanation
	for i := range variants {
		v := &variants[i]
		bench, err := p.On(ctx, v.spec)
		if err != nil {
			return nil, err
		}
		n := len(bench.sessions)
		explanations := make([]Explanation, len(v.contenders)*n)
		err = bench.each(ctx, options.Workers, n, len(v.contenders), func(s, c int) (err error) {
			defer progress()
			e := &explanations[c*n+s]
			*e = Explanation{Setup: v.contenders[c].setup(v), Session: p.recordings[s].info, Warnings: bench.sessionWarnings(p, s)}
			e.Score, err = play(ctx, bench.sessions[s], &v.contenders[c], e.add)
			return err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, explanations...)
	}
	return all, nil
}

func (e *Explanation) add(step Step) {
	for _, event := range step.events {
		step.Events = append(step.Events, event.String())
	}
	e.Steps = append(e.Steps, step)
}

// sessionWarnings are the warnings of one session alone.
func (b *Bench) sessionWarnings(p *Prepared, i int) []string {
	alone := &Prepared{recordings: p.recordings[i : i+1]}
	onRoute := &Bench{sessions: b.sessions[i : i+1]}
	return append(alone.Provenance().Warnings, onRoute.Warnings()...)
}
