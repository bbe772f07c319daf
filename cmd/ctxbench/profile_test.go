package main

import (
	"bytes"
	"math"
	"path/filepath"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/ctxbench/ctxbench/profile"
)

// namedLog is a log of pi in which a file is read and a command is run. Each name has "acme" in it, and all other text "secret".
const namedLog = `{"type":"session","version":3,"id":"01a2e181-b2cf-7370-97e9-baeb963b27e3","timestamp":"2026-03-01T10:00:00Z","cwd":"/srv/acme-shop"}
{"type":"message","id":"a","message":{"role":"user","content":"a secret task"}}
{"type":"message","id":"b","parentId":"a","timestamp":"2026-03-01T10:00:01Z","message":{"role":"assistant","model":"claude-sonnet-4-5","usage":{"input":2000,"output":50},` +
	`"content":[{"type":"toolCall","id":"1","name":"read","arguments":{"path":"acme.go"}},{"type":"toolCall","id":"2","name":"bash","arguments":{"command":"acmectl secret"}}]}}
{"type":"message","id":"c","parentId":"b","message":{"role":"toolResult","toolCallId":"1","content":[{"type":"text","text":"the secret text of a file"}]}}
{"type":"message","id":"d","parentId":"c","message":{"role":"toolResult","toolCallId":"2","content":[{"type":"text","text":"the secret output"}]}}
{"type":"message","id":"e","parentId":"d","timestamp":"2026-03-01T10:00:09Z","message":{"role":"assistant","model":"claude-sonnet-4-5","usage":{"input":2100,"output":10},` +
	`"content":[{"type":"text","text":"a secret reply"}]}}
`

func TestProfileShowsNamesOnlyOnRequest(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "acme-logs/session.jsonl", namedLog)
	everything := func(flags ...string) string {
		text := succeed(t, append([]string{"profile", "acme-logs", "--verbose", "--out", "bill"}, flags...)...)
		files, _ := filepath.Glob("bill/*") // the pattern is sound
		for _, file := range files {
			if ext := filepath.Ext(file); ext != ".png" && ext != ".pprof" {
				text += read(t, file)
			}
		}
		stacks, err := pprof.Parse(bytes.NewReader([]byte(read(t, "bill/bill.pprof"))))
		if err != nil {
			t.Fatal(err)
		}
		var microdollars int64
		for _, sample := range stacks.Sample {
			microdollars += sample.Value[0]
		}
		if want := 4100*3 + 60*15; math.Abs(float64(microdollars)-float64(want)) > 5 {
			t.Errorf("the stacks add up to %d, want %d", microdollars, want)
		}
		return text + stacks.String()
	}
	for _, key := range []string{"project", "folder"} {
		if text := everything("--by", key); strings.Contains(text, "acme") || strings.Contains(text, "secret") {
			t.Errorf("by %s, a name is in:\n%s", key, text)
		}
	}
	text := everything("--by", "project", "--names")
	if !strings.Contains(text, "/srv/acme-shop/acme.go") || !strings.Contains(text, "acmectl") || strings.Contains(text, "secret") {
		t.Errorf("with names:\n%s", text)
	}

	succeed(t, "trace", "acme-logs", "--out", "traces")
	if got := decode[profile.Profile](t, "profile", "traces", "--by", "Day"); got.Groups[0].Name != "unknown" {
		t.Errorf("a trace has the groups %+v", got.Groups)
	}
	for _, flags := range [][]string{{"--compare", "2026-03-01"}, {"--by", "user"}} {
		if got := ctxbench(t, append([]string{"profile", "traces"}, flags...)...); got.status != exitBadInput {
			t.Errorf("%v: %+v", flags, got)
		}
	}
}
