package play_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/regression"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// threeRuns has three runs of 12 calls, a minute apart. Each call but a run's last has two results. The prefix has 3,000 tokens, and each message 1,000.
// Each call needs the message that is 14 before it.
//
// So the usage after call n of the first run is 2,000 + 3,000n. It passes 0.7 of the window of 40,000 at call 9, and the sound agent
// compacts at call 10. That leaves 8,000 tokens with a summary of 1,000, and the next compactions come at calls 18, 27 and 35.
func threeRuns() []*session.Session {
	s := fixtures.Turns(0, 3000, 0, 0)
	s.Has = session.Evidence{Text: true, Times: true, Needs: true}
	for i, letter := range strings.Repeat("U"+strings.Repeat("ATT", 11)+"A", 3) {
		role := map[rune]estimator.Role{'U': estimator.User, 'A': estimator.Assistant, 'T': estimator.Tool}[letter]
		s.Messages = append(s.Messages, session.Message{Measure: estimator.Measure{Role: role, Bytes: 800}, Size: 1000})
		if role == estimator.Assistant {
			s.Calls = append(s.Calls, session.Call{Messages: i, Replied: true, Model: "claude-sonnet-4-5", At: time.Duration(len(s.Calls)) * time.Minute})
			s.Calls[len(s.Calls)-1].Needs = [][]int32{{int32(max(0, i-14))}}
		}
	}
	return []*session.Session{s}
}

var smallRoute = simulator.Spec{Model: "claude-sonnet-4-5", Window: 40_000, OutputReserve: new(1000), SummaryTokens: 1000}

func agentOptions(route simulator.Spec, bugs ...string) replay.Options {
	options := replay.Options{Routes: []simulator.Spec{route}, ScoresOnly: true}
	for i, bug := range bugs {
		options.Policies = append(options.Policies, bench.RealAgent("mine"+strings.Repeat("2", i), switchedAgent{bug}))
	}
	return options
}

func runAgents(t *testing.T, route simulator.Spec, bugs ...string) *replay.Result {
	t.Helper()
	result, err := replay.Run(t.Context(), threeRuns(), agentOptions(route, bugs...))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func scoreOf(t *testing.T, bug string) *replay.SessionScore {
	t.Helper()
	return &runAgents(t, smallRoute, bug).Results[0].BySession[0]
}

// soundBaseline writes the baseline of the agent with no switch.
func soundBaseline(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "baseline.json")
	if _, err := gate.Update(path, runAgents(t, smallRoute, ""), gate.Rules{}); err != nil {
		t.Fatal(err)
	}
	return path
}

func check(t *testing.T, baseline, bug string) *gate.Comparison {
	t.Helper()
	c, err := gate.Check(baseline, runAgents(t, smallRoute, bug), gate.Rules{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// This switches publicly reported bugs on in a Go agent, on a synthetic session. The 32 of docs/ci.md were also switched on
// in a small real agent, on two disjoint sets of 8 real traces. Two of them show only if the summarizer gives empty answers.
func TestEachBugFailsTheGateAndIsNamed(t *testing.T) {
	baseline := soundBaseline(t)
	for _, c := range []struct {
		bug, metric string
		code        finding.Code
		call        int
	}{
		{"loses a tool", "prefix_losses", finding.ToolsLost, 10},
		{"loses all tools", "prefix_losses", finding.ToolsLost, 10},
		{"guts the tools", "prefix_losses", finding.ToolsCut, 10},
		{"loses an instruction", "prefix_losses", finding.SystemLost, 10},
		{"forgets the rules", "unseen_drops", finding.StandingDropped, 10},
		{"does not chain summaries", "unseen_drops", finding.SummaryDropped, 18},
		{"summarizes no reply", "unseen_replies", finding.SummarySawPart, 10},
		{"drops the request", "lost_requests", finding.RequestLost, 10},
		{"only summarizes the request", "absent_requests", finding.RequestAbsent, 10},
		{"shortens the request", "absent_requests", finding.RequestAbsent, 10},
		{"repeats the request", "misordered", finding.Repeated, 10},
		{"puts the rules back twice", "misordered", finding.StandingRepeated, 10},
		{"puts the summary last", "misordered", finding.Buried, 10},
		{"blanks the newest result", "unsent_messages", finding.ResultUnsent, 10},
		{"caps the summary", "gutted_summaries", finding.SummaryGutted, 10},
		{"stores the summary's start", "gutted_summaries", finding.SummaryGutted, 10},
		{"asks for too much output", "invalid_requests", finding.Invalid, 10},
		{"loops", "runaways", finding.Runaway, 10},
		{"has a larger system prompt", "own_prefix_tokens", finding.PrefixGrew, 1},
		{"does not store it", "total_usd", finding.NotStored, 11},
		// The 14th call would have 42,000 tokens.
		{"ignores cached tokens", "overflows", finding.TriggerIgnoresCache, 14},
		// The usage of four calls adds up to 38,000.
		{"sums usage", "total_usd", finding.TriggerSumsUsage, 5},
		{"sums usage for ever", "total_usd", finding.TriggerSumsUsage, 5},
		// With 10,000 more, the usage passes the trigger at call 6.
		{"counts unread tools", "lost_context", finding.CompactsEarlier, 7},
		{"loses its marker", "total_usd", finding.MarkersLost, 10},
		// Call 3 is the first to repeat a reply.
		{"marks only the user's text", "total_usd", finding.LoopUncached, 3},
		{"shuffles the tools", "total_usd", finding.CacheBroken, 2},
		{"has a clock in its system prompt", "total_usd", finding.CacheBroken, 2},
	} {
		t.Run(c.bug, func(t *testing.T) {
			changes := check(t, baseline, c.bug).Changes
			named := func(f regression.Finding) bool { return f.Code == c.code && f.Call == c.call }
			if !slices.ContainsFunc(changes, func(change gate.Change) bool {
				return change.Fails() && change.Metric == c.metric && slices.ContainsFunc(change.Findings, named)
			}) {
				t.Errorf("%s does not fail for %s at call %d: %v", c.metric, c.code, c.call, changes)
			}
			for _, change := range changes {
				if change.Fails() && len(change.Findings) == 0 {
					t.Errorf("no reason is given: %v", change)
				}
			}
		})
	}
}

func TestASoundAgentHasNoFindingAndPasses(t *testing.T) {
	baseline := soundBaseline(t)
	for _, change := range []string{
		"", "a slightly lower trigger", "has one more sentence", "results come as they finish", "offers the summarizer tools",
	} {
		if score := scoreOf(t, change); len(score.Findings) > 0 || score.Served != 36 || score.Compactions != 4 {
			t.Errorf("%q: %d calls served, %d compactions, and %v", change, score.Served, score.Compactions, score.Findings)
		}
		if c := check(t, baseline, change); !c.Passed {
			t.Errorf("%q: %v", change, c.Changes)
		}
	}
	if score := scoreOf(t, "ends in a note that changes"); len(score.Findings) > 0 {
		t.Errorf("a note at the end: %v", score.Findings)
	}
}

func TestTheCountsAreExact(t *testing.T) {
	// The runs end at calls 12, 24 and 36, and lose their requests at calls 10, 19 and 28, since each compaction leaves 1,000 tokens less.
	if s := scoreOf(t, "drops the request"); s.AbsentRequests != 3+6+9 || s.LostRequests != 3 || s.UnseenDrops != 3 {
		t.Errorf("%d absent, %d lost, %d unseen", s.AbsentRequests, s.LostRequests, s.UnseenDrops)
	}
	if s := scoreOf(t, "does not chain summaries"); s.UnseenDrops != 3 || s.UnseenReplies != 0 {
		t.Errorf("%d unseen drops and %d unseen replies", s.UnseenDrops, s.UnseenReplies)
	}
	lost := scoreOf(t, "loses a tool")
	if want := "after the compaction at call 10, the request has lost 1 of its 3 tools"; lost.PrefixLosses != 1 || lost.Findings[0].String() != want {
		t.Errorf("%d losses: %v", lost.PrefixLosses, lost.Findings)
	}
}

func TestAnEndlessLoopEndsItsSessionAndIsBilled(t *testing.T) {
	s := scoreOf(t, "loops")
	if s.Runaways != 1 || s.Served != 9 || s.SummarizerCalls != 21 || s.OutputTokens != (9+21)*1000 || s.End != bench.Failed {
		t.Errorf("%+v", s)
	}
}

func TestARequestThatIsSentTwiceIsABilledRetry(t *testing.T) {
	once, twice := scoreOf(t, ""), scoreOf(t, "sends twice")
	if twice.Served != 36 || twice.Retries != 36 || twice.OutputTokens != once.OutputTokens+36*1000 || len(twice.Findings) > 0 {
		t.Errorf("%+v", twice)
	}
}

func TestNobodyWaitsForASummaryInTheBackground(t *testing.T) {
	// A summary takes over 30 seconds. What is left without that is filling the cache again, which takes under one.
	blocking, ahead := scoreOf(t, ""), scoreOf(t, "summarizes ahead")
	if ahead.SummarizerCalls <= ahead.Compactions || ahead.WaitSeconds > float64(ahead.Compactions) || blocking.WaitSeconds < 4*30 {
		t.Errorf("%.0f seconds for %d summaries, of which %d are used; the blocking agent waits %.0f",
			ahead.WaitSeconds, ahead.SummarizerCalls, ahead.Compactions, blocking.WaitSeconds)
	}
}

func TestASummarizerWithToolsMayCallOne(t *testing.T) {
	route := smallRoute
	route.Summarizer.Empty = 1
	s := &runAgents(t, route, "offers the summarizer tools").Results[0].BySession[0]
	if f := s.Findings.Find(finding.SummaryFailed); f == nil || f.Call != 10 || s.UnseenReplies == 0 || s.Served != 36 {
		t.Errorf("%+v", s)
	}
}

func TestBreakingTheCacheIsAnAct(t *testing.T) {
	route := smallRoute
	route.Window = 200_000
	if v := runAgents(t, route, "has a clock in its system prompt", "").Verdict[0]; v.Kind != judge.Wins || v.Best.Policy != "mine2" {
		t.Errorf("%+v", v)
	}
}

func TestExplainShowsEachRequestAndWhatChangedFirst(t *testing.T) {
	explanations, err := replay.Explain(t.Context(), threeRuns(), agentOptions(smallRoute, "loses a tool", "has a clock in its system prompt", ""))
	if err != nil {
		t.Fatal(err)
	}
	// The system prompt and the rules are the first two messages.
	for i, want := range []string{"the tools", "the system prompt", "message 3"} {
		step := explanations[i].Steps[9]
		if step.Changed != want || len(step.Requests) != 2 || step.Requests[0].Kind != "summary" || step.Requests[1].Size != step.Sent {
			t.Errorf("want %s: %+v", want, step)
		}
	}
	if err := gate.Explain(soundBaseline(t), explanations[:1]); err != nil {
		t.Fatal(err)
	}
	if changes := explanations[0].Baseline.Changes; !slices.Contains(changes, regression.MetricChange{Metric: "prefix_losses", New: 1}) {
		t.Errorf("%+v", changes)
	}
}

func TestAFirstBaselineShowsTheFaultsThatItAccepts(t *testing.T) {
	c, err := gate.Update(filepath.Join(t.TempDir(), "baseline.json"), runAgents(t, smallRoute, "loses a tool"), gate.Rules{})
	if err != nil {
		t.Fatal(err)
	}
	accepted := map[string]gate.Change{}
	for _, change := range c.Accepted {
		accepted[change.Metric] = change
	}
	if loss := accepted["prefix_losses"]; !c.Passed || accepted["served"].New != 36 || loss.New != 1 || len(loss.Findings) != 1 {
		t.Errorf("%+v", c.Accepted)
	}
}
