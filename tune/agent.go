package tune

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/replay"
)

// agent is a shipped agent: what its users can set, and how they write that.
type agent struct {
	// name is also that of its preset, and of the format of its logs.
	name, file string
	// trigger is the key of a spec that moves with the window as the agent's own setting does: at, buffer or ratio.
	trigger string
	// fixed is what else changes in the spec once the trigger is set.
	fixed settings
	// bounds are the lowest and the highest trigger that the agent takes at a window.
	bounds func(window int) (low, high int)
	// tail is set when users can choose how much a compaction keeps.
	tail           bool
	upkeep, extras []settings
	// write gives the lines to paste, and any notes.
	write func(choice) (text string, notes []string)
}

// choice is a setting in the terms that agents' files use.
type choice struct {
	// model is "" on a route of several models, or of one whose name is private.
	model             string
	window, maxOutput int
	// trigger is 0 where the agent's own is one that its users cannot write.
	trigger int
	// searched has the values that the search set, by key. The agent's defaults hold for the rest.
	searched settings
}

// ratio is the trigger as a share of the window: the one that was searched, or else the nearest thousandth.
func (c choice) ratio() string {
	return cmp.Or(c.searched["ratio"], units.Number(math.Round(1000*float64(c.trigger)/float64(c.window))/1000))
}

// count is a searched number, or 0.
func (c choice) count(key string) int {
	n, _ := strconv.Atoi(c.searched[key])
	return n
}

// Agents lists the names that Options.For takes.
func Agents() []string {
	names := make([]string, len(agents))
	for i, a := range agents {
		names[i] = a.name
	}
	return names
}

func findAgent(name string) (*agent, error) {
	i := slices.Index(Agents(), strings.ToLower(strings.TrimSpace(name)))
	if i < 0 {
		return nil, fmt.Errorf("unknown agent %q: choose from %s", name, strings.Join(Agents(), ", "))
	}
	return agents[i], nil
}

// author is the agent that wrote over half of the calls, or "".
func author(sessions []replay.SessionInfo) string {
	calls, total := map[string]int{}, 0
	for i := range sessions {
		calls[sessions[i].Format] += sessions[i].Calls
		total += sessions[i].Calls
	}
	for _, a := range agents {
		if 2*calls[a.name] > total {
			return a.name
		}
	}
	return ""
}

// space is what the agent's users can set at a window. usual is where it compacts if they set nothing.
func (a *agent) space(untuned spec.Spec, window, usual int) *space {
	s := &space{base: untuned, upkeep: a.upkeep, extras: a.extras}
	if axis := a.triggers(window, usual); len(axis.Values) > 0 {
		s.axes = append(s.axes, axis)
		for _, key := range slices.Sorted(maps.Keys(a.fixed)) {
			s.base = s.base.With(key, a.fixed[key])
		}
	}
	if a.tail {
		s.axes = append(s.axes, tails(window))
	}
	return s
}

// triggers is the axis of the agent's trigger: each twentieth of the window, the least that cost alone
// can justify, and the usual one. On a large window it adds steps of 25,000 where most sessions end.
func (a *agent) triggers(window, usual int) Axis {
	const parts, step, commonSizes = 20, 25_000, 400_000
	sizes := []int{judge.LeastTrigger(window), usual}
	for part := 2; part < parts; part++ {
		sizes = append(sizes, window*part/parts)
	}
	for size := 4 * step; size < commonSizes && window/parts > step; size += step {
		sizes = append(sizes, size)
	}
	low, high := a.bounds(window)
	sizes = slices.DeleteFunc(sizes, func(size int) bool { return size < low || size > high })
	slices.Sort(sizes)
	if a.trigger == "buffer" {
		slices.Reverse(sizes)
	}

	axis := Axis{Key: a.trigger}
	for _, size := range sizes {
		switch a.trigger {
		case "at":
			axis.Values = append(axis.Values, strconv.Itoa(size))
		case "buffer":
			axis.Values = append(axis.Values, strconv.Itoa(window-size))
		default:
			axis.Values = append(axis.Values, ratioOf(size, window))
		}
	}
	axis.Values = slices.Compact(axis.Values)
	return axis
}

// ratioOf is a size as a share of a window, rounded up to a thousandth.
func ratioOf(size, window int) string {
	return units.Number(math.Ceil(1000*float64(size)/float64(window)) / 1000)
}

// settings says what to paste for the agent to behave as a point does. It states the
// trigger even where that is the agent's own, so that the lines hold whatever the file had.
func (a *agent) settings(p *Point, c choice) *Settings {
	c.searched = p.Swept
	if low, high := a.bounds(c.window); p.Trigger >= low && p.Trigger <= high {
		c.trigger = p.Trigger
	}
	text, notes := a.write(c)
	return &Settings{File: a.file, Text: text, Notes: notes}
}
