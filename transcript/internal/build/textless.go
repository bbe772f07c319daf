package build

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// UsageCall is a call of which nothing is known but its usage, whose Prompt is above 0.
type UsageCall struct {
	Call
	// AfterTool is set when the log says that a tool result led to the call, and not a user.
	AfterTool bool
	Failed    bool
	// After is the compaction that the log records before the call, if any.
	After *Compaction
	// Summarizes is set for a request that wrote a summary. It is a compaction, and no call.
	Summarizes bool
}

// withSummariesPlaced makes each summary request the compaction before the next call, or else after the last.
func withSummariesPlaced(requests []UsageCall) []UsageCall {
	calls := requests[:0]
	var pending *Compaction
	for _, c := range requests {
		if c.Summarizes {
			pending = &Compaction{Summarizer: c.Usage, Model: c.Model}
			continue
		}
		c.After, pending = cmp.Or(pending, c.After), nil
		calls = append(calls, c)
	}
	if n := len(calls); pending != nil && n > 0 {
		calls[n-1].Rewrite, calls[n-1].RewriteFollows = pending, true
	}
	return calls
}

// FellFar reports whether a prompt fell as it does in a compaction, which leaves well under half of it in every
// agent measured. Dropped reasoning and trimmed results take less.
func FellFar(before, after int) bool {
	const leastFall = 1000
	return after*10 < before*6 && before-after >= leastFall
}

// FinishFromUsage makes a session of calls in order, with a message before each and a reply after it.
// Each message is given 4 bytes a token, so estimators look better on such a session than they would on its text.
//
// A prompt that falls far marks a compaction, unless it belongs to something else under the same name:
// a title, a check, a subagent. One such call is billed as a side call, and a run of them is a session of its own.
func (b *Builder) FinishFromUsage(calls []UsageCall) {
	if calls = withSummariesPlaced(calls); len(calls) == 0 {
		return
	}
	b.textless = true
	lead := leadingSideCalls(calls)
	for _, c := range calls[:lead] {
		b.Side(session.OtherSide, c.Call)
	}
	calls = calls[lead:]
	first := calls[0].Usage.Prompt
	least, sideRuns := first, 0
	var previous *UsageCall
	for i := 0; i < len(calls); i++ {
		if n := sideRunLength(previous, calls[i:], first); n > 0 {
			sideRuns++
			b.addSideRun(calls[i:i+n], sideRuns)
			i += n - 1
			continue
		}
		c := &calls[i]
		if c.After != nil {
			b.Compacted(*c.After)
		} else if previous != nil && c.Rewrite == nil && FellFar(previous.Usage.Prompt, c.Usage.Prompt) {
			b.Compacted(Compaction{Inferred: true})
		}
		if c.AfterTool && i > 0 {
			b.Message(estimator.Tool)
		} else {
			b.Message(estimator.User)
		}
		b.Reply(c.Call).Unsent = c.Failed
		previous = c
		least = min(least, c.Usage.Prompt)
	}

	// The first prompt is taken for the fixed prefix, unless it is too large to be one.
	const usualPrefix, largestPrefix = 20_000, 65_000
	b.Midway = first > largestPrefix || least < first
	b.UsualPrefix = min(least, usualPrefix)
	b.Finish()
}

func (b *Builder) addSideRun(calls []UsageCall, number int) {
	if len(calls) == 1 {
		b.Side(session.OtherSide, calls[0].Call)
		return
	}
	// The word in the name is part of the session's id, which baselines store.
	run := b.Src.NewBuilder(fmt.Sprint(b.ID, "\x00aside ", number))
	run.Facts = Facts{Subagent: true, CacheUnknown: b.CacheUnknown, KnowsTriggers: b.KnowsTriggers}
	run.FinishFromUsage(calls)
}

// fewCalls is the most requests that an agent makes in a row for titles and checks.
const fewCalls = 3

// leadingSideCalls counts the few small calls, to another model than the last call's, that come before the conversation.
func leadingSideCalls(calls []UsageCall) int {
	n := slices.IndexFunc(calls, func(c UsageCall) bool { return c.Model != calls[0].Model })
	if n < 0 || n > fewCalls || len(calls)-n <= n {
		return 0
	}
	const muchSmaller = 4
	for _, c := range calls[:n] {
		if c.Usage.Prompt*muchSmaller > calls[n].Usage.Prompt {
			return 0
		}
	}
	return n
}

// sideRunLength counts the calls at the start of rest that are no part of the conversation whose last call was previous.
func sideRunLength(previous *UsageCall, rest []UsageCall, firstPrompt int) int {
	if previous == nil || rest[0].After != nil || rest[0].Rewrite != nil {
		return 0
	}
	size := previous.Usage.Prompt
	length := func(belongs func(UsageCall) bool) int {
		n := slices.IndexFunc(rest, func(c UsageCall) bool { return c.After != nil || !belongs(c) })
		if n < 0 {
			return len(rest)
		}
		return n
	}
	fell := func(c UsageCall) bool { return FellFar(size, c.Usage.Prompt) }
	if !fell(rest[0]) {
		// One call to another model, whose prompt does not lie between those of its neighbours.
		isAlone := len(rest) > 1 && rest[0].Model != previous.Model && rest[1].Model == previous.Model && rest[1].Usage.Prompt >= size
		if prompt := rest[0].Usage.Prompt; isAlone && (prompt < size*8/10 || prompt > rest[1].Usage.Prompt*3/2) {
			return 1
		}
		return 0
	}
	// The conversation takes up again at its old size, with no growth towards it.
	if n := length(fell); n < len(rest) && rest[n].After == nil && rest[n].Usage.Prompt >= size {
		return n
	}
	// No compaction leaves less than the fixed prefix and a summary.
	const leastCompacted = 2000
	if n := length(func(c UsageCall) bool { return c.Usage.Prompt < min(firstPrompt/2, leastCompacted) }); n > 0 {
		return n
	}
	// Calls to another model, after which the conversation ends soon or returns to its own.
	n := length(func(c UsageCall) bool { return fell(c) && c.Model != previous.Model })
	if n == len(rest) && n <= fewCalls || n < len(rest) && rest[n].Model == previous.Model {
		return n
	}
	return 0
}
