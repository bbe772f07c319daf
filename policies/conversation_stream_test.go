package policies_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

// event is one of a synthetic stream, which goes: start, text, end.
type event struct {
	name  string
	usage policies.Usage
}

// streamer streams the agent's replies. A rejection comes in place of the event that failsAt names. open counts unfinished streams.
func (a *textAgent) streamer(failsAt string, open *int) policies.Streamer[textMessage, event] {
	return policies.Streamer[textMessage, event]{
		Open: func(ctx context.Context, messages []textMessage) iter.Seq2[event, error] {
			return func(yield func(event, error) bool) {
				*open++
				defer func() { *open-- }()
				_, usage, err := a.send(ctx, messages)
				for _, e := range []event{{name: "start"}, {name: "text"}, {"end", usage}} {
					if err != nil && e.name == failsAt {
						yield(event{}, err)
						return
					}
					if !yield(e, nil) {
						return
					}
				}
			}
		},
		Usage:    func(e event, usage *policies.Usage) { *usage = e.usage },
		Preamble: func(e event) bool { return e.name == "start" },
	}
}

// stream makes a streamed call, and reads up to some events of it.
func (a *textAgent) stream(t *testing.T, failsAt string, most int) (names []string, last error) {
	open := 0
	for e, err := range a.streamer(failsAt, &open).Call(t.Context(), a.Conversation, a.history, a.now) {
		names, last = append(names, e.name), err
		if len(names) == most {
			break
		}
	}
	check(t, "streams left open", open, 0)
	return names, last
}

// overflowing is told a window that is too large, and its next request is over the true one.
func overflowing(t *testing.T) *textAgent {
	a := newTextAgent("guard-compaction", 100_000)
	a.Route.Window = 1_000_000
	a.turns(t, 10, 10_000)
	a.history = append(a.history, a.message(estimator.User, 1000))
	return a
}

func TestAStreamIsRetriedUntilItsFirstContent(t *testing.T) {
	for _, failsAt := range []string{"start", "text"} {
		a := overflowing(t)
		names, err := a.stream(t, failsAt, -1)
		check(t, "events, error and overflows", fmt.Sprint(names, err, a.overflows), "[start text end] <nil> 1")
	}
}

func TestAnOverflowAfterContentTeachesTheNextCall(t *testing.T) {
	a := overflowing(t)
	names, err := a.stream(t, "end", -1)
	check(t, "events, and whether the last is an error", fmt.Sprintf("%q %t", names, err != nil), `["start" "text" ""] true`)
	names, err = a.stream(t, "end", -1)
	check(t, "next events, error and overflows", fmt.Sprint(names, err, a.overflows), "[start text end] <nil> 1")
}

func TestUsageIsTakenFromTheEndOfAStream(t *testing.T) {
	for most, want := range map[int]int{3: 1, 2: 0} { // a stream that is broken off teaches nothing
		a := newTextAgent("guard-compaction:keep=1", 100_000)
		a.onSend = func(usage policies.Usage) (policies.Usage, error) { // the text is twice as dense as it looks
			usage.Prompt *= 2
			return usage, nil
		}
		a.history = append(a.history, a.message(estimator.User, 39_000))
		_, err := a.stream(t, "", most)
		a.history = append(a.history, a.message(estimator.Assistant, replyTokens))
		check(t, "error", errors.Join(err, a.say(t, 2000)), nil)
		check(t, "compactions", a.count(policies.Compacted), want)
	}
}

func TestAStopEndsAStreamBeforeItOpens(t *testing.T) {
	a := newTextAgent("guard-compaction", 8000)
	a.history = append(a.history, a.message(estimator.User, 9000))
	names, err := a.stream(t, "", -1)
	check(t, "yields, requests and whether it stopped", fmt.Sprint(len(names), len(a.sent), errors.Is(err, policies.ErrContextLimit)), "1 0 true")
}
