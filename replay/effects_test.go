package replay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/validation"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// reads adds a call whose result is a file of 1,000 tokens: the same as in an earlier message, unless that is 0.
func (s *script) reads(earlier int) *script {
	s.call(100).results(1000).last().Kind = estimator.KindRead
	if earlier > 0 {
		s.last().SameFile = len(s.Messages) - 1 - earlier
	}
	return s
}

func effectsOf(t *testing.T, sessions []*transcript.Session) map[string]validation.Effect {
	t.Helper()
	v, err := replay.Validate(t.Context(), sessions)
	if err != nil {
		t.Fatal(err)
	}
	effects := map[string]validation.Effect{}
	for _, e := range v.Effects {
		effects[fmt.Sprint(e.Key, " ", e.Within)] = e
	}
	return effects
}

func TestValidateMeasuresRecordedCompactions(t *testing.T) {
	// Messages 2, 4 and 6 are files. After 60 calls the agent compacts for 50 seconds, and reads those three again.
	s := prefix(100_000).user(1000)
	s.times(60, func() { s.reads(0) }).pause(50 * time.Second)
	s.Compactions = []session.Compaction{{Call: 60, SummaryTokens: 1234}}
	s.reads(2).reads(4).reads(6)
	s.reads(len(s.Messages) - 3) // the second again: also a file from before the compaction
	s.times(16, func() { s.reads(0) })

	effects := effectsOf(t, s.sessions())
	expect(t, "effects, as 40 calls do not follow", len(effects), 4)
	expect(t, "size", effects["summary_tokens 0"].Measured, 1234)
	expect(t, "seconds", effects["summary_seconds 0"].Measured, 50)
	expect(t, "calls", effects["reread_calls 20"], validation.Effect{Key: "reread_calls", Within: 20, Compactions: 1, Measured: 4, Default: 1.76})
	expect(t, "tokens", effects["reread_tokens 20"], validation.Effect{Key: "reread_tokens", Within: 20, Compactions: 1, Measured: 4000, Default: 7900})
}

func TestAnAgentThatAlwaysReadsAgainShowsNoExcess(t *testing.T) {
	s := prefix(100_000).user(1000).reads(0)
	s.times(99, func() { s.reads(len(s.Messages) - 1) })
	s.Compactions = []session.Compaction{{Call: 60, Manual: true}}
	effects := effectsOf(t, s.sessions())
	expect(t, "compactions", effects["reread_calls 40"].Compactions, 1)
	expect(t, "calls", effects["reread_calls 40"].Measured, 0)
	expect(t, "compactions with a time", effects["summary_seconds 0"].Compactions, 0)
}
