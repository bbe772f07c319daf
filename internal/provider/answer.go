package provider

import "github.com/ctxbench/ctxbench/replay/metrics"

// Responder is a backend's part in answering a request: it writes the replies, and keeps the score.
type Responder interface {
	// Call answers the agent's own request, which it passes to [Conversation.Send].
	Call(r *Request, d Delivery) (*Reply, *Failure)
	// Write answers any other request, once the provider has accepted it.
	Write(r *Request, x *Exchange) *Reply
	// Reject scores a request that the provider refused, or that failed.
	Reject(r *Request, x *Exchange)
	// WeighSummary finishes the size of a summary by the provider, which is then the whole history.
	WeighSummary(summary []Entry)
}

// Answer checks a request, makes the edits and the compaction that it asks of the provider, and has it answered.
func (c *Conversation) Answer(r *Request, d Delivery, by Responder) (*Reply, *Failure) {
	if x, f := c.check(r, d); f != nil {
		by.Reject(r, x)
		return nil, f
	}
	r.BoundTo = r.history()
	r.ApplyEdits()
	switch {
	case d.Purpose != metrics.Call:
		a, f := c.answerOther(r, d, by)
		if f == nil && d.Purpose == metrics.Summary && r.Management.CompactNow {
			a.intoProviderSummary()
		}
		return a, f
	case r.needsCompaction():
		return c.compactFirst(r, d, by)
	default:
		return by.Call(r, d)
	}
}

// answerOther answers a request that is not the agent's own call.
func (c *Conversation) answerOther(r *Request, d Delivery, by Responder) (*Reply, *Failure) {
	x, f := c.Send(r, d)
	if f != nil {
		by.Reject(r, x)
		return nil, f
	}
	return by.Write(r, x), nil
}

// compactFirst has the provider summarize the history, and then answers the call from that summary.
func (c *Conversation) compactFirst(r *Request, d Delivery, by Responder) (*Reply, *Failure) {
	summarize := d
	summarize.Purpose = metrics.Summary
	a, f := c.answerOther(r, summarize, by)
	if f != nil {
		return nil, f
	}
	if a.Text == "" { // the summarizer gave nothing, so the history stands
		return by.Call(r, d)
	}
	a.intoProviderSummary()
	if r.Management.Pause {
		return a, nil
	}
	r.replaceBySummary(c.counter, a.Summary.Text)
	by.WeighSummary(r.Entries)
	summary := a.Summary
	if a, f = by.Call(r, d); f == nil {
		a.Summary = summary
	}
	return a, f
}
