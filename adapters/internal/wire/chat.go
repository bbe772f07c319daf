package wire

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/policies"
)

// Chat is OpenAI's Chat Completions API, which many other providers offer too.
var Chat API = chatAPI{}

type chatAPI struct{}

func (chatAPI) path() string { return "/chat/completions" }

func (chatAPI) list() string { return "messages" }

func (chatAPI) read(whole requestBody) (adapters.Request[Message], error) {
	body, messages := whole.settings, whole.items
	opening, system := instructions(messages)
	request := adapters.Request[Message]{
		Model:         body.Get("model").Str,
		MaxOutput:     cmp.Or(number(body, "max_completion_tokens"), number(body, "max_tokens")),
		Prefix:        append(definitions(body.Get("tools")), system...),
		CacheLifetime: lifetime(body.Get("prompt_cache_options.ttl")),
	}
	for _, m := range messages[len(opening):] {
		request.History = append(request.History, Message{Chat, []string{m.Raw}})
	}
	return request, nil
}

func (chatAPI) write(body requestBody, send adapters.Send[Message]) (settings string, list []string) {
	settings = body.settings.Raw
	if body.settings.Get("stream").Bool() { // a stream reports usage only when asked
		settings = set(settings, "stream_options.include_usage", true)
	}
	return settings, afterInstructions(body, send)
}

func (chatAPI) asPlainRequest(body string, send adapters.Send[Message]) string {
	body = without(body, "response_format", "stop", "n", "prediction")
	if send.Bare {
		body = without(body, "tools", "tool_choice", "parallel_tool_calls", "web_search_options")
	} else if gjson.Get(body, "tool_choice").Str != "none" {
		body = without(body, "tool_choice") // it may force a call
	}
	if gjson.Get(body, "max_tokens").Exists() { // servers other than OpenAI's may know only the older name
		return set(body, "max_tokens", send.MaxOutput)
	}
	return set(body, "max_completion_tokens", send.MaxOutput)
}

func (chatAPI) observe(data gjson.Result, a *answer) eventKind {
	if data.Get("error").Type != gjson.Null {
		return failure
	}
	report := data.Get("usage")
	if report.IsObject() {
		a.setTokens(api.ParseUsage(report.Raw).Tokens())
	}
	choice := data.Get("choices.0")
	if !choice.Exists() && report.IsObject() {
		return usageOnly
	}
	a.text.WriteString(choice.Get("message.content").Str)
	a.text.WriteString(choice.Get("delta.content").Str)
	if reason := choice.Get("finish_reason").Str; reason != "" {
		a.usage.Finish = policies.FinishOf(reason)
		return content
	}
	for key, value := range choice.Get("delta").Map() {
		if key != "role" && value.String() != "" {
			return content
		}
	}
	return preamble
}

func (chatAPI) withText(parts []string, text string) []string {
	return []string{set(parts[0], "content", text)}
}

func (chatAPI) withArguments(parts []string, replace func(string) string) []string {
	message := parts[0]
	for i, call := range gjson.Get(message, "tool_calls").Array() {
		for _, field := range []string{"function.arguments", "custom.input"} {
			if arguments := call.Get(field); arguments.Exists() {
				message = set(message, fmt.Sprintf("tool_calls.%d.%s", i, field), replace(arguments.Str))
			}
		}
	}
	return []string{message}
}

func (chatAPI) withoutThinking(parts []string) []string {
	return []string{without(parts[0], "reasoning_content", "reasoning", "reasoning_details")}
}
