package adapters

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// rereading plays an agent that reads three files in turn, 40 times, and returns each prompt that was sent.
func rereading(t *testing.T, options Options) (prompts [][]Content) {
	t.Helper()
	options.Route = routes.Spec{Model: "gpt-4o", Window: 32_000}
	c := New(plainFormat{}, options)
	history := []Content{plainFormat{}.User("task")}
	for n := range 40 {
		var file strings.Builder
		for line := range 50 {
			fmt.Fprintf(&file, "file %d has the line %d\n", n%3, line)
		}
		id := fmt.Sprint(n)
		history = append(history, Content{Role: estimator.Assistant, Text: []string{strings.Repeat("word", 1000)}, Calls: []ToolCall{{id, "read", "{}"}}},
			Content{Role: estimator.Tool, CallID: id, Text: []string{file.String()}})
		request := Request[Content]{History: history, Ask: func(context.Context, Send[Content]) (string, policies.Usage, error) {
			return strings.Repeat("The work goes on. ", 50), policies.Usage{}, nil
		}}
		err := c.Call(t.Context(), request, func(_ context.Context, s Send[Content]) (policies.Usage, error) {
			prompts = append(prompts, s.Messages)
			return policies.Usage{}, nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return prompts
}

func TestAPointerNeverOutlivesItsSource(t *testing.T) {
	for _, spec := range []string{"guard-compaction", "adaptive", "guard-compaction:clip_keep=500,clip_to=300,clip=call"} {
		policy, err := policies.Parse(spec)
		if err != nil {
			t.Fatal(err)
		}
		pointers, rewrites := 0, 0
		prompts := rereading(t, Options{Policy: policy, Trim: true})
		for call, prompt := range prompts {
			earlier := ""
			for _, m := range prompt {
				text := strings.Join(m.Text, "")
				if strings.Contains(text, "lines omitted") {
					pointers++
					if middle := text[:len("file 0")] + " has the line 25\n"; !strings.Contains(earlier, middle) {
						t.Fatalf("%s, call %d: a pointer leads to nothing:\n%s", spec, call, text)
					}
				}
				earlier += text
			}
			if call > 0 && !reflect.DeepEqual(prompts[call-1], prompt[:min(len(prompt), len(prompts[call-1]))]) {
				rewrites++
			}
		}
		// 40 rounds of over 1,000 tokens outgrow the window, but only once or twice.
		if pointers == 0 || rewrites == 0 || spec == "guard-compaction" && rewrites > 2 {
			t.Errorf("%s: %d pointers, and %d prompts that do not extend the one before", spec, pointers, rewrites)
		}
	}
}

func TestNothingIsTrimmedByDefault(t *testing.T) {
	if prompts := rereading(t, Options{}); strings.Contains(fmt.Sprint(prompts[10]), "omitted") {
		t.Error("a result has a pointer")
	}
}
