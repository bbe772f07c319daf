//go:build unix

package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/internal/shell"
)

// fragileVariable makes the test binary an agent that dies on a huge tool result, and hangs on a 429.
// With the value picky, it also exits at a huge message of the user.
const fragileVariable = "CTXBENCH_TEST_FRAGILE_AGENT"

func init() {
	if os.Getenv(fragileVariable) == "" {
		return
	}
	url := os.Getenv("CTXBENCH_URL")
	var history []any
	for {
		turn, err := fetch(http.Get(url + "/turn"))
		if err != nil {
			os.Exit(0)
		}
		if os.Getenv(fragileVariable) == "picky" && len(turn) > 100_000 {
			os.Exit(1)
		}
		history = append(history, map[string]string{"role": "user", "content": string(turn)})
		for calls := 1; calls > 0; {
			request, _ := json.Marshal(map[string]any{"messages": history, "tools": json.RawMessage(`[{"type":"function","function":{"name":"step"}}]`)})
			body, err := fetch(http.Post(url+"/v1/chat/completions", "application/json", bytes.NewReader(request)))
			if err != nil && strings.HasPrefix(err.Error(), "429") {
				time.Sleep(time.Hour)
			} else if err != nil {
				break
			}
			reply := gjson.GetBytes(body, "choices.0.message")
			history, calls = append(history, reply.Value()), 0
			for _, call := range reply.Get("tool_calls").Array() {
				result, _ := fetch(http.Get(url + "/result?id=" + gjson.Get(call.Get("function.arguments").Str, "id").Str))
				if len(result) > 100_000 {
					fmt.Println("buffer too small")
					os.Exit(3)
				}
				history = append(history, map[string]string{"role": "tool", "tool_call_id": call.Get("id").Str, "content": string(result)})
				calls++
			}
		}
	}
}

func TestAnAuditOutlivesAnAgentThatDiesOrHangs(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	got := ctxbench(t, "audit", "--agent", "mine="+fragileVariable+"=1 "+shell.Word(self), "--policy", "guard-compaction", "--window", "32k",
		"--check", "huge-result,Rate-Limit", "--check", "never-fits", "--agent-timeout", "3s", "--format", "json")
	for path, want := range map[string]string{
		"results.#.policy":          `["guard-compaction","mine"]`,
		"results.#.route":           `["claude-sonnet-4-5","gpt-4o"]`,
		"results.1.checks.#.name":   `["rate-limit","huge-result","never-fits"]`,
		"results.#.checks.#.result": `[["pass","pass","pass"],["fail","fail","pass"]]`,
		"results.1.checks.0.detail": "it hangs",
		"results.1.checks.1.detail": "it dies (exit status 3)",
	} {
		if value := gjson.Get(got.stdout, path).Raw; !strings.Contains(value, want) {
			t.Errorf("%s is %s, want %s", path, value, want)
		}
	}
	if got.status != exitRegression || !strings.Contains(got.stderr, "| buffer too small") {
		t.Errorf("status %d: %s", got.status, got.stderr)
	}
}

func TestAnAgentMayExitAtAMessageThatCannotFit(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	got := ctxbench(t, "audit", "--agent", "mine="+fragileVariable+"=picky "+shell.Word(self), "--window", "32k", "--check", "never-fits")
	if got.status != exitOK || !strings.Contains(got.stdout, "1 of 1") || got.stderr != "" {
		t.Errorf("want a pass with no warning: %+v", got)
	}
}

func TestAnAuditAnswersFirstInEveryFormat(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, format := range []string{"table", "markdown"} {
		got := ctxbench(t, "audit", "--policy", "none", "--format", format)
		first, _, _ := strings.Cut(got.stdout, "\n")
		if got.status != exitRegression || !strings.Contains(first, "none fails") || !strings.Contains(got.stdout, "Usual remedies") {
			t.Errorf("%s: %+v", format, got)
		}
	}
	// reactive-only waits for the overflow, which is a warning, and so no failure.
	rows, err := csv.NewReader(strings.NewReader(succeed(t, "audit", "--policy", "reactive-only", "--policy", "ratio-preflight",
		"--check", "compacts-in-time", "--format", "csv"))).ReadAll()
	if err != nil || len(rows) != 3 || rows[1][3] != "warn" || rows[2][3] != "pass" {
		t.Errorf("the rows are %v: %v", rows, err)
	}
}

func TestAnAuditRefusesWhatItCannotJudge(t *testing.T) {
	t.Chdir(t.TempDir())
	for want, flags := range map[string][]string{
		"never connected":       {"--agent", "a=true"},
		"unknown check":         {"--check", "summary"},
		"at least 32,000":       {"--window", "8k"},
		"a row to compare with": {"--policy", "clairvoyant"},
		"takes no logs":         {"logs"},
	} {
		if got := ctxbench(t, append([]string{"audit"}, flags...)...); got.status != exitBadInput || !strings.Contains(got.stderr, want) {
			t.Errorf("%v: want %q in %+v", flags, want, got)
		}
	}
}
