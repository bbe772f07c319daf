// Package agents holds what ctxbench knows of each shipped agent: the format of its logs, the preset that
// models it, how its older releases behaved, what its users can set, and how to run the real program.
//
// Each agent is one record, in a file of its own. A record names its reader and its preset and imports
// neither, so that any package may use this one. The tests check that everything a record names exists.
//
// A new agent takes four files: its reader under transcript/internal/formats, that reader's line in
// transcript/formats.go, its preset in policies/presets.go, and its record here. To test it against the real
// program, also give it a driver in examples/agents and an entry in examples/agents/install.
package agents

import (
	"slices"
	"strconv"
	"strings"
)

// Agent is the record of one agent. A major version with settings of its own has a record of its own.
type Agent struct {
	// Name is what `tune --for` takes, and the name of the driver's folder in examples/agents.
	Name string
	// Format is the name of the reader of its logs. It is empty if the agent has no log of its own.
	Format string
	// Since is its first version, where an earlier record has the same Format.
	Since string
	// Preset names the policy that models today's release, if there is one.
	Preset string
	// Older lists the releases that behaved otherwise than today's, oldest first.
	Older []Release
	// CountsMessages is set if the number of messages makes it compact, and not their size.
	CountsMessages bool
	// Settings is nil if tune cannot advise its users.
	Settings *Settings
	// Driver is nil if examples/agents cannot run it.
	Driver *Driver
}

// Release is how an agent behaved up to and including a version, as the spec of a policy.
type Release struct{ UpTo, Spec string }

// Driver says how to hold ctxbench against the real agent, at the version that examples/agents/install pins.
type Driver struct {
	// Model is the route of the comparisons.
	Model string
	// Windows are those on which scripts/agents compares it with its preset. They put its trigger between
	// 80,000 and 130,000 tokens, which sessions of a hundred calls pass more than once.
	Windows string
	// Spec is the preset, less what cannot happen under the driver.
	Spec string
	// TunedModel has a window that is large enough for tune to advise a change.
	TunedModel string
	// Command is the agent's program, and LogFolder is where it writes logs, under the home folder that the driver gives it.
	Command, LogFolder string
	// LogWindow is the window on which the command's tests make it compact, before they read its log.
	LogWindow string
}

var all []*Agent

func register(a Agent) {
	all = append(all, &a)
	slices.SortFunc(all, func(a, b *Agent) int { return strings.Compare(a.Name, b.Name) })
}

// All lists the agents by name.
func All() []*Agent { return slices.Clone(all) }

// Of answers which agent wrote a log, and which preset models it. The agent is nil for a format that any agent may write.
//
// specs has the policy of each release that may have written the log, oldest first. That is one release if the log
// states its version. If it does not, that is every release with its format, and the agent is the earliest of them.
func Of(format, version string) (agent *Agent, specs []string) {
	writers := slices.DeleteFunc(All(), func(a *Agent) bool { return format == "" || a.Format != format })
	slices.SortFunc(writers, func(a, b *Agent) int { return compareVersions(a.Since, b.Since) })
	for _, a := range writers {
		if compareVersions(a.Since, version) <= 0 {
			agent = a
		}
	}
	if agent == nil || agent.Preset == "" {
		return agent, nil
	}
	if version != "" {
		return agent, []string{agent.specAt(version)}
	}
	for _, a := range writers {
		for _, r := range a.Older {
			specs = append(specs, r.Spec)
		}
		specs = append(specs, a.Preset)
	}
	return agent, specs
}

func (a *Agent) specAt(version string) string {
	for _, r := range a.Older {
		if compareVersions(version, r.UpTo) <= 0 {
			return r.Spec
		}
	}
	return a.Preset
}

func compareVersions(a, b string) int { return slices.Compare(versionNumbers(a), versionNumbers(b)) }

func versionNumbers(version string) (numbers []int) {
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part) // the readers keep only digits
		numbers = append(numbers, n)
	}
	return numbers
}
