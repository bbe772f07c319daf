package replay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// script builds a synthetic session, message by message. Sizes are tokens, of 4 bytes unless stated.
type script struct {
	transcript.Session
	model string
	now   time.Duration
	// size is the recorded prompt so far.
	size int
}

func prefix(tokens int) *script {
	s := &script{model: "test-model", size: tokens}
	s.ID, s.Prefix = "script", sized(estimator.System, tokens)
	s.Has = session.Evidence{Usage: true, Times: true, Text: true, Tokens: true, Needs: true}
	return s
}

func sized(role estimator.Role, tokens int) session.Message {
	return session.Message{Measure: estimator.Measure{Role: role, Bytes: 4 * tokens, Tokens: tokens}, Size: tokens}
}

func (s *script) add(role estimator.Role, sizes ...int) *script {
	for _, tokens := range sizes {
		s.Messages, s.size = append(s.Messages, sized(role, tokens)), s.size+tokens
	}
	return s
}

func (s *script) user(tokens int) *script       { return s.add(estimator.User, tokens) }
func (s *script) results(tokens ...int) *script { return s.add(estimator.Tool, tokens...) }

// call is a request for all that came before, and its reply. A reply of 0 is none: the call was aborted.
func (s *script) call(reply int) *script {
	s.Calls = append(s.Calls, session.Call{
		Messages: len(s.Messages), Replied: reply > 0, At: s.now, Model: s.model, Usage: session.Usage{Prompt: s.size, Output: reply},
	})
	if s.now += time.Second; reply > 0 {
		s.add(estimator.Assistant, reply)
	}
	return s
}

func (s *script) times(n int, step func()) *script {
	for range n {
		step()
	}
	return s
}

// turns adds 1,000 tokens from the user and a call with a reply of 1,000, n times.
func (s *script) turns(n int) *script { return s.times(n, func() { s.user(1000).call(1000) }) }

// inherits adds n turns that calls before the session made.
func (s *script) inherits(n, user, reply int) *script {
	return s.times(n, func() { s.user(user).add(estimator.Assistant, reply) })
}

func (s *script) last() *session.Message { return &s.Messages[len(s.Messages)-1] }

// bytes sets the length of the last message, and reasons the part of it that is reasoning.
func (s *script) bytes(n int) *script        { s.last().Bytes = n; return s }
func (s *script) reasons(tokens int) *script { s.last().Reasoning = tokens; return s }

func (s *script) pause(d time.Duration) *script { s.now += d; return s }
func (s *script) on(model string) *script       { s.model = model; return s }

// uses makes the last call's arguments use an identifier that these messages held.
func (s *script) uses(holders ...int32) *script {
	call := &s.Calls[len(s.Calls)-1]
	call.Needs = append(call.Needs, holders)
	return s
}

func (s *script) sessions() []*transcript.Session { return []*transcript.Session{&s.Session} }

// plainRoute states every rule. Prompt and requested output share the window, errors give their figures,
// and the longest common prefix is cached for 5 minutes. A million tokens cost $1, $0.10 if cached, and $5 as output.
func plainRoute(window, reserve int) simulator.Spec {
	return simulator.Spec{
		Window: window, OutputReserve: &reserve, Limit: "input+output", Errors: "anthropic", Reasoning: "kept",
		SummaryTokens: min(3000, window/16),
		Cache: simulator.CacheSpec{
			Kind: "prefix", Minimum: new(0), Interval: new(0), Lookback: new(0), Lifetime: new(5 * time.Minute), Output: new(false),
		},
		Prices: simulator.PriceSpec{Input: new(1.0), Output: new(5.0), CacheRead: new(0.1), CacheWrite: new(1.0), TierAbove: new(0)},
	}
}

func optionsFor(t testing.TB, route simulator.Spec, specs ...string) replay.Options {
	t.Helper()
	contenders, err := replay.Contenders(specs...)
	if err != nil {
		t.Fatal(err)
	}
	return replay.Options{Policies: contenders, Routes: []simulator.Spec{route}}
}

func mustRun(t testing.TB, sessions []*transcript.Session, options replay.Options) *replay.Result {
	t.Helper()
	result, err := replay.Run(t.Context(), sessions, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// played is one session under one policy.
type played struct {
	replay.Explanation
	t testing.TB
}

func explained(t testing.TB, session *transcript.Session, spec string, route simulator.Spec) played {
	t.Helper()
	all, err := replay.Explain(t.Context(), []*transcript.Session{session}, optionsFor(t, route, spec))
	if err != nil {
		t.Fatal(err)
	}
	return played{all[0], t}
}

func (s *script) play(t testing.TB, spec string, route simulator.Spec) played {
	t.Helper()
	return explained(t, &s.Session, spec, route)
}

// scores are values by metric key.
type scores map[string]float64

func (p played) has(want scores) played {
	p.t.Helper()
	for key, value := range want {
		metric, err := metrics.Find(key)
		if err != nil {
			p.t.Fatal(err)
		}
		if got, certainty := metric.Of(&p.Score.Metrics); got != value || certainty != metrics.Known {
			p.t.Errorf("%s: %s = %v (certainty %d), want %v", p.Policy, key, got, certainty, value)
		}
	}
	return p
}

// step is the account of a call, counted from 1.
func (p played) step(call int) replay.Step {
	p.t.Helper()
	if call > len(p.Steps) {
		p.t.Fatalf("%s: the session ended at call %d, before %d", p.Policy, len(p.Steps), call)
	}
	return p.Steps[call-1]
}

// compactedAt lists the calls at which history was rewritten.
func (p played) compactedAt() (calls []int) {
	for _, step := range p.Steps {
		if step.Compactions > 0 {
			calls = append(calls, step.Call)
		}
	}
	return calls
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func expectMention(t testing.TB, lines []string, phrase string) {
	t.Helper()
	if !strings.Contains(strings.Join(lines, "\n"), phrase) {
		t.Errorf("%q does not mention %q", lines, phrase)
	}
}
