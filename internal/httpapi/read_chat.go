package httpapi

import (
	"cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/provider"
)

func (api chatAPI) read(body object, r *reader) *provider.Failure {
	if f := api.readSettings(body, r); f != nil {
		return f
	}
	r.toolDefinitions(body.List("tools"))
	f := r.eachMessage("messages", body.List("messages"), func(message object) *provider.Failure {
		if f := r.checkContent(message); f != nil {
			return f
		}
		return api.readMessage(message, r)
	})
	if f != nil {
		return f
	}
	r.moveMarker(body, r.LastEntry())
	return readCacheOptions(body, r)
}

func (chatAPI) readSettings(body object, r *reader) *provider.Failure {
	r.model = body.Str("model")
	r.stream = body["stream"] == true
	r.streamUsage = body.Child("stream_options")["include_usage"] == true
	older, f1 := wholeNumber(body, "max_tokens", 1)
	newer, f2 := wholeNumber(body, "max_completion_tokens", 1)
	choices, f3 := wholeNumber(body, "n", 1)
	if f := cmp.Or(f1, f2, f3, refuse(body, "context_management", "compaction", "thread", "truncation")); f != nil {
		return f
	}
	if choices > 1 {
		return provider.Invalid("n: only one choice is simulated")
	}
	r.MaxTokens = cmp.Or(newer, older)

	for _, offered := range body.List("tools") {
		if function := content.AsObject(offered).Child("function"); function != nil {
			r.Tools = append(r.Tools, provider.Tool{Name: function.Str("name"), Schema: function.Child("parameters")})
		}
	}
	r.Choice = body.Str("tool_choice")
	r.Chosen = body.Child("tool_choice").Child("function").Str("name")
	format := body.Child("response_format")
	r.Schema = replySchema(format.Str("type"), format.Child("json_schema").Child("schema"))
	return nil
}

func (api chatAPI) readMessage(message object, r *reader) *provider.Failure {
	switch message.Str("role") {
	case "system", "developer":
		if len(r.Entries) == 0 {
			r.systemPrompt(message["content"])
		} else {
			r.spoken(estimator.System, message["content"])
		}
	case "user":
		r.spoken(estimator.User, message["content"])
	case "tool":
		r.toolResult(message.Str("tool_call_id"), message["content"])
	case "assistant":
		api.readReply(message, r)
	default:
		return provider.Invalid("messages.%d.role: must be system, developer, user, assistant or tool", r.message)
	}
	// Gateways to Claude take a marker on the message too.
	if len(r.Entries) > 0 {
		r.moveMarker(message, r.LastEntry())
	} else if len(r.Prefix) > 0 {
		r.moveMarker(message, &r.Prefix[len(r.Prefix)-1])
	}
	return nil
}

func (chatAPI) readReply(message object, r *reader) {
	r.begin(estimator.Assistant)
	if reasoning := cmp.Or(message.Str("reasoning_content"), message.Str("reasoning")); reasoning != "" {
		r.reasoning(reasoning, "", 0)
	}
	r.content(message["content"])
	for _, value := range message.List("tool_calls") {
		call := content.AsObject(value)
		if custom := call.Child("custom"); custom != nil {
			r.toolCall(call.Str("id"), custom.Str("name"), custom.Str("input"))
		} else {
			r.toolCall(call.Str("id"), call.Child("function").Str("name"), call.Child("function").Str("arguments"))
		}
	}
	r.end()
}

// readCacheOptions reads the prompt_cache_options of OpenAI's APIs, once the prompt is read.
func readCacheOptions(body object, r *reader) *provider.Failure {
	options := body.Child("prompt_cache_options")
	if options["prewarm"] == true {
		r.Kind = provider.UpkeepKind
	}
	switch options.Str("ttl") {
	case "", "30m":
	case "12h":
		r.LongLife = true
	default:
		return provider.Invalid("prompt_cache_options.ttl: must be 30m or 12h")
	}
	switch options.Str("mode") {
	case "explicit":
		r.Breakpoints = true
	case "", "implicit":
		if r.Breakpoints { // the provider's own two stand beside the request's
			r.LastEntry().Marker = provider.ShortLived
			if len(r.Prefix) > 0 {
				r.Prefix[len(r.Prefix)-1].Marker = provider.ShortLived
			}
		}
	default:
		return provider.Invalid("prompt_cache_options.mode: must be implicit or explicit")
	}
	return nil
}
