package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/corpus"
)

func TestCheck(t *testing.T) {
	const gate = "check logs --baseline baseline.json --policy "
	for name, c := range map[string]struct {
		was, now string
		change   func(t *testing.T)
		status   int
		says     []string
	}{
		"nothing changed": {was: "guard-compaction", now: "guard-compaction", says: []string{"No regression"}},
		"a setting gets worse": {
			// An estimate of 0.6 of the truth never reaches the trigger, so the 400s are those of reactive-only.
			was: "ratio-preflight", now: "ratio-preflight:bias=0.6", status: exitRegression,
			says: []string{"overflows regressed, 0 -> 2", "session.jsonl", "The policy changed"},
		},
		"serving more is an improvement, though it costs more": {
			was: "hard-guard:bias=1.5", now: "hard-guard", says: []string{"improved", "served"},
		},
		"quitting early is no saving": {
			was: "hard-guard", now: "hard-guard:bias=1.5", status: exitRegression, says: []string{"served regressed, 23 -> 15"},
		},
		"labels match specs that share a name": {
			was: "pi:label=a --policy pi:keep=5k,label=b", now: "pi:label=b,keep=5000 --policy pi:label=a", says: []string{"No regression"},
		},
		"a tolerance lets a change through": {
			was: "ratio-preflight", now: "ratio-preflight:ratio=0.6", says: []string{"within tolerance"},
			change: func(t *testing.T) {
				write(t, "ctxbench.yaml", smallRoute+
					"check:\n  tolerances: {compactions: 2, summarizer_calls: 2, planned_breaks: 70%, cost_usd: 10%}\n")
			},
		},
		"a limit holds whatever the baseline says": {
			was: "reactive-only", now: "reactive-only", status: exitRegression,
			says:   []string{"overflows is 2, and its limit is 0", "--update does not lift it"},
			change: func(t *testing.T) { write(t, "ctxbench.yaml", smallRoute+"check: {limits: {overflows: 0}}\n") },
		},
		"a changed route is told apart": {
			was: "none", now: "none --window 41000", status: exitRegression, says: []string{"route small changed", "25 -> 20"},
		},
		"another catalog is told apart": {
			was: "none", now: "none", says: []string{"catalog changed"},
			change: func(t *testing.T) {
				write(t, "baseline.json", strings.Replace(read(t, "baseline.json"), `"catalog": "`, `"catalog": "old-`, 1))
			},
		},
		"another folder and another file name": {
			was: "none", now: "none",
			change: func(t *testing.T) {
				baseline := read(t, "baseline.json")
				t.Chdir(t.TempDir())
				write(t, "logs/deep/renamed.jsonl", turnsLog("worked-example", 60))
				write(t, "ctxbench.yaml", smallRoute)
				write(t, "baseline.json", "\ufeff"+strings.ReplaceAll(baseline, "\n", "\r\n"))
			},
		},
		"a missing policy": {was: "none --policy pi", now: "none", status: exitBadInput, says: []string{"missing from this run: pi"}},
		"a missing policy, in Markdown": {
			was: "none --policy pi", now: "none --format markdown", status: exitBadInput, says: []string{"## ctxbench check: could not compare"},
		},
		"a new policy": {was: "none", now: "none --policy pi", says: []string{"baseline lacks pi on small"}},
		"another policy in the place of the only one": {
			was: "guard-compaction", now: "none --format markdown", status: exitRegression,
			says: []string{"policy changed from guard-compaction to none", "served regressed, 60"},
		},
		"another model": {
			// Opus 4.5 has the tokens of Sonnet 4.5, at five thirds of the price.
			was: "guard-compaction", now: "guard-compaction", status: exitRegression,
			says:   []string{"changed from claude-sonnet-4-5 to claude-opus-4-5", "total_usd regressed"},
			change: func(t *testing.T) { write(t, "ctxbench.yaml", strings.Replace(smallRoute, "sonnet", "opus", 1)) },
		},
		"another route": {
			was: "pi --route claude-sonnet-4-5 --window 51k", now: "pi --route claude-haiku-4-5 --window 51k",
			says: []string{"route changed from claude-sonnet-4-5 to claude-haiku-4-5", "improved total_usd"},
		},
		"added sessions": {
			was: "none", now: "none --format markdown", says: []string{"baseline lacks 1 session", "No regression in 1 session"},
			change: func(t *testing.T) { write(t, "logs/new.jsonl", turnsLog("new", 50)) },
		},
		"added sessions hide no regression": {
			was: "pi", now: "none", status: exitRegression, says: []string{"served regressed, 60 -> 25"},
			change: func(t *testing.T) { write(t, "logs/new.jsonl", turnsLog("new", 50)) },
		},
		"no session reaches the trigger": {
			was: "guard-compaction --window 1M", now: "none --window 1M", says: []string{"check: nothing was tested", "smaller --window"},
		},
		"another session": {
			was: "none", now: "none", status: exitBadInput, says: []string{"sessions missing from this run"},
			change: func(t *testing.T) {
				write(t, "logs/session.jsonl", otherLog(59))
			},
		},
		"a session that grew": {
			was: "none", now: "none", status: exitBadInput, says: []string{"sessions changed"},
			change: func(t *testing.T) { write(t, "logs/session.jsonl", turnsLog("worked-example", 61)) },
		},
		"an unreadable file": {
			was: "none", now: "none", status: exitBadInput, says: []string{"unreadable"},
			change: func(t *testing.T) { write(t, "logs/cut.jsonl.gz", "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff\x01") },
		},
		"a baseline with a score cut out": {
			was: "none --policy pi", now: "none --policy pi", status: exitBadInput, says: []string{"damaged"},
			change: func(t *testing.T) {
				write(t, "baseline.json", strings.Replace(read(t, "baseline.json"), `"name":"pi","session"`, `"name":"none","session"`, 1))
			},
		},
		"a newer baseline": {
			was: "none", now: "none", status: exitBadInput, says: []string{"version 99"},
			change: func(t *testing.T) { write(t, "baseline.json", `{"ctxbench_baseline": 99, "scores": 1}`) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorkedExample(t)
			succeed(t, strings.Fields(gate+c.was+" --update")...)
			if c.change != nil {
				c.change(t)
			}
			before := read(t, "baseline.json")
			got := ctxbench(t, strings.Fields(gate+c.now)...)
			said := strings.Join(strings.Fields(got.stdout+got.stderr), " ")
			if got.status != c.status {
				t.Errorf("status %d, want %d: %s", got.status, c.status, said)
			}
			for _, want := range c.says {
				if !strings.Contains(said, want) {
					t.Errorf("no %q in: %s", want, said)
				}
			}
			if read(t, "baseline.json") != before {
				t.Error("the baseline was touched without --update")
			}
		})
	}
}

func TestCheckNeverMakesOrReplacesAFileUnasked(t *testing.T) {
	inWorkedExample(t)
	got := ctxbench(t, "check", "logs", "--baseline", "absent.json")
	if _, err := os.Stat("absent.json"); got.status != exitBadInput || err == nil {
		t.Errorf("a missing baseline: %+v", got)
	}
	got = ctxbench(t, "check", "logs", "--baseline", "ctxbench.yaml", "--update")
	if got.status != exitBadInput || read(t, "ctxbench.yaml") != smallRoute {
		t.Errorf("--update on a file that is no baseline: %+v", got)
	}
}

func TestCheckSaysWhatItCannotGate(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "usage.csv", "session,model,prompt_tokens,output_tokens\na,unheard-of,1000,10\n")
	got := decode[struct {
		Changes []any
		Ungated []string
	}](t, "check", "usage.csv", "--baseline", "baseline.json", "--update")
	if got.Changes == nil || strings.Join(got.Ungated, " ") != "lost_context" {
		t.Errorf("%+v", got)
	}
}

func TestOneMoreCallDoesNotExcuseADoubledBill(t *testing.T) {
	t.Chdir(t.TempDir())
	// The prompt grows by 900 tokens a call. Then a last message is too large for reactive-only, and not for a policy that can clip.
	rows, prompt := "session,time,model,prompt_tokens,cached_tokens,output_tokens,trigger\n", 0
	for call := range 201 {
		cached := prompt
		prompt = 10_000 + 900*call + 200_000*(call/200)
		rows += fmt.Sprintf("s,2026-03-01 %02d:%02d:00,claude-sonnet-4-5,%d,%d,200,tool\n", 10+call/60, call%60, prompt, cached)
	}
	write(t, "s.csv", rows)
	check := strings.Fields("check s.csv --window 200k --baseline baseline.json --policy")
	succeed(t, append(check, "reactive-only:label=ours", "--update")...)
	got := ctxbench(t, append(check, "guard-compaction:label=ours,ratio=0.06,keep=1k,min_gain=1", "--format", "csv")...)
	if got.status != exitRegression || !strings.Contains(got.stdout, "ours,served,200,201") ||
		!strings.Contains(got.stdout, "regressed,recorded,ours,total_usd") {
		t.Errorf("%+v", got)
	}
}

func TestCheckOnRealSessionsPassesNoiseAndFailsHarm(t *testing.T) {
	check := []string{"check", corpus.Traces(t, "codex"), "--window", "128k", "--baseline", "baseline.json", "--policy"}
	t.Chdir(t.TempDir())
	succeed(t, append(check, "guard-compaction:ratio=0.8", "--update")...)
	for _, ratio := range []string{"0.795", "0.82"} {
		succeed(t, append(check, "guard-compaction:ratio="+ratio)...)
	}
	got := ctxbench(t, append(check, "guard-compaction:summary=off")...)
	if got.status != exitRegression || !strings.Contains(got.stdout, "lost_context regressed") {
		t.Errorf("with no summaries: %+v", got)
	}
}

func TestUpdateShowsWhatItAccepts(t *testing.T) {
	inWorkedExample(t)
	check := strings.Fields("check logs --baseline baseline.json --policy")
	succeed(t, append(check, "ratio-preflight", "--update")...)
	said := succeed(t, append(check, "ratio-preflight:bias=0.6", "--update")...)
	if !strings.Contains(said, "baseline written, accepting") || !strings.Contains(said, "overflows regressed, 0 -> 2") {
		t.Error(said)
	}
	succeed(t, append(check, "ratio-preflight:bias=0.6")...)
}

func TestUpdateWithThePathForgottenIsRefused(t *testing.T) {
	inWorkedExample(t)
	succeed(t, "check", "logs", "--baseline", "baseline.json", "--update")
	before := read(t, "baseline.json")
	if got := ctxbench(t, "check", "--baseline", "baseline.json", "--update"); got.status != exitBadInput || read(t, "baseline.json") != before {
		t.Errorf("%+v", got)
	}
	for range 2 { // a baseline of the built-in sessions needs no path
		succeed(t, "check", "--baseline", "synthetic.json", "--policy", "none", "--update")
	}
}

func TestTheExplainCommandOfARegressionRuns(t *testing.T) {
	inWorkedExample(t)
	write(t, "more/short.jsonl", otherLog(3))
	check := strings.Fields("check more logs --baseline baseline.json --window 41k,51k --reserve 4k --policy")
	succeed(t, append(check, "pi", "--update")...)
	var commands []string
	for line := range strings.Lines(ctxbench(t, append(check, "none", "--format", "markdown")...).stdout) {
		if words := strings.Fields(line); len(words) > 1 && words[1] == "explain" {
			commands = append(commands, strings.Join(words[2:], " "))
			succeed(t, words[1:]...)
		}
	}
	if len(commands) != 2 || !strings.HasPrefix(commands[0], "logs --session ") ||
		!strings.HasSuffix(commands[1], "--policy none --window 51000 --reserve 4000 --baseline baseline.json") {
		t.Errorf("%q", commands)
	}
}

// otherLog opens otherwise than a turnsLog, so it is another session whatever its name.
func otherLog(turns int) string {
	return strings.ReplaceAll(turnsLog("other", turns), `"output":1000`, `"output":999`)
}
