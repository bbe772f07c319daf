package httpapi

import (
	"cmp"
	"net/http"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/simulator"
)

// geminiAPI is Google's generateContent. Its path holds the model, and says whether to stream.
type geminiAPI struct {
	model string
	// events asks for server-sent events. Without it, a stream is one JSON list.
	streams, events bool
}

func (api geminiAPI) message(r *request, a *provider.Reply) object {
	response := api.chunk(r, a, a.Text, a.Calls)
	api.finish(response, a)
	return response
}

func (api geminiAPI) stream(events *eventWriter, r *request, a *provider.Reply) {
	last := ""
	for delta := range deltas(a.Text) {
		if last != "" {
			events.data(content.Compact(api.chunk(r, a, last, nil)))
		}
		last = delta
	}
	response := api.chunk(r, a, last, a.Calls)
	api.finish(response, a)
	events.data(content.Compact(response))
}

// chunk is a response that has not finished.
func (geminiAPI) chunk(r *request, a *provider.Reply, text string, calls []provider.ToolCall) object {
	parts := []object{}
	if text != "" {
		parts = append(parts, object{"text": text})
	}
	for _, call := range calls {
		parts = append(parts, object{"functionCall": object{"id": call.ID, "name": call.Name, "args": fastjson.RawMessage(call.Arguments)}})
	}
	return object{
		"responseId": a.ID, "modelVersion": cmp.Or(r.model, a.Route.Name),
		"candidates": []object{{"index": 0, "content": object{"role": "model", "parts": parts}}},
	}
}

// finish adds the reason for the end and the usage, in which cached tokens are part of the prompt's.
func (geminiAPI) finish(response object, a *provider.Reply) {
	reason := "STOP"
	if a.End == provider.EndMaxTokens || a.End == provider.EndWindow {
		reason = "MAX_TOKENS"
	}
	response["candidates"].([]object)[0]["finishReason"] = reason
	u := &a.Usage
	response["usageMetadata"] = object{
		"promptTokenCount": u.Prompt, "cachedContentTokenCount": u.CacheRead,
		"candidatesTokenCount": u.Output, "totalTokenCount": u.Prompt + u.Output,
	}
}

func (geminiAPI) envelope(f *provider.Failure, _ *simulator.Route) object {
	status := pick(f, "INTERNAL", "INVALID_ARGUMENT", "INVALID_ARGUMENT")
	switch f.Status {
	case http.StatusNotFound:
		status = "NOT_FOUND"
	case http.StatusTooManyRequests:
		status = "RESOURCE_EXHAUSTED"
	}
	return object{"error": object{"code": f.Status, "message": f.Message, "status": status}}
}
