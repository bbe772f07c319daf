package policies

import (
	"context"

	"github.com/ctxbench/ctxbench/estimator"
)

type sendFunc[M any] func(ctx context.Context, messages []M) (Usage, error)

// conversationHost is the Host of one call: it turns the loop's prompts into the host's own messages.
type conversationHost[M any] struct {
	*Conversation[M]
	history []M
	send    sendFunc[M]
}

func (h conversationHost[M]) Send(ctx context.Context, request *Request) (*Usage, error) {
	usage, err := h.send(ctx, h.render(request.Prompt, request.WithoutThinking, h.state.ImagesFrom).end())
	return &usage, err
}

func (h conversationHost[M]) Warm(ctx context.Context, request Request) (Usage, error) {
	if h.Conversation.Warm == nil {
		return Usage{}, errNoWarmer
	}
	return h.Conversation.Warm(ctx, h.render(request.Prompt, request.WithoutThinking, h.state.ImagesFrom).end())
}

// render makes a prompt's messages from history as it is now. Nothing of an earlier rendering is kept.
func (h conversationHost[M]) render(p estimator.Prompt, withoutThinking estimator.Ranges, imagesFrom int) *turns[M] {
	t := &turns[M]{adapter: &h.Adapter, messages: make([]M, 0, p.Messages()+len(p)+1), last: estimator.System}
	head := h.loop.view().head()
	for _, span := range p {
		if span.Form == estimator.Summary {
			t.addSummary(h.state.Summaries[span.Handle])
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
			case head <= i && i < imagesFrom && !measure.Configures && h.Adapter.Measure(m).Images > 0:
				m = h.Adapter.Clip(m, max(estimator.MinClip, measure.Bytes))
			}
			t.add(i, &measure, m)
		}
	}
	return t
}
