package ctxbench_test

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/ctxbench/ctxbench/"

// layers names every package, from the leaves up. A package imports only
// packages of earlier lines. A * stands for one folder, so those that it matches cannot import each other.
var layers = []string{
	// Helpers, the catalog and measures.
	"internal/cachemiss internal/catalog internal/corpus internal/fastjson internal/finish internal/hashes internal/jsonscan internal/lists internal/logtext internal/picture",
	"internal/pool internal/promptsize internal/shell internal/skips internal/spec internal/stats internal/store internal/units",
	"internal/version internal/words internal/content internal/agents estimator estimator/tiktoken",
	"estimator/toolkind internal/trim internal/needs internal/filler internal/staged internal/plot transcript/session",
	"internal/yamlkeys internal/api internal/doc internal/finding internal/refusal",

	// The loop and the simulated provider, which know nothing of each other.
	"policies/internal/*",
	"policies simulator",
	"policies/routes internal/policytest replay/metrics fixtures",

	// Reading logs, and writing traces.
	"transcript/internal/number",
	"transcript/internal/input transcript/internal/names",
	"transcript/internal/build transcript/internal/tracefile",
	"transcript/internal/chat transcript/internal/index transcript/internal/sqlite transcript/recorder",
	"transcript/internal/chain",
	"transcript/internal/formats/aisdk transcript/internal/formats/openhands transcript/internal/formats/pi", // other formats build on these
	"transcript/internal/formats/*",
	"transcript",
	"transcript/internal/logtest",

	// Scoring, judging and replaying.
	"internal/judge internal/routed",
	"internal/bench internal/filter internal/regression",
	"internal/validation replay/internal/clairvoyant",
	"replay",
	"replay/gate tune",
	"profile replay/replaytest",

	// The simulated provider over HTTP.
	"internal/provider",
	"internal/httpapi",
	"serve internal/play internal/textplay",
	"internal/audit",

	// Policies in front of SDKs.
	"adapters",
	"adapters/httpclient adapters/internal/*",

	// Reports.
	"reports/internal/reporttest",
	"reports/internal/common",
	"reports/internal/*",
	"reports",

	// Programs.
	"cmd/ctxbench/internal/agent cmd/ctxbench/internal/config",
	"cmd/ctxbench/internal/listing",
	"cmd/ctxbench/cli",
	"cmd/ctxbench examples/* scripts/* npm/wasm",
}

// forbiddenLinks are dependencies, direct or not, that the order of the layers would allow.
var forbiddenLinks = []struct{ packages, mustNotLink, why string }{
	{"./serve ./replay ./replay/gate ./tune ./profile ./reports ./fixtures ./adapters/httpclient ./transcript/recorder", "transcript/internal/build",
		"the log readers bring SQLite, which is slow to compile"},
	{"./internal/judge", "policies", "the judge is a leaf: it sees scores, and nothing of how they came about"},
	{"./internal/judge", "transcript/session", "the judge is a leaf: it sees scores, and nothing of how they came about"},
	{"./policies", "internal/catalog", "an agent that states its own route needs no table of models"},
}

// layerOf returns the index of the first layer that names a package.
func layerOf(t *testing.T, pkg string) int {
	t.Helper()
	layer := slices.IndexFunc(layers, func(line string) bool {
		return slices.ContainsFunc(strings.Fields(line), func(pattern string) bool {
			matched, _ := path.Match(module+pattern, pkg)
			return matched
		})
	})
	if layer < 0 {
		t.Errorf("%s is in no layer", pkg)
	}
	return layer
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
		if !strings.HasPrefix(paths[0], module) { // the root has only this test and the benchmarks
			continue
		}
		own := layerOf(t, paths[0])
		for _, imported := range paths[1:] {
			if own >= 0 && strings.HasPrefix(imported, module) && layerOf(t, imported) >= own {
				t.Errorf("%s imports %s, which is not below it", paths[0], imported)
			}
		}
	}
}

func TestPoliciesLinkOnlyTheStandardLibrary(t *testing.T) {
	for _, pkg := range goList(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "./policies", "./policies/routes") {
		if pkg != "" && !strings.HasPrefix(pkg, module) {
			t.Errorf("an agent that imports policies links %s", pkg)
		}
	}
}

func TestTheMiddlewareStaysSmallInWebAssembly(t *testing.T) {
	t.Setenv("GOOS", "js")
	t.Setenv("GOARCH", "wasm")
	allowed := []string{module, "github.com/tidwall/", "github.com/cespare/xxhash/"}
	for _, pkg := range goList(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "./adapters/httpclient") {
		if pkg != "" && !slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(pkg, prefix) }) {
			t.Errorf("the middleware links %s", pkg)
		}
	}
}

func TestNoForbiddenLinks(t *testing.T) {
	for _, rule := range forbiddenLinks {
		forbidden := goList(t, "./"+rule.mustNotLink)[0] // a package that has moved fails here, and does not pass in silence
		for pkg := range strings.FieldsSeq(rule.packages) {
			if slices.Contains(goList(t, "-deps", pkg), forbidden) {
				t.Errorf("%s links %s: %s", pkg, rule.mustNotLink, rule.why)
			}
		}
	}
}
