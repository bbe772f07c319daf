// Package estimator says what a policy believes that a request weighs.
//
// It never sees text. A host measures each message once ([Measure]), a request
// is a few ranges of those messages ([Prompt]), and a [Gauge] weighs it from the
// measures and from the usage that the provider reported. Exact counting is in
// the subpackage tiktoken, so that importers need not link a vocabulary.
package estimator

import "github.com/ctxbench/ctxbench/internal/finish"

// Method names a way to estimate, as the key estimator of a policy spec chooses it. The zero value is anchored.
type Method uint8

const (
	// anchored is the last reported prompt and output, plus length / 4 for newer messages.
	anchored Method = iota
	// byLength is length / 4 of the whole request.
	byLength
	// Tiktoken is the sum of the host's own counts, Measure.Tokens.
	Tiktoken
	// calibrated is anchored with rates that it learns from usage.
	calibrated
	// lastUsage is the last reported prompt and output alone, blind to newer messages.
	lastUsage
	// Exact is the truth. Only a simulator can hand it in.
	Exact
)

var methodNames = []string{"anchored", "bytes", "tiktoken", "calibrated", "usage", "exact"}

// Methods lists every method.
func Methods() []Method { return []Method{anchored, byLength, Tiktoken, calibrated, lastUsage, Exact} }

// String is the method's name in a policy spec.
func (m Method) String() string { return methodNames[m] }

// IgnoresNewMessages reports whether a trigger sees only the last reported usage.
func (m Method) IgnoresNewMessages() bool { return m == lastUsage }

func (m Method) readsUsage() bool { return m == anchored || m == calibrated || m == lastUsage }

// Estimator is a method and a factor on its result. The zero value is anchored and unscaled.
type Estimator struct {
	Method Method
	// Bias scales every estimate: a safety margin in production, a what-if in replay. 0 means 1.
	Bias float64
}

// Usage is a provider's account of one request.
type Usage struct {
	// Prompt is the whole prompt, cached or not. 0 means that the provider did not say.
	Prompt int
	// CacheRead and CacheWrite are parts of Prompt.
	CacheRead  int
	CacheWrite int
	// CacheWriteLong is the part of CacheWrite with the long lifetime. Only a recorded trace uses it.
	CacheWriteLong int
	// Output is the reply, reasoning included.
	Output int
	// Finish is why the reply ended, if the host says. policies.FinishOf reads it from a provider's stop reason.
	Finish finish.Reason `json:",omitempty"`
	// Summed is set if the figures add up several passes over the prompt, as after a tool that the provider ran.
	// They then say nothing of the prompt's size.
	Summed bool `json:",omitempty"`
}

// Rough is the usual guess at a message's tokens: length / 4, and 1,200 for an image.
func Rough(m Measure) int { return m.rough() }

func (m *Measure) rough() int { return (m.length() + 3) / 4 }

// imageTokens is the part of that guess which is images.
func (m *Measure) imageTokens() int { return m.Images * (imageBytes / 4) }

// DefaultSummaryTokens is the usual size of a summary: 3,550 tokens, or a sixteenth of a small window.
func DefaultSummaryTokens(window int) int {
	const usual = 3550 // the median of 181 real summaries
	if window == 0 {
		return usual
	}
	return max(1, min(usual, window/16))
}
