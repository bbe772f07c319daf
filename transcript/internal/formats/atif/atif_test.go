package atif_test

import (
	"fmt"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestATIFTraps(t *testing.T) {
	const user = `{"source":"user","message":"go"}`
	agent := func(prompt int, more string) string {
		return fmt.Sprintf(`{"source":"agent","message":"ok","metrics":{"prompt_tokens":%d,"completion_tokens":10}%s}`, prompt, more)
	}
	file := func(more string, steps ...string) string {
		return `{"schema_version":"ATIF-v1.7","session_id":"run",` + more + `"steps":` + logtest.JSONList(steps...) + `}`
	}
	second := file(`"continued_trajectory_ref":"b.json",`,
		`{"source":"user","message":"summary","is_copied_context":true}`, agent(900, `,"is_copied_context":true`), user, agent(800, ""))
	in := logtest.ReadFolder(t, map[string]string{
		"c.json": file(`"continued_trajectory_ref":"a.json",`, user, agent(900, "")), "a.json": second,
		"b.json": file(`"continued_trajectory_ref":"a.json",`, user, agent(700, "")),
	})
	logtest.WantSame(t, "sessions", len(in.Sessions), 1)
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(in.Sessions[0]), []int{900, 800, 700})
	logtest.WantSame(t, "roles", logtest.RolesOf(in.Sessions[0]), "uauaua")
	logtest.WantSame(t, "compactions", in.Sessions[0].Compactions, []session.Compaction{{Call: 1}, {Call: 2}})
	logtest.WantSame(t, "a continuation alone", logtest.RecordedPrompts(logtest.SessionIn(t, second)), []int{800})

	sessions := logtest.SessionsIn(t, file(`"subagent_trajectories":[`+file("", user, agent(300, ""))+`],`,
		user, agent(900, ""), `{"source":"agent","message":"ok","llm_call_count":0}`, agent(3001, `,"llm_call_count":3`), agent(950, "")))
	s := sessions[0]
	logtest.WantSame(t, "calls, where one step made none and one made three", len(s.Calls), 3)
	logtest.WantSame(t, "the sum is no prompt", s.Totals().PeakPromptTokens, 950)
	logtest.WantSame(t, "the sum is billed", s.Calls[1].Usage.Prompt+s.Side[0].Usage.Prompt, 3001)
	logtest.WantSame(t, "compactions", s.Compactions, nil)
	logtest.WantSame(t, "cache known", sessions[0].Has.Cache, false)
	logtest.WantSame(t, "subagent", sessions[1].Subagent, true)
	logtest.WantRefusal(t, `{"type":"meta","meta":{"schema_version":"ATIF-v3.0"}}`, "versions 1 and 2")
}
