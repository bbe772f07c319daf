package httpclient

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
)

// message is one message as a policy sees it. Only a reply of the Responses API, and messages that were joined, have several parts.
type message []part

// part is a piece in its place.
type part struct {
	*piece
	// element is the one that it came from, and place its number in the history, from 1. What a policy wrote has neither.
	element *element
	place   int
	// joined says that it is sent in one message with the part before it.
	joined bool
}

// with is the part with other JSON.
func (p part) with(json string) part {
	if json != p.json {
		p.piece = readPiece(json)
	}
	return p
}

// format is the adapters.Format of JSON messages. It goes by their shape, so one conversation can use two APIs.
type format struct{}

func (format) Read(m message) adapters.Content {
	c := m[0].content
	for _, p := range m[1:] {
		more := &p.content
		c.Text, c.Thinking, c.Calls = slices.Concat(c.Text, more.Text), slices.Concat(c.Thinking, more.Thinking), slices.Concat(c.Calls, more.Calls)
		c.Media, c.MediaNames = slices.Concat(c.Media, more.Media), slices.Concat(c.MediaNames, more.MediaNames)
		c.IDs, c.RefersTo = slices.Concat(c.IDs, more.IDs), slices.Concat(c.RefersTo, more.RefersTo)
		c.Configures = c.Configures || more.Configures
	}
	return c
}

// User and Reply make messages that every API accepts.
func (format) User(text string) message {
	return message{{piece: readPiece(set(`{"role":"user"}`, "content", text))}}
}

func (format) Reply(text string) message {
	return message{{piece: readPiece(set(`{"role":"assistant"}`, "content", text))}}
}

func (format) Join(first, second message) message {
	joined := slices.Concat(first, second)
	joined[len(first)].joined = true
	return joined
}

// WithText may lose a cache marker, which restoreMarkers puts back.
func (format) WithText(m message, text string) message {
	p := m[0]
	switch item := gjson.Parse(p.json); {
	case item.Get("content.0.type").Str == "tool_result":
		return message{p.with(set(p.json, "content.0.content", text))}
	case item.Get("role").Exists():
		return message{p.with(set(p.json, "content", text))}
	case takesText(item) || item.Get("output").Type == gjson.String:
		return message{p.with(set(p.json, "output", text))}
	}
	return m // the results of the provider's own tools have shapes that text cannot replace
}

// takesText reports whether an item of the Responses API has an output that is a string or a list of blocks.
func takesText(item gjson.Result) bool {
	kind := item.Get("type").Str
	return kind == "function_call_output" || kind == "custom_tool_call_output"
}

func (format) WithArguments(m message, replace func(string) string) message {
	m = slices.Clone(m)
	for i, p := range m {
		json, item := p.json, gjson.Parse(p.json)
		replaceString := func(path string) {
			if arguments := item.Get(path); arguments.Type == gjson.String {
				json = set(json, path, replace(arguments.Str))
			}
		}
		switch item.Get("type").Str {
		case "function_call":
			replaceString("arguments")
		case "custom_tool_call":
			replaceString("input")
		}
		for j := range number(item, "tool_calls.#") {
			replaceString(fmt.Sprintf("tool_calls.%d.function.arguments", j))
			replaceString(fmt.Sprintf("tool_calls.%d.custom.input", j))
		}
		for j, block := range item.Get("content").Array() {
			if input := block.Get("input"); block.Get("type").Str == "tool_use" && input.IsObject() {
				json = setRaw(json, fmt.Sprintf("content.%d.input", j), replace(input.Raw))
			}
		}
		m[i] = p.with(json)
	}
	return m
}

// noThinking stands in for a reply that had nothing else, since an empty one is refused.
const noThinking = "[thinking removed]"

func (f format) WithoutThinking(m message) message {
	if !slices.ContainsFunc(m, func(p part) bool { return len(p.content.Thinking) > 0 || p.hasReasoningDetails() }) {
		return m
	}
	if !gjson.Get(m[0].json, "role").Exists() || len(m) > 1 {
		return f.withoutReasoningItems(m)
	}
	json := without(m[0].json, "reasoning_content", "reasoning", "reasoning_details")
	if blocks := gjson.Get(json, "content"); blocks.IsArray() {
		kept := slices.DeleteFunc(blocksOf(blocks, ""), isThinking)
		if len(kept) == 0 {
			kept = []string{set(`{"type":"text"}`, "text", noThinking)}
		}
		json = setRaw(json, "content", array(kept))
	}
	return message{m[0].with(json)}
}

func (p part) hasReasoningDetails() bool { return gjson.Get(p.json, "reasoning_details").Exists() }

func isThinking(block string) bool {
	kind := gjson.Get(block, "type").Str
	return kind == "thinking" || kind == "redacted_thinking"
}

// withoutReasoningItems is WithoutThinking for the Responses API, which refuses an item that has an id without the reasoning that led to it.
// The call of a built-in tool cannot do without its id, so a reply that has one stays whole.
func (f format) withoutReasoningItems(m message) (kept message) {
	for _, p := range m {
		switch gjson.Get(p.json, "type").Str {
		case "reasoning":
		case "", "message", "function_call", "custom_tool_call":
			kept = append(kept, p.with(without(p.json, "id")))
		default:
			return m
		}
	}
	if len(kept) == 0 {
		return f.Reply(noThinking)
	}
	return kept
}
