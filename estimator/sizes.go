package estimator

import "slices"

// Sizes gives each message of a growing log a size in tokens, and weighs a
// prompt in time that does not depend on the log's length. A Gauge keeps one
// for what it believes, and a simulator one for what is true.
// The zero value is an empty log.
type Sizes struct {
	// Prefix is the size of the system prompt and tools.
	Prefix int

	measures  []Measure
	totals    []int // totals[i] is the size of messages 0 to i
	summaries []int
	tables    []table
	lead      lead
}

// lead is all but the last span of the latest long prompt. It is weighed many times for each call, and changes only at a rewrite.
type lead struct {
	spans Prompt
	// end is the first message after all that the spans cover.
	size, end int
}

// table holds running totals for spans of one form, which would otherwise be summed at every call.
type table struct {
	Span   // To is unused
	totals []int
}

const (
	shortSpan   = 16 // messages that are quicker to sum than to tabulate
	shortPrompt = 6  // spans that are quicker to weigh than to recognize
	maxTables   = 4  // a prompt seldom has long spans of more forms and limits than this
)

// Expect tells an empty log the very messages that will be appended to it. It then
// reads them from there, which saves each of many replays of one session a copy.
func (sizes *Sizes) Expect(log []Measure) {
	sizes.measures, sizes.totals = slices.Clip(log), make([]int, 0, len(log))
}

// Append adds a message to the log.
func (sizes *Sizes) Append(m Measure, size int) {
	n := len(sizes.totals)
	sizes.totals = append(sizes.totals, sizes.before(n)+size)
	if n == len(sizes.measures) {
		sizes.measures = append(sizes.measures, m)
	}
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
	if from < sizes.lead.end {
		sizes.lead = lead{spans: sizes.lead.spans[:0]}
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
	sizes.lead = lead{}
}

// Prompt is the size of a request: the prefix and the spans.
func (sizes *Sizes) Prompt(p Prompt) int { return sizes.Prefix + sizes.Spans(p) }

// Spans is the size of the spans alone.
func (sizes *Sizes) Spans(p Prompt) int {
	if len(p) > shortPrompt {
		return sizes.long(p)
	}
	size := 0
	for i := range p { // a loop that makes no call keeps its variables in registers, and most prompts need none
		switch s := &p[i]; s.Form {
		case Whole:
			size += sizes.Range(s.From, s.To)
		case Summary:
			size += sizes.summaries[s.Handle]
		default:
			return size + sizes.sum(p[i:])
		}
	}
	return size
}

// long is Spans for a prompt that has many.
func (sizes *Sizes) long(p Prompt) int {
	l := &sizes.lead
	if !p.startsWith(l.spans) {
		*l = lead{spans: l.spans[:0]}
	}
	if last := len(p) - 1; len(l.spans) < last {
		more := p[len(l.spans):last]
		l.spans = append(l.spans, more...)
		l.size += sizes.sum(more)
		for i := range more {
			l.end = max(l.end, more[i].To)
		}
	}
	return l.size + sizes.sum(p[len(l.spans):])
}

func (sizes *Sizes) sum(p Prompt) int {
	size := 0
	for i := range p {
		switch s := &p[i]; s.Form {
		case Whole:
			size += sizes.Range(s.From, s.To)
		case Summary:
			size += sizes.summaries[s.Handle]
		default:
			size += sizes.filtered(*s)
		}
	}
	return size
}

// Span is the size of one span.
func (sizes *Sizes) Span(s Span) int { return sizes.Spans(Prompt{s}) }

// filtered is the size of a span that cuts or omits messages.
func (sizes *Sizes) filtered(s Span) int {
	if s.To-s.From <= shortSpan {
		size := 0
		for i := s.From; i < s.To; i++ {
			size += sizes.within(s, i)
		}
		return size
	}
	t := sizes.table(s)
	for i := t.From + len(t.totals) - 1; i < s.To; i++ {
		t.totals = append(t.totals, t.totals[len(t.totals)-1]+sizes.within(s, i))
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

// within is the size of message i as the span presents it.
func (sizes *Sizes) within(s Span, i int) int {
	m := &sizes.measures[i]
	switch {
	case s.Form == UsersOnly && m.Role == User, s.Form == SystemOnly && m.Role == System:
		return sizes.Range(i, i+1) // what a fold spares is weighed at every call, so its measure is not copied
	default:
		return s.size(*m, sizes.Range(i, i+1))
	}
}

// size is what the span leaves of a message of some size. A cut message keeps its own density.
func (s Span) size(m Measure, size int) int {
	switch {
	case s.Omits(m):
		return 0
	case !s.Cuts(m):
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

func (sizes *Sizes) clone() Sizes {
	return Sizes{Prefix: sizes.Prefix, measures: slices.Clone(sizes.measures), totals: slices.Clone(sizes.totals), summaries: slices.Clone(sizes.summaries)}
}
