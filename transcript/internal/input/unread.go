package input

import (
	"bytes"
	"slices"

	"github.com/ctxbench/ctxbench/internal/jsonscan"
)

// Evidence is what the raw records of a file hold, whether or not its reader takes it in.
type Evidence struct {
	// Off is set by a reader that has no need of it.
	Off bool
	// TookUsage is set once the reader has found usage, and Taken is what it made of the current record.
	TookUsage bool
	Taken     Taken
	// Counts lists the numbers that look like counts of tokens, in the records that were examined.
	Counts []TokenCount
	// TextBytes is the length of the strings that read as text, up to the first usage.
	TextBytes int

	finder countFinder
	// whole and partial count the records with usage that were examined.
	whole, partial int
}

// Taken is what a reader took from a record.
type Taken struct {
	Text, Call, Usage bool
	// Partial is set when the usage has no cache read or no output.
	Partial bool
}

// These bound the work on a file. A reader treats all records of a shape alike, so a few of those that it bills show what it misses.
const (
	maxCounts            = 20_000
	maxWhole, maxPartial = 3, 50
)

// NotUsage names the keys under which the format keeps numbers of tokens that are no usage.
func (e *Evidence) NotUsage(keys []string) { e.finder.notUsage = keys }

func (e *Evidence) add(rec record) {
	if !e.TookUsage {
		const longerThanNames = 40
		for text := range jsonscan.Strings(rec.data) {
			if len(text) > longerThanNames && bytes.IndexByte(text, ' ') >= 0 {
				e.TextBytes += len(text)
			}
		}
	}
	if len(e.Counts) >= maxCounts || !e.isWorthExamining(rec) {
		return
	}
	from := len(e.Counts)
	e.Counts = e.finder.find(e.Counts, rec.data, rec.line, nil)
	for i := from; i < len(e.Counts); i++ {
		e.Counts[i].Billed = e.Taken.Usage
	}
}

// isWorthExamining passes over most records of a sound log: its tool results, and its calls that have whole usage.
func (e *Evidence) isWorthExamining(rec record) bool {
	switch {
	case e.Taken.Partial:
		e.partial++
		return e.partial <= maxPartial
	case e.Taken.Usage:
		e.whole++
		return e.whole <= maxWhole
	case !e.TookUsage || e.Taken.Call:
		return true
	}
	return !e.Taken.Text && bytes.Contains(rec.data, []byte("ken")) // the rarest letters of "token"
}

// holdsUsage reports whether the current record counts the tokens of a prompt.
func (f *File) holdsUsage() bool {
	return slices.ContainsFunc(f.Evidence.finder.find(nil, f.record, f.Line, nil), func(c TokenCount) bool { return c.Kind == PromptTokens })
}

// maxOpenings bounds the work on a file whose records all open differently.
const maxOpenings = 200

// isNewOpening reports whether no earlier record of the file opened as this one does:
// with the same key and, if that is its type, the same value.
func (f *File) isNewOpening(record []byte) bool {
	const longest = 48
	opening := record[:min(len(record), longest)]
	end := byte(':')
	if bytes.HasPrefix(opening, []byte(`{"type"`)) {
		end = ','
	}
	if i := bytes.IndexByte(opening, end); i >= 0 {
		opening = opening[:i]
	}
	if f.openings[string(opening)] || len(f.openings) >= maxOpenings {
		return false
	}
	if f.openings == nil {
		f.openings = map[string]bool{}
	}
	f.openings[string(opening)] = true
	return true
}

// checkFormat refuses the file if the current record is one of another format.
func (f *File) checkFormat() {
	if f.Foreign == nil || f.record == nil {
		return
	}
	if shape, ok := ShapeOf(f.record); ok {
		if err := f.Foreign(shape); err != nil {
			f.Refuse(err)
		}
	}
}
