package serve

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
)

const responsesPath = "/v1/responses"

// events decodes a stream.
func (a answer) events() (events []answer) {
	for event := range strings.SplitSeq(strings.TrimSpace(a.Body.String()), "\n\n") {
		_, data, _ := strings.Cut(event, "data: ")
		next := answer{ResponseRecorder: a.ResponseRecorder}
		_ = json.Unmarshal([]byte(data), &next.body) // [DONE] is not JSON
		events = append(events, next)
	}
	return events
}

func (a answer) output() []any { return content.Blocks(a.get("output")) }

func TestResponsesUsageAndBill(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "gpt-4o"}, Options{})
	first := c.expect(c.post(responsesPath, object{"instructions": text("s", 1000), "input": text(1, 1000)}), 200,
		"status", "completed", "usage.input_tokens", 2000, "usage.output_tokens", 200)
	input := slices.Concat([]any{user(1, 1000)}, first.output(), []any{user(2, 300)})
	c.expect(c.post(responsesPath, object{"instructions": text("s", 1000), "input": input}), 200,
		"usage.input_tokens", 2500, "usage.input_tokens_details.cached_tokens", 2000/128*128)
	c.expectStats("sessions", 1, "breaks", 0, "cost_usd", (2580*2.5+1920*1.25+400*10)/1e6)
}

func TestStoredRepliesStandForTheirHistory(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
	first := c.post(responsesPath, object{"input": text(1, 1000)})
	c.expect(c.post(responsesPath, object{"previous_response_id": first.get("id"), "input": text(2, 300)}), 200, "usage.input_tokens", 1500)
	reference := object{"type": "item_reference", "id": first.get("output.0.id")}
	c.expect(c.post(responsesPath, object{"input": []any{user(1, 1000), reference, user(2, 300)}}), 200, "usage.input_tokens", 1500)
	c.expect(c.post(responsesPath, object{"previous_response_id": "resp_1", "input": "a"}), 400, "error.code", "previous_response_not_found")

	opened := c.post(messagesPath, object{
		"max_tokens": 500, "system": text("s", 100), "thread": object{"type": "create"}, "messages": []object{user(3, 1000)},
	})
	thread := object{"type": "continue", "previous_message_id": opened.get("id")}
	c.expect(c.post(messagesPath, object{"max_tokens": 500, "thread": thread, "messages": []object{user(4, 1)}}), 200,
		"usage.input_tokens", 100+1000+200+1)
}

func TestResponsesStream(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "gpt-5.4", Window: 2000}, Options{ReplyTokens: 50, ToolRounds: 1}) // it reasons only if asked
	tools := object{"type": "additional_tools", "tools": []any{
		object{"type": "namespace", "name": "files", "tools": []any{object{"type": "custom", "name": "patch"}}},
	}}
	events := c.post(responsesPath, object{"stream": true, "input": []any{tools, user(1, 10)}}).events()
	streamed := ""
	var done []answer
	for i, event := range events {
		c.expect(event, 200, "sequence_number", i)
		switch event.get("type") {
		case "response.output_text.delta":
			streamed += event.get("delta").(string)
		case "response.output_item.done":
			done = append(done, event)
		}
	}
	c.expect(events[0], 200, "type", "response.created")
	c.expect(events[len(events)-1], 200, "type", "response.completed", "response.usage.output_tokens", 50)
	c.expect(done[0], 200, "item.content.0.text", streamed)
	c.expect(done[1], 200, "item.type", "custom_tool_call", "item.name", "patch", "item.namespace", "files")

	events = c.post(responsesPath, object{"stream": true, "input": text(2, 2001)}).events()
	c.expect(events[len(events)-1], 200, "type", "response.failed", "response.error.code", "context_length_exceeded")
	plain := c.expect(c.post(responsesPath, object{"input": text(3, 2001)}), 400, "error.code", "context_length_exceeded")
	if _, ok := policies.ParseOverflow(plain.Code, plain.Body.Bytes()); !ok {
		t.Errorf("not an overflow: %s", plain.Body)
	}
}

func TestResponsesPairCallsWithOutputs(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "gpt-5"}, Options{})
	call := object{"type": "function_call", "call_id": "a", "name": "ls", "arguments": "{}"}
	output := object{"type": "function_call_output", "call_id": "a", "output": text(2, 500)}
	c.expect(c.post(responsesPath, object{"input": []any{user(1, 10), call, output}}), 200, "usage.input_tokens", 10+1+500)
	c.expect(c.post(responsesPath, object{"input": []any{user(1, 10), call, user(2, 10)}}), 400)
	c.expect(c.post(responsesPath, object{"input": []any{user(1, 10), output}}), 400)
	c.expectStats("unpaired", 2, "overflows", 0)
}
