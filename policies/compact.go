package policies

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

// admit cuts each tool result that is new since the last call and is larger than the policy's cap.
func (l *Loop) admit() {
	from, limit := l.admitted, l.policy.Cap
	l.admitted = l.history.Len()
	if limit.Bytes == 0 {
		return
	}
	var clips []rewrite.Clip
	for _, i := range l.history.ToolsFrom(from) {
		if m := l.gauge.Measure(i); m.Bytes > limit.Bytes && (limit.Kind == estimator.KindUnknown || limit.Kind == m.Kind) {
			clips = append(clips, rewrite.Clip{Message: i, Bytes: limit.Bytes})
		}
	}
	if len(clips) == 0 {
		return
	}
	capped := l.view().weigher(&Plan{}).ClipMessages(l.prompt, clips)
	if capped.CommonStart(l.prompt, math.MaxInt, l.gauge.Measures(), func(estimator.Span) {}) {
		return // they were cut already
	}
	l.setPrompt(capped)
	if l.options.Recorder != nil { // the next usage is not that of the messages as they were recorded
		l.options.Recorder.Compaction()
	}
}

// preflight carries out the plan for a request that has not been sent yet, and has the sizes that Gauge.Sizes gave.
// It returns the estimate at which the policy would act.
func (l *Loop) preflight(ctx context.Context, size, reading int) (threshold int, err error) {
	p := l.policy
	l.call.Reason = reasonBelow
	if p.Guard && p.Fit && p.Recovery.Learn && size > l.maxPrompt() {
		l.reconsider()
		size, reading = l.gauge.Sizes(l.prompt)
	}
	plan := l.view().plan(reading)
	threshold, target := l.bounds(&plan)
	if reading < threshold && size <= target && !plan.clips() {
		return threshold, nil
	}
	return threshold, l.carryOut(ctx, plan, target)
}

// bounds is the estimate at which the policy acts under a plan, and the size that Fit aims for.
func (l *Loop) bounds(plan *Plan) (threshold, target int) {
	p := l.policy
	threshold, target = plan.threshold(), Never
	if p.Fit {
		target = l.targetSize()
	}
	if p.Fit || p.Guard {
		threshold = min(threshold, min(target, l.maxPrompt())+1)
	}
	if limit := &l.state.Limit; p.hasFixedThreshold() {
		l.known = knownThreshold{l.call.route, limit.Stated, limit.Guessed, limit.CountsOutput, threshold}
	}
	return threshold, target
}

// knownThreshold is a threshold with all that it was worked out from. It saves planning each request that is smaller.
type knownThreshold struct {
	route           *Route
	stated, guessed int
	countsOutput    bool
	threshold       int
}

// holds reports whether it is still right for the call in progress.
func (k *knownThreshold) holds(l *Loop) bool {
	limit := &l.state.Limit
	return k.route == l.call.route && k.stated == limit.Stated && k.guessed == limit.Guessed && k.countsOutput == limit.CountsOutput
}

// carryOut makes a plan's clips. It then folds too, if the request is still at the threshold, or is larger than target.
func (l *Loop) carryOut(ctx context.Context, plan Plan, target int) error {
	view := l.view()
	chosen := view.clip(&plan)
	clippedBefore := l.state.Clipped
	if chosen.Size < l.gauge.Estimate(l.prompt) {
		l.call.Reason = reasonStale
		clippedBefore = max(clippedBefore, min(plan.ClipBefore, l.history.LastRound()))
	}
	if triggered := plan.foldsAt(l.gauge.Reading(chosen.Base)); triggered || chosen.Size > target {
		l.call.Reason = reasonNoFit
		if triggered {
			l.call.Reason = cmp.Or(plan.Reason, reasonPlanned)
		}
		var base estimator.Prompt
		base, plan = view.planFold(chosen.Base, plan)
		chosen = l.choose(chosen, base, &plan, target)
	}
	if _, err := l.compact(ctx, chosen, plan, view.keep(&plan)); err != nil {
		return err
	}
	l.state.Clipped = clippedBefore
	return nil
}

// choose picks the fold for a request that reached its threshold. base is the prompt to fold, and current
// is the request with only its clips, which choose returns if no fold is worth making. In order:
//
//   - After a failed summary, it waits until history has grown by min_gain, unless the request does not fit.
//   - A request larger than target is shrunk to target or, if that is impossible, to the window.
//   - If no fold can make it fit, a policy with a guard buys no summary, since it is about to stop.
//     A policy without a guard keeps the shortest tail, and lets the provider decide.
//   - Any other request is folded as planned, if that frees min_gain.
func (l *Loop) choose(current rewrite.Candidate, base estimator.Prompt, plan *Plan, target int) rewrite.Candidate {
	p, w, keep := l.policy, l.view().weigher(plan), l.view().keep(plan)
	tooLarge := current.Size > w.MaxPrompt
	mustFit := p.Fit && tooLarge
	urgent := mustFit || p.Guard && tooLarge
	if !urgent && current.Size < l.state.RetryAt && !l.state.Draft.ready() {
		l.call.Reason = reasonBackingOff
		return current
	}
	if current.Size > target {
		// Where the reserve may be used, a fold that frees less than min_gain waits until half of the reserve is gone.
		canWait := l.reserveYields() && current.Size <= min((w.FitSize+w.MaxPrompt)/2, cmp.Or(l.state.Limit.Guessed, Never))-l.view().margin(l.prompt)
		for _, limit := range []int{target, w.FitSize, w.MaxPrompt} {
			if current.Size <= limit {
				continue
			}
			if c, fits := w.Shrink(base, keep, limit); fits && (!canWait || c.Cut == 0 || current.Size-c.Size >= w.MinGain) {
				return c
			}
		}
	}
	if mustFit && p.Guard {
		l.call.Reason = reasonHopeless
		return current
	}
	if p.Fit && current.Size > w.FitSize {
		keep = l.view().shortest()
	}
	c := w.Fold(base, keep)
	if gain := current.Size - c.Size; gain < w.MinGain || !w.Frees(gain) {
		l.call.Reason = reasonNoGain
		return current
	}
	return c
}

// compact carries out a candidate, and reports whether the prompt changed. A summary may be larger than was expected.
// If the request then still does not fit, a policy with Fit compacts again, for as long as that helps.
func (l *Loop) compact(ctx context.Context, c rewrite.Candidate, plan Plan, keep rewrite.Keep) (changed bool, err error) {
	l.call.lastMode = plan.Summary
	if c, err = l.adoptDraft(ctx, c, &plan); err != nil {
		return false, err
	}
	changed, err = l.commit(ctx, c, &plan)
	plan.Refold = false // any further fold must free something
	again := changed
	for again && l.policy.Fit && c.Cut == l.state.Cut && l.gauge.Estimate(l.prompt) > l.maxPrompt() {
		c, again = l.view().weigher(&plan).Shrink(l.prompt, keep, l.maxPrompt())
		if again {
			again, err = l.commit(ctx, c, &plan)
		}
	}
	return changed, err
}

// commit makes a candidate the prompt, and reports whether the prompt changed.
// If the candidate needs a summary and that fails, only its clips are made. The only error is the context's.
func (l *Loop) commit(ctx context.Context, c rewrite.Candidate, plan *Plan) (changed bool, err error) {
	before := l.gauge.Estimate(l.prompt)
	if c.Cut > 0 {
		if changed, err := l.fold(ctx, c, plan); changed || err != nil {
			return changed, err
		}
		l.call.Reason = reasonNoSummary
		l.state.RetryAt = before + l.amount(l.policy.Fold.MinGain)
		if l.policy.Fit && l.gauge.Estimate(c.Base) > l.maxPrompt() { // the clips alone are of no use, and the next try may need fewer
			return false, nil
		}
	}
	clipped := l.gauge.Weigh(l.prompt...) - l.gauge.Weigh(c.Base...)
	if l.gauge.Estimate(c.Base) >= before {
		return false, nil
	}
	l.setPrompt(c.Base)
	l.emit(Event{Kind: Compacted, Before: before, Clipped: clipped})
	return true, nil
}

// fold takes a candidate's folded messages out of the prompt, and reports whether it could.
func (l *Loop) fold(ctx context.Context, c rewrite.Candidate, plan *Plan) (bool, error) {
	st, w := &l.state, l.view().weigher(plan)
	event := Event{Kind: Compacted, Before: l.gauge.Estimate(l.prompt)}
	kept, folded, after := w.Split(c)
	var unclipped estimator.Prompt
	if !slices.Equal(c.Base, l.prompt) { // the summarizer reads the folded messages without this compaction's clips
		var tail estimator.Prompt
		unclipped, folded, tail = w.Split(rewrite.Candidate{Base: l.prompt, Cut: c.Cut, Pins: c.Pins})
		unclipped = append(unclipped, tail...)
	}
	event.Folded = folded.Messages()

	var next estimator.Prompt
	read := estimator.Range{From: w.Head, To: c.Cut}
	if plan.Summary != NoSummary {
		err := l.summarize(ctx, plan, folded, c)
		if err == nil {
			next = slices.Concat(kept, estimator.Prompt{{From: w.Head, To: c.Cut, Form: estimator.Summary, Handle: st.Draft.Handle}}, after)
			if event.Summarized = w.Frees(l.gauge.Estimate(c.Base) - l.gauge.Estimate(next)); event.Summarized {
				read, st.SummarySize = st.Draft.Read, l.gauge.Weigh(next[len(kept)])
			} else {
				err = errLargeSummary
				l.dropDraft()
				l.emit(Event{Kind: SummaryFailed, Err: err})
			}
		}
		if err != nil && (ctx.Err() != nil || !l.policy.Summary.DropOnFailure || isBusy(err) || event.Folded == 0) {
			l.call.summaryErr = err
			return false, ctx.Err()
		}
	}
	if !event.Summarized {
		if len(after) == 0 {
			return false, nil
		}
		next = slices.Concat(kept, after)
	}

	l.setPrompt(next)
	l.dropDraft()
	st.Cut, st.Compacted = c.Cut, l.gauge.Estimate(l.prompt)
	st.RetryAt, st.ForeignSummary, l.call.summaryErr = 0, false, nil
	st.Limit.CountFold()
	if !l.lean {
		st.Folds.add(pastFold{l.prompt.Slice(0, c.Cut), c.Cut, w.Head, read})
	}
	if len(unclipped) > 0 {
		event.Clipped = l.gauge.Weigh(unclipped...) - l.gauge.Weigh(append(kept, after...)...)
	}
	l.emit(event)
	return true, nil
}

// setPrompt replaces the prompt. It notes the first kept message that now has something else in front of it,
// since some providers refuse the thinking of replies from there on.
func (l *Loop) setPrompt(next estimator.Prompt) {
	same := 0
	l.prompt.CommonStart(next, math.MaxInt, l.gauge.Measures(), func(span estimator.Span) {
		if span.Form != estimator.Summary {
			same = span.To
		}
	})
	first := l.history.Len()
	if i := slices.IndexFunc(next, func(span estimator.Span) bool { return span.Form != estimator.Summary && span.To > same }); i >= 0 {
		first = max(same, next[i].From)
	}
	l.state.Thinking.changeAt(first)
	l.prompt = next
	l.gauge.Pin(next)
}
