package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/agent"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/play"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
)

// agentFlags name real agents to play the sessions through. No config file can: a file that is found by default must not run commands.
type agentFlags struct {
	commands []string
	timeout  time.Duration
	jobs     int
	play     play.Options
	proxies  proxyFlags
}

func (f *agentFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.commands, "agent", nil, "a real agent, as `NAME=COMMAND`, which the shell runs once for each session; a {FROM..TO/STEP} in it is swept; repeats")
	flags.DurationVar(&f.timeout, "agent-timeout", agent.DefaultTimeout, "longest `TIME` that an agent may take over one call")
	flags.IntVar(&f.jobs, "agent-jobs", 0, "play `N` sessions side by side (default: one for each core)")
	flags.StringVar(&f.play.Tool, "agent-tool", play.DefaultTool, "`NAME` of the agent's tool that fetches a result")
	flags.StringVar(&f.play.Arguments, "agent-tool-arguments", "", "that tool's arguments as `JSON`, with {id} for the result's id")
	flags.BoolVar(&f.play.OwnPrefix, "agent-prefix", false, "weigh the agent's own system prompt and tools, not the recording's")
	if cmd.Name() != "audit" { // its sessions are synthetic, and have no text
		f.proxies.add(cmd)
	}
}

// defaults is the policies to replay when no flag names any: an agent alone plays alone.
func (f *agentFlags) defaults(specs []string) []string {
	if len(f.commands)+len(f.proxies.commands) > 0 {
		return nil
	}
	return specs
}

// addTo enters each agent on every route.
func (f *agentFlags) addTo(options *replay.Options) error {
	switch {
	case f.timeout <= 0:
		return errors.New("--agent-timeout must be above 0")
	case f.jobs < 0:
		return errors.New("--agent-jobs cannot be negative")
	case len(f.commands) == 0 && (f.jobs > 0 || f.timeout != agent.DefaultTimeout || f.play != play.Options{Tool: play.DefaultTool}):
		return errors.New("the --agent-* flags need an --agent")
	case f.play.Arguments != "" && !strings.Contains(f.play.Arguments, "{id}"):
		return errors.New(`--agent-tool-arguments needs {id} in it, as in {"command":"curl -s $CTXBENCH_URL/result?id={id}"}`)
	}
	for _, text := range f.commands {
		a, err := agent.Parse(text)
		if err != nil {
			return fmt.Errorf("--agent: %w", err)
		}
		a.Timeout = f.timeout
		a.Options = f.play
		rows, err := a.Contenders()
		if err != nil {
			return fmt.Errorf("--agent: %w", err)
		}
		for _, row := range rows {
			if slices.ContainsFunc(options.Policies, func(c replay.Contender) bool { return c.Spec == row.Spec }) {
				return fmt.Errorf("--agent: another row is called %s: choose another name, such as real-%s", row.Spec, a.Name)
			}
		}
		options.Policies = append(options.Policies, rows...)
		options.Workers = f.jobs
	}
	return f.proxies.addTo(options)
}

func agentsOf(contenders []replay.Contender) []*agent.Agent {
	var agents []*agent.Agent
	for _, c := range contenders {
		if a, ok := bench.PlayerOf(&c).(*agent.Agent); ok {
			agents = append(agents, a)
		}
	}
	return agents
}

// showProgress has a replay move a bar. Where real agents play, nearly all the time is theirs, so it counts their calls.
func showProgress(bar *progress, options *replay.Options, sessions []*transcript.Session) {
	agents := agentsOf(options.Policies)
	if len(agents) == 0 {
		options.Progress = bar.set
		return
	}
	total := 0
	for _, s := range sessions {
		total += len(s.Calls)
	}
	total *= len(agents) * len(options.Routes) * distinct(options.Windows) * distinct(options.Reserves)
	var done atomic.Int64
	for _, a := range agents {
		a.OnProgress = func(calls int) { bar.set(done.Add(int64(calls)), int64(total)) }
	}
}

// distinct counts the variants of a route that a sweep makes.
func distinct(values []int) int {
	return max(1, len(slices.Compact(slices.Sorted(slices.Values(values)))))
}

// agentWarnings are those of every agent among some contenders, once they have played.
func agentWarnings(contenders []replay.Contender) []string {
	var warnings []string
	for _, a := range agentsOf(contenders) {
		warnings = append(warnings, a.Warnings()...)
	}
	return warnings
}

// showAgentOutput follows an agent's failure with the end of what it wrote.
func showAgentOutput(cmd *cobra.Command, err error) {
	failure, ok := errors.AsType[*agent.Error](err)
	if !ok || len(failure.Output) == 0 {
		return
	}
	tell(cmd, "the end of its output:")
	for _, line := range failure.Output {
		cmd.PrintErrln("  |", words.Line(line))
	}
}
