package adaptertest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// policyVariable is set when the test binary runs as an agent, and names its policy.
const policyVariable = "CTXBENCH_TEST_POLICY"

// Audit runs `ctxbench audit` on the subject, under both production policies. The agent's command runs this same test again.
func Audit(t *testing.T, subject Subject) {
	if spec := os.Getenv(policyVariable); spec != "" {
		drive(t, subject, spec)
		return
	}
	command := filepath.Join(t.TempDir(), "ctxbench")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", command, "./cmd/ctxbench")
	build.Dir = "../.."
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	args := []string{"audit", "--route", subject.Model, "--window", "64k", "--format", "json"}
	for _, spec := range []string{"guard-compaction", "adaptive"} {
		args = append(args, "--agent", fmt.Sprintf("with-%s=%s=%[1]s '%[3]s' -test.run '^%s$'", spec, policyVariable, os.Args[0], t.Name()))
	}
	var messages strings.Builder
	audit := exec.CommandContext(t.Context(), command, args...)
	audit.Stderr = &messages
	out, err := audit.Output()
	var report struct {
		Results []struct {
			Policy string
			Checks []struct{ Name, Result, Detail string }
		}
	}
	if json.Unmarshal(out, &report) != nil || err != nil || len(report.Results) != 2 {
		t.Errorf("%v, with %d results: %s", err, len(report.Results), &messages)
	}
	for _, result := range report.Results {
		passed := 0
		for _, c := range result.Checks {
			if c.Result == "pass" {
				passed++
			} else {
				t.Logf("%s: %s %s: %s", result.Policy, c.Result, c.Name, c.Detail)
			}
		}
		if 2*passed <= len(result.Checks) { // an agent that never compacts would skip most, and fail none
			t.Errorf("%s passed only %d of %d checks", result.Policy, passed, len(result.Checks))
		}
	}
}

// drive plays one session, as docs/agents.md describes. The audit judges what was sent, so an error only ends the turn.
func drive(t *testing.T, subject Subject, spec string) {
	get := func(path string) (text string, ok bool) {
		response, err := http.Get(os.Getenv("CTXBENCH_URL") + path)
		if err != nil {
			return "", false
		}
		defer response.Body.Close() //nolint:errcheck // all has been read
		data, err := io.ReadAll(response.Body)
		return string(data), err == nil && response.StatusCode == http.StatusOK
	}
	window, _ := strconv.Atoi(os.Getenv("CTXBENCH_WINDOW"))
	reserve, _ := strconv.Atoi(os.Getenv("CTXBENCH_RESERVE"))
	agent := subject.New(Setup{
		URL: os.Getenv("ANTHROPIC_BASE_URL"), Model: subject.Model, MaxOutput: reserve, Stream: true, Thinking: subject.Thinks, ToolName: "step",
		Tool: func(input ToolInput) string {
			result, _ := get("/result?id=" + input.ID)
			return result
		},
	})
	route := routes.Spec{Model: subject.Model, Window: window, OutputReserve: &reserve}
	conversation := agent.Adopt(adapters.Options{Policy: policies.MustParse(spec), Route: route})
	defer conversation.Close() //nolint:errcheck // there is no trace, and no time for upkeep
	for turn, ok := get("/turn"); ok; turn, ok = get("/turn") {
		if _, err := agent.Turn(t.Context(), turn); err != nil {
			fmt.Println(err)
		}
	}
}
