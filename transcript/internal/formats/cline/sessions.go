// Package cline reads Cline: its sessions, in ~/.cline/data/sessions, and the tasks of the extension before them, in
// globalStorage/saoudrizwan.claude-dev/tasks.
//
// Traps of sessions:
//   - Input includes what was read from the cache and what was written to it.
//   - ID.messages.json keeps the whole history. The last compaction is in ID.compaction.json, and earlier ones show only in the sizes.
//   - ID.compaction.json repeats the messages that were kept, with their usage. A fork repeats those of its parent.
//   - Errors are stored as replies, marked displayOnly. No summary's usage is logged.
//
// Traps of tasks:
//   - Usage is JSON inside the text of ui_messages.json. The messages are in api_conversation_history.json, which at best repeats the
//     usage with reads and writes of the cache added up.
//   - Input leaves out the cache, but not where the provider is one of OpenAI's shape whose figure was passed on as it came.
//   - The history keeps what was truncated. The range that was cut is noted only after the request that first lacked it.
//   - A request that failed may have been billed, and may have left a reply or not.
//   - deleted_api_reqs is the sum of the requests that a restore took out, and subagent_usage that of subagents.
//   - Older tasks name the model only in task_metadata.json, and the oldest nowhere.
package cline

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Sessions reads the files of a session.
var Sessions = &build.Format{
	Name:        "cline",
	Description: "Cline's sessions, and the tasks of its extension",
	Detect:      detectSession,
	Owns:        detectSession,
	Checked:     true,
	Read:        readSession,
	Join:        joinSessions,
}

func detectSession(s input.Shape) bool {
	return s.Has("version", "messages") && (s.Has("updated_at", "sessionId") || s.Has("source_message_count"))
}

// sessionFile is ID.messages.json or, if it has Covers, ID.compaction.json.
type sessionFile struct {
	SessionID string `json:"sessionId"`
	UpdatedAt string `json:"updated_at"`
	Agent     string `json:"agent"`
	Origin    struct {
		Version string `json:"version"`
	} `json:"origin"`
	SystemPrompt string    `json:"system_prompt"`
	Messages     []message `json:"messages"`
	// Covers is the number of messages that came before the compaction.
	Covers *input.Count `json:"source_message_count"`
}

// heldSession is a conversation or its compaction. The two files of a session share a stem.
type heldSession struct {
	stem string
	*build.Builder
	// entriesBefore has, for each message, the number of entries before it. byID has its first entry.
	entriesBefore []int
	byID          map[string]*build.Entry

	compaction *build.Compaction
	covers     int
	// keptID is that of the first message which a summary kept.
	keptID string
}

func readSession(src *build.Source) error {
	name, _, _ := strings.Cut(filepath.Base(src.Path), ".")
	stem := filepath.Join(filepath.Dir(src.Path), name)
	src.Link(name)
	for f := range input.LineRecords[sessionFile](src.File) {
		if f.Covers != nil || strings.Contains(filepath.Base(src.Path), ".compaction.") {
			src.Hold(f.compaction(stem))
			src.Ignore()
		} else {
			src.Hold(f.conversation(src, stem))
		}
	}
	return nil
}

func (f *sessionFile) compaction(stem string) *heldSession {
	h := &heldSession{stem: stem, covers: input.OrZero(f.Covers).Int(), compaction: &build.Compaction{Kind: session.Pruning}}
	if i := slices.IndexFunc(f.Messages, func(m message) bool { return m.isSummary() }); i >= 0 {
		h.compaction = &build.Compaction{SummaryBytes: len(content.FirstText(f.Messages[i].Content))}
		if i+1 < len(f.Messages) {
			h.keptID = f.Messages[i+1].ID
		}
	}
	return h
}

func (f *sessionFile) conversation(src *build.Source, stem string) *heldSession {
	h := &heldSession{stem: stem, Builder: src.NewBuilder(f.SessionID), byID: map[string]*build.Entry{}}
	h.Subagent = f.Agent != "" && f.Agent != "lead"
	h.AgentVersion = f.Origin.Version
	h.MayCopy = true
	created, _, _ := strings.Cut(f.SessionID, "_") // an id opens with the time at which it was made
	h.Started = input.AnyTime(input.AnyNumber(created))
	h.Prefix.Text(f.SystemPrompt)
	history := history{Builder: h.Builder}
	for i := range f.Messages {
		m := &f.Messages[i]
		before := len(h.Entries)
		h.entriesBefore = append(h.entriesBefore, before)
		history.add(m)
		if before < len(h.Entries) {
			h.byID[m.ID] = h.Entries[before]
		}
	}
	return h
}

func joinSessions(sources []*build.Source) {
	pieces := build.HeldBy[*heldSession](sources)
	compactions := map[string]*heldSession{}
	for _, h := range pieces {
		if h.compaction != nil {
			compactions[h.stem] = h
		}
	}
	for _, h := range pieces {
		if h.Builder == nil {
			continue
		}
		if c := compactions[h.stem]; c != nil && c.covers > 0 && c.covers <= len(h.entriesBefore) {
			if c.keptID != "" {
				c.compaction.KeptFrom = h.byID[c.keptID]
			}
			place := append(h.entriesBefore, len(h.Entries))[c.covers]
			entries := slices.Insert(h.Entries, place, h.DetachedCompaction(*c.compaction))
			h.Entries, h.Tip = nil, nil
			for _, e := range entries {
				h.Attach(e)
			}
		}
		h.FinishBilled()
	}
}
