package policies

import (
	"cmp"
	"fmt"

	"github.com/ctxbench/ctxbench/internal/units"
)

// EventKind says what happened.
type EventKind string

const (
	// Compacted is a rewrite of history: messages were folded, tool results clipped, or both.
	Compacted EventKind = "compacted"
	// SummaryFailed is one summary request that gave nothing of use.
	SummaryFailed EventKind = "summary_failed"
	// LimitLearned is a rejection that showed the window to be smaller than the route says.
	LimitLearned EventKind = "limit_learned"
	// UsageDoubted is a report of usage that cannot be true, and was not believed.
	UsageDoubted EventKind = "usage_doubted"
	// Truncated is a call in which the provider read only part of the prompt, and did not say so.
	Truncated EventKind = "truncated"
	// ImagesShed is old images left out, after the provider refused a request for its bytes.
	ImagesShed EventKind = "images_shed"
	// FoldUndone is a summary that was discarded, because a message that it drew on has changed.
	FoldUndone EventKind = "fold_undone"
	// RenewalMissed is a renewal that did not read the cache. No more follow in that pause, and none at all after two in a row.
	RenewalMissed EventKind = "renewal_missed"
	// Stopped is a request that cannot be made to fit. It is sent once for each such request.
	Stopped EventKind = "stopped"
)

// Event is something that a UI or a log can show. Sizes are the policy's estimates.
type Event struct {
	Kind EventKind
	// Reactive is set after a rejection of this call. Otherwise the event was planned.
	Reactive bool
	// Reason names what set it off, such as "ratio", "does not fit" or "overflow".
	Reason string
	// Before and After are the request's size. They differ where the prompt changed.
	Before, After int
	// Window is the window as the policy now knows it, and Fill is Before / Window.
	Window int
	Fill   float64
	// Folded counts the messages that left the prompt, or came back to it, and Summarized says whether a summary stands for them.
	Folded     int
	Summarized bool
	// Clipped is the tokens cut from tool results and arguments, and Images counts those that were shed.
	Clipped, Images int
	// Err is why a summary failed, what was wrong with usage, or the *StopError.
	Err error
}

func (e Event) String() string {
	switch e.Kind {
	case Compacted:
		kind := "planned"
		if e.Reactive {
			kind = "reactive"
		}
		return fmt.Sprintf("%s compaction at %.0f%% (%s): %s -> %s tokens",
			kind, 100*e.Fill, e.Reason, units.Count(e.Before), units.Count(e.After))
	case LimitLearned:
		return fmt.Sprintf("the provider's window is %s tokens, less than configured", units.Count(e.Window))
	case SummaryFailed:
		return fmt.Sprintf("the summary failed: %v", e.Err)
	case UsageDoubted:
		return fmt.Sprintf("usage was not believed: %v", e.Err)
	case Truncated:
		return fmt.Sprintf("a prompt of about %s tokens was truncated: %v", units.Count(e.Before), e.Err)
	case RenewalMissed:
		return fmt.Sprintf("a renewal missed the cache, so renewals stop: %v", e.Err)
	case ImagesShed:
		return fmt.Sprintf("the request had too many bytes; old images left out: %d", e.Images)
	case FoldUndone:
		return fmt.Sprintf("history changed, so a compaction was undone: %s -> %s tokens", units.Count(e.Before), units.Count(e.After))
	default:
		return fmt.Sprint(e.Err)
	}
}

// emit tells the host of an event, and fills in what follows from the call. Before is set only if the prompt has changed.
func (l *Loop) emit(e Event) {
	if e.Kind == Compacted && l.options.Recorder != nil {
		l.options.Recorder.Compaction()
	}
	if l.options.OnEvent == nil {
		return
	}
	e.After = l.gauge.Estimate(l.prompt)
	e.Before = cmp.Or(e.Before, e.After)
	e.Reactive = l.call.Attempt > 0
	e.Reason = cmp.Or(e.Reason, l.call.Reason)
	e.Window = l.state.Limit.Known()
	if e.Window > 0 {
		e.Fill = float64(e.Before) / float64(e.Window)
	}
	l.options.OnEvent(e)
}
