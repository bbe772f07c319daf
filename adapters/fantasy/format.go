package ctxfantasy

import (
	"errors"
	"fmt"
	"slices"

	"charm.land/fantasy"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/estimator"
)

type message = fantasy.Message

// format is the adapters.Format of fantasy's messages.
type format struct{}

var roles = map[fantasy.MessageRole]estimator.Role{
	fantasy.MessageRoleUser: estimator.User, fantasy.MessageRoleAssistant: estimator.Assistant,
	fantasy.MessageRoleTool: estimator.Tool, fantasy.MessageRoleSystem: estimator.System,
}

// split gives each tool result a message of its own. A message's options stand for its last part, so they stay with that.
func split(m message) []message {
	if m.Role != fantasy.MessageRoleTool || len(m.Content) < 2 {
		return []message{m}
	}
	messages := make([]message, len(m.Content))
	for i, part := range m.Content {
		messages[i] = message{Role: m.Role, Content: []fantasy.MessagePart{part}}
	}
	messages[len(messages)-1].ProviderOptions = m.ProviderOptions
	return messages
}

func (format) Read(m message) adapters.Content {
	c := adapters.Content{Role: roles[m.Role]}
	for _, part := range m.Content {
		if text, ok := fantasy.AsMessagePart[fantasy.TextPart](part); ok {
			c.Text = append(c.Text, text.Text)
		} else if reasoning, ok := fantasy.AsMessagePart[fantasy.ReasoningPart](part); ok {
			c.Thinking = append(c.Thinking, reasoning.Text)
		} else if file, ok := fantasy.AsMessagePart[fantasy.FilePart](part); ok {
			c.Media, c.MediaNames = append(c.Media, string(file.Data)), append(c.MediaNames, file.Filename)
		} else if call, ok := fantasy.AsMessagePart[fantasy.ToolCallPart](part); ok {
			c.Calls = append(c.Calls, adapters.ToolCall{ID: call.ToolCallID, Name: call.ToolName, Arguments: call.Input})
		} else if result, ok := fantasy.AsMessagePart[fantasy.ToolResultPart](part); ok {
			readResult(result, &c)
		}
	}
	return c
}

func readResult(result fantasy.ToolResultPart, c *adapters.Content) {
	c.CallID = result.ToolCallID
	if result.ProviderExecuted {
		c.RefersTo = append(c.RefersTo, result.ToolCallID)
	}
	if text, ok := fantasy.AsToolResultOutputType[fantasy.ToolResultOutputContentText](result.Output); ok {
		c.Text = append(c.Text, text.Text)
	} else if failure, ok := fantasy.AsToolResultOutputType[fantasy.ToolResultOutputContentError](result.Output); ok {
		c.Text = append(c.Text, fmt.Sprint(failure.Error))
		c.Failed = true
	} else if media, ok := fantasy.AsToolResultOutputType[fantasy.ToolResultOutputContentMedia](result.Output); ok {
		c.Text = append(c.Text, media.Text)
		c.Media, c.MediaNames = append(c.Media, media.Data), append(c.MediaNames, media.MediaType)
	}
}

func (format) User(text string) message { return fantasy.NewUserMessage(text) }

func (format) Reply(text string) message {
	return message{Role: fantasy.MessageRoleAssistant, Content: []fantasy.MessagePart{fantasy.TextPart{Text: text}}}
}

func (format) Join(first, second message) message {
	second.Content = slices.Concat(first.Content, second.Content)
	return second
}

func (f format) WithText(m message, text string) message {
	var replacement fantasy.MessagePart = fantasy.TextPart{Text: text}
	for _, part := range m.Content {
		result, ok := fantasy.AsMessagePart[fantasy.ToolResultPart](part)
		if !ok {
			continue
		}
		result.Output = fantasy.ToolResultOutputContentText{Text: text}
		if f.Read(m).Failed {
			result.Output = fantasy.ToolResultOutputContentError{Error: errors.New(text)}
		}
		replacement = result
	}
	m.Content = []fantasy.MessagePart{replacement}
	return m
}

func (format) WithArguments(m message, replace func(string) string) message {
	m.Content = slices.Clone(m.Content)
	for i, part := range m.Content {
		if call, ok := fantasy.AsMessagePart[fantasy.ToolCallPart](part); ok && !call.ProviderExecuted {
			call.Input = replace(call.Input)
			m.Content[i] = call
		}
	}
	return m
}

func (format) WithoutThinking(m message) message {
	m.Content = slices.DeleteFunc(slices.Clone(m.Content),
		func(part fantasy.MessagePart) bool { return part.GetType() == fantasy.ContentTypeReasoning })
	return m
}
