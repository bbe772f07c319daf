package cline

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// message is one of a session or of a task's history.
type message struct {
	ID      string `json:"id"`
	Role    string `json:"role"`
	Content any    `json:"content"`
	// Time is in milliseconds. That of a reply is its end.
	Time     float64   `json:"ts"`
	Model    modelInfo `json:"modelInfo"`
	Metrics  metrics   `json:"metrics"`
	Metadata struct {
		Kind        string `json:"kind"`
		DisplayOnly bool   `json:"displayOnly"`
	} `json:"metadata"`
}

func (m *message) isSummary() bool { return m.Metadata.Kind == "compaction_summary" }

// modelInfo has the names of sessions, and then those of tasks.
type modelInfo struct {
	ID         string `json:"id"`
	Provider   string `json:"provider"`
	ModelID    string `json:"modelId"`
	ProviderID string `json:"providerId"`
}

func (m modelInfo) name() string {
	name := cmp.Or(m.ID, m.ModelID)
	if plain, long := strings.CutSuffix(name, ":1m"); long {
		name = plain + "[1m]" // the catalog's spelling of the long window
	}
	return catalog.Qualified(cmp.Or(m.Provider, m.ProviderID), name)
}

type metrics struct {
	input.Usage
	Cost float64 `json:"cost"`
	// OfTask is what a task has instead. Cached adds up reads and writes.
	OfTask *struct {
		Prompt     input.Count `json:"prompt"`
		Completion input.Count `json:"completion"`
		Cached     input.Count `json:"cached"`
	} `json:"tokens"`
}

// history adds messages in order.
type history struct {
	*build.Builder
	// last is the time of the message before, which is when a call was sent.
	last time.Time
}

// add returns the entry of a reply, and otherwise nil.
func (h *history) add(m *message) (reply *build.Entry) {
	switch {
	case m.Metadata.DisplayOnly:
	case m.isSummary():
		h.Compacted(build.Compaction{SummaryBytes: len(content.FirstText(m.Content))})
	case m.Role == "assistant":
		reply = h.Reply(h.call(m))
		reply.Content(m.Content)
	case m.Role == "user":
		h.addInput(content.Blocks(m.Content))
	default:
		h.Src.Bad("a message has a role that is not user or assistant")
	}
	h.last = input.AnyTime(m.Time)
	return reply
}

func (h *history) call(m *message) build.Call {
	c := build.Call{At: cmp.Or(h.last, input.AnyTime(m.Time)), Model: m.Model.name(), Usage: m.Metrics.Tokens()}
	if m.Time > 0 {
		c.ID = fmt.Sprint(m.ID, m.Time)
	}
	if t := m.Metrics.OfTask; t != nil {
		c.Usage = session.Usage{Prompt: t.Prompt.Int(), Output: t.Completion.Int()}
		if t.Prompt < t.Cached || !countsCacheAsInput(m.Model.ProviderID) {
			c.Usage.Prompt += t.Cached.Int()
		}
		h.CacheUnknown = true
	}
	c.Usage.CostUSD = max(0, m.Metrics.Cost)
	return c
}

// countsCacheAsInput reports the providers whose count of the whole prompt the extension stores as its input.
func countsCacheAsInput(provider string) bool {
	return slices.Contains([]string{"openai", "litellm", "oca", "xai", "zai", "qwen", "fireworks", "lmstudio"}, provider)
}

var (
	// Without function calling, the result of a tool is text that opens with the tool's name in brackets.
	resultOpening = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\[[a-z_]+[ \]]`) })
	// What the user types in answer to a tool stands in one of these tags, within the tool's result.
	userTags = []string{"<feedback>\n", "<answer>\n", "<user_message>\n"}
)

// isResult reports text in the user's role that only a tool wrote.
func isResult(text string) bool {
	return resultOpening().MatchString(text) && !hasUserText(text)
}

func hasUserText(text string) bool {
	return slices.ContainsFunc(userTags, func(tag string) bool { return strings.Contains(text, tag) })
}

// addInput adds a message in the user's role. The notes that Cline appends to a result are part of that result.
func (h *history) addInput(blocks []any) {
	var e *build.Entry
	for _, value := range blocks {
		text, isText := value.(string)
		block := api.Block{Type: "text", Text: text}
		if !isText {
			block = api.BlockOf(value)
		}
		switch {
		case block.Kind() == api.ToolResult:
			e = h.Message(estimator.Tool).Answers(block.ToolUseID, block.IsError)
			addResult(e, block.Content)
			continue
		case e == nil && isResult(block.Text):
			e = h.Message(estimator.Tool)
		case e == nil, e.Role == estimator.Tool && (hasUserText(block.Text) || strings.HasPrefix(block.Text, "<user_input")):
			e = h.Message(estimator.User)
		}
		if file := content.AsObject(value).Str("content"); block.Type == "file" && file != "" {
			e.Text(file)
		} else {
			e.Block(&block)
		}
	}
}

// addResult adds blocks, or the objects that Cline's own tools return, which are sent as JSON.
func addResult(e *build.Entry, result any) {
	for _, item := range content.Blocks(result) {
		if o := content.AsObject(item); o != nil && o.Str("type") == "" {
			e.Data(item)
		} else {
			e.Content(item)
		}
	}
}
