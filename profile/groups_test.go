package profile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func profiledWith(t *testing.T, options Options, sessions ...*session.Session) *Profile {
	t.Helper()
	p, err := Run(t.Context(), sessions, options)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEachRequestCountsInItsOwnGroup(t *testing.T) {
	// The third call of the first session is an hour after the others, and so on Monday 1 June. The second session is a trace.
	log, trace := threeCalls(), threeCalls()
	log.Start, log.AgentVersion, log.Project = time.Date(2026, 5, 31, 23, 30, 0, 0, time.UTC), "2.1.39", "/srv/shop"
	log.File, trace.File, trace.ID, trace.Format = "team/ann/2026/one.jsonl", "team/bo/two.trace.jsonl", "two", "codex"
	const last = 16_000*write + 100*output
	const whole = (11_000+4500)*write + 11_000*read + 600*output + last
	for key, want := range map[string]map[string]float64{
		"day":     {"2026-05-31": whole - last, "2026-06-01": last, "unknown": whole},
		"week":    {"2026-05-25": whole - last, "2026-06-01": last, "unknown": whole},
		"month":   {"2026-05": whole - last, "2026-06": last, "unknown": whole},
		"folder":  {"ann": whole, "bo": whole},
		"project": {"/srv/shop": whole, "unknown": whole},
		"model":   {"claude-sonnet-4-5": 2 * whole},
		"agent":   {"claude-code": whole, "codex": whole},
		"version": {"claude-code 2.1.39": whole, "unknown": whole},
		"session": {"one": whole, "two": whole},
	} {
		p, got := profiledWith(t, Options{By: key, Names: true}, log, trace), map[string]float64{}
		for _, g := range p.Groups {
			got[g.Name] = g.CostUSD
		}
		same(t, got, want)
		same(t, slices.Contains(p.WarningCodes, "key_unknown"), want["unknown"] > 0)
	}
	same(t, profiledWith(t, Options{By: "project"}, log).Groups[0].Name, "project-one")
	later := *log
	later.ID, later.Start = "a later one", log.Start.Add(time.Hour)
	same(t, profiledWith(t, Options{By: "folder"}, log, &later).Groups[0].Name, "folder-one")
}

func startingOn(day int, sessions []*session.Session) []*session.Session {
	for _, s := range sessions {
		s.Start = march(day)
	}
	return sessions
}

func march(day int) time.Time { return time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC) }

func TestALongerLifetimeSavesOnTheLaterWork(t *testing.T) {
	// The earlier work had no pauses, and was cheaper for that: the two bills alone would blame the setting.
	earlier, later := startingOn(1, copies(3, busy("a", "claude-code"))), startingOn(9, copies(5, hourLong("b", "claude-code")))
	p := profiledWith(t, Options{Compare: march(9)}, slices.Concat(earlier, later)...)
	same(t, p.Periods[0].PerCallUSD, (101_900*write+(1_010_000-101_900)*read+1000*output)/10)
	same(t, p.Periods[1].CostUSD, 5*(101_900*6e-6+(1_010_000-101_900)*read+1000*output))
	same(t, []float64{p.Periods[0].Setups[0].CacheSeconds, p.Periods[1].Setups[0].CacheSeconds}, []float64{300, 3600})
	same(t, p.Comparison.SavingUSD, 5*hourSaves)
	same(t, p.Verdict[0].Kind, judge.Change)

	p = profiledWith(t, Options{Compare: march(9)}, slices.Concat(startingOn(1, copies(3, hourLong("c", "claude-code"))), later)...)
	same(t, []any{p.Comparison.SavingUSD, p.Verdict[0].Kind}, []any{0.0, judge.Keep})

	if _, err := Run(t.Context(), later, Options{Compare: march(2)}); err == nil || !strings.Contains(err.Error(), "no session started before") {
		t.Errorf("with one period: %v", err)
	}
}

// growing is a session that adds 10,000 tokens at each call. If it has a trigger, a summary of 2,000 then replaces its history.
func growing(id string, calls, trigger int) *session.Session {
	s := threeCalls()
	s.ID, s.Format, s.AgentVersion, s.Messages, s.Calls = id, "claude-code", "2.1.200", nil, nil
	prompt := 0
	for i := range calls {
		usage := session.Usage{Prompt: max(prompt, 10_000) + 10_000, CacheRead: prompt, Output: 100}
		if i == 0 {
			usage.Prompt -= 100
		}
		if trigger > 0 && usage.Prompt > trigger {
			summarizer := session.Usage{Prompt: prompt, CacheRead: prompt, Output: 2000}
			s.Compactions = append(s.Compactions, session.Compaction{Call: i, Automatic: true, Summarizer: summarizer})
			usage.Prompt, usage.CacheRead = 21_900, 10_000
		}
		prompt, usage.CacheWrite = usage.Prompt, usage.Prompt-usage.CacheRead
		s.Messages = append(s.Messages, message(estimator.User, 9900), message(estimator.Assistant, 100))
		s.Calls = append(s.Calls, session.Call{Messages: 2*i + 1, Replied: true, At: time.Duration(i) * time.Second, Model: "claude-opus-4-8", Usage: usage})
	}
	return s
}

func TestATriggerIsSetBackOnlyIfTheEarlierLogsShowAnother(t *testing.T) {
	later := startingOn(9, copies(5, growing("b", 40, 250_000)))
	p := profiledWith(t, Options{Compare: march(9)}, slices.Concat(startingOn(1, copies(2, growing("a", 33, 0))), later)...)
	same(t, []int{p.Periods[0].Setups[0].Trigger, p.Periods[1].Setups[0].Trigger}, []int{0, 249_900})
	// The same work was also recorded with no trigger.
	same(t, p.Comparison.SavingUSD, 5*profiled(t, growing("c", 40, 0)).CostUSD-p.Periods[1].CostUSD)
	if c := p.Comparison; c.NetSaving >= c.Saving {
		t.Errorf("reading again is free: %+v", c)
	}

	p = profiledWith(t, Options{Compare: march(9)}, slices.Concat(startingOn(1, copies(2, growing("a", 12, 0))), later)...)
	same(t, p.Comparison.Changed, 0)
}

// missing is busy, but for some calls that read nothing from the cache. It uses a tool of no known kind.
func missing(id, tool string, calls ...int) *session.Session {
	s := busy(id, "opencode")
	s.Messages[2].Role, s.Messages[2].Kind, s.Messages[2].Tool = estimator.Tool, estimator.KindOther, tool
	for _, i := range calls {
		s.Calls[i].Usage.CacheRead, s.Calls[i].Usage.CacheWrite = 0, s.Calls[i].Usage.Prompt
	}
	return s
}

func TestFarMoreMissesThanUsualAreNotEvictions(t *testing.T) {
	usual := append(copies(8, missing("sound", "lint")), missing("unlucky", "lint", 4))
	same(t, len(profiled(t, usual...).Culprits), 0)

	// Two misses in nine calls may be chance in one session, but not in twelve of one project.
	pruned := copies(12, missing("pruned", "prune", 3, 6))
	same(t, len(profiled(t, pruned[0]).Culprits), 0)
	for _, s := range pruned {
		s.Project = "hash"
	}
	p := profiled(t, slices.Concat(usual, pruned)...)
	const each = (100_500 + 101_100) * (write - read)
	same(t, p.CacheMisses, []CacheMiss{{Cause: "agent or plugin", Calls: 24, CostUSD: 12 * each}, {Cause: "evicted", Calls: 1, CostUSD: 100_700 * (write - read)}})
	same(t, p.Culprits[0].Shared, []Trait{{"tool", "prune", 12, 0}, {"project", "project-pruned0", 12, 0}})
	same(t, p.SessionMisses[0], CacheMiss{"agent or plugin", 2, each, "pruned0"})
}

func TestNamesAreListedOnlyOnRequest(t *testing.T) {
	s := threeCalls()
	s.Messages[2].Subject, s.Calls[2].Needs = "/srv/shop/cart.go", [][]int32{{2}}
	s.Calls[2].Usage = session.Usage{Prompt: 11_400, CacheRead: 10_000, CacheWrite: 1400, Output: 100}
	s.Compactions = []session.Compaction{{Call: 2}}
	p := profiledWith(t, Options{Names: true}, s)
	same(t, p.ByFile, []Content{{"/srv/shop/cart.go", 4000 * write, 4000}})
	same(t, p.LostContext, []Loss{{Session: "one", Subject: "/srv/shop/cart.go", Call: 3, Calls: 1}})
	if p = profiled(t, s); len(p.ByFile)+len(p.LostContext)+len(p.Heaviest[0].Subject) > 0 {
		t.Errorf("%+v", p)
	}
}
