package main

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
)

// inSecondRelease moves to a copy of the files that the second release stored, beside the inputs that they were made from.
func inSecondRelease(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../testdata/v1-f9d4540")); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(dir+"/first", os.DirFS("../../testdata/v1")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
}

// unpack writes a stored file as its release wrote it, and returns its text.
func unpack(t *testing.T, name string) []byte {
	t.Helper()
	reader, err := gzip.NewReader(strings.NewReader(read(t, name+".gz")))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	write(t, name, string(text))
	return text
}

func TestResultsOfTheSecondReleaseOpenWhole(t *testing.T) {
	inSecondRelease(t)
	for _, name := range []string{"run.json", "tune.json", "tune-for.json", "profile.json"} {
		var stored map[string]any
		if err := json.Unmarshal(unpack(t, name), &stored); err != nil {
			t.Fatal(err)
		}
		delete(stored, "schema") // a migration may raise it
		if lost := lostValues(name, stored, decode[any](t, "report", name)); len(lost) > 0 {
			t.Errorf("%d values were lost, among them: %q", len(lost), lost[:min(5, len(lost))])
		}
		succeed(t, "report", name, "--out", "report-of-"+name)
	}
}

func TestBaselinesOfTheSecondReleaseStillGate(t *testing.T) {
	inSecondRelease(t)
	for input, baseline := range map[string]string{"traces": "baseline.json", "first/logs": "baseline-of-logs.json"} {
		check := []string{"check", input, "--config", "first/gate.yaml", "--baseline", baseline}
		succeed(t, check...)

		// With no compaction, the worked example ends at its 25th call of 60.
		got := ctxbench(t, append(check, "--policy", "reactive-only", "--policy", "none:label=ours")...)
		if got.status != exitRegression {
			t.Errorf("%s: a policy that serves fewer calls gave status %d\n%s%s", baseline, got.status, got.stdout, got.stderr)
		}
	}
}

func TestATunedConfigOfTheSecondReleaseRuns(t *testing.T) {
	inSecondRelease(t)
	if rows := decode[scores](t, "run", "traces", "--strict", "--config", "tuned.yaml").Results; len(rows) != 3 {
		t.Errorf("got %d rows, want one for each of the file's three routes", len(rows))
	}
}
