// Package goose reads goose: its store, ~/.local/share/goose/sessions/sessions.db, its exports, and the JSONL files of older releases.
//
// Traps:
//   - Input includes what was read from the cache and what was written to it.
//   - A reply's usage is in its metadata. The model, and the usage of summaries, are in usage_ledger, whose rows name no message.
//   - A row of the ledger that is "carried_forward" is the sum of the calls from before the ledger. Those have no usage of their own.
//   - The table of sessions holds totals, and the size of the last prompt.
//   - A reply with several tool calls is stored as one message for each, and all of them repeat its reasoning.
//   - A compaction hides the older messages from the agent. It adds the summary, a reply that no model wrote, and the user's message again.
//   - A copy of a session repeats the messages, and the store repeats the older files.
package goose

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads exports and the older files.
var Format = &build.Format{
	Name:        "goose",
	Description: "goose's SQLite store and exports",
	Traits:      session.Traits{UsageOptional: true, SummaryKeepsNoTail: true},
	Detect: func(s input.Shape) bool {
		return s.Has("working_dir") && (s.Has("id", "conversation") || s.Has("description", "message_count"))
	},
	Owns: func(s input.Shape) bool { return s.Has("role", "created", "content") },
	Read: readFile,
}

// export is one session. In an older file, its messages are the lines that follow.
type export struct {
	// ID is that of the line that holds the session.
	ID        string `json:"-"`
	Folder    string `json:"working_dir"`
	CreatedAt string `json:"created_at"`
	Type      string `json:"session_type"`
	Provider  string `json:"provider_name"`
	Config    struct {
		Model  string      `json:"model_name"`
		Window input.Count `json:"context_limit"`
	} `json:"model_config"`
	LastPrompt input.Count `json:"input_tokens"`
	Messages   []message   `json:"conversation"`

	ledger []ledgerRow
}

type message struct {
	ID      string           `json:"id"`
	Role    string           `json:"role"`
	Created float64          `json:"created"`
	Content []content.Object `json:"content"`
	Meta    struct {
		UserVisible  *bool `json:"userVisible"`
		AgentVisible *bool `json:"agentVisible"`
		TurnContext  bool  `json:"turnContext"`
		Usage        usage `json:"usage"`
		Inference    struct {
			Provider string `json:"provider"`
			Model    string `json:"requestedModel"`
		} `json:"inference"`
	} `json:"metadata"`
}

type usage struct {
	input.Usage
	Cost      float64 `json:"cost"`
	ElapsedMS float64 `json:"elapsedMs"`
}

func (u usage) billed() session.Usage {
	billed := u.Tokens()
	billed.CostUSD = max(0, u.Cost)
	return billed
}

func hidden(visible *bool) bool { return visible != nil && !*visible }

func (m *message) has(blockType string) bool {
	return slices.ContainsFunc(m.Content, func(block content.Object) bool { return block.Str("type") == blockType })
}

func (m *message) text() (text string) {
	for _, block := range m.Content {
		text += block.Str("text")
	}
	return text
}

// isContinuation reports the reply that goose writes after a summary.
func (m *message) isContinuation() bool {
	return m.Role == "assistant" && hidden(m.Meta.UserVisible) && m.Meta.Usage.Input == 0 && strings.Contains(m.text(), "summary")
}

func readFile(src *build.Source) error {
	type line struct {
		export
		message
	}
	var current *export
	for l := range input.LineRecords[line](src.File) {
		if l.Role != "" && current != nil {
			current.Messages = append(current.Messages, l.message)
			continue
		}
		if current != nil {
			current.add(src)
		}
		current = new(l.export)
		current.ID = cmp.Or(l.message.ID, strings.TrimSuffix(filepath.Base(src.Path), ".jsonl"))
	}
	if current != nil {
		current.add(src)
	}
	return nil
}

// conversation is a session that is being built.
type conversation struct {
	*build.Builder
	*export
	// reply is the last one, and replyCreated its time, while more of it may follow.
	reply        *build.Entry
	replyCreated float64
	// request is the user's last message, which goose repeats after a summary.
	request string
	// summary is the last compaction, until it has been given its row of the ledger.
	summary *build.Compaction
}

func (e *export) add(src *build.Source) {
	c := &conversation{Builder: src.NewBuilder(e.ID), export: e}
	c.Subagent = e.Type == "sub_agent"
	c.Window = e.Config.Window.Int()
	c.Started = input.ParseTime(e.CreatedAt)
	c.MayCopy = len(e.Messages) > 0 && input.AnyTime(e.Messages[0].Created).Before(c.Started)
	c.CacheUnknown = true
	c.WorkingDirectory(e.Folder)
	if len(e.ledger) > 0 && !slices.ContainsFunc(e.Messages, func(m message) bool { return m.Meta.Usage.Input > 0 }) {
		c.finishFromLedger()
		return
	}
	lastSummary := -1
	for i := range e.Messages {
		if e.Messages[i].isContinuation() {
			lastSummary = i
		}
	}
	for i := 0; i < len(e.Messages); i++ {
		switch m := &e.Messages[i]; {
		case i+1 < len(e.Messages) && e.Messages[i+1].isContinuation():
			c.Compacted(build.Compaction{
				ID: fmt.Sprint(m.Created), SummaryBytes: len(m.text()), Summarizer: m.Meta.Usage.billed(),
				Manual: strings.Contains(e.Messages[i+1].text(), "at the user's request"),
			})
			c.summary, c.reply = c.Tip.Compaction, nil
			i++
			if i+1 < len(e.Messages) && e.Messages[i+1].Role == "user" && e.Messages[i+1].text() == c.request {
				i++
			}
		case i > lastSummary && hidden(m.Meta.AgentVisible) && m.Meta.Usage.Input == 0 && !m.has("toolRequest") && !m.has("toolResponse"):
			// No compaction hid it, so it was only ever shown to the user.
		case m.Role == "assistant":
			c.addReply(m)
		default:
			c.addInput(m)
		}
	}
	c.billUpTo(len(c.ledger))
	if !c.HasUsage && lastSummary < 0 {
		c.fitPrefix()
	}
	c.Finish()
}

// fitPrefix gives a session with no usage for its calls the prefix that its last prompt implies, since that is not logged.
func (c *conversation) fitPrefix() {
	const bytesPerToken = 4
	rest, atLastCall := c.LastPrompt.Int()*bytesPerToken, 0
	for _, e := range c.Entries {
		if e.Call != nil {
			atLastCall = rest
		}
		rest -= e.Bytes
	}
	c.Prefix.Omitted(atLastCall)
}

func (c *conversation) addInput(m *message) {
	role := estimator.User
	if hidden(m.Meta.UserVisible) && (m.Meta.TurnContext || !hidden(m.Meta.AgentVisible)) {
		role = estimator.System
	}
	var e *build.Entry
	for _, block := range m.Content {
		switch block.Str("type") {
		case "toolResponse":
			result := block.Child("toolResult")
			value := result.Child("value")
			e := c.Message(estimator.Tool).Answers(block.Str("id"), result.Str("status") == "error" || value["isError"] == true)
			e.Text(result.Str("error"))
			for _, item := range slices.Concat(value.List("content"), result.List("value")) {
				// A tool may return one text for the model and another for the user.
				if audience := content.AsObject(item).Child("annotations").List("audience"); audience == nil || slices.Contains(audience, "assistant") {
					e.Content(item)
				}
			}
		case "text", "image":
			if e == nil {
				e = c.Message(role)
			}
			e.Content(map[string]any(block))
		}
	}
	if e != nil && role == estimator.User {
		c.request = m.text()
		c.reply = nil
	}
}

func (c *conversation) addReply(m *message) {
	billed := m.Meta.Usage.Input > 0
	if !billed && !m.has("text") && !m.has("toolRequest") && !m.has("thinking") {
		return // a notice
	}
	adjoins := c.reply != nil && c.Tip == c.reply
	repeats := c.reply != nil && !adjoins && m.Created == c.replyCreated && m.has("toolRequest")
	if !adjoins && !repeats || billed && c.reply.Call.Usage.Prompt > 0 {
		repeats = false
		c.reply, c.replyCreated = c.Reply(c.call(m)), m.Created
	} else if billed {
		c.reply.SetCall(c.call(m))
	}
	for _, block := range m.Content {
		switch block.Str("type") {
		case "toolRequest", "frontendToolRequest":
			request := block.Child("toolCall").Child("value")
			c.reply.ToolCallWithID(block.Str("id"), request.Str("name"), request["arguments"])
		case "thinking", "redactedThinking", "reasoning":
			if !repeats {
				c.reply.Reasoning(block.Str("thinking", "text"))
			}
		case "text":
			c.reply.Text(block.Str("text"))
		}
	}
}

// call takes the reply's row from the ledger, after the rows of the requests before it.
func (c *conversation) call(m *message) build.Call {
	u, inference := m.Meta.Usage, m.Meta.Inference
	call := build.Call{ID: fmt.Sprint(m.ID, m.Created), At: input.AnyTime(m.Created), Usage: u.billed()}
	model := cmp.Or(inference.Model, c.Config.Model)
	c.CacheUnknown = c.CacheUnknown && u.CacheRead == nil
	if i := c.rowOf(u.Usage); i >= 0 {
		c.billUpTo(i)
		row := c.ledger[0]
		c.ledger = c.ledger[1:]
		model = cmp.Or(row.model, model)
		call.Usage = row.billed()
		c.CacheUnknown = c.CacheUnknown && row.CacheRead == nil
		if u.ElapsedMS > 0 {
			call.At = row.at.Add(-input.FromMilliseconds(u.ElapsedMS)).Truncate(time.Second)
		}
	}
	c.summary = nil
	call.Model = catalog.Qualified(cmp.Or(inference.Provider, c.Provider), model)
	return call
}
