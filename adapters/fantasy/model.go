package ctxfantasy

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"

	"charm.land/fantasy"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/policies"
)

type send = adapters.Send[message]

// languageModel is a model with the policy in front of it.
type languageModel struct {
	fantasy.LanguageModel
	conversation *adapters.Conversation[message]
}

// Generate implements fantasy.LanguageModel.
func (m *languageModel) Generate(ctx context.Context, call fantasy.Call) (*fantasy.Response, error) {
	var response *fantasy.Response
	err := m.conversation.Call(ctx, m.request(call), func(ctx context.Context, s send) (policies.Usage, error) {
		var err error
		if response, err = m.LanguageModel.Generate(ctx, revise(call, s)); err != nil {
			return policies.Usage{}, explain(err)
		}
		return usageOf(response.Usage, response.FinishReason), nil
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

// Stream implements fantasy.LanguageModel. Nothing is sent until the stream is read, and every error comes as a part.
func (m *languageModel) Stream(ctx context.Context, call fantasy.Call) (fantasy.StreamResponse, error) {
	return func(yield func(fantasy.StreamPart) bool) {
		stream := &readAhead{stop: func() {}}
		defer func() { stream.stop() }()
		end, err := m.conversation.Begin(ctx, m.request(call), func(ctx context.Context, s send) error {
			stream.stop()
			parts, err := m.LanguageModel.Stream(ctx, revise(call, s))
			if err == nil {
				err = stream.start(parts)
			}
			return explain(err)
		})
		if err != nil {
			yield(fantasy.StreamPart{Type: fantasy.StreamPartTypeError, Error: err})
			return
		}
		defer end(policies.Usage{}, nil) // for a stream that is broken off
		for part, ok := stream.next(); ok; part, ok = stream.next() {
			if part.Type == fantasy.StreamPartTypeFinish || part.Type == fantasy.StreamPartTypeError {
				end(usageOf(part.Usage, part.FinishReason), explain(part.Error))
			}
			if !yield(part) {
				return
			}
		}
	}, nil
}

// readAhead is a stream whose first parts have been read.
type readAhead struct {
	first []fantasy.StreamPart
	pull  func() (fantasy.StreamPart, bool)
	stop  func()
}

// start reads up to the first part with content, and returns the error that came before it, if any.
func (r *readAhead) start(parts fantasy.StreamResponse) error {
	r.first = nil
	r.pull, r.stop = iter.Pull(parts)
	for part, ok := r.pull(); ok; part, ok = r.pull() {
		if part.Type == fantasy.StreamPartTypeError {
			return part.Error
		}
		r.first = append(r.first, part)
		if part.Type != fantasy.StreamPartTypeWarnings && part.Type != fantasy.StreamPartTypeTextStart {
			break
		}
	}
	return nil
}

func (r *readAhead) next() (fantasy.StreamPart, bool) {
	if len(r.first) == 0 {
		return r.pull()
	}
	part := r.first[0]
	r.first = r.first[1:]
	return part, true
}

// request takes a call apart.
func (m *languageModel) request(call fantasy.Call) adapters.Request[message] {
	request := adapters.Request[message]{Model: m.Model()}
	if call.MaxOutputTokens != nil {
		request.MaxOutput = int(*call.MaxOutputTokens)
	}
	system := systemMessages(call)
	for _, instruction := range system {
		request.Prefix = append(request.Prefix, format{}.Read(instruction).Text...)
	}
	for _, tool := range call.Tools {
		request.Prefix = append(request.Prefix, definition(tool)...)
	}
	request.ColdSummaries, request.ThinkingBudget = mayRunTool(call), thinkingBudget(call)
	// fantasy reports usage only at the end, so a renewal with a thinking budget could not be cut short and still be checked.
	request.NoRenewals = request.ThinkingBudget > 0 || m.Provider() == "anthropic" && !asksForCache(call)
	for _, later := range call.Prompt[len(system):] {
		request.History = append(request.History, split(later)...)
	}
	request.Ask = func(ctx context.Context, s send) (string, policies.Usage, error) { return m.ask(ctx, call, s) }
	return request
}

func systemMessages(call fantasy.Call) []message {
	end := slices.IndexFunc(call.Prompt, func(m message) bool { return m.Role != fantasy.MessageRoleSystem })
	if end < 0 {
		return call.Prompt
	}
	return call.Prompt[:end]
}

// revise is the call with the messages that the policy sends.
func revise(call fantasy.Call, s send) fantasy.Call {
	if s.Bare {
		call.Prompt = s.Messages
	} else {
		call.Prompt = slices.Concat(systemMessages(call), s.Messages)
	}
	return call
}

func definition(tool fantasy.Tool) []string {
	function, ok := tool.(fantasy.FunctionTool)
	if !ok {
		return []string{tool.GetName()}
	}
	schema, _ := json.Marshal(function.InputSchema) // the provider reports a schema that is not JSON
	return []string{function.Name, function.Description, string(schema)}
}

// usageOf adds up fantasy's counts, in which the input is only what the cache did not touch.
func usageOf(u fantasy.Usage, reason fantasy.FinishReason) policies.Usage {
	return policies.Usage{
		Prompt:    int(u.InputTokens + u.CacheReadTokens + u.CacheCreationTokens),
		CacheRead: int(u.CacheReadTokens), CacheWrite: int(u.CacheCreationTokens),
		Output: int(u.OutputTokens), Finish: policies.FinishOf(string(reason)),
	}
}

// explain marks an error that fantasy knows to be an overflow. The policy classifies the others itself.
func explain(err error) error {
	failure, ok := errors.AsType[*fantasy.ProviderError](err)
	if !ok || !failure.IsContextTooLarge() {
		return err
	}
	overflow, _ := policies.ParseOverflow(failure.StatusCode, []byte(failure.Message))
	return &policies.OverflowError{Overflow: overflow, Err: err}
}
