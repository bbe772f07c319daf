package tune

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func prepare(t *testing.T, sessions []*session.Session) *bench.Prepared {
	t.Helper()
	prepared, err := bench.Prepare(t.Context(), sessions)
	if err != nil {
		t.Fatal(err)
	}
	return prepared
}

func benchOf(t *testing.T, sessions []*session.Session, route simulator.Spec) *bench.Bench {
	t.Helper()
	b, err := prepare(t, sessions).On(t.Context(), route)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestASessionIsSkippedOnlyWhereItsReplayWouldScoreTheSame(t *testing.T) {
	var sessions []*session.Session
	for n := range 8 {
		sessions = append(sessions, fixtures.Generate(uint64(n+1), fixtures.Shape{Calls: 10 + 16*n, ResultBytes: 3000, Pauses: 10}))
	}
	b := benchOf(t, sessions, simulator.Spec{Window: 200_000})
	for _, sweep := range []string{
		"claude-code:at=30k|150k claude-code:at=30k|150k,idle=0",
		"guard-compaction:ratio=0.1..0.9/0.2,keep=5000|60000", "guard-compaction:at=30k|90k,idle=20000,keep=5000|60000",
		"claude-code:at=30k..150k/30k", "codex:at=30k..150k/30k", "pi:buffer=20k..180k/40k,keep=5000|60000",
		"opencode:at=30k..150k/30k", "opencode-2:at=30k..150k/30k", "gemini-cli:ratio=0.1..0.7/0.1", "jan:ratio=0.1..0.9/0.2",
		"pi:at=30k|150k pi:at=30k|150k,keep_warm=off", "pi:at=30k|150k,warm_saving=0 pi:at=30k|150k,warm_saving=0,keep_warm=off",
	} {
		contenders, err := replay.Contenders(strings.Fields(sweep)...)
		if err != nil {
			t.Fatal(err)
		}
		skipped := 0
		for range 2 {
			slices.Reverse(contenders)
			for i := range b.Sessions {
				p := newPlayer(b, i)
				for _, c := range contenders {
					s, err := new(presets).of(c.Spec, nil)
					if err != nil {
						t.Fatal(err)
					}
					scores, _ := p.play(t.Context(), true, s)
					got := scores[0]
					want, err := b.Play(t.Context(), &c, i, nil)
					if err != nil || got.Metrics != want.Metrics {
						t.Fatalf("%s on session %d: got %+v, want %+v: %v", c.Spec, i, got, want, err)
					}
					if got.Trigger == 0 {
						skipped++
					}
				}
			}
		}
		if skipped == 0 {
			t.Errorf("%s: no replay was skipped", sweep)
		}
	}
}

func TestASummaryAfterTheLastCallIsNotTakenForNoUpkeep(t *testing.T) {
	// The last prompt has 240,000 tokens, so Claude Code summarizes it in the pause that never ends. No later call sees that.
	s := fixtures.Turns(120, 1000, 1000, 1000)
	p := newPlayer(benchOf(t, []*session.Session{s}, simulator.Spec{Model: "claude-opus-4-7"}), 0)
	for idle, want := range []int{0, 1} {
		base, _ := new(presets).of("claude-code:cache_ttl=1h", nil)
		other, _ := new(presets).of(base.Spec, settings{"idle": strconv.Itoa(200_000 * idle)})
		if scores, err := p.play(t.Context(), true, base, other); err != nil || scores[1].SummarizerCalls != want {
			t.Errorf("%s: %d summaries, want %d: %v", other.Spec, scores[1].SummarizerCalls, want, err)
		}
	}
}
