package policies

import (
	"context"

	"github.com/ctxbench/ctxbench/internal/finish"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

// recover prepares the retry after a failed request, or returns the error that ends the call.
func (l *Loop) recover(ctx context.Context, err error) error {
	overflow := asOverflow(err)
	if overflow == nil {
		if refusesThinking(err) && l.dropAllThinking() {
			return nil
		}
		return err
	}
	if retries, err := l.makeRoom(ctx, overflow.Overflow); retries || err != nil {
		return err
	}
	if l.needsSecondRejection() {
		l.call.confirming = true
		return nil
	}
	return l.giveUp(overflow)
}

// makeRoom answers an overflow as the policy says, and reports whether to send again. The only error is the context's.
func (l *Loop) makeRoom(ctx context.Context, overflow Overflow) (retries bool, err error) {
	r := &l.policy.Recovery
	l.call.Attempt++
	l.call.Reason = reasonOverflow
	l.learnFromRejection(overflow)
	if l.call.Attempt > r.Retries || !r.Compact {
		return l.call.Attempt <= r.Retries, nil
	}
	c, plan := l.planRecovery(overflow)
	return l.compact(ctx, c, plan, l.view().shortest())
}

// retriesCutReply treats a reply that the window cut short as an overflow, and reports whether room was made for another.
// If none can be, the host gets the reply as it is, with its stop reason.
func (l *Loop) retriesCutReply(ctx context.Context, usage *Usage) bool {
	if usage.Finish == finish.Unknown || !l.policy.recovers() || !l.cutByWindow(usage.Finish, usage.Prompt, usage.Output) {
		return false
	}
	retries, _ := l.makeRoom(ctx, Overflow{Limit: usage.Prompt + usage.Output, Prompt: usage.Prompt}) // if cancelled, keep the reply
	return retries
}

// planRecovery chooses the compaction that follows a rejection. A policy that learns knows the true limit, and shrinks
// the request to fit it. Any other policy folds as it planned, whether or not that is enough.
func (l *Loop) planRecovery(overflow Overflow) (rewrite.Candidate, Plan) {
	view, plan := l.view(), l.recoveryPlan()
	for planner := range hooks[recoveryPlanner](l.policy) {
		plan = planner.PlanRecovery(view, plan, overflow)
	}
	smaller := l.gauge.Estimate(l.prompt) - 1
	clipped := view.clip(&plan)
	learns := l.policy.Recovery.Learn
	if !plan.foldsAt(l.gauge.Reading(clipped.Base)) && (!learns || clipped.Size <= min(l.targetSize(), smaller)) {
		return clipped, plan
	}
	base, plan := view.planFold(clipped.Base, plan)
	w, keep := view.weigher(&plan), view.keep(&plan)
	if !learns {
		return w.Fold(base, keep), plan
	}
	for _, limit := range []int{l.targetSize(), l.fitSize(), l.maxPrompt()} {
		if c, fits := w.Shrink(base, keep, min(limit, smaller)); fits {
			return c, plan
		}
	}
	return clipped, plan
}

// fewestRetryMessages is where halving retry_keep ends: a reply and what follows it.
const fewestRetryMessages = 2

// recoveryPlan is the plan that the settings make for a retry. Each retry keeps half as many messages as the one before,
// starting from retry_keep. A tail so long that nothing would be folded is skipped.
func (l *Loop) recoveryPlan() Plan {
	view := l.view()
	plan := view.basePlan(Always, reasonOverflow)
	for l.call.retryKeep > 0 {
		plan.Keep, plan.KeepMessages = 0, l.call.retryKeep
		if l.call.retryKeep <= fewestRetryMessages {
			break
		}
		l.call.retryKeep = max(fewestRetryMessages, l.call.retryKeep/2)
		if l.policy.Recovery.Learn || view.weigher(&plan).Fold(l.prompt, view.keep(&plan)).Cut > 0 {
			break
		}
	}
	return plan
}
