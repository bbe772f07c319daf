package httpapi

import (
	"cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/provider"
)

// maxMarkers is Anthropic's limit on the cache markers of one request.
const maxMarkers = 4

func (a messagesAPI) read(body object, r *reader) *provider.Failure {
	if f := cmp.Or(a.readSettings(body, r), readAnthropicEdits(body, &r.Management)); f != nil {
		return f
	}
	if r.Management.CompactNow {
		r.Kind = provider.SummaryKind
	}
	r.toolDefinitions(body.List("tools"))
	r.systemPrompt(api.Blocks(body["system"]))
	if f := a.readThread(body, r); f != nil {
		return f
	}
	f := r.eachMessage("messages", body.List("messages"), func(message object) *provider.Failure {
		if f := r.checkContent(message); f != nil {
			return f
		}
		role := message.Str("role")
		if role != "user" && role != "assistant" && role != "system" {
			return provider.Invalid("messages.%d.role: must be user or assistant", r.message)
		}
		item := api.Item{Role: role, Content: message["content"]}
		r.add(item.Messages()...)
		return nil
	})
	if f != nil {
		return f
	}
	if last := r.LastEntry(); last.Marker == provider.Unmarked {
		r.mark(last, api.MarkerOf(body))
	}
	if r.Markers > maxMarkers {
		return provider.Invalid("A maximum of %d blocks with cache_control may be provided. Found %d.", maxMarkers, r.Markers)
	}
	return nil
}

func (a messagesAPI) readSettings(body object, r *reader) (f *provider.Failure) {
	r.model = body.Str("model")
	r.stream = body["stream"] == true
	if r.MaxTokens, f = wholeNumber(body, "max_tokens", 0); f != nil {
		return f
	}
	switch {
	case a.counting:
	case body["max_tokens"] == nil:
		return provider.Invalid("max_tokens: Field required")
	case r.MaxTokens == 0:
		r.Kind = provider.UpkeepKind
	}

	for _, value := range body.List("tools") {
		if offered := content.AsObject(value); offered["input_schema"] != nil { // the others are the provider's own
			r.Tools = append(r.Tools, provider.Tool{Name: offered.Str("name"), Schema: offered.Child("input_schema")})
		}
	}
	r.Chosen = body.Child("tool_choice").Str("name")
	r.Choice = body.Child("tool_choice").Str("type")
	if r.Choice == "any" {
		r.Choice = "required"
	}
	format := body.Child("output_config").Child("format")
	r.Schema = replySchema(format.Str("type"), format.Child("schema"))

	thinking := body.Child("thinking")
	r.Thinks = thinking.Str("type") == "enabled" || thinking.Str("type") == "adaptive"
	r.DropsUnbound = thinking.Child("block_binding").Str("prefix_mismatch_behavior") == "drop_block"
	return nil
}

// readThread puts the history of a continued thread before the request's own messages.
func (a messagesAPI) readThread(body object, r *reader) *provider.Failure {
	if body["thread"] == nil {
		return nil
	}
	r.stores = true
	switch thread := body.Child("thread"); thread.Str("type") {
	case "create":
		return nil
	case "continue":
		earlier := r.stored.find(thread.Str("previous_message_id"))
		if earlier == nil {
			return provider.Invalid("thread.previous_message_id: no stored message has this id")
		}
		if len(r.Prefix) == 0 {
			r.Prefix = earlier.prompt.Clone().Prefix
			r.Tools = earlier.tools
		}
		r.continueFrom(earlier)
		r.add(api.Message{Role: estimator.Assistant, Blocks: api.Blocks(earlier.output())})
		return nil
	default:
		return provider.Invalid("thread.type: must be create or continue")
	}
}
