package ctxeino_test

import (
	"context"
	"testing"

	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"

	"github.com/ctxbench/ctxbench/adapters"
	ctxeino "github.com/ctxbench/ctxbench/adapters/eino"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// listener notes the ids of the results that it is sent.
type listener struct {
	model.BaseChatModel
	results string
}

func (l *listener) Generate(_ context.Context, input []*schema.Message, _ ...model.Option) (*schema.Message, error) {
	for _, m := range input {
		l.results += m.ToolCallID
	}
	return schema.AssistantMessage("Done.", nil), nil
}

func TestParallelResultsAreSentInTheOrderOfTheirCalls(t *testing.T) {
	conversation := ctxeino.New(adapters.Options{Policy: policies.MustParse("guard-compaction"), Route: routes.Spec{Model: "gpt-5"}})
	history := []*schema.Message{
		schema.UserMessage("Read them."),
		schema.AssistantMessage("", []schema.ToolCall{{ID: "a"}, {ID: "b"}, {ID: "c"}}),
		schema.ToolMessage("third", "c"), schema.ToolMessage("first", "a"), schema.ToolMessage("second", "b"),
		schema.AssistantMessage("", []schema.ToolCall{{ID: "d"}}), schema.ToolMessage("fourth", "d"),
	}
	inner := &listener{}
	if _, err := conversation.Wrap(inner).Generate(t.Context(), history); err != nil {
		t.Fatal(err)
	}
	if inner.results != "abcd" || history[2].ToolCallID != "c" {
		t.Errorf("sent %s, and the caller's history has %s first", inner.results, history[2].ToolCallID)
	}
}
