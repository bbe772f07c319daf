package api

import (
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
)

// ItemRole says who made an item of the Responses API, from its role and its type.
// An item with no role is the model's, unless it is a result or changes the conversation's settings.
func ItemRole(role, itemType string) estimator.Role {
	switch {
	case role != "":
		known, _ := RoleOf(role)
		return known
	case strings.HasSuffix(itemType, "_output"), itemType == "mcp_approval_response":
		return estimator.Tool
	case itemType == "additional_tools", itemType == "configuration_update", itemType == "compaction_trigger":
		return estimator.System
	}
	return estimator.Assistant
}

// ReadInput reads a list of items of the Responses API. Each run of the model's items is one reply.
func ReadInput(items []Item) (messages []Message) {
	for i := range items {
		for _, m := range items[i].Messages() {
			if last := len(messages) - 1; last >= 0 && m.Role == estimator.Assistant && messages[last].Role == m.Role {
				messages[last].Blocks = append(messages[last].Blocks, m.Blocks...)
			} else {
				m.Index = i
				messages = append(messages, m)
			}
		}
	}
	return messages
}

// readResponsesItem reads an item that has no role.
func (it *Item) readResponsesItem() []Message {
	m := Message{Role: ItemRole("", it.Type)}
	b := Block{Type: it.Type}
	switch {
	case m.Role == estimator.Tool && (it.Output != nil || it.CallID != "" && it.Tools == nil):
		m.Answers, m.Blocks = it.CallID, Blocks(it.Output)
		return []Message{m}
	case m.Role != estimator.Assistant && it.Tools != nil: // tools that were added, or that a search found
		m.Answers, b = it.CallID, Block{Type: "text", Text: AsText(it.Tools)}
	case m.Role == estimator.System: // a setting, which the model does not read
		return nil
	case it.Type == "reasoning":
		b.Signature = text(it.Encrypted)
		for _, part := range Blocks([]any{it.Summary, it.Content}) {
			b.Thinking += part.Text
		}
	case it.Type == "compaction":
		b.Text = text(it.Encrypted)
	case it.Type == "function_call":
		b = toolCall(it.CallID, text(it.Name), it.Arguments)
	case it.Type == "custom_tool_call":
		b = toolCall(it.CallID, text(it.Name), it.Input)
	case strings.HasSuffix(it.Type, "_call") && it.CallID != "": // a built-in tool that the client runs, such as a shell
		b = toolCall(it.CallID, it.Type, AsText(it.Action)+AsText(it.Arguments))
		if b.Input == "" {
			b.Input = it.origin
		}
	}
	b.Origin = it.origin
	m.Blocks = []Block{b}
	return []Message{m}
}
