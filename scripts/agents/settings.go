package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
)

const (
	// trigger is where the lines tell each agent to compact, and stepsToTrigger how many even calls a session takes to get there.
	trigger        = 150_000
	stepsToTrigger = 100
	// stepsOff allows for an agent that goes by the usage of the call before, and for the text that agents add.
	stepsOff = 3
	// mostSavingOff is how far the share that a cap or a cache saves an agent may be from the share that it saves in a replay.
	mostSavingOff = 0.05
)

// paste writes the block for a choice as tune does. It returns the flags that play the agent with it, and the spec that tune would replay.
func paste(b *bench, a *agents.Agent, values agents.Values) (flags []string, replayed string, err error) {
	route, err := (&simulator.Spec{Model: a.Driver.TunedModel}).Resolve(simulator.Recording{})
	if err != nil {
		return nil, "", err
	}
	model := agents.Model{Name: route.Name, ID: route.Name, Window: route.ConfiguredWindow, MaxOutput: route.MaxOutput}
	choice := agents.Choice{Values: values}
	if values["at"] != "" {
		model.Trigger = trigger
		choice.Models = []agents.Model{model}
		values["ratio"] = units.Number(math.Round(1000*trigger/float64(model.Window)) / 1000)
	}
	block := a.Settings.Write(choice)
	written, err := spec.Split(a.Driver.Spec)
	if err != nil {
		return nil, "", err
	}
	read := a.Settings.Read(block, model)
	for _, key := range slices.Sorted(maps.Keys(read)) {
		written = written.With(key, read[key])
	}
	flags = agentFlags(a.Name)
	if block.File == a.Settings.File && block.Text != "" {
		// Some lines name the provider, which the drivers call ctxbench.
		path, err := b.write(a.Name+".settings", strings.ReplaceAll(block.Text, `"anthropic`, `"ctxbench`))
		if err != nil {
			return nil, "", err
		}
		flags = agentFlags(a.Name, path)
	}
	if block.Environment != "" {
		flags[1] = strings.Replace(flags[1], "=", "=env "+block.Environment+" ", 1)
	}
	return append(flags, "--route", route.Name), written.String(), nil
}

// tryTrigger gives an agent the lines for a trigger, and finds its first summary.
func tryTrigger(b *bench, a *agents.Agent) error {
	flags, _, err := paste(b, a, agents.Values{"at": strconv.Itoa(trigger)})
	if err != nil {
		return err
	}
	const step = trigger / stepsToTrigger
	session, err := b.writeTrace(evenSession(a.Driver.TunedModel, stepsToTrigger+4*stepsOff, step, 300))
	if err != nil {
		return err
	}
	var played struct {
		Explanations []struct{ Steps []replay.Step }
	}
	if err := b.decode(&played, append([]string{"explain", session}, flags...)...); err != nil {
		return err
	}
	steps := played.Explanations[0].Steps
	first := slices.IndexFunc(steps, func(s replay.Step) bool { return s.SummarizerCalls > 0 })
	if first < 1 {
		return fmt.Errorf("%s did not compact at %d", a.Name, trigger)
	}
	size := steps[first].Size
	printRow(a.Name, a.Driver.TunedModel, units.Count(trigger), units.Count(steps[first-1].Sent), units.Count(size))
	if max(size-trigger, trigger-size) > stepsOff*step {
		return fmt.Errorf("%s compacted at %d, and not at %d", a.Name, size, trigger)
	}
	return nil
}

// tryLines holds each line for a cap or a cache lifetime against its replay.
// What an agent does in a pause cannot be tried, since recorded time does not reach it. Nor can a cap on one kind of tool:
// the drivers play every result through a tool of their own.
// So Gemini CLI's cap on shell output was tried only against a stub server. There a cap of 10,000 cut an output
// of 30,000 characters to 10,274, and left a read whole. Over ACP it cut nothing.
func tryLines(b *bench, a *agents.Agent) error {
	lines := slices.DeleteFunc(slices.Concat(a.Settings.Upkeep, a.Settings.Extras), func(values agents.Values) bool {
		return cmp.Or(values["idle"], values["keep_warm"], values["cap_kind"]) != "" || values["cache_ttl"] == "5m" // which is the drivers' default
	})
	if len(lines) == 0 {
		return nil
	}
	before, err := costsWith(b, a, agents.Values{})
	if err != nil {
		return err
	}
	for _, values := range lines {
		costs, failed := costsWith(b, a, values)
		if failed != nil {
			return errors.Join(err, failed)
		}
		played, replayed := costs[replay.Agent]/before[replay.Agent]-1, costs[""]/before[""]-1
		printRow(a.Name, fmt.Sprint(values), words.SignedPercent(played), words.SignedPercent(replayed))
		if math.Abs(played-replayed) > mostSavingOff {
			err = errors.Join(err, fmt.Errorf("%s does not do with %v what is replayed", a.Name, values))
		}
	}
	return err
}

// costsWith plays long results and pauses of 10 minutes, and returns what they cost in each kind of row.
func costsWith(b *bench, a *agents.Agent, values agents.Values) (costs map[replay.Kind]float64, err error) {
	flags, replayed, err := paste(b, a, values)
	if err != nil {
		return costs, err
	}
	s := evenSession(a.Driver.TunedModel, 8, 8000, 7800)
	for i := range s.Calls {
		s.Calls[i].At = time.Duration(i) * 10 * time.Minute
	}
	s.Has.Cache = false
	session, err := b.writeTrace(s)
	if err != nil {
		return costs, err
	}
	var played replay.Result
	err = b.decode(&played, append([]string{"run", session, "--policy", replayed}, flags...)...)
	costs = map[replay.Kind]float64{}
	for _, r := range played.Results {
		costs[r.Kind] = r.CostUSD
	}
	return costs, err
}

// evenSession grows by the same tokens at each call, in runs of 30.
func evenSession(model string, calls, step, resultTokens int) *transcript.Session {
	const runCalls = 30
	s := fixtures.Turns(calls, step, resultTokens, step-resultTokens)
	for i := range s.Calls {
		s.Calls[i].Model = model
		if i%runCalls > 0 {
			s.Messages[2*i].Role = estimator.Tool
		}
	}
	return s
}
