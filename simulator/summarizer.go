package simulator

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/ctxbench/ctxbench/internal/staged"
)

// Faults make the summarizer misbehave. The zero value is one that always works.
type Faults struct {
	// Fail, Empty and Oversize are the shares of requests that end in an error,
	// return nothing, and return as much as they were given.
	Fail     float64 `json:"fail,omitempty" yaml:"fail,omitempty"`
	Empty    float64 `json:"empty,omitempty" yaml:"empty,omitempty"`
	Oversize float64 `json:"oversize,omitempty" yaml:"oversize,omitempty"`
	// Growth is the share by which each summary is larger than the one before.
	Growth float64 `json:"growth,omitempty" yaml:"growth,omitempty"`
	// Seed picks the requests that go wrong. The nth of a session goes the same way under every policy.
	Seed int `json:"seed,omitempty" yaml:"seed,omitempty"`
	// Staged are the faults that an audit places exactly. No config file states them.
	Staged staged.Faults `json:"-" yaml:"-"`
}

// InstructionTokens is the size of the instruction that ends a summary request, unless Request.Extra states it.
const InstructionTokens = 150

// ErrSummarizer is a summary request that failed, as Faults.Fail asked. It is not billed.
var ErrSummarizer = errors.New("the summarizer failed")

// Summarize sends a summary request to the route's summarizer, under the same rules as any other.
// An accepted one has the summary's size as Usage.Output, and takes the next summary handle.
func (p *Provider) Summarize(route *Route, request Request) (Response, error) {
	faults := &route.Faults
	draw := 1.0
	if faults.Fail+faults.Empty+faults.Oversize > 0 {
		draw = rand.New(rand.NewPCG(p.session.seed+uint64(faults.Seed), uint64(p.session.requests))).Float64()
	}
	p.session.requests++
	if draw < faults.Fail || p.takeFault(route, request.At, staged.Failed) {
		return Response{}, ErrSummarizer
	}
	request.NotAgentCall, request.Extra = true, cmp.Or(request.Extra, InstructionTokens)
	response := p.Send(route.SummaryRoute(), request)
	switch {
	case response.Rejection != nil:
		return response, nil //nolint:nilerr // a rejection is an answer, as from Send
	case p.spoilSummary(route, &request, &response), draw < faults.Fail+faults.Empty:
	case draw < faults.Fail+faults.Empty+faults.Oversize:
		response.Usage.Output = response.Size
	default:
		size := float64(route.SummaryTokens) * math.Pow(1+faults.Growth, float64(p.session.summaries))
		response.Usage.Output = int(min(math.Round(size), float64(max(route.Window, route.SummaryTokens))))
		p.session.summaries++
	}
	p.sizes.AddSummary(response.Usage.Output + request.Restored)
	return response, nil
}

// SummaryRoute is the route that summary requests go to.
func (r *Route) SummaryRoute() *Route {
	if r.Summarizer != nil {
		return r.Summarizer
	}
	return r
}
