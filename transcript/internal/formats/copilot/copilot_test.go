package copilot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// events writes a log in which each event comes a second after the last.
type events struct {
	lines []string
	agent string
	// old is set for a release that logs only the output of a call.
	old bool
}

func newEvents(old bool) *events {
	e := &events{old: old}
	return e.add("session.start", `"sessionId":"s"`).add("user.message", `"content":"Go."`).add("system.message", `"content":"Be brief."`)
}

func (e *events) add(kind, data string) *events {
	n := len(e.lines)
	e.lines = append(e.lines, fmt.Sprintf(`{"type":%q,"data":{%s},"agentId":%q,"id":"e%d","timestamp":"2026-10-01T10:00:%02dZ"}`, kind, data, e.agent, n, n))
	return e
}

func (e *events) answer(prompt, output int) *events {
	id := fmt.Sprint("call", len(e.lines))
	if !e.old {
		e.add("session.usage_record", fmt.Sprintf(`"usage":{"inputTokens":%d,"cacheReadTokens":500,"outputTokens":%d,"apiCallId":%q}`, prompt, output, id))
	}
	return e.add("assistant.message", fmt.Sprintf(`"apiCallId":%q,"model":"claude-haiku-4.5","content":"Yes.","outputTokens":%d`, id, output))
}

func (e *events) call(prompt, output int) *events {
	return e.add("assistant.turn_start", "").answer(prompt, output)
}

func (e *events) String() string { return strings.Join(e.lines, "\n") }

const (
	summary  = `"success":true,"trigger":"threshold","summaryContent":"So far.","compactionTokensUsed":{"inputTokens":9100,"outputTokens":300}`
	shutdown = `"modelMetrics":{"m":{"usage":{"inputTokens":999999}}},"toolDefinitionsTokens":7000`
)

func TestSubagentsSideRequestsAndSums(t *testing.T) {
	e := newEvents(false).call(1000, 10).add("assistant.message", `"apiCallId":"call4","content":"A second part."`)
	e.agent = "task"
	e.add("user.message", `"content":"Look."`).call(700, 5)
	e.agent = ""
	e.add("session.usage_record", `"usage":{"inputTokens":90,"outputTokens":3,"interactionType":"conversation-background"}`)
	e.add("session.shutdown", shutdown).add("session.resume", "").add("user.message", `"content":"More."`).add("system.message", `"content":"Be brief."`)
	in := logtest.InputOf(t, "events.jsonl", e.call(1100, 10).add("session.shutdown", shutdown).String())
	logtest.WantSame(t, "prompts", logtest.PromptsOf(in), [][]int{{1000, 1100}, {700}})
	logtest.WantSame(t, "roles", logtest.RolesOf(in.Sessions[0]), "uaua")
	logtest.WantSame(t, "subagent", in.Sessions[1].Subagent, true)
	logtest.WantSame(t, "side request", in.Sessions[0].Side[0].Usage, session.Usage{Prompt: 90, Output: 3})
	logtest.WantSame(t, "skipped", in.Skipped, nil)
}

func TestASummaryStandsBeforeTheFirstCallThatSawIt(t *testing.T) {
	for prompt, want := range map[int]int{2000: 1, 9200: 2} {
		e := newEvents(false).call(9000, 10).add("session.compaction_start", "").add("user.message", `"content":"More."`)
		e.add("assistant.turn_start", "").add("session.compaction_complete", summary).answer(prompt, 10)
		s := logtest.OnlySession(t, e.add("user.message", `"content":"More."`).call(2300, 10))
		logtest.WantSame(t, "compactions", len(s.Compactions), 1)
		logtest.WantSame(t, "the call after it", s.Compactions[0].Call, want)
		logtest.WantSame(t, "its usage", s.Compactions[0].Summarizer, session.Usage{Prompt: 9100, Output: 300})
	}
}

func TestOlderReleasesHaveTheirUsageInTheStore(t *testing.T) {
	e := newEvents(true).call(0, 10).add("user.message", `"content":"More."`).call(0, 20).add("session.compaction_complete", summary)
	e.add("user.message", `"content":"More."`).call(0, 10).add("session.shutdown", shutdown)
	db := logtest.NewDatabase(t, logtest.FolderOf(t, "session-state/s/events.jsonl", e.String()), "session-store.db",
		"CREATE TABLE assistant_usage_events (session_id, input_tokens, output_tokens, initiator, created_at)")
	for _, row := range [][]any{{"s", 8000, 10, "user"}, {"s", 90, 3, "agent"}, {"s", 9000, 20, "user"}, {"s", 9100, 300, "compaction"}, {"s", 2000, 10, "user"}, {"no log", 400, 4, "user"}} {
		db.Insert("assistant_usage_events", append(row, "2026-10-01T10:00:08Z")...)
	}
	sessions := db.ReadFolder().Sessions
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(sessions[0]), []int{8000, 9000, 2000})
	logtest.WantSame(t, "side request", sessions[0].Side[0].Usage.Prompt, 90)
	logtest.WantSame(t, "summaries", len(sessions[0].Compactions), 1)
	logtest.WantSame(t, "a session whose log is gone", logtest.RecordedPrompts(sessions[1]), []int{400})

	alone := logtest.OnlySession(t, newEvents(true).call(0, 10).add("session.shutdown", shutdown))
	logtest.WantSame(t, "without the store, sizes are recorded", alone.Has.Usage, false)
	logtest.WantSame(t, "the prefix holds the tools", alone.Prefix.Size >= 7000, true)
}

func TestUsagePairsWithItsReplyByOrder(t *testing.T) {
	sample := logtest.Sample(t, "copilot-cli.jsonl")
	renamed := strings.ReplaceAll(sample, `","model":"claude-sonnet-4.5","content"`, `-other","model":"claude-sonnet-4.5","content"`)
	logtest.WantSame(t, "the ids were changed", renamed != sample, true)
	logtest.WantSame(t, "prompts", logtest.RecordedPrompts(logtest.SessionIn(t, renamed)), []int{1200, 1500, 1650, 1720})
}
