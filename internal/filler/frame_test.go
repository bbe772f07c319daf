package filler

import (
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
)

func TestAFrameHasTheFormThatIsAskedFor(t *testing.T) {
	schema := func(kind string) string {
		return content.Compact(Sample(content.Object{"required": []any{"a"}, "properties": map[string]any{"a": map[string]any{"type": kind}}}))
	}
	for want, frame := range map[string]Frame{
		"a\nb":                                  TemplateFrame("Summarize.", nil),
		"<summary>\n## Goal\na\nb\n</summary>":  TemplateFrame("Use:\n## Goal\n#1 is no heading\n## Goal", []string{"in <summary> tags"}),
		"<observations>\na\nb\n</observations>": TemplateFrame("Extract.", []string{"Write <observations>, with no <summary>."}),
		`{"a":"a\nb"}`:                          FrameJSON(schema("string")),
		`{"a":1}`:                               FrameJSON(schema("integer")),
	} {
		if got := frame.Around("a\nb"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTagsAreSortedByWhoSaysThem(t *testing.T) {
	reply, summary := Tag{Session: 7, Reply: 1}, Tag{Session: 7, Reply: 2}
	var tags Tags
	tags.Scan(reply.Text(ReplyMark), estimator.Tool)
	if tags.HoldsReplies() {
		t.Error("a tool's result counts as history")
	}
	tags.Scan("sim_12 "+reply.Text(ReplyMark)+summary.Text(SummaryMark), estimator.User)
	if len(tags.Own) > 0 || !slices.Equal(tags.Quoted, []Tag{reply}) || !slices.Equal(tags.Summaries, []Tag{summary}) {
		t.Errorf("%+v", tags)
	}
}
