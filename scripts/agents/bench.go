package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/shell"
	"github.com/ctxbench/ctxbench/transcript"
)

// bench runs a fresh build of ctxbench, with the agents on its path.
type bench struct {
	ctx            context.Context
	scratch, tools string
	sessions       []string
	// synthetic is set when no sessions were named, and sessions are four short synthetic ones.
	synthetic bool
}

func (b *bench) binary() string { return filepath.Join(b.scratch, "ctxbench") }

func (b *bench) prepare(chosen []*agents.Agent) error {
	install := []string{"examples/agents/install", b.tools}
	for _, a := range chosen {
		install = append(install, a.Name)
	}
	for _, words := range [][]string{install, {"go", "build", "-o", b.binary(), "./cmd/ctxbench"}} {
		cmd := exec.CommandContext(b.ctx, words[0], words[1:]...)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}
	if len(b.sessions) > 0 {
		return nil
	}
	b.synthetic = true
	for i, shape := range []fixtures.Shape{
		{Calls: 70, RunCalls: 20, ResultBytes: 7000},
		{Calls: 70, RunCalls: 20, ResultBytes: 3500, Parallel: 30},
		{Calls: 70, RunCalls: 10, ResultBytes: 7000, Pauses: 20},
		{Calls: 70, RunCalls: 20, ResultBytes: 5000, Reasoning: 300, Dense: 10},
	} {
		path, err := b.writeTrace(fixtures.Generate(uint64(i+1), shape))
		if err != nil {
			return err
		}
		b.sessions = append(b.sessions, path)
	}
	return nil
}

func (b *bench) writeTrace(s *transcript.Session) (path string, err error) {
	var trace bytes.Buffer
	if err := transcript.WriteTrace(&trace, s); err != nil {
		return "", err
	}
	return b.write(s.ID+".trace.jsonl", trace.String())
}

func (b *bench) write(name, text string) (path string, err error) {
	path = filepath.Join(b.scratch, name)
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// ctxbench runs a verb in isolation, and returns its output. A status other than 0 is an *exec.ExitError.
func (b *bench) ctxbench(args ...string) ([]byte, error) {
	const isolated = `. "$0/env" && exec examples/agents/isolate nice "$@"`
	cmd := exec.CommandContext(b.ctx, "bash", slices.Concat([]string{"-c", isolated, b.tools, b.binary()}, args)...)
	cmd.Cancel = nil // Ctrl-C reaches it too, and it then ends its agents
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("ctxbench %s: %w\n%s", args[0], err, &stderr)
	}
	return output, err
}

func (b *bench) decode(result any, args ...string) error {
	output, err := b.ctxbench(append(args, "--format", "json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal(output, result)
}

// agentFlags enter an agent as "real", with a file of settings if one is given.
func agentFlags(name string, settings ...string) []string {
	command := "real=examples/agents/" + name + "/drive"
	for _, path := range settings {
		command += " " + shell.Word(path)
	}
	return []string{"--agent", command, "--agent-jobs", "1"}
}
