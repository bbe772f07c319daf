// Package transcript reads the logs of LLM agents into one validated, text-free
// model, the [Session].
//
// Formats are detected by content. Recorded compactions are undone, true sizes
// are derived from recorded usage, and no call is counted twice.
package transcript

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/index"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Session is one recorded conversation, as if nothing had ever been compacted.
// Package session declares it, and the types of its parts.
type Session = session.Session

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
	// IndexDir names a folder in which to keep what each log gave, so that a later Read reads only those that are new or changed.
	// The index changes no result. It holds no text, stays under 256 MiB, and may be deleted at any time.
	// It is not used with Names or IndexText, for standard input or pipes, or for less than 1 MiB of files.
	IndexDir string
	// Progress is told how many bytes of the files, as stored, have been read.
	// Calls never overlap. Standard input, pipes and files that the index knows add to neither figure.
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
	in, err := readInterruptibly(ctx, paths, opts)
	if err == nil {
		names.KeepApart(in.Sessions)
	}
	return in, err
}

func readInterruptibly(ctx context.Context, paths []string, opts Options) (*Input, error) {
	type result struct {
		in  *Input
		err error
	}
	// A read from a terminal or a pipe cannot be interrupted, so it is left behind.
	done := make(chan result, 1)
	go func() {
		in, err := read(ctx, paths, opts)
		done <- result{in, err}
	}()
	select {
	case r := <-done:
		return r.in, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func read(ctx context.Context, paths []string, opts Options) (*Input, error) {
	if len(paths) == 0 {
		return nil, errors.New("no path to read")
	}
	files, err := input.FindFiles(ctx, paths)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f input.Found) bool { return !f.Named && index.IsOwnFile(f.Path) })
	batch := &build.Batch{
		Formats: formats, CountTokens: opts.CountTokens, Names: opts.Names, Stdin: opts.Stdin,
		Progress: input.NewProgress(ctx, opts.Progress),
	}
	if opts.IndexText {
		batch.Texts = map[*Session]*build.TextIndex{}
	}
	results, err := index.Read(ctx, opts.IndexDir, batch, files)
	if err != nil {
		return nil, err
	}
	in := &Input{Files: len(files), Unknown: map[string]int{}, texts: batch.Texts}
	for i, result := range results {
		if err := fault(result.Skips, files[i].Named, opts.Strict); err != nil {
			return nil, err
		}
		in.Sessions = append(in.Sessions, result.Sessions...)
		in.Skipped = append(in.Skipped, result.Skips...)
		for name, n := range result.Unknown {
			in.Unknown[name] += n
		}
	}
	if len(in.Sessions) == 0 {
		return nil, noSession(paths, in.Skipped)
	}
	if !opts.Projects && !opts.Names {
		for _, s := range in.Sessions {
			s.Project = ""
		}
	}
	if err := in.selectByDate(opts.Since, opts.Until); err != nil {
		return nil, fmt.Errorf("no session in %s %w", describePaths(paths), err)
	}
	batch.PlanTexts(in.Sessions)
	return in, nil
}

// fault is the error, if any, that the skips of one file amount to. named says that the user gave its very path.
func fault(skipped []session.Skip, named, strict bool) error {
	for _, skip := range skipped {
		switch {
		case named && skip.Kind == skips.NotTranscript:
			return fmt.Errorf("%s; the formats are %s", skip, formatNames())
		case named && skip.Kind == skips.Unreadable,
			strict && (!skip.Kind.Harmless() || skip.Line > 0):
			return errors.New(skip.String())
		}
	}
	return nil
}

func noSession(paths []string, skipped []session.Skip) error {
	if i := slices.IndexFunc(skipped, func(s session.Skip) bool { return s.Kind != skips.NotTranscript }); i >= 0 {
		return fmt.Errorf("no session in %s (%s)", describePaths(paths), skipped[i])
	}
	return fmt.Errorf("no session in %s; the formats are %s", describePaths(paths), formatNames())
}

func describePaths(paths []string) string {
	if len(paths) == 1 {
		return skips.Printable(paths[0])
	}
	return fmt.Sprintf("%s or the %d other paths", skips.Printable(paths[0]), len(paths)-1)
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
