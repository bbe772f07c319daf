package input

import (
	"bytes"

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
	// ignored is set when the reader knows that the current record is never sent, and unknown is its type if the reader does not know that.
	ignored bool
	unknown string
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

// Reset forgets the records so far.
func (e *Evidence) Reset() {
	e.finder.typed = e.finder.typed[:0]
	*e = Evidence{Counts: e.Counts[:0], finder: e.finder}
}

// Examine calls read, in which the reader takes in a record, and then notes what the record holds.
func (f *File) Examine(data []byte, read func()) {
	e := &f.Evidence
	e.Taken, e.ignored, e.unknown = Taken{}, false, ""
	read()
	if e.Off || e.ignored && e.unknown == "" {
		return
	}
	if !e.TookUsage {
		const longerThanNames = 40
		for _, value := range jsonscan.Members(data) {
			if text := len(value) - len(`""`); text > longerThanNames && bytes.IndexByte(value, ' ') >= 0 {
				e.TextBytes += text
			}
		}
	}
	// Records of unknown types are examined past maxCounts, so that those before them cannot use up the room.
	if e.unknown == "" && (len(e.Counts) >= maxCounts || !e.isWorthExamining(data)) {
		return
	}
	from := len(e.Counts)
	e.Counts = e.finder.find(e.Counts, data, f.Line, nil)
	for i := from; i < len(e.Counts); i++ {
		e.Counts[i].Billed = e.Taken.Usage
	}
	// A reader may have its own name for a kind of record that states no type.
	if e.unknown != "" && from < len(e.Counts) && !bytes.Contains(data, []byte(`"`+e.unknown+`"`)) {
		e.finder.typed = append(e.finder.typed, typedCounts{e.unknown, from, len(e.Counts)})
	}
}

// CountsIn lists the counts within the objects of a type, as [File.Unknown] was told it.
func (e *Evidence) CountsIn(recordType string) (counts []TokenCount) {
	stated := statedType(recordType)
	for _, object := range e.finder.typed {
		if object.typeName == stated {
			counts = append(counts, e.Counts[object.from:object.to]...)
		}
	}
	return counts
}

// isWorthExamining passes over most records of a sound log: its tool results, and its calls that have whole usage.
func (e *Evidence) isWorthExamining(data []byte) bool {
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
	return !e.Taken.Text && bytes.Contains(data, []byte("ken")) // the rarest letters of "token"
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
