package qwen_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// chat links records, each to the one before.
func chat(envelope string, records ...string) string {
	var lines strings.Builder
	for i, r := range records {
		if !strings.Contains(r, "parentUuid") {
			r += fmt.Sprintf(`,"parentUuid":"%d"`, i-1)
		}
		fmt.Fprintf(&lines, `{"uuid":"%d",%s,%s}`+"\n", i, envelope, r)
	}
	return lines.String()
}

const (
	mainChat = `"sessionId":"a"`
	user     = `"type":"user","message":{"parts":[{"text":"go"}]}`
	toolCall = `{"functionCall":{"id":"c","name":"read_file","args":{"file_path":"a"}}}`
	result   = `"type":"tool_result","message":{"parts":[{"functionResponse":{"id":"c","response":{"error":"no"}}}]}`
)

func reply(prompt int, part string) string {
	return fmt.Sprintf(`"type":"assistant","contextWindowSize":64000,"message":{"parts":[%s]},`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":10}`, part, prompt)
}

func said(prompt int) string { return reply(prompt, `{"text":"ok"}`) }

func request(prompt int, more string) string {
	return fmt.Sprintf(`"type":"system","subtype":"ui_telemetry","systemPayload":{"uiEvent":{"event.name":"qwen-code.api_response",`+
		`"duration_ms":2000,"input_token_count":%d,"output_token_count":10%s}}`, prompt, more)
}

func TestEveryRequestIsBilledOnce(t *testing.T) {
	const summary = `"type":"system","subtype":"chat_compression","systemPayload":{"info":{"originalTokenCount":9200,"triggerReason":"token_limit"}}`
	const cleared = `"type":"system","subtype":"chat_compression","systemPayload":{"info":{"triggerReason":"manual"},` +
		`"compressedHistory":[{"role":"user","parts":[{"text":"go"}]}]}`
	s := logtest.SessionIn(t, chat(mainChat, user, request(9000, ""), reply(9000, toolCall), result,
		request(9100, ""), request(9100, ""), said(9100), user, request(8000, ""), summary, request(3000, ""), said(3000), cleared, user, said(2500)))
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(s), []int{9000, 9100, 3000, 2500})
	logtest.WantSame(t, "the reply that was asked for again", s.Side, []session.SideCall{
		{Call: 1, Kind: session.OtherSide, Usage: session.Usage{Prompt: 9100, Output: 10}},
	})
	logtest.WantSame(t, "compactions", s.Compactions, []session.Compaction{
		{Call: 2, Automatic: true, TriggerTokens: 9200, Duration: 2e9, Summarizer: session.Usage{Prompt: 8000, Output: 10}},
		{Call: 3, Manual: true, Kind: session.Pruning},
	})
	logtest.WantSame(t, "window", s.Window, 64_000)
	logtest.WantSame(t, "the result failed to read", s.Messages[2].Kind == estimator.KindRead && s.Messages[2].Error, true)
}

func TestReasoningIsInTheOutputOnce(t *testing.T) {
	for total, want := range map[int]int{1100: 100, 1160: 160} {
		s := logtest.SessionIn(t, chat(mainChat, user, fmt.Sprintf(`"type":"assistant","message":{"parts":[{"text":"ok"}]},"usageMetadata":`+
			`{"promptTokenCount":1000,"candidatesTokenCount":100,"thoughtsTokenCount":60,"totalTokenCount":%d}`, total)))
		logtest.WantSame(t, fmt.Sprint("the output of a total of ", total), s.Calls[0].Usage.Output, want)
	}
}

func TestSubagents(t *testing.T) {
	const delegated = `,"subagent_name":"explore","model":"small"`
	parent := chat(mainChat, user, reply(9000, toolCall), request(500, delegated), request(600, delegated), result, said(9100))
	alone := logtest.SessionIn(t, parent)
	logtest.WantSame(t, "with no file of their own", alone.Side, []session.SideCall{
		{Call: 1, Kind: session.OtherSide, Model: "small", Usage: session.Usage{Prompt: 500, Output: 10}},
		{Call: 1, Kind: session.OtherSide, Model: "small", Usage: session.Usage{Prompt: 600, Output: 10}},
	})

	child := chat(mainChat+`,"isSidechain":true,"agentId":"x"`, user, said(500), `"type":"assistant","message":{"parts":[`+toolCall+`]}`, result, said(600))
	in := logtest.InputOf(t, "chats/a.jsonl", parent, "subagents/a/x.jsonl", child,
		"usage/token-usage.jsonl", `{"sessionId":"a","localMonth":"2027-01","authType":"openai","inputTokens":9000,"outputTokens":10,"apiDurationMs":1}`)
	logtest.WantSame(t, "prompts", logtest.PromptsOf(in), [][]int{{9000, 9100}, {500, 600}})
	logtest.WantSame(t, "side calls", in.Sessions[0].Side, nil)
	logtest.WantSame(t, "the subagent's roles", logtest.RolesOf(in.Sessions[1]), "uata")
	logtest.WantSame(t, "the subagent's model", in.Sessions[1].Calls[0].Model, "small")
	logtest.WantSame(t, "skipped", logtest.SkipsOf(in), []string{"token-usage.jsonl:0 not-transcript"})
}

func TestForksAndRewinds(t *testing.T) {
	const rewind = `"type":"system","subtype":"rewind","parentUuid":"1"`
	in := logtest.InputOf(t,
		"a.jsonl", chat(mainChat, user, said(900), user, said(1000), rewind, user, said(950)),
		"b.jsonl", chat(`"sessionId":"b","forkedFrom":{"sessionId":"a"}`, user, said(900), user, said(1200)))
	logtest.WantSame(t, "prompts", logtest.PromptsOf(in), [][]int{{900, 950}, {1000}, {1200}})
}
