package openclaw_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

const schema = `PRAGMA journal_mode=WAL;
	CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd);
	CREATE TABLE session_transcript_archives (session_id, encoding, archive_blob);
	CREATE TABLE session_transcript_cold_archives (session_id, storage, archive_blob);`

// chat has a question and a reply for each prompt. A prompt of 0 is a delivery to the chat.
func chat(id string, prompts ...int) []string {
	lines := []string{fmt.Sprintf(`{"type":"session","version":3,"id":%q,"timestamp":"2026-12-01T10:00:00Z","cwd":"/w"}`, id)}
	add := func(message string) {
		n := len(lines)
		lines = append(lines, fmt.Sprintf(`{"type":"message","id":"e%d","parentId":"e%d","timestamp":"2026-12-01T10:00:%02dZ","message":%s}`, n, n-1, n, message))
	}
	for _, prompt := range prompts {
		if prompt == 0 {
			add(`{"role":"assistant","provider":"openclaw","model":"delivery-mirror","content":"Done.","usage":{"input":0,"output":0}}`)
			continue
		}
		add(`{"role":"user","content":"Go on."}`)
		add(fmt.Sprintf(`{"role":"assistant","model":"claude-sonnet-4-6","content":"Done.","usage":{"input":%d,"output":10}}`, prompt))
	}
	return lines
}

func file(lines []string) string { return strings.Join(lines, "\n") + "\n" }

func packed(text string) []byte { return zstd.EncodeTo(nil, []byte(text)) }

func insert(db *logtest.Database, id string, lines []string) {
	for seq := len(lines) - 1; seq >= 0; seq-- {
		if seq%2 == 0 {
			db.Insert("transcript_events", id, seq, nil, packed(lines[seq]))
		} else {
			db.Insert("transcript_events", id, seq, lines[seq], nil)
		}
	}
}

func TestTheStoreAndItsArchivesCountEachCallOnce(t *testing.T) {
	live := chat("live", 4000, 0, 4100, 4200)
	deleted := file(chat("deleted", 2000, 2100))
	folder := logtest.FolderOf(t,
		"sessions/old.jsonl.reset.1", file(chat("old", 1000)),
		"sessions/deleted.jsonl.deleted.1.zst", string(packed(deleted)),
		"sessions/live.checkpoint.1.jsonl", file(live[:4]))
	db := logtest.NewDatabase(t, folder, "openclaw-agent.sqlite", schema)
	insert(db, "live", live)
	db.Insert("session_transcript_archives", "deleted", "zstd", packed(deleted))
	db.Insert("session_transcript_archives", "plain", "identity", []byte(file(chat("plain", 3000))))
	db.Insert("session_transcript_cold_archives", "cold", "sqlite", packed(logtest.Sample(t, "openclaw-cold.jsonl")))
	db.Insert("session_transcript_cold_archives", "elsewhere", "file", nil)
	in := db.ReadFolder()
	totals := logtest.SumTotals(in.Sessions)
	logtest.WantSame(t, "calls", totals.Calls, 3+2+1+1+4)
	logtest.WantSame(t, "prompt tokens", totals.PromptTokens, 12_300+4100+1000+3000+6070)
	for _, skip := range in.Skipped {
		logtest.WantSame(t, skip.String()+" is harmless", skip.Kind.Harmless(), true)
	}
}

func TestCopiesOfAFileAndDeliveriesAreNoCalls(t *testing.T) {
	lines := chat("s", 10_000, 0, 10_300, 10_600)
	in := logtest.InputOf(t, "s.checkpoint.1.jsonl", file(lines[:6]), "s.jsonl", file(lines), "s.jsonl.deleted.1", file(lines))
	logtest.WantSame(t, "prompts", logtest.PromptsOf(in), [][]int{{10_000, 10_300, 10_600}})
	logtest.WantSame(t, "roles", logtest.RolesOf(in.Sessions[0]), "uauaua")
}

func TestAResetStartsAfresh(t *testing.T) {
	lines := chat("s", 5000, 1000)
	lines[3] = `{"type":"reset","id":"r","parentId":"e2"}` + "\n" + strings.Replace(lines[3], `"parentId":"e2"`, `"parentId":"r"`, 1)
	logtest.WantSame(t, "prompts", logtest.PromptsOf(logtest.InputOf(t, "s", file(lines))), [][]int{{1000}, {5000}})
}

func TestATurnThroughCodexIsLeftToItsRollout(t *testing.T) {
	lines := chat("s", 1000, 9000)
	lines[4] = strings.Replace(lines[4], `"role"`, `"idempotencyKey":"codex-app-server:t:1","role"`, 1)
	in := logtest.InputOf(t, "s", file(lines))
	logtest.WantSame(t, "prompts", logtest.PromptsOf(in), [][]int{{1000}})
	logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{"s:0 duplicate"})
}

func TestADamagedRowIsReported(t *testing.T) {
	db := logtest.NewDatabase(t, t.TempDir(), "openclaw-agent.sqlite", schema)
	insert(db, "s", chat("s", 1000))
	db.Insert("transcript_events", "s", 9, nil, []byte("\x28\xb5\x2f\xfdcut"))
	logtest.WantSame(t, "the first skip", db.ReadFolder().Skipped[0].Reason, "row 4 of the table transcript_events cannot be unpacked, or is over 1024 MiB")
}
