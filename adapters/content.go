package adapters

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/estimator/toolkind"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/policies"
)

// Content is what a model reads of one message. It leaves out cache markers and
// metadata, which move from call to call, since it also tells whether the message was edited.
type Content struct {
	Role     estimator.Role
	Text     []string
	Thinking []string
	// Media has the data or the address of each image or file.
	Media []string
	// Calls are those of a reply.
	Calls []ToolCall
	// CallID names the call that a tool result answers, and Failed marks it as an error.
	CallID string
	Failed bool

	// The rest are optional.

	// MediaNames has the file name, title or type of each of Media. It stands in for one that is left out.
	MediaNames []string
	// RefersTo lists the ids that the message cannot be sent without, as a server tool's result names its call.
	// They are looked for in the Calls and the IDs of earlier messages.
	RefersTo, IDs []string
	// Configures is as in policies.Measure.
	Configures bool
	// Transient marks a system message that holds for one turn alone. Any other outlives a fold.
	Transient bool
}

// ToolCall is one call in a reply.
type ToolCall struct{ ID, Name, Arguments string }

func (c *Content) equal(other *Content) bool {
	return c.Role == other.Role && c.CallID == other.CallID && c.Failed == other.Failed &&
		c.Configures == other.Configures && c.Transient == other.Transient && slices.Equal(c.Calls, other.Calls) &&
		slices.Equal(c.Text, other.Text) && slices.Equal(c.Thinking, other.Thinking) && slices.Equal(c.Media, other.Media)
}

// digest tells whether a message was edited. It does not change when a history is stored as JSON and loaded again,
// which may reorder the keys of any object in it. Saved conversations depend on it.
func (c *Content) digest() uint64 {
	hash := xxhash.New()
	add := func(kind string, texts ...string) {
		for _, text := range texts {
			text = canonical(text)
			_, _ = fmt.Fprint(hash, kind, len(text), ":") // a hash takes every write
			_, _ = hash.WriteString(text)
		}
	}
	add("head", c.Role.String(), c.CallID, fmt.Sprint(c.Failed))
	add("text", c.Text...)
	add("thinking", c.Thinking...)
	add("media", c.Media...)
	for _, call := range c.Calls {
		add("call", call.ID, call.Name, call.Arguments)
	}
	return hash.Sum64()
}

// canonical spells a JSON object in one way. Any other text stays as it is.
func canonical(text string) string {
	if !strings.HasPrefix(text, "{") || !json.Valid([]byte(text)) {
		return text
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // two long ids may be one float
	var value any
	_ = decoder.Decode(&value) // it is valid
	return content.Compact(value)
}

// former is what conversations that f9d4540 saved have a hash of.
func (c *Content) former() any {
	return Content{Role: c.Role, Text: c.Text, Thinking: c.Thinking, Media: c.Media, Calls: c.Calls, CallID: c.CallID, Failed: c.Failed}
}

func (c *Content) has(id string) bool {
	return slices.Contains(c.IDs, id) || slices.ContainsFunc(c.Calls, func(call ToolCall) bool { return call.ID == id })
}

func (c *Content) measure() policies.Measure {
	texts := slices.Concat(c.Text, c.Thinking)
	arguments := 0
	for _, call := range c.Calls {
		texts = append(texts, call.Name, call.Arguments)
		arguments += toolkind.Of(call.Name, call.Arguments).ArgumentBytes
	}
	m := estimator.Text(c.Role, texts...)
	m.Images, m.Error, m.ArgumentBytes = len(c.Media), c.Failed, arguments
	m.Standing, m.Configures = c.Role == estimator.System && !c.Transient, c.Configures
	return m
}

// words are what a trace's needs are found in: the message's own texts, and the decoded arguments of its tool calls.
func (c *Content) words() (texts []string, arguments []any) {
	for _, call := range c.Calls {
		arguments = append(arguments, content.Decoded(call.Arguments))
	}
	return slices.Concat(c.Text, c.Thinking), arguments
}

// plainText is the content as text alone. It is never empty, since providers refuse an empty block.
func (c *Content) plainText() string {
	lines := slices.Clone(c.Text)
	for i := range c.Media {
		if i < len(c.MediaNames) && c.MediaNames[i] != "" {
			lines = append(lines, "[attachment removed: "+c.MediaNames[i]+"]")
		} else {
			lines = append(lines, "[attachment removed]")
		}
	}
	for _, call := range c.Calls {
		lines = append(lines, fmt.Sprintf("%s(%s)", call.Name, call.Arguments))
	}
	if text := strings.Join(lines, "\n"); strings.TrimSpace(text) != "" {
		return text
	}
	return "[empty]"
}
