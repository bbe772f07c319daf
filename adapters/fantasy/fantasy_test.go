package ctxfantasy_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/openaicompat"

	"github.com/ctxbench/ctxbench/adapters"
	ctxfantasy "github.com/ctxbench/ctxbench/adapters/fantasy"
	"github.com/ctxbench/ctxbench/adapters/internal/adaptertest"
)

var subject = adaptertest.Subject{Model: "gpt-5", New: func(setup adaptertest.Setup) adaptertest.Agent { return &agent{Setup: setup} }}

func TestAgent(t *testing.T) { adaptertest.Run(t, subject) }

func TestAgentPassesTheAudit(t *testing.T) { adaptertest.Audit(t, subject) }

func TestAgentWithAThinkingBudget(t *testing.T) { adaptertest.ThinkingBudget(t, subject, false) }

// thinkingOptions has the JSON of the options of fantasy's Anthropic provider, which would link the SDKs of three clouds.
type thinkingOptions struct{ budget int }

func (*thinkingOptions) Options()                   {}
func (*thinkingOptions) UnmarshalJSON([]byte) error { return errors.ErrUnsupported }

func (o *thinkingOptions) MarshalJSON() ([]byte, error) {
	return fantasy.MarshalProviderType("anthropic.options", map[string]any{"thinking": map[string]int{"budget_tokens": o.budget}})
}

func BenchmarkAgent(b *testing.B) { adaptertest.Benchmark(b, subject) }

func newModel(ctx context.Context, url, name string) (fantasy.LanguageModel, error) {
	provider, err := openaicompat.New(openaicompat.WithBaseURL(url+"/v1"), openaicompat.WithAPIKey(adaptertest.APIKey))
	if err != nil {
		return nil, err
	}
	return provider.LanguageModel(ctx, name)
}

// agent is fantasy's, on its provider for Chat Completions.
type agent struct {
	adaptertest.Setup
	wrap    func(fantasy.LanguageModel) fantasy.LanguageModel
	history []fantasy.Message
}

func (a *agent) Adopt(options adapters.Options) adaptertest.Conversation {
	conversation := ctxfantasy.New(options)
	a.wrap = conversation.Wrap
	return conversation
}

func (a *agent) Turn(ctx context.Context, task string) (string, error) {
	model, err := newModel(ctx, a.URL, a.Model)
	if err != nil {
		return "", err
	}
	if a.wrap != nil {
		model = a.wrap(model)
	}
	read := fantasy.NewAgentTool(a.ToolName, adaptertest.ToolDescription,
		func(_ context.Context, input adaptertest.ToolInput, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
			return fantasy.NewTextResponse(a.Tool(input)), nil
		})
	options := fantasy.ProviderOptions{}
	if a.ThinkingBudget > 0 {
		options["anthropic"] = &thinkingOptions{a.ThinkingBudget}
	}
	inner := fantasy.NewAgent(model, fantasy.WithSystemPrompt(adaptertest.System), fantasy.WithTools(read),
		fantasy.WithMaxOutputTokens(int64(a.MaxOutput)), fantasy.WithMaxRetries(0), fantasy.WithProviderOptions(options))
	var result *fantasy.AgentResult
	if a.Stream {
		result, err = inner.Stream(ctx, fantasy.AgentStreamCall{Prompt: task, Messages: slices.Clone(a.history)})
	} else {
		result, err = inner.Generate(ctx, fantasy.AgentCall{Prompt: task, Messages: slices.Clone(a.history)})
	}
	if err != nil {
		return "", err
	}
	a.history = append(a.history, fantasy.NewUserMessage(task))
	for _, step := range result.Steps {
		a.history = append(a.history, step.Messages...)
	}
	return result.Response.Content.Text(), nil
}
