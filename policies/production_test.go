package policies_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/policies"
)

type summaryAnswer = func(policies.SummaryRequest, string, policies.Usage) (string, policies.Usage, error)

func answering(text, stopReason string) summaryAnswer {
	return func(_ policies.SummaryRequest, _ string, usage policies.Usage) (string, policies.Usage, error) {
		usage.Finish = policies.FinishOf(stopReason)
		return text, usage, nil
	}
}

func refusing(err error) summaryAnswer {
	return func(policies.SummaryRequest, string, policies.Usage) (string, policies.Usage, error) {
		return "", policies.Usage{}, err
	}
}

// onlyWarm gives a bad answer to warm requests, and notes the kind of each request.
func onlyWarm(bad summaryAnswer, kinds *string) summaryAnswer {
	return func(request policies.SummaryRequest, text string, usage policies.Usage) (string, policies.Usage, error) {
		if !request.Warm {
			*kinds += "c"
			return text, usage, nil
		}
		*kinds += "w"
		return bad(request, text, usage)
	}
}

func TestOnlyAFinishedAndPlausibleSummaryReplacesHistory(t *testing.T) {
	long := strings.Repeat("The parser was rewritten. ", 40)
	for name, bad := range map[string]summaryAnswer{
		"a next step":   answering("Let me check one more file first.", "end_turn"),
		"a refusal":     answering("I'm sorry, but I can't help with that.", "stop"),
		"a tool call":   answering(long, "tool_use"),
		"a pause":       answering(long, "pause_turn"),
		"a full window": answering(long, "model_context_window_exceeded"),
		"an error":      refusing(errors.New("unexpected EOF")),
	} {
		a := newTextAgent("guard-compaction:at=50k,summary=warm", 100_000)
		a.onSummary = bad
		a.turns(t, 6, 10_000)
		check(t, name+": compactions", a.count(policies.Compacted), 0)

		var kinds string
		a = newTextAgent("guard-compaction:at=50k,summary=warm", 100_000)
		a.onSummary = onlyWarm(bad, &kinds)
		a.turns(t, 6, 10_000)
		check(t, name+": requests", kinds, "wc")
		check(t, name+": prompt", a.lastSent(), "S2 7 8 9 10")
	}
}

func TestWhenNoWarmRequestIsMade(t *testing.T) {
	for want, change := range map[string]func(*policies.Route){
		"wcc": func(*policies.Route) {}, // once the form of one has been refused
		"cc":  func(r *policies.Route) { r.ColdSummaries = true },
		"cc ": func(r *policies.Route) { r.ThinkingBudget, r.MaxOutput = 31_000, 32_000 },
	} {
		var kinds string
		a := newTextAgent("guard-compaction:at=50k,summary=warm", 100_000)
		change(&a.Route)
		a.onSummary = onlyWarm(refusing(&policies.ResponseError{Status: 400, Body: []byte("roles must alternate")}), &kinds)
		a.turns(t, 9, 10_000)
		check(t, "requests", kinds, strings.TrimSpace(want))
	}
}

func TestAWarmRequestAllowsForTheThinkingBudget(t *testing.T) {
	a := newTextAgent("guard-compaction:at=50k,summary=warm", 100_000)
	a.Route.ThinkingBudget = 10_000
	var output int
	a.onSummary = func(request policies.SummaryRequest, text string, usage policies.Usage) (string, policies.Usage, error) {
		output = request.MaxOutput
		return text, usage, nil
	}
	a.turns(t, 6, 10_000)
	check(t, "output", output, 10_000+2*3000)
}

// headerError holds its response, as the errors of the official SDKs do.
type headerError struct {
	StatusCode int
	Response   *http.Response
}

func (*headerError) Error() string { return "429 Too Many Requests" }

func TestABusySummarizerIsWaitedForAndNothingIsDropped(t *testing.T) {
	for _, busy := range []error{
		&policies.ResponseError{Status: 429, RetryAfter: 20 * time.Second},
		fmt.Errorf("asking: %w", &headerError{429, &http.Response{Header: http.Header{"Retry-After": {"20"}}}}),
	} {
		a := newTextAgent("jan:guard=true", 60_000)
		a.write("uauauau", 10_000)
		a.limit, a.onSummary = 1_000_000, refusing(busy)
		for _, left := range []time.Duration{20 * time.Second, 19 * time.Second} {
			failure, _ := errors.AsType[*policies.SummaryError](a.call(t))
			check(t, "pause", failure != nil && failure.RetryAfter == left, true)
		}
		check(t, "requests in the pause", len(a.asked), 1)
		check(t, "compactions", a.count(policies.Compacted), 0)

		var waited time.Duration
		a.Wait = func(_ context.Context, pause time.Duration) error {
			waited, a.onSummary = waited+pause, nil
			return nil
		}
		check(t, "error", a.call(t), nil)
		check(t, "waited", waited, 18*time.Second)
	}
}

func TestUsageThatIsSummedOverPassesCompactsNothing(t *testing.T) {
	for _, says := range []bool{true, false} {
		a := newTextAgent("guard-compaction", 200_000)
		a.turns(t, 44, 1000)
		a.onSend = func(usage policies.Usage) (policies.Usage, error) {
			usage.Prompt, usage.Summed = 4*usage.Prompt, says
			return usage, nil
		}
		a.turns(t, 5, 1000)
		check(t, "compactions", a.count(policies.Compacted), 0)
		check(t, "doubts", a.count(policies.UsageDoubted) > 0, !says)
	}
}

func TestRenewalsStopWhenOneDoesNotReadTheCache(t *testing.T) {
	a := newAgent("guard-compaction:keep_warm=1h", 200_000)
	a.sellsTwoLifetimes()
	renewals := 0
	a.Warm = func(_ context.Context, messages []message) (policies.Usage, error) {
		renewals++
		return policies.Usage{Prompt: a.prefix + weight(messages), CacheRead: a.prefix}, nil
	}
	a.turns(t, 10)
	for _, want := range []int{1, 2, 2} { // one for each pause, and none after two misses
		a.turns(t, 1)
		check(t, "error", a.wait(t.Context(), time.Hour), nil)
		check(t, "renewals", renewals, want)
		check(t, "events", len(a.saw(policies.RenewalMissed)), want)
	}
}

func TestSummaryAndReserveScaleToALearnedWindow(t *testing.T) {
	for _, spec := range []string{"guard-compaction", "adaptive"} {
		for _, truncates := range []bool{false, true} {
			a := newAgent(spec, 4096)
			a.Route = policies.Route{Window: 32_768, Reserve: 4096, SummaryTokens: 2048}
			a.truncates = truncates
			for range 40 {
				a.add(0, 300)
				check(t, spec+": error", a.call(t.Context(), 100), nil)
			}
			check(t, spec+": failed summaries", len(a.saw(policies.SummaryFailed)), 0)
			check(t, spec+": the last prompt fits", a.prefix+weight(a.lastSent()) <= 4096, true)
		}
	}
}

func TestTheReserveIsUsedUpBeforeAStopWhereOnlyTheInputIsLimited(t *testing.T) {
	for _, c := range []struct {
		spec        string
		limitsInput bool
		tokens      int
		stops       bool
	}{
		{"guard-compaction", true, 60_000, false}, {"adaptive", true, 60_000, false}, {"guard-compaction", true, 65_000, true},
		{"adaptive", true, 65_000, true},
		{"guard-compaction", false, 60_000, true}, {"hard-guard", true, 60_000, true},
	} {
		a := newTextAgent(c.spec, 64_000)
		a.Route.Reserve, a.Route.LimitsInput = 8000, c.limitsInput
		check(t, fmt.Sprint(c, " stops"), errors.Is(a.say(t, c.tokens), policies.ErrContextLimit), c.stops)
		check(t, fmt.Sprint(c, " overflows"), a.overflows, 0)
	}
}

// After a rejection, Claude Code's summary request ends at the cut. Its answer must fit the window too.
func TestAPrefixSummaryAtAFullWindowHasRoomForItsAnswer(t *testing.T) {
	a := newTextAgent("claude-code", 200_000)
	a.Route.Model = "claude-sonnet-4-5"
	a.onSummary = func(request policies.SummaryRequest, text string, usage policies.Usage) (string, policies.Usage, error) {
		check(t, "it is warm, and fits", request.Warm && usage.Prompt+usage.Output <= a.limit, true)
		return text, usage, nil
	}
	a.turns(t, 110, 2009)
	check(t, "summaries", len(a.asked), 1)
}
