package httpclient

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// endpoint is what sets one API apart from the others.
type endpoint struct {
	// path is how the endpoint's path ends, list the key of a request's messages, and textType the type of a block of text.
	path, list, textType string
	// storedHistory has the fields that leave a history with the provider, each with what to do instead.
	storedHistory map[string]string
	// describe fills in what a request's settings say.
	describe func(x *exchange, r *request, policy *policies.Policy)
	// ownSettings are those of a request of the policy's own.
	ownSettings func(x *exchange, s send) string
	// revise makes the edits that any request may need, such as its cache's lifetime. It may replace parts, and returns the settings.
	revise func(x *exchange, settings string, parts []part, s send) string
	// observe adds what an answer, or one event of a stream, says.
	observe func(data gjson.Result, a *answer) eventKind
}

var endpoints = []*endpoint{
	{
		path: "/messages", list: "messages", textType: "text",
		storedHistory: map[string]string{"thread": "send all the messages, as a tool runner does with DisableThread"},
		describe:      describeMessages, ownSettings: ownMessages, revise: reviseMessages, observe: observeMessages,
	},
	{
		path: "/chat/completions", list: "messages", textType: "text",
		describe: describeChat, ownSettings: ownChat, revise: reviseChat, observe: observeChat,
	},
	{
		path: "/responses", list: "input", textType: "input_text",
		storedHistory: map[string]string{"previous_response_id": "send the whole input", "conversation": "send the whole input"},
		describe:      describeResponses, ownSettings: ownResponses, revise: reviseResponses, observe: observeResponses,
	},
}

// answer is what is known of a reply so far.
type answer struct {
	text  strings.Builder
	usage policies.Usage
	// stopped is set once the provider has said why the reply ended.
	stopped bool
	// reason, if set, overrules what it says: some servers report a normal end for a tool call or a refusal.
	reason string
	// ranTools is set if the provider ran a tool itself. It then adds up the usage of several passes.
	ranTools bool
}

// setTokens replaces the counts of the answer's usage.
func (a *answer) setTokens(u session.Usage, summed bool) {
	a.usage = policies.Usage{
		Prompt: u.Prompt, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, CacheWriteLong: u.CacheWriteLong,
		Output: u.Output, Finish: a.usage.Finish, Summed: summed,
	}
}

func (a *answer) stop(reason string) {
	a.stopped, a.usage.Finish = true, policies.FinishOf(reason)
	if normal := a.usage.Finish == policies.FinishOf("stop") || a.usage.Finish == 0; normal && a.reason != "" {
		a.usage.Finish = policies.FinishOf(a.reason)
	}
}

// eventKind says what to do with an event of a stream.
type eventKind int

const (
	// preamble is an event with no content. Until content comes, the request can be sent again without the client noticing.
	preamble eventKind = iota
	content
	failure
	// usageOnly is the last chunk of Chat Completions, which a client gets only by asking.
	usageOnly
)
