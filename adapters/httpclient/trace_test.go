package httpclient_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/adapters/httpclient"
	"github.com/ctxbench/ctxbench/policies/routes"
	"github.com/ctxbench/ctxbench/transcript"
)

// Each result names a file, and the reply five rounds later reads that file. The conversation is restarted half way.
func TestATraceSaysWhatEachReplyNeeded(t *testing.T) {
	const calls, restart, distance = 20, 10, 5
	var trace bytes.Buffer
	options := adapters.Options{Trace: &trace, ID: "3f1c9a52-7b1e-4c55-9d0a-2f6e8b7c4d11"}
	s, history := newScene(t, "none", routes.Spec{}), list{task}
	s.Conversation = httpclient.New(options)
	for i := range calls {
		if i == restart {
			state, _ := s.Save()
			s.Conversation = httpclient.New(options)
			s.expect("error", s.Restore(state), nil)
		}
		s.post(messagesPath, messagesRequest(history))
		id, path := fmt.Sprint("call", i), fmt.Sprintf("src/secret_%d.go", i)
		call := with(toolUse(id), object{"input": object{"path": path}})
		history = append(history, say("assistant", list{call}), say("user", list{toolResult(id, words(fmt.Sprintf("see src/secret_%d.go", i+distance), 100))}))
	}
	s.expect("the trace holds text", strings.Contains(trace.String(), "secret"), false)

	file := filepath.Join(t.TempDir(), "live.trace.jsonl")
	s.expect("error", os.WriteFile(file, trace.Bytes(), 0o600), nil)
	input, err := transcript.Read(t.Context(), []string{file}, transcript.Options{})
	if err != nil || len(input.Sessions) != 1 || !input.Sessions[0].Has.Needs {
		t.Fatalf("want one session with needs, and got %+v, %v", input, err)
	}
	for i, call := range input.Sessions[0].Calls {
		want := "[]"
		if call.Replied && i >= distance { // the task is message 0, and the result of round r is message 2r+2
			want = fmt.Sprintf("[[%d]]", 2*(i-distance)+2)
		}
		s.expect(fmt.Sprint("the needs of call ", i), call.Needs, want)
	}
}
