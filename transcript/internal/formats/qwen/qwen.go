// Package qwen reads the chats of Qwen Code, in ~/.qwen/projects.
//
// Traps:
//   - A record has the envelope of Claude Code's, around a message of Gemini's API.
//   - The prompt count includes what was cached. The count of output includes reasoning only on OpenAI's API, which the total shows.
//   - Each request is also logged as telemetry, just before its reply. Some are logged nowhere else: the summary request
//     that comes before a compaction, a reply that was asked for again, and the calls of a subagent that has no file.
//   - A subagent's file has a record for each tool call, after the one that has the reply's text and usage.
//   - A fork copies records with their ids.
//   - Old tool results are cleared with no record, so that only the fall of the prompt shows it.
//   - The files of usage statistics repeat the calls of the chats, and are passed over.
package qwen

import (
	"cmp"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads Qwen Code chats.
var Format = &build.Format{
	Name:        "qwen-code",
	Description: "Qwen Code chats",
	Detect:      detect,
	Owns:        func(s input.Shape) bool { return s.Has("uuid", "sessionId") && !s.At("message").Has("content") },
	Checked:     true,
	Read:        read,
	Join:        join,
}

type record struct {
	UUID        string  `json:"uuid"`
	ParentUUID  *string `json:"parentUuid"`
	SessionID   string  `json:"sessionId"`
	AgentID     string  `json:"agentId"`
	IsSidechain bool    `json:"isSidechain"`
	ForkedFrom  any     `json:"forkedFrom"`
	Timestamp   string  `json:"timestamp"`
	Version     string  `json:"version"`
	Cwd         string  `json:"cwd"`
	Type        string  `json:"type"`
	Subtype     string  `json:"subtype"`
	Message     message `json:"message"`

	Model  string      `json:"model"`
	Window input.Count `json:"contextWindowSize"`
	Usage  *struct {
		Prompt   input.Count `json:"promptTokenCount"`
		Cached   input.Count `json:"cachedContentTokenCount"`
		Output   input.Count `json:"candidatesTokenCount"`
		Thoughts input.Count `json:"thoughtsTokenCount"`
		Total    input.Count `json:"totalTokenCount"`
	} `json:"usageMetadata"`
	Result struct {
		Status string `json:"status"`
	} `json:"toolCallResult"`
	Payload payload `json:"systemPayload"`

	// LocalMonth marks a row of the usage statistics.
	LocalMonth string `json:"localMonth"`
}

type message struct {
	Role  string `json:"role"`
	Parts []any  `json:"parts"`
}

type payload struct {
	Event telemetry `json:"uiEvent"`
	Info  struct {
		Before input.Count `json:"originalTokenCount"`
		Reason string      `json:"triggerReason"`
	} `json:"info"`
	Compressed []message `json:"compressedHistory"`
	// Inherited is the history that a subagent starts with.
	Inherited []message `json:"history"`
}

type telemetry struct {
	Name       string      `json:"event.name"`
	Model      string      `json:"model"`
	DurationMS float64     `json:"duration_ms"`
	Prompt     input.Count `json:"input_token_count"`
	Cached     input.Count `json:"cached_content_token_count"`
	Output     input.Count `json:"output_token_count"`
	Thoughts   input.Count `json:"thoughts_token_count"`
	Total      input.Count `json:"total_token_count"`
	PromptID   string      `json:"prompt_id"`
	Subagent   string      `json:"subagent_name"`
}

func (t *telemetry) call() build.Call {
	u := api.WholePrompt(session.Usage{Prompt: t.Prompt.Int(), CacheRead: t.Cached.Int(), Output: t.Output.Int()})
	if t.Total >= t.Prompt+t.Output+t.Thoughts || t.Thoughts > t.Output {
		u.Output += t.Thoughts.Int()
	}
	return build.Call{Model: t.Model, Usage: u, Reasoning: t.Thoughts.Int()}
}

// bySubagent also knows the older records that name none: their prompt's id is SESSION#AGENT#TURN, and not SESSION########TURN.
func (t *telemetry) bySubagent() bool {
	return t.Subagent != "" || strings.Count(t.PromptID, "#") == 2
}

func detect(s input.Shape) bool {
	isChat := s.Has("uuid", "sessionId") && (s.At("message").Has("parts") || s.Has("systemPayload"))
	return isChat || s.Has("sessionId", "localMonth", "authType", "apiDurationMs")
}

// log is a chat, or a subagent's part of one.
type log struct {
	*build.Builder
	sessionID string
	// tips has the builder's tip after each record.
	tips map[string]*build.Entry
	// asked is the time of the last record that led to a request.
	asked time.Time
	// pending is the last request of the telemetry, until it is known what it was for.
	pending *request
	// delegated are the requests of subagents.
	delegated []request
}

type request struct {
	build.Call
	duration time.Duration
	after    *build.Entry
}

func read(src *build.Source) error {
	logs := map[string]*log{}
	for r := range input.LineRecords[record](src.File) {
		if r.LocalMonth != "" {
			src.Format = nil
			return input.ErrNoFormat
		}
		id := r.SessionID
		if r.IsSidechain {
			id += "/" + r.AgentID
		}
		l := logs[id]
		if l == nil {
			l = &log{Builder: src.NewBuilder(id), sessionID: r.SessionID, tips: map[string]*build.Entry{}}
			l.Subagent = r.IsSidechain
			l.AgentVersion = r.Version
			l.MayCopy = r.ForkedFrom != nil
			l.WorkingDirectory(r.Cwd)
			logs[id] = l
			src.Hold(l)
			src.Link(r.SessionID)
		}
		l.add(r)
	}
	for _, l := range logs {
		l.billPending()
		l.tips = nil
	}
	return nil
}

func (l *log) add(r *record) {
	if _, repeated := l.tips[r.UUID]; repeated && r.UUID != "" {
		return
	}
	if r.ParentUUID == nil {
		l.Tip = nil
	} else if tip, ok := l.tips[*r.ParentUUID]; ok {
		l.Tip = tip
	}
	at := input.ParseTime(r.Timestamp)
	switch {
	case r.Subtype == "realtime_message" || r.Subtype == "code_mode_tool_result": // they are never sent
	case r.Type == "user" || r.Type == "tool_result":
		role := estimator.System
		if r.Type == "user" && (r.Subtype == "" || r.Subtype == "mid_turn_user_message" || r.Subtype == "cron") {
			role = estimator.User
		}
		l.addInput(r.Message, role, r.Result.Status == "error")
		l.asked = at
	case r.Type == "assistant":
		l.addReply(r)
	case r.Type != "system":
		l.Src.Unknown(r.Type)
	case r.Subtype == "ui_telemetry":
		l.addTelemetry(&r.Payload.Event, at)
	case r.Subtype == "chat_compression":
		l.addCompaction(&r.Payload)
		l.asked = at
	case r.Subtype == "agent_bootstrap":
		l.addInherited(r.Payload.Inherited)
	default:
		l.Src.Ignore()
	}
	l.tips[r.UUID] = l.Tip
}

// addInput adds a message for each tool result, and one for the other parts.
func (l *log) addInput(m message, role estimator.Role, failed bool) {
	var rest *build.Entry
	for _, block := range api.Blocks(m.Parts) {
		if block.Kind() == api.ToolResult {
			l.Message(estimator.Tool).Answers(block.ToolUseID, block.IsError || failed).Block(&block)
			continue
		}
		if rest == nil {
			rest = l.Detached(role)
		}
		rest.Block(&block)
	}
	if rest != nil {
		l.Attach(rest)
	}
}

func (l *log) addInherited(history []message) {
	for _, m := range history {
		if m.Role == "model" {
			l.Message(estimator.Assistant).Content(m.Parts)
		} else {
			l.addInput(m, estimator.User, false)
		}
	}
}

func (l *log) addReply(r *record) {
	if r.Usage == nil && l.Subagent && l.Tip != nil && l.Tip.Role == estimator.Assistant {
		l.Tip.Content(r.Message.Parts)
		return
	}
	u := input.OrZero(r.Usage)
	logged := telemetry{Model: r.Model, Prompt: u.Prompt, Cached: u.Cached, Output: u.Output, Thoughts: u.Thoughts, Total: u.Total}
	c := logged.call()
	c.At = l.asked
	if p := l.pending; p != nil && (c.Usage.Prompt == 0 || c.Usage.Prompt == p.Usage.Prompt) {
		c = p.Call
		l.pending = nil
	}
	l.billPending()
	c.ID = r.UUID
	c.Model = cmp.Or(r.Model, c.Model)
	l.Window = cmp.Or(r.Window.Int(), l.Window)
	l.Reply(c).Content(r.Message.Parts)
}

func (l *log) addTelemetry(t *telemetry, at time.Time) {
	if !strings.HasSuffix(t.Name, "api_response") {
		l.Src.Ignore()
		return
	}
	r := request{Call: t.call(), duration: input.FromMilliseconds(t.DurationMS), after: l.Tip}
	if !at.IsZero() {
		r.At = at.Add(-max(0, r.duration))
	}
	if t.bySubagent() {
		l.delegated = append(l.delegated, r)
		return
	}
	l.billPending()
	l.pending = &r
}

// billPending bills a request that led to no reply and no compaction.
func (l *log) billPending() {
	if l.pending != nil {
		l.Side(session.OtherSide, l.pending.Call)
		l.pending = nil
	}
}

func (l *log) addCompaction(p *payload) {
	c := build.Compaction{Manual: p.Info.Reason == "manual", Automatic: p.Info.Reason == "token_limit", TriggerTokens: p.Info.Before.Int()}
	if l.pending != nil {
		c.Summarizer = l.pending.Usage
		c.Model = l.pending.Model
		c.Duration = l.pending.duration
		l.pending = nil
	}
	c.SummaryBytes = summaryBytes(p.Compressed)
	// The fast kind of compression clears results, and asks for no summary.
	if c.Summarizer.Prompt == 0 && c.SummaryBytes == 0 && len(p.Compressed) > 0 {
		c.Kind = session.Pruning
	}
	l.Compacted(c)
}

// summaryBytes finds the summary, which may come after the messages that set the scene, by the model's answer to it.
func summaryBytes(history []message) int {
	const answer = "Got it. Thanks for the additional context!"
	for i := 1; i < len(history); i++ {
		if summary, next := history[i-1].Parts, history[i].Parts; len(summary) > 0 && len(next) > 0 && content.FirstText(next) == answer {
			return len(content.FirstText(summary))
		}
	}
	return 0
}

// join bills each request of a subagent once: as a call of its own file, or else beside the chat that started it.
func join(sources []*build.Source) {
	type key struct {
		sessionID string
		usage     session.Usage
	}
	logs := build.HeldBy[*log](sources)
	calls := map[key][]*build.Call{}
	for _, l := range logs {
		for _, e := range l.Entries {
			if l.Subagent && e.Call != nil {
				k := key{l.sessionID, e.Call.Usage}
				calls[k] = append(calls[k], e.Call)
			}
		}
	}
	for _, l := range logs {
		for _, r := range l.delegated {
			own := calls[key{l.sessionID, r.Usage}]
			for _, c := range own {
				c.Model = cmp.Or(c.Model, r.Model) // a subagent's file names none
			}
			if len(own) == 0 {
				l.Tip = r.after
				l.Side(session.OtherSide, r.Call)
			}
		}
	}
	for _, l := range logs {
		l.FinishBilled()
	}
}
