package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/finish"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

const (
	summaryHeading = "Summary of the earlier conversation:\n\n"
	// pinnedHeading opens a prompt that would start with a pinned reply: several providers want a user message first.
	pinnedHeading = "Parts of the earlier conversation follow, and then a summary of the rest."
)

type sendFunc[M any] func(ctx context.Context, messages []M) (Usage, error)

// conversationHost is the Host of one call: it turns the loop's prompts into the host's own messages.
type conversationHost[M any] struct {
	*Conversation[M]
	history []M
	send    sendFunc[M]
}

func (h conversationHost[M]) Send(ctx context.Context, request Request) (Usage, error) {
	return h.send(ctx, h.render(request.Prompt, request.WithoutThinking, h.state.ImagesFrom))
}

func (h conversationHost[M]) Warm(ctx context.Context, request Request) (Usage, error) {
	if h.Conversation.Warm == nil {
		return Usage{}, errNoWarmer
	}
	return h.Conversation.Warm(ctx, h.render(request.Prompt, request.WithoutThinking, h.state.ImagesFrom))
}

func (h conversationHost[M]) Summarize(ctx context.Context, request SummaryRequest) (Measure, Usage, error) {
	if h.Conversation.Summarize == nil || h.Adapter.User == nil {
		return Measure{}, Usage{}, errors.New("the Planner asked for a summary, which needs Summarize and Adapter.User")
	}
	ask := func(imagesFrom int) (string, Usage, error) {
		messages := h.render(request.Prompt, request.WithoutThinking, imagesFrom)
		instruction := cmp.Or(h.Instruction, fmt.Sprintf(DefaultInstruction, request.Tokens))
		return h.Conversation.Summarize(ctx, append(messages, h.Adapter.User(instruction)), request)
	}
	text, usage, err := ask(h.state.ImagesFrom)
	if exceedsBytes(err) && h.Adapter.Clip != nil {
		text, usage, err = ask(len(h.history))
	}
	if err == nil {
		err = summaryFault(text, usage, request)
	}
	if err != nil {
		return Measure{}, usage, err
	}
	h.state.Summaries[h.state.Handles] = summaryHeading + text
	h.state.Handles++
	return h.Adapter.Measure(h.Adapter.User(summaryHeading + text)), usage, nil
}

// summaryFault says why an answer is no summary, or returns nil. Where the host gives no stop reason,
// output that reaches the limit was cut off, and an empty answer with no usage may have been.
func summaryFault(text string, usage Usage, request SummaryRequest) error {
	empty := strings.TrimSpace(text) == ""
	cutOff := usage.Finish == finish.Length || usage.Finish == finish.Window ||
		usage.Finish == finish.Unknown && (usage.Output >= request.MaxOutput || empty && usage.Output == 0)
	switch {
	case cutOff && empty:
		return fmt.Errorf("%w: %w", ErrEmptySummary, errCutSummary)
	case cutOff:
		return errCutSummary
	case empty:
		return ErrEmptySummary
	case usage.Finish == finish.Refused:
		return errRefusedSummary
	}
	return nil
}

// render makes a prompt's messages from history as it is now. Nothing of an earlier rendering is kept.
func (h conversationHost[M]) render(p estimator.Prompt, withoutThinking estimator.Ranges, imagesFrom int) []M {
	messages := make([]M, 0, rewrite.CountMessages(p)+len(p)+1)
	if h.opensWithPinnedReply(p) {
		messages = append(messages, h.Adapter.User(pinnedHeading))
	}
	head := h.loop.view().head()
	for _, span := range p {
		if span.Form == estimator.Summary {
			messages = append(messages, h.Adapter.User(h.state.Summaries[span.Handle]))
			continue
		}
		for i := span.From; i < span.To; i++ {
			measure := h.loop.view().Message(i)
			if span.Omits(measure) {
				continue
			}
			m := h.history[i]
			if measure.Role == estimator.Assistant && withoutThinking.Contains(i) {
				m = h.Adapter.DropThinking(m)
			}
			switch cuts := span.Cuts(measure); {
			case cuts && span.Form != estimator.ClippedArguments && h.Adapter.Clip != nil:
				m = h.Adapter.Clip(m, span.Limit)
			case cuts && h.Adapter.ClipArguments != nil:
				m = h.Adapter.ClipArguments(m, span.Limit)
			case head <= i && i < imagesFrom && h.Adapter.Measure(m).Images > 0:
				m = h.Adapter.Clip(m, max(estimator.MinClip, measure.Bytes))
			}
			messages = append(messages, m)
		}
	}
	return messages
}

func (h conversationHost[M]) opensWithPinnedReply(p estimator.Prompt) bool {
	if len(p) < 2 || p[0].Form == estimator.Summary || p[0].From == 0 && h.loop.view().head() > 0 {
		return false
	}
	if !slices.ContainsFunc(p, func(span estimator.Span) bool { return span.Form == estimator.Summary }) {
		return false
	}
	for _, span := range p {
		for i := span.From; i < span.To; i++ {
			if span.Form == estimator.Summary {
				return false
			}
			if m := h.loop.view().Message(i); !span.Omits(m) {
				return m.Role == estimator.Assistant
			}
		}
	}
	return false
}
