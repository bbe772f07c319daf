package policies

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/finish"
)

// longestPause is the most that a call waits for a summarizer that asks for a pause.
const longestPause = time.Minute

// request asks for the summary of a prompt.
func (s *summarizer) request(p estimator.Prompt, warm bool) SummaryRequest {
	l := s.view.loop
	request := SummaryRequest{
		Prompt: p, Warm: warm, Write: l.policy.Summary.Write, Tokens: s.view.SummaryTokens(), MaxOutput: s.output, Restore: s.restore,
		WithoutThinking: l.withoutThinking(), CacheLifetime: l.call.offer.Lifetime,
	}
	if warm {
		request.MaxOutput += s.route.ThinkingBudget
	} else if l.bindsThinking() { // a cold request lacks the history that any thinking is bound to
		request.WithoutThinking = estimator.Ranges{{To: s.view.Len()}}
	}
	request.MaxOutput = min(request.MaxOutput, s.mostOutput())
	return request
}

// draft describes what a request will give, which reads the folded messages up to some end.
func (s *summarizer) draft(request SummaryRequest, end int) *draft {
	d := &draft{Head: s.view.head(), Stacked: s.pins.Summaries, Warm: request.Warm}
	switch {
	case !request.Warm:
		d.Read = estimator.Range{From: s.earlier.From, To: max(end, s.earlier.To)}
		d.Pinned = slices.Clone(s.pins.Rounds)
	case s.plan.Summary == PrefixSummary:
		d.Read.To = end
	default:
		d.Read.To = s.view.Len()
	}
	return d
}

// ask sends one request, and leaves its summary as the loop's draft. A cold one is sent again if it fails.
// An overflow shrinks the room for the next, and so does a summary that needs more output.
func (s *summarizer) ask(ctx context.Context, p estimator.Prompt, warm bool, end int) error {
	l, request := s.view.loop, s.request(p, warm)
	for {
		if err := l.sitOutPause(ctx); err != nil {
			return err
		}
		usage, err := l.askOnce(ctx, request, s.draft(request, end))
		if err == nil || ctx.Err() != nil {
			return err
		}
		if overflow := asOverflow(err); overflow != nil {
			s.overflows++
			if !warm {
				s.room = shrunkRoom(s.gauge.Weigh(p...), overflow.Overflow)
			}
			return overflow
		}
		// More output is of no use to a warm request that has filled the window.
		if errors.Is(err, errCutSummary) && (!warm || usage.Finish != finish.Window) && s.enlarge() {
			return errMoreRoom
		}
		s.failures++
		dropsThinking := refusesThinking(err) && !l.options.wholeThinking
		if s.failures >= summaryAttempts || warm && !dropsThinking && !isBusy(err) {
			return err
		}
		if dropsThinking {
			l.state.Thinking.Bound = true
			request.WithoutThinking = estimator.Ranges{{To: s.view.Len()}}
		}
	}
}

// askOnce makes a request. Where the host allows it, the request outlasts a caller who cannot wait, and a later call takes it up.
func (l *Loop) askOnce(ctx context.Context, request SummaryRequest, d *draft) (usage Usage, err error) {
	if earlier := l.state.Draft; earlier != nil {
		l.cancelJob(earlier)
	}
	var m Measure
	var job Job
	if l.options.detaches {
		job = l.call.host.Start(ctx, request)
		m, usage, err = job.Wait(ctx)
	} else {
		m, usage, err = l.call.host.Summarize(ctx, request)
	}
	if err != nil && ctx.Err() != nil { // the caller gave up, which is no fault of the summarizer's
		if job != nil {
			d.job, l.state.Draft = job, d
		}
		return usage, l.leaveSummary(ctx)
	}
	return usage, l.takeAnswer(d, m, usage, err)
}

// takeAnswer makes a summarizer's answer the loop's draft, or reports and returns why it is no summary.
func (l *Loop) takeAnswer(d *draft, m Measure, usage Usage, err error) error {
	if err == nil {
		d.Handle = l.gauge.AddSummary(m, usage.Output)
		err = summaryFault(m, usage)
	}
	if err == nil {
		d.Written, l.state.Draft = true, d
		return nil
	}
	l.emit(Event{Kind: SummaryFailed, Err: err})
	if pause := retryAfter(err); pause > 0 {
		l.state.BusyUntil = l.call.now.Add(l.call.waited + pause)
	}
	if status, _ := response(err); d.Warm && status == 400 && asOverflow(err) == nil && !refusesThinking(err) {
		l.state.WarmRefused = true
	}
	return err
}

// summaryFault says why an answer is no summary, or returns nil. Only one that ended by itself may replace history.
func summaryFault(m Measure, usage Usage) error {
	cutOff := usage.Finish == finish.Length || usage.Finish == finish.Window
	switch {
	case cutOff && m.Bytes == 0:
		return fmt.Errorf("%w: %w", ErrEmptySummary, errCutSummary)
	case cutOff:
		return errCutSummary
	case m.Bytes == 0:
		return ErrEmptySummary
	case usage.Finish == finish.Refused:
		return errRefusedSummary
	case usage.Finish == finish.ToolCall || usage.Finish == finish.Interrupted:
		return errUnfinishedSummary
	}
	return nil
}

// summarizerPause is what is left of a pause that the summarizer asked for.
func (l *Loop) summarizerPause() time.Duration {
	if l.state.BusyUntil.IsZero() {
		return 0
	}
	return max(0, l.state.BusyUntil.Sub(l.call.now.Add(l.call.waited)))
}

// sitOutPause returns nil once the summarizer may be asked. The loop has no clock, so the host waits, if it can.
func (l *Loop) sitOutPause(ctx context.Context) error {
	pause := l.summarizerPause()
	switch {
	case pause == 0 || ctx.Err() != nil:
		return ctx.Err()
	case l.options.wait != nil && pause <= longestPause:
		l.call.waited += pause
		return l.options.wait(ctx, pause)
	case l.call.now.IsZero(): // the next call could not tell that the pause is over
		l.state.BusyUntil = time.Time{}
	}
	return &ResponseError{Status: 429, Body: fmt.Appendf(nil, "the summarizer has asked for a pause of %v", pause), RetryAfter: pause}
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
	output := min(enlargeFactor*s.output, s.mostOutput(), s.output+s.room-s.leastRoom)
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
