package api

import (
	"cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
)

// Turn reads one element of the contents of a request to Gemini, from its role and its parts.
func Turn(role string, parts any) []Message {
	if role == "model" {
		return []Message{{Role: estimator.Assistant, Blocks: Blocks(parts)}}
	}
	return splitResults(Message{Blocks: Blocks(parts)})
}

// readPart reads a part of Gemini's API, which has no type. Any other object without one is structured data, which is sent as JSON.
func (b *Block) readPart(o content.Object) {
	// Google's APIs take each name in two spellings.
	member := func(camel, snake string) content.Object {
		if o[camel] != nil {
			return object(o[camel])
		}
		return object(o[snake])
	}
	call, result := member("functionCall", "function_call"), member("functionResponse", "function_response")
	inline, file := member("inlineData", "inline_data"), member("fileData", "file_data")
	onlySignature := len(o) == 1 && o.Str("thoughtSignature", "thought_signature") != ""
	switch {
	case call != nil:
		b.Type, b.ID, b.Name, b.Input = "tool_use", call.Str("id"), call.Str("name"), call["args"]
	case result != nil:
		response := object(result["response"])
		output := response.Str("output", "error")
		if output == "" || len(response) > 1 {
			output = AsText(result["response"])
		}
		b.Type, b.ToolUseID, b.Name = "tool_result", result.Str("id"), result.Str("name")
		b.IsError, b.Content = response["error"] != nil, []any{output, result["parts"]}
	case inline != nil || file != nil:
		b.Type, b.Text = "image", ""
		b.setData(nil, cmp.Or(inline.Str("data"), file.Str("fileUri", "file_uri")))
	case o["thought"] == true:
		b.Type, b.Thinking, b.Text = "thinking", b.Text, ""
	case b.Text != "" || o["text"] == "" || onlySignature:
		b.Type = "text"
	default:
		b.Type, b.Text = "text", without(b.Origin, "thoughtSignature", "thought_signature")
	}
}
