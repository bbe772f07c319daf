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
	state, held := State[adaptiveState](view), view.Held()
	p.messages = state.messages[:0]
	for i := range held {
		h := &held[i]
		if h.Index >= p.tail || h.Role == estimator.User {
			continue
		}
		m := appraised{index: h.Index, role: h.Role, weight: h.Weight}
		if !h.Clipped { // what stays now stays for a cycle, so it is judged at the middle of that
			m.worth = a.lossUSD() * a.model.Rate(&h.Measure, ageOf(view, h.Index)+usualCycle/2)
		}
		if h.Role == estimator.Tool && h.Weight >= markerTokens+smallestMask && !a.without.masks {
			m.maskable = h.Weight - markerTokens
		}
		p.messages = append(p.messages, m)
	}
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

// ageOf counts the calls that have sent a message, with the one at hand.
// History that came before the first call is taken to have had two messages a call.
func ageOf(view View, message int) int {
	calls := view.Calls()
	first := sort.Search(len(calls), func(i int) bool { return calls[i].Messages > message })
	age := len(calls) - first + 1
	switch {
	case len(calls) == 0:
		age += (view.Len() - message) / 2
	case first == 0:
		age += (calls[0].Messages - message) / 2
	}
	return age
}
