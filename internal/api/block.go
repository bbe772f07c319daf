package api

import (
	"cmp"
	"strings"

	"github.com/ctxbench/ctxbench/internal/content"
)

// Block is one piece of a message. [BlockOf] reads one of any API.
//
// Its tags are Anthropic's names, so a reader of Anthropic's logs can decode straight into it, which is faster.
type Block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Thinking string `json:"thinking"`
	// ID, Name and Input are those of a tool call.
	ID    string `json:"id"`
	Name  string `json:"name"`
	Input any    `json:"input"`
	// ToolUseID, IsError and Content are those of a tool result. Other blocks may nest Content too.
	ToolUseID string `json:"tool_use_id"`
	IsError   bool   `json:"is_error"`
	Content   any    `json:"content"`
	Source    any    `json:"source"`

	// Signature is the opaque data with which reasoning must be sent back.
	Signature string `json:"-"`
	Marker    Marker `json:"-"`
	// Origin is the JSON object that the block was read from, if any, and Index its place in the message's content.
	Origin any `json:"-"`
	Index  int `json:"-"`
}

// Kind says how a block is to be weighed.
type Kind int

// The kinds of block.
const (
	// Other is a block of a type that is not known here. It may have Text or Content.
	Other Kind = iota
	// Text is plain text, in Payload.
	Text
	// Reasoning is the model's reasoning. Payload is empty where it is hidden.
	Reasoning
	// Image has base64, a URL or a file's id in Payload.
	Image
	// File is any other encoded data, such as a PDF or sound. Its Payload is never text.
	File
	// ToolCall has ID, Name and Input. The client answers it with a ToolResult, which has ToolUseID, IsError and Content.
	ToolCall
	ToolResult
	// ServerCall and ServerResult are the same for a tool that the provider runs. Both stand inside the reply.
	ServerCall
	ServerResult
	// Summary is a provider's summary of the history before it, in Payload. It may be encrypted.
	Summary
)

// Kind sorts the block.
func (b *Block) Kind() Kind {
	switch b.Type {
	case "text", "input_text", "output_text", "summary_text", "refusal":
		return Text
	case "thinking", "redacted_thinking", "reasoning":
		return Reasoning
	case "tool_use":
		return ToolCall
	case "server_tool_use", "mcp_tool_use":
		return ServerCall
	case "tool_result":
		return ToolResult
	case "image":
		return Image
	case "document", "file", "input_file", "input_audio":
		if object(b.Source).Str("type") == "text" {
			return Text
		}
		return File
	case "compaction":
		return Summary
	}
	if strings.HasSuffix(b.Type, "_tool_result") {
		return ServerResult
	}
	return Other
}

// Payload is the block's text, its reasoning or its encoded data.
func (b *Block) Payload() string {
	if source := object(b.Source); source != nil && b.Text == "" {
		return source.Str("data", "url", "file_id")
	}
	return b.Thinking + b.Text
}

// BlockOf reads a JSON object that is a block of any API.
func BlockOf(value any) Block {
	o := object(value)
	b := Block{Type: o.Str("type"), Text: o.Str("text", "refusal"), Origin: value, Marker: MarkerOf(o)}
	switch b.Type {
	case "text":
	case "":
		b.readPart(o)
	case "toolCall": // as pi logs it
		b.Type, b.ID, b.Name, b.Input = "tool_use", o.Str("id"), o.Str("name"), o["arguments"]
	case "image", "input_image", "image_url", "computer_screenshot":
		b.Type = "image"
		b.setData(o["source"], cmp.Or(o.Str("data", "image_url", "file_id"), object(o["image_url"]).Str("url")))
	case "file", "input_file", "input_audio":
		b.setData(o["source"], cmp.Or(o.Str("file_data", "file_id", "file_url", "data"), object(o[b.Type]).Str("file_data", "file_id", "data")))
	default:
		b.readAnthropic(o)
	}
	return b
}

// setData gives the block a source: its own if it has one, and otherwise one that holds the data.
func (b *Block) setData(source any, data string) {
	if b.Source = source; source == nil {
		b.Source = map[string]any{"data": data}
	}
}

// Blocks reads content, which is a string, a block, or a list of those.
func Blocks(content any) []Block { return appendBlocks(nil, content, 0) }

func appendBlocks(blocks []Block, value any, index int) []Block {
	if elements, isList := list(value); isList {
		for i, element := range elements {
			blocks = appendBlocks(blocks, element, i)
		}
		return blocks
	}
	switch v := value.(type) {
	case string:
		return append(blocks, Block{Type: "text", Text: v, Index: index})
	case map[string]any, Raw:
		b := BlockOf(v)
		b.Index = index
		return append(blocks, b)
	}
	return blocks
}

// readAnthropic reads the members that a block of Anthropic's Messages API may have.
func (b *Block) readAnthropic(o content.Object) {
	b.ID, b.Name, b.Input = o.Str("id"), o.Str("name"), o["input"]
	b.ToolUseID, b.IsError = o.Str("tool_use_id"), o["is_error"] == true
	b.Content, b.Source = o["content"], o["source"]
	switch b.Kind() {
	case Reasoning:
		b.Thinking, b.Signature = o.Str("thinking"), o.Str("signature", "data")
	case Summary:
		b.Text = o.Str("content", "encrypted_content")
	default:
	}
}

// Nested is the content of a document that is made of blocks. It is nil for any other block.
func (b *Block) Nested() any {
	if source := object(b.Source); source.Str("type") == "content" {
		return source["content"]
	}
	return nil
}
