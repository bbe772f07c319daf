package replay

import (
	"context"
	"fmt"

	"github.com/ctxbench/ctxbench/internal/routed"
)

// Player plays sessions in place of a policy, as a real agent does. It is scored on what a provider can see.
type Player interface {
	// Play makes the session's calls in order, and gives the scorer every request. It may be called from several
	// goroutines. A session that it leaves unfinished counts as failed, and an error ends the whole run.
	Play(ctx context.Context, s *routed.Session, scorer *routed.Scorer) error
}

// play replays the session through a contender. watch, if not nil, gets the account of each call.
func play(ctx context.Context, s *routed.Session, c *Contender, watch func(Step)) (SessionScore, error) {
	switch {
	case c.Player != nil:
		return playWith(ctx, s, c, watch)
	case c.ForSession != nil:
		policy, err := c.ForSession(s)
		if err != nil {
			return SessionScore{}, fmt.Errorf("%s on session %s: %w", c.Spec, s.ID, err)
		}
		return playPolicy(ctx, s, policy, watch)
	default:
		return playPolicy(ctx, s, c.Policy, watch)
	}
}

func playWith(ctx context.Context, s *routed.Session, c *Contender, watch func(Step)) (SessionScore, error) {
	scorer := s.NewScorer()
	if c.Kind != Reference { // a recording shows that every call was served, so none was stopped
		scorer.Metrics.CallsWithoutDecisions = len(s.Calls)
	}
	if watch != nil {
		scorer.Watch = func(call routed.CallScore) { watch(observedStep(call)) }
	}
	if err := c.Player.Play(ctx, s, scorer); err != nil {
		return SessionScore{}, err
	}
	score := SessionScore{ID: s.ID, End: Completed, Metrics: scorer.Finish()}
	if score.Completed == 0 {
		score.End = Failed
		score.Failures = 1
	}
	return score, nil
}

// observedStep is the account of a call of which only the requests were seen.
func observedStep(call routed.CallScore) Step {
	step := Step{CallScore: call, Decision: Send}
	if call.Compactions > 0 && call.Attempts <= 1 {
		step.Decision = Compact
	}
	if call.Sent == 0 {
		step.End = Failed
	}
	return step
}
