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

// Kind is what a request is for.
type Kind string

// The kinds of request, as the header Ctxbench-Kind names them.
const (
	AgentKind   Kind = "agent"
	SummaryKind Kind = "summary"
	// SideKind is a request beside the conversation, such as one for its title.
	SideKind Kind = "side"
	// UpkeepKind only keeps the cache warm.
	UpkeepKind Kind = "upkeep"
)

// Purposes says how each kind is scored.
var Purposes = map[Kind]metrics.Purpose{
	AgentKind: metrics.Call, SummaryKind: metrics.Summary, SideKind: metrics.Side, UpkeepKind: metrics.Upkeep,
}

// Clues are what a backend sees in a request that does not state its kind. No API says why a request is sent.
// Plain serve finds the clues in the tags of its replies, and a player finds them in the recording's filler.
type Clues struct {
	// OnlyWarms is set if it repeats the last call, with no room for a reply.
	OnlyWarms bool
	// OrdersSummary is set if it has an order to summarize.
	OrdersSummary bool
	// OtherSetting is set if it is not sent as the agent's calls are: it lacks their tools, for example.
	OtherSetting bool
	// CanSummarize is set if there is something in it to summarize, and the answer could be a summary.
	CanSummarize bool
}

// Kind decides what the request is for. A summary request that looks like a call is put right later, by [Conversation.Recount].
func (c Clues) Kind() Kind {
	switch {
	case c.OnlyWarms:
		return UpkeepKind
	case !c.OrdersSummary && !c.OtherSetting:
		return AgentKind
	case c.CanSummarize:
		return SummaryKind
	default:
		return SideKind
	}
}

// Confirm ends the wait of the pending call, which was a call indeed, and returns it. It returns nil if there is none.
func (c *Conversation) Confirm() *Exchange {
	x := c.Pending
	c.Pending = nil
	return x
}

// Recount gives the pending call another purpose, and returns it to be scored. The call before it is the last accepted one again.
// If it was a summary request, the next request that ends in the same words is known for one at once.
func (c *Conversation) Recount(purpose metrics.Purpose) *Exchange {
	x := c.Confirm()
	x.Purpose = purpose
	c.Accepted = x.Before
	if purpose == metrics.Summary {
		c.Orders.Learn(x.Instruction)
	}
	return x
}

// SummaryOrders holds the hashes of the instructions and system prompts by which summaries have been asked for.
type SummaryOrders map[uint64]bool

// Learn adds a hash.
func (o SummaryOrders) Learn(hash uint64) {
	const most = 4096 // far more than the instructions of all agents; past it they are learned afresh
	if len(o) >= most {
		clear(o)
	}
	o[hash] = true
}

// Match reports whether a request ends in one of the instructions, or has one of the system prompts.
func (o SummaryOrders) Match(r *Request) bool {
	return o[r.LastSaid().Hash] || len(r.Prefix) > 0 && o[r.PrefixID().Hash]
}

// MaxUpkeepTokens is the least output that the Responses API allows. Clients that speak several APIs ask for that on all.
const MaxUpkeepTokens = 16

// BriefsSummarizer reports whether the system prompt is an order to summarize.
func (r *Request) BriefsSummarizer() bool {
	return !slices.ContainsFunc(r.System, filler.HoldsSummary) && slices.ContainsFunc(r.System, AsksForSummary)
}

// OnlyWarms reports whether a request repeats the last accepted one, without its reply, and asks for almost no output.
// An agent that is nearly out of window also asks for one token, but its request does hold that reply.
func (r *Request) OnlyWarms(a *Accepted) bool {
	isReply := func(e Entry) bool { return e.Role == estimator.Assistant }
	return r.AsksForNoOutput() && r.Repeats(a) && !slices.ContainsFunc(r.Entries[len(a.Last):], isReply)
}

// AsksForNoOutput reports whether a request allows too little output for any real reply.
func (r *Request) AsksForNoOutput() bool { return r.MaxTokens > 0 && r.MaxTokens <= MaxUpkeepTokens }

// Repeats reports whether a request starts with the whole of an accepted one.
func (r *Request) Repeats(a *Accepted) bool {
	return a.Served && a.Prefix.Hash == r.PrefixID().Hash && CommonStart(a.Last, r.Entries) == len(a.Last)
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
