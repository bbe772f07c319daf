package policies

import (
	"context"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
)

// Host carries out a Loop's requests. Like Loop, Request and Options, it is not a stable interface.
// A request is valid only until the method returns.
type Host interface {
	// Send makes the agent's request. The usage must stay as it is until the next request.
	// Both go by pointer, since copying them is much of what a replayed call costs.
	Send(ctx context.Context, request *Request) (*Usage, error)
	// Summarize asks for a summary and measures it. Each one that is returned
	// without an error, even if empty, takes the next estimator.Span.Handle.
	Summarize(ctx context.Context, request SummaryRequest) (Measure, Usage, error)
	// Start is Summarize, but returns at once. The request goes on after ctx has ended.
	Start(ctx context.Context, request SummaryRequest) Job
	// Warm sends the last request again, asking for as little output as the provider allows.
	Warm(ctx context.Context, request Request) (Usage, error)
}

// Job is a summary request that a Host has started.
type Job interface {
	// Done reports whether Wait would return at once.
	Done() bool
	// Wait returns what Host.Summarize would, or the context's error. In that case it can be called again.
	Wait(ctx context.Context) (Measure, Usage, error)
	// Cancel gives the request up, and reports whether it has taken a handle all the same.
	Cancel() (tookHandle bool)
}

// Request is one attempt at a call.
type Request struct {
	Prompt estimator.Prompt
	// WithoutThinking is the replies to send without their thinking, which was bound to a history that has changed.
	WithoutThinking estimator.Ranges
	// CacheLifetime is the lifetime to ask of the cache, or 0 for the one that the host would ask for anyway.
	CacheLifetime time.Duration
	// Attempt is 0 for the first, and rises after each rejection.
	Attempt int
	// Checked is set when the policy looked at the size before the first attempt.
	Checked bool
	// Estimate is what the policy believes that the request weighs.
	Estimate int
	// Threshold is the estimate at which the policy would have acted, or Never.
	Threshold int
	// Reason says why history was compacted for this attempt, or why not.
	Reason string
}

// SummaryRequest asks a Host for a summary.
type SummaryRequest struct {
	// Prompt is the messages to summarize. The host adds an instruction after them.
	Prompt estimator.Prompt
	// Warm is set when Prompt is the live prompt, or its start: send it with the agent's
	// own system prompt and tools, so that it reads the cache. Otherwise send neither.
	Warm bool
	// Write is Summary.Write.
	Write bool
	// Tokens is the size to ask for, and MaxOutput the most to allow.
	Tokens, MaxOutput int
	// Restore is Summary.Restore, on the request that ends a compaction.
	Restore int
	// WithoutThinking and CacheLifetime are as in Request.
	WithoutThinking estimator.Ranges
	CacheLifetime   time.Duration
}

// Options are a Loop's optional parts.
type Options struct {
	// OnEvent is called, during Send, for each event.
	OnEvent func(Event)
	// Recorder is told of everything that a replay needs.
	Recorder Recorder
	// Gauge, if set, is an unused one for the policy's estimator and the prefix. A simulator's can know the true sizes.
	Gauge *estimator.Gauge

	// These are set when a Conversation cannot cut the arguments of a tool call, or cannot take thinking out of a reply.
	wholeArguments, wholeThinking bool
	// A Conversation sets detaches if it is Concurrent, and serial if not. wait is its Wait.
	detaches, serial bool
	wait             func(ctx context.Context, pause time.Duration) error
}

// Recorder takes down a session with no text. Package transcript/recorder has one that writes a trace.
//
// If it also has a method Resume(history []Measure, lastCall time.Time), a Conversation
// calls that after a restart or an edit, with the messages that stand as they were recorded.
type Recorder interface {
	Message(m Measure)
	Call(model string, at time.Time, usage Usage)
	Compaction()
}
