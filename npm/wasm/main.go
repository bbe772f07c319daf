//go:build js && wasm

// Wasm is adapters/httpclient for JavaScript. The types of what it gives and takes are in ../src/bridge.d.ts.
package main

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"syscall/js"

	"go.yaml.in/yaml/v3"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/adapters/httpclient"
	"github.com/ctxbench/ctxbench/internal/yamlkeys"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// object is what js.ValueOf turns into an object of JavaScript.
type object = map[string]any

// conversations and calls are kept by ids that JavaScript chooses. A js.Func for each would never be collected.
// They need no lock, since WebAssembly has one thread and a goroutine runs until it blocks.
var (
	conversations = map[int]*httpclient.Conversation{}
	calls         = map[int]*call{}
)

func main() {
	js.Global().Set("exports", object{
		"open": export(open), "save": export(save), "close": export(closeConversation),
		"call": export(startCall), "read": export(readCall), "end": export(endCall),
		"heapBytes": export(heapBytes),
	})
	select {}
}

func open(id int, settings js.Value) (any, error) {
	options := adapters.Options{
		ID:      settings.Get("id").String(),
		OnEvent: func(e policies.Event) { settings.Call("onEvent", eventOf(e)) },
	}
	if write := settings.Get("trace"); write.Truthy() {
		options.Trace = writer{write}
	}
	var err error
	if spec := settings.Get("policy"); !spec.IsUndefined() {
		if options.Policy, err = policies.Parse(spec.String()); err != nil {
			return nil, err
		}
	}
	if options.Route, err = parseRoute(settings.Get("route").String()); err != nil {
		return nil, err
	}
	c := httpclient.New(options)
	if state := settings.Get("restore"); !state.IsUndefined() {
		if err := c.Restore([]byte(state.String())); err != nil {
			return nil, err
		}
	}
	conversations[id] = c
	return nil, nil
}

// parseRoute reads JSON as the config file's YAML, of which it is a subset.
func parseRoute(text string) (spec routes.Spec, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return spec, err
	}
	root := document.Content[0]
	err = yamlkeys.Normalize(root, reflect.TypeOf(spec), "route")
	if at, ok := errors.AsType[*yamlkeys.LineError](err); ok {
		return spec, at.Err // the user wrote no lines
	}
	if err := root.Decode(&spec); err != nil {
		return spec, fmt.Errorf("route: %w", err)
	}
	return spec, nil
}

func save(id int, _ js.Value) (any, error) {
	state, err := conversations[id].Save()
	return string(state), err
}

func closeConversation(id int, _ js.Value) (any, error) {
	c := conversations[id]
	delete(conversations, id)
	return nil, c.Close()
}

// heapBytes is the memory in use after a collection, by which the tests find leaks.
func heapBytes(int, js.Value) (any, error) {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc, nil
}

func eventOf(e policies.Event) object {
	return object{
		"kind": string(e.Kind), "message": e.String(), "reactive": e.Reactive, "reason": e.Reason,
		"before": e.Before, "after": e.After, "window": e.Window, "fill": e.Fill,
		"folded": e.Folded, "summarized": e.Summarized, "clipped": e.Clipped, "images": e.Images,
	}
}

// failureOf describes an error. Its cause is what JavaScript threw, if it began there.
func failureOf(err error) object {
	details := object{"code": "invalid", "message": err.Error()}
	failure := object{"details": details}
	if thrown, ok := errors.AsType[*thrownError](err); ok {
		failure["cause"] = thrown.value
		details["code"] = "thrown"
	}
	if stop, ok := errors.AsType[*policies.StopError](err); ok {
		details["code"], details["notice"] = "context_limit", stop.Notice()
		details["estimate"], details["reserve"], details["window"] = stop.Estimate, stop.Reserve, stop.Window
	} else if summary, ok := errors.AsType[*policies.SummaryError](err); ok {
		details["code"], details["retryAfterMs"] = "summary_failed", summary.RetryAfter.Milliseconds()
	} else if errors.Is(err, policies.ErrOverflow) {
		details["code"] = "overflow"
	}
	return failure
}
