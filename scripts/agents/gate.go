package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/agents"
)

// tryGate runs `check` on pi.
func tryGate(b *bench, pi *agents.Agent) error {
	broken, err := b.write("broken.json", `{"compaction": {"keepRecentTokens": 2000}}`)
	if err != nil {
		return err
	}
	check := []string{"check", "--route", pi.Driver.Model, "--window", "100k", "--baseline", filepath.Join(b.scratch, "baseline.json")}

	sessions := b.sessions
	if b.synthetic { // they lose so little context that the noise band would hide the change, so the longer built-in ones play
		sessions = nil
	}

	for _, trial := range []struct {
		what   string
		flags  []string
		status int
	}{
		{"pi, to write the baseline", append(agentFlags("pi"), "--update"), 0},
		{"pi again", agentFlags("pi"), 0},
		{"pi with a tail of 2,000 tokens", agentFlags("pi", broken), 1},
		{"an agent that never connects", []string{"--agent", "real=true"}, 2},
	} {
		output, failure := b.ctxbench(slices.Concat(check, trial.flags, sessions)...)
		status := 0
		if exit, ok := errors.AsType[*exec.ExitError](failure); ok {
			status = exit.ExitCode()
		} else if failure != nil {
			return failure
		}
		printRow(trial.what, strconv.Itoa(status))
		if status != trial.status {
			err = errors.Join(err, fmt.Errorf("check of %s: want status %d\n%s", trial.what, trial.status, output), failure)
		}
	}
	return err
}
