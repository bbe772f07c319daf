package otel

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chain"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// genAIRequest reads the attributes of a span under OpenTelemetry's GenAI
// conventions, old and new. It returns nil unless they describe a call to a chat model.
func genAIRequest(measurer *chain.Measurer, a content.Object, at time.Time) *chain.Request {
	tokens := func(names ...string) (n int, found bool) {
		for _, name := range names {
			if value := a["gen_ai.usage."+name]; value != nil {
				return input.Count(input.AnyNumber(value)).Int(), true
			}
		}
		return 0, false
	}
	c := build.Call{ID: a.Str("gen_ai.response.id"), Model: a.Str("gen_ai.response.model", "gen_ai.request.model"), At: at}
	var knowsCache bool
	c.Usage.Prompt, _ = tokens("input_tokens", "prompt_tokens")
	c.Usage.Output, _ = tokens("output_tokens", "completion_tokens")
	c.Usage.CacheRead, knowsCache = tokens("cache_read.input_tokens", "cache_read_input_tokens", "input_tokens.cached", "cached_tokens")
	c.Usage.CacheWrite, _ = tokens("cache_write.input_tokens", "cache_creation.input_tokens", "cache_creation_input_tokens", "input_tokens.cache_write")
	c.Reasoning, _ = tokens("reasoning.output_tokens", "reasoning_tokens")
	c.Usage.Service = catalog.Service(a.Str("openai.response.service_tier", "gen_ai.openai.response.service_tier"))
	c.Usage.CostUSD = max(0, input.AnyNumber(a["gen_ai.usage.cost"]))
	c.Usage = api.WholePrompt(c.Usage)
	switch a.Str("gen_ai.operation.name", "llm.request.type") {
	case "embedding", "embeddings", "rerank", "retrieval", "execute_tool", "create_agent", "invoke_agent", "invoke_workflow":
		measurer.Src.Disregard(c.Usage)
		return nil
	}

	messages := append(partsMessages(a["gen_ai.input.messages"]), flatMessages(a, "gen_ai.prompt.")...)
	replies := append(partsMessages(a["gen_ai.output.messages"]), flatMessages(a, "gen_ai.completion.")...)
	failed := a["error.type"] != nil || a["error"] == true || a.Str("otel.status_code") == "ERROR"
	if c.Usage.Prompt == 0 && (len(messages) == 0 || failed) {
		return nil
	}
	var reply *api.Message
	if len(replies) > 0 {
		replies[0].Role = "assistant"
		reply = &replies[0].Messages()[0]
	}
	tools, _ := content.Decoded(a["gen_ai.tool.definitions"]).([]any)
	for _, function := range numbered(a, "llm.request.functions.") {
		function["parameters"] = content.Decoded(function["parameters"])
		tools = append(tools, map[string]any(function))
	}
	system, _ := partsContent(content.Decoded(a["gen_ai.system_instructions"]))
	r := measurer.Measure(c, system, tools, chat.Read(measurer.Src, messages), reply)
	r.Conversation, r.KnowsCache = a.Str("gen_ai.conversation.id", "session.id"), knowsCache
	return r
}

// numbered gathers the attributes "<prefix><n>.<field>" into an object for each n, in order.
func numbered(a content.Object, prefix string) []content.Object {
	byNumber := map[int]content.Object{}
	for key, value := range a {
		rest, ok := strings.CutPrefix(key, prefix)
		digits, field, _ := strings.Cut(rest, ".")
		if !ok {
			continue
		}
		if n, err := strconv.Atoi(digits); err == nil && strconv.Itoa(n) == digits {
			if byNumber[n] == nil {
				byNumber[n] = content.Object{}
			}
			byNumber[n][field] = value
		}
	}
	var list []content.Object
	for _, n := range slices.Sorted(maps.Keys(byNumber)) {
		list = append(list, byNumber[n])
	}
	return list
}

// flatMessages reads messages that are spread over attributes such as gen_ai.prompt.2.tool_calls.0.name.
func flatMessages(a content.Object, prefix string) []api.Item {
	var messages []api.Item
	for _, m := range numbered(a, prefix) {
		// Content that is a list of blocks is stored as JSON. So is many a tool's result.
		blocks := []any{m["content"]}
		if list, ok := content.Decoded(m["content"]).([]any); ok && len(list) > 0 && isBlock(list[0]) {
			blocks = list
		}
		for _, tool := range numbered(m, "tool_calls.") {
			blocks = append(blocks, toolUseBlock(tool.Str("id"), tool.Str("name"), tool["arguments"]))
		}
		messages = append(messages, api.Item{Role: genAIRole(m), Content: blocks})
	}
	return messages
}

func toolUseBlock(id, name string, arguments any) any {
	return map[string]any{"type": "tool_use", "id": id, "name": name, "input": arguments}
}

func isBlock(value any) bool {
	return slices.Contains([]string{"text", "image", "image_url", "thinking", "tool_use", "tool_result"}, content.AsObject(value).Str("type"))
}

func genAIRole(m content.Object) string {
	role := cmp.Or(m.Str("role"), "user")
	return cmp.Or(map[string]string{"model": "assistant", "ai": "assistant", "human": "user"}[role], role)
}

// partsMessages reads gen_ai.input.messages or gen_ai.output.messages.
func partsMessages(value any) []api.Item {
	list, _ := content.Decoded(value).([]any)
	var messages []api.Item
	for _, item := range list {
		m := content.AsObject(item)
		blocks, results := partsContent(m["parts"])
		for _, result := range results {
			messages = append(messages, api.Item{Role: "tool", Content: result})
		}
		if len(blocks) > 0 || len(results) == 0 {
			messages = append(messages, api.Item{Role: genAIRole(m), Content: append(blocks, m["content"])})
		}
	}
	return messages
}

// partsContent turns parts into blocks of content, and tool results apart from those.
func partsContent(value any) (blocks, results []any) {
	parts, ok := value.([]any)
	if !ok && value != nil {
		return []any{value}, nil
	}
	for _, item := range parts {
		switch part := content.AsObject(item); part.Str("type") {
		case "tool_call":
			blocks = append(blocks, toolUseBlock(part.Str("id"), part.Str("name"), part["arguments"]))
		case "tool_call_response":
			results = append(results, []any{part["response"], part["result"]})
		case "reasoning", "thinking":
			blocks = append(blocks, map[string]any{"type": "thinking", "thinking": part["content"]})
		case "blob", "file", "uri":
			blocks = append(blocks, map[string]any{"type": "image", "data": part.Str("content", "uri")})
		default:
			blocks = append(blocks, part.Str("content", "text"))
		}
	}
	return blocks, results
}
