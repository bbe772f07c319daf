package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
)

func TestRecordedBills(t *testing.T) {
	request := func(model, usage string) string {
		return fmt.Sprintf(`{"request":{"model":%q,"max_tokens":900,"messages":[{"role":"user","content":"go"}]},`+
			`"response":{"id":"m","type":"message","model":%[1]q,"content":[{"type":"text","text":"ok"}],"usage":{%s}}}`, model, usage)
	}
	// Haiku 4.5 costs $1 and $5 for a million tokens, and Sonnet 4.5 $3 and $15. Writing to its cache costs $3.75.
	const counts = `"input_tokens":500,"cache_read_input_tokens":0,"output_tokens":`
	fallback := func(declinedOutput int) string {
		return request("claude-haiku-4-5", fmt.Sprintf(`%s100,"iterations":[{"type":"message","model":"claude-sonnet-4-5",%[1]s%d},`+
			`{"type":"fallback_message","model":"claude-haiku-4-5",%[1]s100}]`, counts, declinedOutput))
	}
	row := `{"session_id":"s","model":"claude-sonnet-4-5","startTime":"2026-01-01T10:00:%02dZ","prompt_tokens":%d,"completion_tokens":100,` +
		`"metadata":{"usage_object":{"cache_read_input_tokens":0,"cache_creation_input_tokens":%[2]d}}}` + "\n"
	for name, c := range map[string]struct {
		log string
		usd float64
	}{
		"three searches":                  {request("claude-haiku-4-5", counts+`100,"server_tool_use":{"web_search_requests":3}`), 0.001 + 0.03},
		"a refusal in mid-answer":         {fallback(200), 0.0045 + 0.001},
		"a refusal before output":         {fallback(0), 0.001},
		"a gateway's nested cache counts": {fmt.Sprintf(row, 0, 10_000) + fmt.Sprintf(row, 9, 12_000), 22_000*3.75e-6 + 200*15e-6},
	} {
		path := filepath.Join(t.TempDir(), "log.jsonl")
		write(t, path, c.log)
		recorded := decode[scores](t, "run", path, "--policy", "none").Results[0]
		if usd, _ := recorded["cost_usd"].(float64); math.Abs(usd-c.usd) > 1e-6 {
			t.Errorf("%s: $%v, want $%v", name, usd, c.usd)
		}
	}
}

func TestPlaceholderOutputIsCalledEstimated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.jsonl")
	write(t, path, strings.ReplaceAll(turnsLog("s", 5), `"output":1000`, `"output":2`))
	if got := ctxbench(t, "profile", path); !strings.Contains(got.stderr, "output is estimated for 5 replies") {
		t.Error(got.stderr)
	}
}

func TestResultNamesNoFolderOrStrayFile(t *testing.T) {
	logs, out := filepath.Join(t.TempDir(), "wombat-merger"), filepath.Join(t.TempDir(), "out")
	write(t, filepath.Join(logs, "log.jsonl"), turnsLog("s", 3))
	write(t, filepath.Join(logs, "wombat-offer.txt"), "no log")
	succeed(t, "run", logs, "--policy", "none", "--out", out)
	saved, _ := filepath.Glob(filepath.Join(out, "*.*"))
	for _, path := range saved {
		if strings.Contains(read(t, path), "wombat") {
			t.Errorf("%s names the folder or the stray file", filepath.Base(path))
		}
	}
	if len(saved) == 0 {
		t.Error("nothing was saved")
	}
}
