// Package trim shortens tool results as they arrive. It serves --filter trim in a replay, and the adapters in production.
//
// What a result becomes depends only on the results before it, so trimming never breaks a cache. Text that an earlier
// result holds is replaced by a pointer, which stands only while the prompt has that result: see [Result.Text].
package trim

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
)

const (
	// minRun is the fewest lines in a row that count as a repeat, or as numbered.
	minRun = 6
	// minHidden is the fewest bytes that are worth a pointer.
	minHidden = 200
	// minLandmark is the length of a line by which a reader can find a place again.
	minLandmark = 12
	// reach is how many bytes of results may lie between a pointer and its source: about 80,000 tokens of history.
	// An older source is likely to be removed soon.
	reach = 200_000

	reminderStart, reminderEnd = "<system-reminder>", "</system-reminder>"
)

// Result is a trimmed tool result.
type Result []Piece

// Piece is some text of a result.
type Piece struct {
	Text string
	// Pointer, if set, may be sent in place of Text while the prompt has all of the result whose number is Source.
	Pointer string
	Source  int
}

// Text is what to send in a prompt. has says whether that prompt holds the whole of an earlier result.
func (r Result) Text(has func(source int) bool) string {
	var text strings.Builder
	for _, piece := range r {
		if piece.Pointer != "" && has(piece.Source) {
			text.WriteString(piece.Pointer)
		} else {
			text.WriteString(piece.Text)
		}
	}
	return text.String()
}

// Shortest is the text with every pointer.
func (r Result) Shortest() string { return r.Text(func(int) bool { return true }) }

// Longest is the text with none.
func (r Result) Longest() string { return r.Text(func(int) bool { return false }) }

// Trimmer trims the results of one conversation, in order.
type Trimmer struct {
	numbers bool
	seed    maphash.Seed
	// runs has the latest place of each minRun lines, by their hash, and reminders the latest result that spells each out.
	runs      map[uint64]place
	reminders map[string]*source
	// sent counts the bytes of all results so far.
	sent int
}

// source is a result that later ones may point to.
type source struct {
	number, sentBefore int
	// lines has the content of each line, or hidden for one that a pointer replaced: no pointer leads to another.
	lines []string
}

// hidden equals no line's content.
const hidden = "\n"

type place struct {
	*source
	line int
}

// New starts a conversation. With numbers, it also leaves out nine in ten of the line numbers of a file.
func New(numbers bool) *Trimmer {
	return &Trimmer{numbers: numbers, seed: maphash.MakeSeed(), runs: map[uint64]place{}, reminders: map[string]*source{}}
}

// Add trims the next result. Its number is how the pointers of later ones will name it.
func (t *Trimmer) Add(number int, kind estimator.Kind, text string) Result {
	if kind == estimator.KindShell { // a file's content must stay exact, or an edit would not match it
		text = withoutNoise(text)
	}
	lines := slices.Collect(strings.Lines(text))
	now := &source{number: number, sentBefore: t.sent, lines: make([]string, len(lines))}
	for i, line := range lines {
		now.lines[i] = strings.TrimSuffix(line, "\n")
	}
	if kind == estimator.KindRead || kind == estimator.KindEdit {
		for i, n := range numberedLines(lines) {
			now.lines[i] = now.lines[i][n.width:]
			if t.numbers && !n.landmark {
				lines[i] = lines[i][n.width:]
			}
		}
	}

	var result Result
	hashes, done := t.hashRuns(now.lines), 0
	for i := 0; i < len(lines); i++ {
		from, to, piece := t.repeatedReminder(now, i)
		if to == 0 && i < len(hashes) {
			from, to, piece = t.repeatedRun(now, i, hashes[i])
		}
		if piece.Pointer != "" {
			piece.Text = strings.Join(lines[from:to], "")
			result = append(result, Piece{Text: strings.Join(lines[done:from], "")}, piece)
			for n := from; n < to; n++ {
				now.lines[n] = hidden
			}
			done = to
		}
		i = max(i, to-1)
	}
	result = append(result, Piece{Text: strings.Join(lines[done:], "")})

	for i, hash := range hashes {
		if !slices.Contains(now.lines[i:i+minRun], hidden) {
			t.runs[hash] = place{now, i}
		}
	}
	t.sent += len(result.Shortest())
	return result
}

// hashRuns has a hash of the minRun lines that start at each line.
func (t *Trimmer) hashRuns(lines []string) []uint64 {
	hashes := make([]uint64, len(lines))
	for i, line := range lines {
		hashes[i] = maphash.String(t.seed, line)
	}
	runs := max(0, len(lines)-minRun+1)
	for i := range runs {
		hashes[i] = maphash.Comparable(t.seed, [minRun]uint64(hashes[i:]))
	}
	return hashes[:runs]
}

func (t *Trimmer) reaches(s *source) bool { return s != nil && t.sent-s.sentBefore <= reach }

// repeatedRun finds the lines from i on that an earlier result has too, and returns those that a pointer may replace.
// A telling line stays at each end, by which the model can find the place. With no pointer, to is where to look next.
func (t *Trimmer) repeatedRun(now *source, i int, hash uint64) (from, to int, piece Piece) {
	earlier := t.runs[hash]
	if !t.reaches(earlier.source) {
		return 0, 0, Piece{}
	}
	end := i
	for n := earlier.line; end < len(now.lines) && n < len(earlier.lines) && now.lines[end] == earlier.lines[n]; n++ {
		end++
	}
	telling := func(line int) bool { return len(strings.TrimSpace(now.lines[line])) >= minLandmark }
	first, last := i, end-1
	for first < last && !telling(first) {
		first++
	}
	for first < last && !telling(last) {
		last--
	}
	bytes := 0
	for n := first + 1; n < last; n++ {
		bytes += len(now.lines[n]) + 1
	}
	if bytes < minHidden {
		return 0, end - minRun + 1, Piece{}
	}
	pointer := fmt.Sprintf("[%d lines omitted: an earlier result has them, between the line above and the line below]\n", last-first-1)
	return first + 1, last, Piece{Pointer: pointer, Source: earlier.number}
}

// repeatedReminder returns the lines of a reminder that starts at line i, with a pointer if an earlier result spells it out.
func (t *Trimmer) repeatedReminder(now *source, i int) (from, to int, piece Piece) {
	const pointer = reminderStart + "As in an earlier result." + reminderEnd + "\n"
	if !strings.HasPrefix(now.lines[i], reminderStart) {
		return 0, 0, Piece{}
	}
	const longestReminder = 200 // lines
	length := 1 + slices.IndexFunc(now.lines[i:min(len(now.lines), i+longestReminder)], func(line string) bool { return strings.HasSuffix(line, reminderEnd) })
	text := strings.Join(now.lines[i:i+length], "\n")
	if len(text) < 2*len(pointer) {
		return 0, 0, Piece{}
	}
	if earlier := t.reminders[text]; t.reaches(earlier) && earlier != now {
		return i, i + length, Piece{Pointer: pointer, Source: earlier.number}
	}
	t.reminders[text] = now
	return 0, i + length, Piece{}
}
