package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/replay"
)

// oneCall is a log of one call, of 100,000 prompt tokens and no output.
const oneCall = "session,model,prompt,cache_read,output\n1,gpt-5,100000,0,0\n"

func TestRoutesAreRankedInOneTable(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "usage.csv", oneCall)
	write(t, "ctxbench.yaml", `routes:
  dear: {model: gpt-5, prices: {input: 3}}
  cheap: {model: gpt-5, prices: {input: 2}}
  unlisted: {model: acme, window: 200k}
`)
	args := strings.Fields("run usage.csv --policy pi --route dear,unlisted,cheap")
	text := succeed(t, args...)
	flat := strings.Join(strings.Fields(text), " ")
	for _, want := range []string{"Verdict: cheap costs least", "cheap $0.20", "dear $0.30 unknown +50.0%", "unlisted unknown unknown not ranked",
		"as-recorded $0.13 unknown -37.5%", "recorded agent's actions", "converted between models", "does not measure the quality of its work", "not ranked on cost: unlisted"} {
		if !strings.Contains(flat, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
	if strings.Count(text, "Verdict") != 1 {
		t.Errorf("there is more than one answer:\n%s", text)
	}
	v := decode[replay.Result](t, args...).Verdict[0]
	if v.Route != "" || v.Best.Route != "cheap" || len(v.Ranking) != 3 || !v.Cautions.Has("no_price") || !v.Cautions.Has("other_model") {
		t.Errorf("%+v", v)
	}
}

func TestWindowsAreComparedAndNeverSummed(t *testing.T) {
	inWorkedExample(t)
	args := strings.Fields("run logs --route small --policy guard-compaction --window 51k,200k")
	result, text := decode[replay.Result](t, args...), succeed(t, args...)
	small, large := result.Results[0].TotalUSD, result.Results[1].TotalUSD
	// 60 calls each write 2,000 tokens at $3.75 and reply with 1,000 at $15; together they read 2,000 x 1,770 at $0.30.
	if want := 0.45 + 0.9 + 1.062; math.Abs(large-want) > 1e-6 || len(result.Verdict[0].Ranking) != 2 {
		t.Errorf("the large window costs %v, want %v; the verdict is %+v", large, want, result.Verdict)
	}
	dollars := func(usd float64) bool { return strings.Contains(text, fmt.Sprintf("$%.2f", usd)) }
	if !dollars(small) || !dollars(large) || dollars(small+large) || strings.Contains(text, "summed") {
		t.Errorf("the bills are %v and %v:\n%s", small, large, text)
	}
}

func TestATitleStaysText(t *testing.T) {
	inWorkedExample(t)
	const title = "<script>x</script> *or* 1M?\x1b[2J"
	text := succeed(t, "run", "logs", "--policy", "pi", "--title", title, "--out", "report")
	page, markdown := read(t, "report/report.html"), read(t, "report/report.md")
	if !strings.HasPrefix(text, "<script>x") || !strings.Contains(page, "<h1>&lt;script&gt;x") || !strings.HasPrefix(markdown, `# &lt;script&gt;x&lt;/script&gt; \*or\*`) ||
		strings.Contains(page, "<script") || strings.Contains(text+page+markdown, "\x1b") {
		t.Errorf("the title is lost, or is not text:\n%s\n%.200s", text, markdown)
	}
	if _, err := os.Stat("report/cost.svg"); err == nil {
		t.Error("one row has a plot of one bar")
	}
	if again := succeed(t, "report", "report"); again != text {
		t.Errorf("the saved result gives:\n%s", again)
	}
}

func TestDefaultsServeTheOwnerOfTheLogs(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "pi.jsonl", turnsLog("session", 60))
	rows := func(args ...string) (specs []string) {
		for _, row := range decode[scores](t, args...).Results {
			specs = append(specs, fmt.Sprint(row["policy"], " on ", row["route"]))
		}
		return specs
	}
	if got := rows("run", "pi.jsonl"); got[0] != "as-recorded on recorded" || !slices.Contains(got, "pi on recorded") {
		t.Errorf("run has %q", got)
	}
	if got := rows("run", "pi.jsonl", "--route", "gpt-5", "--window", "64k", "--policy", "none"); !slices.Equal(got, []string{"none on gpt-5", "as-recorded on recorded"}) {
		t.Errorf("run on a route has %q", got)
	}
	if got := rows("run", "pi.jsonl", "--route", "recorded", "--window", "64k", "--policy", "none"); len(got) != 2 {
		t.Errorf("run on the recorded models at another window has %q", got)
	}
	if got := succeed(t, "check", "pi.jsonl", "--baseline", "b.json", "--update"); strings.Contains(got, "pi on") || !strings.Contains(got, "none on") {
		t.Errorf("check has other policies than old baselines do:\n%s", got)
	}
	for flags, want := range map[string]string{"": "as-recorded", "--window 64k": "pi", "--policy none": "none"} {
		got := decode[struct{ Explanations []replay.Explanation }](t, strings.Fields("explain pi.jsonl "+flags)...).Explanations
		if len(got) != 1 || got[0].Policy != want {
			t.Errorf("explain %s shows %d replays, the first of %s", flags, len(got), got[0].Policy)
		}
	}
}

func TestEachVerbAnswersFirstAndKeepsToAScreen(t *testing.T) {
	t.Chdir(t.TempDir())
	for i := range 40 {
		write(t, fmt.Sprintf("logs/%d.jsonl", i), turnsLog(fmt.Sprint("s", i), 20+i))
	}
	write(t, "long.jsonl", turnsLog("long", 400))
	for command, answer := range map[string]string{
		"run logs --window 32k..96k/8k":                      "Verdict: ",
		"run logs --route gpt-5,claude-haiku-4-5,gpt-5-mini": "Verdict: ",
		"explain long.jsonl --window 40k":                    "The session completed",
		"validate logs":                                      "The simulator's rules predict",
		"inspect logs":                                       "Sessions: 40.",
		"check logs --window 48k --baseline b.json --update": "baseline written",
	} {
		lines := strings.Split(succeed(t, strings.Fields(command)...), "\n")
		if len(lines) > 55 || !strings.Contains(strings.Join(lines[:min(10, len(lines))], " "), answer) {
			t.Errorf("%s prints %d lines:\n%s", command, len(lines), strings.Join(lines, "\n"))
		}
		if !strings.HasPrefix(command, "check") && strings.Count(succeed(t, strings.Fields(command+" --verbose")...), "\n") <= len(lines) {
			t.Errorf("%s: --verbose adds nothing", command)
		}
	}
}

func TestWarningsHaveCodesInEveryVerb(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "usage.csv", strings.Replace(oneCall, "gpt-5", "acme", 1))
	for _, command := range []string{"run", "explain", "validate", "check --baseline b.json --update"} {
		if got := succeed(t, strings.Fields(command+" usage.csv --format json")...); !strings.Contains(got, `"unknown_model"`) {
			t.Errorf("%s has no code for its warning", command)
		}
	}
}

func TestOnePolicyIsHeldAgainstTheRecordingOnlyIfItServesEveryCall(t *testing.T) {
	inWorkedExample(t)
	if got := succeed(t, "run", "logs", "--route", "small", "--policy", "pi"); !strings.Contains(got, "pi on route small would change the recorded") {
		t.Errorf("a policy that serves all gives:\n%s", got)
	}
	if got := succeed(t, "run", "logs", "--route", "small", "--policy", "none"); strings.Contains(got, "would change the recorded") {
		t.Errorf("a policy that quits is credited with a saving:\n%s", got)
	}
}
