package policies

import "github.com/ctxbench/ctxbench/estimator"

// thinking tracks the replies whose reasoning must be left out of requests. Some providers sign reasoning together
// with the history in front of it, and refuse it once that history has changed.
type thinking struct {
	// Stale is the replies that were written after a history which has since changed.
	Stale estimator.Ranges `json:"stale,omitempty"`
	// Changed is set when the prompt has changed from message ChangedFrom on, and no call has been accepted since.
	// Replies that the host has yet to append were written after the old prompt too.
	Changed     bool `json:"changed,omitempty"`
	ChangedFrom int  `json:"changed_from,omitempty"`
	// Bound is set when a rejection has shown that the provider binds thinking to the history.
	Bound bool `json:"bound,omitempty"`
	// Dropped is how far the estimate has had reasoning taken out, on a route that keeps only the current turn's.
	Dropped int `json:"dropped,omitempty"`
}

// changeAt notes that something in front of message i has changed.
func (t *thinking) changeAt(i int) {
	if !t.Changed || i < t.ChangedFrom {
		t.Changed, t.ChangedFrom = true, i
	}
}

// dropBefore takes the reasoning of the runs before a user message out of the estimate, as some routes take it out of the prompt.
func (t *thinking) dropBefore(run int, gauge *estimator.Gauge) {
	if run > 0 {
		gauge.DropReasoning(t.Dropped, run)
		t.Dropped = run
	}
}

func (l *Loop) bindsThinking() bool {
	return !l.options.wholeThinking && (l.call.route.Reasoning == ReasoningBound || l.state.Thinking.Bound)
}

// withoutThinking is the replies that the prompt must have without their thinking. It lowers the estimate to match.
func (l *Loop) withoutThinking() estimator.Ranges {
	t, n := &l.state.Thinking, l.history.Len()
	if t.Changed {
		t.Stale = t.Stale.WithTail(t.ChangedFrom, n)
	}
	if !l.bindsThinking() {
		return nil
	}
	if t.Changed {
		l.gauge.DropReasoning(t.ChangedFrom, n)
	}
	return t.Stale
}

// dropAllThinking answers a provider that refused a thinking block, and reports whether that changes the request.
func (l *Loop) dropAllThinking() bool {
	t := &l.state.Thinking
	if l.options.wholeThinking || l.bindsThinking() && t.Changed && t.ChangedFrom == 0 {
		return false
	}
	t.Bound = true
	t.changeAt(0)
	return true
}
