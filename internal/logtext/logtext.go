// Package logtext is the text of one recorded session, for the commands that a user names to read it.
//
// It stays in memory. Nothing of it may reach a trace, a result, a report, an error message or a real agent.
package logtext

import "strings"

// Session is the text of a session.Session.
type Session struct {
	// Prefix is what the log has of the system prompt and the tools, which is often nothing.
	Prefix Message
	// Folder is the working directory that the system prompt names, if the log says.
	Folder string
	// Messages has one for each message of the session. One that stands for history which the log lacks has no parts.
	Messages []Message
}

// Message is the content of one message.
type Message struct {
	Parts []Part
	// Answers is the call that a tool result answers, among the parts of the reply before it. It is nil if the log has none.
	Answers *Part
}

// Part is one block of a message.
type Part struct {
	Kind Kind
	// Text is the text itself, the arguments of a tool call, or an image as base64 or a data URL.
	// Arguments are JSON, or free text for a tool that takes it.
	Text string
	// Tool is the real name of the tool that is called.
	Tool string
}

// Kind says what a part holds.
type Kind uint8

// The kinds of part.
const (
	Text Kind = iota
	// Data is JSON that is sent as text, such as the schemas of tools or a structured result.
	Data
	Reasoning
	ToolCall
	Image
)

// Text joins the message's text and data. It leaves out reasoning, tool calls and images.
func (m *Message) Text() string {
	var texts []string
	for _, part := range m.Parts {
		if part.Kind == Text || part.Kind == Data {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}
