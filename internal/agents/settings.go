package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/units"
)

// Values are the settings of a policy, by key, as in a spec.
type Values = map[string]string

// Settings is what an agent's users can set, in the keys of its preset, and how they write that in its own file.
type Settings struct {
	File string
	// Trigger is the key that moves with the window as the agent's own setting does: at, buffer or ratio.
	Trigger string
	// Fixed is what else changes in the spec once the trigger is set.
	Fixed Values
	// Tail is set when users can choose how much a compaction keeps.
	Tail bool
	// Upkeep lists the ways to keep the cache, and Extras the other changes that are worth a try.
	// The caps on tool results among them are a half and a quarter of the agent's own.
	Upkeep, Extras []Values

	// bounds is nil if the agent takes any trigger within the window.
	bounds func(window int) (low, high int)
	write  func(Choice) (text string, notes []string)
}

// Choice is a tuned setting, in the terms that agents' files use.
type Choice struct {
	// Model is empty on a route of several models, or of one whose name is private.
	Model             string
	Window, MaxOutput int
	// Trigger is the size of prompt at which to compact.
	Trigger int
	// Searched has the values that the search set. The agent's defaults hold for the rest.
	Searched Values
}

// Allows reports whether users can make the agent compact at a size, on a window.
func (s *Settings) Allows(trigger, window int) bool {
	low, high := 0, window
	if s.bounds != nil {
		low, high = s.bounds(window)
	}
	return low <= trigger && trigger <= high
}

// Write gives the lines to paste into File, and notes on them. The lines state the trigger even where it is the
// agent's default, so that they hold whatever the file had. They leave out a default that users cannot write.
func (s *Settings) Write(c Choice) (text string, notes []string) {
	if !s.Allows(c.Trigger, c.Window) {
		c.Trigger = 0
	}
	return s.write(c)
}

// ratio is the trigger as a share of the window: the one that was searched, or else the nearest thousandth.
func (c Choice) ratio() string {
	return cmp.Or(c.Searched["ratio"], units.Number(math.Round(1000*float64(c.Trigger)/float64(c.Window))/1000))
}

// count is a searched number, or 0.
func (c Choice) count(key string) int {
	n, _ := strconv.Atoi(c.Searched[key])
	return n
}

// windowNote is the note on a trigger that is written relative to the window.
func (c Choice) windowNote() string {
	return fmt.Sprintf("These lines apply to every model, and are worked out for a window of %s.", units.Count(c.Window))
}

// object is a JSON object that is built by the paths of its members.
type object map[string]any

func (o object) set(value any, path ...string) {
	for _, key := range path[:len(path)-1] {
		if o[key] == nil {
			o[key] = object{}
		}
		o, _ = o[key].(object)
	}
	o[path[len(path)-1]] = value
}

// setCount sets a member unless the count is 0, which stands for the agent's default.
func (o object) setCount(count int, path ...string) {
	if count > 0 {
		o.set(count, path...)
	}
}

func (o object) String() string {
	text, _ := json.MarshalIndent(o, "", "  ") // plain data
	return string(text) + "\n"
}
