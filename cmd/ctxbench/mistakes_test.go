package main

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestAMistypedCommandIsToldWhatWasMeant(t *testing.T) {
	inWorkedExample(t)
	for command, want := range map[string]string{
		"run --polcy pi":       "did you mean --policy?",
		"run -policy pi":       "did you mean --policy?",
		"run -verbose":         "takes no -e; did you mean --verbose?",
		"run --model gpt-5":    "name a model with --route",
		"inspect --model a":    "see `ctxbench inspect --help`",
		"run --speed 1":        "see `ctxbench run --help`",
		"run -x":               "takes no -x; see",
		"run --route sonnet":   "such as claude-sonnet",
		"check logs":           "check needs --baseline FILE",
		"trace logs":           "trace needs --out DIR, to write the traces",
		"report ctxbench.yaml": "name a result.json",
	} {
		if got := ctxbench(t, strings.Fields(command)...); got.status != exitBadInput || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: want %q in %+v", command, want, got)
		}
	}
}

func TestAScriptThatCannotStartGetsAHint(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the statuses are those of a POSIX shell")
	}
	inWorkedExample(t)
	write(t, "drive.sh", "#!/bin/sh\n") // it is not executable
	for _, flag := range []string{"--agent", "--proxy"} {
		for command, want := range map[string]string{"./drive.sh": "chmod +x", "drive.sh": "needs ./ before its name"} {
			if got := ctxbench(t, "run", "logs", flag, "mine="+command); got.status != exitBadInput || !strings.Contains(got.stderr, want) {
				t.Errorf("%s mine=%s: want %q in %+v", flag, command, want, got)
			}
		}
	}
}

func TestOutSaysWhichFileToOpen(t *testing.T) {
	inWorkedExample(t)
	for _, command := range []string{"run logs", "profile logs", "check logs --baseline baseline.json --update"} {
		dir := strings.Fields(command)[0]
		page := filepath.Join(dir, "report.html")
		got := ctxbench(t, strings.Fields(command+" --out "+dir)...)
		if !strings.Contains(got.stderr, "wrote "+page) || !strings.Contains(read(t, page), "<html") {
			t.Errorf("%s: %+v", command, got)
		}
	}
}
