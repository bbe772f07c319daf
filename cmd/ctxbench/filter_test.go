//go:build unix

package main

import (
	"math"
	"path/filepath"
	"strings"
	"testing"
)

const deleteAll = `sed 's/.*/{"text":""}/'`

func TestAFilterThatChangesNothingScoresAlike(t *testing.T) {
	seen := filepath.Join(t.TempDir(), "seen")
	rows := rowsOf(t, readsLog(t, 99), "--policy", "guard-compaction:at=35k,keep=5k", "--filter", "same=tee "+seen)
	for key, want := range rows[0] {
		if _, isNumber := want.(float64); isNumber && rows[1][key] != want {
			t.Errorf("%s is %v, and %v with no filter", key, rows[1][key], want)
		}
	}
	if rows[1]["filter"] != "same" || rows[1]["policy"] != rows[0]["policy"] {
		t.Errorf("the second row is %v with %v", rows[1]["policy"], rows[1]["filter"])
	}
	lines := read(t, seen)
	if strings.Count(lines, "\n") != 22 || !strings.Contains(lines, `","tool":"read","kind":"read","arguments":{"path":"a"},"text":"the secret of line 000`) {
		t.Errorf("the filter read %d lines: %.200s", strings.Count(lines, "\n"), lines)
	}
}

func TestAFilterThatDeletesEverythingIsCheapAndLoses(t *testing.T) {
	args := []string{readsLog(t, 99), "--policy", "none", "--filter", "void=" + deleteAll}
	row := rowsOf(t, args...)[1]
	effect := row["filter_effect"].(map[string]any)
	// Each result keeps 1 token of 2,000. Of the 21 that are sent, each is written once at $3.75 a million, and they are read 210 times at $0.30.
	const removed = 1999.0
	if usd := removed * (21*3.75 + 210*0.30) / 1e6; effect["saved_tokens"] != removed*(21+210) || math.Abs(effect["saved_usd"].(float64)-usd) > 1e-5 {
		t.Errorf("the effect is %v, want %v tokens and $%v", effect, removed*(21+210), usd)
	}
	// Both edits name what only the first result held, and it is read again once.
	if effect["lossy_calls"] != 2.0 || row["lost_context"] != 2.0 || row["forced_rereads"] != 1.0 {
		t.Errorf("%v calls lost something: %v of context, and %v forced re-reads", effect["lossy_calls"], row["lost_context"], row["forced_rereads"])
	}
	if out := succeed(t, append([]string{"explain"}, args...)...); !strings.Contains(strings.Join(strings.Fields(out), " "), "deleted: 21 and 22") || strings.Contains(out, "secret") {
		t.Errorf("explain says:\n%s", out)
	}
}

func TestAPointerIsChargedOnceItsSourceGoes(t *testing.T) {
	rows := rowsOf(t, readsLog(t, 1), "--policy", "none", "--policy", "guard-compaction:clip=call,clip_keep_results=1", "--filter", "trim")
	saved := func(row int) float64 { return rows[row]["filter_effect"].(map[string]any)["saved_tokens"].(float64) }
	// The 20 repeats are sent 210 times. Each keeps 2 of its 200 lines and gains a pointer, so it is 20 to 60 tokens.
	if got := saved(2); got < 210*1940 || got > 210*1980 || rows[2]["planned_breaks"] != 0.0 || rows[2]["lost_context"] != 0.0 {
		t.Errorf("with the source kept, it saves %v tokens, with %v breaks", got, rows[2]["planned_breaks"])
	}
	// With all but the newest result masked, that one is sent whole.
	if got := saved(3); math.Abs(got) > 2000 {
		t.Errorf("with the source masked, it saves %v tokens", got)
	}
}

func TestCheckGatesAFilter(t *testing.T) {
	check := []string{"check", readsLog(t, 99), "--policy", "none", "--baseline", filepath.Join(t.TempDir(), "baseline.json"), "--filter"}
	succeed(t, append(check, "mine=cat", "--update")...)
	succeed(t, append(check, "mine=cat")...)
	if got := ctxbench(t, append(check, "mine="+deleteAll)...); got.status != 1 || !strings.Contains(got.stdout, "--filter") {
		t.Errorf("status %d:\n%s%s", got.status, got.stdout, got.stderr)
	}
}

func TestAFilterThatFailsIsAClearErrorWithNoText(t *testing.T) {
	log, traces := readsLog(t, 99), t.TempDir()
	succeed(t, "trace", log, "--out", traces)
	for _, tc := range []struct{ path, filter, timeout, want string }{
		{log, "f=cat >&2; exit 3", "1m", "exit status 3, after answering 0 of 22"},
		{log, "f=absent.sh", "1m", "a command was not found"},
		{log, "f=head -n 2", "1m", "exited after answering 2 of 22"},
		{log, "f=sleep 60", "100ms", "neither answered nor exited"},
		{log, "f=cut -c 2-", "1m", "line 1 of its output is not a JSON object"},
		{log, `f=sed 's/"text"/"other"/'`, "1m", "line 1 of its output is not a JSON object"},
		{log, "f=sed p", "1m", "more answers than the 22"},
		{log, "shorten", "1m", "NAME=COMMAND"},
		{traces, "trim", "1m", "holds no text"},
	} {
		got := ctxbench(t, "run", tc.path, "--filter", tc.filter, "--filter-timeout", tc.timeout)
		if got.status != 2 || !strings.Contains(got.stderr, tc.want) || strings.Contains(got.stdout+got.stderr, "secret") {
			t.Errorf("%s: status %d: %.300s", tc.filter, got.status, got.stderr)
		}
	}
}

func TestAResultHoldsNoFiltersCommand(t *testing.T) {
	out := succeed(t, "run", readsLog(t, 99), "--policy", "none", "--filter", "same=TOKEN=hunter2 cat", "--filter", "trim", "--format", "json")
	if strings.Contains(out, "hunter2") || !strings.Contains(out, "--filter same=COMMAND --filter trim") {
		t.Errorf("the result starts:\n%.400s", out)
	}
}
