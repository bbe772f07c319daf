package policies_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

// Call k has a prompt of about 10,000 k. The summary starts at call 4, and the trigger is reached at call 6.
const backgroundSpec = "guard-compaction:at=55k,background=20k,keep=12k"

// slowAgent has a summarizer that takes some time on the test's clock. It counts the requests that were started and cancelled.
type slowAgent struct {
	*textAgent
	started, cancelled chan bool
}

func newSlowAgent(spec string, window int, takes time.Duration) slowAgent {
	a := slowAgent{newTextAgent(spec, window), make(chan bool, 20), make(chan bool, 20)}
	a.Summarize = func(ctx context.Context, _ []textMessage, request policies.SummaryRequest) (string, policies.Usage, error) {
		a.started <- true
		select {
		case <-time.After(takes):
			return padded("<S1>", 4*request.Tokens), policies.Usage{Output: request.Tokens}, nil
		case <-ctx.Done():
			a.cancelled <- true
			return "", policies.Usage{}, ctx.Err()
		}
	}
	return a
}

// within makes a call with a time limit, and returns how long it took.
func (a slowAgent) within(t *testing.T, limit time.Duration) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	start := time.Now()
	reply, err := a.Call(ctx, a.history, start)
	if err == nil {
		a.history = append(a.history, reply)
	}
	return time.Since(start), err
}

// converse makes calls half a minute apart, and returns the time that they took.
func (a slowAgent) converse(t *testing.T, calls int) (waited time.Duration) {
	for range calls {
		a.history = append(a.history, a.message(estimator.User, 10_000-replyTokens))
		took, err := a.within(t, time.Hour)
		check(t, "error", err, nil)
		waited += took
		time.Sleep(30 * time.Second)
	}
	return waited
}

func TestABackgroundSummaryIsSwappedInAtTheTrigger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newSlowAgent(backgroundSpec, 100_000, 80*time.Second)
		check(t, "waited before the trigger", a.converse(t, 5), 0)
		check(t, "prompt", a.lastSent(), "0 1 2 3 4 5 6 7 8")
		check(t, "waited at the trigger", a.converse(t, 1), (80-2*30)*time.Second)
		check(t, "prompt", a.lastSent(), "S1 6 7 8 9 10")
		check(t, "requests", len(a.started), 1)
	})
}

func TestAnEditOrCloseCancelsABackgroundSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newSlowAgent(backgroundSpec, 100_000, 80*time.Second)
		a.converse(t, 4)
		a.retype(0)
		a.converse(t, 1)
		check(t, "started", len(a.started), 2)
		check(t, "cancelled by the edit", len(a.cancelled), 1)
		a.Close()
		synctest.Wait()
		check(t, "cancelled in all", len(a.cancelled), 2)
	})
}

func TestARestartKeepsAFinishedBackgroundSummaryAndRepeatsNoOther(t *testing.T) {
	for takes, requests := range map[time.Duration]int{10 * time.Second: 1, 80 * time.Second: 2} {
		synctest.Test(t, func(t *testing.T) {
			a := newSlowAgent(backgroundSpec, 100_000, takes)
			for range 6 {
				a.converse(t, 1)
				summarize := a.Summarize
				a.Close()
				a.restart(t)
				a.Summarize = summarize
			}
			check(t, "compactions", a.count(policies.Compacted), 1)
			check(t, "requests", len(a.started), requests)
		})
	}
}

// A request reads five messages, so the history fits once two have finished. The caller never waits that long.
func TestSummariesOutlastTheCallersDeadline(t *testing.T) {
	for concurrent, limit := range map[bool]time.Duration{true: 50 * time.Second, false: 100 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			a := newSlowAgent("guard-compaction", 60_000, 80*time.Second)
			a.Concurrent = concurrent
			a.write("uauauauauauau", 10_000)
			calls := 0
			for err := context.DeadlineExceeded; errors.Is(err, context.DeadlineExceeded) && calls < 10; calls++ {
				_, err = a.within(t, limit)
			}
			check(t, "calls", calls, map[bool]int{true: 4, false: 3}[concurrent])
			check(t, "finished requests", len(a.started)-len(a.cancelled), 2)
			check(t, "prompt", a.lastSent(), "S1 10 11 12")
		})
	}
}

func TestARequestThatFitsDoesNotWaitTwiceForASummaryThatNeverComes(t *testing.T) {
	for _, concurrent := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			a := newSlowAgent("guard-compaction", 60_000, 24*time.Hour)
			defer a.Close()
			a.Concurrent = concurrent
			a.write("uauau", 10_000)
			_, err := a.within(t, time.Minute)
			check(t, "first error", err, context.DeadlineExceeded)
			_, err = a.within(t, time.Minute)
			check(t, "second error", err, nil)
		})
	}
}

// A host that was written before background existed may have a Summarize that is not safe to call beside Send.
func TestAdaptiveUsesTheBackgroundOnlyWhereTheHostAllowsIt(t *testing.T) {
	for _, concurrent := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			a := newSlowAgent("adaptive:keep_users=0,context=1000M", 100_000, 20*time.Second)
			defer a.Close()
			a.Concurrent = concurrent
			waited := a.converse(t, 10)
			check(t, "summaries", len(a.started), 1)
			check(t, "waited", waited, map[bool]time.Duration{false: 20 * time.Second}[concurrent])
		})
	}
}
