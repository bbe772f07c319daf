package adapters

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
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

// f9d4540 saved a hash of each message's Content, which then had these fields.
type formerContent struct {
	Role                  estimator.Role
	Text, Thinking, Media []string
	Calls                 []ToolCall
	CallID                string
	Failed                bool
}

func TestASummaryThatWasSavedUnderTheFormerHashesHolds(t *testing.T) {
	history := []Content{plainFormat{}.User("task")}
	for range 30 {
		history = append(history, Content{Role: estimator.Assistant, Calls: []ToolCall{{"c", "read", `{"z":1, "a":2}`}}, IDs: []string{"c"}},
			Content{Role: estimator.Tool, CallID: "c", Text: []string{strings.Repeat("word", 1000)}})
	}
	summary := strings.Repeat("The work goes on. ", 50)
	former := policies.Conversation[message[Content]]{
		Route: policies.Route{Window: 32_000}, Adapter: adapterOf(plainFormat{}), Prefix: estimator.Text(estimator.System),
		Summarize: func(context.Context, []message[Content], policies.SummaryRequest) (string, policies.Usage, error) {
			return summary, policies.Usage{}, nil
		},
	}
	former.Adapter.Content = func(m message[Content]) any {
		c := m.content
		return formerContent{c.Role, c.Text, c.Thinking, c.Media, c.Calls, c.CallID, c.Failed}
	}
	err := former.Begin(t.Context(), readAll(plainFormat{}, history, nil), time.Now(), func(context.Context, []message[Content]) error { return nil })
	state, _ := former.Save()

	c := New(plainFormat{}, Options{Route: routes.Spec{Model: "gpt-4o", Window: 32_000}})
	if err != nil || c.Restore(state) != nil {
		t.Fatal(err, c.Restore(state))
	}
	request := Request[Content]{History: history, Ask: func(context.Context, Send[Content]) (string, policies.Usage, error) {
		t.Error("the summary was bought again")
		return summary, policies.Usage{}, nil
	}}
	err = c.Call(t.Context(), request, func(_ context.Context, s Send[Content]) (policies.Usage, error) {
		if len(s.Messages) > len(history)/2 {
			t.Errorf("%d of %d messages were sent", len(s.Messages), len(history))
		}
		return policies.Usage{}, nil
	})
	if err != nil {
		t.Error(err)
	}
}
