package aisdk

import (
	"cmp"
	"time"

	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Message is a model message, which has Content, or a UI message, which has Parts.
type Message struct {
	Role    string           `json:"role"`
	Content any              `json:"content"`
	Parts   []content.Object `json:"parts"`
	// ToolCalls is set only in OpenAI's messages.
	ToolCalls any `json:"tool_calls"`

	// Programs put these beside the message's own fields, or in its metadata.
	Metadata  any `json:"metadata"`
	Usage     any `json:"usage"`
	Model     any `json:"model"`
	CreatedAt any `json:"createdAt"`
}

func (m *Message) model() string {
	metadata := content.AsObject(m.Metadata)
	return cmp.Or(content.FirstText(m.Model), content.AsObject(m.Model).Str("modelId", "id"), metadata.Str("model", "modelId"))
}

func (m *Message) time() time.Time {
	return cmp.Or(input.AnyTime(m.CreatedAt), input.AnyTime(content.AsObject(m.Metadata)["createdAt"]))
}

// usage is nil if the message has no count of its input.
func (m *Message) usage() content.Object {
	metadata := content.AsObject(m.Metadata)
	for _, u := range []content.Object{metadata.Child("totalUsage"), metadata.Child("usage"), content.AsObject(m.Usage), metadata} {
		if u["inputTokens"] != nil || u["promptTokens"] != nil {
			return u
		}
	}
	return nil
}

// call is the message's last request. It also reports whether the usage says what was cached.
func (m *Message) call() (c build.Call, knowsCache bool) {
	u := m.usage()
	count := func(values ...any) int {
		most := 0.0
		for _, value := range values {
			most = max(most, input.AnyNumber(value))
		}
		return input.Count(most).Int()
	}
	in, out := u.Child("inputTokenDetails"), u.Child("outputTokenDetails")
	c.Usage = api.WholePrompt(session.Usage{
		Prompt:     count(u["inputTokens"], u["promptTokens"]),
		CacheRead:  count(in["cacheReadTokens"], u["cachedInputTokens"]),
		CacheWrite: count(in["cacheWriteTokens"]),
		Output:     count(u["outputTokens"], u["completionTokens"]),
	})
	c.Reasoning = count(out["reasoningTokens"], u["reasoningTokens"])
	return c, in["cacheReadTokens"] != nil || u["cachedInputTokens"] != nil
}
