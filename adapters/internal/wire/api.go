// Package wire applies a policy to the HTTP requests of an SDK. It edits their
// JSON in place, so fields that it does not know reach the provider as they were.
package wire

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// API takes apart and edits the requests of one endpoint, and follows its answers.
type API interface {
	// These three edit the parts of a message, for the methods of adapters.Format that have the same names.
	withText(parts []string, text string) []string
	withArguments(parts []string, replace func(string) string) []string
	withoutThinking(parts []string) []string

	// path is how the endpoint's path ends.
	path() string
	// list is the key of a request's messages.
	list() string
	// read takes a request apart. It fails for one whose history the provider holds.
	read(body requestBody) (adapters.Request[Message], error)
	// write returns the settings and the list to send: the policy's messages, and the cache lifetime that it chose.
	write(body requestBody, send adapters.Send[Message]) (settings string, list []string)
	// asPlainRequest edits the settings for a request of the policy's own, which asks for a short answer in plain text.
	asPlainRequest(settings string, send adapters.Send[Message]) string
	// observe adds what an answer, or one event of a stream, says.
	observe(data gjson.Result, answer *answer) eventKind
}

// requestBody is a request whose list of messages is held apart from its settings.
// Each look-up scans the JSON, and the list is nearly all of it, so this keeps the look-up of a setting quick.
type requestBody struct {
	settings gjson.Result
	list     gjson.Result
	items    []gjson.Result
}

func splitBody(body, listKey string) requestBody {
	list := gjson.Get(body, listKey)
	if list.Index > 0 {
		body = body[:list.Index] + "[]" + body[list.Index+len(list.Raw):]
	}
	return requestBody{gjson.Parse(body), list, list.Array()}
}

// Message is one message as a policy sees it, in JSON. Package api reads it, and its API edits it.
type Message struct {
	api API
	// parts is one message of the API, or the items of one reply of the Responses API.
	parts []string
}

// answer is what is known of a reply so far.
type answer struct {
	text  strings.Builder
	usage policies.Usage
}

// setTokens replaces the counts of the answer's usage, and keeps its finish reason.
func (a *answer) setTokens(u session.Usage) {
	a.usage = policies.Usage{
		Prompt: u.Prompt, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, CacheWriteLong: u.CacheWriteLong,
		Output: u.Output, Finish: a.usage.Finish,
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

// The edits below have constant paths and valid JSON, for which sjson has no errors.

func set(json, path string, value any) string {
	edited, _ := sjson.Set(json, path, value)
	return edited
}

func setRaw(json, path, value string) string {
	edited, _ := sjson.SetRaw(json, path, value)
	return edited
}

func without(json string, paths ...string) string {
	for _, path := range paths {
		json, _ = sjson.Delete(json, path)
	}
	return json
}

func array(items []string) string { return "[" + strings.Join(items, ",") + "]" }

// partsOf lists the JSON of all the messages.
func partsOf(messages []Message) []string {
	var parts []string
	for _, m := range messages {
		parts = append(parts, m.parts...)
	}
	return parts
}

// definitions lists tool definitions, less their cache markers. Keys are sorted, since Anthropic's SDK writes some in random order.
func definitions(tools gjson.Result) []string {
	var all []string
	for _, tool := range tools.Array() {
		all = append(all, gjson.Get(without(tool.Raw, "cache_control"), `@pretty:{"sortKeys":true}|@ugly`).Raw)
	}
	return all
}

func number(data gjson.Result, path string) int { return int(data.Get(path).Int()) }

// lifetime reads a cache's "5m" or "1h". Anything else is 0, which leaves it to the route.
func lifetime(ttl gjson.Result) time.Duration {
	d, _ := time.ParseDuration(ttl.Str)
	return d
}

// ttl writes a lifetime as providers do.
func ttl(d time.Duration) string {
	text := strings.TrimSuffix(d.String(), "0s")
	if strings.HasSuffix(text, "h0m") {
		return strings.TrimSuffix(text, "0m")
	}
	return text
}
