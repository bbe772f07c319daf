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
// messages in another form than its log shows, such as a system message as a part of the user's.
func (p *Provider) checkOrder(route *Route, request *Request) *Rejection {
	breaches := refusal.CheckOrder(route.Rules, p.turns(request.Prompt, request.Extra > 0))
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

// turns lists a prompt's messages as policies.Conversation sends them. It puts a note from the user before a reply
// that would come first, joins user messages that follow each other, and may end with an instruction.
func (p *Provider) turns(prompt estimator.Prompt, instructs bool) iter.Seq[refusal.Turn] {
	user := refusal.Turn{Role: estimator.User}
	return func(yield func(refusal.Turn) bool) {
		started, last := false, estimator.System
		// CheckOrder reads every turn, so yield never asks to stop.
		add := func(turn refusal.Turn) {
			if !started && turn.Role == estimator.System { // it belongs to the system prompt
				return
			}
			if !started && turn.Role != estimator.User {
				yield(user)
			}
			if turn.Role != estimator.User || last != estimator.User {
				yield(turn)
			}
			started, last = true, turn.Role
		}
		for _, span := range prompt {
			if span.Form == estimator.Summary {
				add(user)
				continue
			}
			for i := span.From; i < span.To; i++ {
				if m := p.sizes.Measure(i); !span.Omits(m) {
					add(refusal.Turn{Role: m.Role, Calls: m.Role == estimator.Assistant && p.awaitsResult(i+1)})
				}
			}
		}
		if instructs && last != estimator.System { // before closing system messages, it changes no order
			add(user)
		}
	}
}
