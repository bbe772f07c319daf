package main

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
)

// inFirstRelease moves to a copy of the files that the first release stored.
func inFirstRelease(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../testdata/v1")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
}

// lostValues lists the values of a stored JSON document that a newer one lacks or has changed.
func lostValues(path string, stored, opened any) (lost []string) {
	switch stored := stored.(type) {
	case map[string]any:
		members, _ := opened.(map[string]any)
		for key, value := range stored {
			lost = append(lost, lostValues(path+"."+key, value, members[key])...)
		}
	case []any:
		items, _ := opened.([]any)
		if len(items) != len(stored) {
			return []string{fmt.Sprintf("%s had %d items, and has %d", path, len(stored), len(items))}
		}
		for i, item := range stored {
			lost = append(lost, lostValues(fmt.Sprintf("%s[%d]", path, i), item, items[i])...)
		}
	default:
		if stored != opened {
			return []string{fmt.Sprintf("%s was %v, and is %v", path, stored, opened)}
		}
	}
	return lost
}

// wantOpensWhole checks that report shows every value of a stored result.
func wantOpensWhole(t *testing.T, name string) {
	t.Helper()
	var stored map[string]any
	if err := json.Unmarshal([]byte(read(t, name)), &stored); err != nil {
		t.Fatal(err)
	}
	delete(stored, "schema") // a migration may raise it
	if lost := lostValues(name, stored, decode[any](t, "report", name)); len(lost) > 0 {
		t.Errorf("%d values were lost, among them: %q", len(lost), lost[:min(5, len(lost))])
	}
	succeed(t, "report", name, "--out", "report-of-"+name)
}

func TestResultsOfTheFirstReleaseOpenWhole(t *testing.T) {
	inFirstRelease(t)
	wantOpensWhole(t, "run.json")
	wantOpensWhole(t, "tune.json")
}

func TestTracesOfTheFirstReleaseOpenWhole(t *testing.T) {
	inFirstRelease(t)
	type session struct {
		ID    string
		Calls int
		Peak  int
	}
	var stored struct{ Sessions []session }
	if err := json.Unmarshal([]byte(read(t, "run.json")), &stored); err != nil {
		t.Fatal(err)
	}
	opened := decode[struct{ Sessions []session }](t, "run", "traces", "--strict", "--config", "gate.yaml")
	if fmt.Sprint(opened) != fmt.Sprint(stored) || len(stored.Sessions) != 7 {
		t.Errorf("the traces held %v, and now hold %v", stored, opened)
	}
}

// wantStillGates checks that a stored baseline passes its own policies, and fails a worse one.
func wantStillGates(t *testing.T, input, config, baseline string) {
	t.Helper()
	check := []string{"check", input, "--config", config, "--baseline", baseline}
	succeed(t, check...)

	// With no compaction, the worked example ends at its 25th call of 60.
	got := ctxbench(t, append(check, "--policy", "reactive-only", "--policy", "none:label=ours")...)
	if got.status != exitRegression {
		t.Errorf("%s: a policy that serves fewer calls gave status %d\n%s%s", baseline, got.status, got.stdout, got.stderr)
	}
}

func TestBaselinesOfTheFirstReleaseStillGate(t *testing.T) {
	inFirstRelease(t)
	wantStillGates(t, "traces", "gate.yaml", "baseline.json")
	wantStillGates(t, "logs", "gate.yaml", "baseline-of-logs.json")
}

func TestATunedConfigOfTheFirstReleaseRuns(t *testing.T) {
	inFirstRelease(t)
	var rows []string
	for _, row := range decode[scores](t, "run", "traces", "--config", "tuned.yaml").Results {
		rows = append(rows, fmt.Sprint(row["route"], " ", row["policy"]))
	}
	const spec = "guard-compaction:ratio=0.8"
	want := []string{"claude-opus-4-7 " + spec, "claude-sonnet-4-5 " + spec, "gpt-4.1 " + spec}
	if fmt.Sprint(rows) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", rows, want)
	}
}
