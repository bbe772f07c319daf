package httpapi

import (
	"cmp"
	"net/http"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/simulator"
)

// chatAPI is OpenAI's Chat Completions, which most other providers and local servers speak too.
type chatAPI struct{}

func (api chatAPI) message(r *request, a *provider.Reply) object {
	message := object{"role": "assistant", "content": a.Text, "refusal": nil}
	var calls []object
	for _, call := range a.Calls {
		calls = append(calls, api.call(call, call.Arguments))
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	body := api.head(r, a, "chat.completion")
	body["choices"] = []object{{"index": 0, "message": message, "logprobs": nil, "finish_reason": api.finish(a)}}
	body["usage"] = api.usage(a)
	return body
}

func (api chatAPI) stream(events *eventWriter, r *request, a *provider.Reply) {
	chunk := api.head(r, a, "chat.completion.chunk")
	if r.streamUsage {
		chunk["usage"] = nil
	}
	send := func(delta object, finish any) {
		chunk["choices"] = []object{{"index": 0, "delta": delta, "logprobs": nil, "finish_reason": finish}}
		events.data(content.Compact(chunk))
	}
	send(object{"role": "assistant", "content": ""}, nil)
	for delta := range deltas(a.Text) {
		send(object{"content": delta}, nil)
	}
	for i, call := range a.Calls {
		opening := api.call(call, "")
		opening["index"] = i
		send(object{"tool_calls": []object{opening}}, nil)
		for delta := range deltas(call.Arguments) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": delta}}}}, nil)
		}
	}
	send(object{}, api.finish(a))
	if r.streamUsage {
		chunk["choices"] = []object{}
		chunk["usage"] = api.usage(a)
		events.data(content.Compact(chunk))
	}
	events.data("[DONE]")
}

func (chatAPI) head(r *request, a *provider.Reply, kind string) object {
	return object{"id": "chatcmpl-" + a.ID, "object": kind, "created": a.Created.Unix(), "model": cmp.Or(r.model, a.Route.Name)}
}

func (chatAPI) call(call provider.ToolCall, arguments string) object {
	return object{"id": "call_" + call.ID, "type": "function", "function": object{"name": call.Name, "arguments": arguments}}
}

func (chatAPI) finish(a *provider.Reply) string {
	switch a.End {
	case provider.EndCall:
		return "tool_calls"
	case provider.EndMaxTokens, provider.EndWindow:
		return "length"
	default:
		return "stop"
	}
}

// usage has the cached tokens as parts of the prompt's. Ollama does not report them.
func (chatAPI) usage(a *provider.Reply) object {
	u := &a.Usage
	usage := object{"prompt_tokens": u.Prompt, "completion_tokens": u.Output, "total_tokens": u.Prompt + u.Output}
	if a.Route.Errors != catalog.ErrorsOllama {
		usage["prompt_tokens_details"] = object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite}
		usage["completion_tokens_details"] = object{"reasoning_tokens": u.Reasoning}
	}
	return usage
}

// envelope has a shape for each provider.
func (chatAPI) envelope(f *provider.Failure, route *simulator.Route) object {
	if f.Status == http.StatusTooManyRequests {
		return object{"error": openAIError(f, "")}
	}
	e := object{"message": f.Message}
	switch route.Errors {
	case catalog.ErrorsGemini:
		return geminiAPI{}.envelope(f, route)
	case catalog.ErrorsOllama:
		e["type"] = pick(f, "api_error", badRequest, badRequest)
		e["param"] = nil
		e["code"] = nil
	case catalog.ErrorsVLLM:
		e["type"] = pick(f, "InternalServerError", "BadRequestError", "BadRequestError")
		e["param"] = pick(f, nil, "input_tokens", nil)
		e["code"] = f.Status
	case catalog.ErrorsLlamaCpp:
		e["type"] = pick(f, "server_error", "exceed_context_size_error", badRequest)
		e["code"] = f.Status
		if f.Overflow != nil {
			e["n_prompt_tokens"] = f.Overflow.Prompt
			e["n_ctx"] = f.Overflow.Limit
		}
	case catalog.ErrorsAnthropic:
		e["type"] = pick(f, "api_error", badRequest, badRequest)
		e["param"] = nil
		e["code"] = pick(f, nil, badRequest, badRequest)
	default:
		e = openAIError(f, "messages")
	}
	return object{"error": e}
}

// openAIError is OpenAI's own error. An overflow names the member that holds the history.
func openAIError(f *provider.Failure, member string) object {
	if f.Status == http.StatusTooManyRequests {
		return object{"message": f.Message, "type": "tokens", "param": nil, "code": f.Code}
	}
	return object{
		"message": f.Message,
		"type":    pick(f, "server_error", badRequest, badRequest),
		"param":   pick(f, nil, member, nil),
		"code":    pick(f, nil, "context_length_exceeded", f.Code),
	}
}

// badRequest is the type that most providers give to an error of the client's.
const badRequest = "invalid_request_error"

// pick chooses a name for a fault of the server, an overflow, or any other fault of the request.
func pick(f *provider.Failure, server, overflow, other any) any {
	switch {
	case f.Status >= http.StatusInternalServerError:
		return server
	case f.Overflow != nil:
		return overflow
	default:
		return other
	}
}
