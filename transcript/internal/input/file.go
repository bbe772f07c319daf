// Package input finds files, unpacks them, cuts them into records, and notes what had to be left out.
package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/ctxbench/ctxbench/internal/skips"
)

// File is one file as a reader sees it: records in, complaints out.
type File struct {
	Found
	// Text is the content as UTF-8. A JSON reader calls [Records] instead.
	Text *bufio.Reader
	// Line is where the current record starts. A reader of text keeps it up itself.
	Line     int
	splitter *splitter
	// mismatch names a field of record, the current one, that held the wrong kind of value.
	record   []byte
	mismatch string

	// Skips lists what was left out, and UnknownTypes counts the records of types that the reader does not know.
	Skips        []skips.Skip
	UnknownTypes map[string]int
	BadLines     int
	// Refused is set once the whole file has been given up.
	Refused bool

	// Context ends when reading is to stop. Only a reader that opens the file itself needs it.
	Context context.Context
	stored  *storedReader
	// Foreign is an error for a record of another format. It is shown the first of each opening, and those of unknown types.
	Foreign   func(Shape) error
	Shortcuts Shortcuts
	openings  map[string]bool
	Evidence  Evidence
}

// IsIndented reports whether the records of the file span lines.
func (f *File) IsIndented() bool { return f.splitter.spansLines }

// Advance reports that more bytes of the file have been read, for a reader that opens it itself.
func (f *File) Advance(bytes int) { f.stored.advance(f.stored.read + int64(bytes)) }

const (
	// BufferBytes is how much of a file is read at once.
	BufferBytes = 256 << 10
	// HeadBytes is how much of a file that is not JSON is shown to detection.
	HeadBytes = 4 << 10
	// MaxBadLines is how many bad lines a file may have before it is refused.
	MaxBadLines = 1000
)

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, BufferBytes) }}

// Read opens the file and hands its first bytes to parse, which reads the rest. An error refuses the file.
func (f *File) Read(ctx context.Context, stdin io.Reader, progress *Progress, parse func(head []byte) error) {
	stored := &storedReader{size: f.Stamp.Size, progress: progress}
	defer stored.advance(f.Stamp.Size)
	f.Context = ctx
	f.stored = stored
	err := func() error {
		opened, err := f.open(stdin)
		if err != nil {
			return err
		}
		defer opened.Close() //nolint:errcheck // it was only read
		stored.r = opened
		text, done, err := asText(stored)
		defer done()
		if err != nil {
			return err
		}
		f.Text = buffers.Get().(*bufio.Reader)
		defer buffers.Put(f.Text)
		defer f.Text.Reset(nil)
		f.Text.Reset(text)
		head, err := f.Text.Peek(BufferBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		f.splitter = &splitter{ctx: ctx, in: f.Text}
		if err := parse(head); err != nil {
			return err
		}
		return f.splitter.err
	}()
	f.Text = nil
	f.splitter = nil
	f.record = nil
	switch {
	case errors.Is(err, errNotRegular), errors.Is(err, ErrNoFormat):
		f.Skips = []skips.Skip{{File: f.Path, Reason: err.Error(), Kind: skips.NotTranscript}}
	case err != nil:
		f.Refuse(withoutPath(err))
	}
}

// ErrNoFormat marks a file that is no log, which is passed over in a folder.
var ErrNoFormat = errors.New("not a transcript")

// MayBeText reports whether a file that opens this way is worth reading as text.
func MayBeText(head []byte) bool { return !isBinary(head) && !isEndlessText(head) }

// isBinary looks for a zero byte before any JSON. Later ones may be damage in a log.
func isBinary(head []byte) bool {
	zero := bytes.IndexByte(head, 0)
	return zero >= 0 && zero < HeadBytes && !bytes.Contains(head[:zero], []byte(`{"`))
}

// isEndlessText finds a first line that is not JSON and fills the buffer. It need not be read to its end.
func isEndlessText(head []byte) bool {
	text := bytes.TrimSpace(head)
	return len(head) == BufferBytes && len(text) > 0 && text[0] != '{' && text[0] != '[' && !bytes.Contains(head, []byte("\n"))
}

// Refuse gives up the whole file: half a session would be a wrong result.
func (f *File) Refuse(cause error) {
	if !f.Refused {
		f.Refused = true
		f.Skips = []skips.Skip{{File: f.Path, Reason: "cannot be read: " + cause.Error(), Kind: skips.Unreadable}}
	}
}

// Skip reports something that was left out or repaired. The reason must not quote the log.
func (f *File) Skip(kind skips.Kind, line int, reason string) {
	if !f.Refused {
		f.Skips = append(f.Skips, skips.Skip{File: f.Path, Line: line, Reason: reason, Kind: kind})
	}
}

// Bad reports the current record. The reason must not quote the log.
func (f *File) Bad(reason string) {
	f.mismatch = ""
	f.checkFormat()
	f.Skip(skips.BadLine, f.Line, reason)
	f.BadLines++
	if f.BadLines > MaxBadLines {
		first := f.Skips[0]
		f.Refuse(fmt.Errorf("over %d bad lines, from line %d: %s", MaxBadLines, first.Line, first.Reason))
	}
}

// Ignore passes over a record that is never sent, whatever its fields hold.
func (f *File) Ignore() {
	f.mismatch = ""
	f.Evidence.ignored = true
}

var typeName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][\w./-]{0,47}$`) })

// Unknown counts a record of a type that the reader does not know.
func (f *File) Unknown(recordType string) {
	const maxTypes = 100
	if recordType == "" && f.mismatch != "" {
		return // it is reported as a bad line
	}
	f.mismatch = ""
	if f.UnknownTypes == nil {
		f.UnknownTypes = map[string]int{}
	}
	if f.UnknownTypes[recordType] == 0 && (len(f.UnknownTypes) >= maxTypes || !typeName().MatchString(recordType)) {
		recordType = "(other)"
	}
	f.UnknownTypes[strings.Clone(recordType)]++
	f.Evidence.unknown = statedType(recordType)
	const examined = 20 // of each type, which bounds the work
	if f.UnknownTypes[recordType] <= examined {
		f.checkFormat()
	}
}

// statedType is an unknown type as its record states it: a reader may put a scope before that, as in "message/hologram".
func statedType(recordType string) string {
	return cmp.Or(strings.Clone(recordType[strings.LastIndexByte(recordType, '/')+1:]), recordType)
}
