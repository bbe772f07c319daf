package httpapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/simulator"
)

// responsesAPI is OpenAI's Responses.
type responsesAPI struct {
	// compacting is set for the path that only compacts.
	compacting bool
}

// supersedingMark opens the content of a compaction item that was made in the course of a
// reply. What stands before such an item is ignored. Before any other, it was kept on purpose.
const supersedingMark = "auto:"

func (responsesAPI) envelope(f *provider.Failure, _ *simulator.Route) object {
	return object{"error": openAIError(f, "input")}
}

func (api responsesAPI) message(r *request, a *provider.Reply) object {
	response := object{
		"id": "resp_" + a.ID, "object": "response", "created_at": a.Created.Unix(), "model": cmp.Or(r.model, a.Route.Name),
		"status": "completed", "error": nil, "incomplete_details": nil, "output": api.output(r, a), "usage": api.usage(a),
		"parallel_tool_calls": true, "tool_choice": "auto", "tools": []object{},
	}
	if a.End == provider.EndMaxTokens || a.End == provider.EndWindow {
		response["status"] = "incomplete"
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	if api.compacting {
		response["object"] = "response.compaction"
		var kept []any
		for _, message := range r.userMessages {
			kept = append(kept, message)
		}
		response["output"] = append(kept, api.compactionItem(a))
	}
	return response
}

func (api responsesAPI) output(r *request, a *provider.Reply) []object {
	output := api.said(a)
	if r.Thinks && len(output) > 0 { // a model that reasons opens every reply with such an item, however little is in it
		output[0]["id"] = output[0].Str("id") + afterReasoning
		signature := cmp.Or(a.Signature, provider.Sign(r.BoundTo, 0))
		output = slices.Insert(output, 0, object{"type": "reasoning", "id": "rs_" + a.ID, "summary": []object{}, "encrypted_content": signature})
	}
	if a.Summary != nil {
		output = slices.Insert(output, 0, api.compactionItem(a))
	}
	return output
}

// said is the items of a reply's text and calls.
func (responsesAPI) said(a *provider.Reply) []object {
	output := []object{}
	if a.Text != "" {
		output = append(output, object{
			"type": "message", "id": "msg_" + a.ID, "role": "assistant", "status": "completed", "content": []object{outputText(a.Text)},
		})
	}
	for _, call := range a.Calls {
		item := object{"id": "fc_" + call.ID, "call_id": "call_" + call.ID, "name": call.Name, "status": "completed"}
		if call.Freeform {
			item["type"] = "custom_tool_call"
			item["input"] = call.Arguments
		} else {
			item["type"] = "function_call"
			item["arguments"] = call.Arguments
		}
		if call.Namespace != "" {
			item["namespace"] = call.Namespace
		}
		output = append(output, item)
	}
	return output
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}, "logprobs": []object{}}
}

func (responsesAPI) compactionItem(a *provider.Reply) object {
	text := a.Summary.Text
	if a.End != provider.EndCompaction {
		text = supersedingMark + text
	}
	return object{"type": "compaction", "id": "cmp_" + a.ID, "encrypted_content": text}
}

// usage is that of the reply, or of the compaction if there is nothing else.
func (responsesAPI) usage(a *provider.Reply) object {
	u := &a.Usage
	if a.End == provider.EndCompaction {
		u = &a.Summary.Usage
	}
	return object{
		"input_tokens": u.Prompt, "output_tokens": u.Output, "total_tokens": u.Prompt + u.Output,
		"input_tokens_details": object{
			"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite,
			"cache_write_tokens_details": object{"ttl_30m_tokens": u.CacheWrite - u.LongWrite, "ttl_12h_tokens": u.LongWrite},
		},
		"output_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
}

// responseEvents numbers the events of a stream.
type responseEvents struct {
	events *eventWriter
	sent   int
}

func (e *responseEvents) send(name string, event object) {
	event["sequence_number"] = e.sent
	e.sent++
	e.events.named(name, event)
}

// open announces a response that has nothing in it yet.
func (e *responseEvents) open(response object) {
	opening := with(response, object{"status": "in_progress", "output": []object{}, "usage": nil, "incomplete_details": nil, "error": nil})
	e.send("response.created", object{"response": opening})
	e.send("response.in_progress", object{"response": opening})
}

func (api responsesAPI) stream(events *eventWriter, r *request, a *provider.Reply) {
	stream := &responseEvents{events: events}
	response := api.message(r, a)
	stream.open(response)
	for index, item := range api.output(r, a) {
		stream.item(index, item, a.Text)
	}
	stream.send("response."+response.Str("status"), object{"response": response})
}

// item streams one item of the output. text is the reply's.
func (e *responseEvents) item(index int, item object, text string) {
	place := object{"item_id": item["id"], "output_index": index}
	added := func(empty object) {
		e.send("response.output_item.added", object{"output_index": index, "item": with(item, empty)})
	}
	fill := func(event, member, text string) {
		for delta := range deltas(text) {
			e.send(event+".delta", with(place, object{"delta": delta}))
		}
		e.send(event+".done", with(place, object{member: text}))
	}
	switch item.Str("type") {
	case "message":
		added(object{"status": "in_progress", "content": []object{}})
		place["content_index"] = 0
		e.send("response.content_part.added", with(place, object{"part": outputText("")}))
		fill("response.output_text", "text", text)
		e.send("response.content_part.done", with(place, object{"part": outputText(text)}))
	case "function_call":
		added(object{"status": "in_progress", "arguments": ""})
		fill("response.function_call_arguments", "arguments", item.Str("arguments"))
	case "custom_tool_call":
		added(object{"status": "in_progress", "input": ""})
		fill("response.custom_tool_call_input", "input", item.Str("input"))
	default:
		added(nil)
	}
	e.send("response.output_item.done", object{"output_index": index, "item": item})
}

// streamOverflow reports an overflow as OpenAI does once a stream was asked for: inside a 200.
func streamOverflow(events *eventWriter, r *request, f *provider.Failure, route *simulator.Route) {
	stream := &responseEvents{events: events}
	fault := openAIError(f, "input")
	response := with(responsesAPI{}.message(r, &provider.Reply{ID: "failed", Route: route}), object{
		"status": "failed", "usage": nil, "created_at": 0, "error": object{"code": fault["code"], "message": f.Message},
	})
	stream.open(response)
	stream.send("error", object{"error": fault})
	stream.send("response.failed", object{"response": response})
}

// with is a copy of an object that has some members set.
func with(o, members object) object {
	o = maps.Clone(o)
	maps.Copy(o, members)
	return o
}
