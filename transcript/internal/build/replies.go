package build

import (
	"cmp"
	"math"
	"slices"
)

// Some logs have a placeholder for the output count of a reply. The reply then gets its share of the prompt's growth by its bytes.
// That growth may be text which the log lacks, such as a reminder or a list of tools, and must not be billed as output.

const (
	// densestReply is the fewest bytes to a token in what a model writes, and replyFraming what its tool calls add to that.
	densestReply, replyFraming = 2, 100
	// fastestOutput is in tokens a second. It bounds reasoning that the log hides.
	fastestOutput = 150
)

// shareWithinBound divides the growth of a step among its messages, and gives its reply no more than the model can have written.
// It also returns the tokens that no message explains.
func (sz *sizer) shareWithinBound(s step, tokens int, added []weight) (sizes []int, unexplained int) {
	sizes = share(tokens, added, sz.rate)
	if sz.textless || len(added) == 0 || !s.from.Replied || len(sz.moved) != s.from.Messages || added[0].output {
		return sizes, 0
	}
	most := sz.mostOutput(s)
	if sizes[0] <= most {
		return sizes, 0
	}
	if len(added) == 1 {
		return []int{most}, tokens - most
	}
	return slices.Concat([]int{most}, share(tokens-most, added[1:], sz.rate)), 0
}

// mostOutput bounds the reply that opens a step by its text and, if it may have hidden reasoning, by its time.
func (sz *sizer) mostOutput(s step) int {
	m := &sz.messages[s.from.Messages]
	byText := sz.weights[s.from.Messages].fixed + m.Bytes/densestReply + m.NonASCII + replyFraming
	ended := cmp.Or(s.from.ended, s.to.at)
	switch {
	case s.from.summed: // it holds the results of the provider's own tools
		return math.MaxInt
	case !m.reasons && !sz.Premeasured && s.from.Usage.Output > 0:
		return byText
	case s.from.at.IsZero() || !ended.After(s.from.at):
		return math.MaxInt
	}
	return max(byText, round(min(ended.Sub(s.from.at).Seconds()*fastestOutput, math.MaxInt32)))
}
