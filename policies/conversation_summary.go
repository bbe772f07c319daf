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
	"github.com/ctxbench/ctxbench/policies/internal/answer"
)

// summaryJob is one summary request of a Conversation. Its goroutine, if it has one, touches nothing but ask and the results.
type summaryJob[M any] struct {
	conversation *Conversation[M]
	request      SummaryRequest
	ask          func(ctx context.Context) (string, Usage, error)

	// The results are set once done is closed.
	text   string
	usage  Usage
	err    error
	done   chan struct{}
	cancel context.CancelFunc
}

// newJob renders a request, so that the job needs nothing more of the conversation.
func (h conversationHost[M]) newJob(request SummaryRequest) *summaryJob[M] {
	request.Prompt = slices.Clone(request.Prompt)
	request.WithoutThinking = slices.Clone(request.WithoutThinking)
	j := &summaryJob[M]{conversation: h.Conversation, request: request}
	summarize := h.Conversation.Summarize
	if summarize == nil || h.Adapter.User == nil {
		j.ask = func(context.Context) (string, Usage, error) {
			return "", Usage{}, errors.New("the Planner asked for a summary, which needs Summarize and Adapter.User")
		}
		return j
	}
	render := func(withoutThinking estimator.Ranges, imagesFrom int) []M {
		instruction := cmp.Or(h.Instruction, fmt.Sprintf(DefaultInstruction, request.Tokens))
		return h.render(request.Prompt, withoutThinking, imagesFrom).instruct(instruction, request.Warm, h.route.Alternating)
	}
	messages := render(request.WithoutThinking, h.state.ImagesFrom)
	var withoutImages []M
	if h.Adapter.Clip != nil && slices.ContainsFunc(h.loop.view().Held(), func(m HeldMessage) bool { return m.Images > 0 }) {
		var stale estimator.Ranges
		if h.loop.bindsThinking() { // to the history with its images
			stale = estimator.Ranges{{To: len(h.history)}}
		}
		withoutImages = render(stale, len(h.history))
	}
	j.ask = func(ctx context.Context) (string, Usage, error) {
		text, usage, err := summarize(ctx, messages, request)
		if withoutImages != nil && exceedsBytes(err) {
			return summarize(ctx, withoutImages, request)
		}
		return text, usage, err
	}
	return j
}

func (h conversationHost[M]) Summarize(ctx context.Context, request SummaryRequest) (Measure, Usage, error) {
	j := h.newJob(request)
	j.text, j.usage, j.err = j.ask(ctx)
	return j.result()
}

func (h conversationHost[M]) Start(ctx context.Context, request SummaryRequest) Job {
	j := h.newJob(request)
	j.done = make(chan struct{})
	ctx, j.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(j.done)
		defer j.cancel()
		j.text, j.usage, j.err = j.ask(ctx)
	}()
	return j
}

func (j *summaryJob[M]) Done() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *summaryJob[M]) Wait(ctx context.Context) (Measure, Usage, error) {
	select {
	case <-j.done:
	case <-ctx.Done():
	}
	if !j.Done() {
		return Measure{}, Usage{}, ctx.Err()
	}
	return j.result()
}

func (j *summaryJob[M]) Cancel() bool {
	j.cancel()
	return false
}

// result stores the answer under the next handle, unless its words show it to be no summary. The loop judges how it ended.
// Where the host gives no stop reason, output that reaches the limit was cut off, and an empty answer with no usage may have been.
func (j *summaryJob[M]) result() (Measure, Usage, error) {
	c, usage, empty := j.conversation, j.usage, strings.TrimSpace(j.text) == ""
	if usage.Finish == finish.Unknown && (usage.Output >= j.request.MaxOutput || empty && usage.Output == 0) {
		usage.Finish = finish.Length
	}
	endedWell := usage.Finish == finish.Unknown || usage.Finish == finish.Complete
	switch {
	case j.err != nil:
		return Measure{}, usage, j.err
	case endedWell && !empty && !answer.IsSummary(j.text, j.request.Tokens, j.request.Warm):
		return Measure{}, usage, errImplausibleSummary
	}
	handle, record := c.state.Handles, answer.AsRecord(j.text)
	c.state.Handles++
	if empty {
		return Measure{}, usage, nil
	}
	c.state.Summaries[handle] = record
	return c.Adapter.Measure(c.Adapter.User(record)), usage, nil
}
