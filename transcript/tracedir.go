package transcript

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/natefinch/atomic"

	"github.com/ctxbench/ctxbench/internal/pool"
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
	// TagFile names a file in which to remember the tag of each private model, so that traces of different updates agree on it.
	// It is optional, and is written only if there is such a model. It holds their names, so keep it out of Path.
	TagFile string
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
	in, err := readInterruptibly(ctx, paths, opts)
	if err != nil {
		return nil, err
	}
	d.tag(in.Sessions)
	u := &updater{dir: d.Path, sessions: in.Sessions}
	u.findRenamed(ctx)
	outcomes, failures := make([]outcome, len(in.Sessions)), make([]error, len(in.Sessions))
	err = pool.RunOn(ctx, traceWriters, len(in.Sessions), func(i int) error {
		outcomes[i], failures[i] = u.update(in.Sessions[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	counts := map[outcome]int{}
	for _, o := range outcomes {
		counts[o]++
	}
	done := &Updated{Written: counts[written], Current: counts[current], Kept: counts[kept], Skipped: in.Skipped}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(failures) > 1 {
		return done, fmt.Errorf("%w (and %d more like it)", failures[0], len(failures)-1)
	}
	return done, errors.Join(failures...)
}

// tag marks the private models of the sessions. If TagFile cannot be used, it is as if there were none.
func (d TraceDir) tag(sessions []*Session) {
	var tags map[string]string
	stored, err := os.ReadFile(d.TagFile)
	if err != nil || json.Unmarshal(stored, &tags) != nil || tags == nil {
		tags = map[string]string{}
	}
	known := len(tags)
	names.Tag(sessions, tags)
	if d.TagFile != "" && len(tags) > known && os.MkdirAll(filepath.Dir(d.TagFile), 0o700) == nil {
		stored, _ = json.Marshal(tags)
		_ = atomic.WriteFile(d.TagFile, bytes.NewReader(stored)) // unlike store.Write, it leaves the file private
	}
}

type updater struct {
	dir      string
	sessions []*Session
	// storedAs has the sessions whose trace is in the folder under another id, and that id.
	storedAs map[*Session]string
}

// outcome is what becomes of one session.
type outcome int

const (
	failed outcome = iota
	written
	current
	kept
	// unrelated says that the trace under an id has no call in common with the session, which needs another id.
	unrelated
)

func (u *updater) update(s *Session) (outcome, error) {
	id := cmp.Or(u.formerID(s), u.storedAs[s], s.ID)
	o, err := u.updateAs(s, id)
	if o == unrelated && id != s.ID {
		o, err = u.updateAs(s, s.ID)
	}
	// Another part of the same conversation, such as the day before's export, keeps its file.
	for n := 2; o == unrelated; n++ {
		o, err = u.updateAs(s, names.SessionID(s.ID, "part "+strconv.Itoa(n)))
	}
	return o, err
}

func (u *updater) pathOf(id string) string { return filepath.Join(u.dir, tracefile.FileName(id)) }

// updateAs writes the trace of a session under an id, unless that would lose a call.
func (u *updater) updateAs(s *Session, id string) (outcome, error) {
	renamed := *s
	renamed.ID = id
	var trace bytes.Buffer
	if err := WriteTrace(&trace, &renamed); err != nil {
		return failed, err
	}
	path := u.pathOf(id)
	switch stored, err := os.ReadFile(path); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return failed, err
	case bytes.Equal(stored, trace.Bytes()):
		return current, nil
	case len(stored) > 0:
		if o, err := u.mayReplace(path, stored, s); o != written {
			return o, err
		}
	}
	if err := store.Write(path, trace.Bytes()); err != nil {
		return failed, err
	}
	return written, nil
}

// mayReplace decides between a stored trace and the session that differs from it.
func (u *updater) mayReplace(path string, stored []byte, s *Session) (outcome, error) {
	const header = `"ctxbench_trace"`
	if err := store.CheckOurs(path, header); err != nil {
		return failed, err
	}
	path = skips.Printable(path)
	in, err := read(context.Background(), []string{"-"}, Options{Stdin: bytes.NewReader(stored), Strict: true})
	switch isOneDamaged := err != nil && bytes.Count(stored, []byte(header)) == 1; {
	case isOneDamaged && bytes.Count(stored, []byte(`{"call"`)) <= len(s.Calls):
		return written, nil
	case isOneDamaged:
		return failed, fmt.Errorf("%s is damaged and may have calls that its log lacks, so it is left alone: move it away", path)
	case err != nil || len(in.Sessions) != 1:
		return failed, fmt.Errorf("%s is damaged or holds several sessions, so it is left alone: move it away", path)
	}
	old := in.Sessions[0]
	lost := u.lost(old, s)
	switch {
	case lost == 0, isRevised(old, s):
		return written, nil
	case lacking(s, old) == 0:
		return kept, nil
	case lost == len(old.Calls):
		return unrelated, nil
	}
	return failed, fmt.Errorf("%s has %d calls that %s lacks, so it is left alone: name all the logs of that session, or move the trace away",
		path, lost, skips.Printable(s.File))
}

// isRevised reports whether a session has every call of a stored trace, at the same time and place, and most with the same prompt.
// The others were then edited, in the log or in the trace, and the log is right.
func isRevised(old, s *Session) bool {
	return s.Has.Times && s.Has.Text && len(old.Calls) <= len(s.Calls) && 2*lacking(old, s) <= len(old.Calls) &&
		slices.EqualFunc(old.Calls, s.Calls[:len(old.Calls)], func(a, b session.Call) bool { return a.At == b.At && a.Messages == b.Messages })
}

// findRenamed finds the traces that are stored under another id than their session now has.
//
// If a session's name could be guessed, its id is made from its first call. The first call of a fork changes once its
// parent's log is given too, since the parent then counts the calls that they share. So such a trace is found by its calls.
func (u *updater) findRenamed(ctx context.Context) {
	taken := map[string]bool{}
	var unstored []*Session
	for _, s := range u.sessions {
		taken[s.ID], taken[s.FormerID] = true, true
		_, err := os.Stat(u.pathOf(s.ID))
		if err != nil && s.FormerID != "" && s.Has.Text && s.Has.Times && s.Has.Usage {
			unstored = append(unstored, s)
		}
	}
	if len(unstored) == 0 {
		return
	}
	stored, err := read(ctx, []string{u.dir}, Options{})
	if err != nil {
		return // there is no trace yet
	}
	type place struct {
		trace *Session
		call  int
	}
	counts := func(u session.Usage) session.Usage {
		u.CostUSD = 0 // older traces lack it
		return u
	}
	byUsage := map[session.Usage][]place{}
	for _, old := range stored.Sessions {
		for i, c := range old.Calls {
			if !taken[old.ID] && c.Usage.Prompt > 0 {
				byUsage[counts(c.Usage)] = append(byUsage[counts(c.Usage)], place{old, i})
			}
		}
	}
	u.storedAs = map[*Session]string{}
	for _, s := range unstored {
		for _, p := range byUsage[counts(s.Calls[0].Usage)] {
			calls := p.trace.Calls[p.call:]
			if len(calls) > len(s.Calls) {
				continue
			}
			isSame := func(a, b session.Call) bool { return counts(a.Usage) == counts(b.Usage) && a.At-calls[0].At == b.At }
			opensOtherwise := p.call > 0 || !slices.EqualFunc(p.trace.Messages[:calls[0].Messages], s.Messages[:s.Calls[0].Messages],
				func(a, b session.Message) bool { return a.Bytes == b.Bytes })
			if opensOtherwise && !taken[p.trace.ID] && p.trace.Format == s.Format && slices.EqualFunc(calls, s.Calls[:len(calls)], isSame) {
				u.storedAs[s], taken[p.trace.ID] = p.trace.ID, true
				break
			}
		}
	}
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
