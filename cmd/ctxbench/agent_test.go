//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/internal/shell"
)

// agentVariable makes the test binary an agent that sends so many of its newest messages, or all if it is 0.
const agentVariable = "CTXBENCH_TEST_AGENT_KEEPS"

func init() {
	if keep, err := strconv.Atoi(os.Getenv(agentVariable)); err == nil {
		fmt.Println(chatAgent(keep))
		os.Exit(0)
	}
}

// chatAgent speaks Chat Completions, and gives a turn up at the first rejection.
func chatAgent(keep int) error {
	var history []any
	for {
		turn, err := fetch(http.Get(os.Getenv("CTXBENCH_URL") + "/turn"))
		if err != nil {
			return err
		}
		history = append(history, map[string]string{"role": "user", "content": string(turn)})
		if keep > 0 {
			history = history[max(0, len(history)-keep):]
		}
		reserve, _ := strconv.Atoi(os.Getenv("CTXBENCH_RESERVE"))
		request, _ := json.Marshal(map[string]any{
			"messages": history, "max_tokens": reserve,
			"tools": json.RawMessage(`[{"type": "function", "function": {"name": "step"}}]`),
		})
		body, err := fetch(http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", bytes.NewReader(request)))
		var reply struct{ Choices []struct{ Message any } }
		if err == nil && json.Unmarshal(body, &reply) == nil {
			history = append(history, reply.Choices[0].Message)
		}
	}
}

func fetch(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return body, errors.Join(err, response.Body.Close())
}

func agentKeeping(t testing.TB, messages int) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("mine=%s=%d %s", agentVariable, messages, shell.Word(self))
}

func TestAnAgentThatNeverCompactsScoresAsNoneDoes(t *testing.T) {
	inWorkedExample(t)
	rows := decode[scores](t, "run", "logs", "--agent", agentKeeping(t, 0), "--policy", "none:retries=0").Results
	policy, agent := rows[0], rows[1]
	// Call k sends 2,000 k tokens, so 25 fit in 51,000.
	if agent["policy"] != "mine" || agent["served"] != 25.0 || agent["overflows"] != 1.0 || agent["completed"] != 0.0 {
		t.Errorf("the agent's row is %v", agent)
	}
	for _, key := range []string{"cost_usd", "cache_read_tokens", "cache_write_tokens", "output_tokens", "compactions", "context_misses"} {
		if agent[key] != policy[key] {
			t.Errorf("%s: the agent has %v, and the policy %v", key, agent[key], policy[key])
		}
	}
	for _, key := range []string{"stops", "false_stops", "thrashes"} {
		if value, present := agent[key]; value != nil || !present {
			t.Errorf("%s is %v, but a provider cannot see it", key, value)
		}
	}
}

func TestAnAgentIsExplainedReportedAndGated(t *testing.T) {
	inWorkedExample(t)
	// With 9 messages kept, each call from the sixth on drops two, and sends them with the prefix.
	rows := decode[scores](t, "run", "logs", "--agent", agentKeeping(t, 9), "--out", "report").Results
	if len(rows) != 1 || rows[0]["served"] != 60.0 || rows[0]["compactions"] != 55.0 || rows[0]["planned_breaks"] != 55.0 {
		t.Errorf("the rows are %v", rows)
	}
	if saved := read(t, "report/result.json"); strings.Contains(saved, agentVariable) {
		t.Error("the result holds the agent's command")
	}
	if explained := succeed(t, "explain", "logs", "--agent", agentKeeping(t, 9), "--all"); strings.Count(explained, "10,000") < 56 {
		t.Errorf("56 calls send 10,000 tokens:\n%s", explained)
	}

	succeed(t, "check", "logs", "--agent", agentKeeping(t, 9), "--baseline", "baseline.json", "--update")
	succeed(t, "check", "logs", "--agent", agentKeeping(t, 9), "--baseline", "baseline.json")
	if got := ctxbench(t, "check", "logs", "--agent", agentKeeping(t, 0), "--baseline", "baseline.json"); got.status != exitRegression {
		t.Errorf("an agent that no longer compacts: %+v", got)
	}
}

func TestAnAgentThatDoesNotPlayIsNeverScored(t *testing.T) {
	inWorkedExample(t)
	for name, test := range map[string]struct{ flags, want []string }{
		"silent":     {[]string{"--agent", "a=true"}, []string{"never connected"}},
		"crash":      {[]string{"--agent", "a=echo one; echo two >&2; exit 3"}, []string{"exit status 3", "\n  | one\n  | two\n"}},
		"missing":    {[]string{"--agent", "a=./no-such-driver"}, []string{"never connected", "no-such-driver"}},
		"hang":       {[]string{"--agent", "a=sleep 600", "--agent-timeout", "100ms"}, []string{"timed out after 100ms"}},
		"wrong tool": {[]string{"--agent", agentKeeping(t, 0), "--agent-tool", "read"}, []string{"unfinished", "a tool named read"}},
		"no name":    {[]string{"--agent", "./drive --depth=2"}, []string{"NAME=COMMAND"}},
		"name taken": {[]string{"--agent", "pi=true", "--policy", "pi"}, []string{"real-pi"}},
		"no agent":   {[]string{"--agent-jobs", "2"}, []string{"need an --agent"}},
	} {
		got := ctxbench(t, append([]string{"run", "logs"}, test.flags...)...)
		for _, want := range test.want {
			if got.status != exitBadInput || got.stdout != "" || !strings.Contains(got.stderr, want) {
				t.Errorf("%s: want %q in %+v", name, want, got)
			}
		}
	}
}

func TestAnAgentGetsTheRouteAndNoRealKey(t *testing.T) {
	inWorkedExample(t)
	t.Setenv("ANTHROPIC_API_KEY", "real-secret")
	t.Setenv("OPENROUTER_API_KEY", "real-secret")
	t.Setenv("OPENAI_API_BASE", "real-secret")
	t.Setenv("MY_SETTING", "kept")
	ctxbench(t, "run", "logs", "--agent", `a=env >env; ls -A "$CTXBENCH_DIR" >listing`)
	env := read(t, "env")
	for _, want := range []string{
		"CTXBENCH_MODEL=claude-sonnet-4-5\n", "CTXBENCH_WINDOW=51000\n", "CTXBENCH_RESERVE=4000\n", "MY_SETTING=kept\n",
		"CTXBENCH_URL=http://127.0.0.1:", "ANTHROPIC_BASE_URL=http://127.0.0.1:", "GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:", "GEMINI_API_KEY=",
	} {
		if !strings.Contains(env, want) {
			t.Errorf("the environment lacks %q", want)
		}
	}
	if strings.Contains(env, "real-secret") || read(t, "listing") != "" {
		t.Error("the agent got a real key, or a folder that is not empty")
	}
}

func TestInterruptEndsAnAgentsProcessesAndRemovesItsFolder(t *testing.T) {
	inWorkedExample(t)
	if err := syscall.Mkfifo("pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	status := make(chan int)
	go func() {
		// The child ignores the polite signal, and holds the pipe open for as long as it lives.
		command := `a=(trap '' TERM; echo "$CTXBENCH_DIR"; exec sleep 600) >pipe & wait`
		status <- execute(ctx, []string{"run", "logs", "--agent", command}, strings.NewReader(""), io.Discard, io.Discard)
	}()
	pipe, err := os.Open("pipe")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = pipe.Close() }()
	var dir string
	if _, err := fmt.Fscanln(pipe, &dir); err != nil || !filepath.IsAbs(dir) {
		t.Fatal(dir, err)
	}
	interrupt()
	if got := <-status; got != 130 {
		t.Errorf("status %d", got)
	}
	_ = pipe.SetReadDeadline(time.Now().Add(time.Minute)) // some systems have no deadlines on pipes
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the child lives on: %v", err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder is left: %v", err)
	}
}

func TestAgentsPlaySessionsSideBySide(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "logs/a.jsonl", turnsLog("a", 2))
	write(t, "logs/b.jsonl", turnsLog("b", 3))
	write(t, "started/first", "")
	// Neither plays before both have started.
	wait := `mine=touch started/$$; until [ $(ls started | wc -l) -eq 3 ]; do sleep 0.05; done; `
	agent := strings.Replace(agentKeeping(t, 0), "mine=", wait, 1)
	rows := decode[scores](t, "run", "logs", "--agent", agent, "--agent-jobs", "2", "--window", "100k").Results
	if rows[0]["served"] != 5.0 {
		t.Errorf("the rows are %v", rows)
	}
}

// BenchmarkAgent times a whole run through a trivial agent in another process, for each call. The longer one averages 100,000 tokens.
func BenchmarkAgent(b *testing.B) {
	for _, turns := range []int{5, 100} {
		b.Run(fmt.Sprint(turns, "-turns"), func(b *testing.B) {
			log := filepath.Join(b.TempDir(), "session.jsonl")
			if err := os.WriteFile(log, []byte(turnsLog("benchmark", turns)), 0o600); err != nil {
				b.Fatal(err)
			}
			args := []string{"run", log, "--agent", agentKeeping(b, 0), "--window", "1M", "--format", "csv"}
			for b.Loop() {
				if execute(b.Context(), args, strings.NewReader(""), io.Discard, os.Stderr) != exitOK {
					b.FailNow()
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*turns), "ms/call")
		})
	}
}

func TestTheCommandThatExplainsAnAgentKeepsItsRange(t *testing.T) {
	inWorkedExample(t)
	ranged := func(keep int) string { return agentKeeping(t, keep) + " --n {1..2/1}" }
	succeed(t, "check", "logs", "--agent", ranged(9), "--baseline", "baseline.json", "--update")
	got := ctxbench(t, "check", "logs", "--agent", ranged(0), "--agent-timeout", "1m", "--baseline", "baseline.json")
	if want := "--agent " + shell.Word(ranged(0)) + " --agent-timeout=1m0s"; !strings.Contains(got.stdout, want) {
		t.Errorf("want %q in %+v", want, got)
	}
}
