package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

const repository = "../.."

// manual maps the path of each page, within the repository, to its text.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/guides/*.md"} {
		paths, err := fs.Glob(os.DirFS(repository), pattern)
		if err != nil || len(paths) == 0 {
			t.Fatal("no pages are", pattern, err)
		}
		for _, page := range paths {
			pages[page] = strings.ReplaceAll(read(t, path.Join(repository, page)), "\r", "")
		}
	}
	return pages
}

// follow does what a text tells a reader to: it saves each config file, and runs each ctxbench command.
// It returns what they printed.
func follow(t *testing.T, text string) (printed string) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "logs/session.jsonl", turnsLog("session", 60))
	write(t, "logs/other.jsonl", turnsLog("other", 90))
	writeBuiltinTraces(t, "traces")
	step := regexp.MustCompile("(?m)^ *```yaml\n( *routes:[^`]*)```|^(?: +- run: | *)(?:go run ./cmd/|npx )?ctxbench ([a-z]+(?: [^#>\n]*)?)(#.*)?")
	for _, match := range step.FindAllStringSubmatch(text, -1) {
		args := strings.Fields(strings.ReplaceAll(match[2], "'", ""))
		switch {
		case slices.Contains(args, "--agent"): // .ci/pi runs a real agent
		case match[1] != "":
			write(t, "ctxbench.yaml", match[1])
		case args[0] == "serve":
			serveBriefly(t, args)
		case args[0] == "report":
			succeed(t, "run", "--out", "report")
			fallthrough
		default:
			got := ctxbench(t, args...)
			if got.status != exitOK && !strings.Contains(match[3], fmt.Sprint("status ", got.status)) {
				t.Errorf("ctxbench %s: status %d: %s", match[2], got.status, got.stderr)
			}
			printed += got.stdout
		}
	}
	return printed
}

// onWrite is a writer that calls a function.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

// serveBriefly serves on a free port, until the command says that it does.
func serveBriefly(t *testing.T, args []string) {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	if status := execute(ctx, append(args, "--addr", "127.0.0.1:0"), nil, io.Discard, onWrite(stop)); status != exitOK {
		t.Errorf("ctxbench %v: status %d", args, status)
	}
}

func commandsOf(page string) string {
	code := regexp.MustCompile("(?ms)^ *```(sh|yaml)\n.*?```")
	return strings.ReplaceAll(strings.Join(code.FindAllString(page, -1), "\n"), "\\\n", "")
}

func TestCommandsOfTheManualWork(t *testing.T) {
	for name, page := range manual(t) {
		t.Run(name, func(t *testing.T) { follow(t, commandsOf(page)) })
	}
}

func TestEveryVerbHasExamplesThatWork(t *testing.T) {
	for _, verb := range append([]*cobra.Command{rootCommand()}, rootCommand().Commands()...) {
		t.Run(verb.Name(), func(t *testing.T) {
			if !strings.Contains(verb.Example, verb.CommandPath()) {
				t.Error("it has no example")
			}
			follow(t, verb.Example)
		})
	}
}

func TestGoOfTheManualComesFromTests(t *testing.T) {
	flatten := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var tests string
	err := filepath.WalkDir(repository, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") || strings.Contains(path, "examples") && strings.HasSuffix(path, ".go") {
			tests += flatten(read(t, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, page := range manual(t) {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(tests, flatten(block[1])) {
				t.Errorf("%s: no test has this:\n%s", name, block[1])
			}
		}
	}
}

// A block of text right after a block of commands is their output. A line of "..." stands for what is left out.
func TestTheManualShowsRealOutput(t *testing.T) {
	shown := regexp.MustCompile("```sh\n([^`]*)```\n\n```text\n((?s).*?)```")
	for name, page := range manual(t) {
		for _, match := range shown.FindAllStringSubmatchIndex(page, -1) {
			if strings.Contains(page[match[2]:match[3]], "--agent") { // it needs a real agent
				continue
			}
			t.Run(name, func(t *testing.T) {
				printed := strings.Join(strings.Fields(follow(t, commandsOf(page[:match[1]]))), " ")
				for part := range strings.SplitSeq(page[match[4]:match[5]], "...\n") {
					if !strings.Contains(printed, strings.Join(strings.Fields(part), " ")) {
						t.Errorf("%s does not print:\n%s", page[match[2]:match[3]], part)
					}
				}
			})
		}
	}
}

func TestLinksOfTheManualLeadSomewhere(t *testing.T) {
	pages := manual(t)
	pages["CHANGELOG.md"] = read(t, repository+"/CHANGELOG.md")
	link, notInAnchor := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^a-z0-9_ -]`)
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target := path.Join(path.Dir(name), cmp.Or(match[1], path.Base(name)))
			_, err := os.Stat(path.Join(repository, target))
			found := err == nil && match[2] == ""
			for line := range strings.Lines(pages[target]) {
				anchor := strings.Join(strings.Fields(notInAnchor.ReplaceAllString(strings.ToLower(line), "")), "-")
				found = found || strings.HasPrefix(line, "#") && anchor == match[2]
			}
			if !found {
				t.Errorf("%s: nothing is at %s", name, match[0][1:])
			}
		}
	}
}
