package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

// Each store gets sessions of two calls. In the SQL, $S is the session, $N the call, $U its usage and $P its prompt.
var stores = []struct {
	name, schema, session, call string
	// usage is as the agent writes it, and each of the mutants has lost a count to a key that the reader does not know.
	usage   string
	mutants []string
}{
	{
		name: "opencode.db",
		schema: `CREATE TABLE session (id); CREATE TABLE message (id, session_id, time_created, data);
			CREATE TABLE part (id, message_id, data)`,
		session: `INSERT INTO session VALUES ('$S')`,
		call: `INSERT INTO message VALUES ('$S-$N', '$S', $N, '{"role":"assistant","time":{"created":17$S$N},$U}');
			INSERT INTO part VALUES ('p', '$S-$N', '{"type":"text","text":"Done."}')`,
		usage: `"tokens":{"input":$P,"output":40}`,
		mutants: []string{
			`"billing":{"input_tokens":$P,"output_tokens":40}`, `"tokens":{"input":$P,"output":40,"cacheHitTokens":700}`,
		},
	},
	{
		name:    "openclaw-agent.sqlite",
		schema:  `CREATE TABLE transcript_events (session_id, seq, event_json)`,
		session: `INSERT INTO transcript_events VALUES ('$S', 0, '{"type":"session","id":"$S"}')`,
		call:    `INSERT INTO transcript_events VALUES ('$S', $N, '{$U}')`,
		usage:   `"type":"message","message":{"role":"assistant","content":"Done.","usage":{"input":$P,"output":40}}`,
		mutants: []string{
			`"type":"message","message":{"role":"assistant","content":"Done.","usage":{"tokensIn":$P,"tokensOut":40}}`,
			`"type":"oracle","usage":{"input":$P,"output":40}`,
		},
	},
	{
		name:    "sessions.db",
		schema:  `CREATE TABLE sessions (id, working_dir); CREATE TABLE messages (session_id, role, created_timestamp, content_json, metadata_json)`,
		session: `INSERT INTO sessions VALUES ('$S', '/w')`,
		call: `INSERT INTO messages VALUES ('$S', 'user', 17$S$N, '[{"type":"text","text":"Go."}]', NULL),
			('$S', 'assistant', 17$S$N, '[{"type":"text","text":"Done."}]', '{"usage":{$U}}')`,
		usage:   `"inputTokens":$P,"outputTokens":40`,
		mutants: []string{`"promptTokens":$P,"outputTokens":40`, `"inputTokens":$P,"generatedTokens":50`},
	},
}

func TestASessionOfAStoreIsLeftOutIfItsUsageWouldBeMissed(t *testing.T) {
	for _, store := range stores {
		add := func(db *logtest.Database, id string, usages ...string) {
			db.Run(strings.ReplaceAll(store.session, "$S", id))
			for i, usage := range usages {
				call := strings.ReplaceAll(store.call, "$U", usage)
				db.Run(strings.NewReplacer("$S", id, "$N", fmt.Sprint(i+1), "$P", fmt.Sprint(id, i, "0")).Replace(call))
			}
		}
		for _, mutant := range store.mutants {
			db := logtest.NewDatabase(t, t.TempDir(), store.name, store.schema)
			add(db, "20", store.usage, mutant)
			_, err := transcript.Read(t.Context(), []string{db.Path}, transcript.Options{})
			if err == nil || !strings.Contains(err.Error(), "a row has usage") {
				t.Errorf("%s with %s: got the error %v", store.name, mutant, err)
			}

			add(db, "10", store.usage, store.usage)
			add(db, "30", store.usage, store.usage)
			in := db.ReadFolder()
			logtest.WantSame(t, "prompt tokens of the other sessions", logtest.SumTotals(in.Sessions).PromptTokens, 1000+1010+3000+3010)
			logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{store.name + ":0 bad-line"})
		}
	}
}

func TestAStoreWithRenamedColumnsOfUsageIsRefused(t *testing.T) {
	for name, sql := range map[string]string{
		"prompt_tokens": `CREATE TABLE assistant_usage_events (session_id, prompt_tokens, output_tokens);
			INSERT INTO assistant_usage_events VALUES ('s', 9000, 40)`,
		"cached_tokens": `CREATE TABLE assistant_usage_events (session_id, input_tokens, output_tokens, cached_tokens);
			INSERT INTO assistant_usage_events VALUES ('s', 9000, 40, 8000)`,
		"cache_hit_tokens": stores[2].schema + `; CREATE TABLE usage_ledger (session_id, input_tokens, output_tokens, cache_hit_tokens);
			INSERT INTO sessions VALUES ('s', '/w'); INSERT INTO usage_ledger VALUES ('s', 9000, 40, 8000)`,
	} {
		db := logtest.NewDatabase(t, t.TempDir(), "store.db", sql)
		if _, err := transcript.Read(t.Context(), []string{db.Path}, transcript.Options{}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("with a column %s: got the error %v", name, err)
		}
	}
}
