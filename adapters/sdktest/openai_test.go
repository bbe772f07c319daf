package sdktest_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/option"
	"github.com/openai/openai-go/v4/packages/param"
	"github.com/openai/openai-go/v4/responses"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/adapters/httpclient"
	"github.com/ctxbench/ctxbench/adapters/internal/adaptertest"
)

var (
	chatSubject = adaptertest.Subject{
		Model: "gpt-4o",
		New:   func(setup adaptertest.Setup) adaptertest.Agent { return &chatAgent{agent: newAgent(setup)} },
	}
	responsesSubject = adaptertest.Subject{
		Model: "gpt-5", Thinks: true,
		New: func(setup adaptertest.Setup) adaptertest.Agent { return &responsesAgent{agent: newAgent(setup)} },
	}
)

func TestChatCompletions(t *testing.T) { adaptertest.Run(t, chatSubject) }

func TestResponses(t *testing.T) { adaptertest.Run(t, responsesSubject) }

func TestChatCompletionsPassesTheAudit(t *testing.T) { adaptertest.Audit(t, chatSubject) }

func TestResponsesPassesTheAudit(t *testing.T) { adaptertest.Audit(t, responsesSubject) }

func BenchmarkChatCompletions(b *testing.B) { adaptertest.Benchmark(b, chatSubject) }

func BenchmarkResponses(b *testing.B) { adaptertest.Benchmark(b, responsesSubject) }

var text = map[string]any{"type": "string"}

var toolSchema = map[string]any{"type": "object", "properties": map[string]any{"path": text, "id": text}}

func newOpenAIClient(url string) openai.Client {
	return openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey(adaptertest.APIKey), option.WithUnsafeAllowHTTP())
}

type agent struct {
	adaptertest.Setup
	client  openai.Client
	options []option.RequestOption
}

func newAgent(setup adaptertest.Setup) agent {
	return agent{Setup: setup, client: newOpenAIClient(setup.URL)}
}

func (a *agent) Adopt(options adapters.Options) adaptertest.Conversation {
	conversation := httpclient.New(options)
	a.options = []option.RequestOption{option.WithMiddleware(conversation.Middleware)}
	return conversation
}

func (a *agent) run(arguments string) string {
	var input adaptertest.ToolInput
	if err := json.Unmarshal([]byte(arguments), &input); err != nil {
		return err.Error()
	}
	return a.Tool(input)
}

type chatAgent struct {
	agent
	history []openai.ChatCompletionMessageParamUnion
}

func (a *chatAgent) Turn(ctx context.Context, task string) (string, error) {
	history := append(slices.Clone(a.history), openai.UserMessage(task))
	for {
		reply, err := a.call(ctx, history)
		if err != nil {
			return "", err
		}
		history = append(history, reply.ToParam())
		if len(reply.ToolCalls) == 0 {
			a.history = history
			return reply.Content, nil
		}
		for _, call := range reply.ToolCalls {
			history = append(history, openai.ToolMessage(a.run(call.Function.Arguments), call.ID))
		}
	}
}

func (a *chatAgent) call(ctx context.Context, history []openai.ChatCompletionMessageParamUnion) (reply openai.ChatCompletionMessage, err error) {
	params := openai.ChatCompletionNewParams{
		Model: a.Model, MaxCompletionTokens: openai.Int(int64(a.MaxOutput)),
		Messages: slices.Insert(slices.Clone(history), 0, openai.SystemMessage(adaptertest.System)),
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: a.ToolName, Description: openai.String(adaptertest.ToolDescription), Parameters: toolSchema,
		})},
	}
	if !a.Stream {
		completion, err := a.client.Chat.Completions.New(ctx, params, a.options...)
		if err != nil {
			return reply, err
		}
		return completion.Choices[0].Message, nil
	}
	stream := a.client.Chat.Completions.NewStreaming(ctx, params, a.options...)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		if len(stream.Current().Choices) == 0 {
			return reply, errors.New("a chunk of usage came that was not asked for")
		}
		whole.AddChunk(stream.Current())
	}
	if err := errors.Join(stream.Err(), stream.Close()); err != nil {
		return reply, err
	}
	return whole.Choices[0].Message, nil
}

type responsesAgent struct {
	agent
	history responses.ResponseInputParam
}

func (a *responsesAgent) Turn(ctx context.Context, task string) (string, error) {
	history := append(slices.Clone(a.history), responses.ResponseInputItemParamOfMessage(task, responses.EasyInputMessageRoleUser))
	for {
		response, err := a.call(ctx, history)
		if err != nil {
			return "", err
		}
		var results responses.ResponseInputParam
		for _, item := range response.Output {
			history = append(history, param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(item.RawJSON())))
			if item.Type == "function_call" {
				result, _ := json.Marshal(map[string]string{"type": "function_call_output", "call_id": item.CallID, "output": a.run(item.AsFunctionCall().Arguments)})
				results = append(results, param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(result)))
			}
		}
		history = append(history, results...)
		if len(results) == 0 {
			a.history = history
			return response.OutputText(), nil
		}
	}
}

func (a *responsesAgent) call(ctx context.Context, history responses.ResponseInputParam) (*responses.Response, error) {
	params := responses.ResponseNewParams{
		Model: a.Model, MaxOutputTokens: openai.Int(int64(a.MaxOutput)), Instructions: openai.String(adaptertest.System),
		Input: responses.ResponseNewParamsInputUnion{OfInputItemList: history}, Store: openai.Bool(false),
		Tools: []responses.ToolUnionParam{{OfFunction: &responses.FunctionToolParam{
			Name: a.ToolName, Description: openai.String(adaptertest.ToolDescription), Parameters: toolSchema,
		}}},
	}
	if a.Thinking {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	} else {
		params.Reasoning.Effort = "none"
	}
	if !a.Stream {
		return a.client.Responses.New(ctx, params, a.options...)
	}
	stream := a.client.Responses.NewStreaming(ctx, params, a.options...)
	var last responses.ResponseStreamEventUnion
	for stream.Next() {
		last = stream.Current()
	}
	if err := errors.Join(stream.Err(), stream.Close()); err != nil {
		return nil, err
	}
	if last.Type != "response.completed" { // the SDK takes a failed event for any other
		return nil, errors.New(last.RawJSON())
	}
	return &last.Response, nil
}
