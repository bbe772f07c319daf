package estimator

import (
	"math"
	"slices"
)

// Gauge is one session's belief about sizes.
//
// A new message gets a guessed weight. When usage arrives, the growth of the
// prompt is shared among the messages that caused it. The weights of a prompt
// therefore add up to what the provider last said, and still hold when a
// rewrite keeps only some of the messages.
type Gauge struct {
	estimator Estimator
	prefix    Measure
	believed  Sizes
	sizes     *Sizes // what is weighed: believed, or the truth
	lengths   Sizes  // filled only if Length is used
	learned   learned
	// skipsRates is set if nothing would read what learned.Rates learns of text.
	skipsRates bool
}

// learned is what usage has taught a Gauge, beyond the weights.
type learned struct {
	// Weighed counts the messages whose weights come from usage; later ones are guesses.
	Weighed int `json:"weighed"`
	// Anchor is the weight of the last prompt that had usage, or 0 before the first.
	Anchor int `json:"anchor"`
	// Offset is what that usage held beyond the weights, and no message explains.
	Offset int `json:"offset"`
	// Reply is the reported output that awaits its message, and InReply is set until that reply ends.
	Reply   int  `json:"reply"`
	InReply bool `json:"in_reply"`
	// NewRun is set when a user message has come since the last usage.
	NewRun bool `json:"new_run"`
	// Reasoned is the first message that may still hold reasoning which the provider can drop.
	Reasoned int         `json:"reasoned"`
	Rates    calibration `json:"rates"`
}

// NewGauge starts a session whose system prompt and tools measure prefix.
// Under Exact, truth holds the true sizes; otherwise it is not used.
func NewGauge(e Estimator, prefix Measure, truth *Sizes) *Gauge {
	g := &Gauge{estimator: e, prefix: prefix}
	g.believed.Prefix = g.guess(&prefix)
	g.sizes = &g.believed
	if e.Method == Exact {
		g.sizes = truth
	}
	return g
}

// Expect is Sizes.Expect. The gauge never looks ahead.
func (g *Gauge) Expect(log []Measure) { g.believed.Expect(log) }

// Expected is the length of the log that Expect was given, or else of the log so far.
func (g *Gauge) Expected() int { return len(g.believed.measures) }

// Len is the number of messages appended.
func (g *Gauge) Len() int { return g.believed.Len() }

// Measure returns message i.
func (g *Gauge) Measure(i int) Measure { return g.believed.Measure(i) }

// Measures returns the messages appended so far. They must not be written to.
func (g *Gauge) Measures() []Measure { return g.believed.Measures() }

// Append adds the next messages of the log.
func (g *Gauge) Append(messages ...Measure) {
	l, log := &g.learned, &g.believed
	if known := len(log.measures) - log.Len(); known < len(messages) {
		log.measures = append(log.measures, messages[known:]...)
	}
	for i := range messages {
		m := &messages[i]
		if !l.InReply || m.Role != Assistant {
			l.InReply = false
			l.NewRun = l.NewRun || m.Role == User
			log.AppendExpected(g.guess(m))
			continue
		}
		log.AppendExpected(l.Reply)
		if g.estimator.Method == calibrated {
			l.Rates.Hidden = max(0, l.Rates.Hidden+l.Reply-g.guess(m))
		}
		l.Reply = 0
		l.Weighed = g.Len()
	}
}

// Pin is Sizes.Pin.
func (g *Gauge) Pin(p Prompt) {
	g.believed.Pin(p)
	if g.sizes != &g.believed {
		g.sizes.Pin(p)
	}
}

// AddSummary records a summary, with the output that its request reported, and returns its handle.
func (g *Gauge) AddSummary(m Measure, output int) int {
	weight := g.guess(&m)
	if g.estimator.Method.readsUsage() && output > 0 {
		// Output far beyond the text is the summarizer's reasoning, which is not kept.
		weight = min(output, 2*weight)
	}
	return g.believed.AddSummary(weight)
}

// Summaries is the number of summaries added.
func (g *Gauge) Summaries() int { return len(g.believed.summaries) }

func (g *Gauge) guess(m *Measure) int {
	switch g.estimator.Method {
	case Tiktoken:
		return m.Tokens + m.imageTokens()
	case calibrated:
		return g.learned.Rates.guess(m)
	default:
		return m.rough()
	}
}

// Estimate is the believed size of a request: the prefix and the prompt.
func (g *Gauge) Estimate(p Prompt) int {
	weight := g.sizes.Prompt(p)
	size := weight + g.offset(weight)
	if g.learned.NewRun && g.learned.Rates.Drops && weight >= g.learned.Anchor {
		size -= g.learned.Rates.Hidden
	}
	return g.Scale(max(0, size))
}

// EstimateWith is Estimate for a prompt that is yet to get a message of some believed size.
func (g *Gauge) EstimateWith(p Prompt, size int) int {
	weight := g.sizes.Prompt(p)
	return g.Estimate(p) + size + g.offset(weight+size) - g.offset(weight)
}

// Reading is what a trigger sees: Estimate, less the newer messages if the method is blind to them.
func (g *Gauge) Reading(p Prompt) int {
	_, reading := g.Sizes(p)
	return reading
}

// Sizes is Estimate and Reading, for the price of one.
func (g *Gauge) Sizes(p Prompt) (estimate, reading int) {
	estimate = g.Estimate(p)
	if g.estimator.Method == lastUsage && g.learned.Anchor > 0 {
		return estimate, max(0, estimate-g.Scale(g.guessed(p)))
	}
	return estimate, estimate
}

// Weigh is the believed size of some spans, without the prefix.
func (g *Gauge) Weigh(spans ...Span) int { return g.Scale(g.sizes.Spans(spans)) }

// Each visits the messages of a prompt in order, but for its summaries, with the believed size that each has there.
func (g *Gauge) Each(p Prompt, visit func(i int, m *Measure, weight int, cut bool)) {
	for k := range p {
		for span, i := &p[k], p[k].From; i < span.To && span.Form != Summary; i++ {
			if m := &g.believed.measures[i]; !span.omits(m) {
				visit(i, m, g.Scale(g.sizes.within(span, i)), span.cuts(m))
			}
		}
	}
}

// WeighSlice is the believed size of p.Slice(from, to).
func (g *Gauge) WeighSlice(p Prompt, from, to int) int { return g.Scale(g.sizes.slice(p, from, to)) }

// Length weighs p.Slice(from, to) as length / 4, whatever usage has shown. A summary keeps its weight.
func (g *Gauge) Length(p Prompt, from, to int) int {
	g.lengths.measures, g.lengths.summaries = g.believed.measures, g.believed.summaries
	for i := g.lengths.Len(); i < g.Len(); i++ {
		g.lengths.AppendExpected(g.lengths.measures[i].rough())
	}
	return g.lengths.slice(p, from, to)
}

// Scale applies the estimator's bias to a size.
func (g *Gauge) Scale(size int) int {
	if bias := g.estimator.Bias; bias != 0 && bias != 1 {
		return int(math.Round(float64(size) * bias))
	}
	return size
}

// Margin is how far above Estimate the truth may lie, going by the errors so far.
func (g *Gauge) Margin(p Prompt) int {
	if g.estimator.Method == Exact {
		return 0
	}
	return g.learned.Rates.margin(g.guessed(p))
}

// SkipMargin says that Margin will not be called, which saves the work of learning it.
func (g *Gauge) SkipMargin() { g.skipsRates = g.estimator.Method != calibrated }

// Surcharge is the part of Estimate that comes from taking new text to be denser than 4 bytes a token.
func (g *Gauge) Surcharge(p Prompt) int {
	if g.estimator.Method != calibrated {
		return 0
	}
	return int(float64(g.guessed(p)) * max(0, 1-1/g.learned.Rates.rate()))
}

// offset is the share of Offset that goes with a prompt: all of it, unless a rewrite shrank the prompt.
func (g *Gauge) offset(weight int) int {
	if weight >= g.learned.Anchor || g.learned.Anchor == 0 {
		return g.learned.Offset
	}
	return g.learned.Offset * weight / g.learned.Anchor
}

// guessed is the part of a prompt's weight that no usage has confirmed.
func (g *Gauge) guessed(p Prompt) (weight int) {
	weighed := g.learned.Weighed
	if g.learned.Anchor == 0 {
		weight = g.believed.Prefix
	} else if n := len(p) - 1; n >= 0 && p[n].Form == Whole && p[n].From <= weighed && weighed <= p[n].To { // nearly always
		return g.believed.Range(weighed, p[n].To)
	}
	for i := len(p) - 1; i >= 0 && p[i].To > weighed; i-- {
		if span := p[i]; span.Form != Summary {
			span.From = max(span.From, weighed)
			weight += g.believed.Span(span)
		}
	}
	return weight
}

// Observe learns from what the provider said of a prompt. All-zero usage teaches nothing.
//
// The reported prompt, less what earlier usage had confirmed, is the growth that the guessed messages
// caused, and it is shared among them. Growth far under the guess means that old reasoning left the
// prompt, so that is taken off the replies first. Ordinary growth teaches the rates. Whatever no
// message accounts for is kept as an offset, so the next estimate starts from what was reported.
func (g *Gauge) Observe(p Prompt, usage Usage) { g.observe(p, usage.Prompt, usage.Output) }

func (g *Gauge) observe(p Prompt, reported, output int) {
	l := &g.learned
	if !g.estimator.Method.readsUsage() || reported <= 0 {
		l.InReply = false
		return
	}
	weight, guessed := g.believed.Prompt(p), g.guessed(p)
	extends := l.Anchor > 0 && weight-guessed >= l.Anchor
	growth := reported - (weight + g.offset(weight) - guessed)
	if l.NewRun && extends {
		l.Rates.learnDrop(guessed - growth)
	} else if !extends {
		l.Rates.Hidden = 0
	}
	if growth < guessed/mostOverGuess || l.NewRun && l.Rates.Drops && growth < guessed {
		growth += g.shedReasoning(p, guessed-growth)
	} else if extends && !g.skipsRates {
		l.Rates.learn(g.believed.measures[l.Weighed:g.Len()], guessed, growth)
	}
	if growth > 0 && guessed > 0 {
		g.share(growth, guessed)
	}
	l.Anchor = max(1, g.believed.Prompt(p))
	l.Offset = reported - l.Anchor
	l.Weighed = g.Len()
	l.Reply = output
	l.InReply = output > 0
	l.NewRun = false
}

// share scales the guessed weights so that they add up to the growth that they caused.
func (g *Gauge) share(growth, guessed int) {
	log, from := &g.believed, g.learned.Weighed
	// Running totals are scaled, and not single weights, so that nothing is lost in rounding.
	prefix, scaledPrefix := 0, 0
	if g.learned.Anchor == 0 {
		prefix, scaledPrefix = log.Prefix, log.Prefix*growth/guessed
		log.Prefix = scaledPrefix
	}
	confirmed, totals := log.before(from), log.totals[from:]
	for i, total := range totals {
		totals[i] = confirmed + (prefix+total-confirmed)*growth/guessed - scaledPrefix
	}
	log.resized(from)
}

// Counted reports whether the host gave a count of tokens for the prefix, and for each message with text from some place on.
func (g *Gauge) Counted(from int) bool {
	uncounted := func(m Measure) bool { return m.Tokens == 0 && m.Bytes > 0 }
	return !uncounted(g.prefix) && !slices.ContainsFunc(g.believed.measures[from:g.Len()], uncounted)
}
