package toolkind_test

import (
	"testing"

	"github.com/ctxbench/ctxbench/estimator/toolkind"
)

func TestASubjectIsAFileOrAProgramAndNoArgument(t *testing.T) {
	for command, want := range map[string]string{
		"go test ./... | tail":                    "go test",
		"cd app && TOKEN=secret npm run build":    "npm run",
		"export KEY=secret; /usr/bin/curl -u a:b": "curl",
		"echo secret":                             "echo",
		"git -C secret log":                       "git",
		"cd app && cat src/main.go":               "app/src/main.go",
		"# a remark of the model\nls":             "",
		"KEY=secret | cat":                        "",
		"cd app":                                  "",
	} {
		if got := toolkind.Subject("Bash", map[string]any{"command": command}); got != want {
			t.Errorf("%q is about %q, want %q", command, got, want)
		}
	}
	if got := toolkind.Subject("WebSearch", map[string]any{"command": "secret"}); got != "" {
		t.Errorf("a search is about %q", got)
	}
}
