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
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Text is read in two passes, so that little of it is in memory at a time. The first pass notes a hash of each
// part, and the file that it came from. The second reads those files again, and keeps the texts that have those hashes.

// notedPart is a part of a message, with a hash in the place of its text.
type notedPart struct {
	kind logtext.Kind
	hash uint64
	size int
	tool string
	file *input.Found
}

// TextIndex says where the text of one session is.
type TextIndex struct {
	folder string
	// messages opens with the prefix.
	messages []notedMessage
	reading  *reading
}

// reading is the second pass for some sessions that begin in one file. A store may hold
// thousands, and to read it again for each would take time that grows with their square.
type reading struct {
	formats  []*Format
	sessions []*TextIndex
	bytes    int

	mu sync.Mutex
	// texts is kept until it has been asked for once for each session, and left is how many times remain.
	texts map[uint64]string
	left  int
}

// mostBytesRead is the text after which a reading takes no further session.
const mostBytesRead = 128 << 20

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
	case src.batch.Texts != nil && (text != "" || kind == logtext.ToolCall):
		e.parts = append(slices.Clip(e.parts), notedPart{kind, xxhash.Sum64String(text), len(text), tool, src.found})
	}
}

// textIndex lists the parts of the sized session's messages.
func (sz *sizer) textIndex() *TextIndex {
	x := &TextIndex{folder: sz.folder, messages: make([]notedMessage, 1+len(sz.out.Messages))}
	x.messages[0].parts = sz.prefix.parts
	for i, place := range sz.moved {
		m := &sz.messages[i]
		x.messages[1+place] = notedMessage{m.Role, m.parts, m.answeredCall}
	}
	return x
}

// PlanTexts prepares to read the text of some of the batch's sessions, which are likely to be asked for in this order.
func (b *Batch) PlanTexts(sessions []*session.Session) {
	open := map[string]*reading{}
	for _, s := range sessions {
		x := b.Texts[s]
		if x == nil {
			continue
		}
		if open[s.File] == nil || open[s.File].bytes > mostBytesRead {
			open[s.File] = &reading{formats: b.Formats}
		}
		x.reading = open[s.File]
		x.reading.sessions = append(x.reading.sessions, x)
		for _, m := range x.messages {
			for _, part := range m.parts {
				x.reading.bytes += part.size
			}
		}
	}
}

// take returns the texts by their hashes, for one of the sessions.
func (r *reading) take(ctx context.Context) (texts map[uint64]string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.left == 0 {
		if r.texts, err = r.read(ctx); err != nil {
			return nil, err
		}
		r.left = len(r.sessions)
	}
	texts = r.texts
	if r.left--; r.left == 0 {
		r.texts = nil
	}
	return texts, nil
}

func (r *reading) read(ctx context.Context) (map[uint64]string, error) {
	texts := map[uint64]string{}
	var files []input.Found
	for _, x := range r.sessions {
		for _, m := range x.messages {
			for _, part := range m.parts {
				texts[part.hash] = ""
				if !slices.Contains(files, *part.file) {
					files = append(files, *part.file)
				}
			}
		}
	}
	if slices.ContainsFunc(files, func(f input.Found) bool { return f.Stamp == input.Stamp{} }) {
		return nil, errors.New("a pipe cannot be read a second time for its text: save the log to a file")
	}
	batch := &Batch{Formats: r.formats, Progress: input.NewProgress(ctx, nil), wanted: &wantedTexts{byHash: texts}}
	_, err := batch.readAndJoin(ctx, files)
	return texts, err
}

// Read returns the text of a session that was given to [Batch.PlanTexts].
func (x *TextIndex) Read(ctx context.Context) (*logtext.Session, error) {
	texts, err := x.reading.take(ctx)
	if err != nil {
		return nil, err
	}
	messages := make([]logtext.Message, len(x.messages))
	var calls []*logtext.Part
	for i, noted := range x.messages {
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
