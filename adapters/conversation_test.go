package adapters

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

// plainFormat is the Format of messages that are their own Content.
type plainFormat struct{}

func (plainFormat) Read(m Content) Content { return m }
func (plainFormat) User(text string) Content {
	return Content{Role: estimator.User, Text: []string{text}}
}

func (plainFormat) WithText(m Content, text string) Content {
	return Content{Role: m.Role, CallID: m.CallID, Text: []string{text}}
}

func (plainFormat) WithArguments(m Content, _ func(string) string) Content { return m }

func (plainFormat) WithoutThinking(m Content) Content {
	m.Thinking = nil
	return m
}

func TestALateStreamIsNotTakenForTheNextCall(t *testing.T) {
	var trace bytes.Buffer
	c := New(plainFormat{}, Options{Trace: &trace, ID: "late"})
	begin := func(history ...Content) func(policies.Usage, error) {
		end, err := c.Begin(t.Context(), Request[Content]{Model: "gpt-4o", History: history}, func(context.Context, Send[Content]) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		return end
	}
	task := plainFormat{}.User(strings.Repeat("word", 1111))
	endFirst := begin(task)
	endSecond := begin(task, Content{Role: estimator.Assistant, Text: []string{"a"}}, task)
	endFirst(policies.Usage{Prompt: 1111, Output: 1}, nil)
	endSecond(policies.Usage{Prompt: 2223, Output: 1}, nil)
	if err := c.Close(); err != nil {
		t.Fatal(err)
	}
	if got := trace.String(); strings.Contains(got, "1111") || !strings.Contains(got, "2223") {
		t.Errorf("want the second call's prompt of 2223 tokens, and not the first's of 1111:\n%s", got)
	}
}
