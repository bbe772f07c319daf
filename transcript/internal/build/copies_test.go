package build_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

func TestAbandonedBranchIsASession(t *testing.T) {
	p := logtest.NewPiScript("s").Turns(1, 2)
	fork := p.Tip
	p.Turns(3, 4)
	before := logtest.OnlySession(t, p).ID
	p.Tip = fork
	p.User(logtest.Prose(500)).Reply(5500, 10)

	in := logtest.InputOf(t, "log.jsonl", p.String())
	logtest.WantSame(t, "prompts", logtest.PromptsOf(in), [][]int{{2000, 4000, 5500}, {6000, 8000}})
	logtest.WantSame(t, "the branch's history", logtest.RolesOf(in.Sessions[1]), "uauauaua")
	if in.Sessions[0].ID != before || in.Sessions[1].ID == before {
		t.Errorf("ids %s and %s, want the first alone to stay %s", in.Sessions[0].ID, in.Sessions[1].ID, before)
	}
}

func TestCopiedCallsCountOnce(t *testing.T) {
	parent := logtest.NewPiScript("parent").Turns(1, 2)
	early, fork := parent.String(), parent.Fork("fork").User(logtest.Prose(500)).Reply(5500, 10).String()
	whole := parent.Turns(3, 3).String()
	twin := logtest.NewPiScript("twin").Turns(1, 2).String()
	for _, tc := range []struct {
		name    string
		files   []string
		prompts [][]int
		skips   []string
	}{
		{"the same log twice", []string{"a", whole, "b", whole}, [][]int{{2000, 4000, 6000}}, []string{"b:0 duplicate"}},
		{"an older copy", []string{"a", early, "b", whole}, [][]int{{2000, 4000, 6000}}, []string{"a:0 duplicate"}},
		{"a fork before its parent", []string{"a", fork, "b", whole}, [][]int{{5500}, {2000, 4000, 6000}}, nil},
		{"a fork alone", []string{"a", fork}, [][]int{{2000, 4000, 5500}}, nil},
		{"a fork with nothing new", []string{"a", parent.Fork("idle").String(), "b", whole}, [][]int{{2000, 4000, 6000}},
			[]string{"a:0 duplicate"}},
		{"logs that only look alike", []string{"a", early, "b", twin}, [][]int{{2000, 4000}, {2000, 4000}}, nil},
		{"logs run together", []string{"a", early + twin}, [][]int{{2000, 4000}, {2000, 4000}}, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			in := logtest.InputOf(t, tc.files...)
			logtest.WantSame(t, "prompts", logtest.PromptsOf(in), tc.prompts)
			logtest.WantSame(t, "skips", logtest.SkipsOf(in), tc.skips)
		})
	}
}

func TestForkStartsFromItsParentsCompaction(t *testing.T) {
	// After the compaction, the prompt is the prefix, 2,500 of summary and tail, and a message.
	parent := logtest.NewPiScript("parent").Turns(1, 10).Compaction().User(logtest.Prose(1000)).Reply(4500, 1000)
	fork := parent.Fork("fork").User(logtest.Prose(1000)).Reply(6500, 1000)
	in := logtest.InputOf(t, "a", parent.String(), "b", fork.String())
	s := in.Sessions[1]
	logtest.WantSame(t, "prefix", s.Prefix.Size, 1000)
	logtest.WantSame(t, "sizes", logtest.MessageSizes(s), []int{500, 2000, 1000, 1000, 1000, 1000})
	logtest.WantSame(t, "compactions", logtest.SumTotals(in.Sessions).Compactions, 1)
}

func TestSessionIDs(t *testing.T) {
	list := func(question string, turns int) string {
		var messages []logtest.Fields
		for range turns {
			messages = append(messages, logtest.Fields{"role": "user", "content": question}, logtest.Fields{"role": "assistant", "content": "yes"})
		}
		return logtest.JSONLine(messages)
	}
	id := func(name, content string) string { return logtest.InputOf(t, name, content).Sessions[0].ID }
	logtest.WantSame(t, "a log that grew and moved", id("a", logtest.NewPiScript("s").Turns(1, 1).String()), id("b/c", logtest.NewPiScript("s").Turns(1, 9).String()))
	logtest.WantSame(t, "a list that grew", id("a", list("cats", 1)), id("b", list("cats", 5)))
	logtest.WantSame(t, "lists that differ only in text", id("a", list("cats", 1)), id("a", list("dogs", 1)))

	in := logtest.InputOf(t, "a", list("cats", 2), "b", list("dogs", 2), "c", list("cats", 1), "d", list("owls", 2))
	logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{"c:0 duplicate"})
	var ids []string
	for _, s := range in.Sessions {
		ids = append(ids, s.ID)
	}
	slices.Sort(ids)
	logtest.WantSame(t, fmt.Sprint("distinct among ", ids), len(slices.Compact(ids)), 3)
}

// This is the example in the comment of countOnce.
func TestEachCallOfAFolderCountsOnce(t *testing.T) {
	monday := logtest.NewPiScript("1").Turns(1, 2)
	backup, fork := monday.String(), monday.Fork("2").Turns(3, 3)
	monday.Turns(3, 3)
	other := logtest.NewPiScript("1").User("another task").Reply(700, 10).User("more").Reply(800, 10)
	in := logtest.InputOf(t, "backup", backup, "fork", fork.String(), "monday", monday.String(), "other", other.String())
	logtest.WantSame(t, "prompts", logtest.PromptsOf(in), [][]int{{6000}, {2000, 4000, 6000}, {700, 800}})
	logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{"backup:0 duplicate"})
	if in.Sessions[1].ID == in.Sessions[2].ID {
		t.Error("two sessions have one id")
	}
}

func TestTracesOfOverlappingExports(t *testing.T) {
	// trace is that of usage rows ten seconds apart.
	trace := func(name string, prompts ...int) string {
		rows := []string{"session,time,prompt_tokens,output_tokens"}
		for i, prompt := range prompts {
			rows = append(rows, fmt.Sprintf("%s,2026-01-01 10:00:%02d,%d,100", name, 10*i, prompt))
		}
		return logtest.TraceOf(t, logtest.SessionIn(t, rows...))
	}
	for name, c := range map[string]struct {
		earlier, later []int
		calls          int
	}{
		"three calls are in both":     {[]int{3000, 4000, 5000, 6000, 7000}, []int{5000, 6000, 7000, 8000}, 6},
		"all of the later is in both": {[]int{3000, 4000, 5000, 6000, 7000}, []int{4000, 5000, 6000}, 5},
		"two agree by chance":         {[]int{3000, 4000, 5000, 6000}, []int{5000, 6000, 7000}, 7},
		"two jobs poll alike":         {[]int{3000, 3000, 3000, 3000, 3000}, []int{3000, 3000, 3000, 4000}, 9},
	} {
		in := logtest.InputOf(t, "a", trace("a", c.earlier...), "b", trace("b", c.later...))
		logtest.WantSame(t, name, logtest.SumTotals(in.Sessions).Calls, c.calls)
	}
}
