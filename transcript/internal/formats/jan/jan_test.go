package jan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

const text = `{"type":"text","text":{"value":"abcd"}}`

func message(id, role, metadata string, parts ...string) string {
	return fmt.Sprintf(`{"object":"thread.message","thread_id":"t","id":%q,"role":%q,"metadata":{%s},"content":%s}`+"\n",
		id, role, metadata, strings.ReplaceAll(logtest.JSONList(parts...), "\n", ""))
}

func TestADesktopThread(t *testing.T) {
	tool := func(id string) string {
		return `{"type":"tool_call","tool_call_id":"` + id + `","tool_name":"read","input":{},"output":[{"type":"text","text":"abcdef"}]}`
	}
	const steps = `"uiParts":{"parts":[{"type":"step-start"},{"toolCallId":"a"},{"type":"step-start"},{"toolCallId":"b"},{"toolCallId":"c"}]}`
	const older = `"tool_calls":[{"tool":{"id":"d","function":{"name":"grep","arguments":"{}"}},"response":{"content":[{"type":"text","text":"xy"}]}}]`
	in := logtest.InputOf(t,
		"t/thread.json", `{"object":"thread","id":"t","assistants":[{"model":{"id":"gpt-5"},"instructions":"Be brief."}]}`,
		"t/messages.jsonl", message("1", "user", `"inline_file_contents":[{"name":"a","content":"xyz"}]`, text)+
			message("2", "assistant", steps+`,"usage":{"inputTokens":900,"outputTokens":5}`, tool("a"), tool("b"), tool("c"), text)+
			message("3", "user", "", text)+message("4", "assistant", older, text))
	s := in.Sessions[0]
	logtest.WantSame(t, "skipped", in.Skipped, nil)
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uatatta"+"uat")
	logtest.WantSame(t, "usage is that of the last step", logtest.RecordedPrompts(s), []int{0, 0, 900, 0})
	logtest.WantSame(t, "bytes", []int{s.Messages[0].Bytes, s.Messages[2].Bytes, s.Messages[9].Bytes}, []int{4 + 3, 6, 2})
	logtest.WantSame(t, "model", s.Calls[0].Model, "gpt-5")
}

func TestASecondAnswerIsABranch(t *testing.T) {
	sessions := logtest.SessionsIn(t, message("1", "user", `"parentId":null`, text)+message("2", "assistant", `"parentId":"1"`, text)+
		message("3", "assistant", `"parentId":"1"`, text, text)+message("4", "user", `"parentId":"3"`, text)+message("5", "assistant", `"parentId":null`, text))
	logtest.WantSame(t, "roles", []string{logtest.RolesOf(sessions[0]), logtest.RolesOf(sessions[1])}, []string{"uaua", "ua"})
}

func TestWhatACutMeans(t *testing.T) {
	// save writes a batch. Each message is a letter for its role, and its text.
	save := func(cut int, messages ...string) string {
		lines := fmt.Sprintf(`{"type":"truncate","messages":%d}`+"\n", cut)
		for _, m := range messages {
			role := map[byte]string{'s': "system", 'u': "user", 'a': "assistant", 't': "tool"}[m[0]]
			lines += fmt.Sprintf(`{"type":"message","message":{"role":%q,"content":%q}}`+"\n", role, m[1:])
		}
		return lines + `{"type":"sync"}` + "\n"
	}
	opening := `{"type":"session","version":1}` + "\n" + save(0, "s1", "u1", "a1", "t1", "a2", "u2", "a3")
	const state = "u<SYSTEM>\n[Continuation state - compacted at turn 3]"
	for name, c := range map[string]struct {
		batch string
		roles []string
		kinds []session.CompactionKind
	}{
		"a compaction":         {save(1, state, "u2", "a3", "u3", "a4"), []string{"uatauaua"}, []session.CompactionKind{session.Summary}},
		"a new system prompt":  {save(0, "s2", "u1", "a1", "t1", "a2", "u2", "a3", "u3", "a4"), []string{"uatauaua"}, nil},
		"a result that is cut": {save(3, "t", "a2", "u2", "a3", "u3", "a4"), []string{"uatauaua"}, []session.CompactionKind{session.Pruning}},
		"a rewind":             {save(5, "u3", "a4"), []string{"uataua", "uataua"}, nil},
	} {
		sessions := logtest.SessionsIn(t, opening+c.batch)
		var roles []string
		var kinds []session.CompactionKind
		for _, s := range sessions {
			roles = append(roles, logtest.RolesOf(s))
			for _, compaction := range s.Compactions {
				kinds = append(kinds, compaction.Kind)
			}
		}
		logtest.WantSame(t, name+": roles", roles, c.roles)
		logtest.WantSame(t, name+": compactions", kinds, c.kinds)
		logtest.WantSame(t, name+": calls", logtest.SumTotals(sessions).Calls, 4)
		logtest.WantSame(t, name+": evidence", sessions[0].Has, session.Evidence{Text: true, Tokens: true, Needs: true, Edits: true})
	}
}
