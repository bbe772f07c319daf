package wire

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/policies"
)

// Responses is OpenAI's Responses API.
var Responses API = responsesAPI{}

type responsesAPI struct{}

func (responsesAPI) path() string { return "/responses" }

func (responsesAPI) list() string { return "input" }

func (responsesAPI) read(whole requestBody) (adapters.Request[Message], error) {
	body, items := whole.settings, whole.items
	for _, field := range []string{"previous_response_id", "conversation"} {
		if body.Get(field).Type != gjson.Null {
			return adapters.Request[Message]{}, fmt.Errorf(
				"a request with %s leaves its history with the provider, where no policy can compact it: send the whole input", field)
		}
	}
	if whole.list.Type == gjson.String {
		items = gjson.Parse(array(format{}.User(whole.list.Str).parts)).Array()
	}
	opening, system := instructions(items)
	request := adapters.Request[Message]{
		Model:         body.Get("model").Str,
		MaxOutput:     number(body, "max_output_tokens"),
		Prefix:        slices.Concat(definitions(body.Get("tools")), []string{body.Get("instructions").Str}, system),
		CacheLifetime: lifetime(body.Get("prompt_cache_options.ttl")),
	}
	inReply := false
	for _, item := range items[len(opening):] { // as api.ReadInput does, but without reading the items' content
		isReply := roleOf(item) == estimator.Assistant
		if isReply && inReply {
			reply := &request.History[len(request.History)-1]
			reply.parts = append(reply.parts, item.Raw)
		} else {
			request.History = append(request.History, Message{Responses, []string{item.Raw}})
		}
		inReply = isReply
	}
	return request, nil
}

func (responsesAPI) write(body requestBody, send adapters.Send[Message]) (settings string, list []string) {
	return body.settings.Raw, afterInstructions(body, send)
}

func (responsesAPI) asPlainRequest(body string, send adapters.Send[Message]) string {
	body = without(body, "text.format", "background")
	if send.Bare {
		body = without(body, "instructions", "prompt", "tools", "tool_choice", "parallel_tool_calls", "context_management")
	} else if gjson.Get(body, "tool_choice").Str != "none" {
		body = without(body, "tool_choice") // it may force a call
	}
	return set(body, "max_output_tokens", send.MaxOutput)
}

func (responsesAPI) observe(data gjson.Result, a *answer) eventKind {
	switch data.Get("type").Str {
	case "error", "response.failed":
		return failure
	case "response.created", "response.queued", "response.in_progress":
		return preamble
	case "response.output_item.done":
		readOutputText(data.Get("item"), a)
	case "response.completed", "response.incomplete":
		readResponseUsage(data.Get("response"), a)
	case "": // the whole response, not an event
		if data.Get("status").Str == "failed" {
			return failure
		}
		for _, item := range data.Get("output").Array() {
			readOutputText(item, a)
		}
		readResponseUsage(data, a)
	}
	return content
}

func readOutputText(item gjson.Result, a *answer) {
	for _, text := range item.Get(`content.#(type=="output_text")#.text`).Array() {
		a.text.WriteString(text.Str)
	}
}

func readResponseUsage(response gjson.Result, a *answer) {
	a.setTokens(api.ParseUsage(response.Get("usage").Raw).Tokens())
	a.usage.Finish = policies.FinishOf(response.Get("incomplete_details.reason").Str)
}

func (responsesAPI) withText(parts []string, text string) []string {
	item := gjson.Parse(parts[0])
	switch {
	case item.Get("role").Exists():
		return []string{set(item.Raw, "content", text)}
	case item.Get("output").Type == gjson.String, item.Get("type").Str == "function_call_output", item.Get("type").Str == "custom_tool_call_output":
		return []string{set(item.Raw, "output", text)}
	}
	return parts // the results of the provider's own tools have shapes that text cannot replace
}

func (responsesAPI) withArguments(parts []string, replace func(string) string) []string {
	fields := map[string]string{"function_call": "arguments", "custom_tool_call": "input"}
	parts = slices.Clone(parts)
	for i, part := range parts {
		if field, isCall := fields[gjson.Get(part, "type").Str]; isCall {
			parts[i] = set(part, field, replace(gjson.Get(part, field).Str))
		}
	}
	return parts
}

func (responsesAPI) withoutThinking(parts []string) []string {
	isReasoning := func(part string) bool { return gjson.Get(part, "type").Str == "reasoning" }
	if !slices.ContainsFunc(parts, isReasoning) {
		return parts
	}
	parts = slices.DeleteFunc(slices.Clone(parts), isReasoning)
	for i, part := range parts {
		// An item that keeps its id is refused without the reasoning that led to it.
		if kind := gjson.Get(part, "type").Str; kind == "message" || kind == "function_call" || kind == "custom_tool_call" {
			parts[i] = without(part, "id")
		}
	}
	if len(parts) == 0 {
		parts = []string{`{"role":"assistant","content":"[thinking removed]"}`}
	}
	return parts
}
