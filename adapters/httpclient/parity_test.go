package httpclient

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/serve"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// These tests hold the three readers of a provider's JSON to one result: the log reader, the adapter and the simulated provider.
// All requests are synthetic.

const model = "claude-sonnet-4-5"

// fill puts texts of known sizes into a request. Each is a whole number of tokens at 4 bytes a token.
var fill = strings.NewReplacer(
	"SYSTEM", strings.Repeat("s", 60), "TASK", strings.Repeat("t", 40), "THOUGHT", strings.Repeat("r", 80),
	"WORDS", strings.Repeat("w", 20), "RESULT", strings.Repeat("o", 400),
	"INPUT", `{"command":"make build"}`, "ARGUMENTS", `{\"command\":\"make build\"}`,
).Replace

const (
	systemBytes = 60
	// A call is the name "bash" and 24 bytes of JSON, of which the value "make build" is 10.
	callBytes, argumentBytes = 4 + 24, 10
)

var (
	task   = estimator.Measure{Role: estimator.User, Bytes: 40}
	call   = estimator.Measure{Role: estimator.Assistant, Bytes: callBytes, ArgumentBytes: argumentBytes}
	result = estimator.Measure{Role: estimator.Tool, Bytes: 400, Kind: estimator.KindShell}
	// toolTurn is a task, a reply with thinking, words and a call, and the call's result.
	toolTurn = []estimator.Measure{task, {Role: estimator.Assistant, Bytes: 80 + 20 + callBytes, ArgumentBytes: argumentBytes, ThinkingBytes: 80}, result}
)

func chatTurn(reasoningField string) string {
	return `"messages":[{"role":"system","content":"SYSTEM"},{"role":"user","content":"TASK"},
		{"role":"assistant","` + reasoningField + `":"THOUGHT","content":"WORDS",
			"tool_calls":[{"id":"a","type":"function","function":{"name":"bash","arguments":"ARGUMENTS"}}]},
		{"role":"tool","tool_call_id":"a","content":"RESULT"}]`
}

var requests = []struct {
	name, path, members string
	want                []estimator.Measure
}{
	{"Messages", "/messages", `"system":"SYSTEM","messages":[{"role":"user","content":"TASK"},
		{"role":"assistant","content":[{"type":"thinking","thinking":"THOUGHT"},{"type":"text","text":"WORDS"},
			{"type":"tool_use","id":"a","name":"bash","input":INPUT}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"RESULT"}]}]`, toolTurn},
	{"Chat Completions with reasoning_content", "/chat/completions", chatTurn("reasoning_content"), toolTurn},
	{"Chat Completions with reasoning", "/chat/completions", chatTurn("reasoning"), toolTurn},
	{"Responses", "/responses", `"instructions":"SYSTEM","input":[{"role":"user","content":"TASK"},
		{"type":"reasoning","content":[{"type":"reasoning_text","text":"THOUGHT"}]},
		{"type":"message","role":"assistant","content":[{"type":"output_text","text":"WORDS"}]},
		{"type":"function_call","call_id":"a","name":"bash","arguments":"ARGUMENTS"},
		{"type":"function_call_output","call_id":"a","output":"RESULT"}]`, toolTurn},
	{"a custom tool", "/chat/completions", `"messages":[{"role":"system","content":"SYSTEM"},{"role":"user","content":"TASK"},
		{"role":"assistant","tool_calls":[{"id":"a","type":"custom","custom":{"name":"bash","input":"ARGUMENTS"}}]},
		{"role":"tool","tool_call_id":"a","content":[{"type":"text","text":"RESULT"}]}]`, []estimator.Measure{task, call, result}},
	{"a server tool", "/messages", `"system":"SYSTEM","messages":[{"role":"user","content":"TASK"},
		{"role":"assistant","content":[{"type":"server_tool_use","id":"a","name":"bash","input":INPUT}]}]`, []estimator.Measure{task, call}},
	{"parallel results, a failure, markers and a remark", "/messages", `
		"system":[{"type":"text","text":"SYSTEM","cache_control":{"type":"ephemeral"}}],"messages":[{"role":"user","content":"TASK"},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"bash","input":INPUT},{"type":"tool_use","id":"b","name":"bash","input":INPUT}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"RESULT"}]},
			{"type":"tool_result","tool_use_id":"b","content":"WORDS","is_error":true},
			{"type":"text","text":"TASK","cache_control":{"type":"ephemeral"}}]}]`,
		[]estimator.Measure{
			task, {Role: estimator.Assistant, Bytes: 2 * callBytes, ArgumentBytes: 2 * argumentBytes},
			result, {Role: estimator.Tool, Bytes: 20, Kind: estimator.KindShell, Error: true}, task,
		}},
	{"an image and documents", "/messages", `"system":"SYSTEM","messages":[{"role":"user","content":[
		{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}},
		{"type":"document","source":{"type":"text","data":"RESULT"}},
		{"type":"document","source":{"type":"content","content":[{"type":"text","text":"WORDS"}]}}]}]`,
		[]estimator.Measure{{Role: estimator.User, Bytes: 400 + 20, Images: 1}}},
}

func TestLogsAdaptersAndServeMeasureARequestAlike(t *testing.T) {
	spec := simulator.Spec{Model: model}
	route, err := spec.Resolve(simulator.Recording{})
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range requests {
		t.Run(tc.name, func(t *testing.T) {
			request := fill(`{"model":"` + model + `","max_tokens":100,` + tc.members + `}`)
			provider := serve.NewHandler(route, serve.Options{CountByLength: true})
			adapted, response := throughAdapter(t, tc.path, request, func(r *http.Request) (*http.Response, error) {
				w := httptest.NewRecorder()
				provider.ServeHTTP(w, r)
				return w.Result(), nil
			})
			tokens := systemBytes / 4
			for _, m := range tc.want {
				tokens += m.Bytes/4 + m.Images*route.Images.Tokens(0, 0)
			}
			for path, s := range map[string]*session.Session{"adapter": adapted, "log": throughLog(t, request, response)} {
				var got []estimator.Measure
				for _, m := range s.Messages[:s.Calls[0].Messages] {
					m.Tokens = 0 // only a log's reader counts them
					got = append(got, m.Measure)
				}
				if diff := cmp.Diff(tc.want, got); diff != "" || s.Prefix.Bytes != systemBytes {
					t.Errorf("%s: a prefix of %d bytes, want %d; messages (-want +got):\n%s", path, s.Prefix.Bytes, systemBytes, diff)
				}
				if prompt := s.Calls[0].Usage.Prompt; prompt != tokens {
					t.Errorf("%s: serve counted %d tokens, want %d", path, prompt, tokens)
				}
			}
		})
	}
}

func TestLogsAndAdaptersReadUsageAlike(t *testing.T) {
	cached := session.Usage{Prompt: 1000, CacheRead: 600, Output: 50}
	written := session.Usage{Prompt: 1000, CacheRead: 600, CacheWrite: 300, Output: 50}
	writtenLong := session.Usage{Prompt: 1000, CacheRead: 600, CacheWrite: 300, CacheWriteLong: 200, Output: 50}
	const (
		anthropic = `"input_tokens":100,"cache_read_input_tokens":600,"cache_creation_input_tokens":300,"output_tokens":50`
		details   = `{"cached_tokens":600,"cache_write_tokens":300,"cache_write_tokens_details":{"ttl_12h_tokens":200}}`
	)
	for _, tc := range []struct {
		name, path, usage string
		want              session.Usage
	}{
		{"Anthropic's input excludes the cache", "/messages", anthropic, written},
		{"writes for an hour", "/messages", anthropic + `,"cache_creation":{"ephemeral_1h_input_tokens":200}`, writtenLong},
		{"the first pass is the prompt", "/messages", `"input_tokens":1200,"cache_read_input_tokens":600,"cache_creation_input_tokens":300,
			"output_tokens":50,"iterations":[{"type":"message",` + anthropic + `},{"type":"message","input_tokens":1100}]`, written},
		{"OpenAI's prompt includes the cache", "/chat/completions",
			`"prompt_tokens":1000,"completion_tokens":50,"prompt_tokens_details":` + details, writtenLong},
		{"writes for 12 hours", "/responses", `"input_tokens":1000,"output_tokens":50,"input_tokens_details":` + details, writtenLong},
		{"DeepSeek", "/chat/completions", `"prompt_tokens":1000,"completion_tokens":50.0,"prompt_cache_hit_tokens":600`, cached},
		{"a gateway that leaves out the writes", "/chat/completions",
			`"prompt_tokens":700,"completion_tokens":50,"cache_read_input_tokens":600,"cache_creation_input_tokens":300`, written},
	} {
		t.Run(tc.name, func(t *testing.T) {
			list, kind := "messages", `"type":"message"`
			if tc.path == "/responses" {
				list, kind = "input", `"object":"response"`
			}
			request := `{"model":"` + model + `","` + list + `":[{"role":"user","content":"` + strings.Repeat("word", 1000) + `"}]}`
			provider := &script{answers: []string{`200 {` + kind + `,"usage":{` + tc.usage + `}}`}}
			adapted, response := throughAdapter(t, tc.path, request, provider.next)
			for path, s := range map[string]*session.Session{"adapter": adapted, "log": throughLog(t, request, response)} {
				if got := s.Calls[0].Usage; got != tc.want {
					t.Errorf("%s: usage = %+v, want %+v", path, got, tc.want)
				}
			}
		})
	}
}

// throughAdapter sends a request, and returns the adapter's trace of it and the body of the response.
func throughAdapter(t *testing.T, path, request string, provider func(*http.Request) (*http.Response, error)) (*session.Session, string) {
	t.Helper()
	var trace bytes.Buffer
	c := New(adapters.Options{Trace: &trace, ID: "parity"})
	middleware := c.Middleware
	response, err := middleware(httptest.NewRequest(http.MethodPost, "/v1"+path, strings.NewReader(request)), provider)
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close(), c.Close()); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("status %d, %v: %s", response.StatusCode, err, body)
	}
	return readSession(t, trace.String()), string(body)
}

func throughLog(t *testing.T, request, response string) *session.Session {
	t.Helper()
	return readSession(t, gjson.Get(`{"request":`+request+`,"response":`+response+`}`, "@ugly").Raw+"\n")
}

func readSession(t *testing.T, text string) *session.Session {
	t.Helper()
	file := filepath.Join(t.TempDir(), "session.jsonl")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	input, err := transcript.Read(t.Context(), []string{file}, transcript.Options{})
	if err != nil || len(input.Sessions) != 1 {
		t.Fatalf("want one session, and got %v from %s", err, text)
	}
	return input.Sessions[0]
}
