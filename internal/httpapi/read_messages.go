package httpapi

import (
	"cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/provider"
)

func (a messagesAPI) read(body object, r *reader) *provider.Failure {
	r.API = provider.Messages
	if f := cmp.Or(a.readSettings(body, r), readAnthropicEdits(body, &r.Management)); f != nil {
		return f
	}
	if r.Management.CompactNow {
		r.Kind = provider.SummaryKind
	}
	r.checkAnthropicSettings(body)
	r.toolDefinitions(body.List("tools"))
	r.systemPrompt(api.Blocks(body["system"]))
	if f := a.readThread(body, r); f != nil {
		return f
	}
	messages := body.List("messages")
	blocks := newBlockChecker(r)
	f := r.eachMessage("messages", messages, func(message object) *provider.Failure {
		if f := r.checkContent(message); f != nil {
			return f
		}
		role := message.Str("role")
		if role != "user" && role != "assistant" && role != "system" {
			return provider.Invalid("messages.%d.role: must be user or assistant", r.message)
		}
		item := api.Item{Role: role, Content: message["content"]}
		read := item.Messages()
		blocks.check(role, read, r.message == len(messages)-1)
		r.add(read...)
		return nil
	})
	if f != nil {
		return f
	}
	r.markTopLevel(api.MarkerOf(body))
	r.checkMarkers()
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
	r.readChoice(body.Child("tool_choice").Str("type"), body.Child("tool_choice").Str("name"))
	if r.Choice == "any" {
		r.Choice = "required"
	}
	format := body.Child("output_config").Child("format")
	r.readFormat(format.Str("type"), format.Child("schema"))

	thinking := body.Child("thinking")
	r.Thinks = thinking.Str("type") == "enabled" || thinking.Str("type") == "adaptive"
	if r.Thinks {
		r.Setting.Thinking = hashes.Text(thinking.Str("type") + content.Compact(thinking["budget_tokens"]))
	}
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
