package codex_test

import (
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestCodexUsageInAnyPosition(t *testing.T) {
	result := logtest.Prose(100)
	for name, round := range map[string]func(c *logtest.CodexScript, prompt int){
		"before the items":  func(c *logtest.CodexScript, prompt int) { c.Usage(prompt, 50, 30).Asks().Output(result) },
		"after the items":   func(c *logtest.CodexScript, prompt int) { c.Asks().Usage(prompt, 50, 30).Output(result) },
		"after the results": func(c *logtest.CodexScript, prompt int) { c.Asks().Output(result).Usage(prompt, 50, 30) },
	} {
		t.Run(name, func(t *testing.T) {
			c := logtest.NewCodexScript("gpt-5.4").Says("developer", logtest.Prose(10)).Says("user", "<environment_context>...").Says("user", logtest.Prose(100))
			for i := range 3 {
				round(c, 1000+150*i)
			}
			s := logtest.OnlySession(t, c)
			logtest.WantSame(t, "roles", logtest.RolesOf(s), "ssuatatat")
			logtest.WantSame(t, "sizes", logtest.MessageSizes(s), []int{10, 6, 100, 50, 100, 50, 100, 50, 100})
			logtest.WantSame(t, "reasoning and window", []int{s.Messages[3].Reasoning, s.Window}, []int{30, 258_400})
		})
	}
}

// Each reply is 100 tokens and 400 of reasoning. The last user message is so
// large that its size, 2,800 where its bytes suggest 3,000, could be read either way.
func TestReasoningDropsFollowTheRecording(t *testing.T) {
	for _, model := range []string{"gpt-5.4", "gpt-5.6-sol", "a model of no catalog"} {
		for _, drops := range []bool{true, false} {
			c, kept := logtest.NewCodexScript(model), 500
			if drops {
				kept = 100
			}
			// A long result shows the session's bytes a token.
			c.Says("user", logtest.Prose(20)).Asks().Usage(1000, 20, 0).Output(logtest.Prose(9000)).Says("assistant", logtest.Prose(10)).Usage(10_020, 10, 0)
			prompt := 10_050
			for range 3 {
				c.Turn(20, prompt, 500, 400)
				prompt += kept + 20
			}
			s := logtest.OnlySession(t, c.Turn(3000, prompt-20+2800, 500, 400))
			got := logtest.EachCall(s, func(c session.Call) bool { return c.DropsReasoning })
			logtest.WantSame(t, model, got, []bool{false, false, false, drops, drops, drops})
			logtest.WantSame(t, model, s.Messages[s.Calls[5].Messages-1].Size, 2800)
		}
	}
}

func TestCatalogDecidesAHiddenDrop(t *testing.T) {
	for model, drops := range map[string]bool{"gpt-5.4": true, "gpt-5.6-sol": false} {
		c := logtest.NewCodexScript(model).Says("user", logtest.Prose(20)).Asks().Usage(1000, 20, 0).Output(logtest.Prose(9000))
		c.Item(logtest.Fields{"type": "reasoning"}).Says("assistant", logtest.Prose(100)).Usage(10_020, 500, 400).Turn(3000, 13_320, 10, 0)
		logtest.WantSame(t, model, logtest.OnlySession(t, c).Calls[2].DropsReasoning, drops)
	}
}

func TestCodexOutputIsCutAsSent(t *testing.T) {
	c := logtest.NewCodexScript("gpt-5.4").Says("user", "go").Asks().Usage(1000, 10, 0).Output(logtest.Prose(50_000))
	logtest.WantSame(t, "bytes", logtest.OnlySession(t, c).Messages[2].Bytes, 48_000)
}

func TestCodexAbortAndRollback(t *testing.T) {
	c := logtest.NewCodexScript("gpt-5.6-sol").Turn(100, 1100, 100, 0).Turn(100, 1300, 100, 0).
		Record("event_msg", logtest.Fields{"type": "thread_rolled_back", "num_turns": 1}).
		Says("user", logtest.Prose(50)).Says("assistant", logtest.Prose(50)).Record("event_msg", logtest.Fields{"type": "turn_aborted"}).
		Turn(100, 1400, 100, 0)
	in := logtest.InputOf(t, "log", c.String())
	logtest.WantSame(t, "prompts", logtest.PromptsOf(in), [][]int{{1100, 1400}, {1300}})
	logtest.WantSame(t, "roles", logtest.RolesOf(in.Sessions[0]), "uauaua")
}

func TestCodexLoggedSummaryRequest(t *testing.T) {
	c := logtest.NewCodexScript("gpt-5.4").Turn(100, 1100, 100, 0).Says("assistant", "the summary").Usage(1250, 3, 0).
		Record("compacted", logtest.Fields{"message": "Here is the summary"}).Usage(0, 0, 0).Turn(100, 1120, 100, 0)
	s := logtest.OnlySession(t, c)
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uaua")
	logtest.WantSame(t, "compactions", s.Compactions, []session.Compaction{{Call: 1, SummaryTokens: 3, Summarizer: session.Usage{Prompt: 1250, Output: 3}}})
}

func TestCodexForkLeavesCopiedCallsToItsParent(t *testing.T) {
	parent := logtest.NewCodexScript("gpt-5.6-sol").Turn(100, 1100, 100, 0).Turn(100, 1300, 100, 0)
	fork := &logtest.CodexScript{Total: parent.Total}
	fork.Clock = 100
	fork.Record("session_meta", logtest.Fields{"id": "f", "forked_from_id": "s", "source": logtest.Fields{"subagent": "review"}})
	for i, line := range parent.Lines {
		fork.Lines = append(fork.Lines, strings.Replace(line, logtest.JSONLine(logtest.Second(i+1)), logtest.JSONLine(logtest.Second(101)), 1))
	}
	s := logtest.OnlySession(t, fork.Turn(100, 1500, 100, 0))
	logtest.WantSame(t, "prompts", s.Prompts(), []int{1500})
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uauaua")
	logtest.WantSame(t, "subagent", s.Subagent, true)
}
