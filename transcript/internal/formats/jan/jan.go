// Package jan reads the threads of Jan: messages.jsonl of the desktop app, and session.jsonl of its command line.
//
// Traps:
//   - Neither file names the model. That, and the assistant's instructions, are in the thread.json beside it.
//   - Text lies a level deeper than in OpenAI's messages, under text.value.
//   - A message of the assistant is a whole turn, with the results inside its tool calls. Its usage, if any, is that of the last request.
//   - An edit or a second answer is a branch, by metadata.parentId. A reply whose link was lost follows the message before it.
//   - session.jsonl has no usage and no times. It records a rewind, a compaction and an edit alike: as a cut, and all that follows it.
package jan

import (
	"cmp"
	"path/filepath"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Format reads Jan's threads.
var Format = &build.Format{
	Name:        "jan",
	Description: "Jan's threads, from the desktop app and the command line",
	Detect:      detect,
	NotUsage:    []string{"tokenSpeed"},
	Owns:        func(s input.Shape) bool { return s.Str("type") == "message" && len(s.Fields) == 2 },
	Read:        read,
	Join:        join,
}

// record is a line of either file, or a thread.json.
type record struct {
	Object string `json:"object"`
	threadMessage
	settings

	// These are of session.jsonl. Messages is the length at which a cut leaves the list.
	Type     string              `json:"type"`
	Message  fastjson.RawMessage `json:"message"`
	Messages any                 `json:"messages"`
}

type model struct {
	ID       string `json:"id"`
	Provider string `json:"provider"`
}

func (m model) name() string { return catalog.Qualified(m.Provider, m.ID) }

// settings are what thread.json says of a thread.
type settings struct {
	Model      model `json:"model"`
	Assistants []struct {
		Model        model  `json:"model"`
		Instructions string `json:"instructions"`
	} `json:"assistants"`
}

func detect(s input.Shape) bool {
	switch s.Str("object") {
	case "thread.message":
		return s.Has("role")
	case "thread":
		return s.Has("id") && (s.Has("assistants") || s.Has("model"))
	}
	return s.Str("type") == "session" && s.Has("version") && len(s.Fields) == 2
}

// held is what one file gave: a conversation or settings.
type held struct {
	folder string
	*build.Builder
	settings *settings
}

func read(src *build.Source) error {
	folder := filepath.Dir(src.Path)
	src.Link(folder)
	threads := map[string]*thread{}
	var wire *wireLog
	for r := range input.LineRecords[record](src.File) {
		switch {
		case r.Object == "thread":
			src.Hold(held{folder: folder, settings: new(r.settings)})
		case r.Object == "thread.message":
			t := threads[r.ThreadID]
			if t == nil {
				t = newThread(src, r.ThreadID)
				threads[r.ThreadID] = t
				src.Hold(held{folder: folder, Builder: t.Builder})
			}
			t.add(&r.threadMessage)
		case r.Type == "session":
			wire.apply()
			wire = newWireLog(src)
			src.Hold(held{folder: folder, Builder: wire.Builder})
		case wire == nil:
			src.Unknown(r.Type)
		default:
			wire.add(r)
		}
	}
	wire.apply()
	return nil
}

// join gives each conversation the settings that lie beside it.
func join(sources []*build.Source) {
	pieces := build.HeldBy[held](sources)
	byFolder := map[string]*settings{}
	for _, piece := range pieces {
		byFolder[piece.folder] = cmp.Or(piece.settings, byFolder[piece.folder])
	}
	for _, piece := range pieces {
		if piece.Builder == nil {
			continue
		}
		if s := byFolder[piece.folder]; s != nil {
			s.apply(piece.Builder)
		}
		piece.Finish()
	}
}

func (s *settings) apply(b *build.Builder) {
	name := s.Model.name()
	if len(s.Assistants) > 0 {
		assistant := &s.Assistants[0]
		name = cmp.Or(name, assistant.Model.name())
		if b.Prefix.Bytes == 0 {
			b.Prefix.Text(assistant.Instructions)
		}
	}
	for _, e := range b.Entries {
		if e.Call != nil && name != "*" {
			e.Call.Model = cmp.Or(e.Call.Model, name)
		}
	}
}
