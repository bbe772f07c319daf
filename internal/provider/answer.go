package provider

// Responder answers the two requests that a compaction by the provider makes of one.
type Responder interface {
	Summarize(r *Request) (*Reply, *Failure)
	// WeighSummary finishes the size of the summary, which is then the whole history.
	WeighSummary(summary []Entry)
	Call(r *Request) (*Reply, *Failure)
}

// CompactFirst answers an agent's request, and first has the provider summarize it if the request asks for that.
func CompactFirst(r *Request, counter *Counter, by Responder) (*Reply, *Failure) {
	if !r.NeedsCompaction() {
		return by.Call(r)
	}
	a, f := by.Summarize(r)
	if f != nil {
		return nil, f
	}
	if a.Text == "" { // the summarizer gave nothing, so the history stands
		return by.Call(r)
	}
	a.IntoProviderSummary()
	if r.Management.Pause {
		return a, nil
	}
	r.replaceBySummary(counter, a.Summary.Text)
	by.WeighSummary(r.Entries)
	summary := a.Summary
	if a, f = by.Call(r); f == nil {
		a.Summary = summary
	}
	return a, f
}
