package atif_test

import (
	"archive/tar"
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

const userStep = `"source":"user","content":[{"text":"go"}]`

func agentStep(prompt int) string {
	return fmt.Sprintf(`"source":"agent","content":[{"text":"ok"}],"metrics":{"input_tokens":%d,"output_tokens":10}`, prompt)
}

func meta(kind string) string {
	return `{"type":"meta","meta":{"schema_version":"ATIF-v2.0","document_type":"` + kind + `"}}` + "\n"
}

func trajectory(id, header string, first int, steps ...string) string {
	lines := fmt.Sprintf(`{"type":"trajectory","trajectory_id":%q,"trajectory":{%s}}`+"\n", id, header)
	for i, step := range steps {
		lines += fmt.Sprintf(`{"type":"step","trajectory_id":%q,"step":{"step_id":%d,%s}}`+"\n", id, first+i, step)
	}
	return lines
}

func promptsOf(sessions []*session.Session) (prompts [][]int) {
	for _, s := range sessions {
		prompts = append(prompts, logtest.RecordedPrompts(s))
	}
	return prompts
}

func TestSharedStepsCountOnceAndStayHistory(t *testing.T) {
	const copied = `,"original_trajectory_id":"root"`
	sessions := logtest.SessionsIn(t, meta("trajectories")+
		trajectory("root", "", 1, userStep, agentStep(900), userStep, agentStep(1000))+
		trajectory("rewind", `"parent_trajectory_id":"root","parent_steps_excluded":true`, 3, userStep, agentStep(950))+
		trajectory("fork", `"parent_reason":"fork"`, 1, userStep+copied, agentStep(900)+copied, userStep, agentStep(1200))+
		trajectory("helper", `"parent_reason":"subagent"`, 1, userStep, agentStep(300)))
	logtest.WantSame(t, "prompts", promptsOf(sessions), [][]int{{900, 1000}, {950}, {1200}, {300}})
	for _, s := range sessions[:3] {
		logtest.WantSame(t, "roles", logtest.RolesOf(s), "uaua")
	}
	logtest.WantSame(t, "subagent", sessions[3].Subagent, true)
}

func TestCompactionsPreviewsAndToolsThatAskAModel(t *testing.T) {
	const actions = `,"actions":[{"action_id":"a","name":"web_fetch","errored":true,"metrics":{"input_tokens":400,"output_tokens":5},` +
		`"output":[{"text":"abcd","truncated_fields":{"text":{"original_bytes":20000}}}]},{"action_id":"b","parent_action_id":"a","name":"inner","output":[]}]`
	s := logtest.SessionIn(t, meta("trajectories")+
		trajectory("summary", `"parent_reason":"compaction"`, 1, userStep, agentStep(8000))+
		trajectory("root", `"agent":{"model":{"context_window_tokens":64000}}`, 1, userStep, agentStep(4000)+actions, agentStep(9000),
			`"source":"system","compaction":{"trigger":"limit","boundary":"replace","step_id_end":2,"tokens_before":9010,"compaction_trajectory_id":"summary"}`,
			agentStep(5000), `"source":"system","compaction":{"boundary":"truncate"}`, agentStep(4000),
			`"source":"system","compaction":{"boundary":"append","summary":"note"}`, agentStep(4100)))
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uataaasa")
	logtest.WantSame(t, "the result", fmt.Sprint(s.Messages[2].Bytes, s.Messages[2].Error), "20000 true")
	logtest.WantSame(t, "side calls", s.Side, []session.SideCall{
		{Call: 1, Kind: session.OtherSide, Usage: session.Usage{Prompt: 400, Output: 5}},
	})
	logtest.WantSame(t, "window", s.Window, 64_000)
	logtest.WantSame(t, "compactions", s.Compactions, []session.Compaction{
		{Call: 2, Automatic: true, TriggerTokens: 9010, KeptFrom: 3, Summarizer: session.Usage{Prompt: 8000, Output: 10}},
		{Call: 3, Kind: session.Pruning},
	})
}

func TestEventsFoldIntoSteps(t *testing.T) {
	lines := meta("events")
	for i, e := range []string{
		`"step":{` + userStep + `}`,
		`"response_id":"r","step":{` + agentStep(900) + `}`,
		`"response_id":"r","action":{"action_id":"a","name":"grep"}`,
		`"action":{"action_id":"a","output":[{"text":"ab"}]}`,
		`"response_id":"r","step":{"source":"agent","actions":[{"action_id":"b","name":"read"}]}`,
		`"action":{"action_id":"b","output":[{"text":"abc"}]}`,
		`"action":{"action_id":"a","output":[{"text":"cd"}]}`,
		`"step":{"source":"agent","content":[{"text":"discarded"}]}`,
		`"step":{"source":"agent","metrics":{"input_tokens":950}}`,
		`"branch":{"after_event_id":"6"},"step":{` + agentStep(1000) + `}`,
	} {
		lines += fmt.Sprintf(`{"type":"event","trajectory_id":"t","event":{"event_id":"%d",%s}}`+"\n", i, e)
	}
	sessions := logtest.SessionsIn(t, lines+lines)
	logtest.WantSame(t, "prompts, from two copies of the stream", promptsOf(sessions), [][]int{{900, 1000}, {950}})
	s := sessions[0]
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uatta")
	logtest.WantSame(t, "results", fmt.Sprint(s.Messages[2].Tool, s.Messages[2].Bytes, s.Messages[3].Tool, s.Messages[3].Bytes), "grep4read3")
}

func TestAnArchive(t *testing.T) {
	document := logtest.Sample(t, "atif-2.atif.jsonl")
	var archive strings.Builder
	w := tar.NewWriter(&archive)
	for _, name := range []string{"atif.jsonl", "atif-e.jsonl"} {
		if err := w.WriteHeader(&tar.Header{Name: name, Size: int64(len(document))}); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(document)); err != nil {
			t.Fatal(err)
		}
	}
	logtest.WantSame(t, "session", logtest.SessionIn(t, archive.String()), logtest.SessionIn(t, document))
}
