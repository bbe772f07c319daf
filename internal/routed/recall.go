package routed

import (
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/simulator"
)

// summaries works out how likely the summaries of one playing are to name an identifier.
//
// A summary can only name what its request held, so each remembers its request. If that had a message with the
// identifier, uncut, the chance depends on the message's role: by default 0.84 for the user's, and 0.05 for a tool result.
// If it had only an earlier summary that saw the message, the chance is that summary's times Recall.Carried.
// A message that was dropped or masked before any summary saw it is in no request, so its chance is 0.
type summaries struct {
	measures []estimator.Measure
	// written is indexed by estimator.Span.Handle.
	written []summary
	// searches numbers the searches, so that none looks twice at a summary.
	searches int
}

type summary struct {
	// unfinished is set on an answer that was cut off, or that called a tool.
	unfinished bool
	// request is what it was written from, and earlier lists the handles of the summaries in that.
	request estimator.Prompt
	earlier []int
	// call is the one that it was written before. The summaries of one compaction share it, and nothing fades between those.
	call int
	// tokens is its size as it was written, and usual is the size of a real summary of such a request.
	// kept is the share of it that the contender put in its prompt.
	tokens, usual int
	kept          float64
	// searched numbers the last search that visited it, and weight is the highest weight with which that did.
	searched int
	weight   float64
}

// negligibleRecall ends a search: at the default rate, five later summaries leave less.
const negligibleRecall = 0.001

const (
	// usualSummaryShare is the measured median of a summary's size over that of what it folds.
	usualSummaryShare = 0.029
	// guttedCredit is the share of the usual credit under which a summary counts as gutted.
	guttedCredit = 0.5
)

// add notes a summary of some tokens. A recorded one has 0 for both sizes: recall was measured on those, whatever their size.
func (all *summaries) add(request estimator.Prompt, call, tokens, usual int) {
	all.written = append(all.written, summary{
		request: slices.Clone(request), earlier: summariesOf(request, nil), call: call, tokens: tokens, usual: usual, kept: 1,
	})
}

// usualSummary is the size of a summary that earns the measured recall: the usual share of its request, up to the default size.
func usualSummary(request, window int) int {
	return max(1, min(estimator.DefaultSummaryTokens(window), int(usualSummaryShare*float64(request))))
}

// credit scales the measured recall for a summary that is shorter than usual, or was cut after it was written.
//
// Relative to what they folded, the shortest third of real summaries named 26% (22 to 30) of the identifiers that were
// used later, and the longest third 40% (35 to 46). The square root of the size fits that roughly, so a
// quarter of the usual size earns half. We assume that this holds for shorter ones too, and that a cut loses names in proportion.
func (s *summary) credit() float64 {
	if s.tokens >= s.usual {
		return s.kept
	}
	return s.kept * math.Sqrt(float64(s.tokens)/float64(s.usual))
}

func (s *summary) gutted() finding.Finding {
	return finding.Finding{Code: finding.SummaryGutted, Amount: int(math.Round(s.kept * float64(s.tokens))), Of: max(s.tokens, s.usual)}
}

// unseen takes messages and summaries that have left a prompt, and returns those that no summary in it has read,
// either directly or through an earlier summary. It writes over handles.
func (all *summaries) unseen(held, messages estimator.Prompt, handles []int) (estimator.Prompt, []int) {
	all.searches++
	var visit func(p estimator.Prompt)
	visit = func(p estimator.Prompt) {
		for _, span := range slices.Backward(p) {
			if span.Form != estimator.Summary || len(messages)+len(handles) == 0 || all.written[span.Handle].searched == all.searches {
				continue
			}
			s := &all.written[span.Handle]
			s.searched = all.searches
			handles = slices.DeleteFunc(handles, func(handle int) bool { return handle == span.Handle })
			messages = missing(messages, s.request, all.measures)
			visit(s.request)
		}
	}
	visit(held)
	return messages, handles
}

// loss reports whether a prompt lacks an identifier that its reply uses, and the chance that its summaries do not name it either.
// Each need lists the messages that hold one identifier. A call's identifiers come from one piece of work, which a summary
// keeps or loses as a whole, so the identifier that is least likely to be named decides.
func (all *summaries) loss(held estimator.Prompt, needs [][]int32, recall *simulator.Recall) (missed bool, lost float64) {
	named := 1.0
	tail := wholeTail(held)
	for _, holders := range needs {
		if latest := int(holders[len(holders)-1]); tail.From <= latest && latest < tail.To || held.HoldsAny(holders, all.measures) {
			continue
		}
		missed = true
		best := 0.0
		for i := range held {
			if span := &held[i]; span.Form == estimator.Summary {
				from, _ := slices.BinarySearch(holders, int32(span.From))
				to, _ := slices.BinarySearch(holders, int32(span.To))
				all.searches++
				best = all.search(span.Handle, holders[from:max(from, to)], 1, best, recall)
			}
		}
		named = min(named, best)
	}
	return missed, 1 - named
}

// wholeTail is the messages at the end of a prompt that it has uncut.
func wholeTail(held estimator.Prompt) estimator.Range {
	if n := len(held) - 1; n >= 0 && held[n].Form == estimator.Whole {
		return estimator.Range{From: held[n].From, To: held[n].To}
	}
	return estimator.Range{}
}

// roleRecall is the chance that a summary names an identifier of a message that it saw.
func roleRecall(m *estimator.Measure, recall *simulator.Recall) float64 {
	switch m.Role {
	case estimator.User:
		return recall.User
	case estimator.Assistant: // the identifier is in the arguments as often as a byte is
		arguments := min(1, float64(m.ArgumentBytes)/float64(max(1, m.Bytes)))
		return arguments*recall.Arguments + (1-arguments)*recall.Prose
	default: // what a harness adds is mostly files and listings too
		return recall.Tool
	}
}

// search returns the chance that a summary names an identifier of some holders, or best if that is higher.
// weight is the share of the summary that reaches the prompt: 1 if it is there itself, and less for each later summary in between.
func (all *summaries) search(handle int, holders []int32, weight, best float64, recall *simulator.Recall) float64 {
	if handle < 0 || handle >= len(all.written) || weight < negligibleRecall || len(holders) == 0 {
		return best
	}
	s := &all.written[handle]
	if s.searched == all.searches && s.weight >= weight {
		return best
	}
	s.searched, s.weight = all.searches, weight
	weight *= s.credit()
	for i := range s.request.Held(holders, all.measures) {
		best = max(best, roleRecall(&all.measures[i], recall)*weight)
	}
	for _, earlier := range s.earlier {
		if earlier < 0 || earlier >= handle {
			continue
		}
		faded := weight
		if all.written[earlier].call != s.call {
			faded *= recall.Carried
		}
		best = all.search(earlier, holders, faded, best, recall)
	}
	return best
}
