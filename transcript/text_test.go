package transcript_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/transcript"
)

const twoCallsAnsweredInReverse = `[
{"role":"system","content":"Be brief."},
{"role":"user","content":"Compare them."},
{"role":"assistant","content":"Reading.","tool_calls":[
 {"id":"a","type":"function","function":{"name":"read","arguments":"{\"path\":\"a.go\"}"}},
 {"id":"b","type":"function","function":{"name":"bash","arguments":"{\"command\":\"ls\"}"}}]},
{"role":"tool","tool_call_id":"b","content":"b.go"},
{"role":"tool","tool_call_id":"a","content":"package a"},
{"role":"assistant","content":"They differ."}]`

func readForText(t *testing.T, content string) (*transcript.Input, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	in, err := transcript.Read(t.Context(), []string{path}, transcript.Options{IndexText: true})
	if err != nil {
		t.Fatal(err)
	}
	return in, path
}

func TestTextPairsEachResultWithItsCall(t *testing.T) {
	in, _ := readForText(t, twoCallsAnsweredInReverse)
	got, err := in.Text(t.Context(), in.Sessions[0])
	if err != nil {
		t.Fatal(err)
	}
	read := logtext.Part{Kind: logtext.ToolCall, Tool: "read", Text: `{"path":"a.go"}`}
	bash := logtext.Part{Kind: logtext.ToolCall, Tool: "bash", Text: `{"command":"ls"}`}
	want := &logtext.Session{
		Prefix: logtext.Message{Parts: []logtext.Part{{Text: "Be brief."}}},
		Messages: []logtext.Message{
			{Parts: []logtext.Part{{Text: "Compare them."}}},
			{Parts: []logtext.Part{{Text: "Reading."}, read, bash}},
			{Parts: []logtext.Part{{Text: "b.go"}}, Answers: &bash},
			{Parts: []logtext.Part{{Text: "package a"}}, Answers: &read},
			{Parts: []logtext.Part{{Text: "They differ."}}},
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTextThatCannotBeReadAgainIsAnError(t *testing.T) {
	changed, path := readForText(t, twoCallsAnsweredInReverse)
	if err := os.WriteFile(path, []byte(strings.Replace(twoCallsAnsweredInReverse, "package a", "package z", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	var trace bytes.Buffer
	if err := transcript.WriteTrace(&trace, changed.Sessions[0]); err != nil {
		t.Fatal(err)
	}
	traced, _ := readForText(t, trace.String())
	piped, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{IndexText: true, Stdin: strings.NewReader(twoCallsAnsweredInReverse)})
	if err != nil {
		t.Fatal(err)
	}
	for want, in := range map[string]*transcript.Input{"has changed": changed, "holds no text": traced, "a pipe": piped} {
		if _, err := in.Text(t.Context(), in.Sessions[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// The bytes of a message were measured in the first pass, so they check the second.
func TestTextOfRealLogsIsAsLongAsWhatWasMeasured(t *testing.T) {
	in, err := transcript.Read(t.Context(), []string{corpus.Path(t, "")}, transcript.Options{IndexText: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range in.Sessions {
		text, err := in.Text(t.Context(), s)
		if err != nil {
			if !strings.Contains(err.Error(), "holds no text") || s.Has.Text && s.Format != "trace" {
				t.Errorf("%s: %v", s.File, err)
			}
			continue
		}
		for i, m := range text.Messages {
			size := 0
			for _, part := range m.Parts {
				if part.Kind != logtext.Image {
					size += len(part.Tool) + len(part.Text)
				}
			}
			measured := &s.Messages[i]
			if len(m.Parts) > 0 && size != measured.Bytes || measured.Role == estimator.Tool && measured.Tool != "" && (m.Answers == nil || m.Answers.Tool != measured.Tool) {
				t.Errorf("%s: message %d has %d bytes of text, and %d were measured, or it answers another tool", s.File, i, size, measured.Bytes)
				break
			}
		}
	}
}

func TestSessionsOfOneFileShareOneReadingOfIt(t *testing.T) {
	var lines strings.Builder
	for _, task := range []string{"first", "second", "third"} {
		lines.WriteString(`{"messages":[{"role":"user","content":"` + task + `"},{"role":"assistant","content":"Done."}]}` + "\n")
	}
	in, path := readForText(t, lines.String())
	var tasks []string
	for _, s := range in.Sessions {
		text, err := in.Text(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		tasks = append(tasks, text.Messages[0].Text())
		_ = os.Remove(path) // the later sessions must not need it
	}
	if slices.Sort(tasks); !slices.Equal(tasks, []string{"first", "second", "third"}) {
		t.Errorf("the tasks are %q", tasks)
	}
	if _, err := in.Text(t.Context(), in.Sessions[0]); err == nil {
		t.Error("the text is still kept after every session has had it")
	}
}
