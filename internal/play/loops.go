package play

import (
	"net/http"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// This file deals with requests that get a session no further: the same one again, an endless loop, or a call with no tool.

// mostRequests ends a loop of requests that are neither summary requests nor rejected. No call has so many beside it.
const mostRequests = 5 * routed.MostSetbacks

// countRequest ends the session if its next call has taken too many requests.
func (p *Player) countRequest(setback bool) {
	p.requests++
	p.sinceReply++
	if setback {
		p.setbacks++
	}
	if !p.ranAway && (p.setbacks > routed.MostSetbacks || p.sinceReply > mostRequests) {
		p.ranAway, p.over, p.rejected = true, true, true
		p.scorer.EndRunaway(p.sinceReply)
	}
}

func runawayFailure() *provider.Failure {
	return provider.Fail(http.StatusGone, "the session is over: one call took too many requests")
}

// isResent reports whether a request is the last served call once more, as after a timeout in the client.
func (p *Player) isResent(r *provider.Request) bool {
	return p.lastReply != nil && r.Kind == "" && !r.AsksForNoOutput() && r.Repeats(&p.Accepted) && len(r.Entries) == len(p.Last) &&
		r.Setting == p.Setting
}

// answerAgain bills such a request as a retry, and gives it the same reply.
func (p *Player) answerAgain(r *provider.Request) (*provider.Reply, *provider.Failure) {
	r.Kind = provider.AgentKind
	d := p.deliveryNow(r, metrics.Side)
	x, f := p.Send(r, d)
	if f != nil {
		p.Reject(r, x)
		return nil, f
	}
	a := *p.lastReply
	x.Response.Usage.Output = a.Usage.Output
	a.Usage.Usage = x.Response.Usage
	p.scorer.Score(&x.Exchange, nil)
	p.scorer.Metrics.Retries++
	return &a, nil
}

// isCallWithoutTool reports whether a request that lacks the played tool ends as the next call would: in what the agent has just fetched.
// It is answered as a summary request, which it may be. If the agent then gives up, it was a call.
func (p *Player) isCallWithoutTool(r *provider.Request) bool {
	if !p.Served || !p.isDue() {
		return false
	}
	lead, last := p.steps[p.cursor].lead, r.LastSaid()
	other := func(piece filler.Piece) bool { return !slices.Contains(lead, piece.ID) }
	return last.Role != estimator.Assistant && len(last.Pieces) > 0 && !slices.ContainsFunc(last.Pieces, other) &&
		!provider.AsksForSummary(r.Instruction) && !r.BriefsSummarizer()
}
