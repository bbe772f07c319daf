package policies

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

// DefaultInstruction is the message that ends a summary request.
// It is a format with one verb, for the size in tokens.
const DefaultInstruction = `The conversation above is about to be removed, and your summary will be all that is left of it. ` +
	`Call no tool. In at most %d tokens, write down: what the user asked for, with every constraint that still holds; ` +
	`what has been done and decided, and why; the exact paths, names, commands and ids that the work depends on; ` +
	`errors met and what fixed them; and what remains to do, next step first. ` +
	`Carry over whatever still matters from any earlier summary.`

const (
	// instructionTokens is the room left for the instruction.
	instructionTokens = 256
	// outputFactor is how many times the size that was asked for a summary may have: models overshoot.
	outputFactor = 2
	// summaryAttempts bounds the failures, and summaryOverflows the rejections, of one compaction.
	summaryAttempts  = 2
	summaryOverflows = 4
	// A summary that is cut off gets 3 times the output, twice at most: that takes the usual limit past 50,000 tokens.
	enlargeFactor, summaryEnlargements = 3, 2
)

// summarizer makes the summary requests of one fold.
type summarizer struct {
	// view shows the prompt that is being folded, and plan says how to ask.
	view  View
	plan  *Plan
	gauge *estimator.Gauge
	route *Route
	// output is the most that a request may write, and room the most that its messages may weigh.
	output, room                      int
	failures, overflows, enlargements int
	// restore goes with the next request.
	restore int
}

// summary is one that was written, and the messages that it can have drawn on.
type summary struct {
	span estimator.Span
	read estimator.Range
}

// errMoreRoom says that a request ran out of output, and should be planned again now that it has more.
var errMoreRoom = errors.New("the summary needs more room")

// summarize buys the summary of the messages that a fold takes before its cut. Every failure has been reported as an event.
func (l *Loop) summarize(ctx context.Context, plan *Plan, folded estimator.Prompt, cut int) (summary, error) {
	view := l.view()
	window := view.Window()
	if limit := &l.state.Limit; limit.Guessed > 0 { // a guess falls with each rejection, but what went through once will again
		window = max(window, limit.Accepted)
	}
	s := summarizer{view: view, plan: plan, gauge: l.gauge, route: l.call.route, output: view.summaryOutput()}
	s.room = cmp.Or(s.route.SummarizerWindow, window, Never) - view.SummaryRoom()
	span, read, err := s.write(ctx, folded, cut)
	if err == nil && s.enlargements > 0 {
		l.state.SummaryOutput = s.output
	}
	span.From, span.To = view.head(), cut
	return summary{span, read}, err
}

// write asks on the live prompt if the plan says so and that fits, and otherwise cold. After a rejection the whole live prompt cannot fit.
func (s *summarizer) write(ctx context.Context, folded estimator.Prompt, cut int) (estimator.Span, estimator.Range, error) {
	if mode := s.plan.Summary; mode == WarmSummary && s.view.Attempt() == 0 || mode == PrefixSummary {
		read := estimator.Range{To: s.view.Len()}
		if mode == PrefixSummary {
			read.To = cut
		}
		s.restore = s.view.Tokens(s.view.Policy().Summary.Restore)
		for live := s.view.prompt.Slice(0, read.To); s.fitsWarm(live); {
			span, err := s.ask(ctx, live, true)
			if errors.Is(err, ErrOverflow) {
				break
			}
			if !errors.Is(err, errMoreRoom) {
				return span, read, err
			}
		}
	}
	span, err := s.cold(ctx, folded)
	return span, estimator.Range{From: s.view.head(), To: cut}, err
}

// fitsWarm reports whether to try a request on the live prompt. One that ends at the cut is tried even with no room
// for its output, as the agents that use it do: many providers accept that, and a rejection falls back to a cold request.
func (s *summarizer) fitsWarm(live estimator.Prompt) bool {
	switch {
	case s.route.SummarizerWindow > 0:
		return false
	case s.plan.Summary == PrefixSummary:
		return s.gauge.Estimate(live) <= s.room+s.output
	default:
		return s.gauge.Estimate(live)+s.view.margin(live) <= s.room
	}
}

// cold reads the folded messages in chunks, each as large as fits and each with the summary of those before it.
// A chunk ends between rounds. A rejected one is tried again in the smaller room that the rejection left.
func (s *summarizer) cold(ctx context.Context, folded estimator.Prompt) (estimator.Span, error) {
	options := &s.view.Policy().Summary
	end := folded[len(folded)-1].To
	if options.ClipTo > 0 {
		folded = s.view.weigher(s.plan).ClipResults(folded, 0, end, options.ClipTo)
	}
	start := nextMessage(folded, 0, end)
	carried := folded.Slice(0, start) // what earlier compactions left
	for {
		from, to := s.nextChunk(carried, folded, start, end)
		next := nextMessage(folded, to, end)
		s.restore = 0
		if next == end {
			to = end
			s.restore = s.view.Tokens(options.Restore)
		}
		request := s.shorten(slices.Concat(carried, folded.Slice(from, to)))
		if request == nil {
			s.view.loop.emit(Event{Kind: SummaryFailed, Err: errNoRoom})
			return estimator.Span{}, errNoRoom
		}
		summary, err := s.ask(ctx, request, false)
		if errors.Is(err, ErrOverflow) && s.overflows <= summaryOverflows {
			continue
		}
		if err == nil && options.Review && s.fits(append(request, summary)) {
			summary, err = s.ask(ctx, append(request, summary), false)
		}
		if errors.Is(err, errMoreRoom) {
			continue
		}
		if err != nil || to == end {
			return summary, err
		}
		carried = append(estimator.Prompt{summary}, folded.Slice(to, next)...)
		start = next
	}
}

// nextMessage is the first message at or after from that is folded for the first time, or end.
func nextMessage(folded estimator.Prompt, from, end int) int {
	for _, span := range folded {
		if span.Complete() && span.To > from {
			return max(from, span.From)
		}
	}
	return end
}

// nextChunk is the messages that the next request reads: the oldest that fit, or under summary_input the newest.
// It has at least one round.
func (s *summarizer) nextChunk(carried, folded estimator.Prompt, start, end int) (from, to int) {
	h := &s.view.loop.history
	if at := h.Backward(min(s.plan.SummaryBreak, end)); start < at {
		end = at
	}
	request := slices.Clone(carried)
	fits := func(from, to int) bool {
		request = append(request[:0], carried...).AppendSlice(folded, from, to)
		return s.fits(request)
	}
	if limit := s.view.Policy().Summary.MaxInput; limit.set() {
		s.room = min(s.room, s.view.Tokens(limit))
		from = start + sort.Search(end-start, func(i int) bool { return fits(start+i, end) })
		return max(start, min(h.Forward(from), h.Backward(end-1))), end
	}
	over := start + sort.Search(end-start, func(i int) bool { return !fits(start, start+i+1) })
	return start, min(end, max(h.Backward(over), h.Forward(start+1)))
}

func (s *summarizer) fits(p estimator.Prompt) bool {
	return s.gauge.Weigh(p...)+s.view.margin(p) <= s.room
}

// shorten cuts the messages of a round that is too large for any request. It returns nil if that is not enough.
func (s *summarizer) shorten(p estimator.Prompt) estimator.Prompt {
	if s.fits(p) {
		return p
	}
	cutTo := func(bytes int) estimator.Prompt {
		short := slices.Clone(p)
		for i, span := range short {
			if span.Complete() {
				short[i].Form = estimator.Shortened
				short[i].Limit = max(estimator.MinClip, min(bytes, cmp.Or(span.Limit, bytes)))
			}
		}
		return short
	}
	if !s.fits(cutTo(0)) {
		return nil
	}
	return cutTo(rewrite.Largest(func(bytes int) bool { return s.fits(cutTo(bytes)) }))
}

// ask sends one request, again if it fails. An overflow shrinks the room for the next, and so does a summary that needs more output.
func (s *summarizer) ask(ctx context.Context, p estimator.Prompt, warm bool) (estimator.Span, error) {
	l := s.view.loop
	request := SummaryRequest{
		Prompt: p, Warm: warm, Tokens: s.view.SummaryTokens(), MaxOutput: min(s.output, s.mostOutput()), Restore: s.restore,
		WithoutThinking: l.withoutThinking(), CacheLifetime: l.call.offer.Lifetime,
	}
	if !warm && l.bindsThinking() { // a cold request lacks the history that any thinking is bound to
		request.WithoutThinking = estimator.Ranges{{To: s.view.Len()}}
	}
	for {
		if err := ctx.Err(); err != nil {
			return estimator.Span{}, err
		}
		m, usage, err := l.call.host.Summarize(ctx, request)
		if err == nil {
			handle := s.gauge.AddSummary(m, usage.Output)
			if m.Bytes > 0 {
				return estimator.Span{Form: estimator.Summary, Handle: handle}, nil
			}
			err = ErrEmptySummary
		}
		if ctx.Err() != nil { // the caller gave up, which is no fault of the summarizer's
			return estimator.Span{}, ctx.Err()
		}
		l.emit(Event{Kind: SummaryFailed, Err: err})
		if overflow := asOverflow(err); overflow != nil {
			s.overflows++
			if !warm {
				s.room = shrunkRoom(s.gauge.Weigh(p...), overflow.Overflow)
			}
			return estimator.Span{}, overflow
		}
		if errors.Is(err, errCutSummary) && s.enlarge() {
			return estimator.Span{}, errMoreRoom
		}
		s.failures++
		if s.failures >= summaryAttempts {
			return estimator.Span{}, err
		}
		if refusesThinking(err) && !l.options.wholeThinking {
			l.state.Thinking.Bound = true
			request.WithoutThinking = estimator.Ranges{{To: s.view.Len()}}
		}
	}
}

// mostOutput is the most that a summary request can ask for: a provider refuses to be asked for more than the model writes.
func (s *summarizer) mostOutput() int {
	if s.route.MaxOutput > 0 && s.route.SummarizerWindow == 0 {
		return s.route.MaxOutput
	}
	return Never
}

// enlarge gives the next request more output, at the cost of its room, and reports whether it could.
// Reasoning counts as output, and can use up all of it before the summary starts.
func (s *summarizer) enlarge() bool {
	output := min(enlargeFactor*s.output, s.mostOutput(), s.output+s.room/2)
	if output <= s.output || s.enlargements >= summaryEnlargements {
		return false
	}
	s.enlargements++
	s.room -= output - s.output
	s.output = output
	return true
}

// shrunkRoom is what to try after a request of some believed weight was rejected:
// three quarters of what would just have fitted, or half if the provider gave no figures.
func shrunkRoom(weight int, overflow Overflow) int {
	if overflow.Limit == 0 || overflow.Prompt == 0 {
		return weight / 2
	}
	return weight * min(overflow.Limit, overflow.Prompt) / overflow.Prompt * 3 / 4
}
