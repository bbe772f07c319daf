package tune

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
)

// Agents lists the names that Options.For takes.
func Agents() (names []string) {
	for _, a := range agents.All() {
		if a.Settings != nil {
			names = append(names, a.Name)
		}
	}
	return names
}

func findAgent(name string) (*agents.Agent, error) {
	for _, a := range agents.All() {
		if a.Settings != nil && strings.EqualFold(a.Name, strings.TrimSpace(name)) {
			return a, nil
		}
	}
	return nil, fmt.Errorf("unknown agent %q: choose from %s", name, strings.Join(Agents(), ", "))
}

// logs are some sessions, by their places in the input.
type logs struct {
	// name is that of their model, or of the agent that wrote them. It is empty for a format that any agent may write.
	name     string
	sessions []int
	calls    int
}

// byWriter divides the input by the agent that wrote it, the one with most calls first.
func byWriter(prepared *bench.Prepared) []*logs {
	return divide(prepared, func(input *bench.Input) string {
		if a, _ := agents.Of(input.Recording.Format, input.Recording.AgentVersion); a != nil {
			return a.Name
		}
		return ""
	})
}

// divide splits the input by a name of each session, the part with most calls first.
func divide(prepared *bench.Prepared, nameOf func(*bench.Input) string) []*logs {
	byName := map[string]*logs{}
	for i, input := range prepared.Inputs {
		name := nameOf(input)
		l := cmp.Or(byName[name], &logs{name: name})
		l.sessions, l.calls, byName[name] = append(l.sessions, i), l.calls+input.Info.Calls, l
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *logs) int { return cmp.Or(b.calls-a.calls, cmp.Compare(a.name, b.name)) })
}

// tunable keeps the logs of Agents, and reports whether they have over half of the calls.
func tunable(all []*logs) (some []*logs, most bool) {
	some = lists.Filter(all, func(l *logs) bool { return slices.Contains(Agents(), l.name) })
	calls := func(l *logs) int { return l.calls }
	return some, 2*lists.Sum(some, calls) > lists.Sum(all, calls)
}

func namesOf(all []*logs) []string { return lists.Map(all, func(l *logs) string { return l.name }) }

// logsOf picks the sessions on which to advise an agent: its own, or else those of its other major version, or else those
// that name no writer. With none of these, it borrows other agents' sessions if it may, and reports that it did.
func logsOf(a *agents.Agent, prepared *bench.Prepared, mayBorrow bool) (sessions []int, borrowed bool, err error) {
	all := byWriter(prepared)
	if own := slices.Index(namesOf(all), a.Name); own >= 0 {
		return all[own].sessions, false, nil
	}
	for _, format := range []string{a.Format, ""} {
		for _, l := range all {
			if first := prepared.Inputs[l.sessions[0]].Info.Format; first == format || l.name == format {
				return l.sessions, first == "synthetic", nil
			}
		}
	}
	if !mayBorrow {
		return nil, false, fmt.Errorf("%s wrote none of these logs, which are from %s: to replay them as if it had, add --route recorded",
			a.Name, words.Join(namesOf(all)))
	}
	return divide(prepared, func(*bench.Input) string { return "" })[0].sessions, true, nil
}

// largeTriggers are the round sizes that are tried on a large window. Most sessions end among the first of them.
var largeTriggers = []int{175_000, 200_000, 250_000, 300_000, 400_000, 600_000}

// triggers lists the values of the agent's trigger to try, the highest first. They start at the least that cost can justify.
func (a *advisor) triggers() []string {
	key, found := a.agent.Settings.Trigger, map[int]string{}
	for _, m := range a.models {
		least := judge.LeastTrigger(m.Window)
		sizes := append([]int{least}, largeTriggers...)
		if m.Window <= usualWindow {
			sizes = []int{least, m.Window * 675 / 1000, m.Window * 75 / 100}
		}
		for _, size := range sizes {
			if !a.agent.Settings.Allows(size, m.Window) || size > m.peak && size != least {
				continue
			}
			if found[size] = strconv.Itoa(size); key == "ratio" {
				found[size] = ratioOf(size, m.Window)
			}
		}
	}
	highestFirst := slices.SortedFunc(maps.Keys(found), func(x, y int) int { return y - x })
	return lists.Map(highestFirst, func(size int) string { return found[size] })
}

// ratioOf is a size as a share of a window, rounded up to a thousandth.
func ratioOf(size, window int) string {
	return units.Number(math.Ceil(1000*float64(size)/float64(window)) / 1000)
}

// grid is every trigger with every tail, either of which may stay as it is.
func (a *advisor) grid() []settings {
	axes := []Axis{{a.agent.Settings.Trigger, a.triggers()}}
	if a.agent.Settings.Tail {
		axes = append(axes, tails(a.window, 50, 200, 400))
	}
	return combinations(axes...)
}
