package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

// chatLog is a list of four turns of about 600 tokens each, whose replies have the members that a function gives for each turn.
func chatLog(members func(turn int) string) string {
	var lines []string
	for turn := range 4 {
		lines = append(lines, logtest.ChatText("user", logtest.Prose(500)),
			fmt.Sprintf(`{"role":"assistant","content":%q,%s}`, logtest.Prose(100), members(turn)))
	}
	return strings.Join(lines, "\n")
}

// These shapes are made up, after the ways in which agents and gateways keep usage beside their messages.
func TestUsageOfUnknownShapesIsRefused(t *testing.T) {
	for members, cause := range map[string]string{
		`"usage":{"inputTokens":900,"outputTokens":100,"cacheReadInputTokens":%d}`:                   "read in part",
		`"usage":{"promptTokens":900,"completionTokens":100},"provider":{"cacheReadInputTokens":%d}`: "read in part",
		`"usage":{"prompt_tokens":9000,"completion_tokens":100,"cached":%d}`:                         "read in part",
		`"usage":{"input_tokens":900,"tokens_out":%d}`:                                               "read in part",
		`"metrics":{"tokens":{"prompt":%d,"completion":100}}`:                                        "where that format has none",
		`"tokensIn":%d,"tokensOut":100`:                                                              "where that format has none",
		`"tokenCount":%d`:                                                                            "where that format has none",
		`"info":{"usage":{"in":"%d","out":"100"}}`:                                                   "where that format has none",
		`"extra":"{\"usage\":{\"input_tokens\":%d}}"`:                                                "where that format has none",
	} {
		logtest.WantRefusal(t, chatLog(func(turn int) string { return fmt.Sprintf(members, 5000+600*turn) }), "line 2", cause)
	}
}

func TestNumbersThatAreNoUsageRefuseNothing(t *testing.T) {
	for _, members := range []string{
		`"settings":{"max_tokens":4096,"token_limit":8000,"thinking":{"budget_tokens":2000}}`,
		`"tool_calls":[{"id":"c","function":{"name":"pay","arguments":{"tokens":5}}}]`,
		`"stats":{"tokens_per_second":40,"duration_ms":900}`,
	} {
		logtest.WantSame(t, members, len(logtest.SessionIn(t, chatLog(func(int) string { return members })).Calls), 4)
	}
	withTotals := chatLog(func(turn int) string {
		return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":100},"total_usage":{"prompt_tokens":%d}`, 1000+600*turn, 77_000+turn)
	})
	logtest.WantSame(t, "beside running totals", logtest.SessionIn(t, withTotals).Totals().PromptTokens, 1000+1600+2200+2800)
}

func TestUsageMustBePlausibleForTheText(t *testing.T) {
	prompts := []int{5000, 5600, 6200, 6800}
	usage := func(input func(turn int) (tokens, read int)) string {
		return chatLog(func(turn int) string {
			tokens, read := input(turn)
			return fmt.Sprintf(`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":100}`, tokens, read)
		})
	}
	before := append([]int{0}, prompts...)
	sound := usage(func(turn int) (int, int) { return prompts[turn] - before[turn], before[turn] })
	logtest.WantSame(t, "prompts", logtest.SessionIn(t, sound).Prompts(), prompts)

	logtest.WantRefusal(t, usage(func(int) (int, int) { return 3, 0 }), "too small for its text")
	logtest.WantRefusal(t, usage(func(turn int) (int, int) { return prompts[turn], before[turn] }), "include the cached tokens")
	total := 0
	logtest.WantRefusal(t, usage(func(turn int) (int, int) { total += prompts[turn]; return total, 0 }), "running totals")
}

func TestRepliesOfARelayWithOneID(t *testing.T) {
	for _, id := range []string{"relay", "msg_00000000000000000000000000"} {
		c := logtest.NewClaudeScript().User("go")
		for _, prompt := range []int{20_000, 20_500, 21_000} {
			usage := logtest.ClaudeUsage(prompt, 100)
			c.Block(id, usage, logtest.ToolUse("a")).Result("a", 200).Block(id, usage, logtest.ToolUse("b")).Result("b", 200)
		}
		logtest.WantSame(t, id, logtest.RecordedPrompts(logtest.OnlySession(t, c)), []int{20_000, 20_500, 21_000})
	}
}

func TestSpawnedAgentLeavesItsCopiedCallsToItsParent(t *testing.T) {
	parent := logtest.NewCodexScript("gpt-5.4").Turn(500, 9000, 100, 0).Turn(500, 9600, 100, 0)
	parentLog := parent.String()
	source := logtest.Fields{"subagent": logtest.Fields{"thread_spawn": logtest.Fields{"parent_thread_id": "s"}}}
	parent.Record("session_meta", logtest.Fields{"id": "child", "source": source})
	last := len(parent.Lines) - 1
	parent.Lines[0], parent.Lines = parent.Lines[last], parent.Lines[:last]
	child := parent.Turn(500, 10_200, 100, 0).String()
	logtest.WantSame(t, "with its parent", logtest.PromptsOf(logtest.InputOf(t, "1", parentLog, "2", child)), [][]int{{9000, 9600}, {10_200}})
	logtest.WantSame(t, "alone", logtest.PromptsOf(logtest.InputOf(t, "2", child)), [][]int{{10_200}})
}

func TestEstimatedPromptsFollowTheRecordedSummaries(t *testing.T) {
	p := logtest.NewPiScript("s")
	p.User(logtest.Prose(10_000)).Reply(0, 0).Record(logtest.Fields{"type": "compaction", "summary": "Done."}).User("next").Reply(0, 0)
	s := logtest.OnlySession(t, p)
	logtest.WantSame(t, "the second prompt is the summary and a word", s.Totals().PromptTokens-s.Prompts()[0] < 20, true)
}

func TestPlaceholderOutputIsBounded(t *testing.T) {
	// The reply has 600 bytes and takes a second, and 13,000 tokens that the log lacks join the prompt after it.
	for _, block := range []logtest.Fields{logtest.TextBlock(logtest.Prose(150)), {"type": "thinking", "thinking": logtest.Prose(150)}} {
		c := logtest.NewClaudeScript().User("go").Block("m", logtest.ClaudeUsage(20_000, 2), block).User("on").Reply(33_000, 50)
		s := logtest.OnlySession(t, c)
		logtest.WantSame(t, "the reply, at 2 bytes a token and 100 of framing", s.Messages[1].Size, 400)
		logtest.WantSame(t, "prompts", s.Prompts(), []int{20_000, 33_000})
	}
}

func TestOneBadRowRefusesNoFile(t *testing.T) {
	row := `{"session":"s","prompt_tokens":%s,"cached_tokens":%d,"output_tokens":10}` + "\n"
	in := logtest.InputOf(t, "log", fmt.Sprintf(row+row+row, "1000", 0, "null", 1000, "1400", 1200))
	logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{"log:2 bad-line"})
}
