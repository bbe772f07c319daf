// Package common holds what the reports of several verbs say alike: metrics, names, plots, notes on the input, and the appendix.
package common

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
)

// The bounds that keep a report readable, whatever the size of the run. result.json has everything.
const (
	MaxRoutes = 24
	MaxRows   = 320
	MaxListed = 30
)

// NewReport gives a document its title, unless the user chose one, and a summary of the input.
func NewReport(title string, result any, p *replay.Provenance, d doc.Document) *doc.Report {
	// A plot is often passed on alone, so each says for itself that its input was made up.
	mark := ""
	if synthetic := lists.Count(p.Sessions, IsSynthetic); synthetic == len(p.Sessions) {
		mark = " (synthetic)"
	} else if synthetic > 0 {
		mark = " (partly synthetic)"
	}
	for _, b := range d {
		if b.Figure != nil {
			b.Figure.Title += mark
		}
	}
	return &doc.Report{Title: cmp.Or(p.Title, title), Summary: InputSummary(p.Sessions), Document: d, Result: result}
}

// Capital starts a text, which must begin with an ASCII letter, in upper case.
func Capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// LabelAt names a row at a setting, if it has one: "pi at keep=4000".
func LabelAt(name, setting string) string {
	if setting == "" {
		return name
	}
	return name + " at " + setting
}

// SettingOf writes the values of some keys: "bias=1.1,reserve=4000".
func SettingOf(swept map[string]string, keys []string) string {
	return strings.Join(lists.Map(keys, func(key string) string { return key + "=" + swept[key] }), ",")
}

// LongestFile has room for a file that is named by a time and a UUID.
const LongestFile = 80

// FileLabel is a file's name as a table shows it. The ending of a trace says nothing, and would wrap each row.
func FileLabel(file string) string {
	if id, _, isTrace := strings.Cut(file, ".trace.jsonl"); isTrace && id != "" {
		file = id
	}
	return words.Clip(file, LongestFile)
}

// SessionNames calls each session by its file, and adds its id where that is not enough.
func SessionNames(sessions []replay.SessionInfo) []string {
	uses := map[string]int{}
	for _, s := range sessions {
		uses[FileLabel(s.File)]++
	}
	return lists.Map(sessions, func(s replay.SessionInfo) string {
		name := FileLabel(s.File)
		if uses[name] > 1 {
			name += " (" + words.Clip(s.ID, LongestFile) + ")"
		}
		return name
	})
}

// RouteTitle names a route, with the range of its windows and reserves.
func RouteTitle(name string, routes ...*replay.RouteInfo) string {
	var windows, reserves []int
	for _, route := range routes {
		for _, m := range route.Models {
			windows = append(windows, m.Window)
			reserves = append(reserves, m.Reserve)
		}
	}
	if len(windows) == 0 {
		return "Route " + name
	}
	return fmt.Sprintf("Route %s: window %s, reserve %s", name, words.Span(windows), words.Span(reserves))
}

// EndWords says how a session ended.
func EndWords(end bench.End) string {
	if end == bench.FalseStop {
		return "stopped falsely"
	}
	return string(end)
}
