package cline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func list(items ...string) string { return "[" + strings.Join(items, ",") + "]" }

func TestASessionWithItsCompactionAndItsFork(t *testing.T) {
	var messages []string
	for i, prompt := range []int{5000, 6000, 4500, 4600} { // too small a fall to be taken for a compaction
		messages = append(messages, fmt.Sprintf(`{"id":"u%d","role":"user","content":"Go.","ts":%d}`, i, 1772373600000+i*9000),
			fmt.Sprintf(`{"id":"a%d","role":"assistant","content":"Yes.","ts":%d,"metrics":{"inputTokens":%d,"cacheReadTokens":4000,"outputTokens":9}}`,
				i, 1772373601000+i*9000, prompt))
	}
	const failure = `{"role":"assistant","content":"It failed.","metadata":{"displayOnly":true}}`
	const summary = `{"role":"user","content":"So far.","metadata":{"kind":"compaction_summary"}}`
	const head = `{"version":1,"updated_at":"2026-03-01T15:00:00Z",`
	in := logtest.InputOf(t,
		"b/b.messages.json", head+`"sessionId":"1772373600000_b","messages":`+list(append(messages[:6:6], failure)...)+"}",
		"b/b.compaction.json", head+`"source_message_count":5,"messages":`+list(summary, messages[3], messages[4])+"}",
		"c/c.messages.json", head+`"sessionId":"1772373700000_c","messages":`+list(messages...)+"}")
	s := in.Sessions[0]
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(s), []int{5000, 6000, 4500})
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uauaua")
	logtest.WantSame(t, "the call after the summary, and its tail", [2]int{s.Compactions[0].Call, s.Compactions[0].KeptFrom}, [2]int{2, 3})
	logtest.WantSame(t, "the fork", logtest.RecordedPrompts(in.Sessions[1]), []int{4600})
	logtest.WantSame(t, "skipped", in.Skipped, nil)
}

func say(second int, kind, text, more string) string {
	return fmt.Sprintf(`{"ts":%d,"type":"say","say":%q,"text":%q%s}`, 1772373600000+second*1000, kind, text, more)
}

func request(second, index, in, reads int, more string) string {
	usage := fmt.Sprintf(`{"request":"[read_file for 'a'] Result:","tokensIn":%d,"tokensOut":9,"cacheReads":%d,"cacheWrites":0}`, in, reads)
	return say(second, "api_req_started", usage, fmt.Sprintf(`,"conversationHistoryIndex":%d%s`, index, more))
}

func TestATaskJoinsItsThreeFiles(t *testing.T) {
	const cut = `,"conversationHistoryDeletedRange":[2,3]`
	ui := list(say(0, "task", "Go.", ""),
		request(1, -1, 5000, 0, ""),
		request(2, 1, 1000, 5000, ""), // it failed, and was sent again
		request(3, 1, 1000, 5000, ""),
		say(4, "deleted_api_reqs", `{"tokensIn":100,"tokensOut":7,"cacheReads":7000}`, ""),
		request(5, 3, 500, 5000, ""),
		say(6, "text", "Yes.", cut),
		request(7, 5, 100, 5500, cut),
		say(8, "api_req_started", `{"cancelReason":"user_cancelled"}`, cut))
	const reply = `{"role":"assistant","content":[{"type":"text","text":"Yes."}]}`
	const result = `{"role":"user","content":[{"type":"text","text":"[read_file for 'a'] Result:"},{"type":"text","text":"<environment_details>"}]}`
	history := list(`{"role":"user","content":"<task>Go.</task><environment_details>"}`, reply, result, reply, result, reply,
		`{"role":"user","content":"[attempt_completion] Result: <feedback>\nMore.</feedback>"}`, reply)
	const metadata = `{"files_in_context":[],"model_usage":[{"ts":1772373601500,"model_id":"claude-opus-4-5","model_provider_id":"anthropic"}]}`

	alone := []string{"1/ui_messages.json", ui, "1/task_metadata.json", metadata}
	for name, files := range map[string][]string{"with text": append([]string{"1/api_conversation_history.json", history}, alone...), "alone": alone} {
		in := logtest.InputOf(t, files...)
		logtest.WantSame(t, name+": sessions", len(in.Sessions), 1)
		s := in.Sessions[0]
		logtest.WantSame(t, name+": prompts", logtest.RecordedPrompts(s), []int{5000, 6000, 6000, 5500, 5600})
		logtest.WantSame(t, name+": model", s.Calls[0].Model, "claude-opus-4-5")
		logtest.WantSame(t, name+": truncation", s.Compactions, []session.Compaction{{Call: 3, Kind: session.Pruning, Automatic: true}})
		logtest.WantSame(t, name+": deleted requests", s.Side[0].Usage, session.Usage{Prompt: 7100, CacheRead: 7000, Output: 7})
		logtest.WantSame(t, name+": skipped", in.Skipped, nil)
		if s.Has.Text {
			logtest.WantSame(t, "roles", logtest.RolesOf(s), "uatataua")
			logtest.WantSame(t, "the failed request has a reply", s.Calls[1].Replied, false)
		}
	}
}

func TestInputThatAlreadyCountsTheCache(t *testing.T) {
	s := logtest.SessionIn(t, list(say(0, "task", "Go.", ""), request(1, -1, 5000, 0, ""), request(2, 1, 6000, 4992, ""), request(3, 3, 7000, 5888, "")))
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(s), []int{5000, 6000, 7000})
}

func TestAHistoryAloneHasItsOwnUsage(t *testing.T) {
	var messages []string
	for _, cached := range []int{9000, 9500, 3000} {
		messages = append(messages, `{"role":"user","content":"Go."}`,
			fmt.Sprintf(`{"role":"assistant","content":"Yes.","metrics":{"tokens":{"prompt":10,"completion":9,"cached":%d}}}`, cached))
	}
	s := logtest.SessionIn(t, list(messages...))
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(s), []int{9010, 9510, 3010})
	logtest.WantSame(t, "compactions", len(s.Compactions), 1)
	logtest.WantSame(t, "reads are known", s.Has.Cache, false)
}
