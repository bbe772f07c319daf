package tune

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// A team is synthetic logs of one agent and model, whose usage is what a policy made of them.
type team struct {
	format, version, model string
	// ran is the spec under which the agent ran. It defaults to the format's preset.
	ran             string
	sessions, calls int
	// pause, if set, lies between any two calls.
	pause time.Duration
}

func (m team) logs(t *testing.T) (all []*session.Session) {
	t.Helper()
	policy, err := policies.Parse(m.ran)
	if m.ran == "" {
		policy, err = policies.Parse(m.format)
	}
	if err != nil {
		t.Fatal(err)
	}
	for n := range m.sessions {
		s := fixtures.Generate(uint64(n+1), fixtures.Shape{Model: m.model, Calls: m.calls + 7*n, ResultBytes: 3000})
		s.ID, s.Format, s.AgentVersion, s.Window = fmt.Sprint(m.format, m.model, m.ran, n), m.format, m.version, 0
		s.Traits.SummaryKeepsUsers, s.Has.Cache = m.format == "codex", false
		for i := range s.Calls {
			if m.pause > 0 {
				s.Calls[i].At = time.Duration(i) * m.pause
			}
		}
		played := *s
		played.Calls = slices.Clone(s.Calls)
		for i := range played.Calls { // larger prompts would widen the catalog's window
			played.Calls[i].Usage = session.Usage{Prompt: min(s.Calls[i].Usage.Prompt, 100_000), Output: s.Calls[i].Usage.Output}
		}
		on, err := routed.New(&played, simulator.Spec{Cache: simulator.CacheSpec{Evicted: new(0.0)}})
		if err != nil {
			t.Fatal(err)
		}
		_, err = bench.PlayPolicy(t.Context(), on, policy, func(step bench.Step) {
			usage := &s.Calls[step.Call-1].Usage
			usage.Prompt, usage.CacheRead, usage.CacheWrite, usage.CacheWriteLong = step.Sent, step.CacheRead, 0, 0
			if on.MainRoute().ChargesWrites() {
				usage.CacheWrite = step.Sent - step.CacheRead
			}
			if policy.Cache.Lifetime == time.Hour {
				usage.CacheWriteLong = usage.CacheWrite
			}
			if step.Compactions > 0 {
				s.Compactions = append(s.Compactions, session.Compaction{Call: step.Call - 1, SummaryTokens: 3550})
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		s.Has.Cache = true
		all = append(all, s)
	}
	return all
}

func advised(t *testing.T, logs []*session.Session, options Options) (*AgentAdvice, *Result) {
	t.Helper()
	result, err := Run(t.Context(), logs, options)
	if err != nil || len(result.Advice) == 0 {
		t.Fatalf("no advice: %v", err)
	}
	for _, answer := range result.Advice[0].Answers {
		if answer.SavingUSD <= 0 || answer.Interval.Low <= 0 || answer.Settings.Text == "" {
			t.Errorf("an answer must save beyond noise, and have lines: %+v", answer)
		}
	}
	return &result.Advice[0], result
}

func (a *AgentAdvice) named(t *testing.T, name string) *Answer {
	t.Helper()
	i := slices.IndexFunc(a.Answers, func(answer Answer) bool { return answer.Name == name })
	if i < 0 {
		t.Fatalf("no answer is %s: %+v", name, a)
	}
	return &a.Answers[i]
}

func near(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

// costOf is what run says of a spec.
func costOf(t *testing.T, logs []*session.Session, spec string) float64 {
	t.Helper()
	contenders, err := replay.Contenders(spec)
	if err != nil {
		t.Fatal(err)
	}
	result, err := replay.Run(t.Context(), logs, replay.Options{Policies: contenders})
	if err != nil {
		t.Fatal(err)
	}
	return result.Results[0].TotalUSD
}

func TestLinesForALargeWindowLeaveASmallOneAlone(t *testing.T) {
	for _, name := range []string{"pi", "opencode"} {
		ran := spec.Spec{Name: name}.With("keep_warm", "off") // these logs have no renewals
		large := team{format: name, version: "1.19.5", ran: ran.String(), model: "claude-opus-4-8", sessions: 6, calls: 400}.logs(t)
		small := team{format: name, version: "1.19.5", model: "claude-haiku-4-5", sessions: 3, calls: 40}.logs(t)
		advice, _ := advised(t, slices.Concat(large, small), Options{})
		answer := advice.named(t, "cheaper")
		agent, _ := findAgent(name)
		read := agent.Settings.Read(agents.Block(answer.Settings), agents.Model{Name: "claude-haiku-4-5", ID: "claude-haiku-4-5"})
		if read["at"]+read["buffer"] != "" || !maps.Equal(answer.Triggers, map[string]int{"claude-opus-4-8": 150_000}) {
			t.Errorf("%s: the small model gets %v from\n%s", name, read, answer.Settings.Text)
		}
		// The saving is the one that run finds on the large model's logs alone.
		want := costOf(t, large, ran.String()) - costOf(t, large, with(ran, answer.Values).String())
		if !near(answer.SavingUSD, want, 0.02) {
			t.Errorf("%s: it saves %v, and run says %v", name, answer.SavingUSD, want)
		}
	}
}

func TestTheReferenceCompactsWhereTheLogsDo(t *testing.T) {
	for _, name := range []string{"pi", "opencode", "claude-code"} {
		logs := team{format: name, version: "1.19.5", model: "claude-opus-4-8", ran: name + ":at=190000,keep_warm=off", sessions: 6, calls: 600}
		if name == "claude-code" {
			logs.version = "2.1.358"
		}
		advice, _ := advised(t, logs.logs(t), Options{For: name})
		own := advice.OwnTriggers["claude-opus-4-8"]
		if !near(advice.ReferenceUSD, advice.RecordedUSD, 0.05) || len(advice.Unfitted) > 0 || !near(float64(own), 190_000, 0.03) {
			t.Errorf("%s: %+v", name, advice)
		}
		// Prompts now average about 110,000 tokens, and no trigger that is allowed takes a third off that.
		for _, answer := range advice.Answers {
			if answer.Saving > 0.34 {
				t.Errorf("%s: %+v", name, answer)
			}
		}
	}
}

func TestTodaysDefaultsAreALineOfTheirOwn(t *testing.T) {
	logs := team{format: "claude-code", version: "2.1.100", model: "claude-opus-4-8", ran: "claude-code:at=0,idle=0", sessions: 6, calls: 600}.logs(t)
	advice, _ := advised(t, logs, Options{})
	today := costOf(t, logs, "claude-code")
	if advice.OlderSessions != 6 || !near(advice.ReferenceUSD, advice.RecordedUSD, 0.01) || !near(advice.CurrentUSD, today, 0.001) || today > 0.9*advice.RecordedUSD {
		t.Errorf("today's defaults cost %v: %+v", today, advice)
	}
	answer := advice.named(t, "cheaper")
	if got, want := answer.SavingUSD, today-costOf(t, logs, with(spec.Spec{Name: "claude-code"}, answer.Values).String()); !near(got, want, 0.001) {
		t.Errorf("the answer saves %v, where %v is left after the update", got, want)
	}
}

func TestAStatedSettingIsWhatTheAnswersSaveOn(t *testing.T) {
	const stated = "claude-code:at=300000"
	logs := team{format: "claude-code", version: "2.1.358", model: "claude-opus-4-8", sessions: 6, calls: 400}.logs(t)
	advice, _ := advised(t, logs, Options{For: "claude-code", Against: []string{stated}})
	if advice.Against != stated || !near(advice.CurrentUSD, costOf(t, logs, stated), 0.001) {
		t.Errorf("%+v", advice)
	}
}

func TestTheKneeLosesLessThanTheCheapest(t *testing.T) {
	advice, _ := advised(t, team{format: "pi", version: "1.11.0", model: "claude-opus-4-8", sessions: 6, calls: 600}.logs(t), Options{})
	knee, cheapest := advice.named(t, "balanced"), advice.named(t, "cheaper")
	if knee.SavingUSD/cheapest.SavingUSD < *knee.LostContext / *cheapest.LostContext || knee.SavingUSD >= cheapest.SavingUSD || len(advice.Answers) > 3 {
		t.Errorf("%+v against %+v", knee, cheapest)
	}
}

func TestNothingIsClaimedWhereTheReplayMissesTheBill(t *testing.T) {
	logs := team{format: "claude-code", version: "2.1.358", model: "claude-opus-4-8", ran: "claude-code:at=100000", sessions: 6, calls: 300}.logs(t)
	for _, s := range logs {
		for i := range s.Compactions {
			s.Compactions[i].Manual = true
		}
	}
	advice, result := advised(t, logs, Options{})
	if advice.Unfitted["manual_compaction"] != 6 || len(advice.Answers) > 0 || advice.UnfittedUSD != advice.RecordedUSD || result.Verdicts[0].Reason != judge.NoFit {
		t.Errorf("%+v, %+v", advice, result.Verdicts[0])
	}
}

func TestAFewLogsGetNoAnswer(t *testing.T) {
	logs := team{format: "codex", version: "0.177.4", model: "gpt-5.4", sessions: 4, calls: 400}.logs(t)
	if advice, result := advised(t, logs, Options{}); len(advice.Answers) > 0 || result.Routes[0].Cheaper != nil {
		t.Errorf("%+v", advice)
	}
}

func TestAKeyForAllModelsMustHarmNone(t *testing.T) {
	// A cache of an hour pays where every call follows a pause of 10 minutes. With no pauses, it only makes each write dearer.
	pausing := team{format: "claude-code", version: "2.1.358", model: "claude-opus-4-8", sessions: 6, calls: 30, pause: 10 * time.Minute}.logs(t)
	hurried := team{format: "claude-code", version: "2.1.358", model: "claude-haiku-4-5", sessions: 3, calls: 20, pause: time.Second}.logs(t)
	advice, _ := advised(t, pausing, Options{})
	// Each token was written on every call at 1.25 times the input price. Now it is written once at 2, and read at 0.1.
	if answer := advice.named(t, "recommended"); !strings.Contains(answer.Settings.Text, `"promptCacheTtl": "1h"`) || answer.Saving < 0.5 {
		t.Errorf("%+v", answer)
	}
	if advice, _ = advised(t, slices.Concat(pausing, hurried), Options{}); len(advice.Answers) > 0 {
		t.Errorf("%+v", advice.Answers)
	}
	for _, s := range hurried {
		s.Subagent = true // which the key does not reach
	}
	advice, _ = advised(t, slices.Concat(pausing, hurried), Options{})
	advice.named(t, "recommended")
}

func TestACacheLifetimeThatTheLogsShowIsNoSaving(t *testing.T) {
	logs := team{format: "pi", version: "1.11.0", model: "claude-opus-4-8", ran: "pi:cache_ttl=1h,keep_warm=off", sessions: 6, calls: 30, pause: 40 * time.Minute}.logs(t)
	if advice, _ := advised(t, logs, Options{}); len(advice.Answers)+len(advice.Unfitted) > 0 || !near(advice.ReferenceUSD, advice.RecordedUSD, 0.02) {
		t.Errorf("%+v", advice)
	}
}

func TestPiBuysNoLongCacheFromOpenAI(t *testing.T) {
	logs := team{format: "pi", version: "1.11.0", model: "gpt-5.6-sol", sessions: 6, calls: 30, pause: 2 * time.Hour}.logs(t)
	if costOf(t, logs, "pi:cache_ttl=1h") > 0.8*costOf(t, logs, "pi") {
		t.Fatal("a long cache should pay on these logs")
	}
	if advice, _ := advised(t, logs, Options{}); len(advice.Answers) > 0 {
		t.Errorf("%+v", advice.Answers)
	}
}

func TestEachAgentIsAdvisedOnItsOwnLogs(t *testing.T) {
	codex := team{format: "codex", version: "0.177.4", model: "gpt-5.4", sessions: 3, calls: 30}.logs(t)
	mixed := slices.Concat(codex, team{format: "claude-code", version: "2.1.358", model: "claude-opus-4-8", sessions: 2, calls: 20}.logs(t))
	advice, result := advised(t, mixed, Options{For: "claude-code"})
	if advice.Sessions != 2 || len(result.Sessions) != 2 || !result.Verdicts[0].Cautions.Has(judge.OtherAgents) {
		t.Errorf("%+v", advice)
	}
	each, err := Advise(t.Context(), prepare(t, mixed), Options{})
	if err != nil {
		t.Fatal(err)
	}
	all := each.Advice
	if _, plain := advised(t, mixed, Options{}); len(all) != 2 || all[0].Agent != "codex" || all[1].RecordedUSD != advice.RecordedUSD || len(plain.Advice) != 2 {
		t.Errorf("%+v", all)
	}
	if _, err := Run(t.Context(), codex, Options{For: "pi"}); err == nil || !strings.Contains(err.Error(), "from codex") {
		t.Errorf("advice on another agent's logs: %v", err)
	}
	if borrowed, _ := advised(t, codex, Options{For: "pi", Routes: []simulator.Spec{{}}}); borrowed.Route == "" {
		t.Errorf("borrowed logs pass for a bill: %+v", borrowed)
	}
	if none, err := Advise(t.Context(), prepare(t, fixtures.Builtin()[:1]), Options{}); err != nil || len(none.Advice) > 0 {
		t.Errorf("%v, %v", none, err)
	}
}

func TestLinesKeepPrivateModelsApartAndNameNeither(t *testing.T) {
	var logs []*session.Session
	for _, model := range []string{"1/claude-private", "2/claude-private"} {
		logs = append(logs, generated(fixtures.Shape{Model: model, Calls: 400, ResultBytes: 3000})[:3]...)
	}
	for i, s := range logs {
		s.ID = fmt.Sprint(i)
	}
	route := simulator.Spec{Window: 1_000_000, Prices: simulator.PriceSpec{Input: new(5.0), Output: new(25.0), CacheRead: new(0.5)}}
	advice, _ := advised(t, logs, Options{For: "claude-code", Routes: []simulator.Spec{route}})
	if text := advice.named(t, "cheaper").Settings.Text; strings.Contains(text, "private") || strings.Count(text, placeholder) != 2 {
		t.Error(text)
	}
}

func TestASessionOnTwoModelsCompactsAtTheTriggerOfEach(t *testing.T) {
	// Call k sends 2,000 k tokens. The first 100 calls go to a model that has no line, so the first cut is at call 101, not 75.
	s := fixtures.Turns(120, 1000, 1000, 1000)
	s.Window = 0
	for i := range s.Calls {
		s.Calls[i].Model = []string{"claude-opus-4-7", "claude-opus-4-8"}[i/100]
	}
	o, _ := checkOptions(Options{For: "claude-code"})
	a := &advisor{search: newSearch(o, benchOf(t, []*session.Session{s}, simulator.Spec{}), nil)}
	a.findModels()
	a.findAlike()
	for model, want := range []int{75, 101} {
		block, _ := a.write(settings{"at": "150000"}, a.models[model:model+1])
		setup, err := a.apply(block)(0)
		if err != nil {
			t.Fatal(err)
		}
		first := 0
		_, err = a.bench.Play(t.Context(), &setup.Contender, 0, func(step bench.Step) {
			if first == 0 && step.Compactions > 0 {
				first = step.Call
			}
		})
		if err != nil || first < want || first > want+1 {
			t.Errorf("%s: the first cut is at call %d, want %d: %v", block.Text, first, want, err)
		}
	}
}
