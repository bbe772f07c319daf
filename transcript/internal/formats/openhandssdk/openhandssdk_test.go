package openhandssdk_test

import (
	"fmt"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

const user = `"kind":"MessageEvent","source":"user","llm_message":{"role":"user","content":[{"text":"go"}]}`

func action(prompt int, tool string) string {
	return fmt.Sprintf(`"kind":"ActionEvent","source":"agent","llm_response_id":"%d","tool_name":%q,"tool_call_id":%[2]q,"tool_call":{"arguments":"{}"}`, prompt, tool)
}

func result(tool string) string {
	return `"kind":"ObservationEvent","source":"environment","tool_call_id":"` + tool + `","observation":{"content":[{"type":"text","text":"abcd"}]}`
}

func usages(prompts ...int) string {
	var rows []string
	for _, prompt := range prompts {
		rows = append(rows, fmt.Sprintf(`{"response_id":"%d","prompt_tokens":%[1]d,"completion_tokens":10,"context_window":64000}`, prompt))
	}
	return `{"token_usages":` + logtest.JSONList(rows...) + `}`
}

// folder gives the files of a conversation. The numbers of its events outgrow their five digits.
func folder(id, metrics string, events ...string) []string {
	files := []string{id + "/base_state.json", fmt.Sprintf(`{"id":%q,"agent":{"llm":{"model":"gpt-5"}},"workspace":{},"stats":{"usage_to_metrics":{%s}}}`, id, metrics)}
	for i, e := range events {
		files = append(files, fmt.Sprintf("%s/events/event-%05d-x.json", id, 99_998+i), fmt.Sprintf(`{"id":"%s%d","timestamp":"",%s}`, id, i, e))
	}
	return files
}

func TestAFolder(t *testing.T) {
	const condensation = `"kind":"Condensation","source":"environment","llm_response_id":"7000","summary":"."`
	parent := folder("a", `"agent":`+usages(9000, 400, 9200, 3000)+`,"condenser":`+usages(7000)+`,"task:1":`+usages(600),
		user, action(9000, "terminal"), action(9000, "grep"), result("grep"), result("terminal"),
		action(9200, "task"), result("task"), condensation, action(3000, "finish"))
	in := logtest.InputOf(t, append(parent, folder("a/subagents/b", `"agent":`+usages(600), user, action(600, "finish"))...)...)
	logtest.WantSame(t, "skipped", in.Skipped, nil)
	logtest.WantSame(t, "sessions", len(in.Sessions), 2)
	s := in.Sessions[0]
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uattata")
	logtest.WantSame(t, "tools", []string{s.Messages[2].Tool, s.Messages[3].Tool}, []string{"grep", "terminal"})
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(s), []int{9000, 9200, 3000})
	logtest.WantSame(t, "the summary request", s.Compactions[0].Summarizer, session.Usage{Prompt: 7000, Output: 10})
	logtest.WantSame(t, "the title, and not the subagent", s.Side, []session.SideCall{
		{Call: 1, Kind: session.OtherSide, Model: "gpt-5", Usage: session.Usage{Prompt: 400, Output: 10}},
	})
	logtest.WantSame(t, "model and window", fmt.Sprint(s.Calls[0].Model, " ", s.Window), "gpt-5 64000")
	logtest.WantSame(t, "which is a subagent", []bool{s.Subagent, in.Sessions[1].Subagent}, []bool{false, true})
}

func TestBranchesAndForks(t *testing.T) {
	opening := []string{user, action(900, "grep"), result("grep")}
	original := folder("a", `"agent":`+usages(900, 1000, 950), append(opening, action(1000, "finish"), action(950, "finish")+`,"parent_id":"a2"`)...)
	fork := folder("b", `"agent":`+usages(1200), append(opening, action(1200, "finish"))...)
	logtest.WantSame(t, "prompts", logtest.PromptsOf(logtest.InputOf(t, append(original, fork...)...)), [][]int{{900, 950}, {1000}, {1200}})
}

func TestWhatCannotBeReplayed(t *testing.T) {
	logtest.WantRefusal(t, `{"id":"a","agent":{"kind":"ACPAgent"},"workspace":{},"stats":{}}`, "ACP agent")
	logtest.WantRefusal(t, folder("a", "")[1], "conversation's folder")
}
