package simulator

import (
	"iter"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/refusal"
)

// checkOrder applies the route's rules on roles to a replayed prompt, and returns nil if it keeps them.
//
// A rule that the log itself breaks is not held against a policy. The recorded agent must have sent those
// messages in another form than its log shows, or to a model that does not have the rule.
func (p *Provider) checkOrder(route *Route, request *Request) *Rejection {
	if !route.Rules.NoPrefill && !route.Rules.Alternating { // the rendering keeps all other rules, whatever the prompt
		return nil
	}
	prompt := request.Prompt
	if n := len(prompt); !route.Rules.Alternating && n > 0 && prompt[n-1].Complete() { // only the last turn can be at fault
		end := prompt[n-1]
		for i := end.To - 1; i >= end.From; i-- {
			if p.role(i) != estimator.System {
				prompt = estimator.Prompt{{From: i, To: end.To}}
				break
			}
		}
	}
	breaches := refusal.CheckOrder(route.Rules, p.turns(prompt, request.Extra > 0))
	if len(breaches) == 0 {
		return nil
	}
	inLog := refusal.CheckOrder(route.Rules, p.turns(estimator.Prompt{{To: p.sizes.Len()}}, false))
	for _, b := range breaches {
		if !slices.ContainsFunc(inLog, func(own refusal.Breach) bool { return own.Code == b.Code }) {
			return &Rejection{Rule: string(b.Code), message: b.Message}
		}
	}
	return nil
}

// turns lists a prompt's messages as policies.Conversation sends them, and may end them with an instruction.
// Where a fold has made two messages neighbours, that joins those of the user, and adds the turn that is missing
// between others. It also finds a legal place for each system message, so those are left out here.
func (p *Provider) turns(prompt estimator.Prompt, instructs bool) iter.Seq[refusal.Turn] {
	user, reply := refusal.Turn{Role: estimator.User}, refusal.Turn{Role: estimator.Assistant}
	return func(yield func(refusal.Turn) bool) {
		last, more := user, yield(user)
		add := func(turn refusal.Turn, atSeam bool) {
			switch {
			case atSeam && turn == user && last.Role == estimator.Tool:
				more = more && yield(reply)
			case atSeam && turn.Role == estimator.Assistant && last == reply:
				more = more && yield(user)
			}
			if more && (turn != user || last != user) {
				last, more = turn, yield(turn)
			}
		}
		next := 0
		for _, span := range prompt {
			if span.Form == estimator.Summary {
				add(user, true)
				continue
			}
			for i := span.From; i < span.To; i++ {
				if m := p.sizes.Measure(i); m.Role != estimator.System && !span.Omits(m) {
					add(refusal.Turn{Role: m.Role, Calls: m.Role == estimator.Assistant && p.awaitsResult(i+1)}, i != next)
					next = i + 1
				}
			}
		}
		if instructs {
			add(user, true)
		}
	}
}
