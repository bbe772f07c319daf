package api

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/content"
)

// bothForms is some JSON as a log's reader holds it, and as an adapter does.
func bothForms(text string) []any { return []any{content.Decoded(text), Raw(text)} }

func TestEveryAPISpellsTheSameBlocks(t *testing.T) {
	for _, tc := range []struct {
		kind    Kind
		payload string
		blocks  []string
	}{
		{Text, "x", []string{
			`{"type":"text","text":"x"}`, `{"type":"refusal","refusal":"x"}`, `{"text":"x"}`, `{"text":"x","thoughtSignature":"s"}`,
			`{"type":"document","source":{"type":"text","data":"x"}}`,
		}},
		{Text, `{"rows":2}`, []string{`{"rows":2}`, `{"rows":2,"thoughtSignature":"s"}`}},
		{Text, "", []string{`{"thoughtSignature":"s"}`}},
		{Reasoning, "x", []string{`{"type":"thinking","thinking":"x"}`, `{"thought":true,"text":"x"}`}},
		{Reasoning, "", []string{`{"type":"redacted_thinking","data":"s"}`}},
		{Image, "x", []string{
			`{"type":"image","source":{"data":"x"}}`, `{"type":"image_url","image_url":{"url":"x"}}`, `{"type":"image","data":"x"}`,
			`{"type":"input_image","image_url":"x"}`, `{"inlineData":{"data":"x"}}`, `{"inline_data":{"data":"x"}}`,
		}},
		{File, "x", []string{`{"type":"document","source":{"type":"base64","data":"x"}}`, `{"type":"file","file":{"file_data":"x"}}`}},
		{ToolCall, "x", []string{
			`{"type":"tool_use","input":"x"}`, `{"type":"toolCall","arguments":"x"}`, `{"functionCall":{"args":"x"}}`,
		}},
		{ToolResult, "x", []string{`{"type":"tool_result","content":"x"}`, `{"functionResponse":{"response":{"output":"x"}}}`}},
		{ServerCall, "x", []string{`{"type":"server_tool_use","input":"x"}`, `{"type":"mcp_tool_use","input":"x"}`}},
		{ServerResult, "x", []string{`{"type":"web_search_tool_result","content":"x"}`}},
		{Summary, "x", []string{`{"type":"compaction","encrypted_content":"x"}`}},
		{Other, "", []string{`{"type":"hologram"}`}},
	} {
		for _, text := range tc.blocks {
			for _, value := range bothForms(text) {
				b := BlockOf(value)
				got := b.Payload() + content.FirstText(b.Input) + content.FirstText(b.Content)
				if b.Kind() != tc.kind || got != tc.payload {
					t.Errorf("%s as %T: kind %d with %q, want kind %d with %q", text, value, b.Kind(), got, tc.kind, tc.payload)
				}
			}
		}
	}
}

func TestAMarkerIsReadAndIsNoPartOfThePrompt(t *testing.T) {
	for marker, want := range map[string]Marker{
		`"cache_control":null`:                            {},
		`"cache_control":{"type":"ephemeral"}`:            {Set: true},
		`"cache_control":{"type":"ephemeral","ttl":"1h"}`: {Set: true, Long: true},
		`"prompt_cache_breakpoint":{}`:                    {Set: true, Breakpoint: true},
	} {
		for _, value := range bothForms(`{"type":"hologram",` + marker + `}`) {
			if text := Unmarked(value); text != `{"type":"hologram"}` || BlockOf(value).Marker != want {
				t.Errorf("%s as %T: %s with marker %+v, want %+v", marker, value, text, BlockOf(value).Marker, want)
			}
		}
	}
}

// outline writes each message as its place, its role, the id that it answers and its number of blocks.
func outline(messages []Message) string {
	var lines []string
	for _, m := range messages {
		lines = append(lines, fmt.Sprintf("%d %s(%s) %d", m.Index, m.Role, m.Answers, len(m.Blocks)))
	}
	return strings.Join(lines, ", ")
}

func TestEachResultAndEachReplyIsOneMessage(t *testing.T) {
	for input, want := range map[string]string{
		`[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x"},{"type":"tool_result","tool_use_id":"b"},
			{"type":"text","text":"x"},{"type":"text","text":"y"}]}]`: "0 tool(a) 1, 0 tool(b) 0, 0 user() 2",
		`[{"role":"user","content":"x"},{"type":"reasoning"},{"type":"web_search_call"},{"role":"assistant","content":"x"},
			{"type":"function_call","call_id":"a"},{"type":"function_call_output","call_id":"a","output":"x"},
			{"type":"configuration_update"},{"type":"additional_tools","tools":[]},{"role":"assistant","content":"x"}]`: "" +
			"0 user() 1, 1 assistant() 4, 5 tool(a) 1, 7 system() 1, 8 assistant() 1",
	} {
		for _, value := range bothForms(input) {
			var items []Item
			elements, _ := list(value)
			for _, element := range elements {
				items = append(items, ItemOf(element))
			}
			if got := outline(ReadInput(items)); got != want {
				t.Errorf("as %T: got %s, want %s", value, got, want)
			}
		}
	}
}
