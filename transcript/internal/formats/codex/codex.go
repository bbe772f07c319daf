// Package codex reads the rollouts of Codex CLI: ~/.codex/sessions/YYYY/MM/DD/rollout-*.jsonl.
//
// Its traps:
//   - "input_tokens" is the whole prompt. Usage events repeat, and versions write them before a reply, after it or
//     after its tool results. A new call is an event whose running total has changed.
//   - Only a "token_usage_record" has the usage of a remote compaction. The running totals leave it out.
//   - The service tier is a setting of the thread, and holds until the next "thread_settings_applied".
//   - A call in which the provider searched the web reports more input than its prompt had.
//   - Tool output is logged whole, but only its two ends are sent once it is over the limit.
//   - An older fork copies its parent's records, restamped. A newer one refers to them by "history_base".
//   - A spawned agent may open with a copy of its parent's records too, though its header names no fork.
//   - Events repeat messages and output, and are not sent. Reasoning and summaries are encrypted.
//   - The window in the log is 95% of the model's.
package codex

import (
	"cmp"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads Codex CLI rollout files.
var Format = &build.Format{
	Name:        "codex",
	Description: "Codex CLI rollout files",
	Traits:      session.Traits{SummaryKeepsUsers: true, SummaryKeepsNoTail: true},
	Detect:      detect,
	Owns:        owns,
	Checked:     true,
	Read:        read,
	Join:        join,
}

const (
	// usualPrefix is Codex's instructions and tools, in tokens.
	usualPrefix = 10000
	// defaultOutputLimit is the bytes of tool output that are sent, where the log names no policy.
	defaultOutputLimit = 10000 * bytesPerToken * outputSlack
	// Codex turns its limit into bytes at this rate, and allows a fifth more.
	bytesPerToken, outputSlack = 4, 1.2
	// copyGap is a pause that no copy of history makes, and that any real call does.
	copyGap = 300 * time.Millisecond
)

func detect(s input.Shape) bool {
	kind := s.Str("type")
	return s.Has("payload") && (kind == "session_meta" || kind == "response_item" || kind == "turn_context")
}

func owns(s input.Shape) bool { return s.Has("type", "payload") }

// injected opens user-role text that the harness wrote.
var injected = []string{
	"<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>",
	"<subagent_notification>", "<recommended_plugins>", "<skill>", "<user_shell_command>", "<user_action>",
	"<hook_prompt", "<goal_context>", "<codex_internal_context",
}

// log pairs replies with usage events, which versions write before or after them.
type log struct {
	*page
	model, service string
	forkedFrom     string
	instructions   string
	// tools is the digest of the last list of tools, which is logged again after a compaction.
	tools uint64
	// inTurn is set once a turn has had a reply.
	inTurn      bool
	outputLimit int
	// now is the time of the current record, and ready that of the last input to the model.
	now, ready time.Time
	// copying is set while a fork writes out its parent's history, and backdated if the copies keep their own times.
	copying, backdated bool

	// last is the latest reply. It takes more items while open is set, and is
	// unpaid until its usage has come. Items from a later request make it stale.
	last                *build.Entry
	open, unpaid, stale bool
	// asked holds the ids of its tool calls, and lastText its last message.
	asked    map[string]bool
	lastText string
	// spoke is set when it holds more than reasoning.
	spoke bool

	total usage
	// record waits for its event, and responses holds the id of every record so far.
	record    *usageRecord
	responses map[string]bool
	// early is usage that came before its reply. usageFollows is set once some came after.
	early        *build.Call
	usageFollows bool
}

func read(src *build.Source) error {
	var c *log
	for r := range input.LineRecords[record](src.File) {
		at := input.ParseTime(r.Timestamp)
		if c != nil {
			c.tick(at)
		}
		if c == nil || r.Type == "session_meta" && c.isOverAt(r, at) {
			c.close()
			c = newLog(src, r, at)
		}
		c.add(r.Type, &r.Payload)
		if r.Ordinal != nil {
			c.note(r.Ordinal.Int())
		}
	}
	c.close()
	return nil
}

// isOverAt reports whether a header opens another log. A fork repeats its parent's header, and a resumed log its own.
func (c *log) isOverAt(header *record, at time.Time) bool {
	p := &header.Payload
	if p.ID == c.ID {
		isCopy := !at.IsZero() && len(c.Entries) > 0 && (at.Before(c.now) || at.Equal(c.Started))
		return isCopy || p.HistoryBase != c.base
	}
	return !c.copying && (len(c.Entries) > 0 || !c.MayCopy)
}

func newLog(src *build.Source, first *record, at time.Time) *log {
	c := &log{
		page: &page{Builder: src.NewBuilder("")}, outputLimit: defaultOutputLimit, now: at, ready: at,
		asked: map[string]bool{}, responses: map[string]bool{},
	}
	c.UsualPrefix = usualPrefix
	c.Started = at
	if first.Type != "session_meta" {
		c.Midway = true
		return c
	}
	p := &first.Payload
	c.ID = p.ID
	c.AgentVersion = p.Version
	c.Subagent = content.AsObject(p.Source)["subagent"] != nil
	spawnedBy := content.AsObject(p.Source).Child("subagent").Child("thread_spawn").Str("parent_thread_id")
	c.base = p.HistoryBase
	c.forkedFrom = cmp.Or(p.ForkedFromID, spawnedBy)
	c.Midway = c.base.ThreadID != ""
	c.MayCopy = c.forkedFrom != "" && !c.Midway
	c.copying = c.MayCopy && p.ForkedFromID != "" && !at.IsZero()
	c.instructions = content.FirstText(p.BaseInstructions)
	c.Prefix.Text(c.instructions)
	c.WorkingDirectory(p.Cwd)
	return c
}

func (c *log) tick(at time.Time) {
	switch {
	case at.Sub(c.now) > copyGap, c.backdated && !at.Before(c.Started):
		c.copying, c.backdated = false, false
	case c.MayCopy && c.last == nil && !at.IsZero() && c.Started.Sub(at) > copyGap:
		c.copying, c.backdated = true, true
	}
	if at.After(c.now) {
		c.now = at
	}
}

func (c *log) add(kind string, p *payload) {
	switch kind {
	case "response_item":
		c.addItem(p)
	case "event_msg":
		c.addEvent(p)
	case "turn_context":
		c.open = false
		c.stale = true
		c.flushEarly()
		if p.ServiceTier != "" {
			c.service = catalog.Service(p.ServiceTier)
		}
		if p.Model != "" {
			c.model = p.Model
		}
		if limit := float64(p.TruncationPolicy.Limit.Int()) * outputSlack; limit > 0 {
			if p.TruncationPolicy.Mode != "bytes" {
				limit *= bytesPerToken
			}
			c.outputLimit = int(limit + 0.5)
		}
	case "token_usage_record":
		c.addUsageRecord(p.usageRecord)
	case "compacted":
		c.addCompaction(p)
	case "session_meta", "world_state", "inter_agent_communication_metadata":
		c.Src.Ignore()
	default:
		c.Src.Unknown(kind)
	}
}

func (c *log) addItem(p *payload) {
	switch p.Type {
	case "message":
		switch {
		case p.Role == "assistant":
			c.replying(true).Content(p.Content)
			c.lastText = content.FirstText(p.Content)
		case p.Role == "user" && !content.AllTextOpensWith(p.Content, injected):
			c.input(estimator.User).Content(p.Content)
			c.stale = true
		case c.instructions != "" && content.FirstText(p.Content) == c.instructions:
			// The prefix has them already.
			if rest := content.Blocks(p.Content)[1:]; len(rest) > 0 {
				c.input(estimator.System).Content(rest)
			}
		default:
			c.input(estimator.System).Content(p.Content)
		}
	case "additional_tools":
		c.addTools(p.Tools)
	case "agent_message":
		// Mail that arrives while the model reasons cuts the request short.
		if c.open && !c.spoke {
			c.abort()
		}
		c.input(estimator.System).Content(p.Content)
	case "reasoning":
		reply := c.replying(false)
		reply.Reasoning("")
		for _, parts := range []any{p.Summary, p.Content} {
			list, _ := parts.([]any)
			for _, part := range list {
				reply.Reasoning(content.FirstText(part))
			}
		}
	case "function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call", "image_generation_call":
		reply := c.replying(true)
		for _, arguments := range []any{p.Arguments, p.Input, p.Action} {
			if arguments != nil {
				reply.ToolCallWithID(p.CallID, p.Name, arguments)
			}
		}
		c.asked[p.CallID] = true
		if p.Type == "web_search_call" && reply.Call != nil {
			reply.Call.Summed = true
		}
	case "function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output":
		role := estimator.Tool
		if !c.asked[p.CallID] {
			role = estimator.System
		}
		result := c.input(role).Answers(p.CallID, failed(content.FirstText(p.Output)))
		c.addOutput(result, p.Output)
		result.Data(p.Tools)
	case "ghost_snapshot", "configuration_update", "compaction_trigger", "compaction", "compaction_summary":
		c.Src.Ignore()
	default:
		c.Src.Unknown("response_item/" + p.Type)
	}
}

// addTools takes the tools that are declared before the first call for the prefix, and later ones for a message.
func (c *log) addTools(tools any) {
	declared := c.Detached(estimator.System)
	declared.Data(tools)
	switch {
	case declared.Digest == c.tools:
	case c.last == nil:
		c.Prefix.Data(tools)
		c.WholePrefix = c.instructions != ""
	default:
		c.input(estimator.System).Fill(declared)
	}
	c.tools = declared.Digest
}

// failed reads the status that Codex puts before a command's output.
func failed(output string) bool {
	const longestHeader = 2000 // it may quote the command
	header, _, _ := strings.Cut(output[:min(len(output), longestHeader)], "Output:")
	for _, label := range []string{"Process exited with code ", "Exit code: "} {
		if _, status, found := strings.Cut(header, label); found {
			return !strings.HasPrefix(status, "0")
		}
	}
	return strings.HasPrefix(header, "Script failed")
}

// addOutput measures what was sent of a tool's output: the log has all of it, and the model got its two ends.
func (c *log) addOutput(result *build.Entry, output any) {
	blocks, ok := output.([]any)
	if !ok {
		blocks = []any{output}
	}
	for _, block := range blocks {
		text, room := content.FirstText(block), max(0, c.outputLimit-result.Bytes)
		if len(text) <= room {
			result.Content(block)
			continue
		}
		result.Text(strings.ToValidUTF8(text[:room/2], ""))
		result.Text(strings.ToValidUTF8(text[len(text)-(room-room/2):], ""))
	}
}

func (c *log) input(role estimator.Role) *build.Entry {
	c.open = false
	c.ready = c.now
	return c.Message(role)
}

// replying returns the reply that the model's next item belongs to.
func (c *log) replying(speaks bool) *build.Entry {
	if !c.open {
		c.last = c.Reply(c.request())
		c.open = true
		c.unpaid = true
		c.inTurn = true
		c.stale = false
		c.spoke = false
		c.lastText = ""
		clear(c.asked)
		if c.early != nil {
			c.last.SetCall(*c.early)
			c.early = nil
			c.unpaid = false
		}
	}
	c.spoke = c.spoke || speaks
	return c.last
}

// abort undoes a call that ended with no usage. Codex keeps its items as history.
func (c *log) abort() {
	c.settleRecord()
	if c.unpaid && !c.stale {
		c.last.Call = nil
		c.unpaid = false
	}
	c.open = false
}

func (c *log) addEvent(p *payload) {
	switch p.Type {
	case "token_count":
		if p.Info != nil {
			c.setWindow(p.Info.Window)
			c.addUsage(p.Info.Total, p.Info.Last)
		}
		return
	case "task_started":
		c.setWindow(p.Window)
		c.open = false
		c.inTurn = false
		c.ready = c.now
	case "thread_settings_applied":
		c.model = cmp.Or(p.Settings.Model, c.model)
		c.service = catalog.Service(p.Settings.ServiceTier)
	case "turn_aborted":
		c.abort()
	case "thread_rolled_back":
		c.settleRecord()
		c.open = false
		c.unpaid = false
		c.flushEarly()
		c.rollBack(p.NumTurns.Int())
	}
	c.Src.Ignore()
}

func (c *log) setWindow(window input.Count) {
	if window > 0 {
		c.Window = window.Int()
	}
}

// rollBack moves the tip to before the last user turns.
func (c *log) rollBack(turns int) {
	for ; turns > 0 && c.Tip != nil; c.Tip = c.Tip.Parent {
		if !c.Tip.Unsent && c.Tip.Role == estimator.User {
			turns--
		}
	}
}

// close finishes the log, if there is one. A page waits for the pages that it refers to, or that refer to it.
func (c *log) close() {
	if c == nil {
		return
	}
	c.settleRecord()
	c.flushEarly()
	c.Src.Link(c.ID)
	c.Src.Link(c.base.ThreadID)
	c.Src.Link(c.forkedFrom)
	if len(c.marks) > 0 && c.ID != "" {
		c.Src.Hold(c.page)
	} else {
		c.Finish()
	}
}
