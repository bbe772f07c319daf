package claudecode_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestClaudeParallelCalls(t *testing.T) {
	c := logtest.NewClaudeScript().User(logtest.Prose(100))
	c.Block("m", logtest.ClaudeUsage(1100, 1), logtest.ToolUse("a"))
	first := c.Tip
	c.Block("m", logtest.ClaudeUsage(1100, 80), logtest.ToolUse("b")).Result("b", 300)
	c.Tip = first
	c.Result("a", 100).Record(logtest.Fields{"type": "progress"})
	c.Block("n", logtest.Fields{
		"input_tokens": 80, "cache_read_input_tokens": 1100, "cache_creation_input_tokens": 400, "output_tokens": 5,
		"cache_creation": logtest.Fields{"ephemeral_1h_input_tokens": 300},
	}, logtest.TextBlock("done"))
	// A result may be written before the line that asked for it.
	c.Lines[2], c.Lines[3] = c.Lines[3], c.Lines[2]

	s := logtest.OnlySession(t, c)
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uatta")
	logtest.WantSame(t, "sizes", logtest.MessageSizes(s), []int{100, 80, 300, 100, 5})
	logtest.WantSame(t, "usage", s.Calls[1].Usage, session.Usage{Prompt: 1580, CacheRead: 1100, CacheWrite: 400, CacheWriteLong: 300, Output: 5})
	logtest.WantSame(t, "time from the question to the last record before the reply", s.Calls[1].At, 5*time.Second)
}

func TestClaudeInjectedText(t *testing.T) {
	c := logtest.NewClaudeScript().User("a caveat", logtest.Fields{"isMeta": true}).
		User([]logtest.Fields{logtest.TextBlock("<system-reminder>x"), logtest.TextBlock("a question")}).
		Record(logtest.Fields{"type": "attachment", "attachment": logtest.Fields{"type": "skill_listing", "content": "skills"}}).
		Record(logtest.Fields{"type": "attachment", "attachment": logtest.Fields{"type": "hook_system_message", "content": "for the screen"}}).
		Record(logtest.Fields{"type": "assistant", "isApiErrorMessage": true,
			"message": logtest.Fields{"model": "<synthetic>", "content": []logtest.Fields{logtest.TextBlock("529")}}}).
		Record(logtest.Fields{"type": "hologram", "message": "of another shape"}).
		Reply(1000, 10).Result("never asked", 5).User("<task-notification>done").Reply(1100, 10)
	in := logtest.InputOf(t, "log", c.String())
	logtest.WantSame(t, "roles", logtest.RolesOf(in.Sessions[0]), "susassa")
	logtest.WantSame(t, "unknown", in.Unknown, map[string]int{"claude-code/hologram": 1})
	logtest.WantSame(t, "skips", logtest.SkipsOf(in), nil)
}

func TestClaudeLogThatStartsMidway(t *testing.T) {
	c := logtest.NewClaudeScript()
	c.Tip = "in another file"
	c.User(logtest.Prose(1000)).Reply(28_000, 1000).User(logtest.Prose(1000)).Reply(30_000, 1000).Compaction("manual").
		Record(logtest.Fields{"type": "attachment", "attachment": logtest.Fields{"type": "file", "content": logtest.Fields{"file": logtest.Fields{"content": "read again"}}}}).
		User(logtest.Prose(1000)).Block("m", logtest.Fields{"input_tokens": 4000, "cache_read_input_tokens": 20_000, "output_tokens": 1}, logtest.TextBlock("ok"))
	s := logtest.OnlySession(t, c)
	logtest.WantSame(t, "prefix", s.Prefix.Size, 20_000)
	logtest.WantSame(t, "sizes", logtest.MessageSizes(s), []int{1000, 2000, 2000, 2000, 1000, 1000, 1000, 1000, 1000, 1})
	logtest.WantSame(t, "inherited bytes", s.Messages[1].Bytes, 8000)
	logtest.WantSame(t, "compactions", s.Compactions, []session.Compaction{{Call: 2, Manual: true, SummaryTokens: 3000}})
}

func TestClaudeRewindAndResume(t *testing.T) {
	c := logtest.NewClaudeScript().User(logtest.Prose(100)).Reply(1100, 100)
	fork := c.Tip
	original := c.User(logtest.Prose(100)).Reply(1300, 100).String()
	c.Tip = fork
	c.User("never sent")
	c.Tip, c.Common = fork, logtest.Fields{"sessionId": "resumed"}
	c.User(logtest.Prose(200)).Reply(1400, 100)

	logtest.WantSame(t, "in one file", logtest.PromptsOf(logtest.InputOf(t, "a", c.String())), [][]int{{1100, 1400}, {1300}})
	in := logtest.InputOf(t, "a", c.String(), "b", original)
	logtest.WantSame(t, "beside the original", logtest.PromptsOf(in), [][]int{{1400}, {1100, 1300}})
	logtest.WantSame(t, "history", logtest.RolesOf(in.Sessions[0]), "uaua")
	logtest.WantSame(t, "written twice", logtest.PromptsOf(logtest.InputOf(t, "a", original+original)), [][]int{{1100, 1300}})
}

func TestClaudeSubagents(t *testing.T) {
	c := logtest.NewClaudeScript().User("go").Block("m", logtest.ClaudeUsage(1000, 20), logtest.ToolUse("task"))
	main := c.Tip
	c.Common["isSidechain"] = true
	var tips [2]any
	for step := range 2 {
		for agent := range tips {
			c.Tip = tips[agent]
			tips[agent] = c.User("work").Reply(500+agent+100*step, 10).Tip
		}
	}
	c.Tip, c.Common["isSidechain"] = main, false
	c.Result("task", 30).Reply(1050, 10).Compaction("auto")

	summarizer := logtest.NewClaudeScript()
	summarizer.Tip, summarizer.Clock = c.Tip, 100
	summarizer.Common = logtest.Fields{"sessionId": "s", "isSidechain": true, "agentId": "acompact-1"}
	summarizer.User("summarize").Reply(1200, 300)

	in := logtest.InputOf(t, "s.jsonl", c.String(), "t/agent-acompact-1.jsonl", summarizer.String())
	logtest.WantSame(t, "prompts", logtest.PromptsOf(in), [][]int{{1000, 1050}, {500, 600}, {501, 601}, {}})
	logtest.WantSame(t, "the first subagent", slices.IndexFunc(in.Sessions, func(s *transcript.Session) bool { return s.Subagent }), 1)
	logtest.WantSame(t, "the summary request", in.Sessions[3].Totals(), session.Totals{Calls: 1, PromptTokens: 1200, OutputTokens: 300, PeakPromptTokens: 1200})
}

func TestClaudeBrokenChains(t *testing.T) {
	c := logtest.NewClaudeScript().User("a").Reply(1000, 10).User("b").Reply(1100, 10).User("c").Reply(1200, 10)
	c.Lines[2] = c.Lines[2][:30]
	in := logtest.InputOf(t, "log", c.String())
	logtest.WantSame(t, "a lost parent", logtest.PromptsOf(in), [][]int{{1000, 1100, 1200}})
	logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{"log:3 bad-line"})

	c = logtest.NewClaudeScript()
	c.Tip = "u3"
	c.User("a").Reply(1000, 10).User("b").Reply(1100, 10)
	logtest.WantSame(t, "calls in a cycle", logtest.SumTotals(logtest.InputOf(t, "log", c.String()).Sessions).Calls, 2)
}
