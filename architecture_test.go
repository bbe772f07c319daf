package ctxbench_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/ctxbench/ctxbench/"

// layers runs from the leaves up, as the table in docs/architecture.md does. An entry stands for a folder and all
// below it that has no entry of its own. A package imports only from its own entry and from earlier layers.
var layers = [][]string{
	{"internal"},
	{"estimator"},
	{"policies", "simulator", "transcript"},
	{"policies/routes", "replay/metrics", "fixtures", "internal/policytest"},
	{"internal/routed"},
	{"replay", "serve"},
	{"tune", "profile", "adapters"},
	{"reports"},
	{"cmd"},
	{"examples", "scripts"},
}

func layerOf(t *testing.T, path string) (layer int, entry string) {
	t.Helper()
	for i, entries := range layers {
		for _, e := range entries {
			if strings.HasPrefix(path+"/", module+e+"/") && len(e) > len(entry) {
				layer, entry = i, e
			}
		}
	}
	if entry == "" {
		t.Fatalf("%s is in no layer", path)
	}
	return layer, entry
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsGoOneWay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if !strings.HasPrefix(imported, module) {
				continue
			}
			own, ownEntry := layerOf(t, paths[0])
			if other, otherEntry := layerOf(t, imported); other >= own && otherEntry != ownEntry {
				t.Errorf("%s imports %s, which is not below it", paths[0], imported)
			}
		}
	}
}

func TestPoliciesLinkOnlyTheStandardLibrary(t *testing.T) {
	for _, path := range goList(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "./policies", "./policies/routes") {
		if path != "" && !strings.HasPrefix(path, module) {
			t.Errorf("an agent that imports policies links %s", path)
		}
	}
}

func TestServeLinksNoLogReader(t *testing.T) {
	linked := goList(t, "-deps", "./serve")
	if !slices.Contains(linked, module+"simulator") || slices.Contains(linked, module+"transcript/internal/build") {
		t.Errorf("serve links %v", linked)
	}
}
