//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// timeCommand times a command that must succeed.
func timeCommand(b *testing.B, args ...string) {
	for b.Loop() {
		if status := execute(b.Context(), args, strings.NewReader(""), io.Discard, os.Stderr); status != exitOK {
			b.Fatal("status", status)
		}
	}
}

// BenchmarkAudit times an audit of a policy at the usual window, and at ten times that.
func BenchmarkAudit(b *testing.B) {
	for _, window := range []string{"200k", "2M"} {
		b.Run(window, func(b *testing.B) { timeCommand(b, "audit", "--policy", "adaptive", "--window", window) })
	}
}

// BenchmarkFilter times our filter and a command, on one file of many synthetic sessions. Ten times as many should take
// ten times as long. The peer is the same run with no filter.
func BenchmarkFilter(b *testing.B) {
	for _, sessions := range []int{30, 300} {
		var store strings.Builder
		for i := range sessions {
			fmt.Fprintf(&store, `{"messages":[{"role":"user","content":"task %d"},`, i)
			for call := range 5 {
				result := strings.Repeat(fmt.Sprintf("line of file %d in task %d\n", call%3, i), 80)
				fmt.Fprintf(&store, `{"role":"assistant","tool_calls":[{"id":"c%d","function":{"name":"read","arguments":"{}"}}]},`, call)
				fmt.Fprintf(&store, `{"role":"tool","tool_call_id":"c%d","content":%q},`, call, result)
			}
			store.WriteString(`{"role":"assistant","content":"Done."}]}` + "\n")
		}
		path := filepath.Join(b.TempDir(), "store.jsonl")
		if err := os.WriteFile(path, []byte(store.String()), 0o600); err != nil {
			b.Fatal(err)
		}
		for _, flags := range [][]string{nil, {"--filter", "trim"}, {"--filter", "same=cat"}} {
			b.Run(fmt.Sprint(sessions, flags), func(b *testing.B) {
				timeCommand(b, append([]string{"run", path, "--route", "claude-sonnet-4-5", "--policy", "pi", "--format", "csv"}, flags...)...)
			})
		}
	}
}
