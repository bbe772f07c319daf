package ctxeino_test

import (
	"context"
	"slices"
	"testing"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"

	"github.com/ctxbench/ctxbench/adapters"
	ctxeino "github.com/ctxbench/ctxbench/adapters/eino"
	"github.com/ctxbench/ctxbench/adapters/internal/adaptertest"
)

var subject = adaptertest.Subject{Model: "gpt-5", New: func(setup adaptertest.Setup) adaptertest.Agent { return &agent{Setup: setup} }}

func TestChatModelAgent(t *testing.T) { adaptertest.Run(t, subject) }

func TestChatModelAgentPassesTheAudit(t *testing.T) { adaptertest.Audit(t, subject) }

// The budget is a setting of eino's model, which the adapter cannot see. So the agent needs no change.
func TestChatModelAgentWithAThinkingBudget(t *testing.T) {
	adaptertest.ThinkingBudget(t, subject, true)
}

func BenchmarkChatModelAgent(b *testing.B) { adaptertest.Benchmark(b, subject) }

func newModel(ctx context.Context, url, name string, maxOutput int) (*openai.ChatModel, error) {
	return openai.NewChatModel(ctx, &openai.ChatModelConfig{
		BaseURL: url + "/v1", APIKey: adaptertest.APIKey, Model: name, MaxCompletionTokens: new(maxOutput),
	})
}

// agent is eino's ChatModelAgent, on its model for Chat Completions.
type agent struct {
	adaptertest.Setup
	handlers []adk.ChatModelAgentMiddleware
	history  []*schema.Message
}

func (a *agent) Adopt(options adapters.Options) adaptertest.Conversation {
	conversation := ctxeino.New(options)
	a.handlers = []adk.ChatModelAgentMiddleware{conversation}
	return conversation
}

func (a *agent) runner(ctx context.Context) (*adk.Runner, error) {
	model, err := newModel(ctx, a.URL, a.Model, a.MaxOutput)
	if err != nil {
		return nil, err
	}
	read, err := utils.InferTool(a.ToolName, adaptertest.ToolDescription,
		func(_ context.Context, input adaptertest.ToolInput) (string, error) { return a.Tool(input), nil })
	if err != nil {
		return nil, err
	}
	inner, err := adk.NewChatModelAgent(ctx, &adk.ChatModelAgentConfig{
		Name: "synthetic", Description: "An agent under test.", Instruction: adaptertest.System, Model: model, Handlers: a.handlers,
		MaxIterations: 1000,
		ToolsConfig:   adk.ToolsConfig{ToolsNodeConfig: compose.ToolsNodeConfig{Tools: []tool.BaseTool{read}}},
	})
	if err != nil {
		return nil, err
	}
	return adk.NewRunner(ctx, adk.RunnerConfig{Agent: inner, EnableStreaming: a.Stream}), nil
}

func (a *agent) Turn(ctx context.Context, task string) (string, error) {
	runner, err := a.runner(ctx)
	if err != nil {
		return "", err
	}
	history := append(slices.Clone(a.history), schema.UserMessage(task))
	events := runner.Run(ctx, slices.Clone(history))
	for event, ok := events.Next(); ok; event, ok = events.Next() {
		if event.Err != nil {
			return "", event.Err
		}
		m, err := event.Output.MessageOutput.GetMessage()
		if err != nil {
			return "", err
		}
		history = append(history, m)
	}
	a.history = history
	return history[len(history)-1].Content, nil
}
