// Package ctxeino applies a compaction policy to an eino agent or chat model.
package ctxeino

import (
	"context"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"

	"github.com/ctxbench/ctxbench/adapters"
)

// Conversation is the state of one conversation, and an adk.ChatModelAgentMiddleware.
// Its Save, Restore and Close are those of adapters.Conversation.
type Conversation struct {
	*adapters.Conversation[message]
	*adk.BaseChatModelAgentMiddleware
	limiter *limiter
}

// New starts a conversation. eino does not say which model it calls, so set options.Route.Model.
func New(options adapters.Options) Conversation {
	return Conversation{adapters.New(format{}, options), &adk.BaseChatModelAgentMiddleware{}, &limiter{model: options.Route.Model}}
}

// WrapModel is the hook that a ChatModelAgent calls for each of its Handlers. The agent passes its tools to each call.
func (c Conversation) WrapModel(_ context.Context, inner model.BaseChatModel, _ *adk.ModelContext) (model.BaseChatModel, error) {
	return c.Wrap(inner), nil
}

// Wrap applies the policy to a model that is called without an agent. Pass tools to each call, with model.WithTools.
func (c Conversation) Wrap(inner model.BaseChatModel) model.BaseChatModel {
	return &chatModel{conversation: c.Conversation, inner: inner, limiter: c.limiter}
}
