package rewrite

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
)

// Clip cuts a tool result, or the tool arguments of a reply, to some bytes.
type Clip struct{ Message, Bytes int }

// ClipResults returns base with the tool results of messages from up to to cut to a limit in bytes.
func (w Weigher) ClipResults(base estimator.Prompt, from, to, limit int) estimator.Prompt {
	from = max(from, w.Head)
	if from >= to {
		return base
	}
	limit = max(limit, estimator.MinClip)
	clipped := make(estimator.Prompt, 0, len(base)+2)
	for _, span := range base {
		if span.Form != estimator.Whole && (span.Form != estimator.Clipped || span.Limit <= limit) {
			clipped = clipped.Append(span)
			continue
		}
		inside := within(span, from, to)
		inside.Form, inside.Limit = estimator.Clipped, limit
		clipped = clipped.Append(within(span, 0, from), inside, within(span, to, span.To))
	}
	return clipped
}

// ClipMessages returns base with single messages cut. A clip that would cut nothing more is passed over.
func (w Weigher) ClipMessages(base estimator.Prompt, clips []Clip) estimator.Prompt {
	if len(clips) == 0 {
		return base
	}
	clips = slices.SortedFunc(slices.Values(clips), func(a, b Clip) int {
		return cmp.Or(cmp.Compare(a.Message, b.Message), cmp.Compare(a.Bytes, b.Bytes))
	})
	clipped := make(estimator.Prompt, 0, len(base)+2*len(clips))
	for _, span := range base {
		for ; span.Complete() && len(clips) > 0 && clips[0].Message < span.To; clips = clips[1:] {
			i := clips[0].Message
			if i < max(span.From, w.Head) {
				continue
			}
			if cut, deeper := w.cutOf(span, clips[0]); deeper {
				clipped = w.appendAbsorbing(clipped, within(span, 0, i)).Append(cut)
				span.From = i + 1
			}
		}
		clipped = w.appendAbsorbing(clipped, span)
	}
	return clipped
}

// cutOf is the span of a clipped message, and whether that shows less of it than the span that has it now.
func (w Weigher) cutOf(current estimator.Span, clip Clip) (cut estimator.Span, deeper bool) {
	m := w.Gauge.Measure(clip.Message)
	cut = estimator.Span{From: clip.Message, To: clip.Message + 1, Form: estimator.Clipped, Limit: max(clip.Bytes, estimator.MinClip)}
	if m.Role == estimator.Assistant && !w.WholeArguments {
		cut.Form = estimator.ClippedArguments
	}
	return cut, cut.Cuts(m) && (!current.Cuts(m) || cut.Limit < current.Limit)
}

// appendAbsorbing appends a span, or lets a Clipped one before it take in its messages if that cuts none of them.
// A prompt with many masked results then still has few spans, and stays quick to weigh.
func (w Weigher) appendAbsorbing(p estimator.Prompt, span estimator.Span) estimator.Prompt {
	last := len(p) - 1
	if last < 0 || span.Form != estimator.Whole || p[last].Form != estimator.Clipped || p[last].To != span.From {
		return p.Append(span)
	}
	for i := span.From; i < span.To; i++ {
		if p[last].Cuts(w.Gauge.Measure(i)) {
			return p.Append(span)
		}
	}
	p[last].To = span.To
	return p
}

// Unclip returns base with the chosen messages whole again, and the first of them that was cut, or -1 if none was.
func (w Weigher) Unclip(base estimator.Prompt, chosen func(i int) bool) (whole estimator.Prompt, first int) {
	first = -1
	for _, span := range base {
		for i := span.From; i < span.To && span.Complete() && span.Form != estimator.Whole; i++ {
			if chosen(i) && span.Cuts(w.Gauge.Measure(i)) {
				whole = whole.Append(within(span, 0, i), estimator.Span{From: i, To: i + 1})
				span.From = i + 1
				if first < 0 {
					first = i
				}
			}
		}
		whole = whole.Append(span)
	}
	return whole, first
}
