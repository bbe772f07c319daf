package bench

import (
	"context"
	"time"

	"github.com/ctxbench/ctxbench/policies"
)

// job is a summary that is written while the session goes on. It is billed when it starts, whether or not it is used.
type job struct {
	host *host
	// doneAt is when its answer comes, in the session's time.
	doneAt  time.Duration
	measure policies.Measure
	usage   policies.Usage
	err     error
	// failureScored is the host's, for this request.
	failureScored bool
}

// Start sends a summary request once the reply to the call in progress has ended.
func (h *host) Start(ctx context.Context, request policies.SummaryRequest) policies.Job {
	j := &job{host: h, doneAt: h.replyEnd()}
	h.upkeep = true // nobody waits for it yet
	j.measure, j.usage, j.err = h.Summarize(ctx, request)
	j.failureScored, h.failureScored = h.failureScored, false
	latency := &h.route.SummaryRoute().Latency
	if j.err != nil {
		j.doneAt += latency.Request
	} else {
		j.doneAt += time.Duration(latency.SummarySeconds(j.usage) * float64(time.Second))
	}
	return j
}

// replyEnd is the modelled end of the reply to the call in progress, which came before the next call.
func (h *host) replyEnd() time.Duration {
	latency := &h.route.Latency
	end := h.at + latency.Request + time.Duration(h.session.Output(h.call))*time.Second/time.Duration(latency.OutputRate)
	if next := h.call + 1; next < len(h.session.Calls) {
		end = min(end, h.session.Calls[next].At)
	}
	return end
}

func (j *job) Done() bool { return j.host.at >= j.doneAt }

// Wait charges the time that is left.
func (j *job) Wait(context.Context) (policies.Measure, policies.Usage, error) {
	h := j.host
	if !j.Done() && !h.upkeep {
		h.scorer.Metrics.WaitSeconds += (j.doneAt - h.at).Seconds()
	}
	h.failureScored = j.failureScored
	return j.measure, j.usage, j.err
}

func (j *job) Cancel() bool { return j.err == nil }
