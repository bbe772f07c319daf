package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Text is read in two passes, so that only one session's is ever in memory. The first pass notes a hash of each
// part, and the file that it came from. The second reads those files again, and keeps the texts that have those hashes.

// notedPart is a part of a message, with a hash in the place of its text.
type notedPart struct {
	kind logtext.Kind
	hash uint64
	tool string
	file *input.Found
}

// TextIndex says where the text of one session is.
type TextIndex struct {
	formats  []*Format
	folder   string
	prefix   notedMessage
	messages []notedMessage
}

type notedMessage struct {
	role  estimator.Role
	parts []notedPart
	// answeredCall counts the tool calls of the last reply up to the one that a result answers. It is 0 for none.
	answeredCall int
}

// wantedTexts is the second pass.
type wantedTexts struct {
	mu sync.Mutex
	// byHash has an empty text for each that is still to be found.
	byHash map[uint64]string
}

// note takes a part of the entry, for whichever pass this is. The text may be borrowed from the record.
func (e *Entry) note(kind logtext.Kind, tool, text string) {
	src := e.builder.Src
	switch wanted := src.batch.wanted; {
	case wanted != nil:
		hash := xxhash.Sum64String(text)
		wanted.mu.Lock()
		defer wanted.mu.Unlock()
		if known, ok := wanted.byHash[hash]; ok && known == "" {
			wanted.byHash[hash] = strings.Clone(text)
		}
	case src.batch.IndexText && (text != "" || kind == logtext.ToolCall):
		e.parts = append(slices.Clip(e.parts), notedPart{kind, xxhash.Sum64String(text), tool, src.found})
	}
}

// textIndex lists the parts of the sized session's messages.
func (sz *sizer) textIndex() *TextIndex {
	x := &TextIndex{formats: sz.src.batch.Formats, folder: sz.folder, prefix: notedMessage{parts: sz.prefix.parts}, messages: make([]notedMessage, len(sz.out.Messages))}
	for i, place := range sz.moved {
		m := &sz.messages[i]
		x.messages[place] = notedMessage{m.Role, m.parts, m.answeredCall}
	}
	return x
}

// Read reads the session's files again for its text.
func (x *TextIndex) Read(ctx context.Context) (*logtext.Session, error) {
	batch := &Batch{Formats: x.formats, Progress: input.NewProgress(ctx, nil), wanted: &wantedTexts{byHash: map[uint64]string{}}}
	texts := batch.wanted.byHash
	all := append([]notedMessage{x.prefix}, x.messages...)
	var files []input.Found
	for _, m := range all {
		for _, part := range m.parts {
			texts[part.hash] = ""
			if !slices.Contains(files, *part.file) {
				files = append(files, *part.file)
			}
		}
	}
	if slices.ContainsFunc(files, func(f input.Found) bool { return f.Stamp == input.Stamp{} }) {
		return nil, errors.New("a pipe cannot be read a second time for its text: save the log to a file")
	}
	if _, err := batch.readAndJoin(ctx, files); err != nil {
		return nil, err
	}

	messages := make([]logtext.Message, len(all))
	var calls []*logtext.Part
	for i, noted := range all {
		m := &messages[i]
		m.Parts = make([]logtext.Part, len(noted.parts))
		if noted.role == estimator.Assistant {
			calls = nil
		}
		for n, part := range noted.parts {
			m.Parts[n] = logtext.Part{Kind: part.kind, Text: texts[part.hash], Tool: part.tool}
			if xxhash.Sum64String(m.Parts[n].Text) != part.hash {
				return nil, fmt.Errorf("%s has changed since it was first read", skips.Printable(part.file.Path))
			}
			if part.kind == logtext.ToolCall && noted.role == estimator.Assistant {
				calls = append(calls, &m.Parts[n])
			}
		}
		if n := noted.answeredCall; n > 0 && n <= len(calls) && noted.role == estimator.Tool {
			m.Answers = calls[n-1]
		}
	}
	return &logtext.Session{Prefix: messages[0], Folder: x.folder, Messages: messages[1:]}, nil
}
