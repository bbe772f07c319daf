package main

import (
	"compress/gzip"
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

// unpack writes a stored file as its release wrote it.
func unpack(t *testing.T, name string) {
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
}

func TestResultsOfTheSecondReleaseOpenWhole(t *testing.T) {
	inSecondRelease(t)
	for _, name := range []string{"run.json", "tune.json", "tune-for.json", "profile.json"} {
		unpack(t, name)
		wantOpensWhole(t, name)
	}
}

func TestBaselinesOfTheSecondReleaseStillGate(t *testing.T) {
	inSecondRelease(t)
	wantStillGates(t, "traces", "first/gate.yaml", "baseline.json")
	wantStillGates(t, "first/logs", "first/gate.yaml", "baseline-of-logs.json")
}

func TestATunedConfigOfTheSecondReleaseRuns(t *testing.T) {
	inSecondRelease(t)
	if rows := decode[scores](t, "run", "traces", "--strict", "--config", "tuned.yaml").Results; len(rows) != 3 {
		t.Errorf("got %d rows, want one for each of the file's three routes", len(rows))
	}
}
