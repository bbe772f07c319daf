//go:build install

package ctxbench_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// action is what the tests need of action.yml.
type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct {
		Steps []struct {
			Run string
			Env map[string]string
			Dir string `yaml:"working-directory"`
		}
	}
}

// runAction runs the action's scripts as GitHub's runner does. Its other step only installs Go.
func runAction(t *testing.T, workspace, temp string, inputs map[string]string) (status int, summary string) {
	t.Helper()
	var a action
	root, _ := os.Getwd()
	text, err := os.ReadFile("action.yml")
	if err := cmp.Or(err, yaml.Unmarshal(text, &a)); err != nil {
		t.Fatal(err)
	}
	expression := regexp.MustCompile(`\$\{\{ inputs\.(\S+) }}`)
	expand := func(text string) string {
		return expression.ReplaceAllStringFunc(text, func(found string) string {
			name := expression.FindStringSubmatch(found)[1]
			return cmp.Or(inputs[name], a.Inputs[name].Default)
		})
	}
	file := filepath.Join(t.TempDir(), "summary.md")
	for _, step := range a.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Fatalf("an expression becomes shell text in %q", step.Run)
		}
		cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir = filepath.Join(workspace, expand(step.Dir))
		cmd.Env = append(os.Environ(), "GITHUB_ACTION_PATH="+root, "RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+file, "CTXBENCH_NO_INDEX=1")
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+expand(value))
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Logf("%s: %v\n%s", step.Run, err, out)
			status = cmd.ProcessState.ExitCode()
			break
		}
	}
	text, _ = os.ReadFile(file) // there is none if the command is refused
	return status, string(text)
}

func TestInstallAsAGitHubAction(t *testing.T) {
	workspace, temp := t.TempDir(), t.TempDir()
	const baseline = `my $(touch ran) "base".json`
	for _, c := range []struct {
		inputs  map[string]string
		status  int
		summary string
	}{
		{map[string]string{"policy": "guard-compaction", "baseline": baseline, "arguments": "--update\r\n\n"}, 0, ""},
		{map[string]string{"policy": " guard-compaction\n", "baseline": baseline}, 0, "passed"},
		{map[string]string{"policy": "guard-compaction:summary=off", "baseline": baseline}, 1, "FAILED"},
		{map[string]string{"command": "audit", "policy": "guard-compaction\nnone"}, 1, "compacts-in-time"},
		{map[string]string{"traces": "--update; touch ran", "baseline": baseline}, 2, "--update; touch ran"},
		{map[string]string{"command": "run; touch ran"}, 2, ""},
	} {
		if status, summary := runAction(t, workspace, temp, c.inputs); status != c.status || !strings.Contains(summary, c.summary) {
			t.Errorf("%q: want status %d and %q, got %d and\n%s", c.inputs, c.status, c.summary, status, summary)
		}
	}
	if files, err := os.ReadDir(workspace); err != nil || len(files) != 1 || files[0].Name() != baseline {
		t.Errorf("the workspace should hold only the baseline: %v, %v", files, err)
	}
}
