package api

import (
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
)

// Message is a message as a policy sees it, whatever its API. A whole reply is one, and so is each tool result.
type Message struct {
	Role   estimator.Role
	Blocks []Block
	// Answers is the id of the call that a tool result answers, and Failed marks it as an error.
	// Tool is the name of the tool, which only Gemini repeats in a result.
	Answers, Tool string
	Failed        bool
	// Marker is the cache marker on the message itself. Its blocks may have their own.
	Marker Marker
	// Index is the place, in the request's list, of the first item that the message was read from.
	Index int
}

// Has reports whether the message holds a block of a kind.
func (m *Message) Has(kind Kind) bool {
	return slices.ContainsFunc(m.Blocks, func(b Block) bool { return b.Kind() == kind })
}

// Item is one element of a request's list: a message of any API, or an item of the Responses API.
// A log's reader decodes straight into it. [ItemOf] makes one of a JSON value.
type Item struct {
	Role    string `json:"role"`
	Content any    `json:"content"`

	// These are of Chat Completions. Servers differ in what they call a reply's reasoning.
	ReasoningContent any        `json:"reasoning_content"`
	Reasoning        any        `json:"reasoning"`
	ToolCalls        []chatCall `json:"tool_calls"`
	FunctionCall     any        `json:"function_call"`
	ToolCallID       any        `json:"tool_call_id"`
	IsError          any        `json:"is_error"`

	// An item of the Responses API that is not a message has a type, and no role.
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Name      any    `json:"name"`
	Arguments any    `json:"arguments"`
	Input     any    `json:"input"`
	Action    any    `json:"action"`
	Output    any    `json:"output"`
	Tools     any    `json:"tools"`
	Summary   any    `json:"summary"`
	Encrypted any    `json:"encrypted_content"`

	origin any
	marker Marker
}

// ItemOf reads a JSON object that is an item of Messages, Chat Completions or Responses. For Gemini, see [Turn].
func ItemOf(value any) Item {
	o := object(value)
	return Item{
		Role: o.Str("role"), Content: o["content"], ReasoningContent: o["reasoning_content"], Reasoning: o["reasoning"],
		ToolCalls: chatCallsOf(o["tool_calls"]), FunctionCall: o["function_call"], ToolCallID: o["tool_call_id"], IsError: o["is_error"],
		Type: o.Str("type"), CallID: o.Str("call_id"), Name: o["name"], Arguments: o["arguments"], Input: o["input"],
		Action: o["action"], Output: o["output"], Tools: o["tools"], Summary: o["summary"], Encrypted: o["encrypted_content"],
		origin: value, marker: MarkerOf(o),
	}
}

// RoleOf reads the name of a role, as the APIs and the programs that log them spell it. It reports whether the name is known.
func RoleOf(name string) (estimator.Role, bool) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "system", "developer":
		return estimator.System, true
	case "user", "human":
		return estimator.User, true
	case "assistant", "ai":
		return estimator.Assistant, true
	case "tool", "function":
		return estimator.Tool, true
	}
	return estimator.User, false
}

// Messages reads the item. It gives one message, except that a user's gives one for each tool result in it,
// and an item that holds nothing for the model gives none.
func (it *Item) Messages() []Message {
	if it.Role == "" {
		return it.readResponsesItem()
	}
	m := it.readChatMessage()
	if m.Role == estimator.User && it.Content != nil {
		return splitResults(m)
	}
	return []Message{m}
}

// splitResults gives each tool result in a user's message a message of its own. The order of the blocks is kept.
func splitResults(user Message) (messages []Message) {
	for _, b := range user.Blocks {
		last := len(messages) - 1
		switch {
		case b.Kind() == ToolResult:
			messages = append(messages, Message{
				Role: estimator.Tool, Blocks: Blocks(b.Content), Answers: b.ToolUseID, Tool: b.Name, Failed: b.IsError, Marker: b.Marker,
			})
		case last >= 0 && messages[last].Role == estimator.User:
			messages[last].Blocks = append(messages[last].Blocks, b)
		default:
			messages = append(messages, Message{Role: estimator.User, Blocks: []Block{b}})
		}
	}
	if last := len(messages) - 1; last >= 0 && user.Marker.Set {
		messages[last].Marker = user.Marker
	}
	return messages
}

func text(value any) string {
	s, _ := value.(string)
	return s
}
