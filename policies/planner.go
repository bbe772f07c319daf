package policies

import (
	"iter"

	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

// Rules is the code of a policy that settings alone cannot state. Register it, and it is parsed,
// swept, tuned and gated like any preset.
//
// Beside Keys, it has whichever of these methods it needs. Each revises the plan that the settings made.
//
//   - Plan(View, Plan) Plan decides when to compact, and what to clip. See [Planner].
//   - PlanFold(View, Plan) Plan decides the tail, the pins, the clips and the summary of a fold.
//     It is asked whenever one is about to be made, and its view shows the plan's clips as made.
//   - PlanRecovery(View, Plan, Overflow) Plan decides one retry after a rejection, under retry_compact=true.
//     A plan that changes nothing ends the call, unless the policy has learn=true: then the loop makes the request fit as it can.
//   - PlanCache(View, CachePlan) CachePlan decides the upkeep of the cache. It is asked at the start of each call.
//
// If it has a method Validate() error, that judges its settings. One value serves many
// conversations at once, so what it must remember of one goes in [State].
type Rules interface {
	// Keys ties the spec keys that the rules add to the fields that hold their values.
	Keys() []Key
}

// Planner decides when to compact, and what to clip. It is asked at each check, and when idle compacts.
type Planner interface {
	// Plan revises the plan that the policy's settings made.
	Plan(view View, plan Plan) Plan
}

// PlannerFunc makes a function a Planner.
type PlannerFunc func(view View, plan Plan) Plan

// Plan calls f.
func (f PlannerFunc) Plan(view View, plan Plan) Plan { return f(view, plan) }

// The other methods that Rules may have.
type (
	foldPlanner     interface{ PlanFold(View, Plan) Plan }
	recoveryPlanner interface {
		PlanRecovery(View, Plan, Overflow) Plan
	}
	cachePlanner interface {
		PlanCache(View, CachePlan) CachePlan
	}
)

// hooks yields the policy's Rules and then its Planner, if they implement T.
func hooks[T any](p *Policy) iter.Seq[T] {
	return func(yield func(T) bool) {
		if hook, ok := p.Rules.(T); ok && !yield(hook) {
			return
		}
		if hook, ok := p.Planner.(T); ok {
			yield(hook)
		}
	}
}

// Plan is what to do about one request. The zero Plan does nothing.
//
// Whatever it asks for, the loop keeps its guarantees: no tool call is parted from its results,
// pending user messages and the head stay, nothing that has gone comes back, and no compaction
// grows the prompt. Under fit=true, the tail and the pins give way until the request fits.
type Plan struct {
	// Threshold is the estimate at or above which history is folded. It is tested after
	// any clipping. Always folds now. With 0 or Never, nothing is folded.
	Threshold int
	// Reason names the trigger, for events.
	Reason string

	// Keep is the tail that a fold keeps, in tokens. KeepMessages, if set, counts it in messages instead.
	// The last round stays too, unless both are zero.
	Keep, KeepMessages int
	// Pinned lists older messages that a fold keeps, each with the rest of its round. They stay in
	// their order, ahead of the summary. A pin lasts for this plan: the next fold takes what is not pinned again.
	Pinned []int
	// KeepSummaries keeps earlier summaries where they are, and out of the new one.
	KeepSummaries bool
	// Refold folds even where that takes only the earlier summary, and so frees nothing. Some agents do.
	Refold bool

	// Summary is how to ask for the summary.
	Summary SummaryMode
	// SummaryBreak, if set, is a message from which a cold summary goes on in a request of its own.
	SummaryBreak int

	// Tool results before message ClipBefore are cut to ClipTo bytes. The last round is spared.
	ClipBefore, ClipTo int
	// Clips lists the cuts of single messages that Clip has added.
	Clips []rewrite.Clip
}

// Pin adds a message to Pinned.
func (p *Plan) Pin(message int) { p.Pinned = append(p.Pinned, message) }

// Clip cuts a tool result, or the tool arguments of a reply, to some bytes. 0 masks them, leaving only a marker.
// Other messages are never cut, but those of the last round may be. A cut lasts, and can only be made deeper.
func (p *Plan) Clip(message, bytes int) {
	p.Clips = append(p.Clips, rewrite.Clip{Message: message, Bytes: bytes})
}
