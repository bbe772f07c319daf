// Package simulator is a model provider with real limits: window rules, a
// prefix cache, prices and a summarizer. It works on sizes, and knows no policy.
package simulator

import (
	"math"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
)

// Route is a model with every setting resolved. Get one from Spec.Resolve.
type Route struct {
	// Model is the facts about the model: see docs/routes.md.
	catalog.Model
	// Rules are the model's demands on the form of a request.
	Rules catalog.Rules
	// ConfiguredWindow is what a policy is told, which need not be what the provider enforces.
	ConfiguredWindow int
	// Reserve is the output that each request asks for.
	Reserve int
	// CompactRatio is the route's ratio, or 0 if it states none.
	CompactRatio float64
	// SummaryTokens is the size of a summary, and StatesSummary is set unless that is a default. A policy is told only a stated one.
	SummaryTokens int
	StatesSummary bool
	// Summarizer is the model that writes summaries, or nil if it is this one.
	Summarizer *Route
	Faults     Faults
	// Recall, Rereads and Latency say what a compaction costs beside its requests.
	Recall  Recall
	Rereads Rereads
	Latency Latency
	// WindowBasis says where the window comes from.
	WindowBasis WindowBasis
	// Warning is set when the route names a model that the catalog lacks. It says what is then assumed.
	Warning string
}

// WindowBasis says how far a route's window can be trusted.
type WindowBasis uint8

const (
	// WindowKnown is stated by the route, the log or the catalog.
	WindowKnown WindowBasis = iota
	// WindowFromCompactions is the one that the log's automatic compactions show, where the catalog's is far larger.
	WindowFromCompactions
	// WindowFromTruncation is the one at which the log shows the provider to have truncated prompts.
	WindowFromTruncation
	// WindowExceeded is a guess, as recorded prompts exceed the known one.
	WindowExceeded
	// WindowGuessed is a guess, as none is known.
	WindowGuessed
)

// Title names the model in a sentence.
func (r *Route) Title() string {
	if r.Name == "" {
		return "a model that the log does not name"
	}
	return "model " + r.Name
}

// Capacity is the limit that a rejection names: the input cap where there is one, else the window.
func (r *Route) Capacity() int {
	if r.Limit == catalog.LimitInputCap {
		return r.InputCap
	}
	return r.Window
}

// MaxPrompt is the largest prompt that is served whole, beside a requested output.
func (r *Route) MaxPrompt(output int) int {
	if r.Limit == catalog.LimitInputOutput {
		return r.Window - output
	}
	return r.Capacity()
}

// MeasureOf describes ordinary text that has some of the route's tokens, at 4 bytes to each.
func (r *Route) MeasureOf(tokens int) estimator.Measure {
	return estimator.Measure{Bytes: 4 * tokens, Tokens: int(math.Round(float64(tokens) / r.Tokenizer.Factor()))}
}

// Listed reports whether the catalog has a model, by any of the names that logs give it.
func Listed(name string) bool {
	_, listed := catalog.Lookup(name)
	return listed
}
