package rewrite

import (
	"sort"

	"github.com/ctxbench/ctxbench/estimator"
)

// Shrink finds the compaction that loses least and is no larger than limit, and reports whether there is one.
//
// It has three means. A fold costs a summary and loses old messages. Clipping the last round's results is
// free, but loses what the model has just asked for. Folding that round as well is the last resort.
//
//  1. It folds, halving what is kept until the request fits, if that summary is justified. A summary is
//     worth buying if it frees min_gain, and needed if clipping alone would leave less room than that.
//  2. Otherwise the last round is the obstacle, and its results are clipped. The older messages are folded
//     too only if clipping cannot fit the request alone, or a summary is both worth buying and needed.
//  3. If even masked results do not fit the window, it folds the last round, where fold_last allows.
//  4. Only if nothing else fits the window is a large running request left to the summary.
func (w Weigher) Shrink(base estimator.Prompt, keep Keep, limit int) (c Candidate, fits bool) {
	c = w.Unfolded(base)
	folded := w.halve(base, keep, limit)
	masked := w.clipLastRound(c, 0).Size
	worth := c.Size-w.FoldAt(base, w.History.LastRound(), Pins{Users: keep.Users, System: keep.System, Request: keep.Request}).Size >= w.MinGain
	needed := limit-masked < w.MinGain
	if folded.Size <= limit && (worth || needed) {
		return folded, true
	}

	if masked > limit || worth && needed {
		c = folded
		masked = w.clipLastRound(c, 0).Size
	}
	if masked <= limit {
		// The results get half of the room: their size is still a guess, and the session has to go on.
		target := masked + (limit-masked)/2
		return w.clipLastRound(c, Largest(func(bytes int) bool { return w.clipLastRound(c, bytes).Size <= target })), true
	}

	if masked > w.FitSize && w.FoldLastRound {
		folded = w.FoldAt(base, w.History.PendingCut(), keep.least())
	}
	if keep.Request && min(masked, folded.Size) > w.MaxPrompt && w.requestIsLarge() {
		keep.Request = false
		return w.Shrink(base, keep, limit)
	}
	return folded, folded.Size <= limit
}

// halve weighs a fold that keeps all of keep, or as many halvings of it as it takes to get within limit.
// Each halving shortens the tail and lets the older half of the pinned rounds go. Earlier summaries
// and the spared user and system messages go last, and only if the request would not fit the window even with its newest results masked.
func (w Weigher) halve(base estimator.Prompt, keep Keep, limit int) Candidate {
	for {
		cut := w.CutFor(base, keep.Tail)
		c := w.FoldAt(base, cut, keep.Pins)
		shortest := cut >= w.History.LastRound() || max(keep.Tokens, keep.Messages) <= 1
		switch {
		case c.Size <= limit:
			return c
		case shortest && len(keep.Rounds) == 0:
			if w.clipLastRound(c, 0).Size > w.FitSize {
				return w.FoldAt(base, cut, keep.least())
			}
			return c
		case shortest: // only the pins are left to halve
		case keep.Messages > 0:
			keep.Tail = Tail{Messages: max(1, keep.Messages/2)}
		default:
			keep.Tokens /= 2
		}
		keep.Rounds = keep.Rounds[(len(keep.Rounds)+1)/2:]
	}
}

// clipLastRound is c with the newest tool results cut to a limit in bytes.
func (w Weigher) clipLastRound(c Candidate, limit int) Candidate {
	return w.FoldAt(w.ClipResults(c.Base, w.History.LastRound(), w.History.Len(), limit), c.Cut, c.Pins)
}

// requestIsLarge reports whether the running request outweighs a summary. A smaller one is not what stands in the way.
func (w Weigher) requestIsLarge() bool {
	run := w.History.Run()
	return run < w.History.Len() && w.Gauge.Weigh(estimator.Span{From: run, To: run + 1}) > w.SummarySize
}

// Smallest is the least that base can be made, by a policy that keeps the running request or by one that does not.
func (w Weigher) Smallest(base estimator.Prompt, keepRequest bool) Candidate {
	pins := Pins{Request: keepRequest && !w.requestIsLarge()}
	if w.FoldLastRound {
		return w.FoldAt(base, w.History.PendingCut(), pins)
	}
	return w.clipLastRound(Candidate{Base: base, Cut: w.History.LastRound(), Pins: pins}, 0)
}

// Largest finds the largest limit in bytes at which something fits, or 0.
func Largest(fits func(bytes int) bool) int {
	const beyondAnyMessage = 1 << 30
	return sort.Search(beyondAnyMessage, func(bytes int) bool { return !fits(bytes + 1) })
}
