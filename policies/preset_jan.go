package policies

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/units"
)

var janPreset = Preset{
	Name: "jan", About: "Compacts at 0.8 of the window, and keeps the task, a short tail and the newest user messages",
	Settings: "check=call,estimator=bytes,ratio=route,keep_share=0.1,summary=warm,drop_on_failure=true," +
		resend + ",retry_compact=true" + implicitCache,
	New:    func() Rules { return &janRules{} },
	Source: "janhq/jan 08398994",
	Omits: "A user message that is over its share is folded here, and cut short in Jan. Its lists of files. " +
		"Its retries are taken to halve the tail, as they did before. The spending cap is off; set budget",
}

var reactiveJanPreset = Preset{
	Name: "jan-reactive", About: "An older Jan, which compacts only after an error, keeps 8 messages, and keeps every summary",
	Settings: "estimator=bytes,keep_messages=8,summary_input=12000,summary_stack=true,drop_on_failure=true," +
		reactive + ",retry_give_up=true" + implicitCache,
	New:    func() Rules { return &janRules{} },
	Source: "janhq/jan cec2d2da",
	Omits:  "A long span loses its oldest part here and its middle in Jan",
}

// These are in shares of the trigger, of which the tail and the user messages have one each.
const (
	janTaskShares      = 2
	janLastRoundShares = 3
)

// janRules sizes what Jan keeps by its trigger.
type janRules struct {
	share  float64
	giveUp bool
}

func (j *janRules) Keys() []Key {
	return []Key{
		NumberKey("keep_share", &j.share, "The share of the trigger to keep as the tail, unless keep is set, and as much again of user messages"),
		FlagKey("retry_give_up", &j.giveUp, "Fail when the tail of a retry leaves nothing to fold"),
	}
}

// PlanRecovery never looks for a shorter tail than the one whose turn it is.
func (j *janRules) PlanRecovery(view View, plan Plan, _ Overflow) Plan {
	if first := view.Policy().Recovery.KeepMessages; j.giveUp && first > fewestRetryMessages {
		plan.KeepMessages = max(fewestRetryMessages, first>>(view.Attempt()-1))
	}
	return plan
}

func (j *janRules) PlanFold(view View, plan Plan) Plan {
	if j.share == 0 {
		return plan
	}
	trigger := plan.Threshold
	if view.Attempt() > 0 {
		trigger = units.Share(DefaultRatio, cmp.Or(view.Window(), view.Estimate()))
	}
	budget := units.Share(j.share, trigger)
	if plan.Keep == 0 && plan.KeepMessages == 0 {
		keep := budget >> max(0, view.Attempt()-1)
		if view.Weigh(view.LastRound(), view.Len()) <= janLastRoundShares*keep {
			plan.Keep = keep
		}
	}
	return pinUserMessages(view, plan, budget)
}

// pinUserMessages keeps the task, and the newest user messages in front of the tail that are within a budget.
func pinUserMessages(view View, plan Plan, budget int) Plan {
	tail := view.Try(plan).TailStart
	users := slices.DeleteFunc(view.Held(), func(m HeldMessage) bool { return m.Role != estimator.User || m.Index >= tail })
	if len(users) > 0 && users[0].Weight <= janTaskShares*budget {
		plan.Pin(users[0].Index)
		users = users[1:]
	}
	for _, user := range slices.Backward(users) {
		if budget -= user.Weight; budget < 0 {
			break
		}
		plan.Pin(user.Index)
	}
	return plan
}
