package estimator

import "cmp"

// This file has what a Gauge does when its log changes other than by growing. None of it may follow Expect.

// smallEdit is the tokens by which an edit may change a weight and leave later weights trusted.
const smallEdit = 1000

// Truncate forgets the messages from n on.
func (g *Gauge) Truncate(n int) {
	g.believed.truncate(n)
	g.lengths = Sizes{}
	l := &g.learned
	l.Weighed = min(l.Weighed, n)
	l.Reasoned = min(l.Reasoned, n)
	l.Rates.Hidden = 0
	l.InReply = false
}

// Replace gives some messages, by their places, new measures. Those whose size has changed are guessed anew.
func (g *Gauge) Replace(measures map[int]Measure) {
	first := g.Len()
	for i := range measures {
		first = min(first, i)
	}
	l := &g.learned
	g.believed.Resize(first, func(i, weight int) int {
		m, replaced := measures[i]
		if !replaced {
			return weight
		}
		guess, guessed := g.guess(&m), g.guess(&g.believed.measures[i])
		g.believed.measures[i] = m
		if guess == guessed {
			return weight
		}
		if guess > smallEdit {
			l.Weighed = min(l.Weighed, i)
		}
		return guess
	})
	g.lengths = Sizes{}
}

// SetPrefix changes the system prompt and tools.
func (g *Gauge) SetPrefix(m Measure) {
	guess, guessed := g.guess(&m), g.guess(&g.prefix)
	g.prefix = m
	if change := guess - guessed; max(change, -change) <= smallEdit {
		g.believed.Prefix = max(0, g.believed.Prefix+change)
		return
	}
	// Usage never said how much of the first prompt was prefix, so the next one settles every weight again.
	g.believed.Prefix = guess
	l := &g.learned
	l.Anchor = 0
	l.Offset = 0
	l.Weighed = 0
	l.InReply = false
}

// SetEstimator changes the method or the bias. The new method must not be Exact.
func (g *Gauge) SetEstimator(e Estimator) {
	changed := e.Method != g.estimator.Method
	g.estimator = e
	if changed {
		g.Forget()
	}
}

// Forget drops all that usage has taught, so that every message is a guess again.
func (g *Gauge) Forget() {
	g.learned = learned{}
	g.believed.Prefix = g.guess(&g.prefix)
	g.believed.Resize(0, func(i, _ int) int { return g.guess(&g.believed.measures[i]) })
}

// CopyTo is Sizes.CopyTo for a gauge. Under Exact the copy reads its sizes from truth, or where this one does if that is nil.
func (g *Gauge) CopyTo(other *Gauge, truth *Sizes) {
	spare := other.believed
	*other = *g
	other.believed, other.lengths, other.sizes = spare, Sizes{}, &other.believed
	g.believed.CopyTo(&other.believed)
	if g.sizes != &g.believed {
		other.sizes = cmp.Or(truth, g.sizes)
	}
}
