//go:build llama

package httpclient_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// These tests drive the middleware past the window of a real llama-server, which must be on the PATH. .ci/llama runs them.

const realWindow = 4096

const (
	plainTemplate = `{% for m in messages %}[{{ m.role }}] {{ m.content or '' }}</s>{% endfor %}[assistant]`
	// takesTurns has the rule of Mistral's templates, in which neither a call of a tool nor its result is a turn.
	takesTurns = `{% for m in messages if m.role in ['user', 'assistant'] and not m.tool_calls %}` +
		`{% if m.role != ['user', 'assistant'][loop.index0 % 2] %}{{ raise_exception('roles must alternate') }}{% endif %}{% endfor %}`
)

// cannedAnswer has a few sentences, so as to pass for a summary.
var cannedAnswer = strings.Repeat("The user asked for the files to be read, and that is under way. ", 4)

func startLlama(t *testing.T, template string) (url string) {
	model := filepath.Join(t.TempDir(), "canned.gguf")
	if err := os.WriteFile(model, cannedModel(cannedAnswer, template), 0o600); err != nil {
		t.Fatal(err)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().(*net.TCPAddr)
	_ = free.Close()
	var log strings.Builder
	server := exec.CommandContext(t.Context(), "llama-server", "--model", model, "--host", "127.0.0.1", "--port", fmt.Sprint(address.Port),
		"--ctx-size", fmt.Sprint(realWindow), "--parallel", "1", "--threads", "1", "--offline", "--no-ui")
	server.Stderr = &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = server.Wait() // the log says why it ended
		close(ended)
	}()
	url = "http://" + address.String()
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); {
		select {
		case <-ended:
			t.Fatalf("llama-server ended:\n%s", &log)
		case <-time.After(100 * time.Millisecond):
		}
		if response, err := http.Get(url + "/health"); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			t.Cleanup(func() { <-ended })
			return url
		}
	}
	t.Fatal("llama-server did not start")
	return ""
}

// relay makes a scene's provider the real one, and counts what that refuses.
func (s *scene) relay(url string) (overflows, invalid *int) {
	overflows, invalid = new(0), new(0)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // the server hangs up after a stream
	s.answer = func(w http.ResponseWriter, r *http.Request, body string) bool {
		response, err := client.Post(url+r.URL.Path, "application/json", strings.NewReader(body))
		if err != nil {
			s.Error(err)
			return true
		}
		defer response.Body.Close() //nolint:errcheck // all has been read
		answer, _ := io.ReadAll(response.Body)
		if _, tooLong := policies.ParseOverflow(response.StatusCode, answer); tooLong {
			*overflows++
		} else if response.StatusCode != http.StatusOK {
			*invalid++
		}
		w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
		w.WriteHeader(response.StatusCode)
		_, _ = w.Write(answer)
		return true
	}
	return overflows, invalid
}

// work makes 36 calls that add about 300 tokens each, and so fill the real window more than twice.
func (s *scene) work() {
	history, running := list{say("system", "You are an agent."), task}, "the task"
	for i := range 36 {
		sent := s.post(chatPath, object{"model": "llama.cpp", "messages": history, "stream": i%2 == 1})
		s.expectIn(sent, "You are an agent.", running)
		if id := fmt.Sprintf("call%05d", i); i%3 == 2 {
			running = words(id, 375)
			history = append(history, say("assistant", "Done."), say("user", running))
		} else {
			call := object{"id": id, "type": "function", "function": object{"name": "read", "arguments": "{}"}}
			history = append(history, object{"role": "assistant", "tool_calls": list{call}}, with(say("tool", words(id, 375)), object{"tool_call_id": id}))
		}
	}
	s.expect("at least two summaries", len(s.sent(isSummary)) >= 2, true)
}

func TestLlamaPastItsWindow(t *testing.T) {
	url := startLlama(t, plainTemplate)
	for _, spec := range []string{"guard-compaction", "adaptive"} {
		// One rejection tells the policy of the real window.
		for stated, rejections := range map[int]int{realWindow: 0, 8 * realWindow: 1} {
			t.Run(fmt.Sprint(spec, "/", stated), func(t *testing.T) {
				s := newScene(t, spec, routes.Spec{Window: stated})
				overflows, invalid := s.relay(url)
				s.work()
				s.expect("overflows and invalid requests", list{*overflows, *invalid}, list{rejections, 0})
			})
		}
	}
}

func TestLlamaWithAlternatingRoles(t *testing.T) {
	url := startLlama(t, takesTurns+plainTemplate)
	bare := newScene(t, "none", routes.Spec{})
	bare.relay(url)
	if bare.send(t.Context(), chatPath, jsonOf(object{"model": "llama.cpp", "messages": list{task, task}})) == nil {
		t.Fatal("the template takes two user messages in a row, so this test shows nothing")
	}
	// The second keeps a tail that opens with a user message, and the third puts its instruction after one.
	for _, spec := range []string{"guard-compaction", "guard-compaction:at=2k,keep=50", "guard-compaction:summary=warm,at=2k", "adaptive"} {
		for _, told := range []bool{true, false} {
			t.Run(fmt.Sprint(spec, "/told=", told), func(t *testing.T) {
				s := newScene(t, spec, routes.Spec{Window: realWindow, Alternating: told})
				_, invalid := s.relay(url)
				s.work()
				if told { // otherwise a warm summary may be refused, and is then asked for cold
					s.expect("invalid requests", *invalid, 0)
				}
			})
		}
	}
}
