package replay_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/policytest"
	specs "github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

var seeds = flag.Int("seeds", 500, "number of random sessions in each property test")

func randomSession(r *rand.Rand) *transcript.Session {
	return fixtures.Generate(r.Uint64(), fixtures.Shape{
		Calls: 20 + r.IntN(80), Model: policytest.Pick(r, "claude-sonnet-4-5", "gpt-5.4", "claude-fable-5-1"),
		Window: policytest.Pick(r, 0, 64_000), PrefixBytes: policytest.Pick(r, 400, 6000), RunCalls: policytest.Pick(r, 1, 8, 100),
		ResultBytes: policytest.Pick(r, 200, 1400, 6000), DumpBytes: policytest.Pick(r, 0, 100_000), Reasoning: policytest.Pick(r, 0, 300),
		Parallel: r.IntN(50), Pauses: r.IntN(50), Dense: r.IntN(30), MissingUsage: policytest.Pick(r, 0, 0, 20, 100),
	})
}

func randomRoute(r *rand.Rand) simulator.Spec {
	window := policytest.Pick(r, 4096, 8192, 16_000, 40_000)
	route := simulator.Spec{
		Window: window, ConfiguredWindow: policytest.Pick(r, window, window, window*5, window/2),
		Limit:     policytest.Pick(r, "input", "input+output", "input-cap", "truncate"),
		Errors:    policytest.Pick(r, "anthropic", "openai-responses", "vllm"),
		Reasoning: policytest.Pick(r, "", "kept", "current-turn", "bound", "bound-dropped"), Tokenizer: policytest.Pick(r, "", "", "claude-new"),
		Cache:         simulator.CacheSpec{Kind: policytest.Pick(r, "", "none", "checkpoints", "intervals", "prefix")},
		MaxToolResult: policytest.Pick(r, 0, 0, 1000),
	}
	if route.Cache.Kind == "intervals" {
		route.Cache.Interval = new(128)
	}
	route.Summarizer.Model, route.Summarizer.Window = policytest.Pick(r, "", "", "gpt-4o"), policytest.Pick(r, 0, 0, window/2)
	if r.IntN(3) == 0 {
		route.Summarizer.Faults = simulator.Faults{
			Fail: r.Float64() / 3, Empty: r.Float64() / 3, Oversize: r.Float64() / 3, Growth: r.Float64() / 3,
		}
	}
	return route
}

func TestScoresAddUpOnRandomSessions(t *testing.T) {
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		session, route, spec := randomSession(r), randomRoute(r), policytest.Spec(r)
		policy := policies.MustParse(spec)
		if r.IntN(3) == 0 {
			policy.Estimator = estimator.Estimator{Method: estimator.Exact}
		}
		before := marshalled(t, session)
		p := explained(t, session, policy.String(), route)
		m, last := p.Score, p.Steps[len(p.Steps)-1]
		holds := func(property string, ok bool) {
			if !ok {
				t.Fatalf("seed %d, %s: untrue that %s\n%s\n%+v", seed, policy, property, marshalled(t, route), m)
			}
		}
		holds("the session is unchanged", marshalled(t, session) == before)
		holds("no call is parted from its result", m.Unpaired == 0)
		holds("a session has one end", m.Completed+m.Stops+m.Failures == 1 && len(p.Steps) == m.Served+1-m.Completed)
		holds("only a guard stops", m.Stops == 0 || policy.Guard)
		holds("a false stop would have been accepted", m.FalseStops == 0 || last.Attempts > 0 || len(last.Events) > 0 ||
			last.Size <= last.Limit)
		holds("each break has a compaction", m.Breaks() <= m.Compactions)
		holds("each retry has a rejection", m.Retries <= m.Overflows && m.MissedOverflows+m.UncheckedOverflows <= m.Overflows)
		holds("no thinking is sent that the provider refuses", m.StaleThinking == 0)
		capped := slices.ContainsFunc(policy.Settings(), func(s policies.Setting) bool {
			return s.Key == "cap" && s.Value != "0" && s.Value != "off"
		})
		holds("only a loss makes a miss", m.ContextMisses == 0 || capped || m.Compactions+m.TruncatedTokens > 0)
		holds("the floor is a floor", m.FloorUSD <= m.CostUSD-m.SummarizerUSD-m.UpkeepUSD+1e-5)
		for _, k := range metrics.List() {
			value, _ := k.Of(&m.Metrics)
			holds(k.Key+" is not negative", value >= 0)
		}
		exact := policy.Estimator.Method == estimator.Exact
		for _, step := range p.Steps {
			holds("retries are bounded", step.Attempts <= 1+policy.Recovery.Retries || m.SummarizerFailures > 0)
			holds("what is accepted fits", step.Sent <= step.Limit && step.CacheRead <= step.Sent)
			holds("no compaction grows the prompt", step.Sent <= step.Size || !exact)
			holds("with no compaction the prompt is whole",
				step.Compactions > 0 || step.End != "" || step.Sent == step.Size || route.Limit == "truncate" || capped)
		}
		holds("an exact guard that is told the truth meets no 400 of its own", m.MissedOverflows == 0 ||
			!exact || !policy.Guard || route.ConfiguredWindow > route.Window || policy.Reserve != nil)
	}
}

// A Conversation on a provider of a few lines makes the decisions that a replay reports.
func TestConversationAndReplayAgree(t *testing.T) {
	for seed := range *seeds / 2 {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		// With no reasoning to drop, a message has one size throughout.
		recorded := fixtures.Generate(r.Uint64(), fixtures.Shape{Calls: 80, PrefixBytes: 4000, Parallel: 20, Dense: 10, Pauses: 20})
		route := plainRoute(policytest.Pick(r, 8192, 20_000), 1000)
		route.ConfiguredWindow, route.SummaryTokens, route.MaxOutput = route.Window*policytest.Pick(r, 1, 1, 4), 400, 2000
		spec := policytest.Spec(r)
		if policies.MustParse(spec).Summary.Background != (policies.Amount{}) { // the provider below counts a request at the call that waits for it
			split, _ := specs.Split(spec)
			if spec = split.With("background", "0").String(); !parses(spec) {
				continue
			}
		}

		var want []string
		for _, step := range explained(t, recorded, spec, route).Steps {
			want = append(want, fmt.Sprint(step.Sent, step.Attempts, step.SummarizerCalls, step.Compactions))
		}
		if diff := cmp.Diff(want, converse(t, recorded, spec, route)); diff != "" {
			t.Fatalf("seed %d, %s:\n%s", seed, spec, diff)
		}
	}
}

func parses(spec string) bool {
	_, err := policies.Parse(spec)
	return err == nil
}

func converse(t *testing.T, recorded *transcript.Session, spec string, route simulator.Spec) (steps []string) {
	type message = session.Message
	var (
		reply                                  message
		sent, attempts, summaries, compactions int
		rewrote                                bool
	)
	accept := func(messages []message, size, output int) (int, error) {
		for _, m := range messages {
			size += m.Size
		}
		if size+output > route.Window {
			return 0, &policies.OverflowError{Overflow: policies.Overflow{Limit: route.Window, Prompt: size}}
		}
		return size, nil
	}
	c := policies.Conversation[message]{
		Policy: policies.MustParse(spec), Prefix: recorded.Prefix.Measure,
		Route: policies.Route{
			Model:  recorded.Calls[0].Model,
			Window: route.ConfiguredWindow, Reserve: *route.OutputReserve, SummaryTokens: route.SummaryTokens, MaxOutput: route.MaxOutput,
			CacheLifetime: 5 * time.Minute, Prices: policies.Prices{Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1},
		},
		Adapter: policies.Adapter[message]{
			Measure: func(m message) policies.Measure { return m.Measure },
			User: func(text string) message {
				tokens := 0 // a replay does not count the few words that open a prompt which would start with a reply
				if strings.HasPrefix(text, policies.DefaultInstruction[:20]) {
					tokens = simulator.InstructionTokens
				}
				if _, summary, found := strings.Cut(text, "<summary>\n"); found {
					_, _ = fmt.Sscan(summary, &tokens)
				}
				m := sized(estimator.User, tokens)
				m.Tokens = int(float64(tokens)/1.18 + 0.5) // o200k's count of what Claude wrote
				return m
			},
			Clip: func(m message, limit int) message {
				m.Size = min(m.Size, max(32, m.Size*limit/m.Bytes))
				return m
			},
		},
		Send: func(_ context.Context, messages []message) (_ message, _ policies.Usage, err error) {
			attempts++
			if rewrote {
				compactions++
				rewrote = false
			}
			sent, err = accept(messages, recorded.Prefix.Size, *route.OutputReserve)
			return reply, policies.Usage{Prompt: sent, Output: reply.Size}, err
		},
		Summarize: func(_ context.Context, messages []message, request policies.SummaryRequest) (string, policies.Usage, error) {
			summaries++
			fixed := 0
			if request.Warm {
				fixed = recorded.Prefix.Size
			}
			size, err := accept(messages, fixed, request.MaxOutput)
			tokens := request.Tokens + request.Restore
			return fmt.Sprint(tokens, " tokens of summary"), policies.Usage{Prompt: size, Output: tokens, Finish: policies.FinishOf("stop")}, err
		},
		OnEvent: func(e policies.Event) {
			rewrote = rewrote || e.Kind == policies.Compacted
		},
	}
	c.Warm = func(context.Context, []message) (policies.Usage, error) { return policies.Usage{}, nil }
	var history []message
	keepUp := func(until time.Time) {
		for at, due := c.NextUpkeep(); due && at.Before(until); at, due = c.NextUpkeep() {
			if err := c.Upkeep(t.Context(), history, at); err != nil && !errors.Is(err, policies.ErrSummary) {
				t.Fatal(err)
			}
		}
	}
	for i, call := range recorded.Calls {
		reply, sent, attempts, summaries, compactions = recorded.Messages[call.Messages], 0, 0, 0, 0
		now := time.Unix(0, 0).Add(call.At)
		keepUp(now)
		history = recorded.Messages[:call.Messages]
		_, err := c.Call(t.Context(), history, now)
		if err == nil && i == len(recorded.Calls)-1 {
			keepUp(now.AddDate(1, 0, 0))
		}
		steps = append(steps, fmt.Sprint(sent, attempts, summaries, compactions))
		if errors.Is(err, policies.ErrOverflow) || errors.Is(err, policies.ErrContextLimit) || errors.Is(err, policies.ErrSummary) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	return steps
}
