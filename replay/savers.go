package replay

import (
	"slices"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
)

// judgeSavers holds each proxy against the row that played the same text directly on its route.
func (r *Result) judgeSavers() {
	r.Savers = nil
	for i := range r.Results {
		o := &r.Results[i]
		if o.BySession[0].Proxy == nil {
			continue
		}
		direct := slices.IndexFunc(r.Results[:i], func(other Outcome) bool {
			return other.Route == o.Route && other.BySession[0].Proxy != nil && other.BySession[0].Proxy.Direct
		})
		if direct < 0 {
			continue
		}
		saver := judge.WeighSaver(r.proxyRun(direct), r.proxyRun(i))
		r.Savers = append(r.Savers, saver)
		for v := range r.Verdict {
			r.Verdict[v].Qualify(&saver, &o.Metrics)
		}
	}
}

func (r *Result) proxyRun(i int) judge.ProxyRun {
	o := &r.Results[i]
	run := judge.ProxyRun{Row: judge.Row{Policy: o.Policy, Route: o.Route, Index: i}, Total: &o.Metrics, Sessions: bench.MetricsOf(o.BySession)}
	for s := range o.BySession {
		if p := o.BySession[s].Proxy; p != nil {
			run.AddedTools += p.AddedTools
			run.ShortenedCalls += p.ShortenedCalls
			run.OwnRequests += p.OwnRequests
		}
	}
	return run
}
