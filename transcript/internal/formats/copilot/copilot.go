// Package copilot reads GitHub's Copilot CLI: ~/.copilot/session-state/ID/events.jsonl, and the usage in ~/.copilot/session-store.db.
//
// Traps:
//   - Input includes what was read from the cache and what was written to it.
//   - Usage is an event of its own, which names its reply by apiCallId. A reply may be split into several messages.
//   - Releases up to at least 1.0.78 log only the output of a call. The rest is in the store, whose rows name no reply.
//     Without the store such a log is estimated, with the size of the tools that session.shutdown states.
//   - session.shutdown holds sums, which go on over resumes and leave out summaries. They are never read as calls.
//   - The usage of a summary is in session.compaction_complete. It is written in the background, so a call may pass it.
//   - The system prompt is logged again for each turn, and at times after the user's message.
//   - Subagents write to the same file, under an agentId.
package copilot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads the logs of events.
var Format = &build.Format{
	Name:        "copilot-cli",
	Description: "Copilot CLI's events, with the usage in its SQLite store",
	Traits:      session.Traits{UsageOptional: true},
	Detect:      detect,
	Owns:        func(s input.Shape) bool { return s.Has("type", "data", "timestamp") },
	Read:        read,
	Join:        join,
}

func detect(s input.Shape) bool {
	switch s.Str("type") {
	case "session.start":
		return s.At("data").Has("sessionId")
	case "assistant.message": // the start is lost
		return s.Has("parentId") && s.At("data").Has("messageId")
	}
	return false
}

type event struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	Timestamp string `json:"timestamp"`
	AgentID   string `json:"agentId"`
	Data      data   `json:"data"`
}

// data has the fields of every type of event that is read.
type data struct {
	SessionID string `json:"sessionId"`
	Version   string `json:"copilotVersion"`
	Context   struct {
		Cwd string `json:"cwd"`
	} `json:"context"`
	SelectedModel string `json:"selectedModel"`
	NewModel      string `json:"newModel"`
	// ParentCall is how older releases mark the events of a subagent.
	ParentCall string `json:"parentToolCallId"`

	Content string `json:"content"`
	// Sent is the user's message as the model got it.
	Sent        string           `json:"transformedContent"`
	Source      string           `json:"source"`
	Attachments []content.Object `json:"attachments"`

	Model        string      `json:"model"`
	CallID       string      `json:"apiCallId"`
	InputTokens  input.Count `json:"inputTokens"`
	OutputTokens input.Count `json:"outputTokens"`
	Reasoning    string      `json:"reasoningText"`
	Opaque       string      `json:"reasoningOpaque"`
	ToolRequests []struct {
		ID        string `json:"toolCallId"`
		Name      string `json:"name"`
		Arguments any    `json:"arguments"`
	} `json:"toolRequests"`
	Usage usage `json:"usage"`

	ToolCallID string `json:"toolCallId"`
	Success    *bool  `json:"success"`
	ByUser     bool   `json:"isUserRequested"`
	Result     struct {
		Content  string           `json:"content"`
		Binaries []content.Object `json:"binaryResultsForLlm"`
	} `json:"result"`
	Error any `json:"error"`

	Trigger       string      `json:"trigger"`
	Summary       string      `json:"summaryContent"`
	Summarizer    usage       `json:"compactionTokensUsed"`
	CurrentTokens input.Count `json:"currentTokens"`
	ToolTokens    input.Count `json:"toolDefinitionsTokens"`
}

type usage struct {
	input.Usage
	Model      string      `json:"model"`
	Reasoning  input.Count `json:"reasoningTokens"`
	CallID     string      `json:"apiCallId"`
	Purpose    string      `json:"interactionType"`
	ParentCall string      `json:"parentToolCallId"`
}

// log is one session: its own conversation first, and then those of its subagents.
type log struct {
	src           *build.Source
	id            string
	conversations []*conversation
	byAgent       map[string]*conversation
	// toolTokens is the size of the main conversation's tool definitions, whose text is not logged.
	toolTokens int
}

func read(src *build.Source) error {
	var l *log
	seen := map[string]bool{}
	for e := range input.LineRecords[event](src.File) {
		key := e.ID + e.Type + e.Timestamp
		if e.ID != "" && seen[key] && e.Type != "session.usage_record" {
			src.Ignore()
			continue
		}
		seen[key] = true
		if l == nil || e.Type == "session.start" {
			l.end()
			l = &log{src: src, id: e.Data.SessionID, byAgent: map[string]*conversation{}}
			l.conversation("").Midway = e.Type != "session.start"
			src.Hold(l)
			src.Link(l.id)
		}
		l.add(e)
	}
	l.end()
	return nil
}

// end places what was waiting for the next event. There may be no log yet.
func (l *log) end() {
	if l != nil {
		for _, c := range l.conversations {
			c.endCall()
		}
	}
}

func (l *log) conversation(agent string) *conversation {
	if c := l.byAgent[agent]; c != nil {
		return c
	}
	c := &conversation{Builder: l.src.NewBuilder(l.id)}
	c.MayCopy = true // a fork copies the events of its parent
	if agent != "" {
		main := l.conversations[0]
		c.ID += "/" + agent
		c.Subagent = true
		c.AgentVersion = main.AgentVersion
		c.Started = main.Started
	}
	l.byAgent[agent] = c
	l.conversations = append(l.conversations, c)
	return c
}

// Events that put nothing into a prompt, by their whole type or by the word before its dot.
var unsent = strings.Fields(`abort hook permission external_tool human_response mcp skill subagent tool tool_search
	assistant.reasoning assistant.turn_end session.auto_mode_resolved session.autopilot_objective_changed session.binary_asset
	session.completion_receipt session.context_changed session.error session.handoff session.info session.mode_changed
	session.permissions_changed session.plan_changed session.remote_steerable_changed session.resume session.task_complete
	session.usage_checkpoint session.warning session.workspace_file_changed`)

func (l *log) add(e *event) {
	d := &e.Data
	c := l.conversation(cmp.Or(e.AgentID, d.ParentCall, d.Usage.ParentCall))
	switch e.Type {
	case "session.start":
		c.AgentVersion = d.Version
		c.Started = input.ParseTime(e.Timestamp)
		c.model = d.SelectedModel
		c.WorkingDirectory(d.Context.Cwd)
	case "session.model_change":
		c.model = d.NewModel
	case "session.shutdown":
		l.toolTokens = max(l.toolTokens, d.ToolTokens.Int())
		l.src.Ignore()
	default:
		if c.add(e) {
			return
		}
		if family, _, _ := strings.Cut(e.Type, "."); slices.Contains(unsent, e.Type) || slices.Contains(unsent, family) {
			l.src.Ignore()
		} else {
			l.src.Unknown(e.Type)
		}
	}
}
