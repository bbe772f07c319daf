package tune

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// agent is a shipped agent whose settings are searched.
type agent struct{ *agents.Agent }

// Agents lists the names that Options.For takes.
func Agents() (names []string) {
	for _, a := range agents.All() {
		if a.Settings != nil {
			names = append(names, a.Name)
		}
	}
	return names
}

func findAgent(name string) (*agent, error) {
	for _, a := range agents.All() {
		if a.Settings != nil && strings.EqualFold(a.Name, strings.TrimSpace(name)) {
			return &agent{a}, nil
		}
	}
	return nil, fmt.Errorf("unknown agent %q: choose from %s", name, strings.Join(Agents(), ", "))
}

// author is the one of Agents that wrote over half of the calls, or "".
func author(sessions []*session.Session) string {
	calls, total := map[string]int{}, 0
	for _, s := range sessions {
		if a, _ := agents.Of(s.Format, s.AgentVersion); a != nil {
			calls[a.Name] += len(s.Calls)
		}
		total += len(s.Calls)
	}
	for _, name := range Agents() {
		if 2*calls[name] > total {
			return name
		}
	}
	return ""
}

// space is what the agent's users can set at a window. usual is where it compacts if they set nothing.
func (a *agent) space(untuned spec.Spec, window, usual int) *space {
	s := &space{base: untuned, upkeep: a.Settings.Upkeep, extras: a.Settings.Extras}
	if axis := a.triggers(window, usual); len(axis.Values) > 0 {
		s.axes = append(s.axes, axis)
		for _, key := range slices.Sorted(maps.Keys(a.Settings.Fixed)) {
			s.base = s.base.With(key, a.Settings.Fixed[key])
		}
	}
	if a.Settings.Tail {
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
	sizes = slices.DeleteFunc(sizes, func(size int) bool { return !a.Settings.Allows(size, window) })
	slices.Sort(sizes)
	if a.Settings.Trigger == "buffer" {
		slices.Reverse(sizes)
	}

	axis := Axis{Key: a.Settings.Trigger}
	for _, size := range sizes {
		switch a.Settings.Trigger {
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
