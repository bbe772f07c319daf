package textplay

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/simulator"
)

type object = content.Object

// wireFacts has, for each API, its path, how its ids of tool calls begin, and what marks a whole answer, plain or streamed.
var wireFacts = map[provider.API]struct{ path, callPrefix, answer, lastEvent string }{
	provider.Messages:  {"/v1/messages", "toolu_", "content", "message_stop"},
	provider.Chat:      {"/v1/chat/completions", "call_", "choices", "[DONE]"},
	provider.Responses: {"/v1/responses", "call_", "output", "response.completed"},
}

// apiOf is the one that a model's own provider serves.
func apiOf(route *simulator.Route) provider.API {
	switch {
	case route.IsClaude():
		return provider.Messages
	case route.Errors == catalog.ErrorsResponses || route.Rules.OpenAI:
		return provider.Responses
	default:
		return provider.Chat
	}
}

// encoder writes the bodies of requests. The prefix and each message are encoded once.
type encoder struct {
	api    provider.API
	stream bool
	tools  string
	system []string
}

func newEncoder(api provider.API, stream bool, prefix *Prefix) *encoder {
	e := &encoder{api: api, stream: stream}
	var tools []object
	for _, t := range prefix.tools {
		declared := object{"name": t.name, "description": t.description, "parameters": t.schema}
		switch api {
		case provider.Messages:
			declared = object{"name": t.name, "description": t.description, "input_schema": t.schema}
		case provider.Chat:
			declared = object{"type": "function", "function": declared}
		case provider.Responses:
			declared["type"] = "function"
		}
		tools = append(tools, declared)
	}
	e.tools = content.Compact(tools)
	e.system = []string{content.Compact(strings.Join(prefix.system, "\n\n"))}
	if api == provider.Messages {
		e.system = compactEach(e.parts(&message{texts: prefix.system}))
	}
	return e
}

func compactEach(values []object) (encoded []string) {
	for _, value := range values {
		encoded = append(encoded, content.Compact(value))
	}
	return encoded
}

// body is a request. Over Messages, it has a cache marker on the system prompt, on the last message and, if need be, on the last call's.
func (e *encoder) body(prompt []*message, model string, maxTokens int, longLife bool) []byte {
	size := len(e.tools) + len(e.system[0])
	for _, m := range prompt {
		if m.blocks == nil {
			m.blocks = compactEach(e.blocks(m))
		}
		for _, block := range m.blocks {
			size += len(block) + len(`]},{"role":"assistant","content":[`)
		}
	}
	out := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	marker := `,"cache_control":{"type":"ephemeral"}}`
	if longLife {
		marker = `,"cache_control":{"type":"ephemeral","ttl":"1h"}}`
	}
	list := func(blocks []string) {
		for _, block := range blocks {
			if out.Bytes()[out.Len()-1] != '[' {
				out.WriteByte(',')
			}
			out.WriteString(block)
		}
	}
	mark := func() {
		out.Truncate(out.Len() - len("}"))
		out.WriteString(marker)
	}
	fmt.Fprintf(out, `{"model":%s,"stream":%t,"tools":%s,`, content.Compact(model), e.stream, e.tools)
	switch e.api {
	case provider.Messages:
		fmt.Fprintf(out, `"max_tokens":%d,"system":[`, maxTokens)
		list(e.system)
		mark()
		out.WriteString(`],"messages":[{"role":"user","content":[`)
	case provider.Chat:
		fmt.Fprintf(out, `"max_completion_tokens":%d,"messages":[{"role":"system","content":%s}`, maxTokens, e.system[0])
	case provider.Responses:
		fmt.Fprintf(out, `"max_output_tokens":%d,"store":false,"instructions":%s,"input":[`, maxTokens, e.system[0])
	}
	inReply, lastEnd := false, farLastEnd(prompt)
	for i, m := range prompt {
		if isReply := m.role == estimator.Assistant; e.api == provider.Messages && isReply != inReply {
			inReply = isReply
			out.WriteString(`]},{"role":"` + roleName(m) + `","content":[`)
		}
		list(m.blocks)
		if e.api == provider.Messages && i == lastEnd {
			mark()
		}
	}
	if e.api == provider.Messages {
		mark()
		out.WriteString("]}")
	}
	out.WriteString("]}")
	return out.Bytes()
}

// farLastEnd is the last message of the call before, if so much has come since that the cache would not look back to it. Otherwise it is -1.
func farLastEnd(prompt []*message) int {
	const safeBlocks = 12 // the cache looks back over 20, and a proxy may add some
	blocks := 0
	for i, m := range slices.Backward(prompt) {
		blocks += len(m.blocks)
		if m.role == estimator.Assistant && blocks > safeBlocks {
			return i - 1
		} else if m.role == estimator.Assistant {
			break
		}
	}
	return -1
}

func roleName(m *message) string {
	if m.role == estimator.Assistant {
		return "assistant"
	}
	return "user"
}

// blocks is a message as elements of a list: of content blocks for Messages, and of messages or items for the others.
func (e *encoder) blocks(m *message) (blocks []object) {
	prefix, signature := wireFacts[e.api].callPrefix, provider.Sign(0, 0)
	switch isReply, isResult := m.role == estimator.Assistant, m.role == estimator.Tool; {
	case e.api == provider.Messages && isResult:
		return []object{{"type": "tool_result", "tool_use_id": prefix + m.answers, "content": e.content(m)}}
	case e.api == provider.Chat && isResult:
		return []object{{"role": "tool", "tool_call_id": prefix + m.answers, "content": e.content(m)}}
	case isResult:
		return []object{{"type": "function_call_output", "call_id": prefix + m.answers, "output": e.content(m)}}
	case e.api == provider.Messages:
		if m.reasons {
			blocks = []object{{"type": "thinking", "thinking": m.reasoning, "signature": signature}}
		}
		blocks = append(blocks, e.parts(m)...)
		for _, call := range m.calls {
			blocks = append(blocks, object{"type": "tool_use", "id": prefix + call.ID, "name": call.Name, "input": fastjson.RawMessage(call.Arguments)})
		}
	case !isReply:
		return []object{{"role": "user", "content": e.content(m)}}
	case e.api == provider.Chat:
		return []object{chatReply(m)}
	default:
		if m.reasons {
			blocks = []object{{"type": "reasoning", "summary": []object{{"type": "summary_text", "text": m.reasoning}}, "encrypted_content": signature}}
		}
		if len(m.texts) > 0 {
			blocks = append(blocks, object{"type": "message", "role": "assistant", "content": e.parts(m)})
		}
		for _, call := range m.calls {
			blocks = append(blocks, object{"type": "function_call", "call_id": prefix + call.ID, "name": call.Name, "arguments": call.Arguments})
		}
	}
	return blocks
}

func chatReply(m *message) object {
	reply := object{"role": "assistant", "content": strings.Join(m.texts, "\n")}
	if m.reasons {
		reply["reasoning_content"] = m.reasoning + " " // an empty one would count as none
	}
	var calls []object
	for _, call := range m.calls {
		calls = append(calls, object{
			"id": wireFacts[provider.Chat].callPrefix + call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments},
		})
	}
	if calls != nil {
		reply["tool_calls"] = calls
	}
	return reply
}

// content is a plain string where that will do, as agents send it.
func (e *encoder) content(m *message) any {
	if len(m.texts) == 1 && len(m.images) == 0 {
		return m.texts[0]
	}
	return e.parts(m)
}

// parts has a block for each text and image of a message.
func (e *encoder) parts(m *message) (parts []object) {
	kind := "text"
	if e.api == provider.Responses && m.role == estimator.Assistant {
		kind = "output_text"
	} else if e.api == provider.Responses {
		kind = "input_text"
	}
	for _, text := range m.texts {
		parts = append(parts, object{"type": kind, "text": text})
	}
	for _, url := range m.images {
		switch e.api {
		case provider.Messages:
			mediaType, data, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
			parts = append(parts, object{"type": "image", "source": object{"type": "base64", "media_type": mediaType, "data": data}})
		case provider.Chat:
			parts = append(parts, object{"type": "image_url", "image_url": object{"url": url}})
		case provider.Responses:
			parts = append(parts, object{"type": "input_image", "image_url": url})
		}
	}
	return parts
}

// isAnswer reports whether the body of a response is a whole answer of the API that makes the given tool calls.
func (e *encoder) isAnswer(body []byte, calls []provider.ToolCall) bool {
	for _, call := range calls {
		if !bytes.Contains(body, []byte(call.ID)) {
			return false
		}
	}
	if e.stream {
		return bytes.Contains(body, []byte("data:")) && bytes.Contains(body, []byte(wireFacts[e.api].lastEvent))
	}
	return content.AsObject(content.Decoded(string(body))).List(wireFacts[e.api].answer) != nil
}
