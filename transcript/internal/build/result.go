package build

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Result is all that one file gave, once each call is counted in only one of the files of its batch.
type Result struct {
	Sessions []*session.Session
	// Skips are in the order of their lines.
	Skips []session.Skip
	// Unknown counts the records of types that no reader knows, by "format/type".
	Unknown map[string]int
	Counts  CountUse

	// The rest says when the same file would give the same result again.
	Links []uint64
	// Journal is the one further file that the reader read by itself, if any.
	Journal Stamped
	// Volatile is set when the file may give something else though it has not changed, as after a fault of the disk.
	Volatile bool
}

// Stamped is a file as it was at one time. The stamp is zero if there was no such file.
type Stamped struct {
	Path  string
	Stamp input.Stamp
}

// DependOn names the Journal, which the reader is about to read. It need not exist.
func (src *Source) DependOn(path string) { src.result.Journal = Stamped{path, input.StampOf(path)} }

// CountUse says what Batch.CountTokens changes in the sessions of a file.
type CountUse uint8

// The uses of token counts. A file has the last of those of its sessions.
const (
	// NoCounts is for sessions that were not measured from text, such as traces. Nothing changes.
	NoCounts CountUse = iota
	// ExtraCounts is for sessions that were sized from their usage. Only Measure.Tokens and Has.Tokens change.
	ExtraCounts
	// SizingCounts is for sessions that were sized from their text. Any size may change.
	SizingCounts
)

// DropExtraCounts leaves a result with ExtraCounts as it is without Batch.CountTokens.
func (r *Result) DropExtraCounts() {
	if r.Counts != ExtraCounts {
		return
	}
	for _, s := range r.Sessions {
		s.Has.Tokens = false
		s.Prefix.Tokens = 0
		for i := range s.Messages {
			s.Messages[i].Tokens = 0
		}
	}
}

// finish completes the result of the file, which has its sessions.
func (src *Source) finish() *Result {
	r := src.result
	r.Links, r.Volatile = src.links, src.Volatile || src.Refused
	r.Skips = slices.SortedStableFunc(slices.Values(src.Skips), func(a, b session.Skip) int { return cmp.Compare(a.Line, b.Line) })
	for name, n := range src.UnknownTypes {
		if r.Unknown == nil {
			r.Unknown = map[string]int{}
		}
		r.Unknown[src.Format.Name+"/"+name] = n
	}
	if !src.batch.CountTokens {
		r.DropExtraCounts()
	}
	return &r
}
