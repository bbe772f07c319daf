// Package limit learns a route's real window from rejections, and judges which reports of usage can be true.
package limit

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
)

// Window is what the provider has taught about the window of one route.
type Window struct {
	Model      string `json:"model"`
	Configured int    `json:"configured"`
	// Stated is a smaller window that the provider named. It replaces the configured one.
	Stated int `json:"stated"`
	// Guessed stands in for a limit that the provider did not name. It steers
	// compaction but never the guard, since no session should end on a guess.
	Guessed int `json:"guessed"`
	// CountsOutput is set once a rejection has shown that the requested output counts against the window.
	CountsOutput bool `json:"counts_output,omitempty"`
	// Accepted is the largest prompt that went through.
	Accepted int `json:"accepted"`

	// Backoffs counts the guesses so far. A guess is dropped after FoldsLeft more folds, to test whether a larger request goes through.
	Backoffs  int `json:"strikes,omitempty"`
	FoldsLeft int `json:"patience,omitempty"`

	// Rejected is the prompt whose rejection led to Guessed. It is kept until the next usage shows whether the estimate
	// was at fault instead, in which case Guessed goes back to Earlier.
	Rejected estimator.Prompt `json:"rejected,omitempty"`
	Earlier  int              `json:"earlier,omitempty"`
}

// Known is the window that the provider or the route has named, or 0.
func (w *Window) Known() int {
	if w.Stated != 0 {
		return w.Stated
	}
	return w.Configured
}

// Planned is the window to plan by, which may be a guess, or 0.
func (w *Window) Planned() int {
	if w.Guessed != 0 {
		return w.Guessed
	}
	return w.Known()
}

// Reserve is what becomes of an output reserve in a window that was learned, or in none if that is 0.
// It was chosen for a larger one, so it shrinks in step, down to an eighth of the window. If the provider
// counts the output that is asked for, the host's requests need all of it, and it is only kept to half.
func (w *Window) Reserve(reserve, learned int) int {
	switch {
	case learned == 0:
		return reserve
	case w.CountsOutput || w.Configured == 0:
		return min(reserve, learned/2)
	default:
		return min(reserve, learned/2, max(learned/8, reserve*learned/w.Configured))
	}
}

// Learn records a window that the provider named, and reports whether that is smaller than the known one.
func (w *Window) Learn(window int) bool {
	if known := w.Known(); window <= 0 || known > 0 && window >= known {
		return false
	}
	w.Stated, w.Guessed = window, 0
	return true
}

// Reject records that a prompt was rejected although it seems to fit, so that either the window or the estimate is wrong.
// The limit is guessed to be the most that went through, or half of what did not.
func (w *Window) Reject(p estimator.Prompt, estimate int) {
	if w.Rejected == nil {
		w.Rejected, w.Earlier = slices.Clone(p), w.Guessed
		w.backOff()
	}
	w.Guessed = max(1, estimate/2)
	if w.Accepted < estimate {
		w.Guessed = max(w.Guessed, w.Accepted)
	}
}

// Truncate records that the provider silently read no more than some tokens, and guesses that to be the limit.
func (w *Window) Truncate(read int) {
	w.Guessed = max(1, read)
	w.Accepted = min(w.Accepted, w.Guessed)
	w.Backoffs = max(w.Backoffs, 1) // a test of this guess costs a truncated call, so even the first one waits 4 folds
	w.backOff()
}

// backOff sets how long a new guess lasts: 1 fold the first time, then 4, then 16, and so on.
func (w *Window) backOff() {
	const mostBackoffs = 6 // 1,024 folds outlast any conversation
	w.Backoffs = min(max(0, w.Backoffs)+1, mostBackoffs)
	w.FoldsLeft = 1 << (2 * (w.Backoffs - 1))
}

// CountFold brings the test of a guess one fold nearer.
func (w *Window) CountFold() { w.FoldsLeft = max(0, w.FoldsLeft-1) }

// Accept records that a prompt went through, once the gauge has seen its usage. It raises
// a guess to that size, and withdraws a guess that was wrong or is due for its test.
func (w *Window) Accept(g *estimator.Gauge, p estimator.Prompt, maxPrompt func() int) {
	w.Accepted = max(w.Accepted, g.Estimate(p))
	if w.Rejected != nil && g.Estimate(w.Rejected) > maxPrompt() { // the estimate was at fault, and not the window
		w.Guessed = w.Earlier
		w.Backoffs--
	}
	w.Rejected = nil
	if w.FoldsLeft <= 0 {
		w.Guessed = 0
	}
	if w.Guessed > 0 {
		w.Guessed = max(w.Guessed, w.Accepted)
	}
}
