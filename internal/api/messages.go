package api

import "github.com/ctxbench/ctxbench/internal/content"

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
