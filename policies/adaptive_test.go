package policies_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// toolRun is a synthetic run on claude-sonnet-4-5, where a million tokens cost $0.30 to read and $3.75 to write.
// After the task, each call adds a reply of 100 tokens and a result of 2,000. Call k, from 1, ends with message 2k - 2.
func toolRun(calls int, kind estimator.Kind) *transcript.Session {
	s := fixtures.Turns(calls, 1000, 2000, 100)
	s.Has.Cache = false // or its recorded hits would outlast any pause
	for i := 1; i < len(s.Messages); i++ {
		if m := &s.Messages[i]; m.Role == estimator.User {
			m.Role, m.Kind = estimator.Tool, kind
		} else {
			m.ArgumentBytes = m.Bytes
		}
	}
	return s
}

func pauseBefore(s *transcript.Session, call int, pause time.Duration) *transcript.Session {
	for i := call - 1; i < len(s.Calls); i++ {
		s.Calls[i].At += pause
	}
	return s
}

func stepsOf(t *testing.T, spec string, s *transcript.Session, route simulator.Spec) []replay.Step {
	t.Helper()
	contenders, err := replay.Contenders(spec)
	if err != nil {
		t.Fatal(err)
	}
	explained, err := replay.Explain(t.Context(), []*transcript.Session{s}, replay.Options{Policies: contenders, Routes: []simulator.Spec{route}})
	if err != nil {
		t.Fatal(err)
	}
	return explained[0].Steps
}

func firstRewrite(steps []replay.Step) int {
	return 1 + slices.IndexFunc(steps, func(s replay.Step) bool { return s.Compactions > 0 })
}

// With context=1 nothing is worth keeping. Before call k, the tail is 5 rounds, and each of the k - 6 older results frees 1,968
// tokens. That saves (k - 6) x 1,968 x read, over 1 / (2 / (k - 1) + 0.01) calls. It costs (10,400 + (k - 6) x 132) x (write - read).
// The first passes the second at call 16, or at call 32 if writes cost $15. History is weighed each time that it has grown by an eighth.
func TestAdaptiveRewritesOnceThatPays(t *testing.T) {
	for name, c := range map[string]struct {
		write    float64
		pause    time.Duration
		from, to int
	}{
		"at the usual prices":              {write: 3.75, from: 16, to: 18},
		"later where writes are dear":      {write: 15, from: 32, to: 36},
		"at once on a cold cache":          {write: 3.75, pause: 2 * time.Hour, from: 10, to: 10},
		"not at a pause that is kept warm": {write: 3.75, pause: 12 * time.Minute, from: 16, to: 18},
	} {
		s := pauseBefore(toolRun(60, estimator.KindShell), 10, c.pause)
		steps := stepsOf(t, "adaptive:context=1,cache_ttl=5m", s, simulator.Spec{Prices: simulator.PriceSpec{CacheWrite: &c.write}})
		if first := firstRewrite(steps); first < c.from || first > c.to {
			t.Errorf("%s: the first rewrite is at call %d, want %d to %d", name, first, c.from, c.to)
		} else if steps[first-1].SummarizerCalls > 0 {
			t.Errorf("%s: it bought a summary, where masks free nearly as much", name)
		}
	}
}

// At the pause, a result of 8,000 bytes is judged at an age of about 50 calls, and costs $0.00076 a call. A file is then needed
// 0.003 times a call, and shell output 0.0007 times. At $0.60 a need, only the file earns its place.
func TestAdaptiveKeepsAFileLongerThanShellOutput(t *testing.T) {
	const file, output = 2, 4
	s := pauseBefore(toolRun(34, estimator.KindShell), 30, 2*time.Hour)
	s.Messages[file].Kind = estimator.KindRead
	s.Calls[31].Needs = [][]int32{{file}}
	s.Calls[32].Needs = [][]int32{{output}}
	s.Has.Needs = true
	steps := stepsOf(t, "adaptive", s, simulator.Spec{})
	if steps[31].ContextMiss || !steps[32].ContextMiss {
		t.Errorf("the file was missed: %t, and the shell output: %t", steps[31].ContextMiss, steps[32].ContextMiss)
	}
}

func TestAdaptiveKeepsTheUsersWordsAndTheRecentCalls(t *testing.T) {
	s := toolRun(400, estimator.KindShell)
	s.Has.Needs = true
	for i := 5; i < len(s.Calls); i++ {
		s.Calls[i].Needs = [][]int32{{0}, {int32(s.Calls[i-4].Messages - 1)}}
	}
	summaries := 0
	for _, step := range stepsOf(t, "adaptive:context=1", s, simulator.Spec{}) {
		summaries += step.SummarizerCalls
		if step.ContextMiss {
			t.Fatalf("call %d lacks the task, or the result of four calls ago", step.Call)
		}
	}
	if summaries == 0 {
		t.Error("nothing was folded")
	}
}

// Under the trigger there is room for 39,000 tokens of history. Call 19 is the first to have more. A summary comes on top of retain's share.
func TestAdaptiveKeepsWhatSuitsALowerTrigger(t *testing.T) {
	steps := stepsOf(t, "adaptive:context=100M,at=40k,retain=0.25", toolRun(30, estimator.KindRead), simulator.Spec{})
	first := steps[firstRewrite(steps)-1]
	if first.Call != 19 || first.Sent > 1000+39_000/4+3550 {
		t.Errorf("call %d was cut to %d tokens", first.Call, first.Sent)
	}
}

func TestAdaptiveStaysUnderAPriceTier(t *testing.T) {
	route := simulator.Spec{Prices: simulator.PriceSpec{TierAbove: new(64_000), TierInput: new(2.0)}}
	for spec, under := range map[string]bool{"adaptive:context=60k": true, "adaptive:context=500k": false} {
		steps := stepsOf(t, spec, toolRun(60, estimator.KindRead), route)
		if got := !slices.ContainsFunc(steps, func(s replay.Step) bool { return s.Sent > 64_000 }); got != under {
			t.Errorf("%s stays under the tier: %t", spec, got)
		}
	}
}

func TestAdaptiveIsNoDearerThanGuardCompactionWithoutUsage(t *testing.T) {
	s := fixtures.Turns(300, 5000, 1000, 1000)
	for i := range s.Calls {
		s.Calls[i].Usage = session.Usage{}
	}
	contenders, err := replay.Contenders("guard-compaction", "adaptive:background=0") // both wait for their summaries
	if err != nil {
		t.Fatal(err)
	}
	result, err := replay.Run(t.Context(), []*transcript.Session{s}, replay.Options{Policies: contenders, Windows: []int{64_000, 200_000}})
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(result.Results, 2) {
		if guard, adaptive := pair[0], pair[1]; adaptive.TotalUSD > guard.TotalUSD || adaptive.Thrashes > 0 {
			t.Errorf("%s: $%.2f against $%.2f, with %d thrashes", guard.Route, adaptive.TotalUSD, guard.TotalUSD, adaptive.Thrashes)
		}
	}
}

// With 60,000 tokens of history, a pause of 25 minutes before every other call costs $0.20 each time under the short lifetime.
// The long one costs $0.005 more for each call, and $0.14 once.
func TestTheAutomaticLifetimeFollowsThePauses(t *testing.T) {
	for pause, wantLong := range map[time.Duration]bool{25 * time.Minute: true, 3 * time.Hour: false, 0: false} {
		s := toolRun(60, estimator.KindRead)
		for call := 2; call <= 60; call += 2 {
			pauseBefore(s, call, pause)
		}
		cost := func(lifetime string) float64 {
			steps := stepsOf(t, "none:cache_ttl="+lifetime, s, simulator.Spec{})
			return steps[58].CostUSD + steps[59].CostUSD
		}
		if auto, short, long := cost("auto"), cost("5m"), cost("1h"); auto != min(short, long) || long < short != wantLong {
			t.Errorf("pauses of %s: the last two calls cost $%.4f, against $%.4f for 5 minutes and $%.4f for an hour", pause, auto, short, long)
		}
	}
}

func TestAdaptiveOutlivesAReplyThatFillsTheWindow(t *testing.T) {
	// The second reply and its tool result are a round of 15,500 tokens, which no clipping fits in 16,000 - 2,000.
	s := fixtures.Turns(4, 1000, 500, 500)
	s.Messages[3].Size, s.Messages[3].Bytes, s.Messages[4].Role = 15_000, 60_000, estimator.Tool
	contenders, err := replay.Contenders("guard-compaction", "adaptive")
	if err != nil {
		t.Fatal(err)
	}
	result, err := replay.Run(t.Context(), []*transcript.Session{s}, replay.Options{Policies: contenders, Windows: []int{16_000}})
	if err != nil {
		t.Fatal(err)
	}
	if guard, adaptive := result.Results[0], result.Results[1]; guard.Served != 2 || adaptive.Served != 4 || adaptive.Overflows != 0 {
		t.Errorf("guard-compaction served %d, and adaptive %d with %d overflows", guard.Served, adaptive.Served, adaptive.Overflows)
	}
}
