package regression

import (
	"fmt"
	"math"

	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
)

// This file words the findings for the report of check, the gate's errors and the log of a Go test alike.

// namesListed is how many names a sentence lists before it counts the rest.
const namesListed = 5

// String is a sentence, or for a cause that Blocks, a clause that can stand in an error.
func (c Cause) String() string {
	changed := func(what string) string { return fmt.Sprintf("The %s changed from %s to %s.", what, c.Old, c.New) }
	names, sessions := words.Some(c.Names, namesListed), words.Plural(len(c.Names), "session")
	switch c.Code {
	case PolicyChanged:
		return changed("policy")
	case RouteChanged:
		return changed("route")
	case ModelChanged:
		return changed("model of route " + c.Route)
	case CatalogChanged:
		return changed("model catalog")
	case ToolChanged:
		return changed("version of ctxbench")
	case SettingsChanged:
		if c.New != "" {
			return fmt.Sprintf("The settings of route %s changed, and its model is now %s.", c.Route, c.New)
		}
		return fmt.Sprintf("The settings of route %s changed.", c.Route)
	case PoliciesAdded:
		return "The baseline lacks " + names + ", so only limits apply to that."
	case SessionsAdded:
		return "The baseline lacks " + sessions + " of this run, so only limits apply to that part."
	case SessionsReread:
		return "The sizes or the model of " + sessions + " differ from the baseline's, which this version may read differently."
	case PredatesEffects:
		return "The baseline predates total_usd and lost_context, so cost_usd and context_misses stand in for them, " +
			"and a summary earns no credit. The simulator has changed since, which moves costs too: write it anew."
	case PredatesContents:
		return "The baseline predates the counts of what a compaction must keep, so those are not gated: write it anew."
	case SessionsMissing:
		return "sessions missing from this run: " + names
	case SessionsChanged:
		return "sessions changed since the baseline: " + names
	case PoliciesMissing:
		return "policies missing from this run: " + names
	default: // MetricUnknown
		return c.Old + " of " + names + " is no longer known"
	}
}

// Sentence is the cause as a report lists it.
func (c Cause) Sentence() string {
	if c.Blocks() {
		return "Not compared: " + c.String() + "."
	}
	return c.String()
}

// MarshalText writes the Sentence.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.Sentence()), nil }

// Summary is one line on the totals.
func (c Change) Summary() string {
	if c.Verdict == OverLimit {
		return fmt.Sprintf("%s on %s: %s is %s, and its limit is %s", c.Name, c.Route, c.Metric, figure(c.New), figure(c.Old))
	}
	return fmt.Sprintf("%s on %s: %s %s, %s -> %s", c.Name, c.Route, c.Metric, c.Verdict, figure(c.Old), figure(c.New))
}

// Sentence is the finding with its session.
func (f Finding) Sentence() string {
	others := ""
	if f.Sessions > 1 {
		others = " (and in " + words.Plural(f.Sessions-1, "more session") + ")"
	}
	lead := "In"
	if f.Code.IsCause() {
		lead = "Likely cause: in"
	}
	return fmt.Sprintf("%s session %s, %s%s.", lead, f.Session, f.Text, others)
}

// String is Summary with the first few sessions that got worse, and a line for each finding.
func (c Change) String() string {
	why := ""
	for _, f := range c.Findings {
		why += "\n" + f.Sentence()
	}
	if len(c.Worse) == 0 {
		return c.Summary() + why
	}
	names := make([]string, len(c.Worse))
	for i, s := range c.Worse {
		names[i] = fmt.Sprintf("%s %s -> %s", s.Title(), figure(s.Old), figure(s.New))
	}
	return c.Summary() + "; worse: " + words.Some(names, namesListed) + why
}

// figure has two decimal places, or four for a value that two would hide.
func figure(value float64) string {
	scale := 1e2
	if value < 1 {
		scale = 1e4
	}
	return units.Number(math.Round(value*scale) / scale)
}
