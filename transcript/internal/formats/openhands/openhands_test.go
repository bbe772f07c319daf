package openhands_test

import (
	"fmt"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestOpenHandsTraps(t *testing.T) {
	event := func(id int, kind string, prompt int) string {
		response := logtest.ChatResponse(fmt.Sprint(prompt), prompt, logtest.ChatText("assistant", "ok"))
		return fmt.Sprintf(`{"id":%d,"source":"agent",%s,"args":{},"content":"abcd","tool_call_metadata":{"model_response":%s}}`, id, kind,
			response)
	}
	const run, result = `"action":"run"`, `"observation":"run"`
	events := []string{
		`{"id":1,"source":"user","action":"message","args":{"content":"go"}}`,
		event(2, run, 900), event(3, run, 900), event(4, result, 900), event(5, result, 900),
		`{"id":6,"source":"agent","observation":"error","content":"Malformed"}`,
		`{"id":7,"source":"agent","action":"condensation","args":{"summary":"."}}`,
		event(8, `"action":"delegate"`, 800), event(9, run, 300), event(10, result, 300), event(11, `"observation":"delegate"`, 800),
	}
	var usages []string
	for _, prompt := range []int{900, 950, 600, 800, 300} {
		usages = append(usages, fmt.Sprintf(`{"response_id":"%d","prompt_tokens":%[1]d,"completion_tokens":10}`, prompt))
	}
	sessions := logtest.SessionsIn(t, `{"history":`+logtest.JSONList(events...)+`,"metrics":{"token_usages":`+logtest.JSONList(usages...)+`}}`)
	logtest.WantSame(t, "roles", logtest.RolesOf(sessions[0]), "uattsat")
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(sessions[0]), []int{900, 950, 800})
	logtest.WantSame(t, "compactions", sessions[0].Compactions, []session.Compaction{{Call: 2, Summarizer: session.Usage{Prompt: 600, Output: 10}}})
	logtest.WantSame(t, "the delegate", logtest.RecordedPrompts(sessions[1]), []int{300})

	files := map[string]string{"page.json": logtest.JSONList(events[:5]...)}
	for i, text := range events {
		files[fmt.Sprint(i+1, ".json")] = text
	}
	logtest.WantSame(t, "a file for each event", logtest.ReadFolder(t, files).Sessions, logtest.SessionsIn(t, logtest.JSONList(events...)))
}
