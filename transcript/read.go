// Package transcript reads the logs of LLM agents into one validated, text-free
// model, the [Session].
//
// Formats are detected by content. Recorded compactions are undone, true sizes
// are derived from recorded usage, and no call is counted twice.
package transcript

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Options adjust Read. The zero value is ready to use.
type Options struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// CountTokens fills Measure.Tokens of every message and prefix. Without it,
	// no vocabulary is loaded unless a session has no recorded usage.
	CountTokens bool
	// Projects fills Session.Project with a hash, which is enough to tell projects apart.
	// Names fills it with the path, and fills Message.Subject too. Without them, no such name stays in memory.
	Projects, Names bool
	// IndexText notes where the text of each session is, so that [Input.Text] can read it again. No text is kept.
	IndexText bool
	// Strict makes an error of any line that is skipped or repaired, and of
	// any file that is Unreadable.
	Strict bool
	// Since and Until select the sessions whose first call was at Since or later, and before Until.
	// If either is set, a session with no date is left out. Inherited history is still read.
	Since, Until time.Time
	// Progress is told how many bytes of the files, as stored, have been read.
	// Calls never overlap. Standard input and pipes add to neither figure.
	Progress func(doneBytes, totalBytes int64)
}

// Input is all that Read found.
type Input struct {
	// Sessions are in the order of the paths, and by file name within a folder.
	Sessions []*Session
	Skipped  []session.Skip
	// Files is the number of files that were looked at, skipped ones included.
	Files int
	// Unknown counts the records of types that no reader knows, by "format/type".
	Unknown map[string]int

	texts map[*Session]*build.TextIndex
}

// Read reads files, folders and, for "-", standard input, on all cores.
//
// It is an error if a path does not exist, if a file that is named directly
// cannot be read as a transcript, or if there is no session at all.
func Read(ctx context.Context, paths []string, opts Options) (*Input, error) {
	in, err := readInterruptibly(ctx, paths, opts, nil)
	if err == nil {
		names.KeepApart(in.Sessions)
	}
	return in, err
}

func readInterruptibly(ctx context.Context, paths []string, opts Options, index *traceIndex) (*Input, error) {
	type result struct {
		in  *Input
		err error
	}
	// A read from a terminal or a pipe cannot be interrupted, so it is left behind.
	done := make(chan result, 1)
	go func() {
		in, err := read(ctx, paths, opts, index)
		done <- result{in, err}
	}()
	select {
	case r := <-done:
		return r.in, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// read leaves out the sessions of the files whose traces are up to date, by the index, which may be nil.
func read(ctx context.Context, paths []string, opts Options, index *traceIndex) (*Input, error) {
	files, err := input.FindFiles(ctx, paths)
	if err != nil {
		return nil, err
	}
	reading := &build.Batch{Formats: formats, CountTokens: opts.CountTokens, Projects: opts.Projects, Names: opts.Names, IndexText: opts.IndexText}
	sources, err := readFiles(ctx, reading, files, opts, index)
	if err != nil {
		return nil, err
	}
	in := &Input{Files: len(files), Unknown: map[string]int{}}
	if in.Sessions, err = reading.Sessions(ctx, sources); err != nil {
		return nil, err
	}
	in.texts = reading.Texts
	for _, src := range sources {
		if err := fault(src, opts.Strict); err != nil {
			return nil, err
		}
		slices.SortStableFunc(src.Skips, func(a, b session.Skip) int { return cmp.Compare(a.Line, b.Line) })
		in.Skipped = append(in.Skipped, src.Skips...)
		for name, n := range src.UnknownTypes {
			in.Unknown[src.Format.Name+"/"+name] += n
		}
	}
	index.noteInput(in)
	starts := index.reusedStarts()
	for _, s := range in.Sessions {
		starts = append(starts, s.Start)
	}
	in.selectByDate(opts)
	if len(in.Sessions) == 0 && (index == nil || index.reusedTraces == 0) {
		return nil, noSession(paths, in.Skipped, &opts, describeStarts(starts))
	}
	return in, nil
}

// readFiles reads on all cores the files that have changed, then those that share a link with them, and so on.
func readFiles(ctx context.Context, batch *build.Batch, files []input.Found, opts Options, index *traceIndex) ([]*build.Source, error) {
	known := make([]*indexedLog, len(files))
	var due []int
	for i, f := range files {
		known[i] = index.unchanged(f)
		if known[i] == nil {
			due = append(due, i)
		}
	}
	sources := make([]*build.Source, len(files))
	progress := input.NewProgress(ctx, opts.Progress)
	for len(due) > 0 {
		// With the largest first, no core is left alone with one at the end.
		slices.SortStableFunc(due, func(a, b int) int { return cmp.Compare(files[b].Stamp.Size, files[a].Stamp.Size) })
		var total int64
		for _, i := range due {
			progress.Expect(files[i])
			total += files[i].Stamp.Size
		}
		for _, i := range due {
			files[i].Alone = files[i].Stamp.Size > total/int64(runtime.GOMAXPROCS(0))
		}
		err := pool.Run(ctx, len(due), func(n int) error {
			sources[due[n]] = batch.ReadFile(ctx, files[due[n]], opts.Stdin, progress)
			return nil
		})
		if err != nil {
			return nil, err
		}
		links := map[uint64]bool{}
		for _, i := range due {
			for _, link := range index.noteLog(sources[i]) {
				links[link] = true
			}
		}
		due = nil
		for i, log := range known {
			if sources[i] == nil && slices.ContainsFunc(log.Links, func(link uint64) bool { return links[link] }) {
				due = append(due, i)
			}
		}
	}
	for i, log := range known {
		if sources[i] == nil {
			sources[i] = index.reuse(files[i], log)
		}
	}
	return sources, nil
}

// fault is the error, if any, that what was skipped in this file amounts to.
func fault(src *build.Source, strict bool) error {
	for _, skip := range src.Skips {
		switch {
		case src.Named && skip.Kind == skips.NotTranscript:
			return fmt.Errorf("%s; the formats are %s", skip, formatNames())
		case src.Named && skip.Kind == skips.Unreadable,
			strict && (!skip.Kind.Harmless() || skip.Line > 0):
			return errors.New(skip.String())
		}
	}
	return nil
}

// noSession says why nothing is left. unselected describes the sessions that the dates of opts left out.
func noSession(paths []string, skipped []session.Skip, opts *Options, unselected string) error {
	if len(paths) == 0 {
		return errors.New("no path to read")
	}
	where := skips.Printable(paths[0])
	if len(paths) > 1 {
		where += fmt.Sprintf(" or the %d other paths", len(paths)-1)
	}
	if slices.ContainsFunc(skipped, func(s session.Skip) bool { return s.Kind == skips.Unselected }) {
		return fmt.Errorf("no session in %s started %s; %s", where, opts.period(), unselected)
	}
	if i := slices.IndexFunc(skipped, func(s session.Skip) bool { return s.Kind != skips.NotTranscript }); i >= 0 {
		return fmt.Errorf("no session in %s (%s)", where, skipped[i])
	}
	return fmt.Errorf("no session in %s; the formats are %s", where, formatNames())
}

func formatNames() string {
	var list []string
	for _, f := range Formats() {
		list = append(list, f.Name)
	}
	return strings.Join(list, ", ")
}

// Whole returns an error if a file could not be read at all. A gate must not pass on what is left.
func (in *Input) Whole() error {
	for _, skip := range in.Skipped {
		if skip.Kind == skips.Unreadable {
			return fmt.Errorf("unreadable input: %v", skip)
		}
	}
	return nil
}
