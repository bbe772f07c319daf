package api

import (
	"cmp"

	"github.com/ctxbench/ctxbench/internal/content"
)

// chatCall is a tool call of Chat Completions. Request logs repeat every call many times, and a struct decodes faster than a map.
type chatCall struct {
	ID       any `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments any    `json:"arguments"`
	} `json:"function"`
	// Custom is set in place of Function for a tool that takes free text.
	Custom any `json:"custom"`
}

func chatCallsOf(value any) []chatCall {
	elements, _ := list(value)
	calls := make([]chatCall, len(elements))
	for i, element := range elements {
		o := object(element)
		function := object(o["function"])
		calls[i].ID, calls[i].Custom = o["id"], o["custom"]
		calls[i].Function.Name, calls[i].Function.Arguments = function.Str("name"), function["arguments"]
	}
	return calls
}

// readChatMessage reads a message of Chat Completions. One of Messages or Responses is the same, with only a role and content.
func (it *Item) readChatMessage() Message {
	role, _ := RoleOf(it.Role)
	m := Message{Role: role, Answers: content.FirstText(it.ToolCallID), Failed: it.IsError == true, Marker: it.marker}
	m.Blocks = make([]Block, 0, 1+len(it.ToolCalls))
	if thinking := cmp.Or(text(it.ReasoningContent), text(it.Reasoning)); thinking != "" {
		m.Blocks = append(m.Blocks, Block{Type: "thinking", Thinking: thinking})
	}
	m.Blocks = appendBlocks(m.Blocks, it.Content, 0)
	for _, call := range it.ToolCalls {
		name, arguments := call.Function.Name, call.Function.Arguments
		if custom := object(call.Custom); custom != nil {
			name, arguments = custom.Str("name"), custom["input"]
		}
		m.Blocks = append(m.Blocks, toolCall(content.FirstText(call.ID), name, arguments))
	}
	if function := object(it.FunctionCall); function != nil { // the older form, which has no id
		m.Blocks = append(m.Blocks, toolCall("", function.Str("name"), function["arguments"]))
	}
	return m
}

func toolCall(id, name string, arguments any) Block {
	return Block{Type: "tool_use", ID: id, Name: name, Input: arguments}
}
