package httpclient_test

import (
	"bytes"
	"fmt"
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

	for i, call := range sessionOf(t, &trace).Calls {
		want := "[]"
		if call.Replied && i >= distance { // the task is message 0, and the result of round r is message 2r+2
			want = fmt.Sprintf("[[%d]]", 2*(i-distance)+2)
		}
		s.expect(fmt.Sprint("the needs of call ", i), call.Needs, want)
	}
}

func TestATraceSaysWhichMessageHeldTheOldTextOfAnEdit(t *testing.T) {
	const line = "if the lock is held, then wait for it"
	var trace bytes.Buffer
	s, history := newScene(t, "none", routes.Spec{}), list{task}
	s.Conversation = httpclient.New(adapters.Options{Trace: &trace})
	for i, input := range []object{{"path": "a"}, {"old_string": line, "new_string": ""}, {"path": "b"}} {
		s.post(messagesPath, messagesRequest(history))
		id := fmt.Sprint("call", i)
		history = append(history, say("assistant", list{with(toolUse(id), object{"input": input})}), say("user", list{toolResult(id, "7\t"+line)}))
	}
	calls := sessionOf(t, &trace).Calls
	s.expect("the edits of the first two calls", list{calls[0].Edits, calls[1].Edits}, "[[] [[2]]]")
}

func sessionOf(t *testing.T, trace *bytes.Buffer) *transcript.Session {
	t.Helper()
	input, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: trace})
	if err != nil || len(input.Sessions) != 1 || !input.Sessions[0].Has.Needs || !input.Sessions[0].Has.Edits {
		t.Fatalf("want one session with needs and edits, and got %+v, %v", input, err)
	}
	return input.Sessions[0]
}
