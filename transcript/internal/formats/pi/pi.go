// Package pi reads pi's sessions: ~/.pi/agent/sessions/PROJECT/*.jsonl.
//
// Its traps:
//   - "input" leaves out what was read from the cache and what was written to it.
//   - Entries form a tree, but version 1 has no ids, and names what a compaction kept by position.
//   - A reply that failed or was aborted is not sent again, and may still have been billed.
//   - A message's own timestamp is the start of its call, and that of its entry the end.
//   - "usage" entries are billed requests outside the conversation. Most keep the cache warm.
//   - A "context_edit" rewrites an earlier message. pi also writes one to hide a reply that failed, which changes no prompt.
//   - The first system message holds the prompt and the tools. In a session from before those, it comes late and adds nothing.
//   - A fork copies its parent's entries, which stay history.
//
// OpenClaw writes the same lines, with traps of its own:
//   - What it delivers to a chat or injects itself is logged as a reply of the provider "openclaw", and is no call.
//   - A turn that ran through Codex is copied in, and its calls are in Codex's rollouts.
//   - A "reset" starts the history afresh within the same session, and a "leaf" moves the tip.
package pi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads pi session files.
var Format = &build.Format{
	Name:        "pi",
	Description: "pi session files",
	Detect:      detect,
	Owns:        owns,
	Checked:     true,
	Read:        read,
}

// usualPrefix is pi's system prompt and tools, in tokens.
const usualPrefix = 2500

// Record is a line of a session.
type Record struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	ParentID  string `json:"parentId"`
	Timestamp string `json:"timestamp"`

	Version       any    `json:"version"`
	Cwd           string `json:"cwd"`
	BranchedFrom  string `json:"branchedFrom"`
	ParentSession string `json:"parentSession"`

	Message message `json:"message"`
	// Content is that of a custom_message, and Summary that of a branch_summary.
	Content any    `json:"content"`
	Summary string `json:"summary"`
	Usage   usage  `json:"usage"`

	Kind     string `json:"kind"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	TargetID string `json:"targetId"`

	TokensBefore   input.Count `json:"tokensBefore"`
	FirstKeptID    string      `json:"firstKeptEntryId"`
	FirstKeptIndex input.Count `json:"firstKeptEntryIndex"`
}

type message struct {
	Role       string `json:"role"`
	Content    any    `json:"content"`
	Model      string `json:"model"`
	Provider   string `json:"provider"`
	StopReason string `json:"stopReason"`
	Usage      usage  `json:"usage"`
	// Timestamp is the start of a call, in milliseconds.
	Timestamp any `json:"timestamp"`

	ToolCallID string `json:"toolCallId"`
	IsError    bool   `json:"isError"`

	Sections   map[string]any `json:"sections"`
	ToolsAdded []any          `json:"toolsAdded"`

	Command            string `json:"command"`
	Output             string `json:"output"`
	ExcludeFromContext bool   `json:"excludeFromContext"`

	IdempotencyKey string `json:"idempotencyKey"`
	OpenClaw       struct {
		MirrorOrigin string `json:"mirrorOrigin"`
	} `json:"__openclaw"`
}

// isNotice reports a reply that OpenClaw wrote itself.
func (m *message) isNotice() bool {
	return m.Model == "delivery-mirror" || m.Provider == "openclaw" && m.Model == "gateway-injected"
}

// isMirrored reports a reply that OpenClaw copied from an agent which keeps its own log.
func (m *message) isMirrored() bool {
	origin := m.OpenClaw.MirrorOrigin
	return strings.HasPrefix(cmp.Or(origin, m.IdempotencyKey), "codex-app-server") || strings.HasSuffix(origin, "-catalog-import")
}

type usage struct {
	Input        input.Count `json:"input"`
	Output       input.Count `json:"output"`
	CacheRead    input.Count `json:"cacheRead"`
	CacheWrite   input.Count `json:"cacheWrite"`
	CacheWrite1h input.Count `json:"cacheWrite1h"`
	Reasoning    input.Count `json:"reasoning"`
	Cost         struct {
		Input      float64 `json:"input"`
		CacheRead  float64 `json:"cacheRead"`
		CacheWrite float64 `json:"cacheWrite"`
		Total      float64 `json:"total"`
	} `json:"cost"`
}

func (u usage) usage() session.Usage {
	return session.Usage{
		Prompt:    u.Input.Int() + u.CacheRead.Int() + u.CacheWrite.Int(),
		CacheRead: u.CacheRead.Int(), CacheWrite: u.CacheWrite.Int(), CacheWriteLong: u.CacheWrite1h.Int(),
		Output:   u.Output.Int(),
		CostUSD:  max(0, u.Cost.Total),
		InputUSD: max(0, u.Cost.Input+u.Cost.CacheRead+u.Cost.CacheWrite),
	}
}

func detect(s input.Shape) bool {
	switch s.Str("type") {
	case "session":
		return s.Has("id", "cwd")
	case "message": // the header is lost
		m := s.At("message")
		return m.Has("stopReason", "api")
	}
	return false
}

func owns(s input.Shape) bool { return s.Has("type", "id", "parentId") }

func read(src *build.Source) error {
	reader := &Reader{Src: src}
	for r := range input.LineRecords[Record](src.File) {
		reader.Add(r)
	}
	reader.Finish()
	return nil
}

// Reader takes records in order. Each header starts a session.
type Reader struct {
	Src *build.Source
	log *log
	// MayCopy is set where any session may repeat the calls of another.
	MayCopy bool
}

// Add takes the next record.
func (reader *Reader) Add(r *Record) {
	if reader.log == nil || r.Type == "session" {
		reader.Finish()
		reader.log = newLog(reader.Src, r)
		reader.log.MayCopy = reader.log.MayCopy || reader.MayCopy
	}
	if r.Type != "session" {
		reader.log.add(r)
	}
}

// Finish ends the session, if one has begun.
func (reader *Reader) Finish() {
	if reader.log == nil {
		return
	}
	if n := reader.log.mirrored; n > 0 {
		reader.Src.Skip(skips.Duplicate, 0, fmt.Sprintf("replies that were copied from Codex or another agent, whose own logs count them: %d", n))
	}
	reader.log.Finish()
	reader.log = nil
}

type log struct {
	*build.Builder
	// tips maps the id of a record to the tip once it was read.
	tips map[string]*build.Entry
	// aborted is set when the last reply was not kept. Results that follow it answer nothing.
	aborted bool
	// sent maps the id of a record to its message, if it has one. byPosition does so by order, the header included.
	byPosition []*build.Entry
	sent       map[string]*build.Entry
	// declared is set once a system message has stated the prefix.
	declared bool
	models   map[[2]string]string
	// mirrored counts the replies whose calls another agent made.
	mirrored int
}

func newLog(src *build.Source, first *Record) *log {
	p := &log{
		Builder: src.NewBuilder(""), tips: map[string]*build.Entry{}, sent: map[string]*build.Entry{},
		byPosition: []*build.Entry{nil}, models: map[[2]string]string{},
	}
	p.UsualPrefix = usualPrefix
	if first.Type != "session" {
		p.Midway = first.Message.Role != "user"
		return p
	}
	p.ID = first.ID
	p.Started = input.ParseTime(first.Timestamp)
	if first.Version == nil {
		p.AgentVersion = "0"
	}
	p.MayCopy = first.BranchedFrom != "" || first.ParentSession != ""
	p.WorkingDirectory(first.Cwd)
	return p
}

func (p *log) add(r *Record) {
	// Version 1 has no ids. A parent that is not in the file was lost with a bad line.
	if r.ID != "" {
		if _, repeated := p.tips[r.ID]; repeated {
			return
		}
		if tip, ok := p.tips[r.ParentID]; ok || r.ParentID == "" && p.Tip != nil && r.Message.Role != "assistant" {
			p.Tip = tip
		}
	}
	before := p.Tip
	p.addEntry(r)
	var added *build.Entry
	if p.Tip != before && p.Tip != nil && !p.Tip.Unsent {
		added = p.Tip
	}
	p.byPosition = append(p.byPosition, added)
	if r.ID != "" {
		p.tips[r.ID] = p.Tip
		p.sent[r.ID] = added
	}
}

func (p *log) addEntry(r *Record) {
	switch r.Type {
	case "message":
		p.addMessage(&r.Message, r.Timestamp)
	case "compaction":
		p.addCompaction(r)
	case "reset":
		if kept := p.sent[r.FirstKeptID]; kept != nil {
			p.Compacted(build.Compaction{ID: r.Timestamp, Kind: session.Pruning, Manual: true, KeptFrom: kept})
		} else {
			p.Tip = nil
		}
	case "leaf":
		p.Tip = p.tips[r.TargetID]
	case "context_edit":
		if p.sent[r.TargetID] != nil {
			p.Pruned()
		}
	case "usage":
		kind := session.OtherSide
		if r.Kind == "cache_warm" {
			kind = session.Warming
		}
		p.Side(kind, build.Call{At: input.ParseTime(r.Timestamp), Model: p.model(r.Provider, r.Model), Usage: r.Usage.usage()})
	case "branch_summary":
		p.Side(session.OtherSide, build.Call{At: input.ParseTime(r.Timestamp), Usage: r.Usage.usage()})
		p.Message(estimator.System).Text(r.Summary)
	case "custom_message":
		p.Message(estimator.System).Content(r.Content)
	case "model_change", "thinking_level_change", "custom", "label", "session_info":
		p.Src.Ignore()
	default:
		p.Src.Unknown(r.Type)
	}
}

func (p *log) addCompaction(r *Record) {
	c := build.Compaction{
		ID: r.Timestamp, Summarizer: r.Usage.usage(), TriggerTokens: r.TokensBefore.Int(), SummaryBytes: len(r.Summary),
		KeptFrom: p.sent[r.FirstKeptID],
		// A user can ask for one only once the run has ended.
		Automatic: p.Tip != nil && p.Tip.Role == estimator.Tool && !p.aborted,
	}
	if i := r.FirstKeptIndex.Int(); i > 0 && i < len(p.byPosition) {
		c.KeptFrom = p.byPosition[i]
	}
	p.Compacted(c)
}

// model keeps the provider in the name where the facts depend on it.
func (p *log) model(provider, model string) string {
	key := [2]string{provider, model}
	if _, ok := p.models[key]; !ok && model != "" {
		p.models[key] = catalog.Qualified(provider, model)
	}
	return p.models[key]
}

// addSystem takes the first declaration for the prefix, and a later change for a message.
func (p *log) addSystem(m *message) {
	first := !p.declared
	p.declared = true
	e := p.Prefix
	switch {
	case !first:
		e = p.Message(estimator.System)
	case p.FirstCall() != nil:
		return
	default:
		p.WholePrefix = true
	}
	e.Content(m.Content)
	for _, name := range slices.Sorted(maps.Keys(m.Sections)) {
		e.Content(m.Sections[name])
	}
	for _, tool := range m.ToolsAdded {
		e.Data(tool)
	}
}

func (p *log) addMessage(m *message, logged string) {
	switch m.Role {
	case "system":
		p.addSystem(m)
	case "user":
		p.aborted = false
		p.Message(estimator.User).Content(m.Content)
	case "assistant":
		if m.isNotice() {
			p.Src.Ignore()
			return
		}
		if m.isMirrored() {
			p.mirrored++
			p.Src.Ignore()
			p.Message(estimator.Assistant).Content(m.Content)
			return
		}
		c := build.Call{At: input.ParseTime(logged), Model: p.model(m.Provider, m.Model), Usage: m.Usage.usage(), Reasoning: m.Usage.Reasoning.Int()}
		if ms, ok := m.Timestamp.(float64); ok && ms > 0 {
			c.At = time.UnixMilli(int64(ms))
			c.ID = strconv.FormatInt(int64(ms), 10) + logged
		}
		if m.StopReason == "error" || m.StopReason == "aborted" {
			p.Failed(c)
			p.aborted = true
			return
		}
		p.aborted = false
		p.Reply(c).Content(m.Content)
	case "toolResult":
		role := estimator.Tool
		if p.aborted {
			role = estimator.System
		}
		p.Message(role).Answers(m.ToolCallID, m.IsError).Content(m.Content)
		p.Side(session.OtherSide, build.Call{At: input.ParseTime(logged), Usage: m.Usage.usage()}) // the tool may have called a model
	case "bashExecution":
		if !m.ExcludeFromContext {
			e := p.Message(estimator.System)
			e.Text(m.Command)
			e.Text(m.Output)
		}
	case "custom", "hookMessage":
		p.Message(estimator.System).Content(m.Content)
	default:
		p.Src.Unknown("message/" + m.Role)
	}
}
