package httpclient

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/jsonscan"
)

// body is a request whose list of messages is held apart from its settings.
// Each look-up scans the JSON, and the list is nearly all of it, so this keeps the look-up of a setting quick.
type body struct {
	settings gjson.Result
	// elements is nil if the request has no list that can be read.
	elements []*element
	// tools is the JSON of the tools, and definitions the text of those that the model is shown.
	tools       string
	definitions []string
}

// element is one member of a request's list.
type element struct {
	json string
	// pieces has one for each of Anthropic's tool results, and one for what the user said beside them. Any other element is one piece.
	pieces []*piece
}

// readBody takes a request apart. What it shares with the last one is only compared, which is far quicker than reading it.
func readBody(data []byte, listKey string, last *body) *body {
	b := &body{}
	var settings string
	if start := jsonscan.MemberStart(data, listKey); start >= 0 && data[start] == '[' {
		var rest []byte
		b.elements, rest = readList(data[start+1:], last.elements)
		settings = string(data[:start]) + "[]" + string(rest)
	} else {
		settings = string(data)
		if input := gjson.Get(settings, "input"); listKey == "input" && input.Type == gjson.String {
			b.elements = []*element{readElement(`{"role":"user","content":` + input.Raw + `}`)}
		}
	}
	if !gjson.Valid(settings) {
		return &body{}
	}
	b.settings = gjson.Parse(settings)
	tools := b.settings.Get("tools")
	if b.tools, b.definitions = tools.Raw, last.definitions; b.tools != last.tools {
		b.definitions = definitions(tools)
	}
	return b
}

// readList reads objects up to the bracket that ends their list, and returns what follows it. It returns nil for a damaged list.
func readList(data []byte, last []*element) (elements []*element, rest []byte) {
	for {
		data = bytes.TrimSpace(data)
		var e *element
		if i := len(elements); i < len(last) && len(data) >= len(last[i].json) && string(data[:len(last[i].json)]) == last[i].json {
			e = last[i]
		} else if end := jsonscan.ValueEnd(data); end > 0 && data[0] == '{' && gjson.ValidBytes(data[:end]) {
			e = readElement(string(data[:end]))
		} else {
			return nil, nil
		}
		elements, data = append(elements, e), bytes.TrimSpace(data[len(e.json):])
		if rest, ends := bytes.CutPrefix(data, []byte("]")); ends {
			return elements, rest
		}
		var more bool
		if data, more = bytes.CutPrefix(data, []byte(",")); !more {
			return nil, nil
		}
	}
}

func readElement(json string) *element {
	e, item := &element{json: json}, api.ItemOf(api.Raw(json))
	blocks := rawBlocks(&item)
	results := 0
	for results < len(blocks) && gjson.Get(blocks[results], "type").Str == "tool_result" {
		results++
	}
	if results == 0 || len(blocks) == 1 {
		e.pieces = []*piece{pieceOf(json, &item)}
		return e
	}
	envelope := setRaw(json, "content", "[]")
	add := func(blocks ...string) {
		e.pieces = append(e.pieces, readPiece(setRaw(envelope, "content", array(blocks))))
	}
	for _, result := range blocks[:results] {
		add(result)
	}
	if results < len(blocks) {
		add(blocks[results:]...)
	}
	return e
}

// rawBlocks has the JSON of each block of an item's content. It is nil if that is no list.
func rawBlocks(item *api.Item) (blocks []string) {
	if list, isRaw := item.Content.(api.Raw); isRaw && list[0] == '[' {
		for _, block := range jsonscan.Children(string(list)) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// definitions lists the tools that the model is shown, less their cache markers.
// Keys are sorted, since Anthropic's SDK writes some in random order.
func definitions(tools gjson.Result) (all []string) {
	for _, tool := range tools.Array() {
		switch {
		case tool.Get("defer_loading").Bool(): // it joins the prompt only where a search finds it
		case tool.Get("type").Str == "namespace":
			all = append(append(all, without(tool.Raw, "tools")), definitions(tool.Get("tools"))...)
		default:
			all = append(all, gjson.Get(without(tool.Raw, "cache_control"), `@pretty:{"sortKeys":true}|@ugly`).Raw)
		}
	}
	return all
}

// messagesOf groups parts into messages. In the Responses API, each run of the model's items is one reply.
func (e *endpoint) messagesOf(parts []part) []message {
	messages := make([]message, 0, len(parts))
	start := 0
	for i, p := range parts {
		last := i == len(parts)-1
		if last || e.list != "input" || p.content.Role != estimator.Assistant || parts[i+1].content.Role != estimator.Assistant {
			messages, start = append(messages, parts[start:i+1:i+1]), i+1
		}
	}
	return messages
}

// assemble makes the elements of a list. The pieces of one element come together again, as do messages that the policy joined.
func (e *endpoint) assemble(parts []part) (list []string) {
	for len(parts) > 0 {
		n := 1
		for n < len(parts) && (parts[n].joined || parts[n].element != nil && parts[n].element == parts[n-1].element) {
			n++
		}
		list, parts = append(list, e.merge(parts[:n])), parts[n:]
	}
	return list
}

// merge makes one element of some parts.
func (e *endpoint) merge(parts []part) string {
	if len(parts) == 1 {
		return parts[0].json
	}
	if whole := parts[0].element; whole != nil && slices.EqualFunc(parts, whole.pieces, func(p part, was *piece) bool { return p.piece == was }) {
		return whole.json
	}
	var blocks, texts []string
	envelope := parts[0].json
	for _, p := range parts {
		content := gjson.Get(p.json, "content")
		blocks = append(blocks, blocksOf(content, e.textType)...)
		if content.Type == gjson.String {
			texts = append(texts, content.Str)
		}
		if p.element != nil { // the agent's message may have more fields than the policy's
			envelope = p.json
		}
	}
	if len(texts) == len(parts) && e.path == "/chat/completions" { // some servers of this API take no list of blocks
		return set(envelope, "content", strings.Join(texts, "\n\n"))
	}
	return setRaw(envelope, "content", array(blocks))
}

// withList puts a list into a request's settings. It copies the list once, where sjson would do so several times.
func withList(settings, key string, list []string) []byte {
	old := gjson.Get(settings, key)
	size := len(settings) + len(list) + 2
	for _, element := range list {
		size += len(element)
	}
	data := append(append(make([]byte, 0, size), settings[:old.Index]...), '[')
	for i, element := range list {
		if i > 0 {
			data = append(data, ',')
		}
		data = append(data, element...)
	}
	return append(append(data, ']'), settings[old.Index+len(old.Raw):]...)
}
