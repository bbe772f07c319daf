package gate_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/transcript"
)

// TestGateTellsHarmFromNoise measures the gate itself, on random draws of real sessions. With -v it prints the figures of docs/ci.md.
func TestGateTellsHarmFromNoise(t *testing.T) {
	const draws, drawn, window = 30, 25, 128_000
	harmless := []string{"ratio=0.78", "ratio=0.79", "ratio=0.795", "ratio=0.805", "ratio=0.81", "ratio=0.82"}
	harmful := []string{"guard-compaction:ratio=0.4", "guard-compaction:summary=off", "reactive-only"}
	specs := []string{"guard-compaction:ratio=0.8"}
	for _, setting := range harmless {
		specs = append(specs, "guard-compaction:"+setting)
	}
	contenders, err := replay.Contenders(append(specs, harmful...)...)
	if err != nil {
		t.Fatal(err)
	}
	input, err := transcript.Read(t.Context(), []string{corpus.Traces(t, ".")}, transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	repositories := corpus.Repositories(t)
	heldOut := slices.DeleteFunc(input.Sessions, func(s *transcript.Session) bool {
		return corpus.Fold(repositories[filepath.Base(s.File)], 2) == 0 // the noise band was fitted to these
	})
	all, err := replay.Run(t.Context(), heldOut, replay.Options{Policies: contenders, Windows: []int{window}, ScoresOnly: true})
	if err != nil {
		t.Fatal(err)
	}

	baseline := filepath.Join(t.TempDir(), "baseline.json")
	random := rand.New(rand.NewPCG(1, 2))
	failed, failedOnTrade := make([]int, len(contenders)), make([]int, len(contenders))
	for range draws {
		sessions := random.Perm(len(all.Sessions))[:drawn]
		if _, err := gate.Update(baseline, part(all, 0, sessions), gate.Rules{}); err != nil {
			t.Fatal(err)
		}
		for i := 1; i < len(contenders); i++ {
			c, err := gate.Check(baseline, part(all, i, sessions), gate.Rules{})
			if err != nil {
				t.Fatal(err)
			}
			if !c.Passed {
				failed[i]++
			}
			if slices.ContainsFunc(c.Changes, failsOnTrade) {
				failedOnTrade[i]++
			}
		}
	}

	falseAlarms := 0
	for i := 1; i < len(contenders); i++ {
		t.Logf("%s fails in %d of %d draws, and on the trade in %d", contenders[i].Spec, failed[i], draws, failedOnTrade[i])
		if i <= len(harmless) {
			falseAlarms += failedOnTrade[i]
		} else if 100*failed[i] < 95*draws {
			t.Errorf("%s fails in under 95%% of the draws", contenders[i].Spec)
		}
	}
	if 100*falseAlarms > 5*draws*len(harmless) {
		t.Errorf("%d of %d harmless changes fail on the trade, which is over 5%%", falseAlarms, draws*len(harmless))
	}
}

func failsOnTrade(c gate.Change) bool {
	return c.Fails() && (c.Metric == "total_usd" || c.Metric == "lost_context")
}

// part is the result that one outcome would have given alone, on some of the sessions.
func part(all *replay.Result, outcome int, sessions []int) *replay.Result {
	r := &replay.Result{Routes: all.Routes, Results: []replay.Outcome{{Setup: all.Results[outcome].Setup}}}
	o := &r.Results[0]
	for _, s := range sessions {
		score := &all.Results[outcome].BySession[s]
		r.Sessions = append(r.Sessions, all.Sessions[s])
		o.BySession = append(o.BySession, *score)
		o.Add(&score.Metrics)
	}
	return r
}
