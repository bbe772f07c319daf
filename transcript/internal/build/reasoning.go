package build

import (
	"math"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
)

// stepKind groups steps. A provider keeps or drops old reasoning alike on all steps of one kind.
type stepKind struct {
	model string
	// prompted is set when something other than replies and tool results was added.
	prompted bool
	// inToolLoop is set when the last reply had tool results.
	inToolLoop bool
}

func (sz *sizer) kindOf(s step) stepKind {
	kind := stepKind{model: s.to.Model}
	for _, m := range sz.messages[s.from.Messages:s.to.Messages] {
		switch m.Role {
		case estimator.Assistant:
			kind.inToolLoop = false
		case estimator.Tool:
			kind.inToolLoop = true
		default:
			kind.prompted = true
		}
	}
	return kind
}

// reasoningIn is the part of a message of the given size that is reasoning.
func (sz *sizer) reasoningIn(i, size int) int {
	m := &sz.messages[i]
	switch {
	case sz.weights[i].counted:
		return min(sz.weights[i].reasoning, size)
	case !m.reasons:
		return 0
	}
	// The log may show reasoning whole, summarized or not at all: it is what the rest does not explain.
	return max(min(1, size), size-round(float64(m.Bytes-m.ThinkingBytes)/sz.rate))
}

// inferDrops decides at which steps the reasoning so far left the prompt, from
// prompt sizes alone. Where the sizes are clear, they decide. Where a large new
// message could hide the drop, the clear steps of the same kind decide, and
// failing those the catalog.
func (sz *sizer) inferDrops() []bool {
	const (
		// Text sized by its bytes is off by about this share, and any step by a few tokens of framing.
		spread, framing = 0.2, 12
		// decisive is the evidence, in units of that noise, that overrules what is usual for the kind of step.
		decisive = 3
	)
	drops := make([]bool, len(sz.steps))
	votes := map[stepKind]int{}
	// The first pass only collects the votes of the clear steps, and the second decides with them.
	for range 2 {
		earlierVotes := votes
		votes = map[stepKind]int{}
		held := sz.expectedReasoning(0, sz.calls[sz.first].Messages)
		for n, s := range sz.steps {
			held += sz.expectedReasoning(s.from.Messages, s.to.Messages)
			if s.compacted {
				held = 0
			}
			drops[n] = false
			if held == 0 {
				continue
			}
			added := sum(sz.weights[s.from.Messages:s.to.Messages])
			missing := float64(added.expected(sz.rate) - s.growth())
			noise := framing + spread*float64(added.bytes)/sz.rate
			evidence := (math.Abs(missing) - math.Abs(missing-float64(held))) / noise
			// If the growth fits neither a drop nor no drop, something else was added or removed, and the step is no evidence.
			if off := min(math.Abs(missing), math.Abs(missing-float64(held))); off > decisive*noise+float64(held)/2 || !s.comparable() {
				evidence = 0
			}

			kind := sz.kindOf(s)
			if evidence > decisive {
				votes[kind]++
			} else if evidence < -decisive {
				votes[kind]--
			}
			usual := kind.prompted && !kind.inToolLoop && sz.models.get(kind.model).Reasoning == catalog.ReasoningTurn
			if earlierVotes[kind] != 0 {
				usual = earlierVotes[kind] > 0
			}
			// Text has some size, so growth below the known tokens is certain loss.
			certain := s.growth() < added.fixed && evidence > 0
			drops[n] = certain || evidence > decisive || usual && evidence > -decisive
			if drops[n] {
				held = 0
			}
		}
	}
	return drops
}

func (sz *sizer) expectedReasoning(from, to int) int {
	total := 0
	for i := from; i < to; i++ {
		total += sz.reasoningIn(i, sz.weights[i].expected(sz.rate))
	}
	return total
}

// withoutReasoning splits the weights of some messages into what stays and the reasoning that leaves.
func (sz *sizer) withoutReasoning(from, to int) (stays []weight, leaves []int) {
	for i, w := range sz.weights[from:to] {
		size := w.expected(sz.rate)
		reasoning := sz.reasoningIn(from+i, size)
		if w.output {
			w.fixed -= reasoning
		} else if reasoning > 0 {
			w.bytes -= sz.messages[from+i].ThinkingBytes
		}
		if w.fixed == 0 {
			w.bytes = max(w.bytes, 1)
		}
		stays, leaves = append(stays, w), append(leaves, reasoning)
	}
	return stays, leaves
}

// fitReasoning scales the estimated reasoning in the prompt to what a drop shows that there was.
// It returns the reasoning that the recorded prompt held, and the reasoning of the whole history, in which compactions are undone.
func (sz *sizer) fitReasoning(shown int) (recorded, all int) {
	// An estimate is trusted to within this factor.
	const trust = 2
	known, guessed := 0, 0
	for _, i := range sz.prompt.WithReasoning() {
		switch r := sz.out.Messages[i].Reasoning; {
		case i < sz.compactedAt:
		case sz.mostReasoning[i] > 0:
			guessed += r
		default:
			known += r
		}
	}
	scale := min(max(float64(shown-known)/float64(max(guessed, 1)), 1.0/trust), trust)
	for _, i := range sz.prompt.WithReasoning() {
		m := &sz.out.Messages[i]
		if i >= sz.compactedAt {
			if most := sz.mostReasoning[i]; most > 0 {
				m.Reasoning = min(round(float64(m.Reasoning)*scale), most, sz.prompt.Size(i))
			}
			recorded += m.Reasoning
		}
		all += m.Reasoning
	}
	return recorded, all
}
