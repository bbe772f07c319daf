package replay_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
)

func marshalled(t testing.TB, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestResultsAreTheSameOnAnyCoresAndInAnyOrder(t *testing.T) {
	options := optionsFor(t, simulator.Spec{Summarizer: simulator.SummarizerSpec{Faults: simulator.Faults{Fail: 0.2}}}, "all")
	options.Windows = []int{64_000, 128_000}
	sessions := fixtures.Builtin()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := marshalled(t, mustRun(t, sessions, options))
	runtime.GOMAXPROCS(2)
	slices.Reverse(sessions)
	expect(t, "the same bytes", marshalled(t, mustRun(t, sessions, options)) == one, true)
}

// blind is a session with no needs, no times and no known price.
func blind() *transcript.Session {
	s := prefix(1000).turns(3)
	s.ID, s.Has.Needs, s.Has.Times = "blind", false, false
	return &s.Session
}

func TestWhatIsUnknownIsNull(t *testing.T) {
	members := func(sessions ...*transcript.Session) (m map[string]any) {
		text := marshalled(t, mustRun(t, sessions, optionsFor(t, simulator.Spec{}, "none")).Results[0])
		if err := json.Unmarshal([]byte(text), &m); err != nil {
			t.Fatal(err)
		}
		return m
	}
	known := fixtures.Turns(3, 2000, 1000, 1000)
	none, all, part := members(blind()), members(known), members(blind(), known)
	for _, key := range []string{"cost_usd", "output_usd", "context_misses", "expiries"} {
		if value, present := none[key]; !present || value != nil || none[key+"_at_least"] != nil {
			t.Errorf("with no evidence, %s = %v", key, value)
		}
		if all[key] == nil || part[key] != nil || part[key+"_at_least"] != all[key] {
			t.Errorf("%s = %v; beside a session with no evidence it is %v, and at least %v", key, all[key], part[key],
				part[key+"_at_least"])
		}
	}
	expect(t, "with no stop, false_stop_rate", all["false_stop_rate"], nil)
}

func TestAResultSurvivesJSON(t *testing.T) {
	options := optionsFor(t, simulator.Spec{}, "hard-guard", "guard-compaction:ratio=0.6,0.8")
	options.Windows = []int{64_000, 128_000}
	result := mustRun(t, append(fixtures.Builtin()[4:], blind()), options)
	saved := marshalled(t, result)
	read, err := replay.ReadResult(strings.NewReader("\ufeff" + saved))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(result.Results, read.Results); diff != "" {
		t.Error(diff)
	}
	expect(t, "saved again, the same bytes", marshalled(t, read) == saved, true)

	for text, want := range map[string]string{
		"": "not a saved result", "{}": "no schema", saved[:500]: "not a saved result",
		strings.Replace(saved, `"schema":1`, `"schema":2`, 1):                        "upgrade",
		strings.Replace(saved, `"served":`, `"served":-`, 1):                         "served is not a number",
		strings.Replace(saved, `"routes":[{"name":"`, `"routes":[{"name":"other`, 1): "does not match",
	} {
		_, err := replay.ReadResult(strings.NewReader(text))
		expectMention(t, []string{fmt.Sprint(err)}, want)
	}
}

func TestNothingIsMissedWhereNothingIsRemoved(t *testing.T) {
	o := mustRun(t, fixtures.Builtin(), optionsFor(t, simulator.Spec{Window: 100_000_000}, "none", guarded+":at=50k,min_gain=0")).Results
	expect(t, "served", o[0].Served, o[0].Calls)
	expect(t, "misses, dropped tokens and breaks", o[0].ContextMisses+o[0].DroppedTokens+o[0].Breaks(), 0)
	expect(t, "compaction does miss", o[1].ContextMisses > 0, true)
}

func TestContendersExpandRangesAndLists(t *testing.T) {
	for spec, want := range map[string]string{
		"pi":                             "pi",
		"pi:keep=20,000":                 "pi:keep=20,000",
		"pi:label=a,b":                   "pi:label=a,b",
		"pi:ratio=0.5..0.7/0.1":          "pi:ratio=0.5 pi:ratio=0.6 pi:ratio=0.7",
		"pi:keep=10k,10k":                "pi:keep=10k",
		"pi:head=0|1,summary=warm,cold":  "pi:head=0,summary=warm pi:head=0,summary=cold pi:head=1,summary=warm pi:head=1,summary=cold",
		"pi:keep=10%..20%/10%,retries=2": "pi:keep=10%,retries=2 pi:keep=20%,retries=2",
	} {
		var specs []string
		for _, c := range optionsFor(t, simulator.Spec{}, spec).Policies {
			specs = append(specs, c.Spec)
			expect(t, c.Spec+" as parsed", c.Policy.String(), policies.MustParse(c.Spec).String())
		}
		expect(t, spec, strings.Join(specs, " "), want)
	}
	expect(t, "all, with one again", len(optionsFor(t, simulator.Spec{}, "pi", "all").Policies), len(policies.Presets()))
	expect(t, "swept", fmt.Sprint(optionsFor(t, simulator.Spec{}, "pi:head=1,2,keep=5k").Policies[1].Swept), "map[head:2]")

	for spec, want := range map[string]string{
		"pie": "choose from none", "pi:kep=1": "unknown key",
		"pi:ratio=0.9..1.1/0.1": "outside (0, 1]", "pi:ratio=0.9..0.5/0.1": "must rise",
		"pi:head=1..500/1,keep=1..500/1": "combinations", "pi:keep=20%:min9k:max2k": "min above",
	} {
		_, err := replay.Contenders(spec)
		expectMention(t, []string{fmt.Sprint(err)}, want)
	}
}

func TestASweepOfWindowsIsPooled(t *testing.T) {
	long, short := prefix(1000).turns(30), prefix(1000).turns(2)
	short.ID = "short"
	route := plainRoute(0, 0)
	route.Limit = "input"
	options := optionsFor(t, route, "hard-guard")
	options.Windows, options.Reserves = []int{40_000, 20_000, 30_000, 20_000}, []int{0, 4000}
	result := mustRun(t, append(long.sessions(), short.sessions()...), options)
	expect(t, "results and pools", fmt.Sprint(len(result.Results), len(result.Pools)), "6 2")
	for i, want := range []string{
		fmt.Sprint("0 3 ", 10+15+20+3*2, " 3 0 [0.0 0.0] [0.00 0.71]"),
		// The sessions have 3 and 0 false stops, and Student's t with one degree of freedom is 12.7, so the sum may reach 3 + 12.7 x 3.
		// Three false stops of three do not show that every stop is false: the exact interval starts at the cube root of 0.025.
		fmt.Sprint("4000 3 ", 8+13+18+3*2, " 3 3 [0.0 41.1] [0.29 1.00]"),
	} {
		p := result.Pools[i]
		got := fmt.Sprintln(p.Swept["reserve"], p.Windows, p.Served, p.Stops, p.FalseStops,
			fmt.Sprintf("%.1f %.2f", p.Intervals["false_stops"], p.Intervals["false_stop_rate"]))
		expect(t, "reserve, windows, served, stops, false stops, their interval and that of their rate", strings.TrimSpace(got), want)
	}
}

func TestRunRefusesWhatItCannotReplay(t *testing.T) {
	uncounted := prefix(1000).turns(1)
	uncounted.Has.Tokens = false
	for want, options := range map[string]replay.Options{
		"needs token counts": optionsFor(t, simulator.Spec{}, "none:estimator=tiktoken"),
		"given twice":        {Routes: []simulator.Spec{{}, {}}},
		"above 0":            {Windows: []int{0}},
		"has no policy":      {Policies: []replay.Contender{{}}},
	} {
		_, err := replay.Run(t.Context(), uncounted.sessions(), options)
		expectMention(t, []string{fmt.Sprint(err)}, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := replay.Run(ctx, uncounted.sessions(), replay.Options{})
	expect(t, "cancelled", errors.Is(err, context.Canceled), true)
}

// BenchmarkLongSession shows that the time for a call does not grow with the session.
func BenchmarkLongSession(b *testing.B) {
	for _, calls := range []int{10_000, 100_000} {
		for shape, session := range map[string]*transcript.Session{
			"tools": fixtures.Generate(1, fixtures.Shape{Calls: calls, PrefixBytes: 4000, Window: 200_000, Reasoning: 100}),
			"chat":  fixtures.Turns(calls, 1000, 100, 100),
		} {
			for _, window := range []int{32_000, 1_000_000, 1_000_000_000} {
				for _, preset := range policies.Presets() {
					b.Run(fmt.Sprintf("%s/%s/window=%d/calls=%d", preset.Name, shape, window, calls), func(b *testing.B) {
						options := optionsFor(b, simulator.Spec{Window: window}, preset.Name)
						options.ScoresOnly = true
						var result *replay.Result
						for b.Loop() {
							result = mustRun(b, []*transcript.Session{session}, options)
						}
						b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*calls), "ns/call")
						b.ReportMetric(float64(result.Results[0].Served), "served")
					})
				}
			}
		}
	}
}
