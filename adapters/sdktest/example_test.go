package sdktest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/adapters/httpclient"
	"github.com/ctxbench/ctxbench/adapters/internal/adaptertest"
	"github.com/ctxbench/ctxbench/policies"
)

//nolint:errcheck // Close has no error here: there is no trace, and no upkeep.
func Example() {
	url, stop := adaptertest.Serve("claude-sonnet-4-6") // a simulated provider
	defer stop()
	ctx, client := context.Background(), newAnthropicClient(url)
	var tools []anthropic.BetaTool
	var params anthropic.BetaToolRunnerParams
	params.Model, params.MaxTokens = "claude-sonnet-4-6", 8192
	for range 100 { // synthetic history
		params.Messages = append(params.Messages, anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock(adaptertest.Text("task", 1000))),
			anthropic.BetaMessageParam{OfAssistant: &anthropic.BetaAssistantMessageParam{
				Content: []anthropic.BetaContentBlockParamUnion{anthropic.NewBetaTextBlock("Done")},
			}})
	}
	params.Messages = append(params.Messages, anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("Next")))

	conversation := httpclient.New(adapters.Options{
		Policy:  policies.MustParse("guard-compaction:at=100k"),
		OnEvent: func(e policies.Event) { fmt.Println(e.Kind, e.Before) },
	})
	defer conversation.Close()
	params.DisableThread = true // send the whole history
	runner := client.Beta.Messages.NewToolRunner(tools, params, option.WithMiddleware(conversation.Middleware))

	if _, err := runner.RunToCompletion(ctx); err != nil {
		log.Print(err)
	}
	// Output: compacted 100101
}
