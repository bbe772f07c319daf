package common

import (
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/replay"
)

func TestSessionsAreNamedByTheirFilesLessTheEndingOfATrace(t *testing.T) {
	got := SessionNames([]replay.SessionInfo{
		{ID: "1", File: "a.trace.jsonl.gz"}, {ID: "2", File: "b.jsonl"}, {ID: "3", File: "c.trace.jsonl"}, {ID: "4", File: "c.trace.jsonl.gz"},
	})
	if want := []string{"a", "b.jsonl", "c (3)", "c (4)"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
