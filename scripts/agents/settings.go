package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
)

const (
	// stepsToTrigger is how many even calls the session takes to reach the promised trigger.
	stepsToTrigger = 100
	// stepsOff allows for an agent that goes by the usage of the call before, and for the text that agents add.
	stepsOff = 3
)

func trySettings(b *bench, chosen []*agents.Agent) (err error) {
	printHead("Agent", "Model", "Promised trigger", "Largest prompt before", "Compacted a prompt of")
	for _, a := range chosen {
		if a.Driver.TunedModel != "" {
			err = errors.Join(err, trySetting(b, a))
		}
	}
	return err
}

// trySetting gives an agent the lines of tune's cheaper answer, and finds its first summary.
func trySetting(b *bench, a *agents.Agent) error {
	var tuned struct {
		Routes []struct {
			Cheaper struct {
				Trigger  int
				Settings struct{ Text string }
			}
		}
	}
	if err := b.decode(&tuned, "tune", "--for", a.Name, "--route", a.Driver.TunedModel); err != nil {
		return err
	}
	advice := tuned.Routes[0].Cheaper
	if advice.Settings.Text == "" {
		return fmt.Errorf("%s: tune advises no change on %s, so there is nothing to try", a.Name, a.Driver.TunedModel)
	}
	// OpenCode's lines name the provider, which the driver calls ctxbench.
	settings, err := b.write(a.Name+".settings", strings.ReplaceAll(advice.Settings.Text, `"anthropic"`, `"ctxbench"`))
	if err != nil {
		return err
	}
	step := advice.Trigger / stepsToTrigger
	session, err := b.writeTrace(evenSession(a.Driver.TunedModel, step))
	if err != nil {
		return err
	}

	var played struct {
		Explanations []struct{ Steps []replay.Step }
	}
	if err := b.decode(&played, append([]string{"explain", session, "--route", a.Driver.TunedModel}, agentFlags(a.Name, settings)...)...); err != nil {
		return err
	}
	steps := played.Explanations[0].Steps
	first := slices.IndexFunc(steps, func(s replay.Step) bool { return s.SummarizerCalls > 0 })
	if first < 1 {
		return fmt.Errorf("%s did not compact at %d", a.Name, advice.Trigger)
	}
	size := steps[first].Size
	printRow(a.Name, a.Driver.TunedModel, units.Count(advice.Trigger), units.Count(steps[first-1].Sent), units.Count(size))
	if max(size-advice.Trigger, advice.Trigger-size) > stepsOff*step {
		return fmt.Errorf("%s compacted at %d, and not at %d", a.Name, size, advice.Trigger)
	}
	return nil
}

// evenSession grows by the same tokens at each call, in four runs. Its results are too short for any agent to cut.
func evenSession(model string, step int) *transcript.Session {
	const calls, runCalls, resultTokens = stepsToTrigger + 4*stepsOff, 30, 300
	s := fixtures.Turns(calls, step, resultTokens, step-resultTokens)
	for i := range s.Calls {
		s.Calls[i].Model = model
		if i%runCalls > 0 {
			s.Messages[2*i].Role = estimator.Tool
		}
	}
	return s
}
