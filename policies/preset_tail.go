package policies

import (
	"sort"

	"github.com/ctxbench/ctxbench/estimator"
)

// bytesPerToken is how most agents turn a length into tokens.
const bytesPerToken = 4

// lengthTail measures the tail as length / 4, whatever the estimator believes, as several agents do.
type lengthTail struct{ byLength bool }

func (l *lengthTail) Keys() []Key {
	return []Key{FlagKey("keep_by_length", &l.byLength, "Count the tail's tokens as its length divided by 4")}
}

func (l *lengthTail) weigh(view View, from, to int) int {
	if l.byLength {
		return view.Length(from, to)
	}
	return view.Weigh(from, to)
}

// tailStart is the first message of the planned tail, before it is moved to a place where history may be cut.
func (l *lengthTail) tailStart(view View, plan Plan) int {
	first, n := view.Folded(), view.Len()
	if plan.KeepMessages > 0 {
		return max(0, n-plan.KeepMessages)
	}
	return first + sort.Search(n-first, func(i int) bool { return l.weigh(view, first+i, n) <= plan.Keep })
}

// keepFrom makes a plan's tail start at a message. At the end of history, even the last round is folded.
func keepFrom(view View, plan Plan, cut int) Plan {
	plan.Keep = 0
	plan.KeepMessages = view.Len() - cut
	return plan
}

// lastUser is the last user message at or before message i, with what the harness put in front of it, or 0.
func lastUser(view View, i int) int {
	i = max(0, min(i, view.Len()-1))
	for i > 0 && view.Message(i).Role != estimator.User {
		i--
	}
	return leadStart(view, i)
}

// leadStart is the first of the user's and the harness's messages that come together with message i.
func leadStart(view View, i int) int {
	for i > 0 && isSpoken(view.Message(i-1)) {
		i--
	}
	return i
}

func isSpoken(m Measure) bool { return m.Role == estimator.User || m.Role == estimator.System }

// opensRun reports whether a message of the user or the harness comes between two runs, and not after a tool result.
func opensRun(view View, i int) bool {
	start := leadStart(view, i)
	return start == 0 || view.Message(start-1).Role == estimator.Assistant
}

// startsTurn reports whether message i follows a reply that called no tool. To most agents, whatever comes there is the
// user's turn, and whatever comes after a tool result is part of that result.
func startsTurn(view View, i int) bool {
	return i == 0 || view.Message(i-1).Role == estimator.Assistant && view.Message(i).Role != estimator.Tool
}

// lastTurn is the start of the turn that message i is in.
func lastTurn(view View, i int) int {
	i = max(0, min(i, view.Len()-1))
	for !startsTurn(view, i) {
		i--
	}
	return i
}

// nthLastReply is where the last n rounds begin, or where the last fold cut if there are fewer since.
func nthLastReply(view View, n int) int {
	i := view.Len()
	for n > 0 && i > view.Folded() {
		i--
		if view.Message(i).Role == estimator.Assistant {
			n--
		}
	}
	return i
}
