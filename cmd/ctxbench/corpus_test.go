package main

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/internal/validation"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
)

func onCorpus(t *testing.T, verb, flags string) []string {
	t.Helper()
	return slices.Concat([]string{verb}, corpus.Agents(t), strings.Fields(flags))
}

func TestPreflightServesEveryCallOfTheCorpus(t *testing.T) {
	args := onCorpus(t, "run", "--window 128000 --policy ratio-preflight --policy guard-compaction")
	for _, o := range decode[replay.Result](t, args...).Results {
		if o.Served != o.Calls || o.Compactions == 0 {
			t.Errorf("%s served %d of %d calls, with %d compactions", o.Policy, o.Served, o.Calls, o.Compactions)
		}
	}
}

func TestReplayWithNoLimitGivesTheRecordedPrompts(t *testing.T) {
	input, err := transcript.Read(t.Context(), []string{corpus.Path(t, "")}, transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	none, err := replay.Contenders("none")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range input.Sessions {
		if !s.Has.Usage || len(s.Calls) == 0 {
			continue
		}
		explained, err := replay.Explain(t.Context(), []*transcript.Session{s}, replay.Options{Policies: none, Windows: []int{1e9}})
		if err != nil {
			t.Fatal(err)
		}
		steps, recorded := explained[0].Steps, len(s.Calls)
		for _, c := range slices.Backward(s.Compactions) {
			if recorded = c.Call; c.Call > 0 && c.Call < len(steps) && steps[c.Call].Sent < steps[c.Call-1].Sent {
				t.Errorf("%s: the undone prompt falls at call %d", s.File, c.Call+1)
			}
		}
		for i, call := range s.Calls[:recorded] {
			if call.Usage.Prompt > 0 && steps[i].Sent != call.Usage.Prompt {
				t.Fatalf("%s: call %d sends %d tokens, and recorded %d", s.File, i+1, steps[i].Sent, call.Usage.Prompt)
			}
		}
		if misses := explained[0].Score.ContextMisses; misses != 0 {
			t.Errorf("%s: %d context misses with nothing removed", s.File, misses)
		}
	}
}

func TestTracesGiveTheSameResultsAsTheirLogs(t *testing.T) {
	logs, traces := corpus.Path(t, ""), t.TempDir()
	succeed(t, "trace", logs, "--out", traces)
	flags := strings.Fields("--window 64k --policy all --policy guard-compaction:estimator=tiktoken")
	fromLogs := decode[scores](t, append([]string{"run", logs}, flags...)...)
	if diff := cmp.Diff(fromLogs, decode[scores](t, append([]string{"run", traces}, flags...)...)); diff != "" {
		t.Error(diff)
	}
	a, b := decode[replay.Validation](t, "validate", logs), decode[replay.Validation](t, "validate", traces)
	if diff := cmp.Diff(a.Total, b.Total) + cmp.Diff(a.Estimators, b.Estimators); diff != "" {
		t.Error(diff)
	}
}

func TestTheSimulatorReproducesTheCorpus(t *testing.T) {
	v := decode[replay.Validation](t, onCorpus(t, "validate", "")...)
	// OpenAI's cache fades while idle, so whether it hits after a pause cannot be predicted. One log has many such pauses.
	for family, least := range map[string]float64{"claude": 0.97, "gpt": 0.92} {
		fit := v.Families[slices.IndexFunc(v.Families, func(f validation.FamilyFit) bool { return f.Family == family })]
		if *fit.CacheMatch < least || math.Abs(*fit.CostError) > 0.02 {
			t.Errorf("%s: cache_match %v, cost_error %v", family, *fit.CacheMatch, *fit.CostError)
		}
	}
	for _, s := range v.Sessions {
		if s.Calls >= 100 && math.Abs(*s.CostError) > 0.05 {
			t.Errorf("%s: cost_error %v", s.File, *s.CostError)
		}
	}
	p95 := map[string]int{}
	for _, e := range v.Estimators {
		p95[e.Estimator] = e.P95
	}
	if p95["calibrated"] == 0 || p95["calibrated"]*10 > p95["anchored"]*6 {
		t.Errorf("95th-percentile errors: %v", p95)
	}
}

func TestAdaptiveCompletesEverySessionThatCanFit(t *testing.T) {
	input, err := transcript.Read(t.Context(), corpus.Agents(t), transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	floor := map[string]int{} // the prefix, a summary, the largest round and the reserve
	for _, s := range input.Sessions {
		from := 0
		for _, call := range s.Calls {
			round := 0
			for _, m := range s.Messages[from:call.Messages] {
				if m.Role.String() == "assistant" {
					round = 0
				}
				round += m.Size
			}
			floor[s.ID], from = max(floor[s.ID], s.Prefix.Size+3000+round+8192), call.Messages
		}
	}
	result := decode[replay.Result](t, onCorpus(t, "run", "--policy adaptive --window 64k,128k,200k")...)
	for i, window := range []int{64_000, 128_000, 200_000} {
		for _, s := range result.Results[i].BySession {
			if floor[s.ID] <= window && (s.End != bench.Completed || s.Overflows > 0) {
				t.Errorf("session %s at %d: %s with %d overflows", s.ID, window, s.End, s.Overflows)
			}
		}
	}
}
