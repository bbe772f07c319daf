package chat

import (
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// IsMessage reports whether a record looks like a message.
func IsMessage(s input.Shape) bool {
	_, known := api.RoleOf(s.Str("role"))
	return known && (s.Has("content") || s.Has("tool_calls"))
}

// hasKnownRole reports an item to the source if it has none.
func hasKnownRole(src *build.Source, item *api.Item) bool {
	_, known := api.RoleOf(item.Role)
	if strings.TrimSpace(item.Role) == "" {
		src.Unknown(item.Type)
	} else if !known {
		src.Bad("a message has a role that is not system, developer, user, assistant or tool")
	}
	return known
}

// Read reads the messages of a request to Messages or Chat Completions.
func Read(src *build.Source, items []api.Item) []api.Message {
	messages := make([]api.Message, 0, len(items))
	for i := range items {
		if hasKnownRole(src, &items[i]) {
			messages = append(messages, items[i].Messages()...)
		}
	}
	return messages
}

// ReadInput reads the input of a request to the Responses API, in which an item may have a type in place of a role.
func ReadInput(src *build.Source, items []api.Item) []api.Message {
	return api.ReadInput(slices.DeleteFunc(slices.Clone(items), func(item api.Item) bool {
		return (item.Role != "" || item.Type == "") && !hasKnownRole(src, &item)
	}))
}

// Add adds a chat message as history. It returns the last entry that this made, or nil if there is none.
func Add(b *build.Builder, item *api.Item) (e *build.Entry) {
	if hasKnownRole(b.Src, item) {
		for _, m := range item.Messages() {
			e = AddMessage(b, &m)
		}
	}
	return e
}

// AddMessage adds a message as history, and returns its entry, which is the prefix for opening instructions. SetCall makes it a reply.
func AddMessage(b *build.Builder, m *api.Message) *build.Entry {
	e := b.Prefix
	if m.Role != estimator.System || len(b.Entries) > 0 {
		e = b.Message(m.Role)
	}
	if m.Role == estimator.Tool {
		e.Answers(m.Answers, m.Failed)
	}
	for i := range m.Blocks {
		e.Block(&m.Blocks[i])
	}
	return e
}

// AddObserved adds a message of an agent that has one task, and no user after that.
// Without function calling, the output of a command comes in the user's role.
func AddObserved(b *build.Builder, item *api.Item) {
	afterReply := b.Tip != nil && b.Tip.Role == estimator.Assistant
	if e := Add(b, item); e != nil && e.Role == estimator.User && afterReply {
		e.Role = estimator.Tool
	}
}
