// Package api reads the JSON of the providers' APIs: Anthropic's Messages, OpenAI's Chat Completions and Responses,
// and Google's Gemini. The log readers, the simulated provider and the production adapters all read with it,
// so the policy that was measured in a replay sees the same messages and usage in production.
//
// An [Item] is one element of a request's list, as its API spells it. It reads as neutral [Message] values,
// each of which is a list of [Block] values. [Usage] is what a response says of its tokens.
//
// A JSON value, of type any, may be decoded or [Raw]. Logs are decoded once, for speed. An adapter must pass on
// the bytes that it was given, so it reads them as they are. This package writes no requests and no responses.
package api

import (
	"maps"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/ctxbench/ctxbench/internal/content"
)

// Raw is the text of a JSON object or array. It is decoded one level at a time, as far as it is read.
type Raw string

// ValueOf decodes a string, a number or a boolean, and leaves an object or an array Raw.
func ValueOf(value gjson.Result) any {
	if value.Type == gjson.JSON {
		return Raw(value.Raw)
	}
	return value.Value()
}

// object is nil for a value that is no object.
func object(value any) content.Object {
	if o, isObject := value.(content.Object); isObject {
		return o
	}
	raw, isRaw := value.(Raw)
	if !isRaw || raw[0] != '{' {
		return content.AsObject(value)
	}
	o := content.Object{}
	for key, member := range gjson.Parse(string(raw)).ForEach {
		o[key.Str] = ValueOf(member)
	}
	return o
}

// list returns the elements of an array, and false for any other value.
func list(value any) ([]any, bool) {
	elements, isList := value.([]any)
	if raw, isRaw := value.(Raw); isRaw && raw[0] == '[' {
		for _, element := range gjson.Parse(string(raw)).ForEach {
			elements = append(elements, ValueOf(element))
		}
		return elements, true
	}
	return elements, isList
}

// AsText is a value as a model is sent it. A string or a Raw value stays as it is, and any other becomes compact JSON.
func AsText(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case Raw:
		return string(v)
	}
	return content.Compact(value)
}

// The members that mark a place for the cache: Anthropic's, which gateways take too, and OpenAI's.
const cacheControl, cacheBreakpoint = "cache_control", "prompt_cache_breakpoint"

// Marker asks for the prompt to be cached up to a block, a message or a tool. The zero value is no marker.
type Marker struct {
	Set bool
	// Breakpoint is set if the marker is OpenAI's, and Long if it asks for Anthropic's lifetime of an hour.
	Breakpoint, Long bool
}

// MarkerOf reads the marker on an object.
func MarkerOf(o content.Object) Marker {
	control, breakpoint := object(o[cacheControl]), object(o[cacheBreakpoint])
	return Marker{Set: control != nil || breakpoint != nil, Breakpoint: breakpoint != nil, Long: control.Str("ttl") == "1h"}
}

// Unmarked is the JSON of a value without its marker, which moves from call to call and is no part of the prompt.
func Unmarked(value any) string { return without(value, cacheControl, cacheBreakpoint) }

// without is the JSON of a value, less some members. The value itself is not changed.
func without(value any, keys ...string) string {
	if raw, isRaw := value.(Raw); isRaw {
		text := string(raw)
		for _, key := range keys {
			text, _ = sjson.Delete(text, key) // a plain key gives no error
		}
		return text
	}
	if o := maps.Clone(object(value)); o != nil {
		for _, key := range keys {
			delete(o, key)
		}
		value = o
	}
	return content.Compact(value)
}
