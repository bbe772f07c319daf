package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/cli"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/transcript"
)

// The exit statuses that the manual promises.
const (
	exitOK         = 0
	exitRegression = 1
	exitBadInput   = 2
)

var (
	execute     = cli.Run
	rootCommand = cli.Command
)

// TestMain gives the tests a cache folder of their own, where trace keeps its index.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "ctxbench-home-")
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		err = errors.Join(err, os.Setenv(name, home))
	}
	if err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := os.RemoveAll(home); err != nil {
		log.Fatal(err)
	}
}

type outcome struct {
	status         int
	stdout, stderr string
}

func ctxbench(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status := execute(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// succeed runs a command that must work, and returns its output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	got := ctxbench(t, args...)
	if got.status != exitOK {
		t.Fatalf("ctxbench %s: status %d\n%s%s", strings.Join(args, " "), got.status, got.stdout, got.stderr)
	}
	return got.stdout
}

func decode[T any](t *testing.T, args ...string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(succeed(t, append(args, "--format", "json")...)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// scores is run's JSON as a script would read it.
type scores struct {
	Schema  int
	Results []map[string]any
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// turnsLog is a synthetic pi log: a prefix of 1,000 tokens, then turns of a
// 1,000-token message and a 1,000-token reply, at 4 bytes a token.
func turnsLog(id string, turns int) string {
	start, text := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), strings.Repeat("ssh ", 1000)
	log := fmt.Sprintf(`{"type":"session","id":%q,"cwd":"/app","timestamp":%q}`+"\n", id, start.Format(time.RFC3339))
	for k := 1; k <= turns; k++ {
		at := start.Add(time.Duration(k) * 5 * time.Second)
		entry := fmt.Sprintf(`{"type":"message","timestamp":%q,"message":{"timestamp":%d,"content":[{"type":"text","text":%q}],`,
			at.Format(time.RFC3339), at.UnixMilli(), text)
		log += entry + `"role":"user"}}` + "\n" + entry + fmt.Sprintf(`"role":"assistant","model":"claude-sonnet-4-5","stopReason":"stop",`+
			`"usage":{"input":0,"cacheRead":%d,"cacheWrite":2000,"output":1000}}}`+"\n", 2000*(k-1))
	}
	return log
}

const smallRoute = `routes:
  small:
    model: claude-sonnet-4-5
    window: 51000
    configured_window: 51000
    limit: input
    output_reserve: 4000
    compact_ratio: 0.8
    summary_tokens: 2000
`

// inWorkedExample moves to a folder that has the worked example's log and config file.
func inWorkedExample(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "logs/session.jsonl", turnsLog("worked-example", 60))
	write(t, "ctxbench.yaml", smallRoute)
}

func writeBuiltinTraces(t *testing.T, dir string) {
	t.Helper()
	for _, s := range fixtures.Builtin() {
		var trace strings.Builder
		if err := transcript.WriteTrace(&trace, s); err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(dir, s.ID+".trace.jsonl"), trace.String())
	}
}

func TestWorkedExample(t *testing.T) {
	inWorkedExample(t)
	keys := strings.Fields("policy served overflows retries compactions planned_breaks unplanned_breaks stops false_stops calls_lost_early")
	want := []string{
		"none 25 5 4 0 0 0 0 0 0",
		"reactive-only 60 2 2 2 0 2 0 0 0",
		"ratio-preflight 60 0 0 3 3 0 0 0 0",
		"hard-guard 23 0 0 0 0 0 1 1 2",
		"guard-compaction 60 0 0 3 3 0 0 0 0",
	}
	got := decode[scores](t, "run", "logs", "--route", "small")
	// The log's own agent and its recording follow.
	if got.Schema != 1 || len(got.Results) != len(want)+2 {
		t.Fatalf("schema %d with %d results", got.Schema, len(got.Results))
	}
	for i, result := range got.Results[:len(want)] {
		var row []string
		for _, key := range keys {
			row = append(row, fmt.Sprint(result[key]))
		}
		if strings.Join(row, " ") != want[i] {
			t.Errorf("%v:\n got %v\nwant %s", keys, row, want[i])
		}
	}
	// 25 calls each write 2,000 tokens at $3.75 and reply with 1,000 at $15; together they read 2,000 x 300 at $0.30.
	if cost := got.Results[0]["cost_usd"]; cost != 0.1875+0.375+0.18 {
		t.Errorf("none costs %v, want 0.7425", cost)
	}
}

func TestTheConfigFileMayEndInYml(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "ctxbench.yml", smallRoute)
	if route := decode[scores](t, "run").Results[0]["route"]; route != "small" {
		t.Errorf("the route is %v", route)
	}
}

func TestExplainShowsWhyItCompacted(t *testing.T) {
	inWorkedExample(t)
	got := succeed(t, "explain", "logs/session.jsonl", "--policy", "ratio-preflight")
	for _, want := range []string{"42,000", "40,800", "compact", "history rewritten"} { // call 21, and 0.8 x 51,000
		if !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestBadInputGetsOneLineAndStatus2(t *testing.T) {
	inWorkedExample(t)
	write(t, "empty/notes.txt", "no session here")
	write(t, "typo.yaml", "routes:\n  a:\n    windw: 5k\n")
	for command, want := range map[string][]string{
		"run --policy nope":                      {`"nope"`, "reactive-only"},
		"run --policy pi:kep=1":                  {`"kep"`, "keep"},
		"run --policy ratio-preflight:ratio=1.2": {"1.2", "(0, 1]"},
		"run --policy ratio-preflight:ratio=0":   {"(0, 1]"},
		"run --route nope":                       {`"nope"`, "small", "recorded"},
		"run --window 16384 --reserve 32k":       {"32000", "16384"},
		"run --window 0":                         {"above 0"},
		"run --window lots":                      {"lots", "200k"},
		"run --format xml":                       {"xml", "markdown"},
		"run --config typo.yaml":                 {"typo.yaml:3", `did you mean "window"`},
		"run --config absent.yaml":               {"absent.yaml"},
		"run absent":                             {"absent"},
		"run empty":                              {"empty"},
		"run empty/notes.txt":                    {"notes.txt", "claude-code"},
		"run --policy none,nope":                 {`"nope"`},
		"run --route small,nope":                 {`"nope"`},
		"run --config=":                          {"--config", "needs a path"},
		"run --out ctxbench.yaml":                {"--out", "that is a file"},
		"trace logs --out=":                      {"--out", "needs a path"},
		"check --baseline logs --update":         {"--baseline", "that is a folder"},
		"inspect logs --window 8k":               {"inspect takes no --window"},
		"tune logs --policy pi,jan":              {"one --policy"},
		"explain":                                {"--session"},
		"inspect":                                {"PATH"},
		"trace logs":                             {"out"},
		"tune logs --policy none":                {"nothing left to tune"},
		"tune logs --require speed=1":            {`"speed"`, "context_misses"},
		"report ctxbench.yaml":                   {"not a saved result"},
		"list things":                            {"policies, routes"},
		"serve --route recorded":                 {"--route"},
		"rnu":                                    {"rnu", "run"},
	} {
		got := ctxbench(t, strings.Fields(command)...)
		if got.status != exitBadInput || got.stdout != "" || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("%s: %+v", command, got)
		}
		for _, part := range want {
			if !strings.Contains(got.stderr, part) {
				t.Errorf("%s: no %q in %s", command, part, got.stderr)
			}
		}
	}
}

func TestBadLineIsReportedAndTheRestIsRead(t *testing.T) {
	inWorkedExample(t)
	lines := strings.SplitAfter(turnsLog("damaged", 5), "\n")
	write(t, "damaged.jsonl", strings.Join(lines[:3], "")+"{oops\n"+strings.Join(lines[3:], ""))
	got := ctxbench(t, "run", "damaged.jsonl", "--format", "csv", "--policy", "none")
	if got.status != exitOK || !strings.Contains(got.stderr, "damaged.jsonl:4") || !strings.Contains(got.stdout, ",1,1,5,5,") {
		t.Errorf("want 1 session, completed, with 5 calls served, and a warning: %+v", got)
	}
	if got := ctxbench(t, "run", "damaged.jsonl", "--strict"); got.status != exitBadInput {
		t.Errorf("--strict: %+v", got)
	}
}

func TestOutputIsTheSameOnAnyNumberOfCores(t *testing.T) {
	t.Chdir(t.TempDir())
	writeBuiltinTraces(t, "traces")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, command := range []string{"run traces --policy all", "tune traces", "validate traces"} {
		var outputs []string
		for _, cores := range []int{1, 2} {
			runtime.GOMAXPROCS(cores)
			outputs = append(outputs, succeed(t, strings.Fields(command+" --format json")...))
		}
		if outputs[0] != outputs[1] {
			t.Errorf("%s differs between 1 core and 2", command)
		}
	}
}

func TestReportRendersFromTheResultAlone(t *testing.T) {
	for _, verb := range []string{"run", "tune"} {
		inWorkedExample(t)
		table := succeed(t, verb, "logs", "--route", "small", "--out", "first")
		if err := os.RemoveAll("logs"); err != nil {
			t.Fatal(err)
		}
		if again := succeed(t, "report", "first/result.json", "--out", "second"); again != table {
			t.Errorf("%s printed\n%s\nand report\n%s", verb, table, again)
		}
		for _, name := range []string{"report.html", "report.md", "result.json"} {
			if read(t, "first/"+name) != read(t, "second/"+name) {
				t.Errorf("%s of %s differs when rendered again", name, verb)
			}
		}
	}
}

func TestTuneWritesAConfigThatRunTakes(t *testing.T) {
	inWorkedExample(t)
	tuned := decode[struct {
		Routes []struct{ Recommended map[string]any }
	}](t, "tune", "logs", "--route", "small", "--require", "overflows=0", "--out", "tuned")
	got := decode[scores](t, "run", "logs", "--config", "tuned/ctxbench.yaml")
	if want := tuned.Routes[0].Recommended["cost_usd"]; len(got.Results) != 1 || got.Results[0]["cost_usd"] != want {
		t.Errorf("tune said %v, and run says %v", want, got.Results)
	}
	if got := ctxbench(t, "tune", "logs", "--out", "."); got.status != exitBadInput || read(t, "ctxbench.yaml") != smallRoute {
		t.Errorf("tune must leave a user's own config alone: %+v", got)
	}
}

func TestCompletionKnowsPoliciesAndRoutes(t *testing.T) {
	inWorkedExample(t)
	for flag, want := range map[string]string{"--policy": "guard-compaction", "--route": "small"} {
		if got := succeed(t, "__complete", "run", flag, ""); !strings.Contains(got, want) {
			t.Errorf("%s offers %s", flag, got)
		}
	}
}

func TestListsAsPeopleTypeThem(t *testing.T) {
	inWorkedExample(t)
	got := decode[scores](t, strings.Fields("run logs --policy none,pi --route small,gpt-5 --window 64,000,128,000 --reserve 0,500")...)
	if len(got.Results) != 2*2*2*2+1 || got.Results[0]["route"] != "small window=64000 reserve=0" {
		t.Errorf("%d results, the first on %v", len(got.Results), got.Results[0]["route"])
	}
}

func TestNoOutputNamesAModelFile(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "usage.csv", `session,model,prompt_tokens,output_tokens
a,/home/alice/models/llama.gguf,1000,10
b,C:\Users\alice\qwen.bin,1000,10
c,hosted_vllm//home/alice/mine,1000,10
`)
	for _, verb := range []string{"run", "tune", "validate", "inspect"} {
		got := ctxbench(t, verb, "usage.csv", "--format", "json")
		if got.status != exitOK || regexp.MustCompile("alice|gguf|mine").MatchString(got.stdout+got.stderr) || !strings.Contains(got.stdout, `/private"`) {
			t.Errorf("%s: %+v", verb, got)
		}
	}
}

func TestListGivesScriptsNumbersAndNull(t *testing.T) {
	inWorkedExample(t)
	routes := decode[struct{ Routes []map[string]any }](t, "list", "routes").Routes
	if small := routes[0]; small["name"] != "small" || small["window"] != 51_000.0 || small["input"] != 3.0 || small["prices"] != "listed" {
		t.Errorf("small: %v", small)
	}
	if window, present := routes[1]["window"]; routes[1]["name"] != "recorded" || !present || window != nil {
		t.Errorf("recorded: %v", routes[1])
	}
	if got := succeed(t, "list", "routes", "--format", "csv"); !strings.Contains(got, "small,51000,input,checkpoints,3,15,0.3,3.75,listed") {
		t.Errorf("CSV:\n%s", got)
	}
}

func TestTuneReplacesItsConfigOnlyUntilItIsEdited(t *testing.T) {
	inWorkedExample(t)
	succeed(t, "tune", "logs", "--out", "tuned")
	succeed(t, "tune", "logs", "--out", "tuned", "--window", "60k")
	edited := read(t, "tuned/ctxbench.yaml") + "check: {limits: {overflows: 0}}\n"
	write(t, "tuned/ctxbench.yaml", edited)
	if got := ctxbench(t, "tune", "logs", "--out", "tuned"); got.status != exitBadInput || read(t, "tuned/ctxbench.yaml") != edited {
		t.Errorf("the edit was lost: %+v", got)
	}
}

func TestTraceReplacesOnlyTraces(t *testing.T) {
	inWorkedExample(t)
	succeed(t, "trace", "logs", "--out", "traces")
	succeed(t, "trace", "logs", "--out", "traces")
	paths, err := filepath.Glob("traces/*")
	if err != nil || len(paths) != 1 {
		t.Fatal(paths, err)
	}
	write(t, paths[0], "notes")
	if got := ctxbench(t, "trace", "logs", "--out", "traces"); got.status != exitBadInput || read(t, paths[0]) != "notes" {
		t.Errorf("%+v", got)
	}
}

func TestValidateCountsSessionsWithoutUsage(t *testing.T) {
	inWorkedExample(t)
	write(t, "logs/chat.json", `[{"role":"user","content":"hello"},{"role":"assistant","content":"hi"}]`)
	if got := succeed(t, "validate", "logs"); strings.Contains(got, "chat.json") || !strings.Contains(got, "no recorded usage: 1 session") {
		t.Error(got)
	}
}

func TestExplainFoldsEvictionsAndCountsThem(t *testing.T) {
	inWorkedExample(t)
	evict := strings.NewReplacer(`"cacheRead":6000,"cacheWrite":2000`, `"cacheRead":0,"cacheWrite":8000`,
		`"cacheRead":12000,"cacheWrite":2000`, `"cacheRead":0,"cacheWrite":14000`)
	write(t, "evicted.jsonl", evict.Replace(turnsLog("evicted", 10)))
	got := strings.Join(strings.Fields(succeed(t, "explain", "evicted.jsonl", "--route", "recorded")), " ")
	if !strings.Contains(got, "2-10") || !strings.Contains(got, "2 cache misses: evicted") {
		t.Error(got)
	}
}

func TestTheAnswerComesBeforeWarningsOfSkippedInput(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "logs/session.jsonl", turnsLog("session", 60))
	write(t, "logs/notes.txt", "not a log")
	for _, args := range [][]string{{"run"}, {"tune"}, {"profile"}, {"validate"}, {"explain"}, {"check", "--baseline", "b.json", "--update"}} {
		var both bytes.Buffer
		status := execute(t.Context(), append(args, "logs"), nil, &both, &both)
		answer, notes, _ := strings.Cut("\n"+both.String(), "\nctxbench: ")
		if status != exitOK || len(answer) < 100 || !strings.Contains(notes, "skipped") {
			t.Errorf("%s has status %d, and prints:\n%s", args[0], status, &both)
		}
	}
}
