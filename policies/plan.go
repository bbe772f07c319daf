package policies

import (
	"cmp"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

// This file turns a policy's settings into plans, and plans into candidates. It works on a View, and so changes nothing.

const (
	// Always is a threshold that every request has reached.
	Always = 1
	// Never is the threshold of a trigger that cannot fire.
	Never = math.MaxInt32
)

// The reasons that the loop itself gives.
const (
	reasonUnchecked  = "not checked"
	reasonBelow      = "below the threshold"
	reasonPlanned    = "planned"
	reasonNoFit      = "does not fit"
	reasonOverflow   = "overflow"
	reasonStale      = "old tool results"
	reasonIdle       = "idle"
	reasonEdited     = "history changed"
	reasonBytes      = "too many bytes"
	reasonNoGain     = "would free too little"
	reasonHopeless   = "no compaction would fit"
	reasonNoSummary  = "the summarizer failed"
	reasonBackingOff = "waiting after a failed summary"
)

func (p *Plan) threshold() int { return cmp.Or(p.Threshold, Never) }

func (p *Plan) foldsAt(estimate int) bool { return estimate >= p.threshold() }

func (p *Plan) clips() bool { return p.ClipBefore > 0 || len(p.Clips) > 0 }

// amount is what an Amount comes to now. Most are fixed, and that case is inlined.
func (l *Loop) amount(a Amount) int {
	if a.Share == 0 {
		return a.Min
	}
	return a.share(l)
}

func (a Amount) share(l *Loop) int {
	window := l.state.Limit.Planned()
	base := window
	switch a.Of {
	case ofOutput:
		base = cmp.Or(l.call.route.MaxOutput, l.call.route.Reserve)
	case ofHistory:
		base = l.gauge.Weigh(l.prompt...)
	}
	if a.MaxShare > 0 && window > 0 {
		return min(a.of(base), units.Share(a.MaxShare, window))
	}
	return a.of(base)
}

// basePlan has the settings' tail and summary, with a threshold and the name of its trigger.
func (v View) basePlan(threshold int, reason string) Plan {
	p := v.Policy()
	return Plan{
		Threshold: threshold, Reason: reason, Keep: v.Tokens(p.Fold.Keep), KeepMessages: p.Fold.KeepMessages,
		Summary: p.Summary.Mode, KeepSummaries: p.Summary.Stack,
	}
}

// plan is what the policy wants done about the request as it stands.
func (v View) plan(estimate int) Plan {
	plan := v.basePlan(v.lowestTrigger())
	if clip := &v.Policy().Clip; clip.When.due(&v.loop.history) || clip.When == atTrigger && plan.foldsAt(estimate) {
		plan.ClipBefore = v.staleBefore(&plan)
		plan.ClipTo = clip.To
	}
	for planner := range hooks[Planner](v.Policy()) {
		plan = planner.Plan(v, plan)
	}
	return plan
}

// lowestTrigger is the lowest threshold that the settings give now, and its name.
func (v View) lowestTrigger() (lowest int, reason string) {
	lowest = Never
	consider := func(threshold int, name string) {
		if threshold < lowest {
			lowest, reason = threshold, name
		}
	}
	t := &v.Policy().Trigger
	switch {
	case t.Ratio > 0 || t.RouteRatio:
		ratio := cmp.Or(t.Ratio, v.loop.call.route.Ratio, DefaultRatio)
		consider(units.Share(ratio, v.Window())-v.Tokens(t.Buffer), "ratio")
	case t.Buffer.set():
		consider(v.Window()-v.Tokens(t.Buffer), "buffer")
	}
	if t.At.set() {
		consider(v.Tokens(t.At), "size")
	}
	if t.Cold.set() && v.CacheCold() {
		consider(v.Tokens(t.Cold), "cold cache")
	}
	if t.Budget.set() && v.StartsRun() {
		consider(v.loop.state.Compacted+v.Tokens(t.Budget), "budget spent")
	}
	return max(lowest, Always), reason
}

// staleBefore is the message before which Policy.Clip would cut tool results now, or 0.
func (v View) staleBefore(plan *Plan) int {
	l, c := v.loop, &v.Policy().Clip
	stale := l.history.ToolsFrom(max(l.state.Cut, l.state.Clipped))
	before := v.Len()
	tokens := v.Tokens(c.Keep)
	for results := c.KeepResults; len(stale) > 0 && (tokens > 0 || results > 0); results-- {
		before = stale[len(stale)-1]
		stale = stale[:len(stale)-1]
		tokens -= l.gauge.Weigh(estimator.Span{From: before, To: before + 1})
	}
	if c.When == atTrigger {
		before = min(before, v.weigher(plan).CutFor(v.prompt, v.keep(plan).Tail))
	}
	if step := max(1, c.Step); len(stale) < step || stale[step-1] >= before {
		return 0
	}
	return before
}

// planFold lets each PlanFold revise a plan that is about to fold base, and makes the clips that they add.
func (v View) planFold(base estimator.Prompt, plan Plan) (estimator.Prompt, Plan) {
	for planner := range hooks[foldPlanner](v.Policy()) {
		revised, w := planner.PlanFold(View{v.loop, base}, plan), v.weigher(&plan)
		if revised.ClipBefore != plan.ClipBefore || revised.ClipTo != plan.ClipTo {
			base = w.ClipResults(base, 0, min(revised.ClipBefore, v.LastRound()), revised.ClipTo)
		}
		base, plan = w.ClipMessages(base, revised.Clips), revised
	}
	return base, plan
}

// sparedShare bounds standing messages to a quarter of the window, and other system messages to a quarter of the room under the trigger.
const sparedShare = 4

// weigher weighs the rewrites of a plan, for as long as the prompt stays as it is.
func (v View) weigher(plan *Plan) rewrite.Weigher {
	l, p := v.loop, v.Policy()
	w := rewrite.Weigher{
		Gauge: l.gauge, History: &l.history, Head: v.head(), Cut: l.state.Cut,
		Refold: plan.Refold, ForeignSummary: l.state.ForeignSummary, MinGain: v.Tokens(p.Fold.MinGain), FitSize: l.fitSize(), MaxPrompt: l.maxPrompt(),
		FoldLastRound: p.Fold.LastRound && p.Summary.Mode != NoSummary, WholeArguments: l.options.wholeArguments,
		Standing: cmp.Or(l.state.Limit.Known(), v.Window(), Never) / sparedShare,
	}
	if plan.Summary != NoSummary {
		w.SummarySize = max(1, l.state.SummarySize, l.gauge.Scale(v.SummaryTokens()+v.Tokens(p.Summary.Restore)))
	}
	return w
}

// keep is what a plan asks its fold to keep.
func (v View) keep(plan *Plan) rewrite.Keep {
	fold := &v.Policy().Fold
	keep := rewrite.Keep{
		Tail: rewrite.Tail{Tokens: plan.Keep, Messages: max(0, plan.KeepMessages)},
		Pins: rewrite.Pins{Summaries: plan.KeepSummaries, Users: v.Tokens(fold.KeepUsers), Request: fold.KeepRequest},
	}
	if fold.KeepSystem.set() {
		trigger, _ := v.lowestTrigger()
		room := min(trigger, v.loop.fitSize()) - v.loop.gauge.Estimate(nil) - v.SummaryTokens()
		keep.System = min(v.Tokens(fold.KeepSystem), room/sparedShare)
	}
	// With no tail, a fold without a summary would leave nothing to send, and an idle one nothing for the coming reply to follow.
	if keep.Tail == (rewrite.Tail{}) && (plan.Summary == NoSummary || v.Idle()) {
		keep.Tail = rewrite.LastRoundOnly
	}
	for _, i := range plan.Pinned {
		if i >= 0 && i < v.Len() {
			keep.Rounds = append(keep.Rounds, v.loop.history.Backward(i))
		}
	}
	slices.Sort(keep.Rounds)
	keep.Rounds = slices.Compact(keep.Rounds)
	return keep
}

// shortest is the least that a fold keeps: the last round, the running request and system messages, as the settings ask.
func (v View) shortest() rewrite.Keep {
	spared := v.keep(&Plan{})
	return rewrite.Keep{Tail: rewrite.LastRoundOnly, Pins: rewrite.Pins{System: spared.System, Request: spared.Request}}
}

// clip weighs a plan's clips. It leaves them out if together they free less than clip_gain.
func (v View) clip(plan *Plan) rewrite.Candidate {
	w, base := v.weigher(plan), v.prompt
	current := w.Unfolded(base)
	if plan.ClipBefore > v.loop.state.Clipped {
		base = w.ClipResults(base, 0, min(plan.ClipBefore, v.LastRound()), plan.ClipTo)
	}
	clipped := w.Unfolded(w.ClipMessages(base, plan.Clips))
	if current.Size-clipped.Size < max(1, v.Tokens(v.Policy().Clip.MinGain)) {
		return current
	}
	return clipped
}

// head is the first message that may be touched.
func (v View) head() int { return v.loop.history.Forward(v.Policy().Fold.Head) }

// margin is the room to leave for errors in the estimate of a prompt.
func (v View) margin(p estimator.Prompt) int {
	if !v.Policy().Margin {
		return 0
	}
	return v.loop.gauge.Margin(p)
}
