package replay

import (
	"context"
	"fmt"

	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// Player plays sessions in place of a policy, as a real agent does. It is scored on what a provider can see.
type Player interface {
	// Play makes the session's calls in order, and gives the scorer every request. It may be called from several
	// goroutines. A session that it leaves unfinished counts as failed, and an error ends the whole run.
	Play(ctx context.Context, s *routed.Session, scorer *routed.Scorer) error
}

// benchSession is a session on a route, with what a policy is told of that route.
type benchSession struct {
	*routed.Session
	// policyRoutes has an entry for each of Models: under the short cache lifetime, and under the long one.
	policyRoutes [][2]policies.Route
	// mainModel indexes the one that most calls go to.
	mainModel int
}

func newBenchSession(s *routed.Session) *benchSession {
	b := &benchSession{Session: s, policyRoutes: make([][2]policies.Route, len(s.Models))}
	for i, m := range s.Models {
		b.policyRoutes[i] = [2]policies.Route{routes.Of(m.Route, false), routes.Of(m.Route, true)}
		if m.Calls > s.Models[b.mainModel].Calls {
			b.mainModel = i
		}
	}
	return b
}

// play replays the session through a contender. watch, if not nil, gets the account of each call.
func (s *benchSession) play(ctx context.Context, c *Contender, watch func(Step)) (SessionScore, error) {
	switch {
	case c.Player != nil:
		return s.playWith(ctx, c, watch)
	case c.ForSession != nil:
		policy, err := c.ForSession(s.Session)
		if err != nil {
			return SessionScore{}, fmt.Errorf("%s on session %s: %w", c.Spec, s.ID, err)
		}
		return s.host(ctx, policy, watch)
	default:
		return s.host(ctx, c.Policy, watch)
	}
}

func (s *benchSession) playWith(ctx context.Context, c *Contender, watch func(Step)) (SessionScore, error) {
	scorer := s.NewScorer()
	if c.Kind != Reference { // a recording shows that every call was served, so none was stopped
		scorer.Metrics.CallsWithoutDecisions = len(s.Calls)
	}
	if watch != nil {
		scorer.Watch = func(call routed.CallScore) { watch(observedStep(call)) }
	}
	if err := c.Player.Play(ctx, s.Session, scorer); err != nil {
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
