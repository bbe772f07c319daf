package bench

import (
	"context"
	"fmt"

	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies"
)

// Player plays sessions in place of a policy, as a real agent does. It is scored on what a provider can see.
type Player interface {
	// Play makes the session's calls in order, and gives the scorer every request. It may be called from several
	// goroutines. A session that it leaves unfinished counts as failed, and an error ends the whole run.
	Play(ctx context.Context, s *routed.Session, scorer *routed.Scorer) error
}

// Kind says what sort of contender a row of a result is.
type Kind string

// The kinds. A policy has the zero Kind.
const (
	// Reference is a row to hold policies against, which nobody could ship.
	Reference Kind = "reference"
	// Agent is a real agent.
	Agent Kind = "agent"
	// Proxy is a real proxy, through which recorded requests are sent.
	Proxy Kind = "proxy"
)

// IsProgram reports whether the contender runs outside ctxbench, so that only its requests are seen.
func (k Kind) IsProgram() bool { return k == Agent || k == Proxy }

// Contender is a policy to replay, or a reference or a real agent that plays sessions in place of one.
type Contender struct {
	Policy *policies.Policy
	Kind   Kind
	// Spec is how results call it. It defaults to Policy.String().
	Spec string
	// Route, if set, names the only route that it runs on.
	Route string
	// Swept holds the values that were drawn for it from ranges and lists.
	Swept map[string]string

	filter *Filter
	// One of these is set if Policy is not.
	plan   func(*routed.Session) (*policies.Policy, error)
	player Player
}

// Planned is a reference whose policy may know all of the session that it will play.
func Planned(spec string, plan func(*routed.Session) (*policies.Policy, error)) Contender {
	return Contender{Spec: spec, Kind: Reference, plan: plan}
}

// Recorded is the reference that makes the recorded requests.
func Recorded(spec string) Contender {
	return Contender{Spec: spec, Kind: Reference, player: recordedPlayer{}}
}

type recordedPlayer struct{}

func (recordedPlayer) Play(_ context.Context, _ *routed.Session, scorer *routed.Scorer) error {
	scorer.PlayRecorded()
	return nil
}

// RealAgent is a contender that makes its own requests.
func RealAgent(name string, player Player) Contender {
	return Contender{Spec: name, Kind: Agent, player: player}
}

// PlayerOf returns what plays for a contender in place of a policy, or nil.
func PlayerOf(c *Contender) Player { return c.player }

// play replays a session. watch, if not nil, gets the account of each call.
func (c *Contender) play(ctx context.Context, s *routed.Session, watch func(Step)) (SessionScore, error) {
	switch {
	case c.filter != nil:
		return c.playFiltered(ctx, s, watch)
	case c.Policy != nil:
		return PlayPolicy(ctx, s, c.Policy, watch)
	case c.player != nil:
		return c.observe(ctx, s, watch)
	}
	policy, err := c.plan(s)
	if err != nil {
		return SessionScore{}, fmt.Errorf("%s on session %s: %w", c.Spec, s.ID, err)
	}
	return PlayPolicy(ctx, s, policy, watch)
}

// observe scores the requests that a player makes. With an error comes the score up to there.
func (c *Contender) observe(ctx context.Context, s *routed.Session, watch func(Step)) (SessionScore, error) {
	scorer := s.NewScorer()
	if c.Kind != Reference { // a recording shows that every call was served, so none was stopped
		scorer.Metrics.CallsWithoutDecisions = len(s.Calls)
	}
	if watch != nil {
		scorer.Watch = func(call routed.CallScore) { watch(observedStep(call)) }
	}
	err := c.player.Play(ctx, s, scorer)
	score := finishScore(s.ID, Completed, scorer)
	if score.Completed == 0 {
		score.End = Failed
		score.Failures = 1
	}
	return score, err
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
