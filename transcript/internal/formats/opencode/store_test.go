package opencode_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// schema has the columns and indexes of both versions that the reader uses.
const schema = `PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;
	CREATE TABLE session (id text PRIMARY KEY, parent_id, directory, version, time_created);
	CREATE TABLE message (id text PRIMARY KEY, session_id text, time_created, data);
	CREATE INDEX by_time ON message (session_id, time_created, id);
	CREATE TABLE part (id text PRIMARY KEY, message_id text, data);
	CREATE INDEX by_message ON part (message_id, id);
	CREATE TABLE session_v2 (id text PRIMARY KEY, parent_id, directory, version, time_created,
		tokens_input, tokens_output, tokens_reasoning, tokens_cache_read, tokens_cache_write);
	CREATE TABLE session_message (id text PRIMARY KEY, session_id text, type, seq, data);
	CREATE UNIQUE INDEX by_seq ON session_message (session_id, seq);
	CREATE TABLE session_part (message_id text, session_id text, ordinal, data);`

// These store an export. They insert it backwards, so that the order of rows tells nothing.
const (
	storeV1 = `
		INSERT INTO session VALUES (EXPORT->>'$.info.id', NULL, '/cafe', NULL, EXPORT->>'$.info.time.created');
		INSERT INTO message SELECT EXPORT->>'$.info.id' || format('-%04d', key), EXPORT->>'$.info.id', value->>'$.info.time.created', value->'info'
			FROM json_each(EXPORT, '$.messages') ORDER BY key DESC;
		INSERT INTO part SELECT EXPORT->>'$.info.id' || format('-%04d-%d', m.key, p.key), EXPORT->>'$.info.id' || format('-%04d', m.key), p.value
			FROM json_each(EXPORT, '$.messages') AS m, json_each(m.value, '$.parts') AS p ORDER BY p.key DESC;`
	storeV2 = `
		INSERT INTO session_v2 (id, directory, time_created) VALUES (EXPORT->>'$.info.id', '/cafe', EXPORT->>'$.info.time.created');
		INSERT INTO session_message SELECT EXPORT->>'$.info.id' || format('-%04d', key), EXPORT->>'$.info.id', value->>'type', key,
			json_remove(value, '$.id', '$.type') FROM json_each(EXPORT, '$.messages') ORDER BY key DESC;`
)

// writer is OpenCode's connection to a store.
type writer struct {
	*sqlite3.Conn
	t    testing.TB
	path string
}

func newStore(t testing.TB) *writer {
	// A URI would take these characters for its own.
	path := filepath.Join(t.TempDir(), "100% #1", "opencode.db")
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	if err != nil {
		t.Fatal(err)
	}
	w := &writer{conn, t, path}
	t.Cleanup(w.quit)
	w.run(schema)
	return w
}

func (w *writer) run(sql string) {
	w.t.Helper()
	if err := w.Exec(sql); err != nil {
		w.t.Fatal(err)
	}
}

func (w *writer) store(sql, export string) {
	w.t.Helper()
	w.run(strings.ReplaceAll(sql, "EXPORT", sqlite3.Quote(export)))
}

func (w *writer) quit() {
	if err := w.Close(); err != nil {
		w.t.Error(err)
	}
}

func (w *writer) read() *transcript.Input { return readPath(w.t, filepath.Dir(w.path)) }

func readPath(t testing.TB, path string) *transcript.Input {
	t.Helper()
	in, err := transcript.Read(t.Context(), []string{path}, transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// contents has each file of a folder, but for the shared index, in which readers take their locks.
func contents(t *testing.T, folder string) map[string]string {
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		files[entry.Name()] = ""
		if strings.HasSuffix(entry.Name(), "-shm") {
			continue
		}
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = string(data)
	}
	return files
}

func TestAStoreReadsAsItsExportsAndStaysAsItIs(t *testing.T) {
	v1, v2 := logtest.Sample(t, "opencode.json"), logtest.Sample(t, "opencode-2.json")
	want := logtest.SessionsIn(t, v1, v2)
	check := func(state, folder string) {
		before := contents(t, folder)
		logtest.WantSame(t, state, readPath(t, folder).Sessions, want)
		logtest.WantSame(t, state+": the files", contents(t, folder), before)
	}
	w := newStore(t)
	folder := filepath.Dir(w.path)
	w.store(storeV1, v1)
	w.store(storeV2, v2)
	files := contents(t, folder)
	copied := logtest.FolderOf(t, "opencode.db", files["opencode.db"], "opencode.db-wal", files["opencode.db-wal"])
	logtest.WantSame(t, "a copy, with all its rows in the log", readPath(t, copied).Sessions, want)

	w.run("BEGIN IMMEDIATE; DELETE FROM part; DELETE FROM session_message")
	check("while OpenCode writes", folder)
	w.run("ROLLBACK")

	w.run(`INSERT INTO session_part SELECT m.id, m.session_id, p.key, p.value FROM session_message AS m, json_each(m.data, '$.content') AS p;
		UPDATE session_message SET data = json_replace(data, '$.content', json('[]'))`)
	w.quit()
	check("closed, with parts in their own table", folder)
}

func TestAMigratedSessionCountsOnce(t *testing.T) {
	const (
		goOnInV1 = `INSERT INTO message VALUES ('later-1', 'ses_synthetic', 1772373700000,
			'{"role":"assistant","time":{"created":1772373700000},"tokens":{"input":1800,"output":5}}');`
		goOnInV2 = `INSERT INTO session_message VALUES ('later-2', 'ses_synthetic', 'assistant', 99,
			'{"time":{"created":1772373800000},"tokens":{"input":1900,"output":5}}');`
		shared = 1200 + 1500 + 1650 + 1720
	)
	for then, want := range map[string]int{"": shared, goOnInV1: shared + 1800, goOnInV2: shared + 1900, goOnInV1 + goOnInV2: shared + 1800 + 1900} {
		w := newStore(t)
		w.store(storeV1, logtest.Sample(t, "opencode.json"))
		w.store(storeV2, strings.Replace(logtest.Sample(t, "opencode-2.json"), "ses_synthetic2", "ses_synthetic", 1))
		w.run(then)
		w.quit()
		in := w.read()
		logtest.WantSame(t, then+": prompt tokens", logtest.SumTotals(in.Sessions).PromptTokens, want)
		logtest.WantSame(t, then+": skipped", in.Skipped, nil)
	}
}

func TestDamagedAndForeignDatabases(t *testing.T) {
	sample := logtest.Sample(t, "opencode.json")
	w := newStore(t)
	w.store(storeV1, sample)
	w.run(`UPDATE part SET data = '{"type":' WHERE rowid = 2`)
	w.quit()
	logtest.WantSame(t, "a bad row", w.read().Skipped, []session.Skip{{File: w.path, Reason: "row 2 of the table part is not valid JSON", Kind: skips.BadLine}})

	whole := logtest.FileText(t, w.path)
	other := newStore(t)
	other.run("DROP TABLE part; DROP TABLE session_v2")
	other.quit()
	in := logtest.InputOf(t, "export.json", sample, "opencode.db", whole[:len(whole)/2], "state.sqlite", logtest.FileText(t, other.path))
	logtest.WantSame(t, "one cut short, and another program's", logtest.SkipsOf(in), []string{"opencode.db:0 unreadable", "state.sqlite:0 not-transcript"})
	logtest.WantRefusal(t, whole, "plain file")
}

// BenchmarkStore reads synthetic sessions of 100 calls from a store, and beside it the same ones from their exports.
func BenchmarkStore(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, sessions := range []int{1, 200} {
		w := newStore(b)
		var exports bytes.Buffer
		for id := range sessions {
			export := syntheticExport(random, id)
			w.store(storeV1, export)
			exports.WriteString(export + "\n")
		}
		w.quit()
		for name, path := range map[string]string{"store": w.path, "exports": logtest.FolderOf(b, "exports.jsonl", exports.String())} {
			b.Run(fmt.Sprint(sessions, "/", name), func(b *testing.B) {
				b.SetBytes(int64(exports.Len()))
				for b.Loop() {
					readPath(b, path)
				}
			})
		}
	}
}

func syntheticExport(random *rand.Rand, id int) string {
	messages := []string{`{"info":{"role":"user","time":{"created":0}},"parts":[{"type":"text","text":"go"}]}`}
	prompt := 10_000
	for call := range 100 {
		var text strings.Builder
		for range random.IntN(100) {
			fmt.Fprintf(&text, "\tif total_%d > limit { return \"too many\" }\n", random.IntN(1000))
		}
		output, _ := json.Marshal(text.String())
		messages = append(messages, fmt.Sprintf(`{"info":{"role":"assistant","time":{"created":%d}},"parts":[{"type":"step-start"},`+
			`{"type":"tool","tool":"read","state":{"input":{"path":"a.go"},"output":%s}},{"type":"step-finish","tokens":{"input":%d,"output":20}}]}`,
			1+id*1000+call, output, prompt))
		prompt += 20 + text.Len()/4
	}
	return fmt.Sprintf(`{"info":{"id":"ses_%d"},"messages":[%s]}`, id, strings.Join(messages, ","))
}

func TestTheFilesOfOlderReleases(t *testing.T) {
	sample := logtest.Sample(t, "opencode.json")
	var export struct {
		Info     map[string]any
		Messages []struct {
			Info  map[string]any
			Parts []map[string]any
		}
	}
	if err := json.Unmarshal([]byte(sample), &export); err != nil {
		t.Fatal(err)
	}
	var files []string
	save := func(id string, value, more map[string]any) {
		maps.Copy(value, more)
		value["id"] = id
		data, _ := json.Marshal(value)
		files = append(files, "storage/"+id+".json", string(data))
	}
	save("ses_synthetic", export.Info, map[string]any{"projectID": "p"})
	for i, m := range export.Messages {
		id := fmt.Sprint("msg_", i)
		save(id, m.Info, map[string]any{"sessionID": "ses_synthetic"})
		for j, part := range m.Parts {
			save(fmt.Sprint("prt_", i, j), part, map[string]any{"sessionID": "ses_synthetic", "messageID": id})
		}
	}
	want := logtest.SessionsIn(t, sample)
	logtest.WantSame(t, "alone", logtest.InputOf(t, files...).Sessions, want)

	w := newStore(t)
	w.store(storeV1, sample)
	w.quit()
	logtest.WantSame(t, "beside the store that copied them", logtest.InputOf(t, append(files, "opencode.db", logtest.FileText(t, w.path))...).Sessions, want)
}

func TestKilosStoreIsReadWithoutItsVersion(t *testing.T) {
	for version, want := range map[string]string{"7.7.9": "", "1.19.5": "1.19.5"} {
		w := newStore(t)
		w.store(storeV1, logtest.Sample(t, "opencode.json"))
		w.run("UPDATE session SET version = " + sqlite3.Quote(version))
		w.quit()
		in := logtest.InputOf(t, "kilo.db", logtest.FileText(t, w.path))
		logtest.WantSame(t, "version", in.Sessions[0].AgentVersion, want)
	}
}
