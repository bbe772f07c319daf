package profile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/transcript/session"
	"github.com/ctxbench/ctxbench/tune"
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

// busy is pauses with no pause, so that every call reads the one before from the cache.
func busy(id, format string) *session.Session {
	s := pauses(id, format)
	for i := range s.Calls {
		c := &s.Calls[i]
		c.At = time.Duration(i) * time.Second
		if i > 0 {
			c.Usage.CacheRead, c.Usage.CacheWrite = c.Usage.Prompt-200, 200
		}
	}
	return s
}

// hourLong is pauses with a cache that lasts an hour.
func hourLong(id, format string) *session.Session {
	s := busy(id, format)
	for i := range s.Calls {
		s.Calls[i].At = time.Duration(i) * 20 * time.Minute
		s.Calls[i].Usage.CacheWriteLong = s.Calls[i].Usage.CacheWrite
	}
	return s
}

// hourSaves is what a cache of an hour saves in pauses. Its prompts add up to 1,010,000 tokens.
// For an hour, the last one's 101,900 are written, at $6, and the rest are read.
const hourSaves = 1_010_000*write - 101_900*6e-6 - (1_010_000-101_900)*read

func TestTheAdviceIsThatOfTune(t *testing.T) {
	sessions := slices.Concat(copies(6, pauses("paused", "claude-code")), copies(5, busy("busy", "codex")), copies(2, busy("rows", "usage-rows")))
	tuned, err := tune.Run(t.Context(), sessions, tune.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := profiled(t, sessions...)
	same(t, p.Advice, tuned.Advice)
	if len(p.Changes) != 1 || len(p.Verdict) != 2 || p.Verdict[0].Kind != judge.Change || p.Verdict[1].Kind != judge.Keep {
		t.Fatalf("changes %+v, verdicts %+v", p.Changes, p.Verdict)
	}
	same(t, []string{p.Changes[0].Formats[0], p.Changes[0].Setting}, []string{"claude-code", "cache_ttl=1h"})
	if got := p.Changes[0].SavingUSD / (6 * hourSaves); got < 0.9 || got > 1.001 { // a replay allows for evictions after a pause
		t.Errorf("it saves %v of what arithmetic gives", got)
	}
	same(t, p.Untried, 2)
}

func TestThereIsNoAdviceWithoutEvidence(t *testing.T) {
	same(t, profiled(t, copies(2, pauses("few", "claude-code"))...).Changes, []Change{})
	same(t, profiled(t, copies(6, hourLong("set already", "claude-code"))...).Changes, []Change{})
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
