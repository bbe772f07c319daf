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

// detect leaves alone the logs that have the same envelope around Google's messages, as Qwen Code's do.
func detect(s input.Shape) bool {
	return s.Has("uuid", "parentUuid", "sessionId") && !isGoogles(s)
}

func isGoogles(s input.Shape) bool { return s.Has("usageMetadata") || s.At("message").Has("parts") }

func owns(s input.Shape) bool { return s.Has("type", "sessionId") && !isGoogles(s) }

// file collects the records of a file. A parent may come after its child,
// so the tree is put together at the end.
type file struct {
	// This builder only measures the messages. Each tree then gets one of its own.
	*build.Builder
	*nodeStore
	// model is that of the last reply.
	model string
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
	f := &file{Builder: src.NewBuilder(""), nodeStore: newNodeStore(), threads: map[threadName]*thread{}, replies: map[string]*replyLines{}}
	defer f.release()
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
	n := f.nextNode()
	r.UUID = f.keep(r.UUID)
	*n = node{uuid: r.UUID, at: input.ParseTime(r.Timestamp), thread: f.thread(r)}
	if latest := n.thread.latest; latest != nil && latest.uuid == r.ParentUUID {
		n.parentUUID = latest.uuid
	} else {
		n.parentUUID = f.keep(r.ParentUUID)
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
