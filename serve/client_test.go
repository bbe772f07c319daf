package serve

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/simulator"
)

const (
	chatPath     = "/v1/chat/completions"
	messagesPath = "/v1/messages"
	sonnet       = "claude-sonnet-4-5"
)

// client talks to a handler that counts by length.
type client struct {
	testing.TB
	handler http.Handler
}

func resolve(t testing.TB, spec simulator.Spec) *simulator.Route {
	t.Helper()
	route, err := spec.Resolve(simulator.Recording{})
	if err != nil {
		t.Fatal(err)
	}
	return route
}

func newClient(t testing.TB, spec simulator.Spec, options Options) client {
	t.Helper()
	options.CountByLength = true
	return client{t, NewHandler(resolve(t, spec), options)}
}

// answer is a response, decoded by another library than the one that wrote it.
type answer struct {
	*httptest.ResponseRecorder
	body any
}

// do sends a body, which is a string or is encoded. The headers alternate names and values.
func (c client) do(method, path string, body any, headers ...string) answer {
	text, raw := body.(string)
	if !raw {
		encoded, _ := json.Marshal(body)
		text = string(encoded)
	}
	request := httptest.NewRequest(method, path, strings.NewReader(text))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	a := answer{ResponseRecorder: httptest.NewRecorder()}
	c.handler.ServeHTTP(a.ResponseRecorder, request)
	_ = json.Unmarshal(a.Body.Bytes(), &a.body) // a stream is not JSON
	return a
}

func (c client) post(path string, body any, headers ...string) answer {
	return c.do(http.MethodPost, path, body, headers...)
}

// chat sends messages to Chat Completions.
func (c client) chat(messages []object, headers ...string) answer {
	return c.post(chatPath, object{"messages": messages}, headers...)
}

// get follows a path such as "choices.0.message".
func (a answer) get(path string) any {
	value := a.body
	for key := range strings.SplitSeq(path, ".") {
		if list, ok := value.([]any); ok && int(key[0]-'0') < len(list) {
			value = list[key[0]-'0']
		} else {
			value = content.AsObject(value)[key]
		}
	}
	return value
}

// reply is the message of a chat completion.
func (a answer) reply() object { return content.AsObject(a.get("choices.0.message")) }

// expect checks the status, and members that alternate with their values.
func (c client) expect(a answer, status int, members ...any) answer {
	c.Helper()
	if a.Code != status {
		c.Errorf("status %d, want %d: %.300s", a.Code, status, a.Body)
	}
	for pair := range slices.Chunk(members, 2) {
		if got := a.get(pair[0].(string)); fmt.Sprint(got) != fmt.Sprint(pair[1]) {
			c.Errorf("%s = %.200v, want %v", pair[0], got, pair[1])
		}
	}
	return a
}

func (c client) expectStats(members ...any) {
	c.Helper()
	c.expect(c.do(http.MethodGet, "/stats", ""), http.StatusOK, members...)
}

// text is so many tokens by length, and differs with its label.
func text(label any, tokens int) string {
	s := fmt.Sprint(label, " ")
	return s + strings.Repeat("x", 4*tokens-len(s))
}

func say(role string, given any) object { return object{"role": role, "content": given} }

func user(label any, tokens int) object { return say("user", text(label, tokens)) }

func system(label any, tokens int) object { return say("system", text(label, tokens)) }

// scripted is a reply that did not come from the server.
func scripted(label any, tokens int) object { return say("assistant", text(label, tokens)) }

func calls(ids ...string) object {
	var list []object
	for _, id := range ids {
		list = append(list, object{"id": id, "type": "function", "function": object{"name": "ls", "arguments": "{}"}})
	}
	return object{"role": "assistant", "content": nil, "tool_calls": list}
}

func result(id string, tokens int) object {
	return object{"role": "tool", "tool_call_id": id, "content": text(id, tokens)}
}

// talk adds turns of a user message of 1,000 tokens and the server's reply.
func (c client) talk(history []object, label string, turns int, headers ...string) []object {
	c.Helper()
	for range turns {
		history = append(history, user(fmt.Sprint(label, len(history)), 1000))
		history = append(history, c.expect(c.chat(history, headers...), http.StatusOK).reply())
	}
	return history
}

type object = content.Object
