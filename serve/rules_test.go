package serve

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/refusal"
	"github.com/ctxbench/ctxbench/simulator"
)

func blocks(role string, given ...object) object { return say(role, given) }

func history(messages ...object) object { return object{"messages": messages} }

func input(items ...object) object { return object{"input": items} }

// and is a request with more members, which alternate with their values.
func and(request object, members ...any) object {
	for pair := range slices.Chunk(members, 2) {
		request[pair[0].(string)] = pair[1]
	}
	return request
}

// Each case is from the provider's documentation, or from its error as users have reported it.
func TestRulesHoldOnTheModelsThatHaveThem(t *testing.T) {
	const opus, bedrock = "claude-opus-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
	var (
		u, a, note = user("u", 5), scripted("a", 5), system("s", 5)
		said       = object{"type": "text", "text": "ok"}
		use        = object{"type": "tool_use", "id": "t1", "name": "ls", "input": object{}}
		used       = object{"type": "tool_result", "tool_use_id": "t1", "content": ""}
		search     = object{"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": object{}}
		found      = object{"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []object{}}
		loaded     = object{"type": "tool_result", "tool_use_id": "t1", "content": []object{{"type": "tool_reference", "tool_name": "rare"}}}
		ls, rare   = object{"name": "ls", "input_schema": object{}}, object{"name": "rare", "input_schema": object{}, "defer_loading": true}
		short      = object{"type": "ephemeral"}
		long       = object{"type": "ephemeral", "ttl": "1h"}
		marked     = func(marker object) object { return object{"type": "text", "text": "ok", "cache_control": marker} }
		budget     = func(tokens int) object { return object{"type": "enabled", "budget_tokens": tokens} }
		reasoning  = object{"type": "reasoning", "id": "rs_1", "summary": []object{}}
		message    = object{"type": "message", "id": "msg_1", "role": "assistant", "content": "ok"}
		geminiCall = object{"role": "model", "parts": []object{{"functionCall": object{"name": "ls"}}}}
		geminiDone = object{"role": "user", "parts": []object{{"functionResponse": object{"name": "ls", "response": object{}}}}}
	)
	for _, test := range []struct {
		name, model, path string
		request           object
		broken            refusal.Code
	}{
		{"prefill", "claude-sonnet-4-6", messagesPath, history(u, a), refusal.Prefill},
		{"prefill by a gateway", opus, chatPath, history(u, a), refusal.Prefill},
		{"prefill before 4.6", sonnet, messagesPath, history(u, a), ""},
		{"a paused turn", opus, messagesPath, history(u, blocks("assistant", search)), ""},
		{"a reply first on Claude", bedrock, messagesPath, history(a, u), ""},
		{"a reply first on Nova", "us.amazon.nova-pro-v1:0", chatPath, history(note, a, u), refusal.FirstRole},
		{"a call first on Gemini", "gemini-2.5-pro", geminiPath + ":generateContent", object{"contents": []object{geminiCall, geminiDone}}, refusal.FirstRole},

		{"system last", opus, messagesPath, history(u, note), ""},
		{"system before a reply", opus, messagesPath, history(u, blocks("assistant", use), blocks("user", used), note, note, a, u), ""},
		{"system first", opus, messagesPath, history(note, a, u), refusal.SystemPlace},
		{"system after a reply", opus, messagesPath, history(u, a, note), refusal.SystemPlace},
		{"system before the user", opus, messagesPath, history(u, note, u), refusal.SystemPlace},
		{"system before 4.8", "claude-opus-4-7", messagesPath, history(u, note), refusal.SystemRole},
		{"system by a gateway", sonnet, chatPath, history(u, note, u), ""},

		{"no message", sonnet, messagesPath, object{"messages": []object{}}, refusal.EmptyContent},
		{"empty message", sonnet, messagesPath, history(u, say("assistant", []object{}), u), refusal.EmptyContent},
		{"blank message", sonnet, messagesPath, history(say("user", " \n")), refusal.EmptyContent},
		{"empty block", sonnet, messagesPath, history(blocks("user", said, object{"type": "text", "text": ""})), refusal.EmptyContent},
		{"empty last reply", sonnet, messagesPath, history(u, say("assistant", "")), ""},
		{"one call twice", sonnet, messagesPath,
			history(u, blocks("assistant", use), blocks("user", used), blocks("assistant", use), blocks("user", used)), refusal.RepeatedID},

		{"server result alone", sonnet, messagesPath, history(u, blocks("assistant", found, said), u), refusal.ServerResult},
		{"server call alone", sonnet, messagesPath, history(u, blocks("assistant", search), u), refusal.ServerCall},
		{"server result in the next reply", sonnet, messagesPath,
			history(u, blocks("assistant", search, use), blocks("user", used), blocks("assistant", found, said), u), ""},
		{"a found tool is gone", sonnet, messagesPath,
			and(history(u, blocks("assistant", use), blocks("user", loaded)), "tools", []object{ls}), refusal.UnknownTool},
		{"only deferred tools", sonnet, messagesPath, and(history(u), "tools", []object{rare}), refusal.DeferredTools},

		{"budget at the limit", sonnet, messagesPath, and(history(u), "thinking", budget(2000)), refusal.ThinkingBudget},
		{"budget under the limit", sonnet, messagesPath, and(history(u), "thinking", budget(1999)), ""},
		{"small budget", sonnet, messagesPath, and(history(u), "thinking", budget(1023)), refusal.ThinkingBudget},
		{"too much output", sonnet, messagesPath, and(history(u), "max_tokens", 64_001), refusal.OutputLimit},
		{"no output in a stream", sonnet, messagesPath, and(history(u), "max_tokens", 0, "stream", true), refusal.OutputLimit},
		{"forced tool", "claude-opus-5-5", messagesPath, and(history(u), "tools", []object{ls}, "tool_choice", object{"type": "any"}), refusal.ToolChoice},
		{"forced tool before 5.5", opus, messagesPath, and(history(u), "tools", []object{ls}, "tool_choice", object{"type": "any"}), ""},
		{"max_tokens", "gpt-5.5", chatPath, and(history(u), "max_tokens", 99), refusal.MaxTokensField},
		{"max_tokens with no reasoning", "gpt-4o", chatPath, and(history(u), "max_tokens", 99), ""},
		{"max_tokens by a gateway", "openrouter/openai/gpt-5.5", chatPath, and(history(u), "max_tokens", 99), ""},
		{"too little output", "gpt-5", responsesPath, and(input(u), "max_output_tokens", 15), refusal.OutputLimit},

		{"a fifth marker on the request", sonnet, messagesPath,
			and(history(blocks("user", marked(short), marked(short), marked(short), marked(short), said)), "cache_control", short), refusal.MarkerCount},
		{"an hour after minutes", sonnet, messagesPath, history(blocks("user", marked(short), marked(long))), refusal.MarkerOrder},
		{"minutes after an hour", sonnet, messagesPath, history(blocks("user", marked(long), marked(short))), ""},
		{"top-level marker on Bedrock", bedrock, messagesPath, and(history(u), "cache_control", short), refusal.TopLevelMarker},
		{"top-level marker", sonnet, messagesPath, and(history(u), "cache_control", short), ""},

		{"reasoning alone", "gpt-5", responsesPath, input(u, reasoning, u), refusal.DanglingReasoning},
		{"an id with no reasoning", "gpt-5", responsesPath, input(u, message, u), refusal.MissingReasoning},
		{"an id on a model that does not reason", "gpt-4o", responsesPath, input(u, message, u), ""},
		{"reasoning with its reply", "gpt-5", responsesPath, input(u, reasoning, message, u), ""},
		{"one item twice", "gpt-5", responsesPath, input(u, reasoning, message, u, reasoning, message, u), refusal.RepeatedID},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.path == messagesPath && test.request["max_tokens"] == nil {
				test.request["max_tokens"] = 2000
			}
			c := newClient(t, simulator.Spec{Model: test.model, Window: 100_000}, Options{})
			if test.broken == "" {
				c.expect(c.post(test.path, test.request), http.StatusOK)
				return
			}
			answer := c.expect(c.post(test.path, test.request), http.StatusBadRequest)
			if got := answer.Header().Get("Ctxbench-Rule"); got != string(test.broken) || test.broken.Fault() == "" {
				t.Errorf("broke the rule %q, want %q: %s", got, test.broken, answer.Body)
			}
			c.expectStats("invalid_requests", 1, "overflows", 0, "served", 0)
		})
	}
}

func TestInterleavedThinkingMayPassTheOutputLimit(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
	request := and(history(user(1, 5)), "max_tokens", 2000, "thinking", object{"type": "enabled", "budget_tokens": 9000})
	c.expect(c.post(messagesPath, request, "Anthropic-Beta", "a,interleaved-thinking-2025-05-14"), http.StatusOK)
}

func TestARouteCanDemandAlternatingRoles(t *testing.T) {
	u, a := user("u", 5), scripted("a", 5)
	c := newClient(t, simulator.Spec{Model: "llama.cpp/ministral", Window: 8000, Alternating: true}, Options{})
	twoBlocks := blocks("user", object{"type": "text", "text": "one"}, object{"type": "text", "text": "two"})
	c.expect(c.chat([]object{system("s", 5), twoBlocks, calls("c"), result("c", 5), a, u}), http.StatusOK)
	for _, messages := range [][]object{{u, u}, {a, u}, {u, a, a, u}, {u, calls("c"), result("c", 5), u}} {
		c.expect(c.chat(messages), http.StatusBadRequest)
	}
	c.expectStats("invalid_requests", 4)
}

func TestAReplyNeedsItsReasoningOnlyWhileItKeepsItsID(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "gpt-5"}, Options{})
	output := c.expect(c.post(responsesPath, input(user(1, 5))), 200, "output.0.type", "reasoning").output()
	reasoning, message := object(output[0].(map[string]any)), object(output[1].(map[string]any))
	c.expect(c.post(responsesPath, and(input(user(1, 5), reasoning, message, user(2, 5)), "store", false)), 200)
	c.expect(c.post(responsesPath, input(user(1, 5), message, user(2, 5))), 400)
	delete(reasoning, "encrypted_content")
	c.expect(c.post(responsesPath, and(input(user(1, 5), reasoning, message, user(2, 5)), "store", false)), 404)
	delete(message, "id")
	c.expect(c.post(responsesPath, input(user(1, 5), message, user(2, 5))), 200)
	c.expect(c.post(responsesPath, and(input(user(3, 5)), "reasoning", object{"effort": "none"})), 200, "output.0.type", "message")
}

func TestCompactingAStoredResponseKeepsTheUsersMessages(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "gpt-5"}, Options{})
	first := c.post(responsesPath, input(user(1, 5)))
	second := c.post(responsesPath, and(input(user(2, 5)), "previous_response_id", first.get("id")))
	c.expect(c.post(responsesPath+"/compact", object{"previous_response_id": second.get("id")}), 200,
		"output.0.content", text(1, 5), "output.1.content", text(2, 5), "output.2.type", "compaction")
}

func TestTheCacheDependsOnSettings(t *testing.T) {
	format := object{"type": "json_schema", "schema": object{"type": "object"}}
	for member, test := range map[string]struct {
		value any
		read  int
	}{
		"temperature":   {1, 5000},
		"tool_choice":   {object{"type": "none"}, 2000}, // the system prompt stays cached
		"thinking":      {object{"type": "enabled", "budget_tokens": 1024}, 2000},
		"output_config": {object{"format": format}, 0},
	} {
		c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
		request := and(history(say("user", markedText(1, 3000))), "max_tokens", 2000, "system", markedText("s", 2000))
		c.post(messagesPath, request, HeaderSession, "a")
		c.expect(c.post(messagesPath, and(request, member, test.value), HeaderSession, "a"), 200, "usage.cache_read_input_tokens", test.read)
	}

	c := newClient(t, simulator.Spec{Model: "gpt-5.6-sol", Cache: simulator.CacheSpec{Evicted: new(0.0)}}, Options{})
	send := func(read int, members ...any) {
		c.Helper()
		c.expect(c.post(responsesPath, and(input(user(1, 3072)), members...), HeaderSession, "a"), 200, "usage.input_tokens_details.cached_tokens", read)
	}
	send(0)
	send(3072, "tool_choice", "none")
	send(0, "text", object{"format": format})
	send(3072)
}

func TestAColdSummaryOnGPTPaysForAWriteUnlessItsModeIsExplicit(t *testing.T) {
	for mode, written := range map[string]int{"implicit": 3000, "explicit": 0} {
		c := newClient(t, simulator.Spec{Model: "gpt-5.6-sol"}, Options{})
		request := and(input(user(1, 3000)), "prompt_cache_options", object{"mode": mode})
		c.expect(c.post(responsesPath, request, HeaderKind, "summary"), 200, "usage.input_tokens_details.cache_write_tokens", written)
	}
}

func TestADeferredToolWeighsOnceItIsLoaded(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
	tools := []object{{"name": "find", "input_schema": object{}}, {"name": "rare", "description": text("d", 900), "defer_loading": true}}
	size := func(result ...object) int {
		request := history(user(1, 5), blocks("assistant", object{"type": "server_tool_use", "id": "s", "name": "search"},
			object{"type": "tool_search_tool_result", "tool_use_id": "s", "content": object{"found": result}}))
		return int(c.post(messagesPath+"/count_tokens", and(request, "tools", tools)).get("input_tokens").(float64))
	}
	reference := object{"type": "tool_reference", "tool_name": "rare"}
	file := object{"type": "document", "source": object{"type": "base64", "data": strings.Repeat("AAAA", 400_000)}}
	if none, once, twice := size(), size(reference), size(reference, reference); none > 50 || once < 900 || twice > once+5 {
		t.Errorf("a tool of 900 tokens weighs %d, %d and %d when it is found never, once and twice", none, once, twice)
	}
	if got := size(file) - size(); got > 2000 {
		t.Errorf("a file in a server tool's result weighs %d", got)
	}
}
