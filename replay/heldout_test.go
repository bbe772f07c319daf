package replay_test

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// The tests of this file fit on one half of the repositories of the real traces, and measure on the other.
// With -v they print the figures of docs/method.md, and the errors of the estimators in docs/policies.md.
const (
	heldOut = 0
	fitting = 1
)

var traces struct {
	sync.Once
	halves [2][]*transcript.Session
}

func half(t *testing.T, fold int) []*transcript.Session {
	t.Helper()
	repositories, folder := corpus.Repositories(t), corpus.Traces(t, "")
	traces.Do(func() {
		input, err := transcript.Read(t.Context(), []string{folder}, transcript.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range input.Sessions {
			n := corpus.Fold(repositories[filepath.Base(s.File)], 2)
			traces.halves[n] = append(traces.halves[n], s)
		}
	})
	return slices.Clone(traces.halves[fold])
}

func only(sessions []*transcript.Session, keep func(*transcript.Session) bool) []*transcript.Session {
	return slices.DeleteFunc(sessions, func(s *transcript.Session) bool { return !keep(s) })
}

func ofFormat(sessions []*transcript.Session, format string) []*transcript.Session {
	return only(sessions, func(s *transcript.Session) bool { return s.Format == format })
}

func within(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	t.Logf("%s: %.4g", what, got)
	if !(got >= low && got <= high) {
		t.Errorf("%s = %.4g, want from %g to %g", what, got, low, high)
	}
}

// An eviction rate is the share of predicted reads that was not read, net of reads that were not predicted.
func TestEvictionRates(t *testing.T) {
	for _, family := range []struct {
		name, example string
		fold          int
		byTurn        bool
	}{
		{"claude", "claude-opus-4-6", fitting, true},
		{"gpt", "gpt-5.5", fitting, true},
		{"gemini", "gemini-3.1-pro-preview", heldOut, false}, // its only repository
	} {
		model, _ := catalog.Lookup(family.example)
		shipped := model.Cache.Evictions
		predicted, lost := map[bool]float64{}, map[bool]float64{}
		for _, s := range half(t, family.fold) {
			_, err := routed.NewRecording(s, func(c routed.CachePrediction) {
				fades := shipped.IdleAfter > 0 && c.Idle > shipped.IdleAfter
				name := s.Calls[c.Call].Model
				if c.Call > 0 && !fades && strings.Contains(name, family.name) && !strings.Contains(name, "private") {
					turn := c.UserTurn && family.byTurn
					predicted[turn] += float64(c.Predicted)
					lost[turn] += float64(c.Predicted - c.Recorded)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		const digits = 0.05 // the catalog has two
		within(t, family.name+", otherwise", lost[false]/predicted[false], shipped.Otherwise*(1-digits), shipped.Otherwise*(1+digits))
		if family.byTurn {
			within(t, family.name+", at a user's turn", lost[true]/predicted[true], shipped.AtUserTurn*(1-digits), shipped.AtUserTurn*(1+digits))
		}
	}
}

func fitOf(t *testing.T, sessions []*transcript.Session) bench.Fit {
	t.Helper()
	prepared, err := bench.Prepare(t.Context(), sessions)
	if err != nil {
		t.Fatal(err)
	}
	return prepared.Provenance().Fit
}

func TestHeldOutFit(t *testing.T) {
	// OpenCode's sessions on Gemini are left out, as that cache's rules were fitted on them.
	sessions := only(half(t, heldOut), func(s *transcript.Session) bool { return !strings.Contains(s.Calls[0].Model, "gemini") })
	for _, c := range []struct {
		format           string
		match, costError float64
	}{
		{"claude-code", 0.975, 0.04},
		{"codex", 0.95, 0.04},
		{"pi", 0.95, 0.07}, // one session, whose three evictions decide the error
		{"opencode", 0.80, 0.15},
	} {
		some := ofFormat(slices.Clone(sessions), c.format)
		fit := fitOf(t, some)
		t.Logf("%s: %d sessions, %d calls, cost_error %+.4f", c.format, len(some), fit.Calls, *fit.CostError)
		within(t, c.format+" cache_match", *fit.CacheMatch, c.match, 1)
		within(t, c.format+" rules_only_cost_error", *fit.RulesOnlyCostError, -c.costError, c.costError)
	}
}

func TestHeldOutEstimators(t *testing.T) {
	v, err := replay.Validate(t.Context(), half(t, heldOut))
	if err != nil {
		t.Fatal(err)
	}
	p95 := map[string]int{}
	for _, e := range v.Estimators {
		t.Logf("%+v", e)
		p95[e.Estimator] = e.P95
	}
	if !slices.IsSorted([]int{1, p95["calibrated"], p95["anchored"], p95["usage"], p95["bytes"]}) {
		t.Errorf("the estimators are not in the order that the manual gives: %v", p95)
	}
}

// The defaults were measured with other code, on logs that include these. validate must find them again.
func TestHeldOutCompactionsShowTheDefaults(t *testing.T) {
	effects := effectsOf(t, half(t, heldOut))
	for _, key := range []string{"summary_seconds 0", "reread_calls 20", "reread_tokens 20", "reread_calls 40", "reread_tokens 40"} {
		e := effects[key]
		t.Logf("%s: %d compactions, measured %.4g, interval %.4g", key, e.Compactions, e.Measured, *e.Interval)
		within(t, key+", default", e.Default, e.Interval[0], e.Interval[1])
	}
}

// scoreRealCuts scores the recorded requests as a policy's would be, had the log not held their re-reads already.
func scoreRealCuts(t *testing.T, sessions []*transcript.Session) (sum metrics.Metrics) {
	t.Helper()
	for _, s := range sessions {
		uncut := *s
		uncut.Compactions = nil
		recorded, err := routed.New(s, simulator.Spec{})
		replayed, err2 := routed.New(&uncut, simulator.Spec{})
		if err := errors.Join(err, err2); err != nil {
			t.Fatal(err)
		}
		scorer := replayed.NewScorer()
		recorded.Recorded(func(r *routed.RecordedRequest) {
			scorer.Begin(min(r.Call, len(s.Calls)-1))
			scorer.Score(&r.Exchange, r.Held)
		})
		sum.Add(new(scorer.Finish()))
	}
	return sum
}

// The intervals are those that were measured on the text of the logs. The defaults were measured on these
// repositories too, so this checks the scorer, and not the defaults.
func TestHeldOutRealCutsAreScoredAsMeasured(t *testing.T) {
	// Codex's summaries cannot be read, so their credit was not measured.
	readable := scoreRealCuts(t, only(half(t, heldOut), func(s *transcript.Session) bool { return s.Format != "codex" }))
	t.Logf("%d summaries, %d misses", readable.SummarizerCalls, readable.ContextMisses)
	within(t, "the share of misses that summaries cover", 1-readable.LostContext/float64(readable.ContextMisses), 0.33, 0.41)

	for format, seconds := range map[string][2]float64{"claude-code": {53, 117}, "codex": {29, 67}} {
		m := scoreRealCuts(t, ofFormat(half(t, heldOut), format))
		within(t, format+", seconds for a cut", m.WaitSeconds/float64(m.SummarizerCalls), seconds[0], seconds[1])
	}

	// Re-reads were counted in the 40 calls after a cut, so each session ends there, after its first.
	const following = 40
	var shortened, whole []*transcript.Session
	for _, s := range half(t, heldOut) {
		if len(s.Compactions) == 0 {
			continue
		}
		end := s.Compactions[0].Call + following
		if end > len(s.Calls) || len(s.Compactions) > 1 && s.Compactions[1].Call < end {
			continue
		}
		short := *s
		short.Calls, short.Compactions = s.Calls[:end], s.Compactions[:1]
		shortened = append(shortened, &short)
		whole = append(whole, s)
	}
	m := scoreRealCuts(t, shortened)
	t.Logf("%d cuts that %d calls follow", m.SummarizerCalls, following)
	within(t, "re-read calls for a cut", m.RereadCalls/float64(m.SummarizerCalls), 1.93, 3.64)
	m = scoreRealCuts(t, whole)
	cuts := float64(m.SummarizerCalls)
	t.Logf("to the end of those sessions, for each of %v cuts: %.3g calls and $%.2f", cuts, m.RereadCalls/cuts, m.RereadUSD/cuts)
}

// A replayed miss stands for 0.32 calls and 1,440 tokens. The rates for a loss follow from the credit that such misses get.
func TestRatesForALoss(t *testing.T) {
	sessions := only(ofFormat(half(t, fitting), "claude-code"), func(s *transcript.Session) bool { return len(s.Compactions) == 0 })
	o := mustRun(t, sessions, optionsFor(t, simulator.Spec{Window: 200_000}, "claude-code:at=167k")).Results[0]
	route, err := (&simulator.Spec{}).Resolve(simulator.Recording{})
	if err != nil {
		t.Fatal(err)
	}
	lossPerMiss := o.LostContext / float64(o.ContextMisses)
	within(t, "calls for a miss", route.Rereads.CallsPerLoss*lossPerMiss, 0.31, 0.33)
	within(t, "tokens for a miss", float64(route.Rereads.TokensPerLoss)*lossPerMiss, 1400, 1480)
}

func TestHeldOutTwinCostsTheSame(t *testing.T) {
	const own, twin = "claude-opus-4-6", "claude-opus-4-5" // of one price, tokenizer and cache
	sessions := only(half(t, heldOut), func(s *transcript.Session) bool {
		return !slices.ContainsFunc(s.Calls, func(c session.Call) bool { return c.Model != own })
	})
	options := optionsFor(t, simulator.Spec{Model: own, Window: 200_000}, "guard-compaction")
	options.Routes = append(options.Routes, simulator.Spec{Model: twin, Window: 200_000})
	results := mustRun(t, sessions, options).Results
	worst := 0.0
	for i, score := range results[0].BySession {
		worst = max(worst, math.Abs(results[1].BySession[i].CostUSD/score.CostUSD-1))
	}
	t.Logf("%d sessions", len(sessions))
	within(t, "the twin's cost over the model's", results[1].CostUSD/results[0].CostUSD, 0.97, 1.03)
	within(t, "the largest gap in a session", worst, 0, 0.03)
}

// Gemini's rules were fitted on OpenCode's traces. They miss single reads, and are right on average.
func TestHeldOutGemini(t *testing.T) {
	input, err := transcript.Read(t.Context(), []string{corpus.Path(t, "gemini-cli")}, transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	fit := fitOf(t, input.Sessions)
	t.Logf("%d calls, cache_match %.3f", fit.CacheCalls, *fit.CacheMatch)
	within(t, "rules_only_cost_error", *fit.RulesOnlyCostError, -0.15, 0.15)
}
