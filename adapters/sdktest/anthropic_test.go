package sdktest_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/adapters/httpclient"
	"github.com/ctxbench/ctxbench/adapters/internal/adaptertest"
)

var runnerSubject = adaptertest.Subject{
	Model: "claude-sonnet-4-6", Thinks: true, RefusesThinking: true, SetsLifetime: true,
	New: func(setup adaptertest.Setup) adaptertest.Agent {
		return &runnerAgent{Setup: setup, client: newAnthropicClient(setup.URL)}
	},
}

func TestToolRunner(t *testing.T) { adaptertest.Run(t, runnerSubject) }

func TestToolRunnerPassesTheAudit(t *testing.T) { adaptertest.Audit(t, runnerSubject) }

func TestToolRunnerThroughTransport(t *testing.T) {
	subject := runnerSubject
	subject.New = func(setup adaptertest.Setup) adaptertest.Agent {
		return &runnerAgent{Setup: setup, client: newAnthropicClient(setup.URL), byTransport: true}
	}
	adaptertest.Run(t, subject)
}

func TestToolRunnerOnAThreadIsToldTheWayOut(t *testing.T) {
	url, stop := adaptertest.Serve(runnerSubject.Model)
	defer stop()
	var params anthropic.BetaToolRunnerParams
	params.Model, params.MaxTokens = runnerSubject.Model, 100
	params.Messages = []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("Hello"))}
	client := newAnthropicClient(url)
	runner := client.Beta.Messages.NewToolRunner(nil, params, option.WithMiddleware(httpclient.New(adapters.Options{}).Middleware))
	if _, err := runner.RunToCompletion(t.Context()); err == nil || !strings.Contains(err.Error(), "DisableThread") {
		t.Errorf("error = %v, want one that names DisableThread", err)
	}
}

func BenchmarkToolRunner(b *testing.B) { adaptertest.Benchmark(b, runnerSubject) }

func newAnthropicClient(url string) anthropic.Client {
	return anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(url), option.WithAPIKey(adaptertest.APIKey))
}

// runnerAgent is the SDK's tool runner.
type runnerAgent struct {
	adaptertest.Setup
	client      anthropic.Client
	options     []option.RequestOption
	history     []anthropic.BetaMessageParam
	byTransport bool
}

func (a *runnerAgent) Adopt(options adapters.Options) adaptertest.Conversation {
	conversation := httpclient.New(options)
	a.options = []option.RequestOption{option.WithMiddleware(conversation.Middleware)}
	if a.byTransport { // a transport cannot tell the SDK that an error is final
		a.options = []option.RequestOption{option.WithHTTPClient(&http.Client{Transport: conversation.Transport(nil)}), option.WithMaxRetries(0)}
	}
	return conversation
}

func (a *runnerAgent) Turn(ctx context.Context, task string) (string, error) {
	tool, err := toolrunner.NewBetaToolFromJSONSchema(a.ToolName, adaptertest.ToolDescription,
		func(_ context.Context, input adaptertest.ToolInput) (anthropic.BetaToolResultBlockParamContentUnion, error) {
			return anthropic.BetaToolResultBlockParamContentUnion{OfText: &anthropic.BetaTextBlockParam{Text: a.Tool(input)}}, nil
		})
	if err != nil {
		return "", err
	}
	params := anthropic.BetaToolRunnerParams{DisableThread: true, BetaMessageNewParams: anthropic.BetaMessageNewParams{
		Model: a.Model, MaxTokens: int64(a.MaxOutput), CacheControl: anthropic.NewBetaCacheControlEphemeralParam(),
		System:   []anthropic.BetaTextBlockParam{{Text: adaptertest.System}},
		Messages: append(slices.Clone(a.history), anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock(task))),
	}}
	if a.Thinking {
		params.Thinking.OfAdaptive = &anthropic.BetaThinkingConfigAdaptiveParam{}
	}
	if !a.Stream {
		runner := a.client.Beta.Messages.NewToolRunner([]anthropic.BetaTool{tool}, params, a.options...)
		if _, err := runner.RunToCompletion(ctx); err != nil {
			return "", err
		}
		return a.keep(runner.Messages()), nil
	}
	runner := a.client.Beta.Messages.NewToolRunnerStreaming([]anthropic.BetaTool{tool}, params, a.options...)
	for events, err := range runner.AllStreaming(ctx) {
		if err != nil {
			return "", err
		}
		for _, err := range events {
			if err != nil {
				return "", err
			}
		}
	}
	return a.keep(runner.Messages()), nil
}

// keep takes a finished turn's history, and returns its answer.
func (a *runnerAgent) keep(history []anthropic.BetaMessageParam) string {
	a.history = history
	var answer strings.Builder
	for _, block := range history[len(history)-1].OfAssistant.Content {
		if block.OfText != nil {
			answer.WriteString(block.OfText.Text)
		}
	}
	return answer.String()
}
