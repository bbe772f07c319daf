package httpapi

import (
	"cmp"
	"net/http"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/simulator"
)

// messagesAPI is Anthropic's Messages.
type messagesAPI struct {
	// counting is set for count_tokens, which takes no max_tokens.
	counting bool
}

func (api messagesAPI) message(r *request, a *provider.Reply) object {
	message := object{
		"id": "msg_" + a.ID, "type": "message", "role": "assistant", "model": cmp.Or(r.model, a.Route.Name),
		"content": api.content(a), "stop_reason": api.stop(a), "stop_sequence": nil, "usage": api.usage(a),
	}
	if r.Management.Edits != nil {
		message["context_management"] = object{"applied_edits": r.Management.Applied}
	}
	if r.DropsUnbound {
		dropped := []object{}
		for i := range r.Entries {
			if e := &r.Entries[i]; e.Thinking.Unbound {
				dropped = append(dropped, object{"type": "thinking_dropped", "path": e.ThinkingPath(), "reason": "prefix_binding_mismatch"})
			}
		}
		message["input_transformations"] = dropped
	}
	return message
}

func (messagesAPI) content(a *provider.Reply) []object {
	blocks := []object{}
	if a.Summary != nil {
		blocks = append(blocks, object{"type": "compaction", "content": a.Summary.Text})
	}
	if a.Signature != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": thinkingSummary, "signature": a.Signature})
	}
	if a.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": a.Text})
	}
	for _, call := range a.Calls {
		blocks = append(blocks, object{
			"type": "tool_use", "id": "toolu_" + call.ID, "name": call.Name, "input": fastjson.RawMessage(call.Arguments),
		})
	}
	return blocks
}

func (api messagesAPI) stream(events *eventWriter, r *request, a *provider.Reply) {
	message := api.message(r, a)
	closing := object{"delta": object{"stop_reason": message["stop_reason"], "stop_sequence": nil}, "usage": message["usage"]}
	if edits := message["context_management"]; edits != nil {
		closing["context_management"] = edits
	}
	opening := a.Usage
	opening.Output = min(1, opening.Output)
	message["usage"] = api.tokens(&opening)
	message["content"] = []object{}
	message["stop_reason"] = nil

	events.named("message_start", object{"message": message})
	for index, block := range api.content(a) {
		deltas := api.intoDeltas(block)
		events.named("content_block_start", object{"index": index, "content_block": block})
		for _, delta := range deltas {
			events.named("content_block_delta", object{"index": index, "delta": delta})
		}
		events.named("content_block_stop", object{"index": index})
	}
	events.named("message_delta", closing)
	events.named("message_stop", object{})
}

// intoDeltas empties a block, and returns the deltas that fill it again.
func (messagesAPI) intoDeltas(block object) (all []object) {
	add := func(kind, member, text string) {
		for delta := range deltas(text) {
			all = append(all, object{"type": kind, member: delta})
		}
	}
	switch block.Str("type") {
	case "compaction":
		all = append(all, object{"type": "compaction_delta", "content": block["content"]})
		block["content"] = ""
	case "thinking":
		add("thinking_delta", "thinking", block.Str("thinking"))
		all = append(all, object{"type": "signature_delta", "signature": block["signature"]})
		block["thinking"] = ""
		block["signature"] = ""
	case "text":
		add("text_delta", "text", block.Str("text"))
		block["text"] = ""
	case "tool_use":
		add("input_json_delta", "partial_json", content.Compact(block["input"]))
		block["input"] = object{}
	}
	return all
}

func (messagesAPI) stop(a *provider.Reply) string {
	return [...]string{
		provider.EndTurn:       "end_turn",
		provider.EndCall:       "tool_use",
		provider.EndMaxTokens:  "max_tokens",
		provider.EndWindow:     "model_context_window_exceeded",
		provider.EndCompaction: "compaction",
	}[a.End]
}

// usage leaves a compaction out of its totals, and lists it among the iterations.
func (api messagesAPI) usage(a *provider.Reply) object {
	usage := api.tokens(&a.Usage)
	if a.Summary == nil {
		return usage
	}
	iteration := func(kind string, tokens object) object {
		tokens["type"] = kind
		return tokens
	}
	iterations := []object{iteration("compaction", api.tokens(&a.Summary.Usage))}
	if a.End != provider.EndCompaction {
		iterations = append(iterations, iteration("message", api.tokens(&a.Usage)))
	}
	usage["iterations"] = iterations
	return usage
}

// tokens has the cached tokens apart from input_tokens.
func (messagesAPI) tokens(u *provider.Usage) object {
	return object{
		"input_tokens": u.Prompt - u.CacheRead - u.CacheWrite, "output_tokens": u.Output,
		"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite,
		"cache_creation": object{"ephemeral_5m_input_tokens": u.CacheWrite - u.LongWrite, "ephemeral_1h_input_tokens": u.LongWrite},
	}
}

func (messagesAPI) envelope(f *provider.Failure, _ *simulator.Route) object {
	kind := pick(f, "api_error", badRequest, badRequest)
	switch f.Status {
	case http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case http.StatusTooManyRequests:
		kind = "rate_limit_error"
	}
	return object{"type": "error", "error": object{"type": kind, "message": f.Message}}
}

// thinkingSummary is all that a client sees of a reply's reasoning.
const thinkingSummary = "Thinking."
