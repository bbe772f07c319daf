//go:build unix

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/shell"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

var readAgentLogs = flag.Bool("read-agent-logs", false, "drive the real agents that are installed, and read the logs that they write")

// served is what the simulator or a log says of a session: each prompt, its cached part, and the calls that followed a summary.
type served struct {
	Prompts, CacheReads, AfterSummary []int
	// ExtraCalls are those that the recording lacks, as when an agent goes on by itself after a summary.
	ExtraCalls int
}

// Each real agent plays a synthetic session, and the folder that it writes must give back what the simulator saw.
// From the repository's root, after examples/agents/install:
//
//	go test ./cmd/ctxbench -run TestLogsOfRealAgents -v -timeout 30m -exec "$PWD/examples/agents/isolate" -read-agent-logs
func TestLogsOfRealAgents(t *testing.T) {
	if !*readAgentLogs {
		t.Skip("it runs other projects' agents, and only with -read-agent-logs")
	}
	interfaces, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		t.Fatal("the agents must have no network but loopback: run the test through examples/agents/isolate")
	}
	for _, agent := range agents.All() {
		driver := agent.Driver
		if driver == nil || driver.LogFolder == "" {
			continue
		}
		t.Run(agent.Name, func(t *testing.T) {
			if _, err := exec.LookPath(driver.Command); err != nil {
				t.Skip(err)
			}
			want, home := driveAgent(t, agent.Name, driver.Model, driver.LogWindow)
			if len(want.AfterSummary) == 0 {
				t.Error("the agent never compacted, so the session tests too little")
			}
			in, err := transcript.Read(t.Context(), []string{filepath.Join(home, driver.LogFolder)}, transcript.Options{Strict: true})
			if err != nil {
				t.Fatal(err)
			}
			if len(in.Sessions) != 1 || in.Sessions[0].Format != agent.Format || len(in.Unknown) > 0 {
				t.Errorf("%d sessions, the first of format %s; unknown records: %v", len(in.Sessions), in.Sessions[0].Format, in.Unknown)
			}
			if diff := cmp.Diff(want, servedIn(in.Sessions[0], want.Prompts)); diff != "" {
				t.Errorf("(-simulator +log):\n%s", diff)
			}
			t.Logf("%d calls, of which these followed a summary: %v", len(want.Prompts), want.AfterSummary)
		})
	}
}

// driveAgent plays a session that outgrows the window, and returns a copy of the agent's home folder.
func driveAgent(t *testing.T, driver, route, window string) (seen served, home string) {
	var trace strings.Builder
	shape := fixtures.Shape{Calls: 60, RunCalls: 20, PrefixBytes: 20_000, ResultBytes: 6000, Parallel: 20}
	if err := transcript.WriteTrace(&trace, fixtures.Generate(1, shape)); err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	path, home := filepath.Join(folder, "session.trace.jsonl"), filepath.Join(folder, "home")
	write(t, path, trace.String())
	drive, err := filepath.Abs(filepath.Join(repository, "examples/agents", driver, "drive"))
	if err != nil {
		t.Fatal(err)
	}
	command := fmt.Sprintf(`real=%s && cp -R "$CTXBENCH_DIR" %s`, shell.Word(drive), shell.Word(home))
	got := ctxbench(t, "explain", path, "--agent", command, "--route", route, "--window", window, "--reserve", "8k",
		"--agent-timeout", "10m", "--format", "json")
	var result struct {
		Explanations []struct{ Steps []replay.Step }
	}
	if err := json.Unmarshal([]byte(got.stdout), &result); err != nil {
		t.Fatal(err, got.stderr)
	}
	if warning := regexp.MustCompile(`calls that the recordings lack.*: (\d+)`).FindStringSubmatch(got.stderr); warning != nil {
		seen.ExtraCalls, _ = strconv.Atoi(warning[1])
	}
	for _, step := range result.Explanations[0].Steps {
		if step.Sent == 0 {
			continue
		}
		if step.SummarizerCalls > 0 && step.Compactions > 0 {
			seen.AfterSummary = append(seen.AfterSummary, len(seen.Prompts))
		}
		seen.Prompts = append(seen.Prompts, step.Sent)
		seen.CacheReads = append(seen.CacheReads, step.CacheRead)
	}
	return seen, home
}

// servedIn sets aside, and counts, the calls that are not the next of the recording's.
func servedIn(s *transcript.Session, recorded []int) (logged served) {
	for i, c := range s.Calls {
		next := len(logged.Prompts)
		if slices.ContainsFunc(s.Compactions, func(c session.Compaction) bool { return c.Call == i && c.Summarizes() }) {
			logged.AfterSummary = append(logged.AfterSummary, next)
		}
		if next < len(recorded) && c.Usage.Prompt == recorded[next] {
			logged.Prompts = append(logged.Prompts, c.Usage.Prompt)
			logged.CacheReads = append(logged.CacheReads, c.Usage.CacheRead)
		} else {
			logged.ExtraCalls++
		}
	}
	logged.AfterSummary = slices.Compact(logged.AfterSummary)
	return logged
}
