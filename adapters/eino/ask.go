package ctxeino

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/policies"
)

// limiter finds the way to limit a model's output. eino does not show a model's settings, so it learns from refusals.
type limiter struct {
	// model is the one that the route names, if any.
	model string
	// refusesMaxTokens is set for OpenAI's reasoning models, and thinksOnBudget for a Claude whose limit must exceed its thinking budget.
	refusesMaxTokens, thinksOnBudget atomic.Bool
}

func (l *limiter) options(requested string, tokens int) []model.Option {
	known, _ := catalog.Lookup(cmp.Or(l.model, requested))
	switch {
	case l.thinksOnBudget.Load(): // the agent's own limit is known to have room for the budget
		return nil
	case l.refusesMaxTokens.Load(), known.Tokenizer == catalog.O200k:
		return []model.Option{model.WithMaxTokens(0), openai.WithMaxCompletionTokens(tokens)}
	}
	return []model.Option{model.WithMaxTokens(tokens)}
}

// learn reports whether an error has taught it another way.
func (l *limiter) learn(err error) bool {
	text := strings.ReplaceAll(strings.ToLower(err.Error()), "_", "")
	return strings.Contains(text, "budgettokens") && !l.thinksOnBudget.Swap(true) ||
		strings.Contains(text, "maxcompletiontokens") && strings.Contains(text, "maxtokens") && !l.refusesMaxTokens.Swap(true)
}

// ask makes a request of the policy's own.
func (m *chatModel) ask(ctx context.Context, c *call, s send) (text string, usage policies.Usage, err error) {
	options := slices.Concat(c.options, m.limiter.options(c.request.Model, s.MaxOutput))
	if s.Bare {
		setsToolChoice := func(option model.Option) bool { return model.GetCommonOptions(nil, option).ToolChoice != nil }
		options = append(slices.DeleteFunc(options, setsToolChoice), model.WithTools([]*schema.ToolInfo{}))
	}
	var answer message
	switch unlimited := s.Warming && m.limiter.thinksOnBudget.Load(); {
	case c.streams:
		answer, err = m.collect(ctx, c.input(s), options, unlimited)
	case unlimited: // a whole reply would cost more than the cache saves, and no usage ends the renewals
		return "", usage, nil
	default:
		answer, err = m.inner.Generate(ctx, c.input(s), options...)
	}
	if err != nil {
		if m.limiter.learn(err) {
			return m.ask(ctx, c, s)
		}
		return "", usage, err
	}
	addUsage(answer, &usage)
	if len(answer.ToolCalls) > 0 {
		usage.Finish = policies.FinishOf("tool_calls")
	}
	return answer.Content, usage, nil
}

// collect is Generate by way of a stream. With hangUp it reads only the first chunk, which has Claude's count of the prompt.
func (m *chatModel) collect(ctx context.Context, input []message, options []model.Option, hangUp bool) (message, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := m.inner.Stream(ctx, input, options...)
	if err != nil {
		return nil, err
	}
	if hangUp {
		defer stream.Close()
		return stream.Recv()
	}
	answer, err := schema.ConcatMessageStream(stream)
	if err == nil && (answer.ResponseMeta == nil || answer.ResponseMeta.FinishReason == "") {
		return nil, io.ErrUnexpectedEOF
	}
	return answer, err
}
