package httpapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/provider"
)

func (api responsesAPI) read(body object, r *reader) *provider.Failure {
	if f := cmp.Or(api.readSettings(body, r), readOpenAIEdits(body, &r.Management)); f != nil {
		return f
	}
	api.offer(body.List("tools"), "", r)
	r.toolDefinitions(body.List("tools"))
	r.systemPrompt(body["instructions"])

	items := &itemReader{reader: r}
	if id := body.Str("previous_response_id"); id != "" {
		earlier := r.stored.find(id)
		if earlier == nil {
			f := provider.Invalid("previous_response_id: no stored response has this id")
			f.Code = "previous_response_not_found"
			return f
		}
		if len(r.System) == 0 && earlier.prefixInInput {
			r.Prefix = earlier.prompt.Clone().Prefix
			r.prefixInInput = true
		}
		r.continueFrom(earlier)
		for _, item := range earlier.output() {
			items.read(content.AsObject(item)) // it is this server's own, and so has no fault
		}
	}
	input := body.List("input")
	if text, ok := body["input"].(string); ok {
		input = []any{map[string]any{"role": "user", "content": text}}
	}
	if len(input) > 0 || len(r.Entries) == 0 {
		if f := r.eachMessage("input", input, items.read); f != nil {
			return f
		}
	}
	items.endReply()

	if api.compacting {
		r.Management.CompactNow = true
		r.userMessages = slices.DeleteFunc(input, func(item any) bool { return content.AsObject(item).Str("role") != "user" })
	}
	if r.Management.CompactNow {
		r.Kind = provider.SummaryKind
	}
	return readCacheOptions(body, r)
}

func (api responsesAPI) readSettings(body object, r *reader) (f *provider.Failure) {
	r.model = body.Str("model")
	r.stream = body["stream"] == true && !api.compacting
	r.overflowsInStream = r.stream
	r.stores = body["store"] != false && !api.compacting
	r.Choice = body.Str("tool_choice")
	r.Chosen = body.Child("tool_choice").Str("name")
	format := body.Child("text").Child("format")
	r.Schema = replySchema(format.Str("type"), format.Child("schema"))
	r.Thinks = slices.ContainsFunc(body.List("include"), func(name any) bool { return name == "reasoning.encrypted_content" })
	r.DropsUnbound = true // OpenAI gives no error
	r.MaxTokens, f = wholeNumber(body, "max_output_tokens", 1)
	return cmp.Or(f, refuse(body, "conversation", "prompt", "background", "compaction", "thread"))
}

// offer notes the tools that a reply may call, and looks inside namespaces.
func (api responsesAPI) offer(tools []any, namespace string, r *reader) {
	for _, value := range tools {
		offered := content.AsObject(value)
		switch kind := offered.Str("type"); kind {
		case "namespace":
			api.offer(offered.List("tools"), offered.Str("name"), r)
		case "function", "custom":
			r.Tools = append(r.Tools, provider.Tool{
				Name: offered.Str("name"), Namespace: namespace, Schema: offered.Child("parameters"), Freeform: kind == "custom",
			})
		}
	}
}

// itemReader joins the items of one reply, which are its reasoning, its message and its calls, into one entry.
type itemReader struct {
	*reader
	inReply bool
}

func (r *itemReader) beginReply() {
	if !r.inReply {
		r.begin(estimator.Assistant)
		r.inReply = true
	}
}

func (r *itemReader) endReply() {
	if r.inReply {
		r.end()
		r.inReply = false
	}
}

func (r *itemReader) read(item object) *provider.Failure {
	kind := item.Str("type")
	if kind == "item_reference" || kind == "" && item["role"] == nil {
		if item = r.stored.findItem(item.Str("id")); item == nil {
			return provider.Invalid("input.%d: no stored item has this id", r.message)
		}
		kind = item.Str("type")
	}
	if r.readReplyItem(kind, item) {
		return nil
	}
	r.endReply()
	switch {
	case kind == "", kind == "message":
		return r.readMessage(item)
	case kind == "additional_tools":
		responsesAPI{}.offer(item.List("tools"), "", r.reader)
		if len(r.Entries) == 0 {
			r.toolDefinitions(item.List("tools"))
		} else {
			r.spoken(estimator.System, content.Compact(item["tools"]))
		}
	case kind == "compaction":
		r.providerSummary(strings.CutPrefix(item.Str("encrypted_content"), supersedingMark))
	case kind == "compaction_trigger":
		r.Management.CompactNow = true
	case item["call_id"] != nil:
		r.toolResult(item.Str("call_id"), []any{item["output"], item["tools"]})
	default:
		r.spoken(estimator.System, content.Compact(item))
	}
	return nil
}

// readReplyItem reads an item if it is one that a model writes.
func (r *itemReader) readReplyItem(kind string, item object) bool {
	switch {
	case item.Str("role") == "assistant":
		r.beginReply()
		r.content(item["content"])
	case kind == "reasoning":
		r.beginReply()
		var text strings.Builder
		for _, part := range slices.Concat(item.List("summary"), item.List("content")) {
			text.WriteString(content.AsObject(part).Str("text"))
		}
		r.reasoning(text.String(), item.Str("encrypted_content"), 0)
	case kind == "function_call", kind == "custom_tool_call":
		r.beginReply()
		r.toolCall(item.Str("call_id"), item.Str("name"), item.Str("arguments")+item.Str("input"))
	case strings.HasSuffix(kind, "_call") && item["call_id"] != nil:
		r.beginReply()
		r.toolCall(item.Str("call_id"), kind, content.Compact(item))
	default:
		return false
	}
	return true
}

func (r *itemReader) readMessage(item object) *provider.Failure {
	switch item.Str("role") {
	case "system", "developer":
		// Codex follows its instructions with notes on the session, which it moves when it compacts.
		if len(r.Entries) == 0 && len(r.System) == 0 {
			r.systemPrompt(item["content"])
			r.prefixInInput = true
		} else {
			r.spoken(estimator.System, item["content"])
		}
	case "user":
		r.spoken(estimator.User, item["content"])
	default:
		return provider.Invalid("input.%d.role: must be system, developer, user or assistant", r.message)
	}
	return nil
}
