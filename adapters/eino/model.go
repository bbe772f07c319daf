package ctxeino

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/policies"
)

type (
	send   = adapters.Send[message]
	reader = *schema.StreamReader[message]
)

// chatModel is a model with the policy in front of it.
type chatModel struct {
	conversation *adapters.Conversation[message]
	inner        model.BaseChatModel
	limiter      *limiter
}

// Generate implements model.BaseChatModel.
func (m *chatModel) Generate(ctx context.Context, input []message, options ...model.Option) (message, error) {
	c := m.newCall(input, options, false)
	var reply message
	err := m.conversation.Call(ctx, c.request, func(ctx context.Context, s send) (usage policies.Usage, err error) {
		reply, err = m.inner.Generate(ctx, c.input(s), options...)
		addUsage(reply, &usage)
		return usage, err
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

// Stream implements model.BaseChatModel.
func (m *chatModel) Stream(ctx context.Context, input []message, options ...model.Option) (reader, error) {
	c := m.newCall(input, options, true)
	var stream reader
	end, err := m.conversation.Begin(ctx, c.request, func(ctx context.Context, s send) (err error) {
		if stream, err = m.inner.Stream(ctx, c.input(s), options...); err == nil {
			stream, err = awaitContent(stream)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var usage policies.Usage
	observe := func(chunk message) (message, error) {
		addUsage(chunk, &usage)
		return chunk, nil
	}
	onError := func(err error) error {
		end(usage, err)
		return err
	}
	onEOF := func() (any, error) {
		end(usage, nil)
		return nil, io.EOF
	}
	return schema.StreamReaderWithConvert(stream, observe, schema.WithErrWrapper(onError), schema.WithOnEOF(onEOF)), nil
}

// awaitContent returns the whole stream once its first content has come, or the error that came before that.
func awaitContent(stream reader) (reader, error) {
	copies := stream.Copy(2)
	ahead, whole := copies[0], copies[1]
	defer ahead.Close()
	for {
		chunk, err := ahead.Recv()
		if errors.Is(err, io.EOF) || err == nil && hasContent(chunk) {
			return whole, nil
		}
		if err != nil {
			whole.Close()
			return nil, err
		}
	}
}

func hasContent(chunk message) bool {
	return chunk != nil && len(chunk.Content)+len(chunk.ReasoningContent)+len(chunk.ToolCalls)+len(chunk.AssistantGenMultiContent) > 0
}

// addUsage adds what a reply or a chunk reports. A stream may give the prompt first and the output last.
func addUsage(m message, usage *policies.Usage) {
	if m == nil || m.ResponseMeta == nil {
		return
	}
	if reason := m.ResponseMeta.FinishReason; reason != "" {
		usage.Finish = policies.FinishOf(reason)
	}
	if u := m.ResponseMeta.Usage; u != nil {
		usage.Prompt = max(usage.Prompt, u.PromptTokens)
		usage.CacheRead = max(usage.CacheRead, u.PromptTokenDetails.CachedTokens)
		usage.CacheWrite = max(usage.CacheWrite, u.PromptTokenDetails.CacheWriteTokens)
		usage.Output = max(usage.Output, u.CompletionTokens)
	}
}

// call is one request of the agent's, taken apart.
type call struct {
	system  []message
	request adapters.Request[message]
	options []model.Option
	// streams is set for a streamed call. The model that an agent hands over can be called only as the agent called it.
	streams bool
}

func (m *chatModel) newCall(input []message, options []model.Option, streams bool) *call {
	c := &call{options: options, streams: streams}
	for len(input) > 0 && input[0].Role == schema.System {
		c.system = append(c.system, input[0])
		c.request.Prefix = append(c.request.Prefix, format{}.Read(input[0]).Text...)
		input = input[1:]
	}
	c.request.History = inOrderOfCalls(input)
	common := model.GetCommonOptions(&model.Options{Model: new(""), MaxTokens: new(0)}, options...)
	c.request.Model = *common.Model
	c.request.MaxOutput = *common.MaxTokens
	for _, tool := range common.Tools {
		parameters, _ := tool.ToJSONSchema() // the model reports a schema that is not valid
		c.request.Prefix = append(c.request.Prefix, tool.Name, tool.Desc, jsonOf(parameters))
	}
	c.request.ColdSummaries = common.ToolChoice != nil && *common.ToolChoice == schema.ToolChoiceForced
	c.request.NoRenewals = !streams && m.limiter.thinksOnBudget.Load()
	c.request.Ask = func(ctx context.Context, s send) (string, policies.Usage, error) { return m.ask(ctx, c, s) }
	return c
}

// inOrderOfCalls sorts each reply's results as the agent's own loop does. Tools that run side by side report
// in any order, so a history that is rebuilt from their events would otherwise look edited, and lose its cache and its summary.
func inOrderOfCalls(history []message) []message {
	history = slices.Clone(history)
	for i, reply := range history {
		if len(reply.ToolCalls) < 2 {
			continue
		}
		results := history[i+1:]
		if end := slices.IndexFunc(results, func(m message) bool { return m.Role != schema.Tool }); end >= 0 {
			results = results[:end]
		}
		place := func(result message) int {
			return slices.IndexFunc(reply.ToolCalls, func(call schema.ToolCall) bool { return call.ID == result.ToolCallID })
		}
		slices.SortStableFunc(results, func(a, b message) int { return place(a) - place(b) })
	}
	return history
}

func (c *call) input(s send) []message {
	if s.Bare {
		return s.Messages
	}
	return slices.Concat(c.system, s.Messages)
}
