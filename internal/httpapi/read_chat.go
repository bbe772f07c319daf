package httpapi

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/refusal"
)

func (a chatAPI) read(body object, r *reader) *provider.Failure {
	r.API = provider.Chat
	if f := a.readSettings(body, r); f != nil {
		return f
	}
	r.toolDefinitions(body.List("tools"))
	f := r.eachMessage("messages", body.List("messages"), func(message object) *provider.Failure {
		if f := r.checkContent(message); f != nil {
			return f
		}
		return a.readMessage(message, r)
	})
	if f != nil {
		return f
	}
	r.mark(r.LastEntry(), api.MarkerOf(body))
	if r.Rules.Claude { // a gateway passes the markers on to Claude
		r.checkMarkers()
	}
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
	if older > 0 && r.Rules.NoMaxTokens {
		r.breaks(refusal.MaxTokensField, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
		r.Refused.Code = "unsupported_parameter"
	}

	for _, offered := range body.List("tools") {
		if function := content.AsObject(offered).Child("function"); function != nil {
			r.Tools = append(r.Tools, provider.Tool{Name: function.Str("name"), Schema: function.Child("parameters")})
		}
	}
	r.readChoice(body.Str("tool_choice"), body.Child("tool_choice").Child("function").Str("name"))
	format := body.Child("response_format")
	r.readFormat(format.Str("type"), format.Child("json_schema").Child("schema"))
	return nil
}

func (chatAPI) readMessage(message object, r *reader) *provider.Failure {
	if !slices.Contains([]string{"system", "developer", "user", "assistant", "tool"}, message.Str("role")) {
		return provider.Invalid("messages.%d.role: must be system, developer, user, assistant or tool", r.message)
	}
	item := api.ItemOf(message)
	for _, m := range item.Messages() {
		if m.Role != estimator.System || len(r.Entries) > 0 {
			r.add(m)
		} else if r.systemPrompt(m.Blocks); len(r.Prefix) > 0 {
			r.mark(&r.Prefix[len(r.Prefix)-1], m.Marker) // gateways to Claude take a marker on the message too
		}
	}
	return nil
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
		if r.Breakpoints { // the provider adds two of its own, at the ends of the prefix and of the prompt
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
