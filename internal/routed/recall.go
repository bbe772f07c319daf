package routed

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/simulator"
)

// summaries gives credit for what the summaries of one playing are likely to have kept.
//
// A summary can only name what its request held. So each one remembers that request, and the chance that
// it names an identifier is found by looking there. If a holder of the identifier is in the request, whole,
// the chance goes by that message's role. If the request has an earlier summary instead, the chance is
// that summary's, less what fades from one to the next. A message that was dropped or masked before
// any summary saw it is in no request, and gets no credit.
type summaries struct {
	measures []estimator.Measure
	// written is indexed by estimator.Span.Handle.
	written []summary
	// searches numbers the searches, so that none looks twice at a summary.
	searches int
}

type summary struct {
	request estimator.Prompt
	// call is the one that it came before. The parts of one compaction share it, and do not fade each other.
	call int
	// searched is the last search that came here, and weight the best weight that it came with.
	searched int
	weight   float64
}

// negligibleRecall ends a search: at the default rate, five later summaries leave less.
const negligibleRecall = 0.001

func (all *summaries) add(request estimator.Prompt, call int) {
	all.written = append(all.written, summary{request: slices.Clone(request), call: call})
}

// loss reports whether a prompt misses a need, and the chance that its summaries do not make up for that.
// The least covered identifier decides. Those of one call come from one piece of work, and a summary keeps or loses them together.
func (all *summaries) loss(held estimator.Prompt, needs [][]int32, recall *simulator.Recall) (missed bool, lost float64) {
	covered := 1.0
	tail := wholeTail(held)
	for _, holders := range needs {
		if latest := int(holders[len(holders)-1]); tail.From <= latest && latest < tail.To {
			continue
		}
		if slices.ContainsFunc(holders, func(i int32) bool { return held.Holds(int(i), all.measures[i]) }) {
			continue
		}
		missed = true
		best := 0.0
		for _, i := range holders {
			best = max(best, roleRecall(&all.measures[i], recall)*all.reach(held, int(i), recall.Carried))
		}
		covered = min(covered, best)
	}
	return missed, 1 - covered
}

// wholeTail is the messages at the end of a prompt that it has uncut.
func wholeTail(held estimator.Prompt) estimator.Span {
	if n := len(held); n > 0 && held[n-1].Form == estimator.Whole {
		return held[n-1]
	}
	return estimator.Span{}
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

// reach is how much of message i reaches a prompt through its summaries: 1 if one of them saw it, and less for each in between.
func (all *summaries) reach(held estimator.Prompt, i int, carried float64) float64 {
	all.searches++
	best := 0.0
	for _, span := range held {
		if span.Form == estimator.Summary && span.From <= i && i < span.To {
			best = max(best, all.search(span.Handle, i, 1, carried))
		}
	}
	return best
}

func (all *summaries) search(handle, i int, weight, carried float64) float64 {
	if handle < 0 || handle >= len(all.written) || weight < negligibleRecall {
		return 0
	}
	s := &all.written[handle]
	if s.searched == all.searches && s.weight >= weight {
		return 0
	}
	s.searched, s.weight = all.searches, weight
	if s.request.Holds(i, all.measures[i]) {
		return weight
	}
	best := 0.0
	for _, span := range s.request {
		if span.Form != estimator.Summary || span.Handle < 0 || span.Handle >= handle {
			continue
		}
		faded := weight
		if all.written[span.Handle].call != s.call {
			faded *= carried
		}
		best = max(best, all.search(span.Handle, i, faded, carried))
	}
	return best
}
