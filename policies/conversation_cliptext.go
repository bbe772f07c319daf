package policies

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

const clipMarker = "\n[... removed to fit the context window ...]\n"

// ClipText cuts text to at most limit bytes, keeping its start and its end around a marker.
// A limit too small for the marker leaves the marker alone, unless the text is no longer.
func ClipText(text string, limit int) string {
	if len(text) <= max(limit, len(clipMarker)) {
		return text
	}
	room := limit - len(clipMarker)
	if room < len(clipMarker) {
		return strings.TrimSpace(clipMarker)
	}
	head, tail := room-room/4, len(text)-room/4
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + clipMarker + text[tail:]
}

// ClipJSON cuts the longest strings of a tool call's arguments, so that together its strings have at most limit bytes
// beside the markers. The result is JSON of the same shape. Arguments that are not JSON are cut as text.
func ClipJSON(arguments string, limit int) string {
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(arguments)) || decoder.Decode(&value) != nil {
		return ClipText(arguments, limit)
	}
	var lengths []int
	mapStrings(value, func(text string) string {
		lengths = append(lengths, len(text))
		return text
	})
	fits := func(each int) bool {
		total := 0
		for _, length := range lengths {
			total += min(length, each)
		}
		return total <= limit
	}
	if fits(len(arguments)) {
		return arguments
	}
	each := rewrite.Largest(fits)
	var clipped bytes.Buffer
	encoder := json.NewEncoder(&clipped)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(mapStrings(value, func(text string) string { return ClipText(text, each) })) // it came from JSON
	return strings.TrimSpace(clipped.String())
}

// mapStrings replaces each string value of decoded JSON, in place.
func mapStrings(value any, replace func(string) string) any {
	switch v := value.(type) {
	case string:
		return replace(v)
	case []any:
		for i, item := range v {
			v[i] = mapStrings(item, replace)
		}
	case map[string]any:
		for key, item := range v {
			v[key] = mapStrings(item, replace)
		}
	}
	return value
}
