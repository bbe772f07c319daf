package requestlog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// loggedRequest has messages that take turns, the user's first.
func loggedRequest(prompt int, reply string, texts ...string) string {
	var messages []string
	for i, text := range texts {
		messages = append(messages, logtest.ChatText([]string{"user", "assistant"}[i%2], text))
	}
	body := `{"model":"m","messages":` + logtest.JSONList(messages...)
	if prompt == 0 {
		return body + "}"
	}
	return body + `,"response":` + logtest.ChatResponse(fmt.Sprint(prompt, reply), prompt, logtest.ChatText("assistant", reply)) + "}"
}

func TestRequestsChain(t *testing.T) {
	long := strings.Repeat("a reply that no other conversation has ", 6)
	first, second := loggedRequest(900, "a1", "u1"), loggedRequest(1000, long, "u1", "a1", "u2")
	third := loggedRequest(1100, "a3", "u1", "a1", "u2", long, "u3")
	for name, c := range map[string]struct {
		lines       []string
		prompts     [][]int
		roles       string
		compactions int
	}{
		"in order":     {[]string{first, second, third}, [][]int{{900, 1000, 1100}}, "uauaua", 0},
		"newest first": {[]string{third, second, first}, [][]int{{900, 1000, 1100}}, "uauaua", 0},
		"repeated":     {[]string{first, second, second, third, first}, [][]int{{900, 1000, 1100}}, "uauaua", 0},
		"one missing":  {[]string{first, third}, [][]int{{900, 1100}}, "uauaua", 0},
		"one failed": {
			[]string{first, `{"messages":[` + logtest.ChatText("user", "u1") + `],"response":{"error":{}}}`, second}, [][]int{{900, 1000}}, "uaua", 0,
		},
		"two runs of a task": {
			[]string{first, loggedRequest(900, "b1", "u1"), loggedRequest(950, "b2", "u1", "b1", "u2"), second},
			[][]int{{900, 1000}, {900, 950}}, "uaua", 0,
		},
		"a rewind": {
			[]string{first, second, loggedRequest(950, "b2", "u1", "a1", "again")}, [][]int{{900, 950}, {1000}}, "uaua", 0,
		},
		"old text elided": {
			[]string{first, second, loggedRequest(990, "a3", "u1", "a1", "...", long, "u3")}, [][]int{{900, 1000, 990}}, "uauaua", 0,
		},
		"compacted": {
			[]string{first, second, loggedRequest(500, "a3", "summary", long, "u3")}, [][]int{{900, 1000, 500}}, "uauaua", 1,
		},
		"a common reply joins nothing": {
			[]string{first, loggedRequest(700, "b2", "other", "a1", "u2")}, [][]int{{900}, {700}}, "ua", 0,
		},
		"no responses": {
			[]string{loggedRequest(0, "", "u1", "a1", "u2"), loggedRequest(0, "", "u1", "a1", "u2", "a2", "u3")}, [][]int{{0, 0, 0}}, "uauau", 0,
		},
		"the Responses API": {
			[]string{
				`{"model":"m","input":"u1","response":{"object":"response","id":"r1","usage":{"input_tokens":900,"output_tokens":9},` +
					`"output":[{"type":"reasoning"},{"type":"function_call","call_id":"c","name":"t","arguments":"{}"}]}}`,
				`{"model":"m","previous_response_id":"r1","input":[{"type":"function_call_output","output":"abcd"}],"response":{"id":"r2",` +
					`"usage":{"input_tokens":950,"input_tokens_details":{"cached_tokens":900}},"output":[` + logtest.ChatText("assistant", "a2") + `]}}`,
			}, [][]int{{900, 950}}, "uata", 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			sessions := logtest.SessionsIn(t, c.lines...)
			var prompts [][]int
			for _, s := range sessions {
				logtest.CheckSizes(t, s)
				prompts = append(prompts, logtest.RecordedPrompts(s))
			}
			logtest.WantSame(t, "prompts", prompts, c.prompts)
			logtest.WantSame(t, "roles", logtest.RolesOf(sessions[0]), c.roles)
			logtest.WantSame(t, "compactions", len(sessions[0].Compactions), c.compactions)
		})
	}
}

func TestRequestsChainAcrossFiles(t *testing.T) {
	for _, name := range []string{"openai-requests.jsonl", "anthropic-messages.jsonl"} {
		text, files := logtest.Sample(t, name), map[string]string{}
		for i, line := range slices.Collect(strings.Lines(text)) {
			files[fmt.Sprint("call-", 8+i)] = line // call-10 sorts first
		}
		logtest.WantSame(t, name, logtest.ReadFolder(t, files).Sessions, logtest.SessionsIn(t, text))
	}
}

func TestUsageOfEveryAPI(t *testing.T) {
	const anthropic = `"cache_read_input_tokens":600,"cache_creation_input_tokens":300,`
	for usage, want := range map[string]session.Usage{
		`"prompt_tokens":1000,"prompt_cache_hit_tokens":600`:               {Prompt: 1000, CacheRead: 600},
		`"input_tokens":1000,"input_tokens_details":{"cached_tokens":600}`: {Prompt: 1000, CacheRead: 600},
		anthropic + `"input_tokens":100`:                                   {Prompt: 1000, CacheRead: 600, CacheWrite: 300},
		anthropic + `"prompt_tokens":1000`:                                 {Prompt: 1000, CacheRead: 600, CacheWrite: 300},
		anthropic + `"prompt_tokens":700`:                                  {Prompt: 1000, CacheRead: 600, CacheWrite: 300},
	} {
		s := logtest.SessionIn(t, `{"messages":[`+logtest.ChatText("user", "go")+`],"response":{"usage":{`+usage+`}}}`)
		logtest.WantSame(t, usage, s.Calls[0].Usage, want)
	}
}
