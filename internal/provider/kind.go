package provider

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// MaxUpkeepTokens is the least output that the Responses API allows. Clients that speak several APIs ask for that on all.
const MaxUpkeepTokens = 16

// BriefsSummarizer reports whether the system prompt is an order to summarize.
func (r *Request) BriefsSummarizer() bool {
	return !slices.ContainsFunc(r.System, filler.HoldsSummary) && slices.ContainsFunc(r.System, AsksForSummary)
}

// OnlyWarms reports whether a starved request has the last accepted one and not its reply.
// An agent that is nearly out of window also asks for one token, but has moved on.
func (r *Request) OnlyWarms(a *Accepted) bool {
	isReply := func(e Entry) bool { return e.Role == estimator.Assistant }
	return r.AsksForNoOutput() && r.Repeats(a) && !slices.ContainsFunc(r.Entries[len(a.Last):], isReply)
}

// AsksForNoOutput reports whether a request asks for next to no output.
func (r *Request) AsksForNoOutput() bool { return r.MaxTokens > 0 && r.MaxTokens <= MaxUpkeepTokens }

// Repeats reports whether a request starts with the whole of an accepted one.
func (r *Request) Repeats(a *Accepted) bool {
	return a.Served && a.Prefix.Hash == r.PrefixID().Hash && CommonStart(a.Last, r.Entries) == len(a.Last)
}

var Purposes = map[Kind]metrics.Purpose{
	AgentKind: metrics.Call, SummaryKind: metrics.Summary, SideKind: metrics.Side, UpkeepKind: metrics.Upkeep,
}

// summaryWording is an order to summarize, in English, with the conversation as its subject.
// It is only a hint: it lets the first summary request of an agent get a summary of the right size.
var summaryWording = sync.OnceValue(func() *regexp.Regexp {
	const (
		subject = `(?:conversation|(?:chat|message|session|interaction) history|(?:this|the above|our) (?:session|chat)|` +
			`(?:above|previous|earlier|following) messages|(?:messages|history|everything|transcript) (?:above|so far)|` +
			`context (?:checkpoint|compaction|summari[sz]ation))`
		order = `(?:\bsummari[sz](?:e|es|ing|er|ation)\b|\byour summary\b|` +
			`\b(?:create|write|provide|produce|generate|give|make|update|extend|into)\b[^.\n]{0,60}\bsummary\b)`
		near = `(?s:.{0,120})`
	)
	return regexp.MustCompile(order + near + subject + `|` + subject + near + order)
})

// AsksForSummary reads the two ends of a text, where an instruction stands around the history that it is about.
func AsksForSummary(text string) bool {
	const end = 2000 // every shipped agent's order stands within so many bytes of one end
	if len(text) > 2*end {
		return AsksForSummary(text[:end]) || AsksForSummary(text[len(text)-end:])
	}
	text = strings.ToLower(text)
	return strings.Contains(text, "summar") && summaryWording().MatchString(text)
}

// Kind is what a request is taken for.
type Kind string

const (
	AgentKind   Kind = "agent"
	SummaryKind Kind = "summary"
	// SideKind is a request beside the conversation, such as one for its title.
	SideKind Kind = "side"
	// UpkeepKind only keeps the cache warm.
	UpkeepKind Kind = "upkeep"
)
