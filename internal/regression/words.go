package regression

import (
	"fmt"
	"math"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
)

// This file words the findings for the report of check and the log of a Go test alike.

// NamesListed is how many names a sentence lists before it counts the rest.
const NamesListed = 5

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
	names := lists.Map(c.Worse, func(s SessionChange) string { return s.Title() + " " + figure(s.Old) + " -> " + figure(s.New) })
	return c.Summary() + "; worse: " + words.Some(names, NamesListed) + why
}

// figure has two decimal places, or four for a value that two would hide.
func figure(value float64) string {
	scale := 1e2
	if value < 1 {
		scale = 1e4
	}
	return units.Number(math.Round(value*scale) / scale)
}
