package sqlite_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

func newStore(t *testing.T, pragmas string) *logtest.Database {
	db := logtest.NewDatabase(t, t.TempDir(), "openclaw-agent.sqlite", pragmas+"CREATE TABLE transcript_events (session_id, seq, event_json)")
	for seq, line := range strings.Split(strings.TrimSpace(logtest.FileText(t, "../formats/pi/testdata/pi.jsonl")), "\n") {
		db.Insert("transcript_events", "s", seq, line)
	}
	return db
}

func TestAStoreThatCannotBeWrittenIsReadWithItsLog(t *testing.T) {
	live := newStore(t, "PRAGMA journal_mode=WAL;")
	stored := map[string]string{}
	folder := t.TempDir()
	for _, ending := range []string{"", "-wal"} {
		data, err := os.ReadFile(live.Path + ending)
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(folder, "openclaw-agent.sqlite"+ending)
		stored[path] = string(data)
		if err := os.WriteFile(path, data, 0o400); err != nil {
			t.Fatal(err)
		}
	}
	// No rights stop root, so a folder stands where the shared file would be made.
	if err := os.Mkdir(filepath.Join(folder, "openclaw-agent.sqlite-shm"), 0o500); err != nil {
		t.Fatal(err)
	}
	in, err := transcript.Read(t.Context(), []string{folder}, transcript.Options{Strict: true})
	if err != nil {
		t.Fatal(err)
	}
	logtest.WantSame(t, "prompts, all of which are only in the log", logtest.PromptsOf(in), [][]int{{1200, 1500, 1650, 1720}})
	for path, before := range stored {
		if after, err := os.ReadFile(path); err != nil || string(after) != before {
			t.Errorf("%s has changed (%v)", path, err)
		}
	}
}

func TestALockedStoreIsBusy(t *testing.T) {
	for name, c := range map[string]struct{ pragmas, lock string }{
		"in a transaction, with a rollback journal": {"", "BEGIN EXCLUSIVE; DELETE FROM transcript_events"},
		"in the exclusive mode, with a log":         {"PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL;", ""},
	} {
		db := newStore(t, c.pragmas)
		db.Run(c.lock)
		if _, err := transcript.Read(t.Context(), []string{db.Path}, transcript.Options{}); err == nil || !strings.Contains(err.Error(), "is busy") {
			t.Errorf("%s: got %v, want an error that it is busy", name, err)
		}
	}
}
