// Package build turns what a reader finds in a log into sessions: it measures messages, counts each call
// once across files, undoes compactions and derives true sizes from usage.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/ctxbench/ctxbench/internal/needs"
	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Batch is the reading of some files together.
type Batch struct {
	// Formats are tried in order, so a narrow one goes before a wide one.
	Formats []*Format
	// CountTokens asks for Measure.Tokens on every message.
	CountTokens bool
	// Names is as in transcript.Options. Without it, Session.Project is a hash.
	Names bool
	// Stdin is read for the path "-", and Progress is told of all that is read.
	Stdin    io.Reader
	Progress *input.Progress
	// Texts, unless it is nil, gets the place of the text of each session whose log has any.
	Texts map[*session.Session]*TextIndex
	// wanted is set while a session's text is read again.
	wanted *wantedTexts
	shared sharedEntries
}

// Source is a file that is being read into sessions.
type Source struct {
	*input.File
	// Format is nil until it is known.
	Format *Format
	// Volatile is set when the same file may give something else the next time, as a database that was busy does.
	Volatile bool

	result   Result
	batch    *Batch
	found    *input.Found
	scanner  needs.Scanner
	drafts   []*draft
	held     []any
	external []ExternalRequest
	links    []uint64
	// taken is what the reader has taken in, until the file has been checked.
	taken taken
	// implausible has the reason for each conversation whose usage cannot be that of its text.
	implausible []error
}

// Read reads files on all cores, counts each call in one of them, and returns what each gave.
func (b *Batch) Read(ctx context.Context, files []input.Found) ([]*Result, error) {
	sources, err := b.readAndJoin(ctx, files)
	if err != nil {
		return nil, err
	}
	drafts := countOnce(sources)
	placeExternal(sources, drafts)
	if err := b.size(ctx, drafts); err != nil {
		return nil, err
	}
	results := make([]*Result, len(sources))
	for i, src := range sources {
		results[i] = src.finish()
	}
	return results, nil
}

// readAndJoin gives each file its drafts.
func (b *Batch) readAndJoin(ctx context.Context, files []input.Found) ([]*Source, error) {
	sources := make([]*Source, len(files))
	var total int64
	for i, found := range files {
		sources[i] = &Source{File: &input.File{Found: found}, batch: b, found: &files[i]}
		b.Progress.Expect(found)
		total += found.Stamp.Size
	}
	// With the largest first, no core is left alone with one at the end.
	bySize := slices.SortedStableFunc(slices.Values(sources), func(a, b *Source) int { return cmp.Compare(b.Stamp.Size, a.Stamp.Size) })
	err := pool.Run(ctx, len(bySize), func(i int) error {
		bySize[i].Alone = bySize[i].Stamp.Size > total/int64(runtime.GOMAXPROCS(0))
		bySize[i].read(ctx)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return sources, b.join(ctx, sources)
}

// read runs the file through the reader of its format.
func (src *Source) read(ctx context.Context) {
	src.Read(ctx, src.batch.Stdin, src.batch.Progress, func(head []byte) error {
		if err := src.detect(head); err != nil {
			return err
		}
		src.Foreign = src.foreign
		src.Evidence.NotUsage(src.Format.NotUsage)
		if err := src.Format.Read(src); err != nil {
			return err
		}
		if len(src.held) > 0 && !src.Evidence.TookUsage && len(src.Evidence.Counts) > 0 {
			return src.checkText() // its counts are checked once it is joined
		}
		defer src.endChecks()
		return cmp.Or(src.checkCounts(), src.checkText())
	})
	src.scanner = needs.Scanner{}
	if src.Refused {
		src.drafts = nil
		src.held = nil
		src.external = nil
		src.links = nil
	}
}

// Emit hands over a session that needs no sizing, as a trace holds it. It must be valid.
func (src *Source) Emit(s *session.Session) {
	s.File, s.Start = src.Path, s.Start.UTC()
	src.add(&draft{id: s.ID, finished: s})
}

func (src *Source) add(d *draft) {
	if !src.Refused {
		d.src = src
		src.drafts = append(src.drafts, d)
	}
}

// Hold keeps a piece of a session until every file has been read, for the
// format's Join. It should hold no text: an unfinished *Builder is a good one.
func (src *Source) Hold(piece any) {
	if !src.Refused {
		src.held = append(src.held, piece)
	}
}

// Reasons for skips, which a format's Join may need too.
const (
	NoCallsReason   = "no call to a model is recorded"
	DuplicateReason = "a session whose calls are all in another log"
)

// join lets each format assemble the sessions that span files.
func (b *Batch) join(ctx context.Context, sources []*Source) error {
	b.shared.byKey = nil
	var holders []*Source
	for _, src := range sources {
		if len(src.held) > 0 {
			src.Evidence.Off = false
			if len(src.links) == 0 {
				src.link(src.Format.Name)
			}
			holders = append(holders, src)
		}
	}
	var groups [][]*Source
	for _, ofFormat := range GroupBy(holders, func(src *Source) *Format { return src.Format }) {
		groups = append(groups, GroupByLinks(ofFormat, func(src *Source) []uint64 { return src.links })...)
	}
	err := pool.Run(ctx, len(groups), func(i int) error {
		groups[i][0].Format.Join(groups[i])
		checkJoined(groups[i])
		return nil
	})
	for _, src := range sources {
		src.reportImplausible()
		if src.Refused {
			src.drafts = nil
		}
		if src.Format != nil && len(src.drafts) == 0 && len(src.held) == 0 && len(src.external) == 0 {
			src.Skip(skips.NoCalls, 0, NoCallsReason)
		}
		src.held = nil
	}
	return err
}

// ErrInvalidSession is a fault of ours, and never of the input.
var ErrInvalidSession = errors.New("a fault in ctxbench made a session that is not valid")

// size turns the drafts into the sessions of their files, on all cores.
func (b *Batch) size(ctx context.Context, drafts []*draft) error {
	err := pool.Run(ctx, len(drafts), func(i int) error {
		d := drafts[i]
		if d.finished == nil {
			d.finish()
			if err := d.finished.Validate(); err != nil {
				return fmt.Errorf("%s: %w: %w", skips.Printable(d.src.Path), ErrInvalidSession, err)
			}
		}
		d.finished.ID = d.id
		names.HideModels(d.finished)
		return nil
	})
	for _, d := range drafts {
		r := &d.src.result
		r.Sessions = append(r.Sessions, d.finished)
		r.Counts = max(r.Counts, d.counts)
		if d.text != nil {
			b.Texts[d.finished] = d.text
		}
	}
	return err
}
