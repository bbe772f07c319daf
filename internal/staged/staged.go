// Package staged describes the faults that an audit has the simulated provider show on purpose.
// The simulator applies them, so a replayed policy and a real agent meet the same ones.
package staged

import (
	"errors"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/finish"
)

// Faults are those of one session. The zero value stages none.
type Faults struct {
	// Fault hits the first Times requests that it applies to, of those that are sent at From or later.
	Fault Fault
	Times int
	From  time.Duration
	// Usage is how every reply reports its usage. The bill stays the true one.
	Usage Usage
}

// Fault is a way in which one request goes wrong.
type Fault string

// Throttled applies to the agent's own requests, and the others to summary requests.
const (
	Throttled Fault = "throttled"
	Failed    Fault = "failed"
	Empty     Fault = "empty"
	// Cut ends for lack of output, after a small part of the summary.
	Cut Fault = "cut"
	// Large is as long as its input, or as the request and the model allow.
	Large Fault = "large"
	// CallsTool is one sentence and a tool call. It applies only to a request that lets the model call one.
	CallsTool Fault = "tool"
)

// Finish is the stop reason that shows an answer to be no whole summary. It is unknown for the other faults.
func (f Fault) Finish() finish.Reason {
	switch f {
	case Cut:
		return finish.Length
	case CallsTool:
		return finish.ToolCall
	default:
		return finish.Unknown
	}
}

// ErrThrottled is the text of the 429. It is a rate limit, in the words that providers also use for an overflow.
var ErrThrottled = errors.New("too many tokens: this request would exceed the rate limit of 400,000 input tokens per minute. " +
	"Reduce the length of the prompt, or try again later")

// Usage is a way to report usage.
type Usage uint8

// The ways.
const (
	TrueUsage Usage = iota
	ZeroUsage
	NothingCached
	MostlyCached
)

// Report is what a reply says of its true usage.
func (u Usage) Report(usage estimator.Usage) estimator.Usage {
	const uncachedTokens = 10
	switch u {
	case ZeroUsage:
		return estimator.Usage{Finish: usage.Finish}
	case NothingCached:
		usage.CacheRead, usage.CacheWrite = 0, 0
	case MostlyCached:
		usage.CacheRead, usage.CacheWrite = max(0, usage.Prompt-uncachedTokens), 0
	case TrueUsage:
	}
	return usage
}
