// Package content looks into decoded JSON: the objects, strings and lists that logs and requests hold.
// What they mean in a provider's API is in package api.
package content

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ctxbench/ctxbench/internal/fastjson"
)

// Object is a decoded JSON object. A nil one has no members.
type Object map[string]any

// AsObject is nil for a value that is no object.
func AsObject(value any) Object {
	o, _ := value.(map[string]any)
	return o
}

// Str is the first of the keys' values that is a string and not empty.
func (o Object) Str(keys ...string) string {
	for _, key := range keys {
		if text, _ := o[key].(string); text != "" {
			return text
		}
	}
	return ""
}

// Child is the value of a key, if that is an object.
func (o Object) Child(key string) Object { return AsObject(o[key]) }

// List is the value of a key, if that is an array.
func (o Object) List(key string) []any {
	list, _ := o[key].([]any)
	return list
}

// Blocks is a list as it is, and anything else as a list of one.
func Blocks(content any) []any {
	if list, ok := content.([]any); ok {
		return list
	}
	return []any{content}
}

// Compact writes decoded JSON as a model is sent it: with no spaces, and empty for null.
func Compact(value any) string {
	if value == nil {
		return ""
	}
	var text strings.Builder
	encoder := fastjson.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was decoded can be encoded
	return strings.TrimSuffix(text.String(), "\n")
}

// Decoded decodes a string that holds an object or an array. Any other value stays as it is.
func Decoded(value any) any {
	text, _ := value.(string)
	text = strings.TrimSpace(text)
	var decoded any
	if text != "" && (text[0] == '{' || text[0] == '[') && fastjson.Unmarshal([]byte(text), &decoded) == nil {
		return decoded
	}
	return value
}

// EachString visits the string values in decoded JSON, in no fixed order.
func EachString(value any, visit func(string)) {
	switch v := value.(type) {
	case string:
		visit(v)
	case []any:
		for _, item := range v {
			EachString(item, visit)
		}
	case map[string]any:
		for _, item := range v {
			EachString(item, visit)
		}
	}
}

// FirstText is the text that content opens with.
func FirstText(content any) string {
	if list, ok := content.([]any); ok && len(list) > 0 {
		content = list[0]
	}
	if text, ok := content.(string); ok {
		return text
	}
	return AsObject(content).Str("text")
}

// AllTextOpensWith reports whether content is only text, each block of it under one of the marks.
func AllTextOpensWith(content any, marks []string) bool {
	list := Blocks(content)
	return len(list) > 0 && !slices.ContainsFunc(list, func(block any) bool { return !OpensWith(FirstText(block), marks) })
}

// OpensWith reports whether text starts with one of the marks, after any space.
func OpensWith(text string, marks []string) bool {
	text = strings.TrimLeft(text, " \r\n")
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(text, mark) })
}

// EachProse visits the string values in decoded JSON that are prose, in the order of their keys.
// It passes over names, ids and encoded data, which are short or have no spaces.
func EachProse(value any, visit func(string)) {
	const longerThanNames = 24
	switch v := value.(type) {
	case string:
		if len(v) > longerThanNames && strings.ContainsFunc(v, func(r rune) bool { return r == ' ' || r == '\n' || r >= utf8.RuneSelf }) {
			visit(v)
		}
	case []any:
		for _, item := range v {
			EachProse(item, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			EachProse(v[key], visit)
		}
	}
}
