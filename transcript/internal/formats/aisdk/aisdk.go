// Package aisdk reads the messages of Vercel's AI SDK, from version 4 on: model messages and UI messages,
// as an array, one to a line, or under the key "messages".
//
// Traps:
//   - A list of model messages opens as one of OpenAI's does. Only its parts or its usage tell it apart.
//   - A UI message of the assistant is a whole turn: a call for each step, with the results inside the parts that called the tools.
//   - The SDK stores no usage. Programs add it, most often the sum over a turn's steps, which is no prompt.
//   - In version 5, the input count of Anthropic's models leaves out what was cached.
package aisdk

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Format reads AI SDK messages.
var Format = &build.Format{
	Name:        "ai-sdk",
	Description: "AI SDK model messages and UI messages",
	Detect:      detect,
	Checked:     true,
	Owns:        func(s input.Shape) bool { return s.Has("role") || s.Has("messages") },
	Read:        read,
}

// record is a message, or a conversation.
type record struct {
	Message
	Messages     []Message `json:"messages"`
	System       any       `json:"system"`
	Instructions any       `json:"instructions"`
}

func detect(s input.Shape) bool {
	if !s.Has("role") && !s.At("messages").Has("role") {
		return false
	}
	// The search spares other lists of messages a second decoding.
	marks := []string{`"parts"`, `"toolCallId"`, `"inputTokens"`, `"promptTokens"`}
	if !slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(s.Raw, []byte(mark)) }) {
		return false
	}
	for r := range s.Elements() {
		if r.Has("messages") {
			r = r.At("messages")
		}
		for element := range r.Elements() {
			var m Message
			_ = fastjson.Unmarshal(element.Raw, &m) // what could be decoded decides
			if m.isSDKs() {
				return true
			}
		}
	}
	return false
}

// isSDKs reports whether no other API would have written the message.
func (m *Message) isSDKs() bool {
	if len(m.Parts) > 0 {
		// The parts of Gemini's API have no type, and those of OpenTelemetry keep their text under "content".
		return m.Parts[0].Str("type") != "" && m.Parts[0]["content"] == nil
	}
	for _, part := range content.Blocks(m.Content) {
		if kind := content.AsObject(part).Str("type"); kind == "tool-call" || kind == "tool-result" {
			return true
		}
	}
	_, isText := m.Content.(string)
	return m.Role == "assistant" && (isText || content.FirstText(m.Content) != "") && m.ToolCalls == nil && m.usage() != nil
}

func read(src *build.Source) error {
	input.ReadLists(src.File, func() *Conversation { return NewConversation(src) }, (*record).addTo)
	return nil
}

// addTo adds a message to a list. A record that is a whole conversation is read apart.
func (r *record) addTo(list *Conversation) {
	if r.Messages == nil {
		list.Add(&r.Message)
		return
	}
	c := NewConversation(list.Src)
	c.Prefix.Content([]any{r.System, r.Instructions})
	for i := range r.Messages {
		m := &r.Messages[i]
		m.Model = cmp.Or(m.model(), r.model())
		c.Add(m)
	}
	c.Finish()
}
