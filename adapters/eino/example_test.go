package ctxeino_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/schema"

	"github.com/ctxbench/ctxbench/adapters"
	ctxeino "github.com/ctxbench/ctxbench/adapters/eino"
	"github.com/ctxbench/ctxbench/adapters/internal/adaptertest"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

//nolint:errcheck // Close has no error here: there is no trace, and no upkeep.
func Example() {
	url, stop := adaptertest.Serve("gpt-4o") // a simulated provider
	defer stop()
	ctx := context.Background()
	model, err := newModel(ctx, url, "gpt-4o", 2000)
	if err != nil {
		log.Print(err)
		return
	}
	config := &adk.ChatModelAgentConfig{Name: "synthetic", Description: "An example.", Model: model}
	var history []*schema.Message
	for range 100 { // synthetic history
		history = append(history, schema.UserMessage(adaptertest.Text("task", 1000)), schema.AssistantMessage("Done", nil))
	}

	conversation := ctxeino.New(adapters.Options{
		Policy:  policies.MustParse("guard-compaction:at=100k"),
		Route:   routes.Spec{Model: "gpt-4o"},
		OnEvent: func(e policies.Event) { fmt.Println(e.Kind, e.Before) },
	})
	defer conversation.Close()
	config.Handlers = append(config.Handlers, conversation)

	agent, err := adk.NewChatModelAgent(ctx, config)
	if err != nil {
		log.Print(err)
		return
	}
	event, _ := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent}).Run(ctx, append(history, schema.UserMessage("Next"))).Next()
	fmt.Println(event.Err)
	// Output:
	// compacted 100101
	// <nil>
}
