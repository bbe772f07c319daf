package estimator

import "slices"

// Sizes gives each message of a growing log a size in tokens, and weighs a
// prompt in time that does not depend on the log's length. A Gauge keeps one
// for what it believes, and a simulator one for what is true.
// The zero value is an empty log.
type Sizes struct {
	// Prefix is the size of the system prompt and tools.
	Prefix int

	// measures is shared with others if borrowed is set, and may then reach past the messages appended so far.
	measures  []Measure
	borrowed  bool
	totals    []int // totals[i] is the size of messages 0 to i
	summaries []int
	tables    []table
	pinned    pinned
	resizes   int
}

// pinned is the prompt that Pin was given, with the size of all but its last span.
type pinned struct {
	prompt Prompt
	// end is the first message after all that those spans cover.
	size, end int
}

// is reports whether p is that very slice, and not merely an equal one.
func (pin *pinned) is(p Prompt) bool {
	return len(p) == len(pin.prompt) && len(p) > 0 && &p[0] == &pin.prompt[0]
}

// table holds running totals for spans of one form, which would otherwise be summed at every call.
type table struct {
	Span   // To is unused
	totals []int
}

const (
	shortSpan = 16 // messages that are quicker to sum than to tabulate
	maxTables = 4  // a prompt seldom has long spans of more forms and limits than this
)

// Expect tells an empty log the very messages that will be appended to it. It then
// reads them from there, which saves each of many replays of one session a copy.
func (sizes *Sizes) Expect(log []Measure) {
	sizes.measures, sizes.totals = slices.Clip(log), make([]int, 0, len(log))
	sizes.borrowed = len(log) > 0
}

// Append adds a message to the log.
func (sizes *Sizes) Append(m Measure, size int) {
	if sizes.Len() == len(sizes.measures) {
		sizes.measures = append(sizes.measures, m)
	}
	sizes.AppendExpected(size)
}

// AppendExpected adds the next of the messages that Expect was given.
func (sizes *Sizes) AppendExpected(size int) {
	sizes.totals = append(sizes.totals, sizes.before(sizes.Len())+size)
}

// AddSummary records the size of a new summary, and returns its handle.
func (sizes *Sizes) AddSummary(size int) int {
	sizes.summaries = append(sizes.summaries, size)
	return len(sizes.summaries) - 1
}

// Len is the number of messages in the log.
func (sizes *Sizes) Len() int { return len(sizes.totals) }

// Measure returns message i.
func (sizes *Sizes) Measure(i int) Measure { return sizes.measures[i] }

// Measures returns the messages of the log. They must not be written to.
func (sizes *Sizes) Measures() []Measure { return sizes.measures[:sizes.Len()] }

// Range is the size of the whole messages from up to to.
func (sizes *Sizes) Range(from, to int) int { return sizes.before(to) - sizes.before(from) }

func (sizes *Sizes) before(i int) int {
	if i == 0 {
		return 0
	}
	return sizes.totals[i-1]
}

// Resize gives each message from the given one on, in order, the size that resize returns.
func (sizes *Sizes) Resize(from int, resize func(i, size int) int) {
	total := sizes.before(from)
	previous := total
	for i := from; i < len(sizes.totals); i++ {
		total += resize(i, sizes.totals[i]-previous)
		previous, sizes.totals[i] = sizes.totals[i], total
	}
	sizes.resized(from)
}

// Resizes counts the calls of Resize. While it stays the same, so does the size of every span.
func (sizes *Sizes) Resizes() int { return sizes.resizes }

// resized forgets what was worked out from the sizes of the messages from one on.
func (sizes *Sizes) resized(from int) {
	sizes.resizes++
	if from < sizes.pinned.end {
		sizes.pinned = pinned{}
	}
	for i := range sizes.tables {
		t := &sizes.tables[i]
		t.totals = t.totals[:min(len(t.totals), max(0, from-t.From)+1)]
	}
}

// truncate forgets the messages from n on.
func (sizes *Sizes) truncate(n int) {
	sizes.measures = slices.Clip(sizes.measures[:n])
	sizes.totals = sizes.totals[:n]
	sizes.tables = nil
	sizes.pinned = pinned{}
}

// Prompt is the size of a request: the prefix and the spans.
func (sizes *Sizes) Prompt(p Prompt) int { return sizes.Prefix + sizes.Spans(p) }

// Pin makes one prompt quick to weigh, however many spans it has. Until another is pinned,
// its last span may be changed in place, but no other.
func (sizes *Sizes) Pin(p Prompt) {
	if sizes.pinned.is(p) {
		return
	}
	lead := p[:max(0, len(p)-1)]
	sizes.pinned = pinned{prompt: p, size: sizes.sum(lead)}
	for i := range lead {
		sizes.pinned.end = max(sizes.pinned.end, lead[i].To)
	}
}

// Spans is the size of the spans alone.
func (sizes *Sizes) Spans(p Prompt) int {
	if !sizes.pinned.is(p) {
		return sizes.sum(p)
	}
	last := &p[len(p)-1]
	if last.Form == Whole { // nearly always
		return sizes.pinned.size + sizes.Range(last.From, last.To)
	}
	return sizes.pinned.size + sizes.Span(*last)
}

func (sizes *Sizes) sum(p Prompt) (size int) {
	for i := range p {
		size += sizes.Span(p[i])
	}
	return size
}

// slice is the size of p.Slice(from, to), which it does not make.
func (sizes *Sizes) slice(p Prompt, from, to int) (size int) {
	for i := range p {
		if first, end, ok := p[i].part(from, to); ok {
			size += sizes.Span(Span{From: first, To: end, Form: p[i].Form, Limit: p[i].Limit, Handle: p[i].Handle})
		}
	}
	return size
}

// Span is the size of one span.
func (sizes *Sizes) Span(s Span) (size int) {
	switch {
	case s.Form == Whole:
		return sizes.Range(s.From, s.To)
	case s.Form == Summary:
		return sizes.summaries[s.Handle]
	case s.To-s.From <= shortSpan:
		for i := s.From; i < s.To; i++ {
			size += sizes.within(&s, i)
		}
		return size
	}
	t := sizes.table(s)
	for i := t.From + len(t.totals) - 1; i < s.To; i++ {
		t.totals = append(t.totals, t.totals[len(t.totals)-1]+sizes.within(&s, i))
	}
	return t.totals[s.To-t.From] - t.totals[s.From-t.From]
}

func (sizes *Sizes) table(s Span) *table {
	for i := range sizes.tables {
		if t := &sizes.tables[i]; t.Form == s.Form && t.Limit == s.Limit && t.From <= s.From {
			return t
		}
	}
	if len(sizes.tables) == maxTables {
		sizes.tables = slices.Delete(sizes.tables, 0, 1)
	}
	sizes.tables = append(sizes.tables, table{Span: s, totals: []int{0}})
	return &sizes.tables[len(sizes.tables)-1]
}

// within is the size of message i as a span presents it. A cut message keeps its own density.
func (sizes *Sizes) within(s *Span, i int) int {
	m, size := &sizes.measures[i], sizes.Range(i, i+1)
	switch {
	case s.omits(m):
		return 0
	case !s.cuts(m):
		return size
	case s.Form == ClippedArguments:
		// A reply's size may hold reasoning that its bytes do not show, and cutting arguments frees none of that.
		removed := m.ArgumentBytes - s.Limit
		freed := min(size*removed/max(m.length(), m.ArgumentBytes), removed/argumentBytesPerToken)
		return min(size, max(stubTokens, size-freed))
	default:
		return min(size, max(stubTokens, size*min(s.Limit, m.Bytes)/m.length()))
	}
}

// CopyTo makes another log a copy of this one, which can be changed on its own. It uses that one's memory again.
func (sizes *Sizes) CopyTo(other *Sizes) {
	*other = Sizes{
		Prefix: sizes.Prefix, measures: sizes.measures, borrowed: sizes.borrowed, resizes: sizes.resizes, summaries: slices.Clone(sizes.summaries),
		totals: append(slices.Grow(other.totals[:0], len(sizes.measures)), sizes.totals...),
	}
	if !sizes.borrowed {
		other.measures = slices.Clone(sizes.measures)
	}
}
