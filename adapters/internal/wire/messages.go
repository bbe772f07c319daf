package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/policies"
)

// Messages is Anthropic's API.
var Messages API = messagesAPI{}

type messagesAPI struct{}

func (messagesAPI) path() string { return "/messages" }

func (messagesAPI) list() string { return "messages" }

func (messagesAPI) read(whole requestBody) (adapters.Request[Message], error) {
	body := whole.settings
	request := adapters.Request[Message]{Model: body.Get("model").Str, MaxOutput: number(body, "max_tokens"), SetsLifetime: true}
	if body.Get("thread").IsObject() {
		return request, errors.New("a request with thread leaves its history with the provider, where no policy can compact it")
	}
	request.Prefix = append(definitions(body.Get("tools")), textOf(body.Get("system"))...)
	// The last marker sets the lifetime of the history. A marker on the request itself counts as the last.
	readLifetime := func(json string, paths []string) {
		for _, path := range paths {
			request.CacheLifetime = lifetime(gjson.Get(json, path+".ttl"))
		}
	}
	readLifetime(body.Raw, markers(body.Raw, "tools", "system"))
	for _, m := range whole.items {
		request.History = append(request.History, splitResults(m)...)
		readLifetime(m.Raw, markers(m.Raw, "content"))
	}
	readLifetime(body.Raw, ownMarker(body.Raw))
	return request, nil
}

// splitResults gives each tool result a message of its own. What the user said beside them follows in another.
func splitResults(m gjson.Result) []Message {
	if !startsWithResult(m) {
		return []Message{{Messages, []string{m.Raw}}}
	}
	var messages []Message
	var rest []string
	for _, block := range m.Get("content").Array() {
		if block.Get("type").Str == "tool_result" {
			messages = append(messages, Message{Messages, []string{userMessage(block.Raw)}})
		} else {
			rest = append(rest, block.Raw)
		}
	}
	if len(rest) > 0 {
		messages = append(messages, Message{Messages, []string{userMessage(rest...)}})
	}
	return messages
}

// joinResults undoes splitResults: the results of one reply go in one message, with what the user said next.
func joinResults(parts []string) []string {
	var joined, blocks []string
	flush := func() {
		if len(blocks) > 0 {
			joined = append(joined, userMessage(blocks...))
			blocks = nil
		}
	}
	for _, part := range parts {
		m := gjson.Parse(part)
		isResult := startsWithResult(m)
		followsResults := len(blocks) > 0 && m.Get("role").Str == "user" && m.Get("content").IsArray()
		if !isResult && !followsResults {
			flush()
			joined = append(joined, part)
			continue
		}
		for _, block := range m.Get("content").Array() {
			blocks = append(blocks, block.Raw)
		}
		if !isResult {
			flush()
		}
	}
	flush()
	return joined
}

func startsWithResult(m gjson.Result) bool { return m.Get("content.0.type").Str == "tool_result" }

func userMessage(blocks ...string) string { return `{"content":` + array(blocks) + `,"role":"user"}` }

// markers lists the paths of the cache markers in some lists of blocks.
func markers(json string, lists ...string) (paths []string) {
	if !strings.Contains(json, `"cache_control"`) { // a search for the bytes is far quicker than parsing
		return nil
	}
	for _, list := range lists {
		for i, block := range gjson.Get(json, list).Array() {
			if block.IsObject() && block.Get("cache_control").IsObject() {
				paths = append(paths, fmt.Sprintf("%s.%d.cache_control", list, i))
			}
		}
	}
	return paths
}

// ownMarker is the path of the marker on the request itself, if it has one.
func ownMarker(settings string) []string {
	if gjson.Get(settings, "cache_control").IsObject() {
		return []string{"cache_control"}
	}
	return nil
}

func (messagesAPI) write(body requestBody, send adapters.Send[Message]) (settings string, list []string) {
	settings, list = body.settings.Raw, joinResults(partsOf(send.Messages))
	if send.CacheLifetime == 0 || send.Bare {
		return settings, list
	}
	marked := false
	setLifetime := func(json string, paths []string) string {
		for _, path := range paths {
			json = set(json, path+".ttl", ttl(send.CacheLifetime))
			marked = true
		}
		return json
	}
	for i, m := range list {
		list[i] = setLifetime(m, markers(m, "content"))
	}
	settings = setLifetime(settings, append(markers(settings, "tools", "system"), ownMarker(settings)...))
	if !marked { // The replay of a policy that chooses a lifetime assumed a cached prompt, so ask for caching.
		settings = set(settings, "cache_control", map[string]string{"type": "ephemeral", "ttl": ttl(send.CacheLifetime)})
	}
	return settings, list
}

func (messagesAPI) asPlainRequest(body string, send adapters.Send[Message]) string {
	body = without(body, "stop_sequences", "output_format", "output_config.format")
	if send.Bare {
		body = without(body, "system", "tools", "tool_choice", "mcp_servers", "container", "thinking", "context_management", "cache_control")
	}
	// Any other change of tool_choice or thinking would miss the cache.
	if choice := gjson.Get(body, "tool_choice.type").Str; choice == "any" || choice == "tool" {
		body = without(body, "tool_choice")
	}
	budget := number(gjson.Parse(body), "thinking.budget_tokens")
	if budget > 0 && send.Warming {
		body = set(body, "stream", true) // max_tokens must exceed the budget, so stream the reply, and close it at the first event
	}
	return set(body, "max_tokens", budget+send.MaxOutput)
}

func (messagesAPI) observe(data gjson.Result, a *answer) eventKind {
	switch data.Get("type").Str {
	case "error":
		return failure
	case "ping", "content_block_start":
		return preamble
	case "message_start":
		readAnthropicUsage(data.Get("message.usage"), a)
		return preamble
	case "content_block_delta":
		a.text.WriteString(data.Get("delta.text").Str)
	case "message_delta":
		readAnthropicUsage(data.Get("usage"), a)
		a.usage.Finish = policies.FinishOf(data.Get("delta.stop_reason").Str)
	case "message":
		for _, text := range data.Get(`content.#(type=="text")#.text`).Array() {
			a.text.WriteString(text.Str)
		}
		readAnthropicUsage(data.Get("usage"), a)
		a.usage.Finish = policies.FinishOf(data.Get("stop_reason").Str)
	}
	return content
}

// readAnthropicUsage takes in one report of usage. A stream sends two: the prompt comes in the first, and the output in the second.
func readAnthropicUsage(report gjson.Result, a *answer) {
	usage := api.ParseUsage(report.Raw)
	output := max(a.usage.Output, usage.Tokens().Output)
	// With several passes, the top level is their sum. The prompt that was sent is that of the first pass which answers.
	if first := slices.IndexFunc(usage.Iterations, api.Iteration.IsMessage); first >= 0 {
		a.setTokens(usage.PassTokens(usage.Iterations[first]))
	} else if a.usage.Prompt == 0 {
		a.setTokens(usage.Tokens())
	}
	a.usage.Output = output
}

func (messagesAPI) withText(parts []string, text string) []string {
	message := gjson.Parse(parts[0])
	if startsWithResult(message) {
		return []string{set(message.Raw, "content.0.content", text)}
	}
	block := set(`{"type":"text"}`, "text", text)
	if marker := message.Get("content.#.cache_control|0"); marker.IsObject() {
		block = setRaw(block, "cache_control", marker.Raw)
	}
	return []string{setRaw(message.Raw, "content", array([]string{block}))}
}

func (messagesAPI) withArguments(parts []string, replace func(string) string) []string {
	message := parts[0]
	for i, block := range gjson.Get(message, "content").Array() {
		if block.Get("type").Str == "tool_use" {
			message = setRaw(message, fmt.Sprintf("content.%d.input", i), replace(block.Get("input").Raw))
		}
	}
	return []string{message}
}

func (messagesAPI) withoutThinking(parts []string) []string {
	blocks := gjson.Get(parts[0], "content")
	if !blocks.IsArray() {
		return parts
	}
	var kept []string
	for _, block := range blocks.Array() {
		if kind := block.Get("type").Str; kind != "thinking" && kind != "redacted_thinking" {
			kept = append(kept, block.Raw)
		}
	}
	if len(kept) == 0 { // an empty message is refused
		kept = []string{`{"type":"text","text":"[thinking removed]"}`}
	}
	return []string{setRaw(parts[0], "content", array(kept))}
}
