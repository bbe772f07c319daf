package build

import (
	"cmp"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/internal/catalog"
)

// Rates are in bytes a token.
const (
	usualRate        = 4.0 // of o200k_base, and of text that was never logged
	minRate, maxRate = 1.0, 8.0
	// An output count that implies more bytes a token than this is taken for a placeholder.
	soundRate = 6
)

// weight is what is known of the size of a message before the prompt's growth is shared out.
type weight struct {
	// fixed is the tokens that are known: a sound output count, and images.
	fixed int
	// bytes is the text whose tokens are not known. It is at least 1 unless output is set.
	bytes int
	// output is set when fixed is the output count of a reply.
	output bool
	// counted is set when the log says how much of that output is reasoning.
	counted   bool
	reasoning int
}

func (w weight) expected(rate float64) int { return w.fixed + round(float64(w.bytes)/rate) }

func expected(weights []weight, rate float64) int {
	total := 0
	for _, w := range weights {
		total += w.expected(rate)
	}
	return total
}

func round(x float64) int { return int(math.Round(x)) }

// models looks up each model once.
type models map[string]*catalog.Model

func (ms models) get(name string) *catalog.Model {
	if ms[name] == nil {
		model, _ := catalog.Lookup(name)
		ms[name] = &model
	}
	return ms[name]
}

// weigh gives each message its weight. Images are weighed for the first model that is sent them.
func (d *draft) weigh() []weight {
	weights := make([]weight, len(d.messages))
	next := 0
	for i := range d.messages {
		m := &d.messages[i]
		for next < len(d.calls)-1 && d.calls[next].Messages <= i {
			next++
		}
		weights[i].bytes = max(m.Bytes, 1)
		for _, p := range m.pictures {
			weights[i].fixed += d.models.get(d.calls[next].Model).Images.Tokens(p.X, p.Y)
		}
	}
	// A count of 0 for reasoning can be believed only if some other call of the log has a higher one.
	counted := slices.ContainsFunc(d.calls, func(c draftCall) bool { return c.reasoning > 0 })
	for _, c := range d.calls {
		if !c.Replied {
			continue
		}
		m, output := &d.messages[c.Messages], max(c.Usage.Output, c.sum.Output)
		// A summary of reasoning can be longer than the reasoning was.
		text := m.Bytes - m.ThinkingBytes - m.resultBytes
		if c.reasoning == 0 {
			text += m.ThinkingBytes / 4
		}
		if output > 0 && output >= text/soundRate {
			weights[c.Messages] = weight{fixed: output, output: true, counted: counted && (c.reasoning > 0 || m.ThinkingBytes == 0),
				reasoning: min(c.reasoning, output)}
		}
	}
	return weights
}

// step is the stretch between two calls that have usage.
type step struct {
	from, to *draftCall
	// call indexes to.
	call int
	// compacted is set when a compaction lies between them, and recorded when that is not just inferred.
	compacted, recorded bool
}

func (s step) growth() int { return s.to.Usage.Prompt - s.from.Usage.Prompt }

// comparable reports whether both prompts count the same history with the same model.
func (s step) comparable() bool { return !s.compacted && s.from.Model == s.to.Model }

// steps lists the stretches between the calls that have usage.
func (d *draft) steps() []step {
	steps := make([]step, 0, len(d.calls))
	var previous *draftCall
	compactions := d.compactions
	for i := range d.calls {
		if d.calls[i].Usage.Prompt == 0 {
			continue
		}
		s := step{from: previous, to: &d.calls[i], call: i}
		for ; len(compactions) > 0 && compactions[0].Call <= i; compactions = compactions[1:] {
			s.compacted = true
			s.recorded = s.recorded || !compactions[0].inferred
		}
		if previous != nil {
			steps = append(steps, s)
		}
		previous = s.to
	}
	return steps
}

func sum(weights []weight) (total weight) {
	for _, w := range weights {
		total.fixed += w.fixed
		total.bytes += w.bytes
	}
	return total
}

// ownRate is the session's bytes a token: the median over its steps, weighted by
// bytes, so that hidden text and dropped reasoning in a few do not move it.
func (d *draft) ownRate(weights []weight, steps []step, fallback float64) float64 {
	// enough is the least text that outweighs the framing around it.
	const enough = 200
	type sample struct {
		rate  float64
		bytes int
	}
	var samples []sample
	total := 0
	add := func(bytes, tokens int) {
		if tokens > 0 && bytes >= enough {
			samples = append(samples, sample{float64(bytes) / float64(tokens), bytes})
			total += bytes
		}
	}
	for _, s := range steps {
		if added := sum(weights[s.from.Messages:s.to.Messages]); s.comparable() {
			add(added.bytes, s.growth()-added.fixed)
		}
	}
	if len(samples) == 0 {
		for i, w := range weights {
			if w.output && w.reasoning == 0 && !d.messages[i].reasons {
				add(d.messages[i].Bytes, w.fixed)
			}
		}
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.rate, b.rate) })
	below := 0
	for _, s := range samples {
		below += s.bytes
		if 2*below >= total {
			return min(max(s.rate, minRate), maxRate)
		}
	}
	return fallback
}

// share divides tokens among messages: what is known first, and the rest by
// bytes. If there is too little for that, all shrink alike.
func share(tokens int, weights []weight, rate float64) []int {
	total := sum(weights)
	sizes := make([]int, len(weights))
	if tokens == expected(weights, rate) {
		for i, w := range weights {
			sizes[i] = w.expected(rate)
		}
		return sizes
	}
	byBytes := total.bytes > 0 && tokens >= total.fixed
	part := func(w weight) float64 {
		if byBytes {
			return float64(w.bytes)
		}
		return float64(w.fixed) + float64(w.bytes)/rate
	}
	if byBytes {
		tokens -= total.fixed
	}
	var whole, running float64
	for _, w := range weights {
		whole += part(w)
	}
	given := 0
	for i, w := range weights {
		running += part(w)
		sizes[i] = round(float64(tokens)*(running/whole)) - given
		given += sizes[i]
		if byBytes {
			sizes[i] += w.fixed
		}
	}
	return sizes
}
