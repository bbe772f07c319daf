package play

import (
	"slices"

	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/staged"
)

// resumesSummary reports whether a request that looks like a call follows up on a staged bad summary.
func (p *Player) resumesSummary(r *provider.Request) bool {
	if len(p.pending) == 0 {
		return false
	}
	bad := p.pending[len(p.pending)-1]
	fault := bad.exchange.Response.Fault
	return fault != "" && p.repeatsOrder(r, bad) || fault == staged.Cut && p.asksForTheRest(r, bad)
}

// repeatsOrder reports whether a request gives the order of an earlier one again, as OpenCode 2 does with a reminder after it.
func (p *Player) repeatsOrder(r *provider.Request, earlier *pendingRequest) bool {
	return p.endsInOwnWords(r) && slices.ContainsFunc(r.Last, func(text string) bool {
		ordering := *r
		ordering.Instruction = text
		return p.orderIn(&ordering) == earlier.order
	})
}

// asksForTheRest reports whether a request has an answer that was cut off beside all that was to be summarized,
// as Claude Code's does. A call would have the answer in their place.
func (p *Player) asksForTheRest(r *provider.Request, cut *pendingRequest) bool {
	held := p.keptBytes(r.Prompt)
	for id := range cut.held {
		if cut.held.has(id) && !held.has(id) {
			return false
		}
	}
	return held.has(cut.answer)
}
