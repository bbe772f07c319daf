package httpapi

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/simulator"
)

// fixedBackend gives every request the same answer, and keeps what the handler tells it.
type fixedBackend struct {
	route            *simulator.Route
	failure          *provider.Failure
	request          *provider.Request
	invalid, unknown int
}

func (b *fixedBackend) Answer(r *provider.Request) (*provider.Reply, *provider.Failure) {
	b.request = r
	return &provider.Reply{Route: b.route, Text: "fixed reply"}, b.failure
}

func (b *fixedBackend) post(t *testing.T, path, body string) *httptest.ResponseRecorder {
	t.Helper()
	var err error
	if b.route, err = (&simulator.Spec{Model: "gpt-5"}).Resolve(simulator.Recording{}); err != nil {
		t.Fatal(err)
	}
	counter := provider.NewCounter(b.route)
	counter.ByLength = true
	response := httptest.NewRecorder()
	New(Backend{
		Route: b.route, Counter: counter, MaxBodyBytes: 1000, Answer: b.Answer,
		OnInvalid: func(*provider.Failure) { b.invalid++ }, OnUnknown: func(*http.Request) { b.unknown++ },
	}).ServeHTTP(response, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return response
}

// anyAPI has one message of 8 bytes, in the member that each API reads, and asks for a stream.
const anyAPI = `{"max_tokens":9,"stream":true,"messages":[{"role":"user","content":"12345678"}],"input":"12345678",` +
	`"contents":[{"parts":[{"text":"12345678"}]}]}`

func TestTheBackendIsToldEachRequestsAPI(t *testing.T) {
	for path, want := range map[string]provider.API{
		"/chat/completions": "chat", "/messages": "messages", "/responses": "responses", "/models/m:streamGenerateContent": "gemini",
	} {
		b := &fixedBackend{}
		if response := b.post(t, path, anyAPI); !strings.Contains(response.Body.String(), "fixed reply") {
			t.Fatalf("%s: %d %s", path, response.Code, response.Body)
		}
		if b.request.API != want || b.request.Size() != 2 {
			t.Errorf("%s: %s, and %d tokens", path, b.request.API, b.request.Size())
		}
	}
}

func TestOnlyResponsesReportsAnOverflowInsideAStream(t *testing.T) {
	for path, want := range map[string]int{"/chat/completions": 400, "/messages": 400, "/responses": 200, "/responses/compact": 400} {
		b := &fixedBackend{failure: &provider.Failure{Status: 400, Message: "too long", Overflow: &simulator.Rejection{}, Scored: true}}
		if got := b.post(t, path, anyAPI); got.Code != want || !strings.Contains(got.Body.String(), "too long") || b.invalid != 0 {
			t.Errorf("%s: %d %s", path, got.Code, got.Body)
		}
	}
}

func TestTheBackendHearsOfRequestsThatNeverReachIt(t *testing.T) {
	b := &fixedBackend{}
	b.post(t, "/messages", "{")
	b.post(t, "/messages", strings.Repeat(" ", 1001))
	b.post(t, "/embeddings", anyAPI)
	b.post(t, "/models", anyAPI) // a wrong method is neither
	if b.invalid != 2 || b.unknown != 1 || b.request != nil {
		t.Errorf("%+v", b)
	}
}
