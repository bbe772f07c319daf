package simulator

import "github.com/ctxbench/ctxbench/estimator"

// overlap is how far a prompt repeats an earlier one.
type overlap struct {
	// tokens is the size of what is repeated, the fixed prefix included.
	tokens int
	// next is the first message that is not repeated.
	next int
	// whole is set when all of the earlier prompt is.
	whole bool
}

// shared compares two prompts by what they render. Messages from changed on are no longer what they were when the earlier one was sent.
func (p *Provider) shared(earlier, later estimator.Prompt, changed int) overlap {
	o := overlap{tokens: p.sizes.Prefix}
	o.whole = earlier.CommonStart(later, changed, p.sizes.Measures(), func(span estimator.Span) {
		o.tokens += p.sizes.Span(span)
		o.next = span.To
	})
	return o
}
