package serve

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/simulator"
)

// toolRounds is a task of 100 tokens, and rounds of a call of 1 token and a result of 1,000.
func toolRounds(n int) []object {
	history := []object{user("task", 100)}
	for i := range n {
		id := fmt.Sprint("call", i)
		history = append(history,
			say("assistant", []object{{"type": "tool_use", "id": id, "name": "ls", "input": object{}}}),
			say("user", []object{{"type": "tool_result", "tool_use_id": id, "content": text(id, 1000)}}))
	}
	return history
}

func tokens(n int) object { return object{"type": "input_tokens", "value": n} }

func withEdit(edit object, history []object) object {
	return object{"max_tokens": 2000, "messages": history, "context_management": object{"edits": []object{edit}}}
}

func TestClaudeClearsToolResults(t *testing.T) {
	const whole, freed = 100 + 6*1001, 1000 - 16
	for name, test := range map[string]struct {
		settings object
		cleared  int
	}{
		"under the trigger":   {object{"trigger": tokens(whole)}, 0},
		"all but three":       {object{"trigger": tokens(whole - 1)}, 3},
		"all but one":         {object{"trigger": tokens(whole - 1), "keep": object{"type": "tool_uses", "value": 1}}, 5},
		"by the count":        {object{"trigger": object{"type": "tool_uses", "value": 5}}, 3},
		"too little to clear": {object{"trigger": tokens(whole - 1), "clear_at_least": tokens(3*freed + 1)}, 0},
		"an excluded tool":    {object{"trigger": tokens(whole - 1), "exclude_tools": []string{"ls"}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
			request := withEdit(with(test.settings, object{"type": "clear_tool_uses_20250919"}), toolRounds(6))
			left := whole - test.cleared*freed
			c.expect(c.post(messagesPath+"/count_tokens", request), 200, "input_tokens", left, "context_management.original_input_tokens", whole)
			a := c.expect(c.post(messagesPath, request), 200, "usage.input_tokens", left)
			if test.cleared > 0 {
				c.expect(a, 200, "context_management.applied_edits.0.cleared_tool_uses", test.cleared)
			}
		})
	}
}

func TestClaudeCompactsPastItsThreshold(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "claude-opus-4-6", SummaryTokens: 1000}, Options{})
	edit := object{"type": "compact_20260112", "trigger": tokens(50_000)}
	history := toolRounds(50)
	a := c.expect(c.post(messagesPath, withEdit(edit, history)), 200, "content.0.type", "compaction", "content.1.type", "text",
		"usage.iterations.0.type", "compaction", "usage.iterations.0.output_tokens", 1000, "usage.input_tokens", 1000, "usage.output_tokens", 200)
	history = append(history, say("assistant", a.get("content")), user("next", 100))
	c.expect(c.post(messagesPath, withEdit(edit, history)), 200, "content.0.type", "text", "usage.input_tokens", 1000+200+100)
	c.expectStats("sessions", 1, "served", 2, "summarizer_calls", 1, "output_tokens", 1000+2*200)

	edit["pause_after_compaction"] = true
	c.expect(c.post(messagesPath, withEdit(edit, toolRounds(51))), 200, "stop_reason", "compaction", "content.1", nil)
	onDemand := object{"max_tokens": 2000, "compaction": object{"type": "summarize"}, "messages": toolRounds(2)}
	c.expect(c.post(messagesPath, onDemand), 200, "stop_reason", "compaction", "content.0.type", "compaction")
	c.expectStats("served", 2, "summarizer_calls", 3)
}

func TestOpenAICompacts(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "gpt-5", Window: 20_000, SummaryTokens: 1000}, Options{})
	automatic := []object{{"type": "compaction", "compact_threshold": 5000}}
	input := []any{user(1, 3000), scripted(1, 2000), user(2, 1)}
	a := c.expect(c.post(responsesPath, object{"input": input, "context_management": automatic}), 200,
		"output.0.type", "compaction", "output.1.type", "reasoning", "output.2.type", "message", "usage.input_tokens", 1000)
	const reply = 200 - 200/reasoningShare // its reasoning leaves at the next user message
	next := slices.Concat(input, a.output(), []any{user(3, 100)})
	c.expect(c.post(responsesPath, object{"input": next, "context_management": automatic}), 200, "usage.input_tokens", 1000+reply+100)

	compacted := c.expect(c.post(responsesPath+"/compact", object{"input": input}), 200, "output.2.type", "compaction")
	c.expect(c.post(responsesPath, object{"input": append(compacted.output(), user(4, 100))}), 200, "usage.input_tokens", 3001+1000+100)
	c.expect(c.post(responsesPath, object{"input": append(input, object{"type": "compaction_trigger"})}), 200,
		"output.0.type", "compaction", "output.1", nil)
	c.expectStats("served", 3, "summarizer_calls", 3)

	long := []any{user(5, 15_000), scripted(5, 1000), user(6, 5000)}
	c.expect(c.post(responsesPath, object{"input": long}), 400)
	c.expect(c.post(responsesPath, object{"input": long, "truncation": "auto"}), 200, "usage.input_tokens", 6000)
}

func TestAFieldThatIsNotSimulatedIsRefusedByName(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
	for _, test := range []struct {
		path, field string
		value       any
	}{
		{messagesPath, "context_management", object{"edits": []object{{"type": "clear_all_20990101"}}}},
		{messagesPath, "context_management", object{"edits": []object{{"type": "compact_20260112", "trigger": tokens(49_999)}}}},
		{messagesPath, "context_management", object{"edits": []object{{"type": "clear_tool_uses_20250919", "keep_errors": true}}}},
		{messagesPath, "context_management", object{"edits": object{"type": "clear_tool_uses_20250919"}}},
		{messagesPath, "context_management", []object{{"type": "compaction"}}},
		{messagesPath, "compaction", object{"type": "truncate"}},
		{messagesPath, "thread", object{"type": "fork"}},
		{messagesPath, "truncation", "auto"},
		{responsesPath, "context_management", []object{{"type": "compaction"}}},
		{responsesPath, "context_management", object{"edits": []object{}}},
		{responsesPath, "conversation", "conv_1"},
		{responsesPath, "truncation", "middle"},
		{chatPath, "context_management", []object{{"type": "compaction", "compact_threshold": 5000}}},
		{geminiPath + ":generateContent", "cachedContent", "cachedContents/1"},
	} {
		request := object{"max_tokens": 9, "messages": []object{user(1, 9)}, "input": "a", "contents": []object{geminiTurn(1, 9)}}
		request[test.field] = test.value
		if a := c.post(test.path, request); a.Code != 400 || !strings.Contains(a.Body.String(), test.field) {
			t.Errorf("%s with %s %v: %d %.200s", test.path, test.field, test.value, a.Code, a.Body)
		}
	}
}

func TestThinkingIsBoundToItsHistory(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet, Reasoning: "bound"}, Options{})
	thinking := object{"type": "adaptive"}
	send := func(history ...object) answer {
		return c.post(messagesPath, object{"max_tokens": 500, "thinking": thinking, "messages": history})
	}
	reply := say("assistant", c.expect(send(user(1, 1000)), 200, "content.0.type", "thinking").get("content"))
	c.expect(send(user(1, 1000), reply, user(2, 100)), 200, "usage.input_tokens", 1300)
	c.expect(send(user("clipped", 10), reply, user(2, 100)), 400)
	thinking["block_binding"] = object{"prefix_mismatch_behavior": "drop_block"}
	c.expect(send(user("clipped", 10), reply, user(2, 100)), 200,
		"usage.input_tokens", 10+200-200/reasoningShare+100, "input_transformations.0.path", "messages.1.content.0")
	c.expectStats("stale_thinking", 1, "overflows", 0)
}

// with is a copy of an object that has some members set.
func with(o, members object) object {
	o = maps.Clone(o)
	maps.Copy(o, members)
	return o
}
