// Package serve puts the simulated provider behind the APIs of OpenAI (Chat Completions
// and Responses), Anthropic (Messages) and Google (Gemini), so that a real agent in any
// language can be driven past a window, and billed, with no model behind it.
//
// [NewHandler] answers any number of conversations with filler.
//
// Limits, caches, prices and the summarizer's faults are those of package simulator, and the
// score is that of package metrics. A message is remembered only as a hash and a size.
package serve

import (
	"cmp"
	"net/http"
	"time"

	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/simulator"
)

// DefaultReplyTokens is the size of a reply if the options state none.
const DefaultReplyTokens = 200

const (
	defaultMaxBodyBytes = 32 << 20
	defaultMaxSessions  = 10_000
	defaultMaxMessages  = 500_000
)

// Options shape the replies and bound the handler's memory. The zero value works.
type Options struct {
	// ReplyTokens is the size of a reply, its tool call included. A summary has the route's size.
	ReplyTokens int
	// CountByLength makes a message weigh its bytes / 4, rounded up, so that a test can do arithmetic.
	// Otherwise it weighs its o200k_base tokens times the factor of the route's tokenizer.
	CountByLength bool

	// ToolRounds is how many replies after each user message call a tool, if the request offers one.
	// The agent will really run it, so by default only a request's tool_choice brings a call about.
	ToolRounds int
	// Tool names the tool to call. The default is the first on offer.
	Tool string
	// ToolArguments is the JSON object to call it with. The default is filler for what its schema requires.
	ToolArguments string

	// MaxBodyBytes is the largest request. The default is 32 MiB.
	MaxBodyBytes int64
	// MaxSessions bounds the conversations that are remembered, and MaxMessages their
	// messages together. Past either, the conversation that has been idle longest is forgotten.
	// The defaults are 10,000 and 500,000.
	MaxSessions, MaxMessages int

	// Now is the clock by which caches expire. The default is time.Now.
	Now func() time.Time
}

func (o Options) withDefaults() Options {
	o.ReplyTokens = min(cmp.Or(max(0, o.ReplyTokens), DefaultReplyTokens), provider.MaxReplyTokens)
	o.MaxBodyBytes = min(cmp.Or(max(0, o.MaxBodyBytes), defaultMaxBodyBytes), 1<<40)
	o.MaxSessions = cmp.Or(max(0, o.MaxSessions), defaultMaxSessions)
	o.MaxMessages = cmp.Or(max(0, o.MaxMessages), defaultMaxMessages)
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}

// NewHandler serves a route, whichever model a request names. It is safe for concurrent use.
// It answers these paths, under any prefix:
//
//	POST   /chat/completions
//	POST   /responses, /responses/compact, /responses/input_tokens
//	POST   /messages, /messages/count_tokens
//	POST   /models/MODEL:generateContent, :streamGenerateContent, :countTokens
//	GET    /models
//	GET    /stats, or /stats?session=NAME
//	DELETE /stats
func NewHandler(route *simulator.Route, options Options) http.Handler {
	return newEngine(route, options.withDefaults()).handler()
}

// Optional request headers.
const (
	// HeaderSession names the conversation that a request belongs to.
	HeaderSession = httpapi.HeaderSession
	// HeaderKind is "agent", "summary", "side" or "upkeep". The response has it too, to show how the request was taken.
	HeaderKind = httpapi.HeaderKind
	// HeaderReplyTokens sets the size of this one reply.
	HeaderReplyTokens = httpapi.HeaderReplyTokens
	// HeaderIdle is a pause, such as "6m", that is taken to have come before the request. Caches age by it.
	HeaderIdle = httpapi.HeaderIdle
)
