// Package messagelist reads plain lists of chat messages, tau-bench's runs among them. Each reply is a call.
//
// Its traps:
//   - Ids of tool calls may repeat within a list, so a result answers only the reply before it.
//   - Usage that stands only on the last reply of each turn may be the sum of the turn.
//   - Many programs keep messages with a role and a content. A list whose text or usage is elsewhere is refused.
package messagelist

import (
	"cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads lists of messages.
var Format = &build.Format{
	Name:     "openai-chat",
	Traits:   session.Traits{UsageOptional: true},
	Detect:   detect,
	Read:     read,
	Fallback: true,
	Owns:     owns,
	Checked:  true,
}

// record is a message, or a conversation: a request body or a tau-bench run.
type record struct {
	chat.Message
	Messages []chat.Message `json:"messages"`
	Traj     []chat.Message `json:"traj"`
	Tools    any            `json:"tools"`
}

func detect(s input.Shape) bool {
	return chat.IsMessage(s) || chat.IsMessage(s.At("messages")) || chat.IsMessage(s.At("traj"))
}

func owns(s input.Shape) bool { return s.Has("role") || s.Has("type") && !s.Has("timestamp") }

func read(src *build.Source) error {
	// lines takes the messages of a file that has one on each line.
	lines := newConversation(src)
	for r := range input.Records[input.OneOrMany[record]](src.File) {
		loose := lines
		if r.IsList {
			loose = newConversation(src)
		}
		for i := range r.Items {
			item := &r.Items[i]
			if item.Messages == nil && item.Traj == nil {
				loose.add(&item.Message)
				continue
			}
			c := newConversation(src)
			c.model = item.Model
			c.Prefix.Data(item.Tools)
			if item.Messages == nil {
				item.Messages = item.Traj
			}
			for i := range item.Messages {
				c.add(&item.Messages[i])
			}
			c.Finish()
		}
		if r.IsList {
			loose.Finish()
		}
	}
	lines.Finish()
	return nil
}

// conversation takes chat messages, of which each from the assistant is a call.
type conversation struct {
	*build.Builder
	model string
	// itemReply is a reply that is made of Responses items, while it is the tip.
	itemReply *build.Entry
}

func newConversation(src *build.Source) *conversation {
	c := &conversation{Builder: src.NewBuilder("")}
	c.CacheUnknown = true
	return c
}

func (c *conversation) add(m *chat.Message) {
	m.Role = chat.Role(m.Role)
	switch {
	case m.Role == "assistant" && c.Tip != nil && c.Tip == c.itemReply:
		c.Tip.Content(m.Content)
	case m.Role == "" && (m.Type == "function_call" || m.Type == "reasoning"):
		if c.Tip == nil || c.Tip.Call == nil {
			c.Reply(build.Call{Model: c.model})
		}
		c.itemReply = c.Tip
		if m.Type == "function_call" {
			c.Tip.ToolCallWithID(m.CallID, content.FirstText(m.Name), m.Arguments)
		}
	case m.Role == "" && m.Type == "function_call_output":
		c.Message(estimator.Tool).Answers(m.CallID, false).Content(m.Output)
	default:
		if e := chat.Add(c.Builder, m); m.Role == "assistant" {
			c.replied(e, m)
		}
	}
}

func (c *conversation) replied(e *build.Entry, m *chat.Message) {
	request := m.Usage.Call()
	stamp, _ := m.Timestamp.(string)
	request.Model = cmp.Or(m.Model, c.model)
	request.At = input.ParseTime(stamp)
	e.SetCall(request)
	c.CacheUnknown = c.CacheUnknown && m.Usage.Cached() == nil
}
