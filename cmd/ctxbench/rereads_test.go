package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// readsLog is a synthetic pi log of 22 calls. The first prompt is 2,000 tokens, and each call adds a reply of 100 and a result of 2,000.
// Twenty calls read some files in turn. The last two each edit a line of the first file.
func readsLog(t *testing.T, files int) string {
	t.Helper()
	type fields = map[string]any
	line := func(file, n int) string {
		return fmt.Sprintf("the secret of line %03d is name_%02d_%03d.\n", n, file, n)
	}
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var log strings.Builder
	add := func(k int, message fields) {
		at := start.Add(time.Duration(k) * 5 * time.Second)
		message["timestamp"] = at.UnixMilli()
		_ = json.NewEncoder(&log).Encode(fields{"type": "message", "timestamp": at, "message": message})
	}
	text := func(text string) []fields { return []fields{{"type": "text", "text": text}} }
	log.WriteString(`{"type":"session","id":"reads","cwd":"/app","timestamp":"2026-01-01T00:00:00Z"}` + "\n")
	add(0, fields{"role": "user", "content": text("Mend it.")})
	for k := range 22 {
		call := fields{"type": "toolCall", "id": fmt.Sprint(k), "name": "read", "arguments": fields{"path": "a"}}
		if k >= 20 {
			call["name"], call["arguments"] = "edit", fields{"path": "a", "oldText": line(0, k), "newText": ""}
		}
		add(k, fields{
			"role": "assistant", "model": "claude-sonnet-4-5", "stopReason": "toolUse", "content": []fields{call},
			"usage": fields{"cacheRead": min(k, 1) * (2100*k - 100), "cacheWrite": 2000 + 100*min(k, 1), "output": 100},
		})
		result := ""
		for n := range 200 {
			result += line(k%files, n)
		}
		add(k, fields{"role": "toolResult", "toolCallId": call["id"], "toolName": call["name"], "content": text(result)})
	}
	path := filepath.Join(t.TempDir(), "reads.jsonl")
	write(t, path, log.String())
	return path
}

// rowsOf runs some policies, and gives the rows as a script would read them.
func rowsOf(t *testing.T, args ...string) []map[string]any {
	t.Helper()
	return decode[struct{ Results []map[string]any }](t, append([]string{"run", "--window", "200k"}, args...)...).Results
}

func TestForcedRereads(t *testing.T) {
	log, traces := readsLog(t, 99), t.TempDir()
	succeed(t, "trace", log, "--out", traces)
	// The first file goes in one fold before both edits, or else history is rewritten before each.
	specs := []string{"--policy", "none", "--policy", "guard-compaction:at=35k,keep=5k", "--policy", "guard-compaction:clip=call,clip_keep_results=1"}
	for _, path := range []string{log, traces} {
		rows := rowsOf(t, append(specs, path)...)
		for i, want := range []float64{0, 1, 2} {
			if got := rows[i]["forced_rereads"]; got != want {
				t.Errorf("%s on %s: %v forced re-reads, want %v", rows[i]["policy"], path, got, want)
			}
		}
	}

	files, _ := filepath.Glob(filepath.Join(traces, "*.jsonl"))
	older := filepath.Join(t.TempDir(), "older.jsonl")
	write(t, older, regexp.MustCompile(`,"edits":(true|\[[][\d,]*\])`).ReplaceAllString(read(t, files[0]), ""))
	if got, present := rowsOf(t, append(specs, older)...)[2]["forced_rereads"]; got != nil || !present {
		t.Errorf("an older trace has %v forced re-reads, want null", got)
	}
}
