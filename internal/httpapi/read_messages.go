package httpapi

import (
	"cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/provider"
)

// maxMarkers is Anthropic's limit on the cache markers of one request.
const maxMarkers = 4

func (api messagesAPI) read(body object, r *reader) *provider.Failure {
	if f := cmp.Or(api.readSettings(body, r), readAnthropicEdits(body, &r.Management)); f != nil {
		return f
	}
	if r.Management.CompactNow {
		r.Kind = provider.SummaryKind
	}
	r.toolDefinitions(body.List("tools"))
	r.systemPrompt(body["system"])
	if f := api.readThread(body, r); f != nil {
		return f
	}
	f := r.eachMessage("messages", body.List("messages"), func(message object) *provider.Failure {
		if f := r.checkContent(message); f != nil {
			return f
		}
		switch message.Str("role") {
		case "user":
			api.readUserTurn(message["content"], r)
		case "system":
			r.spoken(estimator.System, message["content"])
		case "assistant":
			api.readReply(message["content"], r)
		default:
			return provider.Invalid("messages.%d.role: must be user or assistant", r.message)
		}
		return nil
	})
	if f != nil {
		return f
	}
	if last := r.LastEntry(); last.Marker == provider.Unmarked {
		r.moveMarker(body, last)
	}
	if r.Markers > maxMarkers {
		return provider.Invalid("A maximum of %d blocks with cache_control may be provided. Found %d.", maxMarkers, r.Markers)
	}
	return nil
}

func (api messagesAPI) readSettings(body object, r *reader) (f *provider.Failure) {
	r.model = body.Str("model")
	r.stream = body["stream"] == true
	if r.MaxTokens, f = wholeNumber(body, "max_tokens", 0); f != nil {
		return f
	}
	switch {
	case api.counting:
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
func (api messagesAPI) readThread(body object, r *reader) *provider.Failure {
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
		api.readReply(earlier.output(), r)
		return nil
	default:
		return provider.Invalid("thread.type: must be create or continue")
	}
}

func (messagesAPI) readUserTurn(given any, r *reader) {
	for _, value := range content.Blocks(given) {
		switch block := content.AsObject(value); block.Str("type") {
		case "tool_result":
			r.toolResult(block.Str("tool_use_id"), block["content"])
			r.moveMarker(block, r.LastEntry())
		case "compaction":
			readCompactionBlock(block, r)
		default:
			r.spoken(estimator.User, []any{value})
		}
	}
}

func readCompactionBlock(block object, r *reader) {
	if text := block.Str("content"); text != "" { // one with no content is a compaction that failed
		r.providerSummary(text, true)
		r.moveMarker(block, r.LastEntry())
	}
}

func (messagesAPI) readReply(given any, r *reader) {
	opened := false
	for place, value := range content.Blocks(given) {
		block := content.AsObject(value)
		if block.Str("type") == "compaction" { // all before it is ignored, this reply's own start included
			readCompactionBlock(block, r)
			opened = false
			continue
		}
		if !opened {
			r.begin(estimator.Assistant)
			opened = true
		}
		switch block.Str("type") {
		case "tool_use":
			r.readMarker(block)
			r.toolCall(block.Str("id"), block.Str("name"), content.Compact(block["input"]))
		case "thinking":
			r.reasoning(block.Str("thinking"), block.Str("signature"), place)
		case "redacted_thinking":
			r.reasoning("", block.Str("data"), place)
		default:
			r.content(value)
		}
	}
	if opened {
		r.end()
	}
}
