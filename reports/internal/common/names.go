package common

import (
	"fmt"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

func LabelAt(name, setting string) string {
	if setting == "" {
		return name
	}
	return name + " at " + setting
}

func SettingOf(swept map[string]string, keys []string) string {
	return strings.Join(lists.Map(keys, func(key string) string { return key + "=" + swept[key] }), ",")
}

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

func EndWords(end bench.End) string {
	if end == bench.FalseStop {
		return "stopped falsely"
	}
	return string(end)
}
