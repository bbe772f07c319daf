package messagelist_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestMessageListShapes(t *testing.T) {
	messages := []logtest.Fields{
		{"role": "system", "content": "one two three"},
		{"role": "user", "content": "four five"},
		{"role": "assistant", "content": nil, "tool_calls": []logtest.Fields{{"function": logtest.Fields{"name": "find", "arguments": "{}"}}}},
		{"role": "tool", "content": "six"},
		{"role": "assistant", "content": []logtest.Fields{logtest.TextBlock("seven eight")}},
	}
	var lines string
	for _, m := range messages {
		lines += logtest.JSONLine(m) + "\n"
	}
	indented, err := json.MarshalIndent([]logtest.Fields{{"task_id": 1, "traj": messages}}, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"an array": logtest.JSONLine(messages), "an object": logtest.JSONLine(logtest.Fields{"messages": messages}), "lines": lines, "runs": string(indented),
	} {
		t.Run(name, func(t *testing.T) {
			s := logtest.InputOf(t, "log", content).Sessions[0]
			logtest.WantSame(t, "roles", logtest.RolesOf(s), "uata")
			// A token for each word, and one for the braces.
			logtest.WantSame(t, "totals", s.Totals(), session.Totals{Calls: 2, PromptTokens: 5 + 8, OutputTokens: 2 + 2, PeakPromptTokens: 8})
			logtest.WantSame(t, "evidence", s.Has, session.Evidence{Text: true, Tokens: true, Needs: true, Edits: true})
		})
	}
}

func TestEstimatesFollowTheModelFamily(t *testing.T) {
	s := logtest.SessionIn(t, logtest.JSONLine(logtest.Fields{"model": "claude-opus-4-5", "messages": []logtest.Fields{
		{"role": "user", "content": logtest.Prose(99)}, {"role": "assistant", "content": "ok"},
	}}))
	logtest.WantSame(t, "100 tokens at 1.18", s.Messages[0].Size, 118)
}

func TestRolesAsPeopleSpellThem(t *testing.T) {
	in := logtest.InputOf(t, "log", `[{"role":"Human","content":"a"},{"role":"narrator","content":"b"},{"role":"Assistant ","content":"c"}]`)
	logtest.WantSame(t, "roles", logtest.RolesOf(in.Sessions[0]), "ua")
	logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{"log:1 bad-line"})
}

func TestResponsesItemsInAList(t *testing.T) {
	s := logtest.SessionIn(t, `[{"role":"user","content":"go"},{"type":"reasoning"},{"role":"assistant","content":"ok"},`+
		`{"type":"function_call","name":"f","arguments":"{}"},{"type":"function_call_output","output":"x"},{"role":"assistant","content":"done"}]`)
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uata")
	logtest.WantSame(t, "bytes of the first reply", s.Messages[1].Bytes, len("okf{}"))
}

func TestCorpusOfMessageLists(t *testing.T) {
	path := corpus.Path(t, "openai-chat/tau-airline-first-20.json")
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var runs []struct{ Traj []struct{ Role string } }
	if err := json.Unmarshal(data, &runs); err != nil {
		t.Fatal(err)
	}
	in := logtest.InputOf(t, "runs.json", string(data))
	logtest.WantSame(t, "sessions", len(in.Sessions), len(runs))
	for i, s := range in.Sessions {
		var want string
		for _, m := range runs[i].Traj[1:] {
			want += m.Role[:1]
		}
		logtest.WantSame(t, "roles", logtest.RolesOf(s), want)
	}
}
