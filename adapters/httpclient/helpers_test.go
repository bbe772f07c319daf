package httpclient_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/adapters/httpclient"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// All requests and answers in these tests are synthetic.

type (
	object = map[string]any
	list   = []any
)

const (
	messagesPath, chatPath, responsesPath = "/v1/messages", "/v1/chat/completions", "/v1/responses"
	sonnet                                = "claude-sonnet-4-5"
)

func jsonOf(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// words is text of some tokens, at 4 bytes each, that opens with a label.
func words(label string, tokens int) string {
	return (label + " " + strings.Repeat("word ", tokens))[:max(len(label), 4*tokens)]
}

func with(o, more object) object {
	o = maps.Clone(o)
	maps.Copy(o, more)
	return o
}

func say(role string, content any) object { return object{"role": role, "content": content} }
func text(s string) object                { return object{"type": "text", "text": s} }
func marked(block object) object {
	return with(block, object{"cache_control": object{"type": "ephemeral"}})
}

func toolUse(id string) object {
	return object{"type": "tool_use", "id": id, "name": "read", "input": object{"path": id, "limit": 9}}
}

func toolResult(id string, content any) object {
	return object{"type": "tool_result", "tool_use_id": id, "content": content}
}

// rounds is a part of a history for Messages: some calls, each with a result of 1,000 tokens.
func rounds(name string, n int) (history list) {
	for i := range n {
		id := fmt.Sprint(name, i)
		history = append(history, say("assistant", list{toolUse(id)}), say("user", list{toolResult(id, words(id, 1000))}))
	}
	return history
}

// turns is a history for any API: some messages of 1,000 tokens with their replies, and a last message.
func turns(n int) (history list) {
	for i := range n {
		history = append(history, say("user", words(fmt.Sprint("turn", i), 1000)), say("assistant", "ok"))
	}
	return append(history, say("user", "go on"))
}

var (
	task     = say("user", "the task")
	readTool = object{"name": "read", "input_schema": object{"type": "object"}}
)

func messagesRequest(parts ...list) object {
	return object{"model": sonnet, "max_tokens": 1000, "system": "You are an agent.", "tools": list{readTool}, "messages": slices.Concat(parts...)}
}

func isSummary(body string) bool { return strings.Contains(body, "about to be removed") }

// summaryText is long enough to pass for a summary.
var summaryText = words("SUMMARY of the work", 300)

// scene is one conversation with a provider that accepts everything, and counts 4 bytes to a token.
type scene struct {
	*testing.T
	*httpclient.Conversation
	options adapters.Options
	// answer, if set, may answer in the provider's place.
	answer func(w http.ResponseWriter, r *http.Request, body string) (answered bool)

	mu      sync.Mutex
	bodies  []string
	headers []http.Header
	events  []policies.Event
}

func newScene(t *testing.T, spec string, route routes.Spec) *scene {
	s := &scene{T: t}
	s.options = adapters.Options{Policy: policies.MustParse(spec), Route: route, OnEvent: func(e policies.Event) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.events = append(s.events, e)
	}}
	s.Conversation = httpclient.New(s.options)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// small is a window that 30 rounds or turns fill.
var small = routes.Spec{Window: 32_000}

func (s *scene) RoundTrip(r *http.Request) (*http.Response, error) {
	data, _ := io.ReadAll(r.Body)
	body, w := string(data), httptest.NewRecorder()
	s.mu.Lock()
	s.bodies, s.headers = append(s.bodies, body), append(s.headers, r.Header)
	s.mu.Unlock()
	if s.answer == nil || !s.answer(w, r, body) {
		answerWith(w, r.URL.Path, body)
	}
	return w.Result(), r.Context().Err()
}

// answerWith answers whole, even where a stream was asked for. It reports that the cache held the prompt.
func answerWith(w io.Writer, path, body string) {
	answer, prompt := "ok", len(body)/4
	if isSummary(body) {
		answer = summaryText
	}
	output := len(answer)/4 + 1
	_, _ = io.WriteString(w, jsonOf(map[string]object{
		messagesPath: {"type": "message", "content": list{text(answer)}, "stop_reason": "end_turn",
			"usage": object{"cache_read_input_tokens": prompt, "output_tokens": output}},
		chatPath: {"choices": list{object{"message": say("assistant", answer), "finish_reason": "stop"}},
			"usage": object{"prompt_tokens": prompt, "completion_tokens": output, "prompt_tokens_details": object{"cached_tokens": prompt}}},
		responsesPath: {"status": "completed", "output": list{object{"type": "message", "content": list{object{"type": "output_text", "text": answer}}}},
			"usage": object{"input_tokens": prompt, "output_tokens": output, "input_tokens_details": object{"cached_tokens": prompt}}},
	}[path]))
}

func stream(w http.ResponseWriter, events ...object) bool {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", jsonOf(event))
	}
	return true
}

func (s *scene) send(ctx context.Context, path, body string) error {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://provider.test"+path, strings.NewReader(body))
	request.Header.Set("Idempotency-Key", "once")
	response, err := (&http.Client{Transport: s.Transport(s)}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it is in memory
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d: %s", response.StatusCode, answer)
	}
	return err
}

// post sends a request, and returns what the provider got for it.
func (s *scene) post(path string, request object) gjson.Result {
	s.Helper()
	if err := s.send(s.Context(), path, jsonOf(request)); err != nil {
		s.Fatal(err)
	}
	sent := s.sent(func(body string) bool { return !isSummary(body) })
	return gjson.Parse(sent[len(sent)-1])
}

func (s *scene) sent(keep func(body string) bool) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.bodies), func(body string) bool { return keep != nil && !keep(body) })
}

// summary is the first request for one.
func (s *scene) summary() gjson.Result {
	s.Helper()
	sent := s.sent(isSummary)
	if len(sent) == 0 {
		s.Fatal("no summary was asked for")
	}
	return gjson.Parse(sent[0])
}

func (s *scene) expect(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s = %.600s, want %.600s; events: %v", what, fmt.Sprint(got), fmt.Sprint(want), s.events)
	}
}

func (s *scene) expectIn(json gjson.Result, wanted ...string) {
	s.Helper()
	for _, text := range wanted {
		s.expect("sent "+text, strings.Contains(json.Raw, text), true)
	}
}
