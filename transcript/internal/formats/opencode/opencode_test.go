package opencode_test

import (
	"fmt"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestOpenCodeTraps(t *testing.T) {
	const user = `{"info":{"role":"user"},"parts":[{"type":"text","text":"go"},{"type":"text","text":"not sent","ignored":true}]}`
	reply := func(info string, at, prompt int, state string) string {
		tokens := fmt.Sprintf(`"tokens":{"input":%d,"output":10}`, prompt)
		return fmt.Sprintf(`{"info":{"role":"assistant","time":{"created":%d},%s%s},"parts":[`+
			`{"type":"tool","tool":"t","state":{"output":"abcd"%s}},{"type":"step-finish",%[2]s}]}`, at, tokens, info, state)
	}
	export := func(info string, messages ...string) string {
		return `{"info":{` + info + `},"messages":` + logtest.JSONList(messages...) + `}`
	}

	s := logtest.SessionIn(t, export(`"id":"a","parentID":"b"`, user, reply("", 1000, 9000, `,"time":{"compacted":5500}`),
		reply(`,"error":{"name":"APIError"}`, 2000, 9100, ""),
		`{"info":{"role":"user"},"parts":[{"type":"compaction","auto":false}]}`, reply(`,"summary":true`, 3000, 8000, ""),
		`{"info":{"role":"user"},"parts":[{"type":"text","text":"Continue","synthetic":true}]}`, reply("", 4000, 2000, ""),
		reply(`,"error":{"name":"MessageAbortedError"}`, 5000, 0, ""), reply("", 6000, 1900, "")))
	logtest.WantSame(t, "subagent", s.Subagent, true)
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uat"+"sat"+"at"+"at")
	logtest.WantSame(t, "the user's bytes", s.Messages[0].Bytes, len("go"))
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(s), []int{9000, 9100, 2000, 1900})
	logtest.WantSame(t, "the failed call has a reply", s.Calls[1].Replied, false)
	logtest.WantSame(t, "a summary, then a pruning", s.Compactions, []session.Compaction{
		{Call: 2, Manual: true, Summarizer: session.Usage{Prompt: 8000, Output: 10}}, {Call: 3, Kind: session.Pruning},
	})

	in := logtest.ReadFolder(t, map[string]string{
		"fork":     export(`"id":"f","time":{"created":5000}`, user, reply("", 1000, 900, ""), user, reply("", 6000, 1200, "")),
		"original": export(`"id":"o"`, user, reply("", 1000, 900, ""), reply("", 2000, 1000, "")),
	})
	logtest.WantSame(t, "calls of a fork and its original", logtest.SumTotals(in.Sessions).PromptTokens, 900+1000+1200)
}

func TestVersion2(t *testing.T) {
	reply := func(id string, at, prompt int, more string) string {
		return fmt.Sprintf(`{"id":%q,"type":"assistant","time":{"created":%d},"tokens":{"input":%d,"output":7,"reasoning":3}%s}`, id, at, prompt, more)
	}
	const (
		user   = `{"id":"u","type":"user","time":{"created":1000},"text":"go","files":[{"mime":"text/plain","data":"YWJj"}]}`
		failed = `,"content":[{"type":"tool","name":"shell","state":{"status":"error","input":{"command":"make"},"error":{"message":"no"}}}]`
		text   = `,"content":[{"type":"text","text":"ok"}]`
	)
	messages := []string{
		user, reply("a", 1000, 9000, failed), reply("b", 2000, 9100, `,"error":{"type":"api"}`), reply("c", 3000, 9100, text),
		`{"id":"x","type":"compaction","time":{"created":4000},"status":"failed","tokens":{"input":700,"output":1}}`,
		`{"id":"y","type":"compaction","time":{"created":5000},"status":"completed","reason":"auto","metadata":{"keepID":"c"},"tokens":{"input":8000,"output":9}}`,
		`{"id":"s","type":"synthetic","time":{"created":6000},"text":"Continue"}`, reply("d", 6000, 2000, text),
	}
	// The totals have a request of 500 and 20 tokens more than the messages.
	export := `{"info":{"id":"a","tokens":{"input":38400,"output":58,"reasoning":12}},"messages":` + logtest.JSONList(messages...) + `}`
	s := logtest.SessionIn(t, export)
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uatasa")
	logtest.WantSame(t, "the user's bytes", s.Messages[0].Bytes, len("go"+"abc"))
	logtest.WantSame(t, "the result", fmt.Sprint(s.Messages[2].Tool, " ", s.Messages[2].Kind, " ", s.Messages[2].Error), "shell shell true")
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(s), []int{9000, 9100, 9100, 2000})
	logtest.WantSame(t, "output, with reasoning", s.Calls[0].Usage.Output, 10)
	logtest.WantSame(t, "compactions", s.Compactions, []session.Compaction{
		{Call: 3, Automatic: true, KeptFrom: 3, Summarizer: session.Usage{Prompt: 8000, Output: 9}},
	})
	logtest.WantSame(t, "the failed summary, and the title", s.Side, []session.SideCall{
		{Call: 3, Kind: session.OtherSide, At: 3000e9, Usage: session.Usage{Prompt: 700, Output: 1}},
		{Call: 4, Kind: session.OtherSide, At: 5000e9, Usage: session.Usage{Prompt: 500, Output: 20}},
	})

	fork := `{"info":{"id":"f","time":{"created":7000}},"messages":` + logtest.JSONList(append(messages, reply("e", 8000, 2100, text))...) + `}`
	logtest.WantSame(t, "a fork's own calls", logtest.RecordedPrompts(logtest.SessionsIn(t, fork, export)[0]), []int{2100})
}
