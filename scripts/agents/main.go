// Command agents holds ctxbench against the real agents, at the versions that examples/agents/install pins.
//
//	go run ./scripts/agents [-only pi,codex] [-parts presets,settings,lines,periods,gate] [-tools DIR] [PATH...]
//
// Run it from the root of the repository. It plays the logs or traces at PATH, or else four synthetic sessions,
// prints a Markdown table for each part, and fails if a row is out of bounds. The parts are:
//
//	presets   each preset is within a tenth of its agent in compactions, context misses and cost
//	settings  with the lines that `tune --for` prints, each agent compacts where tune said
//	lines     its lines for caps and cache lifetimes change the cost of each agent as they do in a replay
//	periods   from pi's own logs, `profile --compare` recovers what the lines for a trigger saved it
//	gate      `check` passes pi as it is, fails it with a broken tail, and refuses an agent that never connects
//
// Every agent runs under examples/agents/isolate, one session at a time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/lists"
)

// A part is one table: its head, the agents that it takes, and what it does with each.
type part struct {
	head  []string
	takes func(*agents.Agent) bool
	try   func(*bench, *agents.Agent) error
}

func every(*agents.Agent) bool     { return true }
func isTuned(a *agents.Agent) bool { return a.Driver.TunedModel != "" }
func isPi(a *agents.Agent) bool    { return a.Name == "pi" }

var parts = map[string]*part{
	"presets":  {[]string{"Agent", "Windows", "Sessions completed", "Compactions", "Context misses", "Cost"}, every, comparePreset},
	"settings": {[]string{"Agent", "Model", "Promised trigger", "Largest prompt before", "Compacted a prompt of"}, isTuned, tryTrigger},
	"lines":    {[]string{"Agent", "Setting", "Cost changes in the agent by", "In the replay by"}, isTuned, tryLines},
	"periods":  {[]string{"Agent", "Later sessions", "True saving", "Found in its logs"}, isPi, tryPeriods},
	"gate":     {[]string{"`check` of", "Status"}, isPi, tryGate},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "agents:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	only := flag.String("only", "", "the `AGENTS` to run, with commas between them (default: all)")
	chosenParts := flag.String("parts", "presets,settings,lines,periods,gate", "the `PARTS` to run")
	tools := flag.String("tools", filepath.Join(cache, "ctxbench-agents"), "the `DIR` to install the agents in")
	flag.Parse()

	chosen, err := chooseAgents(*only)
	if err != nil {
		return err
	}
	names := strings.Split(*chosenParts, ",")
	if i := slices.IndexFunc(names, func(name string) bool { return parts[name] == nil }); i >= 0 {
		return fmt.Errorf("there is no part %q", names[i])
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	scratch, err := os.MkdirTemp("", "ctxbench-agents-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	b := &bench{ctx: ctx, scratch: scratch, tools: *tools, sessions: flag.Args()}
	if err := b.prepare(chosen); err != nil {
		return err
	}
	for _, name := range names {
		for i, a := range lists.Filter(chosen, parts[name].takes) {
			if i == 0 {
				printHead(parts[name].head...)
			}
			err = errors.Join(err, parts[name].try(b, a))
		}
	}
	return err
}

// chooseAgents are those with the given names, or else all that have a comparison.
func chooseAgents(only string) ([]*agents.Agent, error) {
	all := slices.DeleteFunc(agents.All(), func(a *agents.Agent) bool { return a.Driver == nil || a.Driver.Windows == "" })
	if only == "" {
		return all, nil
	}
	var chosen []*agents.Agent
	for name := range strings.SplitSeq(only, ",") {
		i := slices.IndexFunc(all, func(a *agents.Agent) bool { return a.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no agent %q", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// printRow prints a row of a Markdown table, and printHead starts one.
func printRow(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

func printHead(titles ...string) {
	fmt.Println()
	printRow(titles...)
	fmt.Println(strings.Repeat("|---", len(titles)) + "|")
}
