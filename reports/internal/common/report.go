// Package common holds what the reports of several verbs say alike: metrics, names, notes on the input, and the appendix.
package common

import (
	"fmt"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// The bounds that keep a report readable, whatever the size of the run. result.json has everything.
const (
	MaxRoutes = 24
	MaxRows   = 320
	MaxListed = 30
)

// NewReport gives a document its title and a summary of the input, and marks the plots of synthetic input.
func NewReport(title string, sessions []replay.SessionInfo, d doc.Document) *doc.Report {
	// A plot is often passed on alone, so each says for itself that its input was made up.
	mark := ""
	if synthetic := lists.Count(sessions, IsSynthetic); synthetic == len(sessions) {
		mark = " (synthetic)"
	} else if synthetic > 0 {
		mark = " (partly synthetic)"
	}
	for _, b := range d {
		if b.Figure != nil {
			b.Figure.Title += mark
		}
	}
	return &doc.Report{Title: title, Summary: InputSummary(sessions), Document: d}
}

// Capital starts a text, which must begin with an ASCII letter, in upper case.
func Capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// LeftOut is a sentence that says how many of n things a list leaves out, or nothing if they are within its limit.
func LeftOut(n, limit int, thing string) []string {
	if n <= limit {
		return nil
	}
	return []string{fmt.Sprintf("This shows %s of %s. result.json has them all.", units.Count(limit), words.Plural(n, thing))}
}

// Numbered adds a route's number to the file names of its figures, unless it is the first.
func Numbered(route int, d doc.Document) doc.Document {
	for _, b := range d {
		if b.Figure != nil && route > 0 {
			b.Figure.Name += fmt.Sprintf("-route-%d", route+1)
		}
	}
	return d
}
