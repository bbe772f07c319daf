//go:build install

package ctxbench_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// newcomer runs shell scripts with an empty home folder, beside a fresh clone of the last commit.
// Only Go's caches and settings are shared, so that nothing need be downloaded or compiled again.
type newcomer struct {
	*testing.T
	dir string
	env []string
}

func arrive(t *testing.T) newcomer {
	n := newcomer{T: t, dir: t.TempDir(), env: os.Environ()}
	goEnv := strings.Fields(n.shell(".", "go env GOCACHE GOMODCACHE GOPROXY"))
	n.env = append(n.env, "HOME="+filepath.Join(n.dir, "home"), "GOBIN="+filepath.Join(n.dir, "bin"), "CLONE="+filepath.Join(n.dir, "clone"),
		"GOCACHE="+goEnv[0], "GOMODCACHE="+goEnv[1], "GOPROXY="+goEnv[2], "WORK="+n.dir, "XDG_CACHE_HOME="+filepath.Join(n.dir, "cache"))
	n.shell(".", `mkdir "$HOME" && git clone -q . "$CLONE" && git -C "$CLONE" checkout -q -B main`)
	return n
}

func (n newcomer) shell(dir, script string) string {
	n.Helper()
	cmd := exec.CommandContext(n.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, n.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		n.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// quote returns the first text of a page that a pattern matches.
func (n newcomer) quote(page, pattern string) string {
	n.Helper()
	text, err := os.ReadFile(filepath.Join(n.dir, "clone", page))
	found := regexp.MustCompile(pattern).Find(text)
	if err != nil || found == nil {
		n.Fatalf("%s has no %s: %v", page, pattern, err)
	}
	return string(found)
}

func (n newcomer) write(name, text string) {
	n.Helper()
	if err := os.WriteFile(filepath.Join(n.dir, name), []byte(text), 0o600); err != nil {
		n.Fatal(err)
	}
}

func (n newcomer) expect(script, want string) {
	n.Helper()
	if got := n.shell(n.dir, script); !strings.Contains(got, want) {
		n.Errorf("%s: no %q in\n%s", script, want, got)
	}
}

func TestInstallAsTheReadmeSays(t *testing.T) {
	n := arrive(t)
	n.expect(`cd "$CLONE" && `+n.quote("README.md", `go run .*`), "Verdict")
	n.expect(`cd "$CLONE" && `+n.quote("README.md", `go test .*`), "ok")
	n.shell(n.dir, `cd "$CLONE" && `+n.quote("README.md", `go install .*`))
	n.expect(`rm -rf "$CLONE" && bin/ctxbench run --out report && cat report/report.md`, "guard-compaction")
}

func TestInstallFromAReleaseArchive(t *testing.T) {
	n := arrive(t)
	n.shell(n.dir, `cd "$CLONE" && TARGETS=`+runtime.GOOS+"/"+runtime.GOARCH+" "+n.quote("docs/architecture.md", `scripts/release.sh .*`))
	n.expect(`tar -xzf clone/dist/*.tar.gz && rm -rf "$CLONE" && ctxbench_*/ctxbench --version`, "v0.1.0")
	n.expect(`ctxbench_*/ctxbench run`, "Verdict")
}

func TestInstallThePoliciesAndAnAdapterInAnotherModule(t *testing.T) {
	n := arrive(t)
	const withPolicies = `package main

import "github.com/ctxbench/ctxbench/policies"

func main() { println(policies.MustParse("Adaptive:context=90k").String()) }
`
	const withAdapter = `package main

import (
	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/adapters/httpclient"
)

func main() { println(httpclient.New(adapters.Options{}).Transport(nil) != nil) }
`
	n.shell(n.dir, "mkdir agent && cd agent && go mod init agent")
	// A module cache of its own keeps this clone out of the real one, which serves all that it has.
	get := `export GOPROXY="file://$GOMODCACHE/cache/download,$GOPROXY" GOMODCACHE="$WORK/modules" GOFLAGS=-modcacherw` +
		"\ncd agent\n" + n.quote("docs/guides/embed.md", `(?s)export GOPRIVATE.*?@main`) + "\n"
	n.write("agent/main.go", withPolicies)
	n.expect(get+"go run .", "adaptive:context=90000")
	n.write("agent/main.go", withAdapter)
	n.expect(get+"go mod tidy && go run .", "true")
}
