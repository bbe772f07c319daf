package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
)

// format is the adapters.Format of JSON messages. Each is edited by the API that it came from, so one conversation can use two APIs.
type format struct{}

// Read works on a copy. What it returns is kept, and would otherwise keep the whole request in memory.
//
// A saved conversation holds a hash of each message's Content. A change to what is returned
// for a message therefore makes that message look edited to a conversation that was saved before.
func (format) Read(m Message) adapters.Content {
	c := adapters.Content{Role: roleOf(gjson.Parse(m.parts[0]))}
	for _, part := range m.parts {
		item := api.ItemOf(api.Raw(strings.Clone(part)))
		for _, message := range item.Messages() {
			if message.Role == estimator.Tool {
				c.Role, c.CallID, c.Failed = estimator.Tool, message.Answers, message.Failed
			}
			addBlocks(&c, message.Blocks)
		}
	}
	return c
}

func addBlocks(c *adapters.Content, blocks []api.Block) {
	for _, b := range blocks {
		switch kind := b.Kind(); {
		case b.Nested() != nil:
			addBlocks(c, api.Blocks(b.Nested()))
		case kind == api.Text:
			c.Text = append(c.Text, b.Payload())
		case kind == api.Reasoning && b.Type == "reasoning":
			// The text of OpenAI's item is only a summary, and usage shows its real size. Its id stands for it.
			c.Thinking = append(c.Thinking, cmp.Or(gjson.Get(api.AsText(b.Origin), "id").Str, b.Payload()))
		case kind == api.Reasoning:
			c.Thinking = append(c.Thinking, b.Payload())
		case kind == api.Image, kind == api.File:
			c.Media = append(c.Media, api.Unmarked(b.Origin))
		case kind == api.ToolCall, kind == api.ServerCall:
			c.Calls = append(c.Calls, adapters.ToolCall{ID: b.ID, Name: b.Name, Arguments: api.AsText(b.Input)})
		default: // such as the results of a provider's own search, which the model reads too
			c.Text = append(c.Text, api.Unmarked(b.Origin))
		}
	}
}

func (format) Equal(a, b Message) bool { return a.api == b.api && slices.Equal(a.parts, b.parts) }

// User is a message that every API accepts as it is.
func (format) User(text string) Message {
	return Message{Chat, []string{set(`{"role":"user"}`, "content", text)}}
}

func (format) WithText(m Message, text string) Message {
	return Message{m.api, m.api.withText(m.parts, text)}
}

func (format) WithArguments(m Message, replace func(string) string) Message {
	return Message{m.api, m.api.withArguments(m.parts, replace)}
}

func (format) WithoutThinking(m Message) Message {
	return Message{m.api, m.api.withoutThinking(m.parts)}
}

// roleOf looks for the type only if there is no role, since that may scan the whole item.
func roleOf(item gjson.Result) estimator.Role {
	if role := item.Get("role").Str; role != "" {
		return api.ItemRole(role, "")
	}
	return api.ItemRole("", item.Get("type").Str)
}

// textOf lists the texts of a system prompt.
func textOf(prompt gjson.Result) []string {
	var c adapters.Content
	addBlocks(&c, api.Blocks(api.ValueOf(prompt)))
	return c.Text
}

// instructions returns the system and developer messages that open a list. They are part of the fixed prefix.
func instructions(items []gjson.Result) (parts, text []string) {
	for _, item := range items {
		if role, _ := api.RoleOf(item.Get("role").Str); role != estimator.System {
			break
		}
		parts = append(parts, item.Raw)
		text = append(text, textOf(item.Get("content"))...)
	}
	return parts, text
}

// afterInstructions lists the messages to send, after the request's instructions unless it is to be bare.
func afterInstructions(body requestBody, send adapters.Send[Message]) []string {
	var opening []string
	if !send.Bare {
		opening, _ = instructions(body.items)
	}
	return append(opening, partsOf(send.Messages)...)
}
