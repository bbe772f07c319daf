package ctxeino

import (
	"encoding/json"
	"slices"

	"github.com/cloudwego/eino/schema"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/estimator"
)

type message = *schema.Message

// format is the adapters.Format of eino's messages.
type format struct{}

var roles = map[schema.RoleType]estimator.Role{
	schema.User: estimator.User, schema.Assistant: estimator.Assistant, schema.Tool: estimator.Tool, schema.System: estimator.System,
}

// thinkingKeys are where eino's models keep a reply's thinking and its signature, to send them back.
var thinkingKeys = []string{"_eino_claude_thinking", "_eino_claude_thinking_signature", "reasoning-content"}

func (format) Read(m message) adapters.Content {
	c := adapters.Content{Role: roles[m.Role], CallID: m.ToolCallID}
	add := func(kind schema.ChatMessagePartType, text string, part any) {
		switch kind {
		case schema.ChatMessagePartTypeText:
			c.Text = append(c.Text, text)
		case schema.ChatMessagePartTypeReasoning: // ReasoningContent has it too
		case schema.ChatMessagePartTypeToolSearchResult:
			c.Text, c.Configures = append(c.Text, jsonOf(part)), true
		default:
			c.Media, c.MediaNames = append(c.Media, jsonOf(part)), append(c.MediaNames, nameOf(part))
		}
	}
	for _, part := range m.UserInputMultiContent {
		add(part.Type, part.Text, part)
	}
	for _, part := range m.AssistantGenMultiContent {
		add(part.Type, part.Text, part)
	}
	for _, part := range m.MultiContent { // deprecated, but models still send it
		add(part.Type, part.Text, part)
	}
	if m.Content != "" && !slices.Contains(c.Text, m.Content) {
		c.Text = append(c.Text, m.Content)
	}
	if m.ReasoningContent != "" {
		c.Thinking = []string{m.ReasoningContent}
	}
	for _, call := range m.ToolCalls {
		c.Calls = append(c.Calls, adapters.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return c
}

func (format) User(text string) message { return schema.UserMessage(text) }

func (format) Reply(text string) message { return schema.AssistantMessage(text, nil) }

func (format) Join(first, second message) message {
	joined := *second
	if len(first.UserInputMultiContent)+len(second.UserInputMultiContent)+len(first.MultiContent)+len(second.MultiContent) == 0 {
		joined.Content = first.Content + "\n\n" + second.Content
		return &joined
	}
	// A model takes content in only one of its three forms.
	joined.Content, joined.MultiContent, joined.UserInputMultiContent = "", nil, nil
	older := len(first.MultiContent)+len(second.MultiContent) > 0
	for _, m := range []message{first, second} {
		switch {
		case len(m.MultiContent)+len(m.UserInputMultiContent) > 0:
			joined.MultiContent = append(joined.MultiContent, m.MultiContent...)
			joined.UserInputMultiContent = append(joined.UserInputMultiContent, m.UserInputMultiContent...)
		case older:
			joined.MultiContent = append(joined.MultiContent, schema.ChatMessagePart{Type: schema.ChatMessagePartTypeText, Text: m.Content}) //nolint:staticcheck // the other message has this form
		default:
			joined.UserInputMultiContent = append(joined.UserInputMultiContent, schema.MessageInputPart{Type: schema.ChatMessagePartTypeText, Text: m.Content})
		}
	}
	return &joined
}

func (format) WithText(m message, text string) message {
	return &schema.Message{Role: m.Role, Content: text, Name: m.Name, ToolCallID: m.ToolCallID, ToolName: m.ToolName, Extra: m.Extra}
}

func (format) WithArguments(m message, replace func(string) string) message {
	edited := *m
	edited.ToolCalls = slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		edited.ToolCalls[i].Function.Arguments = replace(call.Function.Arguments)
	}
	return &edited
}

func (format) WithoutThinking(m message) message {
	edited := *m
	edited.ReasoningContent = ""
	edited.AssistantGenMultiContent = slices.DeleteFunc(slices.Clone(m.AssistantGenMultiContent),
		func(part schema.MessageOutputPart) bool { return part.Type == schema.ChatMessagePartTypeReasoning })
	edited.Extra = map[string]any{}
	for key, value := range m.Extra {
		if !slices.Contains(thinkingKeys, key) {
			edited.Extra[key] = value
		}
	}
	return &edited
}

func nameOf(part any) string {
	if input, ok := part.(schema.MessageInputPart); ok && input.File != nil {
		return input.File.Name
	}
	return ""
}

// jsonOf is only for measuring a value and telling it from others, so one that JSON cannot hold may be empty.
func jsonOf(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
