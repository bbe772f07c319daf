package policies

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
	"github.com/ctxbench/ctxbench/policies/internal/upkeep"
)

// This file has what a Conversation asks of its Loop when anything changes other than by growing. A replay runs none of it.

// pastFold is a fold that the prompt can go back to.
type pastFold struct {
	// Kept is what it left of the messages before Cut, its summary included.
	Kept estimator.Prompt `json:"kept"`
	Cut  int              `json:"cut"`
	// Head is the first message that it could touch.
	Head int `json:"head"`
	// Read is the messages that its summary, and those that went into it, can have drawn on. A warm one reads the tail too.
	Read estimator.Range `json:"read"`
}

type pastFolds []pastFold

// maxFolds is how many folds back an edit can go and still find a summary. Each costs the state that summary's text.
const maxFolds = 8

// add notes the fold that has just made the prompt.
func (folds *pastFolds) add(f pastFold) {
	if n := len(*folds); n > 0 {
		last := (*folds)[n-1].Read
		f.Read = estimator.Range{From: min(f.Read.From, last.From), To: max(f.Read.To, last.To)}
	}
	*folds = append((*folds)[max(0, len(*folds)+1-maxFolds):], f)
}

// configure records a Conversation's fields, any of which may have changed since the last call.
func (l *Loop) configure(p *Policy, route *Route, options Options) {
	if p != l.policy {
		l.admitted = 0
	}
	l.SetPolicy(p)
	l.options, l.call = options, call{route: route}
	l.gauge.SetEstimator(p.Estimator)
}

// setPrefix records that the system prompt or the tools have changed.
func (l *Loop) setPrefix(prefix Measure) {
	l.gauge.SetPrefix(prefix)
	l.state.Thinking.changeAt(0)
	l.state.Stop = nil
	l.state.Cache.Upkeep = upkeep.Schedule{Broken: true}
}

// revision is how a history differs from the log that the loop has.
type revision struct {
	// edited has the new measures of messages that changed in place, and so kept their role.
	edited map[int]Measure
	// length is the first message from which the two have nothing in common, and added is the history from there.
	length int
	added  []Measure
}

// firstChange is the first message, at or after from, that was edited, or else length.
func (r *revision) firstChange(from int) int {
	first := r.length
	for i := range r.edited {
		if i >= from {
			first = min(first, i)
		}
	}
	return first
}

// revise brings the loop's log in line with an edited history.
//
// A fold is undone if its summary read a message that has changed, or if its cut would now part a call from its result.
// Clips are kept, so as to spare the cache, except those of edited messages and of a round that has become the last.
// A message whose size has not changed keeps its learned weight.
func (l *Loop) revise(r revision) {
	st, view := &l.state, l.view()
	changed, shortened := r.firstChange(0) < l.history.Len(), r.length < l.history.Len()
	if changed {
		l.forget(r)
	}
	// If anything comes between the last request and the reply that it got, the reply's thinking was bound to another history.
	if st.Cache.Calls > 0 && slices.IndexFunc(r.added, func(m Measure) bool { return m.Role == estimator.Assistant }) > 0 {
		st.Thinking.changeAt(l.history.Len())
	}
	l.Append(r.added...)
	if changed || len(r.added) == 0 {
		l.history.Reopen()
	}
	head := view.head()
	if d := st.Draft; d != nil && r.firstChange(d.Read.From) < d.Read.To {
		l.dropDraft()
	}
	voided := slices.IndexFunc(st.Folds, func(f pastFold) bool {
		return r.firstChange(f.Read.From) < f.Read.To || f.Head < head || l.history.Backward(f.Cut) < f.Cut ||
			changed && (f.Cut > l.history.PendingCut() || shortened && l.foldedRequest(f))
	})
	if voided >= 0 {
		l.undoFolds(voided)
	}
	lastRound := l.history.LastRound()
	whole, first := rewrite.Weigher{Gauge: l.gauge}.Unclip(l.prompt, func(i int) bool {
		_, edited := r.edited[i]
		return edited || i < head || shortened && i >= lastRound
	})
	if first >= 0 {
		st.Clipped = min(st.Clipped, first)
		l.setPrompt(whole)
	}
}

// forget carries out a revision's edits, cuts the log to its length, and drops what was known of the messages that changed.
func (l *Loop) forget(r revision) {
	st := &l.state
	if r.length < l.history.Len() {
		l.gauge.Truncate(r.length)
		l.prompt = l.prompt.Slice(0, r.length)
		l.history = rewrite.NewHistory(l.gauge)
		st.Clipped = min(st.Clipped, l.history.LastRound())
		st.Past = slices.DeleteFunc(st.Past, func(c PastCall) bool { return c.Messages > r.length })
		st.Cache.Sent = st.Cache.Sent.Slice(0, r.length)
		st.Thinking.Stale = st.Thinking.Stale.Before(r.length)
		st.Thinking.changeAt(r.length)
	}
	l.remeasure(r.edited)
	st.Thinking.Dropped = min(st.Thinking.Dropped, r.firstChange(0))
	st.UsageCheck.Reset()
	st.Limit.Rejected, st.RetryAt = nil, 0
	st.Rules, l.rulesState = nil, nil
	l.admitted = 0
}

// remeasure gives some messages new measures. The cache no longer holds them, or anything after them.
func (l *Loop) remeasure(measures map[int]Measure) {
	l.gauge.Replace(measures)
	l.state.Stop = nil
	for i := range measures {
		l.state.Thinking.changeAt(i)
		l.state.Cache.Sent = l.state.Cache.Sent.Slice(0, i)
	}
}

// foldedRequest reports whether a fold took the message that is now the running request, which the policy would have kept.
func (l *Loop) foldedRequest(f pastFold) bool {
	run := l.history.Run()
	if !l.policy.Fold.KeepRequest || run >= min(f.Cut, l.history.Len()) {
		return false
	}
	m := l.gauge.Measure(run)
	return m.Role == estimator.User && !f.Kept.Holds(run, m)
}

// undoFolds undoes all but the first n of the remembered folds.
func (l *Loop) undoFolds(n int) {
	st := &l.state
	var last pastFold
	if n > 0 {
		last = st.Folds[n-1]
	}
	event := Event{Kind: FoldUndone, Reason: reasonEdited, Before: l.gauge.Estimate(l.prompt), Folded: st.Cut - last.Cut}
	l.setPrompt(slices.Clone(last.Kept).Append(estimator.Span{From: last.Cut, To: l.history.Len()}))
	st.Folds, st.Cut, st.Compacted = st.Folds[:n], last.Cut, l.gauge.Estimate(last.Kept)
	st.Clipped = min(st.Clipped, last.Cut)
	st.Stop = nil
	l.admitted = 0
	l.dropDraft()
	l.emit(event)
}
