package transcript

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// traceIndex remembers which traces each log gave.
//
// A log need not be read again if neither it nor its traces have been touched, and no log that is read
// shares a link with it: a fork, a copy or a further page changes what both count. The methods of a nil index do nothing.
type traceIndex struct {
	dir  TraceDir
	opts Options
	// Program identifies the build that read the logs, since another may read them otherwise.
	Program string
	// Logs is keyed by absolute path.
	Logs map[string]*indexedLog
	// ModelTags has the tag of each private model, by its name in the logs. It outlasts a change of program.
	ModelTags map[string]string

	// fresh has the logs of this update by their paths as given, and freshBytes their size.
	fresh        map[string]*indexedLog
	freshBytes   int64
	reusedTraces int
	// starts has the start of each session of the logs that were not read again.
	starts []time.Time
}

type indexedLog struct {
	Stamp    input.Stamp
	Links    []uint64
	Skips    []session.Skip
	Sessions []indexedSession
}

type indexedSession struct {
	id    string
	Start time.Time
	// Trace is the name of its file, or empty if none was written.
	Trace string
	Stamp input.Stamp
}

// loadIndex starts afresh if there is no index that this program wrote.
func loadIndex(dir TraceDir, opts Options) *traceIndex {
	x := &traceIndex{}
	program := ""
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			program = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	stored, err := os.ReadFile(dir.Index)
	if err != nil || gob.NewDecoder(bytes.NewReader(stored)).Decode(x) != nil || x.Program != program || x.Logs == nil {
		x = &traceIndex{Program: program, Logs: map[string]*indexedLog{}, ModelTags: x.ModelTags}
	}
	if x.ModelTags == nil {
		x.ModelTags = map[string]string{}
	}
	x.dir = dir
	x.opts = opts
	x.fresh = map[string]*indexedLog{}
	return x
}

// unchanged is what is known of a file that need not be read for its own sake, or nil.
func (x *traceIndex) unchanged(f input.Found) *indexedLog {
	if x == nil {
		return nil
	}
	path, _ := filepath.Abs(f.Path) // without a working directory, nothing is found
	log := x.Logs[path]
	if log == nil || log.Stamp != f.Stamp {
		return nil
	}
	for _, s := range log.Sessions {
		if !x.opts.selects(s.Start) {
			continue
		}
		if s.Trace == "" || input.StampOf(filepath.Join(x.dir.Path, s.Trace)) != s.Stamp {
			return nil
		}
	}
	return log
}

// noteLog takes in a file that was just read, and returns its links.
func (x *traceIndex) noteLog(src *build.Source) []uint64 {
	if x == nil {
		return nil
	}
	log := &indexedLog{Stamp: src.Stamp, Links: src.Links()}
	// A database changes in the files beside it, and a refusal may pass.
	if src.Stamp != (input.Stamp{}) && !src.Refused && (src.Format == nil || src.Format.DetectBinary == nil) {
		x.fresh[src.Path] = log
		x.freshBytes += src.Stamp.Size
	}
	return log.Links
}

// reuse stands in for the reading of a file.
func (x *traceIndex) reuse(f input.Found, log *indexedLog) *build.Source {
	src := &build.Source{File: &input.File{Found: f}}
	for _, skip := range log.Skips {
		src.Skip(skip.Kind, skip.Line, skip.Reason)
	}
	unselected := 0
	for _, s := range log.Sessions {
		x.starts = append(x.starts, s.Start)
		if x.opts.selects(s.Start) {
			x.reusedTraces++
		} else {
			unselected++
		}
	}
	if unselected > 0 {
		src.Skip(skips.Unselected, 0, english.Plural(unselected, "session", "")+" "+outsideDates)
	}
	return src
}

func (x *traceIndex) reusedStarts() []time.Time {
	if x == nil {
		return nil
	}
	return x.starts
}

// noteInput takes in all that the files gave, before any is selected by date.
func (x *traceIndex) noteInput(in *Input) {
	if x == nil {
		return
	}
	for _, skip := range in.Skipped {
		if log := x.fresh[skip.File]; log != nil {
			log.Skips = append(log.Skips, skip)
		}
	}
	for _, s := range in.Sessions {
		if log := x.fresh[s.File]; log != nil {
			log.Sessions = append(log.Sessions, indexedSession{id: s.ID, Start: s.Start})
		}
	}
}

func (x *traceIndex) noteTrace(s *Session, o outcome) {
	log := x.fresh[s.File]
	if log == nil || o.err != nil || o.kept {
		return
	}
	if stamp := input.StampOf(filepath.Join(x.dir.Path, o.name)); stamp != (input.Stamp{}) {
		indexed := &log.Sessions[slices.IndexFunc(log.Sessions, func(other indexedSession) bool { return other.id == s.ID })]
		indexed.Trace = o.name
		indexed.Stamp = stamp
	}
}

// save writes the index if it is worth having. A failure only makes the next update read everything.
func (x *traceIndex) save() {
	const readInAnInstant = 1 << 20
	if x.dir.Index == "" || len(x.ModelTags) == 0 && (len(x.fresh) == 0 || len(x.Logs) == 0 && x.freshBytes < readInAnInstant) {
		return
	}
	for path, log := range x.fresh {
		if path, err := filepath.Abs(path); err == nil {
			x.Logs[path] = log
		}
	}
	var data bytes.Buffer
	if os.MkdirAll(filepath.Dir(x.dir.Index), 0o700) == nil && gob.NewEncoder(&data).Encode(x) == nil {
		_ = store.Write(x.dir.Index, data.Bytes())
	}
}
