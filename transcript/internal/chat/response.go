// Package chat adds the messages, responses and usage of the providers' APIs to a session. Package api reads their JSON.
package chat

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"

	"github.com/ctxbench/ctxbench/internal/catalog"
)

// Response is the body of a response from any of those APIs.
type Response struct {
	ID        string     `json:"id"`
	Model     string     `json:"model"`
	Created   any        `json:"created"`
	CreatedAt any        `json:"created_at"`
	Usage     *api.Usage `json:"usage"`
	Choices   []struct {
		Message *api.Item `json:"message"`
	} `json:"choices"`
	Content     any        `json:"content"`
	Output      []api.Item `json:"output"`
	Error       any        `json:"error"`
	Object      string     `json:"object"`
	ServiceTier string     `json:"service_tier"`
	Notes
	// Body holds the response where the log has its HTTP status and headers too.
	Body *Response `json:"body"`
}

// LoggedResponse decodes a response, where a log may have put a description of one.
type LoggedResponse struct{ *Response }

// UnmarshalJSON takes anything but an object for no response.
func (r *LoggedResponse) UnmarshalJSON(data []byte) error {
	if len(data) == 0 || data[0] != '{' {
		return nil
	}
	r.Response = &Response{}
	err := fastjson.Unmarshal(data, r.Response)
	r.Response = cmp.Or(r.Body, r.Response)
	return err
}

// Call is the call that had this response, which may be nil.
func (r *Response) Call() build.Call {
	if r == nil {
		return build.Call{}
	}
	c := Call(r.Usage)
	c.ID = r.ID
	c.Model = r.Model
	c.At = cmp.Or(input.AnyTime(r.Created), input.AnyTime(r.CreatedAt))
	c.Usage.Service = catalog.Service(c.Usage.Service, r.ServiceTier)
	c.Summed = c.Summed || slices.ContainsFunc(r.Output, func(item api.Item) bool {
		return item.Type == "web_search_call" || item.Type == "file_search_call"
	})
	for _, item := range r.Output {
		if item.Type == "web_search_call" {
			c.Searches++
		}
	}
	r.AddTo(&c)
	return c
}

// KnowsCache reports whether the response, which may be nil, says what was read from the cache.
func (r *Response) KnowsCache() bool { return r != nil && r.Usage.KnowsCache() }

// Reply is nil if the response, which may be nil, holds no message.
func (r *Response) Reply() *api.Message {
	var items []api.Item
	switch {
	case r == nil:
	case len(r.Choices) > 0:
		if item := r.Choices[0].Message; item != nil {
			item.Role = "assistant"
			items = []api.Item{*item}
		}
	case r.Content != nil:
		items = []api.Item{{Role: "assistant", Content: r.Content}}
	default:
		items = r.Output
	}
	messages := api.ReadInput(items)
	if len(messages) == 0 {
		return nil
	}
	// The output of a compaction opens with the messages that it kept, so the reply is the last.
	return &api.Message{Role: estimator.Assistant, Blocks: messages[len(messages)-1].Blocks}
}

// AddReply adds the response's message, or an empty reply if it has none. The response may be nil.
func (r *Response) AddReply(b *build.Builder) *build.Entry {
	return AddMessage(b, cmp.Or(r.Reply(), &api.Message{Role: estimator.Assistant}))
}
