package estimator

// unmeasuredTokens is what a request may hold that its host does not measure, such as a provider's own instructions for tools.
const unmeasuredTokens = 4000

// Outside says how far a reported size lies above the most that a prompt can weigh, or under the least. Both are 0 in between.
//
// At most, new text is a token a byte, and the rest is half as much again as usage last showed, as under another tokenizer.
// At least, new text is half of its guess, images are next to nothing, and all reasoning has been dropped.
func (g *Gauge) Outside(p Prompt, reported int) (excess, shortfall int) {
	weight, guessed := g.believed.Prompt(p), g.guessed(p)
	confirmed := weight + g.offset(weight) - guessed
	most := confirmed + max(confirmed/2, unmeasuredTokens) + (1+mostUnderGuess)*guessed
	least := confirmed + guessed/mostOverGuess
	for k := len(p) - 1; k >= 0 && least > reported; k-- { // what is new is the most in doubt, and often explains it all
		for i := p[k].To - 1; i >= p[k].From && p[k].Form != Summary && least > reported; i-- {
			least -= g.doubtful(&p[k], i)
		}
	}
	return max(0, reported-most), max(0, least-reported)
}

// doubtful is the part of what message i adds to the least size of a prompt that is images or reasoning.
func (g *Gauge) doubtful(span *Span, i int) int {
	m, weight := g.Measure(i), g.believed.within(span, i)
	text := m.withoutThinking()
	text.Images = 0
	switch {
	case i >= g.learned.Weighed:
		return max(0, weight-Rough(text)) / mostOverGuess
	case m.Role == Assistant:
		return max(0, weight-Rough(text))
	default:
		return 0
	}
}
