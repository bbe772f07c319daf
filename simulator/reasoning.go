package simulator

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/catalog"
)

// reasoning is the tokens of a message that are reasoning.
type reasoning struct{ message, tokens int }

// noteReasoning lists the message that is about to be appended, if it has any reasoning.
func (p *Provider) noteReasoning(tokens int) {
	if tokens <= 0 {
		return
	}
	if cap(p.reasoning) == 0 {
		p.reasoning = make([]reasoning, 0, min(usualCalls, p.expectedCalls))
	}
	p.reasoning = append(p.reasoning, reasoning{p.sizes.Len(), tokens})
}

// DropReasoning takes all reasoning so far out of the prompt.
func (p *Provider) DropReasoning() { p.dropReasoning(0, p.sizes.Len()) }

// dropReasoning takes it out of the messages from up to to, for good.
func (p *Provider) dropReasoning(from, to int) {
	first, end := p.reasoningAt(from), p.reasoningAt(to)
	dropped := p.reasoning[first:end]
	if len(dropped) == 0 {
		return
	}
	for _, r := range dropped {
		p.changes = append(p.changes, change{r.message, cachemiss.Reasoning})
	}
	p.sizes.Resize(dropped[0].message, func(i, size int) int {
		if len(dropped) > 0 && dropped[0].message == i {
			size = max(0, size-dropped[0].tokens)
			dropped = dropped[1:]
		}
		return size
	})
	p.reasoning = slices.Delete(p.reasoning, first, end)
}

// reasoningAt indexes the first reasoning that is in message i or a later one.
func (p *Provider) reasoningAt(i int) int {
	at, _ := slices.BinarySearchFunc(p.reasoning, i, func(r reasoning, i int) int { return r.message - i })
	return at
}

// admitReasoning applies a route's rule to a prompt whose history changed at a message, and reports whether the prompt is valid.
// Reasoning that is bound to the history before it is dropped from there on, or makes the request invalid.
func (p *Provider) admitReasoning(route *Route, prompt estimator.Prompt, changed int) bool {
	if !route.Reasoning.IsBound() {
		return true
	}
	if !slices.ContainsFunc(p.reasoning[p.reasoningAt(changed):], func(r reasoning) bool { return prompt.Has(r.message, p.sizes.Measures()) }) {
		return true
	}
	if route.Reasoning == catalog.ReasoningBound {
		return false
	}
	p.dropReasoning(changed, p.sizes.Len())
	return true
}
