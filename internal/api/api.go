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
	"strconv"

	"github.com/tidwall/sjson"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/jsonscan"
)

// Raw is the text of a valid JSON object or array. It is decoded one level at a time, as far as it is read.
type Raw string

// ValueOf decodes the valid JSON of a string, a number or a boolean, and leaves an object or an array Raw. It is nil for null, and for no JSON.
func ValueOf(json string) any {
	switch {
	case json == "", json == "null":
		return nil
	case json == "true", json == "false":
		return json == "true"
	case json[0] == '"':
		return jsonscan.Unquote(json)
	case json[0] == '{', json[0] == '[':
		return Raw(json)
	}
	number, _ := strconv.ParseFloat(json, 64) // one that is too large is infinite
	return number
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
	for key, member := range jsonscan.Children(string(raw)) {
		o[key] = ValueOf(member)
	}
	return o
}

// list returns the elements of an array, and false for any other value.
func list(value any) ([]any, bool) {
	elements, isList := value.([]any)
	if raw, isRaw := value.(Raw); isRaw && raw[0] == '[' {
		for _, element := range jsonscan.Children(string(raw)) {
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
