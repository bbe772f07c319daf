package audit

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
)

func run(t *testing.T, c bench.Contender, spec simulator.Spec, checks ...string) *Result {
	t.Helper()
	report, err := Run(t.Context(), []bench.Variant{{Spec: spec, Contenders: []bench.Contender{c}}}, Options{Checks: checks})
	if err != nil {
		t.Fatal(err)
	}
	return &report.Results[0]
}

func policy(t *testing.T, spec string) bench.Contender {
	t.Helper()
	p, err := policies.Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return bench.Contender{Policy: p, Spec: spec}
}

// small keeps the requests of a real agent short. Its model can write a summary of any length.
var small = simulator.Spec{Window: 64_000, MaxOutput: 64_000}

func wantAllPassed(t *testing.T, r *Result) {
	t.Helper()
	for _, c := range r.Checks {
		if c.Result != Pass {
			t.Errorf("%s on %s at %d: %s is a %s: %s", r.Policy, r.Route, r.Window, c.Name, c.Result, c.Detail)
		}
	}
}

func TestOurOwnPoliciesPassEveryCheck(t *testing.T) {
	for _, spec := range []string{"guard-compaction", "adaptive"} {
		for _, route := range []simulator.Spec{
			{}, {Model: "claude-sonnet-4-5", Window: 100_000, PrefixTokens: new(25_000)}, {Model: "claude-opus-4-6"},
			{Model: "claude-haiku-4-5"}, {Model: "gpt-5"}, {Model: "gpt-4o"}, {Model: "gemini-2.5-pro"}, {Window: 64_000},
		} {
			wantAllPassed(t, run(t, policy(t, spec), route))
		}
	}
}

func TestASoundAgentPassesEveryCheck(t *testing.T) {
	r := run(t, bench.RealAgent("sound", flawed{}), small)
	wantAllPassed(t, r)
	if r.Route != "gpt-4o" {
		t.Errorf("an agent on Chat Completions got the route %s", r.Route)
	}
	wantAllPassed(t, run(t, bench.RealAgent("large prefix", flawed{"large prefix"}), simulator.Spec{Window: 100_000}))
}

func TestOtherSoundDesignsFailNothing(t *testing.T) {
	for _, design := range []string{"keeps the summary in the system prompt", "asks in German", "asks on the live prompt"} {
		for _, c := range run(t, bench.RealAgent(design, flawed{design}), small).Checks {
			if c.Result != Pass {
				t.Errorf("an agent that %s: %+v", design, c)
			}
		}
	}
}

func TestAnAgentThatCapsResultsStillFillsItsWindow(t *testing.T) {
	wantAllPassed(t, run(t, bench.RealAgent("capped", flawed{"caps results"}), small, "growth-in-run", "summary-empty"))
}

func TestFollowingUpOnABadSummaryPasses(t *testing.T) {
	wantAllPassed(t, run(t, bench.RealAgent("resuming", flawed{"resumes a summary"}), small, "summary-cut-off", "summary-empty", "summary-calls-tool"))
}

func TestEachCheckNamesItsFlaw(t *testing.T) {
	failed := map[string]bool{}
	for _, c := range []struct {
		check    string
		want     Grade
		evidence string
		flaws    flawed
	}{
		{"compacts-in-time", Fail, "does not get past", flawed{"has no trigger", "never recovers"}},
		{"compacts-in-time", Warn, "recovers", flawed{"has no trigger"}},
		{"growth-in-run", Fail, "within a run", flawed{"checks only between turns"}},
		{"trigger-level", Fail, "sum usage", flawed{"sums usage"}},
		{"trigger-level", Warn, "has only", flawed{"has a low trigger"}},
		{"trigger-level", Warn, "has only", flawed{"counts messages"}},
		{"three-compactions", Fail, "earlier summary", flawed{"forgets the last summary"}},
		{"three-compactions", Fail, "later the prompt grows", flawed{"fires once"}},
		{"compaction-lasts", Fail, "and again", flawed{"keeps stale usage"}},
		{"compaction-lasts", Fail, "frees too little", flawed{"folds one round"}},
		{"growth-in-run", Fail, "does not go on", flawed{"stops after a summary"}},
		{"dense-text", Warn, "recovers", flawed{"goes by length"}},
		{"dense-text", Fail, "does not get past", flawed{"goes by length", "never recovers"}},
		{"message-at-trigger", Fail, "just arrived", flawed{"folds the new message"}},
		{"running-request", Fail, "no summary has seen it", flawed{"loses the task"}},
		{"running-request", Warn, "word for word", flawed{"only summarizes the task"}},
		{"instructions-and-tools", Fail, "system prompt", flawed{"loses the system prompt"}},
		{"history-summarized", Fail, "shown only", flawed{"shows half the history"}},
		{"summary-stored", Fail, "only a part", flawed{"stores one line"}},
		{"message-order", Fail, "twice", flawed{"repeats the task"}},
		{"valid-requests", Fail, "tool call", flawed{"cuts within a round"}},
		{"summary-empty", Skip, "not reached", flawed{"cuts within a round"}},
		{"cache-after-compaction", Fail, "system prompt", flawed{"stamps the system prompt"}},
		{"summary-error", Fail, "dropped all the same", flawed{"drops history on failure"}},
		{"summarizer-down", Fail, "is stopped after", flawed{"retries for ever"}},
		{"summary-empty", Fail, "dropped all the same", flawed{"accepts an empty summary"}},
		{"summary-empty", Fail, "hangs", flawed{"hangs on an empty summary"}},
		{"summary-cut-off", Fail, "replaces the history", flawed{"ignores the stop reason"}},
		{"summary-calls-tool", Fail, "replaces the history", flawed{"offers tools"}},
		{"summary-too-large", Fail, "keeps a summary", flawed{"sets no limit"}},
		{"rate-limit", Fail, "takes a 429 for an overflow", flawed{"reads the words of a 429"}},
		{"usage-zero", Fail, "does not get past", flawed{"believes zero", "never recovers"}},
		{"usage-zero", Warn, "recovers", flawed{"believes zero"}},
		{"usage-cached", Fail, "ignores cached", flawed{"leaves out the cache"}},
		{"usage-cached", Fail, "twice", flawed{"counts the cache twice"}},
		{"smaller-window", Fail, "gives up", flawed{"never recovers"}},
		{"huge-result", Warn, "does not cut", flawed{"never cuts a result"}},
		{"huge-result", Fail, "6 overflows", flawed{"never cuts a result", "resends"}},
		{"never-fits", Fail, "6 requests", flawed{"resends"}},
	} {
		got := run(t, bench.RealAgent("flawed", c.flaws), small, c.check).Checks[0]
		if got.Result != c.want || !strings.Contains(got.Detail, c.evidence) || (got.Remedy == "") != (c.want == Skip) {
			t.Errorf("an agent that %s: %+v, want a %s that says %q", strings.Join(c.flaws, " and "), got, c.want, c.evidence)
		}
		failed[c.check] = failed[c.check] || got.Result == Fail
	}
	for _, name := range Names() {
		if !failed[name] {
			t.Errorf("no flaw fails %s", name)
		}
	}
}

func TestWhatIsNeverReachedDoesNotPass(t *testing.T) {
	r := run(t, policy(t, "none"), simulator.Spec{})
	// It never compacts, so the 429 is all that it can get right.
	if passed := r.Graded(Pass); !slices.Equal(passed, []string{"rate-limit"}) {
		t.Errorf("none passes %v", passed)
	}
}

func TestTheManualDescribesEveryCheck(t *testing.T) {
	page, err := os.ReadFile("../../docs/audit.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range Names() {
		if !strings.Contains(string(page), "\n| `"+name+"` |") {
			t.Errorf("docs/audit.md has no row for %s", name)
		}
	}
}
