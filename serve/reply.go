package serve

import (
	"cmp"
	"math"
	"net/http"
	"strings"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// plainWords have four bytes and one o200k_base token each.
const plainWords = " the old cat and its new dog ran far off for one red hat but did not get any"

// filler returns a text that weighs so many tokens, once the units that stand beside it are added.
// It is the tag and then plain words, in the frame. What does not fit is left out: first the frame, then the tag.
func (e *engine) filler(tokens, beside int, tag string, frame filler.Frame) string {
	c := e.counter
	if frame.Fixed {
		return frame.Open
	}
	units := tokens * provider.BytesPerToken
	if !c.ByLength {
		units = int(math.Round(float64(tokens) / c.Factor))
	}
	units -= beside
	open, closing := frame.Open+tag, frame.Close
	if c.Units(open)+c.Units(closing) > units && !frame.JSON {
		open, closing = tag, ""
	}
	if c.Units(open) > units && !frame.JSON {
		open = ""
	}
	length := max(0, units-c.Units(open)-c.Units(closing))
	if !c.ByLength {
		length *= provider.BytesPerToken
	}
	return open + strings.Repeat(plainWords, length/len(plainWords)+1)[:length] + closing
}

// reasoningShare is the part of a reply, one token in so many, that is reasoning where the request asks for it.
const reasoningShare = 4

// makeUp writes the reply to an accepted request, with a tool call if that is not nil.
// It tells the exchange how large the reply came out.
func (t *turn) makeUp(r *provider.Request, x *provider.Exchange, call *provider.ToolCall) *provider.Reply {
	t.replies = (t.replies + 1) % filler.ReplyRange
	id := filler.Tag{Session: t.session.id, Reply: t.replies}
	a := x.Reply()
	a.ID, a.Created = id.Text(filler.ReplyMark), t.now
	mark, around, tokens := filler.ReplyMark, r.ReplyFrame(), t.options.ReplyTokens
	if x.Purpose == metrics.Summary {
		mark, around, tokens = filler.SummaryMark, r.SummaryFrame(), x.Response.Usage.Output
	}

	a.Usage.Output = min(cmp.Or(r.ReplyTokens, tokens), provider.MaxReplyTokens)
	callUnits := 0
	switch {
	case call != nil:
		callUnits = t.counter.Units(call.Name) + t.counter.Units(call.Arguments)
		a.Usage.Output = max(a.Usage.Output, t.counter.Tokens(callUnits))
		a.Calls = []provider.ToolCall{{Tool: call.Tool, ID: a.ID, Arguments: call.Arguments}}
		a.End = provider.EndCall
		around = filler.Frame{}
	case around.Fixed:
		a.Usage.Output = t.counter.Tokens(t.counter.Units(around.Open))
	}
	a.Limit(cmp.Or(r.MaxTokens, x.Route.MaxOutput))
	if r.Kind == provider.UpkeepKind {
		a.Cut(min(r.MaxTokens, provider.MaxUpkeepTokens), provider.EndMaxTokens)
	}
	if a.Calls == nil {
		callUnits = 0
	}
	if r.Thinks && x.Purpose == metrics.Call && !around.Fixed {
		a.Usage.Reasoning = (a.Usage.Output - t.counter.Tokens(callUnits)) / reasoningShare
		a.Signature = provider.Sign(r.BoundTo, a.Usage.Reasoning)
	}
	a.Text = t.filler(a.Usage.Output-a.Usage.Reasoning, callUnits, id.Text(mark), around)
	x.Response.Usage.Output = a.Usage.Output
	return a
}

// planCall returns the tool call that a reply to the request may make under the options, or nil.
func (e *engine) planCall(r *provider.Request) (*provider.ToolCall, *provider.Failure) {
	o := &e.options
	if !r.ForcesCall() && o.ToolRounds <= 0 {
		return nil, nil
	}
	call, f := r.PlanCall(o.Tool)
	if call == nil || o.ToolArguments == "" || o.Tool != "" && call.Name != o.Tool {
		return call, f
	}
	given, f := httpapi.Decode([]byte(o.ToolArguments))
	if f != nil {
		return nil, provider.Fail(http.StatusInternalServerError, "the tool arguments that the server was started with are not a JSON object")
	}
	call.Arguments = content.Compact(given)
	return call, nil
}
