package transcript

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/internal/tracefile"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// TraceDir is a folder of traces that is kept up to date with some logs.
type TraceDir struct {
	// Path is the folder. It is made if need be.
	Path string
	// Index names a file in which to remember the logs that were read, so that the next Update reads only what is new or
	// changed. It is optional, and may be deleted at any time. It holds the paths of logs, so keep it out of Path.
	Index string
}

// Updated says what became of each session.
type Updated struct {
	// Written counts the traces that are new or replaced, and Current those that were already the same.
	Written, Current int
	// Kept counts the traces that were left alone because they have more calls than their log now has.
	Kept    int
	Skipped []session.Skip
}

// traceWriters is how many traces are written at once, since each waits for the disk.
const traceWriters = 16

// Update writes a trace of each session that [Read] finds at the paths.
//
// No call is lost: a trace is replaced only if the new ones hold all its calls. Where the two have each some calls that
// the other lacks, the trace stays, the other sessions are still written, and the error names it.
func (d TraceDir) Update(ctx context.Context, paths []string, opts Options) (*Updated, error) {
	opts.CountTokens = true
	index := loadIndex(d, opts)
	in, err := readInterruptibly(ctx, paths, opts, index)
	if err != nil {
		return nil, err
	}
	u := &updater{dir: d.Path, sessions: in.Sessions}
	outcomes := make([]outcome, len(in.Sessions))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(traceWriters)
	for i, s := range in.Sessions {
		group.Go(func() error {
			if groupCtx.Err() == nil {
				outcomes[i] = u.update(s)
			}
			return groupCtx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	done := &Updated{Current: index.reusedTraces, Skipped: in.Skipped}
	var failures []error
	for i, o := range outcomes {
		switch {
		case o.err != nil:
			failures = append(failures, o.err)
		case o.written:
			done.Written++
		case o.kept:
			done.Kept++
		default:
			done.Current++
		}
		index.noteTrace(in.Sessions[i], o)
	}
	index.save()
	if len(failures) > 1 {
		return done, fmt.Errorf("%w (and %d more like it)", failures[0], len(failures)-1)
	}
	return done, errors.Join(failures...)
}

type updater struct {
	dir      string
	sessions []*Session
}

// outcome is what became of one session, whose trace is the named file.
type outcome struct {
	name          string
	written, kept bool
	err           error
}

func (u *updater) update(s *Session) outcome {
	if u.hasFormerTrace(s) {
		if o, isOther := u.updateAs(s, s.FormerID); !isOther {
			return o
		}
	}
	// Another part of the same conversation, such as the day before's export, keeps its file.
	id := s.ID
	for n := 2; ; n++ {
		if o, isOther := u.updateAs(s, id); !isOther {
			return o
		}
		id = names.SessionID(s.ID, "part "+strconv.Itoa(n))
	}
}

// updateAs writes the trace of a session under an id. It reports true instead if the trace there has no call in common with it.
func (u *updater) updateAs(s *Session, id string) (o outcome, isOther bool) {
	renamed := *s
	renamed.ID = id
	o.name = tracefile.FileName(id)
	path := filepath.Join(u.dir, o.name)
	var trace bytes.Buffer
	if o.err = WriteTrace(&trace, &renamed); o.err != nil {
		return o, false
	}
	stored, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && len(stored) == 0:
	case err != nil:
		o.err = err
		return o, false
	case bytes.Equal(stored, trace.Bytes()):
		return o, false
	default:
		old, err := onlyTrace(path, stored)
		if err != nil {
			o.err = err
			return o, false
		}
		switch lost := u.lost(old, s); {
		case lost == 0:
		case lacking(s, old) == 0:
			o.kept = true
			return o, false
		case lost == len(old.Calls):
			return o, true
		default:
			o.err = fmt.Errorf("%s has %d calls that %s lacks, so it is left alone: name all the logs of that session, or move the trace away",
				skips.Printable(path), lost, skips.Printable(s.File))
			return o, false
		}
	}
	o.err = store.Write(path, trace.Bytes())
	o.written = true
	return o, false
}

// onlyTrace reads a file that is about to be replaced.
func onlyTrace(path string, stored []byte) (*Session, error) {
	if err := store.CheckOurs(path, `"ctxbench_trace"`); err != nil {
		return nil, err
	}
	in, err := read(context.Background(), []string{"-"}, Options{Stdin: bytes.NewReader(stored), Strict: true}, nil)
	if err != nil || len(in.Sessions) != 1 {
		return nil, fmt.Errorf("%s is damaged or holds several sessions, so it is left alone: move it away", skips.Printable(path))
	}
	return in.Sessions[0], nil
}

// lost counts the calls of a stored trace that no new one holds. After a rewind some are in a branch of
// the same log, and once the log that a fork copies is read, some are in that.
func (u *updater) lost(old, s *Session) int {
	if lacking(old, s) == 0 {
		return 0
	}
	isFork := len(s.Calls) > 0 && len(old.Calls) > 0 && s.Has.Text && s.Calls[0].Messages > old.Calls[0].Messages
	var holders []*Session
	for _, other := range u.sessions {
		if other == s || s.Has.Text && (other.File == s.File || isFork && other.Format == s.Format) {
			holders = append(holders, other)
		}
	}
	return lacking(old, holders...)
}

// lacking counts the calls of a session that none of the holders has. A call is known by the size of its prompt,
// which no later line of a log changes.
func lacking(s *Session, holders ...*Session) int {
	held := map[int]int{}
	for _, h := range holders {
		for _, c := range h.Calls {
			held[c.Usage.Prompt]++
		}
		for _, prompt := range formerCallPrompts(h) {
			held[prompt]++
		}
	}
	missing, unbilled, spare := 0, 0, 0
	for _, c := range s.Calls {
		switch {
		case c.Usage.Prompt == 0:
			unbilled++
		case held[c.Usage.Prompt] > 0:
			held[c.Usage.Prompt]--
		default:
			missing++
		}
	}
	// A call with no usage yet is any that is left over.
	for _, n := range held {
		spare += n
	}
	return missing + max(0, unbilled-spare)
}
