package httpclient

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// These tests have what the shared suite lacks: shapes that package serve never answers with. All are synthetic.

// script is a provider that gives canned answers in turn, each as "STATUS BODY".
type script struct {
	answers, bodies []string
}

func (s *script) next(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	s.bodies = append(s.bodies, string(body))
	if len(s.bodies) > len(s.answers) {
		return nil, errors.New("more requests than answers")
	}
	status, text, _ := strings.Cut(s.answers[len(s.bodies)-1], " ")
	response := &http.Response{Header: http.Header{}, Body: io.NopCloser(strings.NewReader(text))}
	_, _ = fmt.Sscan(status, &response.StatusCode)
	if strings.HasPrefix(text, "data:") {
		response.Header.Set("Content-Type", "text/event-stream")
	}
	return response, nil
}

// post sends one request under a policy, and returns the body that the client gets.
func (s *script) post(spec, path, body string) (string, error) {
	c := New(adapters.Options{Policy: policies.MustParse(spec), Route: routes.Spec{Model: "claude-sonnet-4-5"}})
	middleware := c.Middleware
	response, err := middleware(httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), s.next)
	if err != nil {
		return "", err
	}
	got, err := io.ReadAll(response.Body)
	return string(got), errors.Join(err, response.Body.Close())
}

func TestOverflowsThatTheSDKsHideAreRetried(t *testing.T) {
	const (
		tooLong  = "The prompt is longer than the context window."
		chat     = `200 {"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`
		response = "200 data: {\"type\":\"response.completed\"}\n\n"
		created  = "200 data: {\"type\":\"response.created\"}\n\n"
	)
	history := `[{"role":"user","content":"` + strings.Repeat("old ", 1000) + `"},{"role":"assistant","content":"a"},{"role":"user","content":"new"}]`
	chatBody, streamBody := `{"messages":`+history+`}`, `{"stream":true,"input":`+history+`}`
	for name, c := range map[string]struct{ path, body, first, second string }{
		"no error object": {"/chat/completions", chatBody, `400 {"object":"error","message":"` + tooLong + `"}`, chat},
		"an array":        {"/chat/completions", chatBody, `400 [{"error":{"message":"` + tooLong + `"}}]`, chat},
		"a string":        {"/chat/completions", chatBody, `400 {"error":"` + tooLong + `"}`, chat},
		"in a 200":        {"/chat/completions", chatBody, `200 {"error":{"message":"` + tooLong + `"}}`, chat},
		"a failed response": {"/responses", streamBody,
			created + `data: {"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}` + "\n\n", response},
		"a flat error event": {"/responses", streamBody, created + `data: {"type":"error","code":"context_length_exceeded"}` + "\n\n", response},
		"a stop reason": {"/messages", chatBody,
			`200 {"type":"message","stop_reason":"model_context_window_exceeded"}`, `200 {"type":"message","stop_reason":"end_turn"}`},
	} {
		s := &script{answers: []string{c.first, c.second}}
		got, err := s.post("reactive-only:summary=off,retry_keep=2", c.path, c.body)
		if err != nil || "200 "+got != c.second || strings.Contains(s.bodies[1], "old") {
			t.Errorf("%s: the client got %q, %v after %d requests", name, got, err, len(s.bodies))
		}
	}
}

func TestParallelResultsAreCutOneByOneAndStayInOneMessage(t *testing.T) {
	result := func(id, content string) string {
		return fmt.Sprintf(`{"type":"tool_result","tool_use_id":%q,"content":%q,"is_error":true}`, id, content)
	}
	body := `{"unknown":{"kept":1.50},"messages":[{"role":"user","content":"task"},{"role":"assistant","content":[` +
		`{"type":"tool_use","id":"a","name":"bash","input":{"command":"make"}},` +
		`{"type":"tool_use","id":"b","name":"bash","input":{"command":"cat a.go"}}]},` +
		`{"content":[` + result("a", strings.Repeat("x", 900)) + "," + result("b", strings.Repeat("y", 900)) +
		`,{"type":"text","text":"and hurry"}],"role":"user"}]}`
	s := &script{answers: []string{`200 {"type":"message"}`}}
	if _, err := s.post("none:cap=200,cap_kind=shell", "/v1/messages", body); err != nil {
		t.Fatal(err)
	}
	// The second command prints a file, so it is a read.
	want := strings.Replace(body, `"`+strings.Repeat("x", 900)+`"`, fmt.Sprintf("%q", policies.ClipText(strings.Repeat("x", 900), 200)), 1)
	if s.bodies[0] != want {
		t.Errorf("sent %s\nwant %s", s.bodies[0], want)
	}
}

func TestCacheTTLReachesEveryMarker(t *testing.T) {
	const marked = `[{"type":"text","text":"a","cache_control":{"type":"ephemeral"}}]`
	for body, want := range map[string]int{
		`{"system":` + marked + `,"messages":[{"role":"user","content":` + marked + `}]}`: 2,
		`{"messages":[{"role":"user","content":"a"}]}`:                                    1,
	} {
		s := &script{answers: []string{`200 {"type":"message"}`}}
		_, err := s.post("none:cache_ttl=1h", "/v1/messages", body)
		if sent := strings.Join(s.bodies, ""); err != nil || strings.Count(sent, `"ttl":"1h"`) != want || strings.Count(sent, "ephemeral") != want {
			t.Errorf("sent %s: %v", sent, err)
		}
	}
}

func TestImagesAreShedAfterA413(t *testing.T) {
	shot := `{"role":"user","content":[{"type":"text","text":"look"},{"type":"image","source":{"type":"base64","data":"AAAA"}}]}`
	s := &script{answers: []string{`413 {"error":{"type":"request_too_large"}}`, `200 {"type":"message"}`}}
	if _, err := s.post("guard-compaction", "/v1/messages", `{"messages":[`+shot+`,{"role":"assistant","content":"a"},`+shot+`]}`); err != nil {
		t.Fatal(err)
	}
	messages := gjson.Get(s.bodies[1], "messages").Array()
	if old := messages[0].Get("content").Str; old != "look\n[attachment removed]" || messages[2].Raw != shot {
		t.Errorf("sent %s", s.bodies[1])
	}
}

func TestHistoryThatTheProviderHoldsIsRefused(t *testing.T) {
	for field, path := range map[string]string{"previous_response_id": "/responses", "conversation": "/responses", "thread": "/messages"} {
		s := &script{}
		if _, err := s.post("guard-compaction", path, `{"`+field+`":{"id":"1"}}`); !strings.Contains(fmt.Sprint(err), field) || len(s.bodies) > 0 {
			t.Errorf("%s: error = %v after %d requests", field, err, len(s.bodies))
		}
	}
}

func TestOtherEndpointsPassUntouched(t *testing.T) {
	s := &script{answers: []string{"200 {}"}}
	if _, err := s.post("guard-compaction", "/v1/messages/count_tokens", "not JSON"); err != nil || s.bodies[0] != "not JSON" {
		t.Errorf("sent %q: %v", s.bodies, err)
	}
}

func TestTheIdempotencyKeyIsNotSentWithTwoBodies(t *testing.T) {
	s := &script{answers: []string{`400 {"error":{"code":"context_length_exceeded"}}`, `200 {"choices":[{"finish_reason":"stop"}]}`}}
	request := httptest.NewRequest(http.MethodPost, "/chat/completions", strings.NewReader(`{"model":"gpt-4o","messages":[`+
		`{"role":"user","content":"`+strings.Repeat("old ", 1000)+`"},{"role":"assistant","content":"a"},{"role":"user","content":"new"}]}`))
	request.Header.Set("Idempotency-Key", "once")
	bodiesWithKey := map[string]bool{}
	c := New(adapters.Options{Policy: policies.MustParse("reactive-only:summary=off,retry_keep=2")})
	response, err := c.Middleware(request, func(r *http.Request) (*http.Response, error) {
		response, err := s.next(r)
		if r.Header.Get("Idempotency-Key") != "" {
			bodiesWithKey[s.bodies[len(s.bodies)-1]] = true
		}
		return response, err
	})
	if err != nil || response.Body.Close() != nil || len(s.bodies) != 2 || s.bodies[0] == s.bodies[1] {
		t.Fatalf("want a retry with another body, and got %d requests: %v", len(s.bodies), err)
	}
	if len(bodiesWithKey) > 1 {
		t.Error("one key went with both bodies, so a provider would answer the retry with the first error")
	}
}

func TestOnlyAClientThatAskedGetsTheChunkOfUsage(t *testing.T) {
	const (
		words = `data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}` + "\n\n"
		usage = `data: {"choices":[],"usage":{"prompt_tokens":8}}` + "\n\n"
		done  = "data: [DONE]\n\n"
	)
	for options, want := range map[string]string{`{}`: words + done, `{"include_usage":true}`: words + usage + done} {
		s := &script{answers: []string{"200 " + words + usage + done}}
		got, err := s.post("none", "/chat/completions", // over half of the window
			`{"stream":true,"stream_options":`+options+`,"messages":[{"role":"user","content":"`+strings.Repeat("word", 101_000)+`"}]}`)
		if err != nil || got != want || !gjson.Get(s.bodies[0], "stream_options.include_usage").Bool() {
			t.Errorf("with %s the client got %q, %v", options, got, err)
		}
	}
}

// A saved conversation holds a hash of each message's Content, so these must be read as f9d4540 read them.
func TestUsualMessagesKeepTheIdentityUnderWhichTheyWereSaved(t *testing.T) {
	const (
		image     = `{"type":"image","source":{"type":"base64","data":"AAAA"}}`
		found     = `{"type":"search_result","title":"a"}`
		arguments = `{"z": "\u003c", "a": 1.0}`
		search    = `{"type":"web_search_call","id":"ws_1"}`
	)
	marked := func(block string) string {
		return strings.TrimSuffix(block, "}") + `,"cache_control":{"type":"ephemeral"}}`
	}
	type stored struct{ parts []string }
	calls := []adapters.ToolCall{{ID: "c", Name: "n", Arguments: arguments}}
	for _, tc := range []struct {
		message stored
		want    adapters.Content
	}{
		{stored{[]string{`{"role":"user","content":""}`}}, adapters.Content{Text: []string{""}}},
		{stored{[]string{fmt.Sprintf(`{"role":"assistant","content":null,"reasoning_content":"r",`+
			`"tool_calls":[{"id":"c","function":{"name":"n","arguments":%q}}]}`, arguments)}},
			adapters.Content{Role: estimator.Assistant, Thinking: []string{"r"}, Calls: calls}},
		{stored{[]string{`{"role":"assistant","content":[{"type":"redacted_thinking","data":"d"},{"type":"text","text":"t"},` +
			`{"type":"tool_use","id":"c","name":"n","input":` + arguments + `}]}`}},
			adapters.Content{Role: estimator.Assistant, Thinking: []string{""}, Text: []string{"t"}, Calls: calls}},
		{stored{[]string{`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","is_error":true,` +
			`"content":[` + marked(image) + "," + marked(found) + `]}]}`}},
			adapters.Content{Role: estimator.Tool, CallID: "c", Failed: true, Media: []string{image}, Text: []string{found}}},
		{stored{[]string{`{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"s"}]}`, search,
			fmt.Sprintf(`{"type":"function_call","call_id":"c","name":"n","arguments":%q}`, arguments)}},
			adapters.Content{Role: estimator.Assistant, Thinking: []string{"rs_1"}, Text: []string{search}, Calls: calls}},
		{stored{[]string{`{"type":"function_call_output","call_id":"c","output":"o"}`}},
			adapters.Content{Role: estimator.Tool, CallID: "c", Text: []string{"o"}}},
	} {
		var m message
		for _, json := range tc.message.parts {
			m = append(m, part{piece: readPiece(json)})
		}
		if diff := cmp.Diff(tc.want, format{}.Read(m), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(adapters.Content{}, "MediaNames", "IDs")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.message.parts, diff)
		}
	}
}

// BenchmarkCall times what the middleware adds to a call on a history of 1 MB: one that it has seen before, and one that is new.
func BenchmarkCall(b *testing.B) {
	var messages []string
	for i := range 40 {
		messages = append(messages,
			fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":"%d","name":"bash","input":{"command":"make"}}]}`, i),
			fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"%d","content":%q}]}`, i, strings.Repeat("some output\n", 2000)))
	}
	body := `{"model":"claude-sonnet-4-5","messages":[{"role":"user","content":"task"},` + strings.Join(messages, ",") + `]}`
	options := adapters.Options{Policy: policies.MustParse("none")}
	next := func(*http.Request) (*http.Response, error) {
		answer := `{"type":"message","stop_reason":"end_turn","usage":{"input_tokens":150000,"output_tokens":10}}`
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(answer))}, nil
	}
	for _, history := range []string{"seen", "new"} {
		b.Run(history, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			c := New(options)
			for b.Loop() {
				if history == "new" {
					c = New(options)
				}
				response, err := c.Middleware(httptest.NewRequest(http.MethodPost, "/v1/messages", strings.NewReader(body)), next)
				if err != nil || response.Body.Close() != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
