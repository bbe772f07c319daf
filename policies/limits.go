package policies

import (
	"cmp"
	"fmt"
	"time"

	"github.com/ctxbench/ctxbench/internal/finish"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies/internal/limit"
)

// follow resets what was learned of the limits and the summarizer, if the model or its window has changed.
func (st *loopState) follow(route *Route) {
	if st.Limit.Model == route.Model && st.Limit.Configured == route.Window {
		return
	}
	if route.Window < st.Limit.Configured && st.SummarySize > outputFactor*route.summaryTokens(route.Window) {
		st.ForeignSummary, st.SummarySize = true, 0
	}
	st.Limit = limit.Window{Model: route.Model, Configured: route.Window}
	st.UsageCheck = limit.UsageCheck{}
	st.SummaryOutput, st.RetryAt = 0, 0
	st.WarmRefused, st.BusyUntil = false, time.Time{}
}

func (l *Loop) reserve() int {
	reserve := l.call.route.Reserve
	if own := l.policy.Reserve; own != nil {
		reserve = l.amount(*own)
	}
	return l.state.Limit.Reserve(reserve, l.state.Limit.Stated)
}

// reserveYields reports whether a request may be sent even though it leaves less than the output reserve free.
// That needs a provider that limits the input alone, and a policy that stops only when nothing else helps.
func (l *Loop) reserveYields() bool {
	p := l.policy
	return l.call.route.LimitsInput && p.Guard && p.Fit && p.Recovery.Learn && p.Reserve == nil && !l.state.Limit.CountsOutput
}

// maxPrompt is the largest estimate that is sent.
func (l *Loop) maxPrompt() int {
	if window := l.state.Limit.Known(); window > 0 && l.reserveYields() {
		return window
	}
	return l.fitSize()
}

// fitSize is the largest estimate that leaves the reserve free.
func (l *Loop) fitSize() int {
	if window := l.state.Limit.Known(); window > 0 {
		return window - l.reserve()
	}
	return Never
}

// targetSize is the size that Fit shrinks a request to: fitSize, or a smaller guessed window, less the margin for errors.
func (l *Loop) targetSize() int {
	return min(l.fitSize(), cmp.Or(l.state.Limit.Guessed, Never)) - l.view().margin(l.prompt)
}

// exceedsWindow reports whether a guard should stop a request of some estimated size. Where the reserve yields,
// the first attempt counts new messages at length / 4 at most: a rejection costs little, and a false stop ends the session.
func (l *Loop) exceedsWindow(size int) bool {
	if size > l.maxPrompt() && l.reserveYields() && l.call.Attempt == 0 {
		size -= l.gauge.Surcharge(l.prompt)
	}
	return size > l.maxPrompt()
}

// learnFromRejection corrects the estimate and the window by the figures in a rejection, if the policy learns.
func (l *Loop) learnFromRejection(overflow Overflow) {
	if !l.policy.Recovery.Learn {
		return
	}
	// Observe blames the new messages for the whole error. If the old ones weigh under half of their length / 4,
	// earlier usage must have been wrong, so all weights start afresh.
	if 2*l.gauge.Weigh(l.prompt...) < l.gauge.Length(l.prompt, 0, l.history.Len()) && overflow.Prompt > 0 {
		l.gauge.Forget()
	}
	l.gauge.Observe(l.prompt, Usage{Prompt: overflow.Prompt})
	if overflow.Output > 0 || 0 < overflow.Prompt && overflow.Prompt <= overflow.Limit {
		l.state.Limit.CountsOutput = true
	}
	if l.state.Limit.Learn(overflow.Limit) {
		l.emit(Event{Kind: LimitLearned})
	}
	if estimate := l.gauge.Estimate(l.prompt); estimate <= l.maxPrompt() {
		l.state.Limit.Reject(l.prompt, estimate)
	}
}

// observe passes the plausible parts of a call's usage to the gauge, and reports whether the prompt's size was plausible.
func (l *Loop) observe(reported *Usage) (believed bool) {
	const mostOutput = 400_000 // more than any model writes in one reply
	if reported.Summed {
		l.gauge.Observe(l.prompt, Usage{})
		return false
	}
	prompt, output := reported.Prompt, max(0, reported.Output)
	exceeds := func(limit int) bool { return output > limit && (limit > 0 || output > mostOutput) }
	if exceeds(l.call.route.MaxOutput) || exceeds(l.state.Limit.Known()) {
		l.emit(Event{Kind: UsageDoubted, Err: fmt.Errorf("an output of %s tokens is more than the model can write", units.Count(output))})
		output = 0
	}
	if cached := reported.CacheRead + reported.CacheWrite; prompt < cached { // the host passed on the uncached part alone
		prompt += cached
	}
	if prompt > 0 && !l.believes(prompt) {
		l.gauge.Observe(l.prompt, Usage{})
		return false
	}
	l.gauge.Observe(l.prompt, Usage{Prompt: prompt, Output: output})
	l.state.UsageCheck.Believe(prompt)
	if l.policy.Recovery.Learn && l.cutByWindow(reported.Finish, prompt, output) && l.state.Limit.Learn(prompt+output) {
		l.emit(Event{Kind: LimitLearned})
	}
	return true
}

// believes reports whether to learn from a reported size, and tells the host of one that is odd.
// For example, 90,000 for a prompt of about 22,000 is doubted, and 10,000 shows truncation: see limit.UsageCheck.Judge.
func (l *Loop) believes(size int) bool {
	st, learns := &l.state, l.policy.Recovery.Learn
	report := limit.Report{Size: size, Estimate: l.call.Estimate, Window: st.Limit.Known(), Trusting: !learns}
	switch st.UsageCheck.Judge(l.gauge, l.prompt, report) {
	case limit.Doubted:
		err := fmt.Errorf("a prompt of about %s tokens was reported as %s", units.Count(l.call.Estimate), units.Count(size))
		l.emit(Event{Kind: UsageDoubted, Err: err})
		return false
	case limit.Truncated:
		l.emit(Event{Kind: Truncated, Err: fmt.Errorf("the provider read %s tokens of what was sent", units.Count(size))})
		if learns {
			l.gauge.Forget() // the weights have been fitted to reports that were short
			st.Limit.Truncate(min(max(st.UsageCheck.Peak, size), l.gauge.Estimate(l.prompt)))
		}
		return !learns
	default:
		return true
	}
}

// cutByWindow reports whether a reply ended because the window was full. Some providers call that a matter of length.
func (l *Loop) cutByWindow(reason finish.Reason, prompt, output int) bool {
	const nearlyFull = 0.98 // providers keep back a few tokens for their template
	window := l.state.Limit.Known()
	return reason == finish.Window ||
		reason == finish.Length && window > 0 && output < l.call.route.Reserve && prompt+output >= units.Share(nearlyFull, window)
}
