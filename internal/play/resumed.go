package play

import (
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/staged"
)

// resumesSummary reports whether a request asks for the rest of a summary that was cut off, as Claude Code does.
// It then has that answer beside all that was to be summarized, where a call would have it in their place.
func (p *Player) resumesSummary(r *provider.Request) bool {
	if len(p.pending) == 0 {
		return false
	}
	cut := p.pending[len(p.pending)-1]
	if cut.exchange.Response.Fault != staged.Cut {
		return false
	}
	held := p.keptBytes(r.Prompt)
	for id := range cut.held {
		if cut.held.has(id) && !held.has(id) {
			return false
		}
	}
	return held.has(cut.answer)
}
