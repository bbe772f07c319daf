package ctxfantasy

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"charm.land/fantasy"
	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/policies"
)

// ask makes a request of the policy's own. It is streamed, which some providers demand of a long answer.
func (m *languageModel) ask(ctx context.Context, call fantasy.Call, s send) (string, policies.Usage, error) {
	call = revise(call, s)
	// The limit must exceed a thinking budget. That of a warm summary has room for it, and so has the agent's own.
	if budget := thinkingBudget(call); budget == 0 || !s.Bare || s.MaxOutput > budget {
		call.MaxOutputTokens = new(int64(s.MaxOutput))
	}
	if s.Bare {
		call.Tools, call.ToolChoice = nil, nil
	}
	parts, err := m.LanguageModel.Stream(ctx, call)
	if err != nil {
		return "", policies.Usage{}, explain(err)
	}
	var text strings.Builder
	calledTool := false
	for part := range parts {
		switch part.Type {
		case fantasy.StreamPartTypeTextDelta:
			text.WriteString(part.Delta)
		case fantasy.StreamPartTypeToolCall:
			calledTool = true
		case fantasy.StreamPartTypeError:
			return "", policies.Usage{}, explain(part.Error)
		case fantasy.StreamPartTypeFinish:
			if calledTool {
				part.FinishReason = fantasy.FinishReasonToolCalls
			}
			if part.FinishReason != fantasy.FinishReasonUnknown && part.FinishReason != "" {
				return text.String(), usageOf(part.Usage, part.FinishReason), nil
			}
		}
	}
	return "", policies.Usage{}, io.ErrUnexpectedEOF // the provider never said that the reply was over
}

// mayRunTool reports whether a call forces a tool, or offers one that the provider may run itself.
func mayRunTool(call fantasy.Call) bool {
	if choice := call.ToolChoice; choice != nil && *choice != fantasy.ToolChoiceAuto {
		return *choice != fantasy.ToolChoiceNone
	}
	return slices.ContainsFunc(call.Tools, func(tool fantasy.Tool) bool { return tool.GetType() != fantasy.ToolTypeFunction })
}

func thinkingBudget(call fantasy.Call) int {
	return int(anthropicOptions(call.ProviderOptions).Get("thinking.budget_tokens").Int())
}

// asksForCache reports whether a message has a cache marker, without which Claude does not cache the history.
func asksForCache(call fantasy.Call) bool {
	marks := func(options fantasy.ProviderOptions) bool {
		return anthropicOptions(options).Get("cache_control").IsObject()
	}
	return marks(call.ProviderOptions) || slices.ContainsFunc(call.Prompt[len(systemMessages(call)):], func(m message) bool {
		return marks(m.ProviderOptions) || slices.ContainsFunc(m.Content, func(part fantasy.MessagePart) bool { return marks(part.Options()) })
	})
}

// anthropicOptions reads them as JSON, since their own types would link Anthropic's SDK into every agent.
func anthropicOptions(options fantasy.ProviderOptions) gjson.Result {
	if options["anthropic"] == nil {
		return gjson.Result{}
	}
	data, _ := json.Marshal(options["anthropic"]) // options that are not JSON say nothing
	return gjson.GetBytes(data, "data")
}
