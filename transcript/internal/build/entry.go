package build

import (
	"image"
	"math/bits"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/needs"
	"github.com/ctxbench/ctxbench/transcript/session"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/estimator/tiktoken"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/picture"
)

// Entry is a node of a builder's tree: a message, a call, both, or a compaction.
type Entry struct {
	measured
	builder    *Builder
	Parent     *Entry
	Call       *Call
	Compaction *Compaction
	// Unsent is set when the entry is no message of later prompts.
	Unsent bool
	// Digest is equal for equal content. It never leaves memory.
	Digest      uint64
	identifiers needs.Message
	// uses lists the tool calls of a reply, and answers is the id of the one that a result answers.
	uses    []toolUse
	answers uint64
	// folder is the working directory that a prefix names.
	folder string

	// lastChild and claimed serve to split the tree into branches.
	lastChild *Entry
	claimed   bool
}

// measured is what sizing needs to know of a message.
type measured struct {
	estimator.Measure
	// reasons is set when the message has reasoning, whether or not the log shows it.
	reasons  bool
	pictures []image.Point
	// resultBytes is the part of a reply that is the results of tools which the provider ran. The model did not write it.
	resultBytes int
	// tool names the tool that made a result, and subject its file or command.
	tool, subject string
	// parts and answeredCall are as in a notedMessage. parts is empty unless the batch indexes text.
	parts        []notedPart
	answeredCall int
}

// Text adds text that the model is sent.
func (e *Entry) Text(text string) { e.addText(logtext.Text, text) }

func (e *Entry) addText(kind logtext.Kind, text string) {
	e.note(kind, "", text)
	e.measure(text)
	e.builder.Src.scanner.Scan(&e.identifiers, text, false)
}

// Omitted adds text that was sent, of which the log has only the length.
func (e *Entry) Omitted(bytes int) {
	bytes = min(max(bytes, 0), session.MaxTokens)
	e.Bytes += bytes
	e.Tokens += round(float64(bytes) / usualRate)
	e.Digest = e.Digest*31 + uint64(bytes)
}

func (e *Entry) measure(text string) {
	if text == "" {
		return
	}
	e.Bytes += len(text)
	e.builder.Src.taken.textBytes += len(text)
	e.builder.Src.Evidence.Taken.Text = true
	e.NonASCII += NonASCII(text)
	e.Digest = e.Digest*31 + xxhash.Sum64String(text)
	switch b := e.builder; {
	case b.Src.batch.CountTokens:
		e.Tokens += tiktoken.Count(text)
	case !b.HasUsage:
		b.uncounted = append(b.uncounted, heldText{e, strings.Clone(text)})
	}
}

// NonASCII agrees with estimator.Text, and takes eight bytes at a time.
func NonASCII(s string) int {
	n := 0
	for ; len(s) >= 8; s = s[8:] {
		word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		// The first byte of such a character has its two top bits set.
		n += bits.OnesCount64(word & (word << 1) & 0x8080808080808080)
	}
	return n + estimator.Text(0, s).NonASCII
}

// Reasoning adds the model's reasoning. The text is empty where the log hides it.
func (e *Entry) Reasoning(text string) {
	e.reasons = true
	e.ThinkingBytes += len(text)
	e.addText(logtext.Reasoning, text)
}

// Image adds an image, given as base64 or a data URL. Anything else is one of unknown size.
func (e *Entry) Image(data string) {
	e.note(logtext.Image, "", data)
	e.Images++
	e.pictures = append(e.pictures, picture.Size(data))
	e.Digest = e.Digest*31 + uint64(len(data)-strings.IndexByte(data, ',')-1) // the same with or without a URL's header
}

// Data adds decoded JSON that is sent as JSON, such as tool schemas or a structured result.
func (e *Entry) Data(value any) {
	data := content.Compact(value)
	e.note(logtext.Data, "", data)
	e.measure(data)
	content.EachString(value, func(text string) { e.builder.Src.scanner.Scan(&e.identifiers, text, false) })
}

// Content adds decoded message content: a string, a block or a list of them.
func (e *Entry) Content(value any) {
	switch v := value.(type) {
	case string:
		e.Text(v)
	case []any:
		for _, item := range v {
			e.Content(item)
		}
	case map[string]any:
		block := api.BlockOf(v)
		e.Block(&block)
	}
}

// Block adds one block of content.
func (e *Entry) Block(b *api.Block) {
	before, kind := e.Measure, b.Kind()
	switch kind {
	case api.Summary: // it replaces history, and is no part of a message
	case api.Text:
		e.Text(b.Payload())
	case api.Reasoning:
		e.Reasoning(b.Payload())
	case api.ToolCall, api.ServerCall:
		e.ToolCallWithID(b.ID, b.Name, b.Input)
	case api.Image:
		e.Image(b.Payload())
	case api.File:
		if nested := b.Nested(); nested != nil {
			e.Content(nested)
		} else {
			e.Image("") // encoded data is not text, and its weight shows only in usage
		}
	case api.ToolResult, api.ServerResult, api.Other:
		e.Text(b.Text)
		e.Content(b.Content)
	}
	if kind == api.ServerResult {
		e.resultBytes += e.Bytes - before.Bytes
	} else if (kind == api.Other || kind == api.Text) && e.Bytes == before.Bytes && e.Images == before.Images {
		content.EachProse(b.Origin, e.Text) // its spelling is not known here, but it is sent all the same
	}
}

// SetMeasure gives an entry the measure that its host took.
func (e *Entry) SetMeasure(m estimator.Measure) {
	m.ThinkingBytes = min(m.ThinkingBytes, m.Bytes)
	e.Measure = m
	e.reasons = m.ThinkingBytes > 0
	e.Digest = uint64(m.Bytes)
}
