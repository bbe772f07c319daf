package policies

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
)

// giveUp ends a call whose request does not fit. overflow is the provider's last rejection, or nil if the guard refused to send it.
//
// A stop ends the session, so it is returned only when no request can fit. If the summarizer failed, or the
// rejected prompt could still be made smaller, giveUp returns an ordinary error, and the caller may try again.
func (l *Loop) giveUp(overflow *OverflowError) error {
	switch {
	case l.call.summaryErr != nil:
		return l.summaryError(overflow)
	case overflow == nil || l.rejectionIsProof():
		return l.stop()
	default:
		return overflow
	}
}

func (l *Loop) summaryError(overflow *OverflowError) error {
	return &SummaryError{Err: l.call.summaryErr, Overflow: overflow, RetryAfter: retryAfter(l.call.summaryErr)}
}

// needsSecondRejection reports whether to send a rejected request once more before stopping. By the estimate
// and the window it fits, so the rejection may have been a passing fault of the provider.
func (l *Loop) needsSecondRejection() bool {
	mayRetry := !l.call.confirming && l.call.Attempt <= l.policy.Recovery.Retries
	return mayRetry && l.call.summaryErr == nil && l.gauge.Estimate(l.prompt) <= l.maxPrompt() && l.rejectionIsProof()
}

// smallest is the least that the prompt can be made to weigh.
func (l *Loop) smallest() int {
	return l.view().weigher(&Plan{Summary: l.call.lastMode}).Smallest(l.prompt, l.policy.Fold.KeepRequest).Size
}

// rejectionIsProof reports whether the last rejection shows that no compaction could get the request accepted.
func (l *Loop) rejectionIsProof() bool {
	if !l.policy.Guard || !l.policy.Recovery.Learn {
		return false
	}
	// Text can be up to a token a byte, 4 times the usual guess. If the provider has
	// accepted a prompt larger than even that, treat this rejection as temporary, and do not stop.
	const densest = 4
	estimate, floor := l.gauge.Estimate(l.prompt), l.smallest()
	return floor > l.maxPrompt() || floor >= estimate && densest*estimate > l.state.Limit.Accepted
}

// reconsider guards against a stop that only comes from wrong lessons. If the request cannot be made to fit by the
// learned weights, summary size and window, but can without them, it forgets those, and lets the provider decide.
func (l *Loop) reconsider() {
	if l.smallest() <= l.maxPrompt() {
		return
	}
	gauge, state := l.gauge, l.state
	l.gauge = new(estimator.Gauge)
	gauge.CopyTo(l.gauge, nil)
	l.gauge.Forget()
	l.state.Limit.Stated = 0
	if l.state.SummarySize > l.view().SummaryTokens() {
		l.state.SummarySize = 0
		l.state.ForeignSummary = true
	}
	if l.smallest() > l.maxPrompt() {
		l.gauge, l.state = gauge, state
	}
}

func (l *Loop) stop() error {
	estimate := l.gauge.Estimate(l.prompt)
	stop := &StopError{
		Estimate: estimate, Floor: estimate, Reserve: l.reserve(), Window: l.state.Limit.Known(), Largest: -1,
		Rejected: estimate <= l.maxPrompt(), Pending: slices.Clone(l.history.Pending()),
	}
	if l.policy.Fit {
		stop.Floor = min(estimate, l.smallest())
	}
	largest := -1
	for i := l.history.LastRound(); i < l.history.Len(); i++ {
		if weight := l.gauge.Weigh(estimator.Span{From: i, To: i + 1}); weight > largest {
			stop.Largest, largest = i, weight
		}
	}
	l.state.Stop = stop
	l.emit(Event{Kind: Stopped, Reason: reasonNoFit, Err: stop})
	return stop
}
