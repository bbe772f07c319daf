// Package messagelist reads plain lists of chat messages, tau-bench's runs among them. Each reply is a call.
//
// Its traps:
//   - Ids of tool calls may repeat within a list, so a result answers only the reply before it.
//   - Usage that stands only on the last reply of each turn may be the sum of the turn.
//   - Many programs keep messages with a role and a content. A list whose text or usage is elsewhere is refused.
package messagelist

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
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

// message has what people who log messages add to them, and the APIs do not have.
type message struct {
	api.Item
	Model     string     `json:"model"`
	Usage     *api.Usage `json:"usage"`
	Timestamp any        `json:"timestamp"`
}

// record is a message, or a conversation: a request body or a tau-bench run.
type record struct {
	message
	Messages []message `json:"messages"`
	Traj     []message `json:"traj"`
}

func detect(s input.Shape) bool {
	return chat.IsMessage(s) || chat.IsMessage(s.At("messages")) || chat.IsMessage(s.At("traj"))
}

func owns(s input.Shape) bool { return s.Has("role") || s.Has("type") && !s.Has("timestamp") }

func read(src *build.Source) error {
	input.ReadLists(src.File, func() *conversation { return newConversation(src) }, (*record).addTo)
	return nil
}

// addTo adds a message to a list. A record that is a whole conversation is read apart.
func (r *record) addTo(list *conversation) {
	if r.Messages == nil {
		r.Messages = r.Traj
	}
	if r.Messages == nil {
		list.add(&r.message)
		return
	}
	c := newConversation(list.Src)
	c.model = r.Model
	c.Prefix.Data(r.Tools)
	for i := range r.Messages {
		c.add(&r.Messages[i])
	}
	c.Finish()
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

func (c *conversation) add(m *message) {
	role, _ := api.RoleOf(m.Role)
	switch {
	case role == estimator.Assistant && c.Tip != nil && c.Tip == c.itemReply:
		c.Tip.Content(m.Content)
	case m.Role == "" && slices.Contains([]string{"function_call", "custom_tool_call", "reasoning"}, m.Type):
		if c.Tip == nil || c.Tip.Call == nil {
			c.Reply(build.Call{Model: c.model})
		}
		c.itemReply = c.Tip
		c.Tip.Block(&m.Messages()[0].Blocks[0])
	case m.Role == "" && (m.Type == "function_call_output" || m.Type == "custom_tool_call_output"):
		chat.AddMessage(c.Builder, &m.Messages()[0])
	default:
		if e := chat.Add(c.Builder, &m.Item); role == estimator.Assistant {
			c.replied(e, m)
		}
	}
}

func (c *conversation) replied(e *build.Entry, m *message) {
	request := chat.Call(m.Usage)
	stamp, _ := m.Timestamp.(string)
	request.Model = cmp.Or(m.Model, c.model)
	request.At = input.ParseTime(stamp)
	e.SetCall(request)
	c.CacheUnknown = c.CacheUnknown && !m.Usage.KnowsCache()
}
