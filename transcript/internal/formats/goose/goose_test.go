package goose_test

import (
	"fmt"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

const (
	schema = `CREATE TABLE sessions (id, working_dir, created_at, input_tokens, accumulated_input_tokens);
		CREATE TABLE messages (session_id, role, created_timestamp, content_json, metadata_json);
		CREATE TABLE usage_ledger (session_id, model, input_tokens, output_tokens, cache_read_tokens, cost_source, is_compaction);
		INSERT INTO sessions VALUES ('s', '/w', '2026-03-01 14:00:00', 3000, 999999);`
	start     = 1772373600
	folded    = `{"userVisible":true,"agentVisible":false}`
	agentOnly = `{"userVisible":false,"agentVisible":true}`
)

func text(s string) string { return fmt.Sprintf(`[{"type":"text","text":%q}]`, s) }

func billed(prompt int) string {
	return fmt.Sprintf(`{"usage":{"inputTokens":%d,"outputTokens":9}}`, prompt)
}

func TestMessagesTakeTheirRowsOfTheLedger(t *testing.T) {
	const (
		request  = `[{"type":"thinking","thinking":"Hm."},{"type":"toolRequest","id":"%s","toolCall":{"value":{"name":"ls","arguments":{}}}}]`
		response = `[{"type":"toolResponse","id":"%s","toolResult":{"value":{"content":[{"type":"text","text":"a.go"},
			{"type":"text","text":"For the user.","annotations":{"audience":["user"]}}]}}}]`
	)
	db := logtest.NewDatabase(t, t.TempDir(), "sessions.db", schema)
	for _, m := range [][]any{
		{"user", start, text("Go."), folded},
		{"assistant", start + 1, fmt.Sprintf(request, "1"), billed(9000)},
		{"user", start + 1, fmt.Sprintf(response, "1"), folded},
		{"assistant", start + 1, fmt.Sprintf(request, "2"), folded},
		{"user", start + 1, fmt.Sprintf(response, "2"), folded},
		{"user", start + 2, text("So far."), agentOnly},
		{"assistant", start + 2, text("The previous message contains a summary."), agentOnly},
		{"user", start + 2, text("Go."), nil},
		{"assistant", start + 3, text("Done."), billed(3000)},
		{"user", start + 4, text("/help"), folded},
	} {
		db.Insert("messages", append([]any{"s"}, m...)...)
	}
	db.Run(`INSERT INTO usage_ledger VALUES ('s', NULL, 500000, 900, 0, 'carried_forward', 0), ('s', 'gpt-5', 9000, 9, 8000, NULL, 0),
		('s', 'gpt-5-mini', 9100, 300, 0, NULL, 1), ('s', 'gpt-5', 3000, 9, 1000, NULL, 0), ('s', 'gpt-5-mini', 80, 4, 0, NULL, 0);
		INSERT INTO sessions VALUES ('copy', '/w', '2026-03-02 14:00:00', 0, 0);
		INSERT INTO messages SELECT 'copy', role, created_timestamp, content_json, metadata_json FROM messages`)
	in := db.ReadFolder()
	logtest.WantSame(t, "sessions", len(in.Sessions), 1)
	s := in.Sessions[0]
	logtest.WantSame(t, "usage", logtest.EachCall(s, func(c session.Call) string { return fmt.Sprint(c.Model, " ", c.Usage.Prompt, c.Usage.CacheRead) }),
		[]string{"gpt-5 9000 8000", "gpt-5 3000 1000"})
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uatta")
	logtest.WantSame(t, "bytes of the reply and a result", [2]int{s.Messages[1].Bytes, s.Messages[2].Bytes}, [2]int{len("Hm.ls{}ls{}"), len("a.go")})
	logtest.WantSame(t, "compactions", len(s.Compactions), 1)
	logtest.WantSame(t, "summarizer", fmt.Sprint(s.Compactions[0].Model, " ", s.Compactions[0].Summarizer.Prompt), "gpt-5-mini 9100")
	logtest.WantSame(t, "side requests", len(s.Side), 1)
}

func TestTotalsAreNoCallAndAnOlderFileCountsOnce(t *testing.T) {
	older := fmt.Sprintf(`{"working_dir":"/w","description":"d","message_count":2}
		{"role":"user","created":%d,"content":%s}
		{"role":"assistant","created":%[1]d,"content":%[2]s}`, start, text("Hi"))
	db := logtest.NewDatabase(t, logtest.FolderOf(t, "x/s.jsonl", older), "sessions.db", schema)
	db.Insert("messages", "s", "user", start, text("Hi"), nil)
	db.Insert("messages", "s", "assistant", start, text("Hi"), nil)
	in := db.ReadFolder()
	logtest.WantSame(t, "the estimate meets the last prompt", logtest.PromptsOf(in), [][]int{{3001}})
	logtest.WantSame(t, "sizes are recorded", in.Sessions[0].Has.Usage, false)
}
