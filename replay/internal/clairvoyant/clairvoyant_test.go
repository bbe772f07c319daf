package clairvoyant

import (
	"slices"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// fileReads is a synthetic run on claude-sonnet-4-5 whose calls each add a reply of 100 tokens and a result of 10,000.
// Message 2i is the result that call i is the first to send.
func fileReads(calls int) *session.Session {
	s := fixtures.Turns(calls, 2000, 10_000, 100)
	s.Has.Needs = true
	s.Has.Cache = false // or its recorded hits would outlast any pause
	for i := 2; i < len(s.Messages); i += 2 {
		s.Messages[i].Role = estimator.Tool
	}
	return s
}

func futureOf(t *testing.T, s *session.Session, window int) *future {
	t.Helper()
	onRoute, err := routed.New(s, simulator.Spec{Window: window})
	if err != nil {
		t.Fatal(err)
	}
	return newFuture(onRoute, false)
}

// Holding 10,000 tokens for 89 more calls costs $0.27 at $0.30 a million. Reading them again costs less than $0.10.
func TestAMessageIsHeldWhileThatCostsLessThanLosingIt(t *testing.T) {
	s := fileReads(100)
	s.Calls[99].Needs = [][]int32{{2}}
	f := futureOf(t, s, 200_000)
	for lossUSD, want := range map[float64]int{0.5: 99, 0.1: 10} {
		if until := f.keepUntil(lossUSD); until[2] != want || until[4] != 11 {
			t.Errorf("at $%v, the needed result is held until call %d, want %d, and the next until %d, want 11", lossUSD, until[2], want, until[4])
		}
	}
}

func TestTheSmallerOfTwoHoldersIsKept(t *testing.T) {
	s := fileReads(100)
	s.Calls[99].Needs = [][]int32{{1, 2}}
	if until := futureOf(t, s, 200_000).keepUntil(0.5); until[1] != 99 || until[2] != 10 {
		t.Errorf("the reply is held until call %d, and the result until %d", until[1], until[2])
	}
}

func TestTheOldTextOfAnEditIsHeldAtAnyPrice(t *testing.T) {
	s := fileReads(100)
	s.Calls[80].Edits = [][]int32{{2, 4}}
	if until := futureOf(t, s, 200_000).keepUntil(0); until[2] != 10 || until[4] != 80 {
		t.Errorf("its holders are held until calls %d and %d, want 10 and 80", until[2], until[4])
	}
}

// A quarter of the window holds 50 replies of 100 tokens.
func TestTheUsersWordsStayAndSoDoesRecentProse(t *testing.T) {
	if m := futureOf(t, fileReads(100), 20_000).messages; m[0].stays != 99 || m[1].stays != 51 || m[2].stays != 0 {
		t.Errorf("the request, the first reply and its result stay until calls %d, %d and %d, want 99, 51 and 0", m[0].stays, m[1].stays, m[2].stays)
	}
}

// The cache lasts 5 minutes, and is renewed every 4.5.
func TestRenewalsSpanAPause(t *testing.T) {
	for pause, want := range map[time.Duration]int{4 * time.Minute: 0, 7 * time.Minute: 1, 12 * time.Minute: 2} {
		s := fileReads(3)
		s.Calls[2].At = s.Calls[1].At + pause
		if got := futureOf(t, s, 200_000).calls[2]; got.renewals != want || got.cold {
			t.Errorf("a pause of %s: %+v, want %d renewals", pause, got, want)
		}
	}
}

func TestTheScheduleRewritesOnlyWhatIsNoLongerHeld(t *testing.T) {
	f := futureOf(t, fileReads(15), 200_000)
	rewrites := func(s step) bool { return s.action != none }
	forEver := slices.Repeat([]int{len(f.calls) - 1}, len(f.messages))
	if steps := f.schedule(forEver, 1); slices.ContainsFunc(steps, rewrites) {
		t.Errorf("everything is held, and the steps are %v", steps)
	}
	// The whole history is 400,000 tokens. Ten results must stay, and no more than 13 fit in this window.
	f = futureOf(t, fileReads(40), 145_000)
	for run := range slices.Chunk(f.schedule(f.keepUntil(0.5), 1)[10:], 5) {
		if !slices.ContainsFunc(run, rewrites) {
			t.Errorf("five calls in a row remove nothing: %v", run)
		}
	}
}
