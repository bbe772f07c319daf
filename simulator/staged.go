package simulator

import (
	"cmp"
	"time"

	"github.com/ctxbench/ctxbench/internal/staged"
)

// Throttle returns the error of a 429 if the route has staged one for the agent's next request, and otherwise nil.
func (p *Provider) Throttle(route *Route, at time.Duration) error {
	if p.takeFault(route, at, staged.Throttled) {
		return staged.ErrThrottled
	}
	return nil
}

// takeFault reports whether a request meets a fault, and counts it if so.
func (p *Provider) takeFault(route *Route, at time.Duration, fault staged.Fault) bool {
	plan := &route.Faults.Staged
	if plan.Fault != fault || at < plan.From || p.session.faults >= plan.Times {
		return false
	}
	p.session.faults++
	return true
}

// spoilSummary gives an accepted summary request the answer that the route has staged, and reports whether there is one.
func (p *Provider) spoilSummary(route *Route, request *Request, response *Response) bool {
	const cutShare, sentenceTokens = 4, 20
	output := &response.Usage.Output
	switch at := request.At; {
	case request.ByProvider: // its answer may be encrypted, so no agent could tell that it is bad
		return false
	case p.takeFault(route, at, staged.Empty):
	case p.takeFault(route, at, staged.Cut):
		*output = route.SummaryTokens / cutShare
	case p.takeFault(route, at, staged.Large):
		*output = min(response.Size, cmp.Or(request.Output, route.SummaryRoute().MaxOutput, response.Size))
	case request.MayCall && p.takeFault(route, at, staged.CallsTool):
		*output = sentenceTokens
	default:
		return false
	}
	response.Fault = route.Faults.Staged.Fault
	return true
}
