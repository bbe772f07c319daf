package aisdk_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestResultsOfEveryVersionWeigh(t *testing.T) {
	for result, want := range map[string]estimator.Measure{
		`"output":{"type":"text","value":"abcd"}`:                                  {Bytes: 4},
		`"output":{"type":"json","value":{"a":[1]}}`:                               {Bytes: len(`{"a":[1]}`)},
		`"output":{"type":"error-text","value":"abcd"}`:                            {Bytes: 4, Error: true},
		`"output":{"type":"execution-denied","reason":"no"}`:                       {Bytes: 2, Error: true},
		`"output":{"type":"content","value":[{"type":"image-data","data":"AAA"}]}`: {Images: 1},
		`"result":{"type":"file","size":1},"isError":true`:                         {Bytes: len(`{"size":1,"type":"file"}`), Error: true},
	} {
		messages := []string{
			`{"role":"system","content":"Be brief."}`, `{"role":"user","content":"go"}`,
			`{"role":"assistant","content":[{"type":"tool-call","toolCallId":"c","toolName":"grep","input":{}}]}`,
			`{"role":"tool","content":[{"type":"tool-result","toolCallId":"c","toolName":"grep",` + result + `}]}`,
			`{"role":"assistant","content":"ok"}`,
		}
		list := logtest.JSONList(messages...)
		for _, text := range []string{list, `{"messages":` + list + `}`, strings.Join(messages, "\n")} {
			s := logtest.SessionIn(t, text)
			logtest.WantSame(t, "format and roles", s.Format+" "+logtest.RolesOf(s), "ai-sdk uata")
			got := s.Messages[2].Measure
			want.Role, want.Kind, want.Tokens = estimator.Tool, estimator.KindSearch, got.Tokens
			logtest.WantSame(t, result, got, want)
		}
	}
}

const question = `{"role":"user","parts":[{"type":"text","text":"go"}]}`

func TestAUIMessageIsACallForEachStep(t *testing.T) {
	const (
		step = `{"type":"step-start"}`
		text = `{"type":"text","text":"ok"}`
		tool = `{"type":"tool-read","toolCallId":"c","input":{},"state":"output-available","output":"abcd"}`
		old  = `{"type":"tool-invocation","toolInvocation":{"toolName":"read","args":{},"state":"result","result":"abcd"}}`
		own  = `{"type":"tool-search","providerExecuted":true,"input":{},"output":"abcd"}`
	)
	for roles, parts := range map[string][]string{
		"uatata": {step, tool, step, tool, step, text, `{"type":"data-weather","data":{}}`},
		"uatt":   {step, tool, text, tool},
		"uatta":  {text, old, old, text},
		"ua":     {own, text, `{"type":"source-url","url":"a"}`},
	} {
		s := logtest.SessionIn(t, logtest.JSONList(question, `{"role":"assistant","parts":`+logtest.JSONList(parts...)+`}`))
		logtest.WantSame(t, "roles", logtest.RolesOf(s), roles)
		logtest.WantSame(t, roles+": calls", len(s.Calls), strings.Count(roles, "a"))
	}
}

func TestTheSumOfATurnIsBilledAndIsNoPrompt(t *testing.T) {
	// Ten steps on a prefix of 2,000, each with a result of about 1,000 tokens: the last prompt is 11,000, and the sum 65,000.
	step := fmt.Sprintf(`{"type":"step-start"},{"type":"tool-read","input":{},"output":%q},`, strings.Repeat("the ", 1000))
	turn := `{"role":"assistant","metadata":{"totalUsage":{"inputTokens":65000,"outputTokens":100}},"parts":[` + strings.TrimSuffix(strings.Repeat(step, 10), ",") + `]}`
	totals := logtest.SessionIn(t, logtest.JSONList(question, turn)).Totals()
	if totals.PeakPromptTokens < 10_000 || totals.PeakPromptTokens > 12_500 {
		t.Errorf("the peak is %d", totals.PeakPromptTokens)
	}
	totals.PeakPromptTokens = 0
	logtest.WantSame(t, "totals", totals, session.Totals{Calls: 10, PromptTokens: 65_000, OutputTokens: 100})
}

func TestOtherListsAreNotClaimed(t *testing.T) {
	s := logtest.SessionIn(t, `[{"role":"user","content":"What are \"parts\" and \"toolCallId\"?","name":"parts"},{"role":"assistant","content":"ok"}]`)
	logtest.WantSame(t, "format", s.Format, "openai-chat")
	logtest.WantRefusal(t, `[{"role":"user","parts":[{"text":"go"}]},{"role":"model","parts":[{"text":"ok"}]}]`, "not a transcript")
}
