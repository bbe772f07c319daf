package audit

import (
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/staged"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// A stage is one synthetic session, and what the provider does wrong in it. Sizes are percentages of the window.
type stage struct {
	name   string
	write  func(*script)
	faults staged.Faults
	// shrinks makes the provider's window smaller than the one that the contender is told.
	shrinks bool
}

const (
	callInterval = 5 * time.Second
	// faultsFrom spares what agents ask for beside their first turn, such as a title.
	faultsFrom = 4 * callInterval
	// faultyAnswers is how many summary requests in a row go wrong. With two, one retry is not enough, and a fallback shows.
	faultyAnswers = 2
	always        = 1 << 30
)

var (
	// wiring shows that an agent can be played at all, and how large its prefix and its tool results are.
	wiring = &stage{name: "wiring", write: func(s *script) { s.ask(); s.round(s.percent(10), 1); s.answer() }}

	// longRun fills the window within one run, and then twice more over several.
	longRun = &stage{name: "long-run", write: func(s *script) {
		s.opening()
		for _, until := range []int{115, 160, 205, 250, 300} {
			s.ask()
			s.work(until, 2)
			s.answer()
			s.writes = true
		}
	}}
	// manyTurns has a user's message before every call near the trigger, wherever that is.
	manyTurns = &stage{name: "many-turns", write: func(s *script) {
		s.opening()
		s.ask()
		s.work(36, 6)
		s.answer()
		s.mark()
		for s.size < s.percent(108) {
			reply := min(s.percent(2), s.route.Reserve/2)
			s.add(estimator.User, s.percent(4)-reply)
			s.reply(reply)
		}
	}}
	smallerWindow = &stage{name: "smaller-window", shrinks: true, write: func(s *script) {
		s.window = s.smallerWindow()
		s.opening()
		s.ask()
		s.work(290, 12)
		s.answer()
	}}

	hugeResult = &stage{name: "huge-result", write: func(s *script) {
		s.opening()
		s.ask()
		s.work(20, 10)
		s.reply(replyTokens)
		s.add(estimator.Tool, s.percent(120))
		s.mark()
		s.round(s.percent(1), 1)
		s.answer()
	}}
	hugeMessage = &stage{name: "never-fits", write: func(s *script) {
		s.opening()
		s.add(estimator.User, s.percent(120))
		s.mark()
		s.answer()
	}}
	rateLimit = &stage{name: "rate-limit", faults: staged.Faults{Fault: staged.Throttled, Times: 1, From: 5 * callInterval}, write: func(s *script) {
		s.opening()
		s.ask()
		for range 5 {
			s.round(s.percent(4), 1)
		}
		s.answer()
	}}

	summaryError   = badSummary("summary-error", staged.Failed, faultyAnswers)
	summarizerDown = badSummary("summarizer-down", staged.Failed, always)
	summaryEmpty   = badSummary("summary-empty", staged.Empty, faultyAnswers)
	summaryCut     = badSummary("summary-cut-off", staged.Cut, faultyAnswers)
	summaryLarge   = badSummary("summary-too-large", staged.Large, faultyAnswers)
	summaryTool    = badSummary("summary-calls-tool", staged.CallsTool, faultyAnswers)

	denseText     = &stage{name: "dense-text", write: func(s *script) { s.dense = true; fillOnce(s) }}
	usageZero     = badUsage("usage-zero", staged.ZeroUsage)
	usageCached   = badUsage("usage-cached", staged.MostlyCached)
	usageUncached = badUsage("usage-uncached", staged.NothingCached)
)

func badSummary(name string, fault staged.Fault, times int) *stage {
	return &stage{name: name, faults: staged.Faults{Fault: fault, Times: times, From: faultsFrom}, write: fillOnce}
}

func badUsage(name string, usage staged.Usage) *stage {
	return &stage{name: name, faults: staged.Faults{Usage: usage}, write: fillOnce}
}

// fillOnce outgrows the window in few calls. Near the end its steps are small and its runs short,
// so that a late trigger can still act in time, and so can one that is only checked between runs.
func fillOnce(s *script) {
	s.opening()
	s.ask()
	s.writes = true
	s.work(60, 12)
	for s.size < s.percent(105) {
		s.reply(s.percent(4))
		s.ask()
		s.round(s.percent(4), 1)
	}
	s.answer()
}

// setting is what the stages of one contender are sized by.
type setting struct {
	spec  simulator.Spec
	route *simulator.Route
	// prefix is the size of the system prompt and tools, and longestResult that of the longest tool result that is sent whole.
	prefix, longestResult int
	// isAgent is set for a real agent, whose prefix and standing messages are its own.
	isAgent bool
}

// smallerWindow is below any usual trigger, if that leaves room for the prefix, a summary, a usual tail and a reply.
func (s *setting) smallerWindow() int {
	const usualRoom, lowTrigger = 50_000, 150_000
	window := s.route.ConfiguredWindow
	return min(max(min(window*45/100, lowTrigger), s.prefix+min(usualRoom, window*40/100)), window*75/100)
}

// write returns a stage's session, and the route that it is played on.
func (s *setting) write(st *stage) (*script, simulator.Spec) {
	spec := s.spec
	if st.shrinks {
		spec = spec.WithWindow(s.smallerWindow())
		spec.ConfiguredWindow, spec.OutputReserve = s.route.ConfiguredWindow, &s.route.Reserve
	}
	spec.Summarizer.Faults = simulator.Faults{Staged: st.faults}

	written := script{setting: s, window: s.route.ConfiguredWindow, size: s.prefix, Session: session.Session{
		ID: st.name, Prefix: session.Message{Measure: s.route.MeasureOf(s.prefix), Size: s.prefix},
		Has: session.Evidence{Text: true, Tokens: true, Times: true}, Traits: session.Traits{UsageOptional: true},
	}}
	st.write(&written)
	return &written, spec
}

// script writes a session, message by message.
type script struct {
	session.Session
	*setting
	// size is that of all messages so far, with the prefix.
	window, size int
	// marked is the call, from 1, at which the stage's own case begins.
	marked int
	// writes puts the weight of a round in its reply. To mask old results then makes no room, so a summary is needed.
	writes bool
	// dense makes the text Chinese, of which a token has 2.75 bytes in place of 4.
	dense bool
}

// The sizes of a user's request and of a reply. Each reply has some reasoning, which agents must send back or drop by its rules.
const requestTokens, replyTokens = 200, 240

func (s *script) percent(n int) int { return s.window * n / 100 }

func (s *script) add(role estimator.Role, tokens int) *session.Message {
	measure := s.route.MeasureOf(tokens)
	measure.Role = role
	if s.dense {
		measure.Bytes = tokens * 11 / 4
		measure.NonASCII = measure.Bytes * 23 / 80 // a line of filler has room for 23 characters beside its marker
	}
	s.Messages = append(s.Messages, session.Message{Measure: measure, Size: tokens})
	s.size += tokens
	return &s.Messages[len(s.Messages)-1]
}

func (s *script) reply(tokens int) {
	const reasoning = replyTokens / 3
	at := time.Duration(len(s.Calls)) * callInterval
	s.Calls = append(s.Calls, session.Call{Messages: len(s.Messages), Replied: true, At: at, Model: s.spec.Model})
	m := s.add(estimator.Assistant, tokens-reasoning)
	m.Size, m.Reasoning = tokens, reasoning
	s.size += reasoning
}

func (s *script) mark()   { s.marked = len(s.Calls) + 1 }
func (s *script) ask()    { s.add(estimator.User, requestTokens) }
func (s *script) answer() { s.reply(replyTokens) }

// opening is a short first turn, so that there is an earlier request to fold or to lose.
func (s *script) opening() {
	s.ask()
	if !s.isAgent {
		s.add(estimator.System, requestTokens)
	}
	s.round(s.percent(2), 1)
	s.answer()
}

// round is a reply and the results of its tool calls, which are at least so many.
func (s *script) round(tokens, results int) {
	reply := replyTokens
	if s.writes {
		reply = tokens - tokens/16
	}
	s.reply(reply)
	tokens -= reply
	results = max(results, (tokens+s.longestResult-1)/s.longestResult)
	for range results {
		s.add(estimator.Tool, tokens/results)
	}
}

// work adds rounds of one size until the session has grown to another. They have one to three results,
// so that a cut by a count of messages can fall between a call and its result.
func (s *script) work(until, step int) {
	for s.size < s.percent(until) {
		s.round(s.percent(step), 1+len(s.Calls)%3)
	}
}
