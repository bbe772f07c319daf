package httpapi

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/refusal"
)

func (a responsesAPI) read(body object, r *reader) *provider.Failure {
	r.API = provider.Responses
	if f := cmp.Or(a.readSettings(body, r), readOpenAIEdits(body, &r.Management)); f != nil {
		return f
	}
	a.offer(body.List("tools"), "", r)
	r.toolDefinitions(body.List("tools"))
	r.systemPrompt(api.Blocks(body["instructions"]))

	var items []api.Item
	var given []object // the request's own items, with those that it only refers to filled in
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
		r.userMessages = slices.Clone(earlier.userMessages)
		for _, item := range earlier.output() {
			items = append(items, api.ItemOf(item))
		}
	}
	input := body.List("input")
	if text, ok := body["input"].(string); ok {
		input = []any{map[string]any{"role": "user", "content": text}}
	}
	continued := len(items)
	if len(input) > 0 || len(r.Entries) == 0 {
		f := r.eachMessage("input", input, func(item object) *provider.Failure {
			item, f := a.checkItem(item, r)
			given, items = append(given, item), append(items, api.ItemOf(item))
			return f
		})
		if f != nil {
			return f
		}
	}
	r.checkItems(given, body)
	for _, m := range api.ReadInput(items) {
		r.message = max(0, m.Index-continued)
		a.readMessage(m, &items[m.Index], r)
	}

	if a.compacting || r.Management.CompactNow {
		r.Management.CompactNow = true
		r.Kind = provider.SummaryKind
	}
	return readCacheOptions(body, r)
}

func (a responsesAPI) readSettings(body object, r *reader) (f *provider.Failure) {
	r.model = body.Str("model")
	r.stream = body["stream"] == true && !a.compacting
	r.stores = body["store"] != false && !a.compacting
	r.readChoice(body.Str("tool_choice"), body.Child("tool_choice").Str("name"))
	format := body.Child("text").Child("format")
	r.readFormat(format.Str("type"), format.Child("schema"))
	effort := body.Child("reasoning").Str("effort")
	asked := effort != "" || slices.Contains(body.List("include"), "reasoning.encrypted_content")
	r.Thinks = effort != "none" && !r.Rules.NoReasoningItems && (asked || r.Rules.ReasonsUnasked)
	r.DropsUnbound = true // OpenAI gives no error
	r.MaxTokens, f = wholeNumber(body, "max_output_tokens", 1)
	if r.Rules.OpenAI && r.MaxTokens > 0 && r.MaxTokens < provider.MaxUpkeepTokens {
		r.breaks(refusal.OutputLimit, "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= %d, but got %d instead.",
			provider.MaxUpkeepTokens, r.MaxTokens)
	}
	return cmp.Or(f, refuse(body, "conversation", "prompt", "background", "compaction", "thread"))
}

// offer notes the tools that a reply may call, and looks inside namespaces.
func (a responsesAPI) offer(tools []any, namespace string, r *reader) {
	for _, value := range tools {
		offered := content.AsObject(value)
		switch kind := offered.Str("type"); kind {
		case "namespace":
			a.offer(offered.List("tools"), offered.Str("name"), r)
		case "function", "custom":
			r.Tools = append(r.Tools, provider.Tool{
				Name: offered.Str("name"), Namespace: namespace, Schema: offered.Child("parameters"), Freeform: kind == "custom",
			})
		}
	}
}

// checkItem returns an item of the input, or the stored item that it refers to.
func (a responsesAPI) checkItem(given object, r *reader) (object, *provider.Failure) {
	if kind := given.Str("type"); kind == "item_reference" || kind == "" && given["role"] == nil {
		if given = r.stored.findItem(given.Str("id")); given == nil {
			return nil, provider.Invalid("input.%d: no stored item has this id", r.message)
		}
	}
	item := api.ItemOf(given)
	if (item.Type == "" || item.Type == "message") && !slices.Contains([]string{"system", "developer", "user", "assistant"}, item.Role) {
		return nil, provider.Invalid("input.%d.role: must be system, developer, user or assistant", r.message)
	}
	r.Management.CompactNow = r.Management.CompactNow || item.Type == "compaction_trigger"
	if item.Role == "user" && (r.stores || a.compacting) {
		r.userMessages = append(r.userMessages, fastjson.RawMessage(content.Compact(given)))
	}
	return given, nil
}

// readMessage adds a message, which begins with the given item, to the prefix or to the history.
func (a responsesAPI) readMessage(m api.Message, item *api.Item, r *reader) {
	tools, _ := item.Tools.([]any)
	addsTools := item.Type == "additional_tools"
	if addsTools {
		a.offer(tools, "", r)
	}
	switch opening := m.Role == estimator.System && len(r.Entries) == 0; {
	case opening && addsTools:
		r.toolDefinitions(tools)
	case opening && len(r.System) == 0: // Codex follows its instructions with notes on the session, which it moves when it compacts
		r.systemPrompt(m.Blocks)
		r.prefixInInput = true
	default:
		r.add(m)
	}
}
