package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestEveryVerbAnswersTheSameFromTheIndex(t *testing.T) {
	logs, out := t.TempDir(), t.TempDir()
	sample, err := os.ReadFile("../../transcript/internal/formats/claudecode/testdata/claude-code.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	// Blank lines make the log large enough for an index.
	if err := os.WriteFile(filepath.Join(logs, "log.jsonl"), append(sample, strings.Repeat("\n", 1<<20)...), 0o600); err != nil {
		t.Fatal(err)
	}
	time.Sleep(25 * time.Millisecond) // a log that changed just now is not indexed
	baseline := filepath.Join(out, "baseline.json")
	succeed(t, "check", logs, "--baseline", baseline, "--update")
	succeed(t, "trace", logs, "--out", out)

	for _, args := range [][]string{
		{"run"}, {"profile"}, {"tune"}, {"validate"}, {"inspect"}, {"explain"}, {"check", "--baseline", baseline}, {"trace", "--out", out},
	} {
		home := t.TempDir()
		for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
			t.Setenv(name, home)
		}
		indexFiles := func() int {
			cache, _ := os.UserCacheDir()
			files, _ := os.ReadDir(filepath.Join(cache, "ctxbench", "index"))
			return len(files)
		}
		args = append(args, logs)
		t.Setenv("CTXBENCH_NO_INDEX", "1")
		want := ctxbench(t, args...)
		if want.status != exitOK || indexFiles() != 0 {
			t.Errorf("%s with the index off: %+v, and %d files of an index", args[0], want, indexFiles())
		}
		t.Setenv("CTXBENCH_NO_INDEX", "")
		for _, pass := range []string{"first", "second"} {
			if got := ctxbench(t, args...); got != want || indexFiles() != 1 {
				t.Errorf("the %s pass of %s left %d files of an index, and gave\n%+v\nwant\n%+v", pass, args[0], indexFiles(), got, want)
			}
		}
	}
}
