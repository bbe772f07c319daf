// Package requestlog reads logged requests to Anthropic's and OpenAI's APIs, with or without their responses.
//
// Its traps:
//   - Nothing says which conversation a request belongs to. Package chain works that out from the messages.
//   - A request that continues a response or a thread by its id holds only the new messages.
//   - With a summary or an advisor inside a call, the usage at the top is not the bill. The iterations are.
//   - A request for no output only warms the cache, and one for a summary is no call of the conversation.
//   - Gateways report Anthropic's usage with the cache inside the prompt, beside it, or half of each.
package requestlog

import (
	"cmp"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chain"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"

	"github.com/ctxbench/ctxbench/internal/content"
)

// Anthropic reads Anthropic Messages request bodies.
var Anthropic = &build.Format{
	Name:        "anthropic-messages",
	Description: "Anthropic Messages request bodies",
	Traits:      session.Traits{UsageOptional: true},
	Detect:      isAnthropicRequest,
	Owns:        isRequest,
	Checked:     true,
	Read:        read,
	Join:        join,
}

// OpenAI reads logged requests to Chat Completions and the Responses API.
var OpenAI = &build.Format{
	Name:        "openai-chat",
	Description: "OpenAI-style request logs and message lists, tau-bench runs among them",
	Traits:      session.Traits{UsageOptional: true},
	Detect:      isOpenAIRequest,
	Owns:        isRequest,
	Checked:     true,
	Read:        read,
	Join:        join,
}

// record is a logged request: its body, or a wrapper around that, and perhaps its response.
type record struct {
	Request *record `json:"request"`
	Body    *record `json:"body"`

	Model        string       `json:"model"`
	System       any          `json:"system"`
	Instructions any          `json:"instructions"`
	Tools        []any        `json:"tools"`
	Messages     []api.Item   `json:"messages"`
	Input        requestInput `json:"input"`
	Previous     string       `json:"previous_response_id"`
	Thread       struct {
		Previous string `json:"previous_message_id"`
	} `json:"thread"`
	MaxTokens    *input.Count `json:"max_tokens"`
	Compaction   any          `json:"compaction"`
	CacheOptions struct {
		Prewarm bool `json:"prewarm"`
	} `json:"prompt_cache_options"`

	Response  chat.LoggedResponse `json:"response"`
	Usage     *api.Usage          `json:"usage"`
	Cost      any                 `json:"cost"`
	Error     any                 `json:"error"`
	Session   any                 `json:"session_id"`
	Window    input.Count         `json:"context_window"`
	Timestamp any                 `json:"timestamp"`
	// Latency, where it is logged, shows that Timestamp is the end of the call.
	Latency float64 `json:"latency_sec"`
}

// requestInput is the input of the Responses API: the user's text, or items.
type requestInput []api.Item

// UnmarshalJSON takes the text, or the items.
func (in *requestInput) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		*in = requestInput{{Role: "user"}}
		return fastjson.Unmarshal(data, &(*in)[0].Content)
	}
	if len(data) == 0 || data[0] != '[' {
		return nil
	}
	return fastjson.Unmarshal(data, (*[]api.Item)(in))
}

// requestBody finds the body of a request in a record, and reports whether it was wrapped.
func requestBody(s input.Shape) (body input.Shape, wrapped bool) {
	for _, key := range []string{"request", "body"} {
		if s.Has(key) && !s.Has("messages") {
			s, wrapped = s.At(key), true
		}
	}
	return s, wrapped
}

// isRequest is wider than the two formats, whose one reader takes any list of messages for a request.
func isRequest(s input.Shape) bool {
	body, _ := requestBody(s)
	return body.Has("messages") || body.Has("input")
}

func isAnthropicRequest(s input.Shape) bool {
	body, _ := requestBody(s)
	response, _ := requestBody(s.At("response"))
	return chat.IsMessage(body.At("messages")) && (response.Str("type") == "message" || body.Has("anthropic_version") ||
		body.Has("system") && (body.Has("model") || body.Has("max_tokens")))
}

func isOpenAIRequest(s input.Shape) bool {
	body, wrapped := requestBody(s)
	response, _ := requestBody(s.At("response"))
	if body.Has("model", "input") && !body.Has("messages") {
		return chat.IsMessage(body.At("input")) || response.Str("object") == "response"
	}
	if !chat.IsMessage(body.At("messages")) {
		return false
	}
	if wrapped || response.Has("choices") || response.Has("usage") || s.At("usage").Has("prompt_tokens") && !endsInReply(body) {
		return true
	}
	// Without these, a list that ends in a reply is a conversation, and one that awaits a reply is a request.
	return body.Has("model") && !endsInReply(body)
}

func endsInReply(body input.Shape) bool {
	var messages []struct {
		Role string `json:"role"`
	}
	_ = fastjson.Unmarshal(body.Fields["messages"], &messages) // anything else leaves it empty
	return len(messages) > 0 && messages[len(messages)-1].Role == "assistant"
}

func read(src *build.Source) error {
	measurer := chain.NewMeasurer(src)
	for r := range input.LineRecords[record](src.File) {
		if request := r.measure(measurer); request != nil {
			src.Hold(request)
		}
	}
	return nil
}

// measure returns nil for a record that is no call.
func (r *record) measure(measurer *chain.Measurer) *chain.Request {
	wrapper := cmp.Or(r.Request, r)
	body := cmp.Or(wrapper.Body, wrapper)
	messages := chat.Read(measurer.Src, body.Messages)
	if body.Messages == nil {
		messages = chat.ReadInput(measurer.Src, body.Input)
	}
	if len(messages) == 0 {
		measurer.Src.Unknown("no-messages")
		return nil
	}
	response := r.Response.Response
	if response == nil && r.Usage != nil {
		response = &chat.Response{Usage: r.Usage}
	}
	c, reply := response.Call(), response.Reply()
	if c.Usage.Prompt == 0 && reply == nil && (r.Error != nil || input.OrZero(response).Error != nil) {
		return nil // it failed, and was not billed
	}
	if last := len(messages) - 1; reply == nil && last > 0 && messages[last].Role == estimator.Assistant {
		messages, reply = messages[:last], &messages[last]
	}
	c.Model = cmp.Or(c.Model, body.Model)
	c.Usage.CostUSD = max(c.Usage.CostUSD, input.AnyNumber(r.Cost)) // as OpenHands logs it
	if logged := cmp.Or(input.AnyTime(wrapper.Timestamp), input.AnyTime(r.Timestamp)); !logged.IsZero() {
		const aDay = 24 * 60 * 60
		c.At = logged.Add(-time.Duration(max(0, min(r.Latency, aDay)) * float64(time.Second)))
	}
	request := measurer.Measure(c, []any{body.System, body.Instructions}, body.Tools, messages, reply)
	request.Conversation = content.FirstText(r.Session)
	request.Previous = cmp.Or(body.Previous, body.Thread.Previous)
	request.Window = r.Window.Int()
	request.KnowsCache = response.KnowsCache()
	request.Warms = body.MaxTokens != nil && *body.MaxTokens <= 1 || body.CacheOptions.Prewarm
	request.AsksForSummary = content.AsObject(body.Compaction).Str("type") == "summarize" ||
		input.OrZero(response).Object == "response.compaction" ||
		len(body.Input) > 0 && body.Input[len(body.Input)-1].Type == "compaction_trigger"
	return request
}

func join(sources []*build.Source) { chain.Sessions(build.HeldBy[*chain.Request](sources)) }
