package policies

import (
	"errors"
	"fmt"
	"time"

	"github.com/ctxbench/ctxbench/internal/units"
)

var (
	// ErrOverflow matches an *OverflowError.
	ErrOverflow = errors.New("the request is too large for the model's window")
	// ErrContextLimit matches a *StopError.
	ErrContextLimit = errors.New("context_limit")
	// ErrEmptySummary is why a summary failed when it came back empty.
	ErrEmptySummary = errors.New("the summary is empty")
	// ErrSummary matches a *SummaryError.
	ErrSummary = errors.New("the request needs a summary, and none could be had")

	errLargeSummary       = errors.New("the summary is no smaller than what it replaces")
	errCutSummary         = errors.New("the summary ran out of room for output")
	errNoWarmer           = errors.New("keep_warm needs a host that can renew the cache: set Conversation.Warm")
	errRefusedSummary     = errors.New("the summarizer refused")
	errUnfinishedSummary  = errors.New("the summarizer called a tool, or was interrupted")
	errImplausibleSummary = errors.New("the answer is no summary: it refuses, asks or announces something")
	errNoRoom             = errors.New("the summarizer's window has no room for a request")
)

// OverflowError is a rejection for size that the policy could not recover from.
// The session is not over: it may be sent again, on another route for instance.
//
// A host may also return one to say that a request overflowed. It need not if
// its error holds the provider's message, as those of the usual SDKs and a *ResponseError do.
type OverflowError struct {
	Overflow
	// Err is the host's own error.
	Err error
}

func (e *OverflowError) Error() string {
	if e.Err == nil {
		return ErrOverflow.Error()
	}
	return fmt.Sprintf("%v: %v", ErrOverflow, e.Err)
}

// Is makes the error match ErrOverflow.
func (e *OverflowError) Is(target error) bool { return target == ErrOverflow }

// Unwrap returns the host's own error.
func (e *OverflowError) Unwrap() error { return e.Err }

// SummaryError is a call that could not be made to fit, because the summarizer failed. Nothing is lost: call again.
type SummaryError struct {
	// Err is the host's own error, or one such as ErrEmptySummary.
	Err error
	// Overflow is the provider's rejection of the request as it stood, or nil if it was not sent.
	Overflow *OverflowError
	// RetryAfter is the pause that the summarizer asked for, or 0. It is not asked again before that has passed.
	RetryAfter time.Duration
}

func (e *SummaryError) Error() string { return fmt.Sprintf("%v: %v", ErrSummary, e.Err) }

// Is makes the error match ErrSummary.
func (e *SummaryError) Is(target error) bool { return target == ErrSummary }

// Unwrap returns the summarizer's error, and any rejection.
func (e *SummaryError) Unwrap() []error {
	if e.Overflow == nil {
		return []error{e.Err}
	}
	return []error{e.Err, e.Overflow}
}

// StopError is the outcome context_limit: the request cannot be made to fit this route. Later
// sends return it without reaching the provider, until the history, prefix, policy or route changes.
type StopError struct {
	// Estimate, Reserve and Window are the figures of the request that was not sent.
	Estimate int `json:"estimate"`
	Reserve  int `json:"reserve"`
	Window   int `json:"window"`
	// Floor is the estimate of the smallest prompt that the policy could have made.
	Floor int `json:"floor"`
	// Rejected is set when the figures say that the request fits, but the provider kept refusing it.
	Rejected bool `json:"rejected,omitempty"`
	// Largest indexes the largest message of the last round, the likely obstacle; -1 if the log is empty.
	Largest int `json:"largest"`
	// Pending lists the user messages that have not been answered, by their places in the history.
	Pending []int `json:"pending"`
}

func (e *StopError) Error() string {
	if e.Rejected {
		return fmt.Sprintf("%v: the provider rejects a request estimated at %s tokens, and compaction did not get it accepted",
			ErrContextLimit, units.Count(e.Estimate))
	}
	return fmt.Sprintf("%v: a request of about %s tokens (%s at the least) and a reserve of %s do not fit the window of %s",
		ErrContextLimit, units.Count(e.Estimate), units.Count(e.Floor), units.Count(e.Reserve), units.Count(e.Window))
}

// Is makes the error match ErrContextLimit.
func (e *StopError) Is(target error) bool { return target == ErrContextLimit }

// Notice is what to tell the user.
func (e *StopError) Notice() string {
	notice := "This conversation no longer fits the model's context window. "
	switch n := len(e.Pending); {
	case n == 1:
		notice += "Your last message was received but not answered. "
	case n > 1:
		notice += fmt.Sprintf("Your last %d messages were received but not answered. ", n)
	}
	return notice + "Please start a new session."
}
