package common

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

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

// ValuesOf lists the values of some keys.
func ValuesOf(swept map[string]string, keys []string) []string {
	return lists.Map(keys, func(key string) string { return swept[key] })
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

// RouteBackground explains routes and reserves to a reader who has never used ctxbench.
const RouteBackground = "A route is the model and its limits, and the one called recorded gives each call the model that it really had. " +
	"The reserve is the part of the window that is kept free for the reply."

// AboutPolicy says in a line what a policy or a reference does.
func AboutPolicy(name string) string {
	switch name {
	case replay.AsRecorded:
		return "No policy, but what really happened: the recorded requests, re-reads among them, at the catalog's prices"
	case replay.Clairvoyant:
		return "No real policy: it knows which messages will be needed and when the pauses come, and shows how much room is left to improve"
	}
	preset, _ := policies.Lookup(name)
	if preset.Source != "" {
		return "Modelled on " + preset.Source + ". " + preset.About
	}
	return cmp.Or(preset.About, "A policy that the author of this report supplied")
}
