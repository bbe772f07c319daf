package serve

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/ctxbench/ctxbench/estimator/tiktoken"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/simulator"
)

func TestBodyOfUnknownLengthIsLimited(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{MaxBodyBytes: 100})
	for range 64 {
		response := httptest.NewRecorder()
		c.handler.ServeHTTP(response, httptest.NewRequest(http.MethodPost, messagesPath, io.MultiReader(strings.NewReader(text(1, 26)))))
		if response.Code != http.StatusRequestEntityTooLarge || !strings.Contains(response.Body.String(), "request_too_large") {
			t.Errorf("%d %s", response.Code, response.Body)
		}
	}
}

func TestStalledUploadsHoldUpNobody(t *testing.T) {
	const limit = 4 << 20
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{MaxBodyBytes: limit})
	var stalled sync.WaitGroup
	t.Cleanup(stalled.Wait)
	for range 64 {
		body, sender := io.Pipe()
		t.Cleanup(func() { _ = sender.Close() })
		request := httptest.NewRequest(http.MethodPost, chatPath, body)
		request.ContentLength = limit
		stalled.Go(func() { c.handler.ServeHTTP(httptest.NewRecorder(), request) })
		_, _ = io.WriteString(sender, "{") // it returns once the handler is reading
	}
	c.expect(c.chat([]object{user(1, 100_000)}), http.StatusOK)
}

// synthetic returns some bytes of one kind of text.
func synthetic(random *rand.Rand, kind string, size int) string {
	var s strings.Builder
	words := strings.Fields(`if err != nil { return fmt.Errorf("read %s: %w", path, err) } the window is full, so compact it first`)
	for s.Len() < size {
		switch kind {
		case "cjk":
			for range 12 {
				s.WriteRune(rune(0x4e00 + random.IntN(3000)))
			}
			s.WriteString("。")
		case "base64":
			s.WriteString(base64.StdEncoding.EncodeToString([]byte{byte(random.Int()), byte(random.Int()), byte(random.Int())}))
		default:
			fmt.Fprint(&s, words[random.IntN(len(words))], []string{" ", " ", " ", "\n\t"}[random.IntN(4)])
		}
	}
	return s.String()
}

// BenchmarkRequest times a history that the server has seen before, as an agent's nearly all is, and one that it has not.
// Its peer is decoding the same body and doing nothing else.
func BenchmarkRequest(b *testing.B) {
	tiktoken.Count("load the vocabulary")
	route := resolve(b, simulator.Spec{Model: sonnet, Window: 100_000_000})
	for _, test := range []struct {
		kind            string
		messages, bytes int
	}{
		{"code", 1, 400}, {"code", 401, 2000}, {"code", 4001, 2000}, {"code", 99_999, 40}, {"cjk", 401, 2000}, {"base64", 1, 800_000},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var messages []object
		for i := range test.messages {
			messages = append(messages, say([]string{"user", "assistant"}[i%2], synthetic(random, test.kind, test.bytes)))
		}
		body := content.Compact(object{"max_tokens": 1000, "messages": messages})
		run := func(name string, do func(b *testing.B)) {
			b.Run(fmt.Sprintf("%s-%dx%d/%s", test.kind, test.messages, test.bytes, name), func(b *testing.B) {
				b.SetBytes(int64(len(body)))
				for b.Loop() {
					do(b)
				}
			})
		}
		send := func(b *testing.B, handler http.Handler) {
			request, response := httptest.NewRequest(http.MethodPost, messagesPath, strings.NewReader(body)), httptest.NewRecorder()
			request.Header.Set(HeaderSession, "a")
			if handler.ServeHTTP(response, request); response.Code != http.StatusOK {
				b.Fatal(response.Body)
			}
		}
		warm := NewHandler(route, Options{})
		send(b, warm)
		run("seen", func(b *testing.B) { send(b, warm) })
		run("new", func(b *testing.B) { send(b, NewHandler(route, Options{})) })
		run("decode", func(b *testing.B) {
			var value any
			if err := fastjson.Unmarshal([]byte(body), &value); err != nil {
				b.Fatal(err)
			}
		})
	}
}
