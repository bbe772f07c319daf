// Package adaptertest is the suite that every adapter passes: a real agent on the adapter's SDK, against package serve.
package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
)

// What every agent under test has.
const (
	System          = "You are a synthetic agent."
	ToolDescription = "Read a file."
	APIKey          = "dummy"
)

// A turn is a task of 100 tokens, and 3 replies of 100 with 2 results of 1,000 between them: 2,400 tokens in 3 calls.
const (
	taskTokens, replyTokens, resultTokens = 100, 100, 1000
	toolRounds                            = 2
	callsPerTurn                          = toolRounds + 1
	// window holds 7 turns beside maxOutput, which each request allows.
	window, maxOutput = 20_000, 2000
)

// ToolInput is the tool's arguments. The suite gives a path, and an audit an id.
type ToolInput struct {
	Path string `json:"path,omitempty"`
	ID   string `json:"id,omitempty"`
}

// Setup says how to build an agent.
type Setup struct {
	URL, Model string
	MaxOutput  int
	// Stream asks for streamed replies, and Thinking for reasoning that is sent back.
	Stream, Thinking bool
	// ThinkingBudget, if set, is the tokens that Claude is allowed for thinking in each request.
	ThinkingBudget int
	// Tool runs the agent's one tool.
	Tool     func(ToolInput) string
	ToolName string
}

// Conversation is what the conversations of all adapters can do.
type Conversation interface {
	Save() ([]byte, error)
	Restore(state []byte) error
	Close() error
}

// Agent holds the history of one conversation.
type Agent interface {
	// Adopt starts a conversation of the adapter, for all later turns. Without it, the agent uses its SDK as it is.
	Adopt(options adapters.Options) Conversation
	// Turn adds a task, and runs tools until the model has answered. It returns that answer. If it fails, it keeps no message.
	Turn(ctx context.Context, task string) (string, error)
}

// Subject is an adapter on one API.
type Subject struct {
	// Model is one of the catalog's that speaks the API.
	Model string
	// Thinks says that the API hands out signed thinking, and RefusesThinking that it refuses stale thinking where others drop it.
	Thinks, RefusesThinking bool
	// SetsLifetime says that the adapter can choose the cache's lifetime.
	SetsLifetime bool
	New          func(Setup) Agent
}

// Text is synthetic text of about some tokens, at 4 bytes each, that opens with a label.
func Text(label string, tokens int) string {
	return (label + " " + strings.Repeat("word ", tokens))[:4*tokens]
}

// scene is one agent and its provider.
type scene struct {
	testing.TB
	*provider
	Agent
	conversation Conversation
	options      adapters.Options
	// resultSize is the tokens of the next tool result.
	resultSize                  int
	answerBytes, tasks, results int

	mu     sync.Mutex
	events []policies.Event
}

// trial is a subject in one mode.
type trial struct {
	Subject
	stream, thinking bool
	budget           int
}

func (tr trial) route() simulator.Spec {
	return simulator.Spec{Model: tr.Model, Window: window, InputCap: window, MaxOutput: 2 * maxOutput, OutputReserve: new(maxOutput), SummaryTokens: 500}
}

// start has a new agent adopt a spec, and tells it the provider's true route.
func (tr trial) start(t testing.TB, spec string, route simulator.Spec) *scene {
	s := tr.join(t, newProvider(t, route), "only")
	s.adopt(adapters.Options{Policy: policies.MustParse(spec), Route: route})
	return s
}

func (tr trial) join(t testing.TB, p *provider, name string) *scene {
	s := &scene{TB: t, provider: p, resultSize: resultTokens, answerBytes: 4 * replyTokens}
	if tr.thinking { // a quarter of the reply is then reasoning
		s.answerBytes = 3 * replyTokens
	}
	read := func(ToolInput) string {
		s.results++
		return Text(fmt.Sprintf("%s-result-%d.", name, s.results), s.resultSize)
	}
	s.Agent = tr.New(Setup{
		URL: p.URL + "/" + name, Model: tr.Model, MaxOutput: maxOutput, Stream: tr.stream, Thinking: tr.thinking, ThinkingBudget: tr.budget,
		Tool: read, ToolName: "read_file",
	})
	return s
}

func (s *scene) adopt(options adapters.Options) {
	options.OnEvent = func(e policies.Event) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.events = append(s.events, e)
	}
	s.options = options
	conversation := s.Adopt(options)
	s.conversation = conversation
	s.Cleanup(func() {
		if err := conversation.Close(); err != nil {
			s.Errorf("Close: %v", err)
		}
	})
}

// restart moves the state to a new conversation, as a program that was stopped and started would.
func (s *scene) restart() {
	s.Helper()
	state, err := s.conversation.Save()
	s.adopt(s.options)
	if err := errors.Join(err, s.conversation.Restore(state)); err != nil {
		s.Fatal(err)
	}
}

func (s *scene) turn() error {
	s.tasks++
	answer, err := s.Turn(s.Context(), Text(fmt.Sprintf("task-%d.", s.tasks), taskTokens))
	if err == nil && (len(answer) != s.answerBytes || !strings.HasPrefix(answer, "sim_")) {
		return fmt.Errorf("the answer is not the provider's %d bytes: %q", s.answerBytes, answer)
	}
	return err
}

func (s *scene) turns(n int) {
	s.Helper()
	for range n {
		if err := s.turn(); err != nil {
			s.Fatalf("turn %d: %v", s.tasks, err)
		}
	}
}

// count is the number of events of a kind so far.
func (s *scene) count(kind policies.EventKind) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.events {
		if e.Kind == kind {
			n++
		}
	}
	return n
}

func check[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}
