package api

import (
	"cmp"

	"github.com/ctxbench/ctxbench/internal/content"
)

// readChatMessage reads a message of Chat Completions. One of Messages or Responses is the same, with only a role and content.
func (it *Item) readChatMessage() Message {
	role, _ := RoleOf(it.Role)
	m := Message{Role: role, Answers: content.FirstText(it.ToolCallID), Failed: it.IsError == true, Marker: it.marker}
	if thinking := cmp.Or(text(it.ReasoningContent), text(it.Reasoning)); thinking != "" {
		m.Blocks = []Block{{Type: "thinking", Thinking: thinking}}
	}
	m.Blocks = appendBlocks(m.Blocks, it.Content, 0)
	calls, _ := list(it.ToolCalls)
	for _, value := range calls {
		call := object(value)
		if custom := object(call["custom"]); custom != nil { // a tool that takes free text
			m.Blocks = append(m.Blocks, toolCall(call.Str("id"), custom.Str("name"), custom["input"]))
		} else {
			function := object(call["function"])
			m.Blocks = append(m.Blocks, toolCall(call.Str("id"), function.Str("name"), function["arguments"]))
		}
	}
	if function := object(it.FunctionCall); function != nil { // the older form, which has no id
		m.Blocks = append(m.Blocks, toolCall("", function.Str("name"), function["arguments"]))
	}
	return m
}

func toolCall(id, name string, arguments any) Block {
	return Block{Type: "tool_use", ID: id, Name: name, Input: arguments}
}
