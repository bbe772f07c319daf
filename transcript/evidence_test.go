package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

func TestLookalikesAreRefused(t *testing.T) {
	list := func(assistant string) string {
		return strings.Repeat(logtest.ChatText("user", "go")+"\n"+`{"role":"assistant","content":"ok",`+assistant+"}\n", 3)
	}
	logtest.WantRefusal(t, list(`"stats":{"prompt_eval_count":900}`), "resembles openai-chat", "line 2", "prompt_eval_count")
	logtest.WantRefusal(t, list(fmt.Sprintf(`"steps":[{"said":%q}]`, logtest.Prose(2000))), "resembles openai-chat", "bytes of text")

	c := logtest.NewClaudeScript().User("go")
	c.Record(logtest.Fields{"type": "assistant", "message": logtest.Fields{"id": "m"}, "tokens": logtest.Fields{"promptTokens": 900}})
	logtest.WantRefusal(t, c.String(), "resembles claude-code", "promptTokens")
}

func TestTotalsInALogWithNoCallsAreNoFault(t *testing.T) {
	idle := logtest.NewClaudeScript().User("/cost").String() + `{"type":"cost-state","sessionId":"s","modelUsage":{"m":{"inputTokens":9}}}`
	logtest.WantSame(t, "skips", logtest.SkipsOf(logtest.InputOf(t, "a", idle, "b", logtest.Sample(t, "pi.jsonl"))), []string{"a:0 no-calls"})
}

func TestBlocksOfUnknownTypesWeighTheirText(t *testing.T) {
	block := fmt.Sprintf(`{"role":"user","content":[{"type":"attachment","id":"a1","body":{"page":%q}}]}`, logtest.Prose(500))
	logtest.WantSame(t, "bytes", logtest.SessionIn(t, block, logtest.ChatText("assistant", "ok")).Messages[0].Bytes, 2000)
}

func TestUsageInARecordOfAnUnknownType(t *testing.T) {
	// The turns have prompts of 2,000, 4,000 and so on.
	with := func(key string, prompt int) string {
		p := logtest.NewPiScript("s").Turns(1, 5)
		for range 30 {
			p.Record(logtest.Fields{"type": "oracle"})
		}
		return p.Record(logtest.Fields{"type": "oracle", key: logtest.Fields{"input_tokens": prompt}}).String()
	}
	logtest.WantRefusal(t, with("bill", 900), "resembles pi", "line 42", "input_tokens", "unknown type oracle")
	logtest.WantSame(t, "skips for a copy of a call's usage", logtest.SkipsOf(logtest.InputOf(t, "log", with("bill", 4000))), nil)
	for _, key := range []string{"totalUsage", "result"} {
		logtest.WantSame(t, "skips for "+key, logtest.SkipsOf(logtest.InputOf(t, "log", with(key, 900))), []string{"log:42 bad-line"})
	}
}

func TestUsageInAPartOfAnUnknownType(t *testing.T) {
	const usage = `"usage":{"input_tokens":777}`
	for name, place := range map[string][2]string{
		"opencode-2.json":    {`"messages": [`, `{"type":"oracle",%s},`},
		"gemini-cli.json":    {`"messages": [`, `{"type":"oracle",%s},`},
		"openhands-sdk.json": {`"history": [`, `{"id":"o","source":"agent","kind":"OracleEvent",%s},`},
		"atif.json":          {`"steps": [`, `{"source":"oracle",%s},`},
	} {
		sample := logtest.Sample(t, name)
		with := func(member string) string {
			return strings.Replace(sample, place[0], place[0]+fmt.Sprintf(place[1], member), 1)
		}
		logtest.WantRefusal(t, with(usage), "input_tokens", "unknown type")
		logtest.WantSame(t, name+" with no usage there", len(logtest.SessionIn(t, with(`"n":1`)).Calls), 4)
	}
}

func TestStreamOfTwoFormatsIsReadWholeOrRefused(t *testing.T) {
	names := []string{
		"pi.jsonl", "claude-code.jsonl", "codex.jsonl", "gemini-cli.jsonl", "openai-requests.jsonl", "usage.jsonl", "live.trace.jsonl",
		"atif.json", "otel-otlp.json", "swe-agent.traj", "opencode.json", "message-list.json",
	}
	for _, first := range names {
		for _, second := range names {
			if first == second {
				continue
			}
			stream := logtest.Sample(t, first) + "\n" + logtest.Sample(t, second)
			in, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: strings.NewReader(stream)})
			if err == nil && logtest.SumTotals(in.Sessions).Calls != 8 {
				t.Errorf("%s and then %s give %d of 8 calls, and no error", first, second, logtest.SumTotals(in.Sessions).Calls)
			}
		}
	}
}

func TestUsageThatSumsEachTurn(t *testing.T) {
	// The prefix is 3,000 tokens and each message 1,000, so the prompts are 4,000, 6,000 and so on.
	list := func(usage ...int) []string {
		var lines []string
		for _, prompt := range usage {
			reply := logtest.Fields{"role": "assistant", "content": logtest.Prose(1000)}
			if prompt > 0 {
				reply["usage"] = logtest.Fields{"prompt_tokens": prompt}
			}
			lines = append(lines, logtest.ChatText("user", logtest.Prose(1000)), logtest.JSONLine(reply))
		}
		return lines
	}
	want := []int{4000, 6000, 8000, 10_000, 12_000}
	logtest.WantSame(t, "sums", logtest.SessionIn(t, list(0, 10_000, 0, 0, 30_000)...).Prompts(), want)
	logtest.WantSame(t, "last prompts", logtest.SessionIn(t, list(0, 6000, 0, 0, 12_000)...).Prompts(), want)
}

func TestLargeFileOnTwoCores(t *testing.T) {
	p := logtest.NewPiScript("s").Turns(1, 300)
	p.Lines[200] = p.Lines[200][:50] + p.Lines[200]
	log := p.String()
	fromFile := logtest.InputOf(t, "log", log)
	logtest.WantSame(t, "skips", logtest.SkipsOf(fromFile), []string{"log:201 bad-line"})
	logtest.WantSame(t, "prompt tokens", fromFile.Sessions[0].Totals().PromptTokens, 2000*300*301/2)

	_, err := transcript.Read(t.Context(), []string{logtest.FolderOf(t, "log", log[:9000]+"\n"+logtest.Sample(t, "codex.jsonl")+log)}, transcript.Options{})
	logtest.WantSame(t, "a refusal halfway", err != nil && strings.Contains(err.Error(), "is codex"), true)
}
