package main

import (
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"strings"
	"testing"
)

// logsRows has a call on each of some days of March, each in a session of its own.
func logsRows(days ...int) string {
	text := "session,time,model,prompt_tokens,output_tokens\n"
	for _, day := range days {
		text += fmt.Sprintf("s%d,2026-03-%02d 23:59:00,gpt-4.1,%d,10\n", day, day, 1000*day)
	}
	return text
}

func TestDatesSelectSessions(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "rows.csv", logsRows(1, 2, 3, 4))
	for flags, want := range map[string]int{
		"--since 2026-03-02 --until 2026-03-03": 2, "--until 20260301": 1, "--since 2026-03 --until 2026-03": 4,
		"--since 2026-03-04T00:30+01:00": 2, "--until 0d": 4,
	} {
		got := decode[struct{ Sessions []any }](t, append([]string{"inspect", "rows.csv"}, strings.Fields(flags)...)...)
		if len(got.Sessions) != want {
			t.Errorf("%s selects %d sessions, want %d", flags, len(got.Sessions), want)
		}
	}
	for _, verb := range []string{"run", "explain", "validate", "tune", "profile", "inspect", "trace --out t", "check --baseline b.json --update"} {
		got := ctxbench(t, append(strings.Fields(verb), "rows.csv", "--since", "2026-04-01")...)
		if got.status == exitOK || !strings.Contains(got.stderr, "the last of 2026-03-04, outside the dates") {
			t.Errorf("%s: status %d, %s", verb, got.status, got.stderr)
		}
	}
	for flags, want := range map[string]string{"--since 3/4/26": "write a day", "--since 2026-03-03 --until 2026-03-02": "is not before"} {
		if got := ctxbench(t, append([]string{"inspect", "rows.csv"}, strings.Fields(flags)...)...); !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %q, want %q", flags, got.stderr, want)
		}
	}
}

func TestEveryBilledRequestIsInTheCost(t *testing.T) {
	t.Chdir(t.TempDir())
	reply := func(model, usage string) string {
		return `{"type":"user","uuid":"a","parentUuid":null,"sessionId":"s","message":{"content":"go"}}` + "\n" +
			`{"type":"assistant","uuid":"b","parentUuid":"a","sessionId":"s","message":{"id":"m","model":"` + model + `","content":[],"usage":` + usage + "}}"
	}
	// Per million tokens, Sonnet 4.5 costs $3.75 to write, $6 for an hour, $0.30 to read and $15 for output. Opus costs $5, $6.25 and $25.
	const pass = `"cache_creation_input_tokens":100000,"output_tokens":1000`
	for name, c := range map[string]struct {
		log  string
		want float64
	}{
		"fast mode": {reply("claude-opus-4-8", `{`+pass+`,"speed":"fast"}`), 2 * (0.625 + 0.025)},
		"an hour":   {reply("claude-sonnet-4-5", `{`+pass+`,"cache_creation":{"ephemeral_1h_input_tokens":100000}}`), 0.6 + 0.015},
		"an advisor": {reply("claude-sonnet-4-5", `{`+pass+`,"iterations":[{"type":"message",`+pass+`},`+
			`{"type":"advisor_message","model":"claude-opus-4-7","input_tokens":100000,"output_tokens":1000},`+
			`{"type":"message","cache_read_input_tokens":100000}]}`), 0.375 + 0.015 + 0.5 + 0.025 + 0.03},
	} {
		dir := strings.ReplaceAll(name, " ", "-")
		write(t, dir+".jsonl", c.log)
		succeed(t, "trace", dir+".jsonl", "--out", dir)
		for _, path := range []string{dir + ".jsonl", dir} {
			for _, row := range decode[scores](t, "run", path, "--policy", "none").Results {
				if got, _ := row["cost_usd"].(float64); math.Abs(got-c.want) > 0.0005 {
					t.Errorf("%s under %s costs $%.4f, want $%.4f", path, row["policy"], got, c.want)
				}
			}
		}
	}
}

func TestNoFileNamesAUserAndSkipsAreRecorded(t *testing.T) {
	t.Chdir(t.TempDir())
	rows := "session,time,model,prompt_tokens,output_tokens\n"
	for i, model := range []string{
		"arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/acme-prod", "ft:gpt-4o-2024-08-06:acme:merger:9abc",
		"azure/acme-gpt4o", "acme-merger-llama:latest", "/srv/acme/llama.gguf", "projects/acme/locations/us/publishers/google/models/gemini-2.5-pro",
	} {
		rows += fmt.Sprintf("%d@acme.example,2026-03-01 14:00:00,%s,1200,50\n", i, model)
	}
	write(t, "rows.csv", rows+"late,2026-03-01 14:00:00,gpt-4.1,12")
	succeed(t, "run", "rows.csv", "--window", "64k", "--out", "out/report")
	succeed(t, "trace", "rows.csv", "--out", "out/traces")
	succeed(t, "check", "rows.csv", "--window", "64k", "--baseline", "out/baseline.json", "--update")
	err := filepath.WalkDir("out", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		for _, secret := range []string{"acme", "merger", "123456789012"} {
			if strings.Contains(read(t, path), secret) {
				t.Errorf("%s holds %q", path, secret)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(read(t, "out/report/result.json"), "the row is cut short") {
		t.Error("the result does not say what was skipped")
	}
}
