package policies_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/internal/answer"
)

// message is a synthetic message: sizes stand in for its text.
type message struct {
	// id is the place in the log, or -1 for a summary or an instruction.
	id            int
	role          estimator.Role
	kind          estimator.Kind
	bytes, tokens int
	// results is how many tools a reply calls, and answers is the reply that a result is for.
	results, answers int
	clipped          bool
}

var adapter = policies.Adapter[message]{
	Measure: func(m message) policies.Measure {
		measure := policies.Measure{Role: m.role, Bytes: m.bytes, Tokens: m.tokens, Kind: m.kind}
		if m.role == estimator.Assistant {
			measure.ArgumentBytes = m.bytes / 2
		}
		return measure
	},
	Content: func(m message) any {
		m.results = 0 // it is counted up after the reply has been sent
		return m
	},
	User: func(text string) message { return message{id: -1, bytes: len(text), tokens: (len(text) + 3) / 4} },
	Clip: func(m message, limit int) message {
		m.bytes, m.tokens, m.clipped = limit, 1+m.tokens*limit/m.bytes, true
		return m
	},
	ClipArguments: func(m message, limit int) message {
		removed := m.bytes/2 - limit
		m.bytes, m.tokens, m.clipped = m.bytes-removed, m.tokens-m.tokens*removed/m.bytes, true
		return m
	},
}

// recordBytes is what a Conversation puts around a summary.
var recordBytes = len(answer.AsRecord(""))

// summaryOf is text that weighs the given tokens as a record.
func summaryOf(tokens int) string { return strings.Repeat("s", max(1, 4*tokens-recordBytes)) }

// agent is a host of a Conversation together with its provider, which shares no code with the simulator.
type agent struct {
	*policies.Conversation[message]
	log []message
	now time.Time

	// The provider rejects a prompt over limit - output, or cuts it short in silence.
	prefix, limit, output, summarizerLimit int
	noFigures, noUsage, truncates          bool
	// summarize, if set, replaces a summarizer that writes what it is asked for.
	summarize func(request policies.SummaryRequest, size int) (string, error)

	reply     message
	sent      [][]message
	asked     [][]message
	warmed    []time.Time
	events    []policies.Event
	overflows int
}

// newAgent has a prefix of 1,000 tokens, is told the provider's true window, and asks for summaries of 3,000 at most.
func newAgent(spec string, window int) *agent {
	a := &agent{prefix: 1000, limit: window, now: time.Unix(0, 0)}
	a.Conversation = &policies.Conversation[message]{
		Policy: policies.MustParse(spec), Route: policies.Route{Window: window, SummaryTokens: min(3000, window/16)}, Adapter: adapter,
		Prefix: policies.Measure{Bytes: 4000, Tokens: 1000},
		Send:   a.send, Summarize: a.summary, Warm: a.warm, OnEvent: func(e policies.Event) { a.events = append(a.events, e) },
	}
	return a
}

// restart moves the state to a new Conversation, as a program that was stopped and started would.
func (a *agent) restart(t testing.TB) {
	t.Helper()
	state, err := a.Save()
	if err != nil {
		t.Fatal(err)
	}
	a.Conversation = &policies.Conversation[message]{
		Policy: a.Policy, Route: a.Route, Prefix: a.Prefix, Adapter: a.Adapter,
		Send: a.Send, Summarize: a.Summarize, Warm: a.Warm, OnEvent: a.OnEvent, Recorder: a.Recorder,
	}
	if err := a.Restore(state); err != nil {
		t.Fatalf("%v\n%s", err, state)
	}
}

func weight(messages []message) (tokens int) {
	for _, m := range messages {
		tokens += m.tokens
	}
	return tokens
}

func (a *agent) accept(size, output, limit int) (policies.Usage, error) {
	switch {
	case size+output <= limit || a.truncates:
		return policies.Usage{Prompt: min(size, limit)}, nil
	case a.noFigures:
		a.overflows++
		return policies.Usage{}, errors.New("400: Your input exceeds the context window of this model")
	case size <= limit:
		a.overflows++
		return policies.Usage{}, fmt.Errorf("400: input length and `max_tokens` exceed context limit: %d + %d > %d", size, output, limit)
	default:
		a.overflows++
		return policies.Usage{}, fmt.Errorf("400: prompt is too long: %d tokens > %d maximum", size, limit)
	}
}

func (a *agent) send(_ context.Context, messages []message) (message, policies.Usage, error) {
	a.sent = append(a.sent, append([]message{}, messages...))
	usage, err := a.accept(a.prefix+weight(messages), a.output, a.limit)
	if usage.Output = a.reply.tokens; a.noUsage {
		usage = policies.Usage{}
	}
	return a.reply, usage, err
}

func (a *agent) summary(_ context.Context, messages []message, request policies.SummaryRequest) (string, policies.Usage, error) {
	a.asked = append(a.asked, messages[:len(messages)-1])
	size, limit := weight(messages), a.limit
	if request.Warm {
		size += a.prefix
	}
	if a.summarizerLimit > 0 {
		limit = a.summarizerLimit
	}
	usage, err := a.accept(size, min(a.output, request.MaxOutput), limit)
	text := summaryOf(request.Tokens + request.Restore)
	if err == nil && a.summarize != nil {
		text, err = a.summarize(request, size)
	}
	usage.Output = adapter.User(answer.AsRecord(text)).tokens
	usage.Finish = policies.FinishOf("stop")
	return text, usage, err
}

func (a *agent) warm(_ context.Context, messages []message) (policies.Usage, error) {
	a.warmed = append(a.warmed, a.now)
	return policies.Usage{Prompt: a.prefix + weight(messages), CacheRead: a.prefix + weight(messages)}, nil
}

// sellsTwoLifetimes gives the route Claude's ratios: 5 minutes at 1.25 times the input price, and an hour at twice.
func (a *agent) sellsTwoLifetimes() {
	a.Route.Prices = policies.Prices{Input: 4, Output: 20, CacheRead: 0.4, CacheWrite: 5}
	a.Route.CacheLifetime = 5 * time.Minute
	a.Route.ShortCache = policies.CacheOffer{Lifetime: 5 * time.Minute, WritePrice: 5}
	a.Route.LongCache = policies.CacheOffer{Lifetime: time.Hour, WritePrice: 8}
}

// wait lets time pass, and does the upkeep that falls due.
func (a *agent) wait(ctx context.Context, pause time.Duration) (err error) {
	end := a.now.Add(pause)
	for at, due := a.NextUpkeep(); due && at.Before(end); at, due = a.NextUpkeep() {
		a.now = at
		err = errors.Join(err, a.Upkeep(ctx, a.log, at))
	}
	a.now = end
	return err
}

// add appends a message of 4 bytes a token.
func (a *agent) add(role estimator.Role, tokens int) *message {
	m := message{id: len(a.log), role: role, bytes: 4 * tokens, tokens: tokens}
	if role == estimator.Tool {
		for m.answers = m.id - 1; a.log[m.answers].role != estimator.Assistant; {
			m.answers--
		}
		a.log[m.answers].results++
	}
	a.log = append(a.log, m)
	return &a.log[m.id]
}

// call sends the log, and appends a reply of the given size that calls some tools.
func (a *agent) call(ctx context.Context, reply int) error {
	a.now = a.now.Add(time.Second)
	a.reply = message{id: len(a.log), role: estimator.Assistant, bytes: 4 * reply, tokens: reply}
	m, err := a.Call(ctx, a.log, a.now)
	a.CollectBackground()
	if err == nil {
		a.log = append(a.log, m)
	}
	return err
}

// turns adds turns of 1,000 tokens from the user and 1,000 in reply, so that call k has a prompt of 2,000 k.
func (a *agent) turns(t testing.TB, n int) {
	t.Helper()
	for range n {
		a.add(estimator.User, 1000)
		if err := a.call(t.Context(), 1000); err != nil {
			t.Fatalf("message %d: %v", len(a.log), err)
		}
	}
}

func (a *agent) saw(kind policies.EventKind) (events []policies.Event) {
	for _, e := range a.events {
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}

func (a *agent) lastSent() []message { return a.sent[len(a.sent)-1] }

// layout writes messages by their ids: S is a summary, and ~ marks one that was clipped.
func layout(messages []message) string {
	var words []string
	for _, m := range messages {
		switch {
		case m.id < 0:
			words = append(words, "S")
		case m.clipped:
			words = append(words, fmt.Sprint(m.id, "~"))
		default:
			words = append(words, fmt.Sprint(m.id))
		}
	}
	return strings.Join(words, " ")
}

func check[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
