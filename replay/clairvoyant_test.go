package replay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
)

// fileReads is a synthetic run on claude-sonnet-4-5 whose calls each add a reply of 100 tokens and a result of 10,000.
func fileReads(calls int) *transcript.Session {
	s := fixtures.Turns(calls, 2000, 10_000, 100)
	s.Has.Needs = true
	s.Has.Cache = false // or its recorded hits would outlast any pause
	for i := 2; i < len(s.Messages); i += 2 {
		s.Messages[i].Role = estimator.Tool
	}
	return s
}

func outcomesOf(t *testing.T, sessions []*transcript.Session, specs ...string) []replay.Outcome {
	t.Helper()
	contenders, err := replay.Contenders(specs...)
	if err != nil {
		t.Fatal(err)
	}
	result, err := replay.Run(t.Context(), sessions, replay.Options{Policies: contenders, ScoresOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	return result.Results
}

// Holding 10,000 tokens for 89 more calls costs $0.27 at $0.30 a million. Reading them again costs less than $0.10.
func TestClairvoyantKeepsWhatIsWorthItsPrice(t *testing.T) {
	s := fileReads(100)
	s.Calls[99].Needs = [][]int32{{2}}
	got := outcomesOf(t, []*transcript.Session{s}, "clairvoyant:loss_usd=0.5", "clairvoyant:loss_usd=0.1")
	if kept, lost := got[0], got[1]; kept.ContextMisses != 0 || lost.ContextMisses != 1 || kept.Served != 100 || kept.Overflows != 0 {
		t.Errorf("%d and %d misses, want 0 and 1; %d served, %d overflows", kept.ContextMisses, lost.ContextMisses, kept.Served, kept.Overflows)
	}
}

func TestClairvoyantKeepsTheSmallerOfTwoHolders(t *testing.T) {
	withReply, alone := fileReads(100), fileReads(100)
	withReply.Calls[99].Needs = [][]int32{{1, 2}}
	alone.Calls[99].Needs = [][]int32{{2}}
	small := outcomesOf(t, []*transcript.Session{withReply}, replay.Clairvoyant)[0]
	large := outcomesOf(t, []*transcript.Session{alone}, replay.Clairvoyant)[0]
	if small.ContextMisses != 0 || large.CostUSD-small.CostUSD < 0.25 {
		t.Errorf("%d misses for $%.2f, against $%.2f with the result held", small.ContextMisses, small.CostUSD, large.CostUSD)
	}
}

// A renewal costs 0.1 of the input price, and an expiry 1.15. An hour's lifetime would add 0.75 to every write.
func TestClairvoyantRenewsTheCacheOnlyWhereThatPays(t *testing.T) {
	for pause, want := range map[time.Duration]int{4 * time.Minute: 0, 7 * time.Minute: 1, 12 * time.Minute: 2, 3 * time.Hour: 0} {
		s := fileReads(6)
		for i := 3; i < len(s.Calls); i++ {
			s.Calls[i].At += pause
			s.Calls[i].Needs = [][]int32{{0}, {2}, {4}}
		}
		if got := outcomesOf(t, []*transcript.Session{s}, replay.Clairvoyant)[0]; got.UpkeepCalls != want {
			t.Errorf("a pause of %s: %d renewals, want %d", pause, got.UpkeepCalls, want)
		}
	}
}

func TestNoPresetPassesClairvoyant(t *testing.T) {
	got := outcomesOf(t, fixtures.Builtin(), replay.Clairvoyant, "all")
	best := got[0]
	for _, other := range got[1:] {
		if other.Served >= best.Served && other.TotalUSD < best.TotalUSD {
			t.Errorf("%s serves as many calls for $%.2f, against $%.2f", other.Policy, other.TotalUSD, best.TotalUSD)
		}
	}
	if best.Kind != replay.Reference || best.TotalUSD < best.FloorUSD {
		t.Errorf("it is a %q at $%.2f, and the floor is $%.2f", best.Kind, best.TotalUSD, best.FloorUSD)
	}
}

func TestClairvoyantRefusesOtherSettings(t *testing.T) {
	for spec, want := range map[string]string{"clairvoyant:ratio=0.5": "no key ratio", "clairvoyant:loss_usd=-1": "loss_usd", "clairvoyant:loss_usd=x": "loss_usd"} {
		if _, err := replay.Contenders(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", spec, err)
		}
	}
}
