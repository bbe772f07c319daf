package provider

import (
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/simulator"
)

// Ending is why a reply ended.
type Ending uint8

// The reasons for a reply to end.
const (
	EndTurn Ending = iota
	EndCall
	EndMaxTokens
	EndWindow
	// EndCompaction is for a reply that holds nothing but the provider's summary.
	EndCompaction
)

// Reply is an accepted request's answer, in no API's format.
type Reply struct {
	ID      string
	Route   *simulator.Route
	Created time.Time
	Usage   Usage
	End     Ending

	// Summary comes first, if the provider compacted. Then come the reasoning, if it has a signature, the text and the calls.
	Summary   *providerSummary
	Signature string
	Text      string
	Calls     []ToolCall
}

// Usage is what a request is billed for.
type Usage struct {
	estimator.Usage
	// LongWrite is the part of CacheWrite with the long lifetime, and Reasoning is a part of Output.
	LongWrite, Reasoning int
}

// providerSummary is a compaction by the provider.
type providerSummary struct {
	Text  string
	Usage Usage
}

// ToolCall is one that a reply makes.
type ToolCall struct {
	Tool
	ID, Arguments string
}

// intoProviderSummary turns the answer to a summary request into a compaction by the provider, with no reply after it.
func (a *Reply) intoProviderSummary() {
	a.Summary = &providerSummary{Text: a.Text, Usage: a.Usage}
	a.Text = ""
	a.Usage = Usage{}
	a.Calls = nil
	a.End = EndCompaction
}

// Limit cuts the reply to what the request allows and the window has left. A cut reply calls no tool.
func (a *Reply) Limit(maxTokens int) {
	if maxTokens > 0 {
		a.Cut(maxTokens, EndMaxTokens)
	}
	a.Cut(max(0, a.Route.Window-a.Usage.Prompt), EndWindow)
}

// Cut ends the reply for a reason, if it has more than so many tokens.
func (a *Reply) Cut(tokens int, end Ending) {
	if tokens < a.Usage.Output {
		a.Usage.Output = tokens
		a.End = end
		a.Calls = nil
	}
}

// MaxReplyTokens is the largest reply that is written.
const MaxReplyTokens = 1_000_000
