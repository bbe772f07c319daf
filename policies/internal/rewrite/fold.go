// Package rewrite works out what a fold or a clip would make of a prompt. It changes no state and asks for no summary,
// so the loop and its planners can weigh any number of rewrites before one is made.
package rewrite

import (
	"sort"

	"github.com/ctxbench/ctxbench/estimator"
)

// Weigher holds all that the size of a rewrite depends on.
type Weigher struct {
	Gauge   *estimator.Gauge
	History *History
	// Head is the first message that may be touched, and Cut the first after those that are already folded.
	Head, Cut int
	// SummarySize is the expected weight of a new summary. It is 0 if folded messages are dropped without one.
	SummarySize int
	// Refold allows a fold that takes only the earlier summary, and frees nothing.
	Refold bool
	// ForeignSummary is set if the earlier summary was sized for a larger window, so that a new one would free something.
	ForeignSummary bool
	// MinGain is the tokens that a summary must free to be worth buying.
	MinGain int
	// FitSize is the largest prompt that leaves the reserve free, and MaxPrompt the largest that may be sent. They are often the same.
	FitSize, MaxPrompt int
	// Standing is the tokens of standing messages that every fold keeps.
	Standing int
	// FoldLastRound allows a summary of the last round, as a last resort.
	FoldLastRound bool
	// WholeArguments is set if the host cannot cut the arguments of a tool call.
	WholeArguments bool
}

// Candidate is a rewrite that has been weighed but not made.
type Candidate struct {
	// Base is the prompt with any clipping done, and nothing more folded.
	Base estimator.Prompt
	// Cut is the first message of the tail, or 0 if nothing is folded.
	Cut  int
	Pins Pins
	// Size is the estimate once it is made.
	Size int
}

// Keep is all that a fold is asked to keep.
type Keep struct {
	Tail
	Pins
}

// Tail is how much of the newest history to keep. If Messages is set, Tokens is not used.
type Tail struct{ Tokens, Messages int }

// Pins is what a fold keeps in front of its cut.
type Pins struct {
	// Rounds lists the first message of each pinned round, in order.
	Rounds []int
	// Summaries keeps the earlier summaries.
	Summaries bool
	// Users is the tokens of folded user messages that stay, and System those of system messages.
	Users, System int
	// Request keeps the user's newest message.
	Request bool
}

// least is the pins that give way last.
func (p Pins) least() Pins { return Pins{Request: p.Request} }

// LastRoundOnly is the shortest tail, short of folding the last round too.
var LastRoundOnly = Tail{Tokens: 1}

// CutFor is where to cut base to keep the longest tail that is within t.
func (w Weigher) CutFor(base estimator.Prompt, t Tail) int {
	h := w.History
	if t == (Tail{}) {
		return h.PendingCut()
	}
	n := h.Len()
	cut := max(0, n-t.Messages)
	if t.Messages == 0 {
		cut = w.Cut + sort.Search(n-w.Cut, func(i int) bool { return w.Gauge.WeighSlice(base, w.Cut+i, n) <= t.Tokens })
	}
	return min(h.Forward(cut), h.LastRound())
}

// Unfolded weighs base as it is.
func (w Weigher) Unfolded(base estimator.Prompt) Candidate {
	return Candidate{Base: base, Size: w.Gauge.Estimate(base)}
}

// Fold weighs folding all of base but what is to be kept.
func (w Weigher) Fold(base estimator.Prompt, keep Keep) Candidate {
	return w.FoldAt(base, w.CutFor(base, keep.Tail), keep.Pins)
}

// FoldAt weighs folding base at a cut. If that would free nothing, it returns base unfolded.
func (w Weigher) FoldAt(base estimator.Prompt, cut int, pins Pins) Candidate {
	unfolded := w.Unfolded(base)
	refolds := w.refolds(base, pins)
	if cut <= w.Head || cut <= w.Cut && !refolds && base.Slice(w.Head, w.Cut).Messages() == 0 {
		return unfolded
	}
	c := Candidate{Base: base, Cut: max(cut, w.Cut), Pins: pins}
	s := w.split(c)
	defer s.release()
	s.kept = s.kept.AppendSlice(base, c.Cut, w.History.Len())
	c.Size = w.Gauge.EstimateWith(s.kept, w.SummarySize)
	if !w.Frees(unfolded.Size-c.Size) || len(s.folded) == 0 || s.folded.Messages() == 0 && !refolds {
		return unfolded
	}
	return c
}

// Frees reports whether a fold that saves some tokens may be made. None may grow the prompt, and only a refold may save nothing.
func (w Weigher) Frees(tokens int) bool { return tokens > 0 || tokens == 0 && w.Refold }

// refolds reports whether what earlier folds left is worth folding on its own: a summary
// that was sized for a larger window, or several summaries and user messages that are no longer to be kept.
func (w Weigher) refolds(base estimator.Prompt, pins Pins) bool {
	left := 0
	for _, span := range base {
		if !span.Complete() {
			left++
		}
	}
	return w.SummarySize > 0 && (w.Refold || w.ForeignSummary || left > 1 && !pins.Summaries && pins.Users == 0)
}
