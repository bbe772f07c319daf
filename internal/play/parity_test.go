package play_test

import (
	"math"
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// isPlayable reports whether every call has a reply, and follows either one user message or tool results alone.
// An image or an empty message reaches an agent with the right weight, but as text of another length, which moves its estimates.
func isPlayable(s *transcript.Session) bool {
	if slices.ContainsFunc(s.Messages, func(m session.Message) bool { return m.Images > 0 || m.Bytes == 0 }) {
		return false
	}
	next := 0
	for i, call := range s.Calls {
		lead := s.Messages[next:call.Messages]
		isTurn := len(lead) == 1 && lead[0].Role == estimator.User
		isRound := i > 0 && len(lead) > 0 && !slices.ContainsFunc(lead, func(m session.Message) bool { return m.Role != estimator.Tool })
		if !call.Replied || !isTurn && !isRound {
			return false
		}
		next = call.Messages + 1
	}
	return true
}

// expectSameAsReplay plays sessions through a Go agent over the Messages API, and replays them through its policy.
func expectSameAsReplay(t *testing.T, sessions []*transcript.Session, route simulator.Spec, specs ...string) {
	t.Helper()
	for _, spec := range specs {
		policy, err := policies.Parse(spec)
		if err != nil {
			t.Fatal(err)
		}
		result, err := replay.Run(t.Context(), sessions, replay.Options{
			Policies: []replay.Contender{{Policy: policy}, bench.RealAgent("agent", goAgent{policy})},
			Routes:   []simulator.Spec{route}, ScoresOnly: true,
		})
		if err != nil {
			t.Fatal(err)
		}
		acted, widest := 0, 0.0
		for i, want := range result.Results[0].BySession {
			got := &result.Results[1].BySession[i]
			acted += want.Acted
			gap := math.Abs(got.CostUSD/want.CostUSD - 1)
			widest = max(widest, gap)
			if got.Served != want.Served || got.Overflows != want.Overflows || got.Compactions != want.Compactions || gap > 0.001 {
				t.Errorf("%s on %s: served %d, overflows %d, compactions %d and $%.4f; the replay has %d, %d, %d and $%.4f", spec, want.ID,
					got.Served, got.Overflows, got.Compactions, got.CostUSD, want.Served, want.Overflows, want.Compactions, want.CostUSD)
			}
			if got.ContextMisses != want.ContextMisses {
				t.Errorf("%s on %s: %d context misses; the replay has %d", spec, want.ID, got.ContextMisses, want.ContextMisses)
			}
		}
		t.Logf("%s: acted in %d of %d sessions; costs differ by %.2f%% at most", spec, acted, len(sessions), 100*widest)
		if acted == 0 {
			t.Errorf("%s: no session made it act", spec)
		}
	}
}

func TestAGoAgentMatchesItsReplay(t *testing.T) {
	sessions := []*transcript.Session{
		fixtures.Turns(60, 1000, 1000, 1000),
		fixtures.Generate(1, fixtures.Shape{Calls: 120, Parallel: 20, Pauses: 20}),
		fixtures.Generate(2, fixtures.Shape{Calls: 100, Model: "gpt-5.4", Reasoning: 300, Dense: 20}),
	}
	for _, model := range []string{"claude-sonnet-4-5", "gpt-5.4"} {
		expectSameAsReplay(t, sessions, simulator.Spec{Model: model, Window: 48_000},
			append(replay.DefaultPolicies(), "guard-compaction:summary=warm")...)
	}
}

func TestAGoAgentMatchesItsReplayOnRealSessions(t *testing.T) {
	input, err := transcript.Read(t.Context(), []string{corpus.Traces(t, "")}, transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	sessions := slices.DeleteFunc(input.Sessions, func(s *transcript.Session) bool { return !isPlayable(s) })
	if testing.Short() {
		sessions = sessions[:10]
	}
	expectSameAsReplay(t, sessions, simulator.Spec{Model: "claude-sonnet-4-5", Window: 64_000}, "reactive-only", "guard-compaction")
}
