package textplay

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// This file is the provider's side of a Player: it answers the proxy's requests, as a provider.Responder.

// answer serves a request of the proxy. The call is the first that offers a tool of the client's, or ends as the client's did.
// Any other is the proxy's own.
func (p *Player) answer(r *provider.Request) (*provider.Reply, *provider.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	purpose := metrics.Side
	r.Kind = provider.SideKind
	if now := &p.now; now.prompt != nil && !now.served {
		last := now.prompt[len(now.prompt)-1].entries
		if countLacking(p.prefix.Tools, r.Tools) < len(p.prefix.Tools) || r.LastEntry().Hash == last[len(last)-1].Hash {
			purpose, r.Kind = metrics.Call, provider.AgentKind
			now.arrived = compare(now.prompt, r.Entries)
			p.weighPrefix(r)
		}
	}
	if purpose == metrics.Side && p.now.served && r.Repeats(&p.Accepted) { // the call once more, as after a timeout
		compare(p.now.prompt, r.Entries)
		p.weighPrefix(r)
	}
	a, f := p.Answer(r, p.delivery(r, purpose), p)
	if f == nil {
		a.ID, a.Created = "play_"+strconv.Itoa(p.now.index+1), time.Now()
	}
	return a, f
}

// countLacking counts the tools of one list that another has not.
func countLacking(tools, in []provider.Tool) (n int) {
	for _, t := range tools {
		if !slices.ContainsFunc(in, func(other provider.Tool) bool { return other.Name == t.Name }) {
			n++
		}
	}
	return n
}

// delivery gives a request the recorded time of the call in progress.
func (p *Player) delivery(r *provider.Request, purpose metrics.Purpose) provider.Delivery {
	s, i := p.session, p.now.index
	return provider.Delivery{Purpose: purpose, Route: s.Route(i), At: s.Calls[i].At, LongLife: s.LongLife(i) && !r.UsesMarkers(s.Route(i))}
}

// weighPrefix gives the system prompt and the tools their recorded weight, less what the proxy took out of captured ones.
//
// What it saves on a stand-in says nothing of the real text, so that is billed all the same, and noted apart. A proxy
// may move the prefix into a message, so the saving is taken from the whole of the first request that has this prefix.
func (p *Player) weighPrefix(r *provider.Request) {
	recorded, id := p.session.Prefix.Size, r.PrefixID()
	tokens := weigh(id.Size, provider.TotalSize(p.prefix.Prefix), recorded)
	if _, known := p.standInSavings[id.Hash]; !known && p.options.Prefix == nil {
		history := 0
		for _, m := range p.now.prompt {
			history += m.tokens + m.reasoningTokens
		}
		p.standInSavings[id.Hash] = max(0, recorded-tokens-max(0, provider.TotalSize(r.Entries)-history))
	}
	tokens += p.standInSavings[id.Hash]
	if len(r.Prefix) == 0 {
		r.Prefix = []provider.Entry{{Role: estimator.System}}
	}
	counted := id.Size
	for i := range r.Prefix {
		e := &r.Prefix[i]
		share := tokens
		if i < len(r.Prefix)-1 {
			share = tokens * e.Size / max(1, counted)
		}
		counted, tokens, e.Size = counted-e.Size, tokens-share, share
	}
}

// Call answers the client's call with the recorded reply.
func (p *Player) Call(r *provider.Request, d provider.Delivery) (*provider.Reply, *provider.Failure) {
	x, f := p.Send(r, d)
	if f != nil {
		p.Reject(r, x)
		return nil, f
	}
	now := &p.now
	x.Retry = now.refused
	x.Response.Usage.Output = p.session.Output(now.index)
	changed := p.noteBreak(r, x)
	edited := len(p.contents.edited)
	p.noteChanges(r, x)
	p.scorer.Proxy.Recorded = now.held
	p.scorer.Score(&x.Exchange, now.arrived.held(now.held, p.session.Measures))
	p.scorer.Current.Changed = changed
	if p.scorer.Proxy.Lost && len(p.contents.edited) > edited && !p.scorer.Current.ForcedReread {
		p.scorer.Current.ForcedReread = true
		p.scorer.Metrics.ForcedRereads++
	}
	now.served, p.last = true, r

	a := x.Reply()
	a.Text, a.Calls = strings.Join(now.reply.texts, "\n"), now.reply.calls
	if len(a.Calls) > 0 {
		a.End = provider.EndCall
	}
	return a, nil
}

// noteBreak lists the call if the proxy made it miss the cache. It returns what changed since the last call, if anything did.
func (p *Player) noteBreak(r *provider.Request, x *provider.Exchange) (changed string) {
	if p.last == nil {
		return ""
	}
	response := x.Response
	changed = r.FirstChange(p.last)
	switch {
	case changed != "":
	case response.Rewritten && p.lacksReasoning(r):
		changed = "the reasoning"
	case x.Unmarked:
		changed = "the cache markers"
	}
	response.Rewritten = changed != ""
	// A call is a break only if the client's own request extended its last one, and the cache was still there to be read.
	lost := min(p.last.Size(), response.Usage.Prompt) - response.Usage.CacheRead
	wasCold := response.Miss == cachemiss.Expired || response.Miss == cachemiss.Model || response.Miss == "" && !x.Unmarked
	if changed != "" && !p.now.compacted && !wasCold && lost > simulator.CacheTolerance && (p.changed || !p.asSent(r)) {
		score := &p.scorer.Proxy.Score
		score.Breaks = append(score.Breaks, routed.ProxyBreak{Call: p.now.index + 1, Changed: changed, Tokens: lost})
		p.scorer.Report(finding.Finding{Code: finding.CacheBroken, Detail: changed})
	}
	return changed
}

// lacksReasoning reports whether fewer replies arrived with their reasoning than the client sent.
func (p *Player) lacksReasoning(r *provider.Request) bool {
	lacking := 0
	for _, m := range p.now.prompt {
		if m.reasons {
			lacking++
		}
	}
	for i := range r.Entries {
		if r.Entries[i].Thinking.Present {
			lacking--
		}
	}
	return lacking > 0
}

// noteChanges notes what the proxy did to a served call, and what the reply then lacked.
func (p *Player) noteChanges(r *provider.Request, x *provider.Exchange) {
	now, m, view := &p.now, &p.scorer.Metrics, p.scorer.Proxy
	score, usage := &view.Score, x.Response.Usage
	addedTools := countLacking(r.Tools, p.prefix.Tools)
	score.AddedTools = max(score.AddedTools, addedTools)
	if now.arrived.shortened || len(r.Management.Applied) > 0 {
		score.ShortenedCalls++
	}
	if p.changed = p.changed || !p.asSent(r); p.changed {
		m.Acted = 1
	}
	if saved := p.standInSavings[r.PrefixID().Hash]; saved > 0 {
		prices := x.Route.TokenPrices(usage.Prompt, x.LongLife)
		price := prices.Uncached
		if usage.CacheRead > 0 {
			price = prices.CacheRead
		} else if usage.CacheWrite > 0 {
			price = prices.CacheWrite
		}
		score.StandInTokens += saved
		score.StandInUSD = metrics.Millionths(score.StandInUSD + float64(saved)*price)
	}
	p.notePrefixLoss(r)

	identifier, edit := p.contents.misses(now.reply, now.arrived.sent, &x.Seen, p.folder)
	miss := routed.ProxyMiss{Call: now.index + 1, Identifier: identifier, Edit: edit, Where: routed.Gone}
	switch {
	case !identifier && !edit:
	case now.arrived.addsImages:
		miss.Where = routed.InImage
		m.ImageMisses++
	case addedTools > 0:
		miss.Where = routed.Fetchable
		m.FetchableMisses++
	}
	view.Lost = (identifier || edit) && miss.Where == routed.Gone
	if identifier || edit {
		score.Misses = append(score.Misses, miss)
	}
}

// asSent reports whether a request is the client's, as far as the provider can tell.
func (p *Player) asSent(r *provider.Request) bool {
	c, hasMarkers := p.now.arrived, r.Markers > 0 || p.encoder.api != provider.Messages
	return len(c.added) == 0 && !c.shortened && hasMarkers && len(r.Management.Applied) == 0 && r.Setting == p.prefix.Setting &&
		r.PrefixID().Hash == p.prefix.PrefixID().Hash && !p.lacksReasoning(r)
}

// notePrefixLoss counts, once in a session, a request that lacks some of the client's tools, or its system prompt.
func (p *Player) notePrefixLoss(r *provider.Request) {
	if p.scorer.Metrics.PrefixLosses > 0 || p.now.arrived.addsImages || r.PrefixID().Hash == p.prefix.PrefixID().Hash {
		return
	}
	words := func(texts []string) int { return len(strings.Fields(strings.Join(texts, " "))) }
	count := &p.scorer.Metrics.PrefixLosses
	if lost := countLacking(p.prefix.Tools, r.Tools); lost > 0 && p.scorer.Proxy.Score.AddedTools == 0 {
		p.scorer.Fault(count, finding.Finding{Code: finding.ToolsLost, Amount: lost, Of: len(p.prefix.Tools)})
	} else if len(r.System) == 0 && !anyHolds(p.now.arrived.added, p.prefix.System[0]) {
		p.scorer.Fault(count, finding.Finding{Code: finding.SystemLost, Amount: words(p.prefix.System), Of: words(p.prefix.System)})
	}
}

// ownReplyTokens is the size of the made-up answer to a request of the proxy's own.
const ownReplyTokens = 300

// Write answers a request of the proxy's own, or writes a summary that it asked the provider for.
func (p *Player) Write(r *provider.Request, x *provider.Exchange) *provider.Reply {
	a := x.Reply()
	a.Usage.Output = ownReplyTokens
	a.Limit(r.MaxTokens)
	a.Text = standIn(p.now.index, a.Usage.Output)
	x.Response.Usage.Output = a.Usage.Output
	x.Purpose = metrics.Side // the scorer numbers summaries as the recording does
	p.scorer.Score(&x.Exchange, nil)
	p.scorer.Proxy.Score.OwnRequests++
	p.scorer.Metrics.Acted = 1
	return a
}

// Reject scores a request that was refused.
func (p *Player) Reject(_ *provider.Request, x *provider.Exchange) {
	if x.Purpose == metrics.Call {
		x.Retry, p.now.refused = p.now.refused, true
	}
	p.scorer.Score(&x.Exchange, nil)
}

// countInvalid scores a request that could not be read.
func (p *Player) countInvalid(f *provider.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scorer.Invalid(f.Message)
	p.now.refused = true
}

// WeighSummary has nothing to add to the count of a summary's text.
func (*Player) WeighSummary([]provider.Entry) {}
