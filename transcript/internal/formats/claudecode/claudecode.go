// Package claudecode reads the logs of Claude Code: ~/.claude/projects/PROJECT/SESSION.jsonl, with subagents beside them.
//
// Its traps:
//   - A reply takes a line for each block, and each line repeats the usage. Early lines understate the output, and
//     even the last may hold a placeholder, in which case the reply is sized by its text.
//   - Some relays give every reply the same id, so lines are one reply only if their usage agrees too.
//   - Parallel tool calls fork the chain of parents, so a walk up from a reply misses results. They are matched by id.
//   - Usage with several iterations is their sum. Only the first pass is the prompt of the call.
//   - "progress" records nest a subagent's messages with their usage, and "cost-state" holds running totals. Neither counts.
//   - Replies of the model "<synthetic>" are no calls. Errors among them are not sent either.
//   - "toolUseResult" repeats a result, and "api-request-blob" a message. Neither is sent.
//   - Attachments that follow a compaction are there only because of it, so they are undone with it.
//   - The usage of a summary request is in another file, if anywhere: agent-acompact-*.jsonl in older versions, which
//     becomes a session with no calls, and subagents/model-calls in newer ones, which joins its compaction.
//   - A resumed or forked log opens with copies of older calls, which stay history.
package claudecode

import (
	"cmp"
	"strings"
	"unique"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads Claude Code session and subagent logs.
var Format = &build.Format{
	Name:        "claude-code",
	Description: "Claude Code session and subagent logs",
	Traits:      session.Traits{SummaryKeepsNoTail: true, InstructionsInFirstMessage: true},
	Detect:      detect,
	Owns:        owns,
	Checked:     true,
	NotUsage:    []string{"cache_creation"}, // it splits a count by lifetime, and may outlast it
	Read:        read,
}

// usualPrefix is Claude Code's system prompt and tools, in tokens.
const usualPrefix = 25000

type record struct {
	Type              string          `json:"type"`
	Subtype           string          `json:"subtype"`
	UUID              string          `json:"uuid"`
	ParentUUID        string          `json:"parentUuid"`
	LogicalParentUUID string          `json:"logicalParentUuid"`
	SessionID         string          `json:"sessionId"`
	AgentID           string          `json:"agentId"`
	Timestamp         string          `json:"timestamp"`
	Cwd               string          `json:"cwd"`
	IsSidechain       bool            `json:"isSidechain"`
	IsMeta            bool            `json:"isMeta"`
	IsCompactSummary  bool            `json:"isCompactSummary"`
	IsAPIErrorMessage bool            `json:"isApiErrorMessage"`
	Version           string          `json:"version"`
	CompactMetadata   compactMetadata `json:"compactMetadata"`
	Message           struct {
		ID         string      `json:"id"`
		Model      string      `json:"model"`
		Content    []api.Block `json:"content"`
		Usage      *api.Usage  `json:"usage"`
		StopReason string      `json:"stop_reason"`
		chat.Notes
	} `json:"message"`
	Attachment *attachment `json:"attachment"`
	// Rendered is the text that an attachment became. Older versions do not log it.
	Rendered []struct {
		Content any `json:"content"`
	} `json:"rendered"`
	Shape *struct {
		System any   `json:"system"`
		Tools  []any `json:"tools"`
	} `json:"shape"`
}

// Reset keeps the room for blocks, which would otherwise be the most that reading allocates.
func (r *record) Reset() {
	const usualBlocks = 16
	blocks := r.Message.Content
	*r = record{}
	if cap(blocks) <= usualBlocks { // a rare long list would be cleared again for every record after it
		clear(blocks[:cap(blocks)])
		r.Message.Content = blocks[:0]
	}
}

type compactMetadata struct {
	Trigger    string      `json:"trigger"`
	PreTokens  input.Count `json:"preTokens"`
	DurationMS float64     `json:"durationMs"`
	Preserved  struct {
		Head string `json:"headUuid"`
	} `json:"preservedSegment"`
}

// attachment has the fields in which attachments keep the text that they become.
type attachment struct {
	Type        string `json:"type"`
	Content     any    `json:"content"`
	Prompt      any    `json:"prompt"`
	Snippet     any    `json:"snippet"`
	Filename    any    `json:"filename"`
	AddedLines  any    `json:"addedLines"`
	AddedBlocks any    `json:"addedBlocks"`
	Files       any    `json:"files"`
	Skills      any    `json:"skills"`

	// A model_call is noted once as it is sent, and once as its answer comes.
	Source any `json:"source"`
	Sent   struct {
		Model string `json:"model"`
	} `json:"sent"`
	Came struct {
		Usage *api.Usage `json:"usage"`
	} `json:"came"`
}

// detect leaves alone the logs that have the same envelope around Google's messages, as Qwen Code's do.
func detect(s input.Shape) bool {
	return s.Has("uuid", "parentUuid", "sessionId") && !isGoogles(s)
}

func isGoogles(s input.Shape) bool { return s.Has("usageMetadata") || s.At("message").Has("parts") }

func owns(s input.Shape) bool { return s.Has("type", "sessionId") && !isGoogles(s) }

// injected opens user-role text that the harness wrote.
var injected = []string{
	"<system-reminder>", "<task-notification>", "<local-command-", "<bash-stdout>", "<bash-stderr>",
	"<ide_", "<user-prompt-submit-hook>", "[Request interrupted by user",
}

// file collects the records of a file. A parent may come after its child,
// so the tree is put together at the end.
type file struct {
	// builder measures the messages. Each tree then gets one of its own.
	*build.Builder
	nodes  []*node
	spare  []node
	byUUID map[string]*node
	// replies is keyed by message id.
	replies map[string]*replyLines
	threads map[threadName]*thread
	// current is the thread of the last record that had a place in a tree.
	current *thread
	// sideModel is the model of the last side request that was sent.
	sideModel string
}

// thread tells apart conversations that share a file.
type thread struct {
	threadName
	latest *node
	// opening holds its prefix, and what its first records say. It takes nothing more once replied is set.
	opening *build.Builder
	cwd     string
	replied bool
}

type threadName struct {
	session, agent string
	sidechain      bool
}

// replyLines is an assistant message, which takes a line for each block.
type replyLines struct {
	*build.Entry
	// asked lists the ids of its tool calls. A proxy may use them again in another reply.
	asked []string
	// results are its tool results, wherever in the tree they hang.
	results []*build.Entry
	// stopped is set when its latest line says why it ended.
	stopped bool
	// tree and end are set once it has a place.
	tree *tree
	end  *build.Entry
}

// uniqueID is the least length of the provider's ids. A shorter one is from a relay that counts from 1, or never counts.
const uniqueID = 20

// isOver reports whether a line with the reply's id, and the given usage, is another call all the same.
// Tool results may come between the lines of one reply, and a relay may count its prompt only at the last.
func (r *replyLines) isOver(t *thread, shortID bool, usage session.Usage) bool {
	own := r.Call.Usage
	switch {
	case t.latest != nil && t.latest.reply == r:
		return false
	case own.Prompt == 0 || usage.Prompt == 0:
		return r.stopped && shortID
	}
	const placeholderOutput = 1
	return own.Prompt != usage.Prompt && (shortID || r.stopped || own.Output > placeholderOutput)
}

// shortcuts pass over toolUseResult, which is found by its rarest letters, and the data of progress.
// Strings are borrowed, so this package clones or interns each one that outlives its record.
var shortcuts = input.Shortcuts{Omit: [][]byte{[]byte(`UseResult":{`)}, OmitEarly: [][]byte{[]byte(`progress","data":{`)}, Borrow: true}

// interned is for the strings that many records repeat.
func interned(text string) string {
	if text == "" {
		return ""
	}
	return unique.Make(text).Value()
}

func read(src *build.Source) error {
	f := &file{
		Builder: src.NewBuilder(""), byUUID: map[string]*node{}, threads: map[threadName]*thread{},
		replies: map[string]*replyLines{},
	}
	src.Shortcuts = shortcuts
	for r := range input.LineRecords[record](src.File) {
		if len(r.Message.Content) == 0 {
			// Content is a string in the few records that a person typed.
			var typed struct {
				Message struct {
					Content string
					Usage   *api.Usage
				}
			}
			if src.DecodeInstead(&typed) && typed.Message.Content != "" {
				r.Message.Content = []api.Block{{Type: "text", Text: typed.Message.Content}}
			}
		}
		f.add(r)
	}
	f.assemble()
	return nil
}

func (f *file) add(r *record) {
	if r.UUID != "" && f.byUUID[r.UUID] != nil {
		return // a resumed session wrote it again
	}
	if r.AgentID == "model-calls" {
		f.addSideRequest(r)
		return
	}
	n := f.newNode()
	r.UUID = strings.Clone(r.UUID)
	*n = node{uuid: r.UUID, at: input.ParseTime(r.Timestamp), thread: f.thread(r)}
	if latest := n.thread.latest; latest != nil && latest.uuid == r.ParentUUID {
		n.parentUUID = latest.uuid
	} else {
		n.parentUUID = strings.Clone(r.ParentUUID)
	}
	switch r.Type {
	case "user":
		f.addUser(r, n)
	case "assistant":
		f.addAssistant(r, n)
	case "attachment":
		f.addAttachment(r, n)
	case "system":
		f.Src.Ignore()
		f.addSystem(r, n)
	case "api-request-shape":
		f.addShape(r)
	case "progress", "summary", "file-history-snapshot", "file-history-delta", "queue-operation", "last-prompt",
		"ai-title", "custom-title", "tag", "agent-name", "agent-color", "agent-setting", "permission-mode", "mode",
		"pr-link", "bridge-session", "attribution-snapshot", "worktree-state",
		"api-request", "api-request-blob", "api-request-route", "atis-latch", "tools-used", "cost-state":
		f.Src.Ignore()
	default:
		f.Src.Unknown(r.Type)
	}
	if r.UUID == "" && n.reply == nil && n.parts == nil {
		return
	}
	t := n.thread
	if r.Cwd != t.cwd && !t.replied {
		t.cwd = strings.Clone(r.Cwd)
		t.opening.WorkingDirectory(r.Cwd)
	}
	if t.opening.AgentVersion == "" {
		t.opening.AgentVersion = interned(r.Version)
	}
	t.replied = t.replied || n.reply != nil
	f.current = t
	if r.UUID != "" {
		f.byUUID[r.UUID] = n
	}
	n.previous = t.latest
	t.latest = n
	f.nodes = append(f.nodes, n)
}

// newNode allocates nodes in blocks, since all live until the file ends.
func (f *file) newNode() *node {
	const block = 64
	if len(f.spare) == 0 {
		f.spare = make([]node, block)
	}
	n := &f.spare[0]
	f.spare = f.spare[1:]
	return n
}

func (f *file) thread(r *record) *thread {
	name := threadName{r.SessionID, r.AgentID, r.IsSidechain}
	if f.current != nil && f.current.threadName == name {
		return f.current
	}
	if f.threads[name] == nil {
		name = threadName{interned(r.SessionID), interned(r.AgentID), r.IsSidechain}
		f.threads[name] = &thread{threadName: name, opening: f.Src.NewBuilder("")}
	}
	return f.threads[name]
}

func (f *file) addSystem(r *record, n *node) {
	switch m := &r.CompactMetadata; r.Subtype {
	case "compact_boundary":
		n.parentUUID = cmp.Or(strings.Clone(r.LogicalParentUUID), n.parentUUID)
		n.boundary = f.DetachedCompaction(build.Compaction{
			ID: r.UUID, Manual: m.Trigger == "manual", Automatic: true,
			TriggerTokens: m.PreTokens.Int(), Duration: input.FromMilliseconds(m.DurationMS),
		})
		if kept := f.byUUID[m.Preserved.Head]; kept != nil {
			n.boundary.Compaction.KeptFrom = kept.firstEntry()
		}
	case "microcompact_boundary":
		n.prunes = true
	}
}

// addShape takes the system prompt and the tools of the first request for the prefix.
func (f *file) addShape(r *record) {
	t := f.current
	if t == nil || t.replied || t.opening.WholePrefix || r.Shape == nil {
		return
	}
	t.opening.WholePrefix = true
	t.opening.Prefix.Content(r.Shape.System)
	for _, tool := range r.Shape.Tools {
		if content.AsObject(tool)["defer_loading"] != true {
			t.opening.Prefix.Data(tool)
		}
	}
}

// addSideRequest takes a record of the file in which requests outside the conversation are noted.
func (f *file) addSideRequest(r *record) {
	f.Src.Ignore()
	if a := r.Attachment; a != nil && a.Type == "model_call" {
		f.sideModel = cmp.Or(interned(a.Sent.Model), f.sideModel)
		f.Src.AddExternal(build.ExternalRequest{
			Family: interned(r.SessionID), ID: strings.Clone(r.UUID), Summarizes: a.Source == "compact",
			At: input.ParseTime(r.Timestamp), Model: f.sideModel, Usage: chat.Call(a.Came.Usage).Usage,
		})
	}
}

func (f *file) addUser(r *record, n *node) {
	if r.IsCompactSummary {
		n.summary = true
		for i := range r.Message.Content {
			n.summaryBytes += len(r.Message.Content[i].Text)
		}
		return
	}
	var rest *build.Entry
	for i := range r.Message.Content {
		block := &r.Message.Content[i]
		if block.Type == "tool_result" {
			result := f.Detached(estimator.Tool).Answers(block.ToolUseID, block.IsError)
			result.Content(block.Content)
			n.parts = append(n.parts, part{Entry: result, answers: strings.Clone(block.ToolUseID)})
			continue
		}
		if rest == nil {
			rest = f.Detached(estimator.System)
		}
		rest.Block(block)
		if !r.IsMeta && !content.OpensWith(block.Text, injected) {
			rest.Role = estimator.User
		}
	}
	if rest != nil {
		n.parts = append(n.parts, part{Entry: rest})
	}
}

func (f *file) addAssistant(r *record, n *node) {
	m := &r.Message
	if r.IsAPIErrorMessage {
		return
	}
	if m.Model == "<synthetic>" { // filler that is sent, but that no call made
		filler := f.Detached(estimator.Assistant)
		for i := range m.Content {
			filler.Block(&m.Content[i])
		}
		n.parts = []part{{Entry: filler}}
		return
	}
	reply, billed := f.replies[m.ID], chat.Call(m.Usage)
	if reply == nil || m.ID == "" || reply.isOver(n.thread, len(m.ID) < uniqueID, billed.Usage) {
		reply = &replyLines{Entry: f.Detached(estimator.Assistant)}
		id := strings.Clone(m.ID)
		c := build.Call{ID: id, Model: interned(m.Model)}
		if len(m.ID) < uniqueID {
			c.ID = strings.Clone(id + r.UUID + r.Timestamp)
		}
		reply.SetCall(c)
		f.replies[id] = reply
	}
	n.reply = reply
	reply.stopped = m.StopReason != ""
	for i := range m.Content {
		block := &m.Content[i]
		reply.Block(block)
		if block.Type == "tool_use" {
			reply.asked = append(reply.asked, strings.Clone(block.ID))
		}
	}
	// Every line repeats the usage, and the early ones may understate the output.
	// Only the last may list the iterations.
	c := reply.Call
	billed.Usage = f.Checked(billed.Usage)
	if billed.Usage.Prompt > 0 && (len(m.Usage.Iterations) > 1 || c.Side == nil && c.Rewrite == nil) {
		billed.Usage.Output = max(billed.Usage.Output, c.Usage.Output)
		c.Usage = billed.Usage
		c.Summed = billed.Summed
		c.Side = billed.Side
		c.Rewrite = billed.Rewrite
		c.RewriteFollows = billed.RewriteFollows
	}
	c.Ended = n.at
	c.Searches = max(c.Searches, billed.Searches)
	m.AddTo(c)
}

func (f *file) addAttachment(r *record, n *node) {
	a := r.Attachment
	if a != nil && len(r.Rendered) > 0 {
		*a = attachment{Type: a.Type}
	}
	// Of what hooks print, only added context and blocking errors are sent.
	if a == nil || a.Type == "hook_system_message" || a.Type == "hook_cancelled" || a.Type == "hook_non_blocking_error" {
		return
	}
	m := f.Detached(estimator.System)
	for _, rendered := range r.Rendered {
		m.Content(rendered.Content)
	}
	m.Content(a.Prompt)
	if body := content.AsObject(a.Content); body.Str("type") == "image" || body.Str("type") == "pdf" {
		m.Image(content.AsObject(body["file"]).Str("base64"))
		a.Content = nil
	}
	for _, field := range []any{a.Content, a.Snippet, a.Filename, a.AddedLines, a.AddedBlocks, a.Files, a.Skills} {
		content.EachString(field, m.Text)
	}
	if m.Bytes > 0 || m.Images > 0 {
		n.parts = []part{{Entry: m}}
		n.attachment = a.Type != "queued_command"
	}
}
