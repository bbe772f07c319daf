package chain

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
)

// Request is a call whose whole prompt is logged. Its entries are shared with
// other requests, so a builder takes copies.
type Request struct {
	build.Call
	Src *build.Source
	// Conversation and Previous are the ids of its session and of the response that it follows, if it names them.
	Conversation, Previous string
	Window                 int
	KnowsCache, hasTools   bool
	// Warms is set when it asked for no reply, only to renew the cache, and AsksForSummary when it asked the provider for just a summary.
	Warms, AsksForSummary bool
	// holdsSummary and gotSummary are set when its prompt, or its reply, has a provider's summary.
	holdsSummary, gotSummary bool

	prefix   *build.Entry
	Messages []*build.Entry
	// reply is nil if it was not logged.
	reply *build.Entry
	// lastReply indexes the last of messages that the model wrote, or is -1.
	lastReply int
	// echo marks that message, and mark the reply.
	echo, mark replyMark
}

// replyMark is the same for a reply as it came and as it is sent back, which may
// be without its reasoning and with its arguments spelled anew.
type replyMark struct {
	hash uint64
	// rare is set when another conversation will hardly hold the same reply.
	rare bool
}

func markOf(m *api.Message) replyMark {
	const rareID, rareText = 12, 200
	var mark replyMark
	add := func(text string, rareFrom int) {
		text = strings.TrimSpace(text)
		if text != "" {
			mark.hash += xxhash.Sum64String(text)
			mark.rare = mark.rare || len(text) >= rareFrom
		}
	}
	for i := range m.Blocks {
		switch b := &m.Blocks[i]; b.Kind() {
		case api.Text:
			add(b.Payload(), rareText)
		case api.Summary:
			add(b.Payload(), rareID)
		case api.ToolCall:
			add(b.ID, rareID)
			add(b.Name+content.Compact(content.Decoded(b.Input)), rareText)
		default:
		}
	}
	return mark
}

// Measurer measures the requests of a file.
type Measurer struct{ *build.Builder }

// NewMeasurer starts on a file.
func NewMeasurer(src *build.Source) *Measurer { return &Measurer{src.NewBuilder("")} }

// Measure measures a request. The reply is nil if it was not logged.
func (b *Measurer) Measure(c build.Call, system any, tools []any, messages []api.Message, reply *api.Message) *Request {
	c.Usage = b.Checked(c.Usage)
	b.Src.TakeRequest(c)
	r := &Request{Call: c, Src: b.Src, lastReply: -1, hasTools: len(tools) > 0}
	b.Prefix.Content(system)
	if r.hasTools {
		b.Prefix.Data(tools)
	}
	var lastReply *api.Message
	for i := range messages {
		chat.AddMessage(b.Builder, &messages[i])
		r.holdsSummary = r.holdsSummary || messages[i].Has(api.Summary)
		if messages[i].Role == estimator.Assistant {
			lastReply = &messages[i]
			r.lastReply = len(b.Entries) - 1
		}
	}
	if lastReply != nil {
		r.echo = markOf(lastReply)
	}
	prompt := len(b.Entries)
	if reply != nil {
		chat.AddMessage(b.Builder, reply)
		r.mark = markOf(reply)
		r.gotSummary = reply.Has(api.Summary)
	}

	r.prefix, r.Messages = b.TakeShared()
	if reply != nil {
		r.Messages, r.reply = r.Messages[:prompt], r.Messages[prompt]
	}
	return r
}
