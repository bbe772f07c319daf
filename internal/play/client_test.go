package play

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/internal/content"
)

const (
	chatPath = "/v1/chat/completions"
	sonnet   = "claude-sonnet-4-5"
)

type object = content.Object

type client struct {
	testing.TB
	handler http.Handler
}

type answer struct{ *httptest.ResponseRecorder }

func (c client) do(method, path, body string) answer {
	a := answer{httptest.NewRecorder()}
	c.handler.ServeHTTP(a, httptest.NewRequest(method, path, strings.NewReader(body)))
	return a
}

func (c client) post(path string, body object) answer {
	encoded, _ := json.Marshal(body)
	return c.do(http.MethodPost, path, string(encoded))
}

func (c client) chat(messages []object) answer { return c.post(chatPath, object{"messages": messages}) }

func (a answer) get(path string) any { return gjson.GetBytes(a.Body.Bytes(), path).Value() }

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

func say(role string, given any) object { return object{"role": role, "content": given} }
