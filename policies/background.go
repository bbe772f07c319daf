package policies

import (
	"context"
	"errors"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

// draft is a summary that has been asked for, and is not in the prompt yet: it was started in the background, or the
// call that asked for it was cancelled. A draft that failed is kept too, so that it is not started again at every call.
type draft struct {
	// Read is the messages that its request held. It can serve a fold whose cut is at or before Read.To.
	Read estimator.Range `json:"read"`
	// Head, Pinned and Stacked say what its fold was to keep. The request may have left those out, so it serves only a fold that keeps the same.
	Head    int   `json:"head,omitempty"`
	Pinned  []int `json:"pinned,omitempty"`
	Stacked bool  `json:"stacked,omitempty"`
	Warm    bool  `json:"warm,omitempty"`
	// Written is set once it has its Handle, and Failed if the summarizer gave none.
	Written bool `json:"written,omitempty"`
	Handle  int  `json:"handle,omitempty"`
	Failed  bool `json:"failed,omitempty"`
	// job is its request, while that is under way.
	job Job
}

// ready reports whether the draft can be had without waiting.
func (d *draft) ready() bool { return d != nil && (d.Written || d.job != nil && d.job.Done()) }

// serves reports whether the draft was made for a fold with this head and these pins, and has not failed.
func (d *draft) serves(head int, pins rewrite.Pins) bool {
	if d == nil || !d.Written && d.job == nil {
		return false
	}
	return d.Head == head && d.Stacked == pins.Summaries && (len(d.Pinned) == 0 || slices.Equal(d.Pinned, pins.Rounds))
}

// startDraft starts the summary for the coming fold, if the prompt that was just accepted is near the threshold.
// A request on the live prompt can then read all of that from the cache.
func (l *Loop) startDraft(ctx context.Context, threshold int) {
	view, st := l.view(), &l.state
	lead := view.Background()
	size := l.call.Estimate
	if lead == 0 || threshold == Never || size < max(threshold-lead, st.RetryAt) || l.summarizerPause() > 0 {
		return
	}
	// A draft is replaced only if much has been added since it started, as when clips have delayed its fold.
	if st.Draft != nil && view.Weigh(st.Draft.Read.To, view.Len()) <= 2*lead+view.Weigh(view.LastRound(), view.Len()) {
		return
	}
	plan := view.basePlan(threshold, reasonPlanned)
	w, keep := view.weigher(&plan), view.shortest()
	keep.Summaries = plan.KeepSummaries
	c := w.Fold(l.prompt, keep)
	if plan.Summary == NoSummary || c.Cut == 0 || size-c.Size < max(w.MinGain, threshold-size) {
		return
	}
	_, folded, _ := w.Split(c)
	s := l.newSummarizer(&plan, c)
	request, ok := s.single(folded, c.Cut)
	if ok {
		l.dropDraft()
		st.Draft = s.draft(request, c.Cut)
		st.Draft.job = l.call.host.Start(ctx, request)
	}
}

// adoptDraft changes a fold so that it can use the draft: the cut moves back to where the draft ends, and later messages
// stay in the tail. It waits for the draft if need be. It leaves the fold alone if the moved one would not fit, or would free under half as much.
func (l *Loop) adoptDraft(ctx context.Context, c rewrite.Candidate, plan *Plan) (rewrite.Candidate, error) {
	d := l.state.Draft
	if c.Cut == 0 || plan.Summary == NoSummary || !d.serves(l.view().head(), c.Pins) {
		return c, nil
	}
	moved := c
	if d.Read.To < c.Cut {
		moved = l.view().weigher(plan).FoldAt(c.Base, l.history.Backward(d.Read.To), c.Pins)
		halfway := (c.Size + l.gauge.Estimate(l.prompt)) / 2
		if moved.Cut == 0 || moved.Size > min(halfway, max(c.Size, l.targetSize())) {
			return c, nil
		}
	}
	if err := l.awaitDraft(ctx); err != nil || !d.Written {
		return c, err
	}
	return moved, nil
}

// awaitDraft waits for the draft's request, if that is under way. The only error is the context's.
func (l *Loop) awaitDraft(ctx context.Context) error {
	d := l.state.Draft
	if d.job == nil {
		return nil
	}
	m, usage, err := d.job.Wait(ctx)
	if err != nil && ctx.Err() != nil {
		return l.leaveSummary(ctx)
	}
	d.job = nil
	d.Failed = l.takeAnswer(d, m, usage, err) != nil
	return nil
}

// leaveSummary handles a caller whose context ended during a summary, and returns the context's error.
// Later calls would time out in the same way, so they go without a summary until history has grown, as long as they fit.
func (l *Loop) leaveSummary(ctx context.Context) error {
	if d := l.state.Draft; d != nil && d.job != nil || errors.Is(ctx.Err(), context.DeadlineExceeded) {
		l.state.RetryAt = l.gauge.Estimate(l.prompt) + max(l.amount(l.policy.Fold.MinGain), l.view().SummaryTokens())
	}
	return ctx.Err()
}

// stopDraft cancels the draft's request, unless that has ended.
func (l *Loop) stopDraft() {
	if d := l.state.Draft; d != nil && !d.ready() {
		l.cancelJob(d)
	}
}

// dropDraft forgets the draft.
func (l *Loop) dropDraft() {
	if d := l.state.Draft; d != nil {
		l.cancelJob(d)
		l.state.Draft = nil
	}
}

func (l *Loop) cancelJob(d *draft) {
	if d.job != nil && d.job.Cancel() {
		l.gauge.AddSummary(Measure{}, 0) // later handles must stay the host's
	}
	d.job = nil
}
