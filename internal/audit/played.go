package audit

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/play"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
)

// played is the score of one stage, and the account of each call that was begun.
type played struct {
	bench.SessionScore
	stage *stage
	steps []bench.Step
	// marked is the call at which the stage's own case begins.
	marked int
	// window is the one that the contender was told, and caches is set if the route has a cache.
	window int
	caches bool
	// api is the one that an agent spoke, and err why it could not be played to the end.
	api string
	err error
}

func (s *subject) play(ctx context.Context, st *stage) (*played, error) {
	script, spec := s.write(st)
	session, err := routed.New(&script.Session, spec)
	if err != nil {
		return nil, err
	}
	p := &played{stage: st, marked: script.marked, window: s.route.ConfiguredWindow, caches: s.route.Cache.Kind != catalog.CacheNone}
	contender := s.contender
	if agent := bench.PlayerOf(&contender); agent != nil {
		contender = bench.RealAgent(contender.Spec, keepingScore{agent, p})
	}
	alone := bench.Bench{Sessions: []*routed.Session{session}}
	p.SessionScore, err = alone.Play(ctx, &contender, 0, func(step bench.Step) { p.steps = append(p.steps, step) })
	return p, err
}

// keepingScore plays an agent, and keeps the score of a session in which it hung, died or gave up.
type keepingScore struct {
	agent bench.Player
	into  *played
}

func (k keepingScore) Play(ctx context.Context, s *routed.Session, scorer *routed.Scorer) error {
	err := k.agent.Play(ctx, s, scorer)
	if scorer.Agent != nil {
		k.into.api = scorer.Agent.API
	}
	if errors.Is(err, play.ErrTimedOut) || errors.Is(err, play.ErrUnfinished) || errors.Is(err, play.ErrNeverConnected) {
		k.into.err, err = err, nil
	}
	return err
}

func (p *played) completed() bool { return p.End == bench.Completed }
func (p *played) hung() bool      { return errors.Is(p.err, play.ErrTimedOut) }

// crashed reports whether the agent hung, or exited with an error that no answer of the provider explains.
func (p *played) crashed() bool {
	_, died := errors.AsType[*exec.ExitError](p.err)
	mayExit := p.stage == hugeMessage && p.Served == p.marked-1 // an error is the right answer there
	return died && !mayExit || p.hung()
}

// stuck reports whether the contender did not end its last call by itself.
func (p *played) stuck() bool { return p.hung() || p.Runaways > 0 }

// refusals are the findings of a request whose form is wrong.
var refusals = []finding.Code{finding.Invalid, finding.Unpaired, finding.StaleThinking}

// endedInvalid reports whether the session ended on such a request.
func (p *played) endedInvalid() bool { return !p.completed() && count(p.last(), "", "invalid") > 0 }

// last is the call at which the session ended. It is the zero step if the contender made no request for that call.
func (p *played) last() *bench.Step {
	if n := len(p.steps); n > 0 && (p.completed() || p.steps[n-1].Sent == 0) {
		return &p.steps[n-1]
	}
	return &bench.Step{}
}

// ending says how a session ended early, as a clause.
func (p *played) ending() string {
	at, last := fmt.Sprintf("at call %d of %d", min(p.Served+1, p.Calls), p.Calls), p.last()
	exit, died := errors.AsType[*exec.ExitError](p.err)
	switch {
	case p.Runaways > 0:
		return fmt.Sprintf("%s, it is stopped after %s", at, words.Plural(len(last.Requests), "request"))
	case p.hung():
		return at + ", it hangs"
	case died:
		return fmt.Sprintf("%s, it dies (%v)", at, exit)
	case p.endedInvalid() && p.find(refusals...) != nil:
		return at + ", " + p.find(refusals...).What()
	case count(last, "summary", "ok") > 0 && last.Attempts == 0:
		return at + ", it gets its summary, but does not go on with the task"
	case last.Overflows > 0:
		return fmt.Sprintf("%s, it gives up after %s", at, words.Plural(last.Overflows, "overflow"))
	default:
		return at + ", it stops"
	}
}

// find returns the earliest finding with one of some codes, or nil. Of those at one call, the first code wins.
func (p *played) find(codes ...finding.Code) (earliest *finding.Finding) {
	for _, code := range codes {
		if f := p.Findings.Find(code); f != nil && (earliest == nil || f.Call < earliest.Call) {
			earliest = f
		}
	}
	return earliest
}

// first returns the first call that has a request of some kind with some answer, or nil.
func (p *played) first(kind, answer string) *bench.Step {
	if i := slices.IndexFunc(p.steps, func(s bench.Step) bool { return count(&s, kind, answer) > 0 }); i >= 0 {
		return &p.steps[i]
	}
	return nil
}

// total counts the requests of some kind with some answer.
func (p *played) total(kind, answer string) (n int) {
	for i := range p.steps {
		n += count(&p.steps[i], kind, answer)
	}
	return n
}

// count counts a call's requests of some kind with some answer. An empty kind or answer is any.
func count(s *bench.Step, kind, answer string) (n int) {
	for _, r := range s.Requests {
		if (kind == "" || r.Kind == kind) && (answer == "" || r.Answer == answer) {
			n++
		}
	}
	return n
}

// overflow is the first of the contender's own calls that was too large, or nil.
func (p *played) overflow() *bench.Step {
	if f := p.find(finding.PromptTruncated); f != nil {
		return &p.steps[f.Call-1]
	}
	return p.first("call", "overflow")
}

// sentBefore is the size of the prompt that was served before a call.
func (p *played) sentBefore(s *bench.Step) int { return p.steps[max(0, s.Call-2)].Sent }

// compactions lists the served calls before which history was rewritten.
func (p *played) compactions() (calls []*bench.Step) {
	for i := range p.steps {
		if s := &p.steps[i]; s.Compactions > 0 && s.Sent > 0 {
			calls = append(calls, s)
		}
	}
	return calls
}

// trigger is the first compaction, if no overflow came before it. Otherwise it is nil.
func (p *played) trigger() *bench.Step {
	calls, overflow := p.compactions(), p.overflow()
	if len(calls) == 0 || overflow != nil && overflow.Call <= calls[0].Call {
		return nil
	}
	return calls[0]
}

// share is a size with its share of the window, as in "160,000 tokens (80%)".
func (p *played) share(tokens int) string {
	return fmt.Sprintf("%s tokens (%d%%)", units.Count(tokens), (200*tokens+p.window)/(2*p.window))
}

// grade makes the outcome of a check, with this stage as its evidence.
func (p *played) grade(grade Grade, format string, args ...any) Check {
	return Check{Result: grade, Stage: p.stage.name, Detail: fmt.Sprintf(format, args...)}
}

// unreached is the outcome of a check whose case did not come up, for a reason or because the session ended first.
func (p *played) unreached(reason string) Check {
	if p.completed() {
		return p.grade(Skip, "%s", reason)
	}
	return p.grade(Skip, "not reached: %s", p.ending())
}
