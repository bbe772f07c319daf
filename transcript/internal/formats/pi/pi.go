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
package pi

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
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

type record struct {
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
	} `json:"cost"`
}

func (u usage) usage() session.Usage {
	return session.Usage{
		Prompt:    u.Input.Int() + u.CacheRead.Int() + u.CacheWrite.Int(),
		CacheRead: u.CacheRead.Int(), CacheWrite: u.CacheWrite.Int(), CacheWriteLong: u.CacheWrite1h.Int(),
		Output:   u.Output.Int(),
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
	var p *log
	for r := range input.LineRecords[record](src.File) {
		if p == nil || r.Type == "session" {
			if p != nil {
				p.Finish()
			}
			p = newLog(src, r)
		}
		if r.Type != "session" {
			p.add(r)
		}
	}
	if p != nil {
		p.Finish()
	}
	return nil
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
}

func newLog(src *build.Source, first *record) *log {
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

func (p *log) add(r *record) {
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
	if p.Tip != before && !p.Tip.Unsent {
		added = p.Tip
	}
	p.byPosition = append(p.byPosition, added)
	if r.ID != "" {
		p.tips[r.ID] = p.Tip
		p.sent[r.ID] = added
	}
}

func (p *log) addEntry(r *record) {
	switch r.Type {
	case "message":
		p.addMessage(&r.Message, r.Timestamp)
	case "compaction":
		p.addCompaction(r)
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

func (p *log) addCompaction(r *record) {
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
