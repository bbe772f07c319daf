package profile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func copies(n int, s *session.Session) (sessions []*session.Session) {
	for i := range n {
		one := *s
		one.ID += strconv.Itoa(i)
		sessions = append(sessions, &one)
	}
	return sessions
}

// verdictOn is the kind and the reason of the verdict on a setting.
func verdictOn(t *testing.T, p *Profile, setting string) string {
	t.Helper()
	for _, v := range p.Verdict {
		if v.Difference(judge.FromCurrent).To.Policy == setting {
			return fmt.Sprint(v.Kind, " ", v.Reason)
		}
	}
	t.Fatalf("no verdict on %s", setting)
	return ""
}

func TestASmallerPrefixSavesWhatItCost(t *testing.T) {
	changes := profiled(t, copies(5, threeCalls())...).Changes
	i := slices.IndexFunc(changes, func(c Change) bool { return c.Setting == "prefix_tokens: 7500" })
	if i < 0 {
		t.Fatalf("changes: %+v", changes)
	}
	same(t, changes[i].SavingUSD, 5*2500*(write+read+write))
}

// pauses is a session of ten calls on a prefix of 100,000 tokens, with 20 minutes after each, so that every call fills the cache again.
func pauses(id, format string) *session.Session {
	s := threeCalls()
	s.ID, s.Format = id, format
	s.Prefix = message(estimator.System, 100_000)
	s.Messages, s.Calls = nil, nil
	for i := range 10 {
		prompt := 100_000 + 100*(2*i+1)
		s.Messages = append(s.Messages, message(estimator.User, 100), message(estimator.Assistant, 100))
		s.Calls = append(s.Calls, session.Call{
			Messages: 2*i + 1, Replied: true, At: time.Duration(i) * 20 * time.Minute, Model: "claude-sonnet-4-5",
			Usage: session.Usage{Prompt: prompt, CacheWrite: prompt, Output: 100},
		})
	}
	return s
}

func TestAChangeIsMadeOnlyInTheAgentsThatItHelps(t *testing.T) {
	busy := pauses("busy", "codex")
	for i := range busy.Calls {
		c := &busy.Calls[i]
		c.At = time.Duration(i) * time.Second
		if i > 0 {
			c.Usage.CacheRead, c.Usage.CacheWrite = c.Usage.Prompt-200, 200
		}
	}
	// The route has the catalog's prices, and none of the evictions that a cache would have by chance.
	route := simulator.Spec{Prices: simulator.PriceSpec{Input: new(3.0)}, Cache: simulator.CacheSpec{Evicted: new(0.0), EvictedAtUserTurn: new(0.0)}}
	p, err := Run(t.Context(), append(copies(5, pauses("paused", "opencode")), copies(5, busy)...), Options{Routes: []simulator.Spec{route}})
	if err != nil {
		t.Fatal(err)
	}
	best := p.Changes[0]
	same(t, best.Setting, "cache_ttl=1h")
	same(t, best.Formats, []string{"opencode"})
	// The prompts add up to 1,010,000 tokens. For an hour, the last one's 101,900 are written, at $6, and the rest are read.
	const saving = 5 * (1_010_000*write - 101_900*6e-6 - (1_010_000-101_900)*read)
	same(t, best.SavingUSD, saving)
	same(t, best.Saving, saving/p.CostUSD)
}

func TestNoSavingIsClaimedThatTheAgentAlreadyHas(t *testing.T) {
	s := pauses("one", "opencode")
	// Its log shows a cache that lasts an hour, which the preset of this agent does not ask for.
	for i := range s.Calls {
		u := &s.Calls[i].Usage
		if i > 0 {
			u.CacheRead, u.CacheWrite = u.Prompt-200, 200
		}
		u.CacheWriteLong = u.CacheWrite
	}
	p := profiled(t, copies(5, s)...)
	same(t, p.Changes, []Change{})
	same(t, p.Untried, 5)
}

func TestASavingNeedsFiveSessionsOfOneAgent(t *testing.T) {
	for name, sessions := range map[string][]*session.Session{
		"two sessions":        copies(2, pauses("a", "opencode")),
		"three of each agent": append(copies(3, pauses("a", "opencode")), copies(3, pauses("b", "codex"))...),
	} {
		p := profiled(t, sessions...)
		if got := verdictOn(t, p, "cache_ttl=1h"); got != "keep few_sessions" || len(p.Changes) > 0 {
			t.Errorf("%s: %s, and the changes %+v", name, got, p.Changes)
		}
	}
	same(t, verdictOn(t, profiled(t, copies(5, pauses("a", "opencode"))...), "cache_ttl=1h"), "change costs_less")
}

func TestAnUnsafeChangeIsRefusedWhateverItSaves(t *testing.T) {
	prepared, err := bench.Prepare(t.Context(), copies(5, threeCalls()))
	if err != nil {
		t.Fatal(err)
	}
	b, err := prepared.On(t.Context(), simulator.Spec{Window: 200_000})
	if err != nil {
		t.Fatal(err)
	}
	for want, harm := range map[judge.Reason]func(*bench.SessionScore){
		judge.CostsLess: func(*bench.SessionScore) {},
		judge.NewFaults: func(s *bench.SessionScore) { s.Overflows = 1 },
		judge.NotUsable: func(s *bench.SessionScore) { s.Thrashes = 1 },
		judge.TooEarly:  func(s *bench.SessionScore) { s.Trigger = 119_000 }, // 60% of the window is 120,000
	} {
		before := bench.SessionScore{Trigger: 160_000, Metrics: metrics.Metrics{Sessions: 1, Calls: 3, Served: 3, Compactions: 1, TotalUSD: 2}}
		after := before
		after.TotalUSD = 1
		harm(&after)
		o := outcome{trial{subject: "policy"}, b, slices.Repeat([]bench.SessionScore{before}, 5), slices.Repeat([]bench.SessionScore{after}, 5)}
		verdict, formats := o.decide(map[string][]int{"claude-code": {0, 1, 2, 3, 4}})
		if verdict.Reason != want || (len(formats) > 0) != (want == judge.CostsLess) {
			t.Errorf("%s in %v, want %s", verdict.Reason, formats, want)
		}
	}
}

func TestATrialStartsFromThePresetOfTheAgentThatWroteTheLog(t *testing.T) {
	for _, c := range []struct{ format, version, capped, replaced string }{
		{"opencode", "1.18.0", "opencode:cap=1", "opencode"},
		{"opencode", "2.0.1", "opencode-2:cap=1", "opencode-2"},
		{"openhands-sdk", "", "openhands:cap=1", "openhands"},
		{"openai-chat", "", "guard-compaction:cap=1", "adaptive"},
	} {
		s := &routed.Recording{Session: &session.Session{Format: c.format, AgentVersion: c.version}}
		same(t, (&trial{setting: "cap=1"}).spec(s), c.capped)
		same(t, (&trial{setting: "adaptive", replacesPolicy: true}).spec(s), c.replaced)
	}
}

func TestAProfileWithoutAVerdictIsJudgedAsItIsRead(t *testing.T) {
	p, err := Read(strings.NewReader(`{"schema": 1, "cost_usd": 100, "by_content": [], "changes": [
		{"setting": "a", "sessions": 9, "changed_sessions": 2, "saving_usd": 16, "saving_interval": {"low": -0.025, "high": 0.34}},
		{"setting": "b", "sessions": 9, "changed_sessions": 9, "saving_usd": 9, "saving_interval": {"low": -0.01, "high": 0.19}},
		{"setting": "c", "sessions": 9, "changed_sessions": 9, "saving_usd": 5, "saving_interval": {"low": 0.03, "high": 0.07}},
		{"setting": "d", "sessions": 9, "changed_sessions": 9, "saving_usd": 0.6, "saving_interval": {"low": 0.005, "high": 0.007}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	same(t, len(p.Changes), 4)
	for setting, want := range map[string]string{"a": "keep few_sessions", "b": "keep within_noise", "c": "change costs_less", "d": "keep no_saving"} {
		same(t, verdictOn(t, p, setting), want)
	}
}
