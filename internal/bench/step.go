package bench

import (
	"errors"
	"slices"

	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies"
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
// Of a real agent it has only the first.
type Step struct {
	routed.CallScore
	// Estimate is the policy's belief of Size.
	Estimate int `json:"estimate"`
	// Threshold is the estimate at which the policy would act, or 0 if it did not check or has none.
	Threshold int      `json:"threshold"`
	Decision  Decision `json:"decision"`
	Reason    string   `json:"reason"`
	// Events are the policy's own, in words. Only [Step.Worded] fills them in, since that is slow.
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

// Worded returns the step with its Events.
func (s *Step) Worded() Step {
	worded := *s
	for _, event := range s.events {
		worded.Events = append(worded.Events, event.String())
	}
	return worded
}

// Folded reports whether the policy folded history at this call.
func (s *Step) Folded() bool {
	return slices.ContainsFunc(s.events, func(e policies.Event) bool { return e.Folded > 0 })
}
