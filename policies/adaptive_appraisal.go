package policies

import (
	"sort"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies/internal/need"
)

// appraisal is what adaptive makes of the messages in front of the shortest tail.
type appraisal struct {
	view View
	// tail is the first message that stays whatever it is worth.
	tail int
	// messages leaves out the user's, which keep_users looks after.
	messages []appraised
	// room is the most history that fits, and target the most that a summary may leave.
	room, target int
	prices       tokenPrices
	cold         bool
	// longTails is set unless the plan has a tail of its own, which a fold then keeps and no more.
	longTails bool
}

type appraised struct {
	index int
	role  estimator.Role
	// weight is its tokens, and maskable those that a mask would free.
	weight, maskable int
	// worth is the dollars of lost context that it is expected to prevent in one call.
	worth float64
}

const (
	// tailShare leaves most of what a summary may keep to messages that earn it.
	tailShare = 0.15
	// markerTokens is about what a masked result still weighs.
	markerTokens = 32
	// smallestMask is the least that a mask must free: short results say whether a step worked.
	smallestMask = 100
)

func (a *adaptive) appraise(view View, plan Plan) *appraisal {
	p := &appraisal{view: view, tail: a.tailStart(view, plan), prices: pricesOf(view), cold: a.cold(view)}
	p.longTails = plan.Keep == 0 && plan.KeepMessages == 0 && !a.without.longTails
	p.room = a.room(view, plan)
	p.target = units.Share(a.retain, p.room)
	state, age := State[adaptiveState](view), ages(view)
	p.messages = state.messages[:0]
	view.loop.gauge.Each(view.prompt, func(i int, measure *Measure, weight int, clipped bool) { // View.Held, without its copies
		if i >= p.tail || measure.Role == estimator.User {
			return
		}
		worth, maskable := 0.0, 0
		if !clipped { // what stays now stays for a cycle, so it is judged at the middle of that
			worth = a.lossUSD() * a.model.Rate(measure, age(i)+usualCycle/2)
		}
		if measure.Role == estimator.Tool && weight >= markerTokens+smallestMask && !a.without.masks {
			maskable = weight - markerTokens
		}
		p.messages = append(p.messages, appraised{index: i, role: measure.Role, weight: weight, maskable: maskable, worth: worth})
	})
	state.messages = p.messages
	return p
}

// tailStart is where the plan's own tail starts, if it has one.
// Otherwise the tail is the recent calls, as far as they fit in a share of the room.
func (a *adaptive) tailStart(view View, plan Plan) int {
	start := 0
	switch calls := view.Calls(); {
	case plan.KeepMessages > 0:
		start = max(0, view.Len()-plan.KeepMessages)
	case plan.Keep > 0:
		start = view.TailStart(plan.Keep)
	case len(calls) >= need.Recent:
		start = calls[len(calls)-need.Recent].Messages
		fallthrough
	default:
		start = max(start, view.TailStart(units.Share(min(a.retain, tailShare), a.room(view, plan))))
	}
	if start >= view.LastRound() {
		return view.LastRound()
	}
	start, _ = view.Round(start)
	return start
}

// ages returns a function that counts the calls that have sent a message, with the one at hand. It must be asked about messages in order.
// History that came before the first call is taken to have had two messages a call.
func ages(view View) func(message int) int {
	calls, first := view.Calls(), 0
	return func(message int) int {
		if later := calls[first:]; len(later) > 1 && later[1].Messages <= message {
			first += sort.Search(len(later), func(i int) bool { return later[i].Messages > message })
		} else if len(later) > 0 && later[0].Messages <= message {
			first++
		}
		age := len(calls) - first + 1
		switch {
		case len(calls) == 0:
			age += (view.Len() - message) / 2
		case first == 0:
			age += (calls[0].Messages - message) / 2
		}
		return age
	}
}
