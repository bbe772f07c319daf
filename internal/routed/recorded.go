package routed

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// RecordedRequest is one billed request of the recorded agent. It and all that it points to are valid until the next.
type RecordedRequest struct {
	metrics.Exchange
	// Call indexes the call that it is, or that it came before. After the last call, it is their number.
	Call int
	// Held is the messages that the prompt of a call or a summary request held.
	Held estimator.Prompt
	// Compacted is set on a call before which the agent rewrote its history.
	Compacted bool
	// Modelled is set on a summary request that the log does not bill. It is taken to read the last prompt from the cache.
	Modelled bool
}

// Recorded visits every billed request of the recorded agent, in order, with the usage that the log has.
// What the log lacks, such as cache reads, comes from the cache rules. Each request is priced on the model that it
// was recorded on, at the session's route's prices if that is the same model. The route's window plays no part.
func (s *Session) Recorded(visit func(*RecordedRequest)) {
	p := &recordedPlayer{Session: s, visit: visit, prompts: recordedPrompts{Recording: s.Recording}, side: s.Recording.Side}
	s.Recording.resend(p.call)
	p.sideCalls(len(s.Calls))
	p.prompts.advance(len(s.Calls), p.summarize)
}

type recordedPlayer struct {
	*Session
	visit   func(*RecordedRequest)
	prompts recordedPrompts
	// side is the side calls that are still to come.
	side []session.SideCall
	// last is the usage of the last call.
	last estimator.Usage
	// request and response are those of the call at hand, which saves allocating them for each.
	request  RecordedRequest
	response simulator.Response
}

func (p *recordedPlayer) sideCalls(before int) {
	for ; len(p.side) > 0 && p.side[0].Call <= before; p.side = p.side[1:] {
		side, purpose := &p.side[0], metrics.Side
		if side.Kind == session.Warming {
			purpose = metrics.Upkeep
		}
		p.visit(&RecordedRequest{Exchange: p.loggedExchange(purpose, side.Call, side.Model, &side.Usage), Call: side.Call})
	}
}

func (p *recordedPlayer) call(i int, rules *prediction) {
	call := &p.Calls[i]
	p.sideCalls(i)
	held, rewrite := p.prompts.advance(i, p.summarize)
	usage := p.Recording.billedUsage(i, rules)
	response := &p.response
	*response = simulator.Response{Size: usage.Prompt, Usage: usage}
	x := p.Recording.billedExchange(i, p.atStatedPrices(p.Recording.model(i).unlimited, i), response)
	response.Usage.Output = call.Usage.Output
	if call.Replied {
		response.Usage.Output = p.Recording.output(i, call.Usage.Output, p.Recording.Messages[call.Messages].Size)
	}
	response.Miss = p.miss(i, response.Usage, rules)
	compacted := rewrite != nil && rewrite.kind != session.Truncation
	response.Rewritten = compacted && i > 0
	if rewrite != nil && !compacted {
		response.Size = max(response.Size, rules.sent)
		response.Miss = simulator.MissTruncated
	}
	p.request = RecordedRequest{Exchange: x, Call: i, Held: held, Compacted: compacted}
	p.visit(&p.request)
	p.last = response.Usage
}

// miss is why a recorded call read less than the one before it left in the cache, if it did.
func (p *recordedPlayer) miss(i int, usage estimator.Usage, rules *prediction) simulator.Miss {
	model, left := p.Recording.model(i), min(p.last.Prompt, usage.Prompt)
	switch {
	case model.declinedCache(), model.unlimited.Cache.Kind == catalog.CacheNone:
		return ""
	case i == 0:
		return simulator.MissFirst
	case p.Recording.calls[i].compacted && rules.Miss != simulator.MissExpired:
		return simulator.MissRewrite
	case !p.Recording.hasCacheRead(i):
		return rules.Miss
	case usage.CacheRead >= left || matches(left, usage):
		return ""
	case p.Recording.prefixChanged(i):
		return simulator.MissPrefix
	case rules.Miss != "":
		return rules.Miss
	case p.Calls[i].MissReason == "messages_changed":
		return simulator.MissEdit
	case usage.CacheRead < rules.Usage.CacheRead && !matches(rules.Usage.CacheRead, usage):
		return simulator.MissEvicted
	default: // the rules round a read down
		return ""
	}
}

func (p *recordedPlayer) summarize(c *session.Compaction, request estimator.Prompt) {
	x := p.loggedExchange(metrics.Summary, c.Call, c.Model, &c.Summarizer)
	x.Took = c.Duration
	modelled := c.Summarizer.Prompt == 0
	switch {
	case modelled && c.Call == 0: // another session's log has the bill
		x.Idle = true
	case modelled:
		usage := estimator.Usage{Prompt: p.last.Prompt + p.last.Output + simulator.InstructionTokens, Output: p.Recording.summaryTokens(c)}
		if p.last.CacheRead+p.last.CacheWrite > 0 {
			usage.CacheRead = p.last.Prompt
		}
		x.Response = &simulator.Response{Size: usage.Prompt, Usage: usage}
	}
	p.visit(&RecordedRequest{Exchange: x, Call: c.Call, Held: request, Modelled: modelled})
}

// PlayRecorded scores what really happened.
func (sc *Scorer) PlayRecorded() {
	s := sc.session
	sc.Metrics.UnpricedCalls, sc.Metrics.AssumedPriceCalls = 0, 0
	sc.side = len(s.Recording.Side) // they come in their places
	for i := range s.Calls {
		sc.countPrices(1, s.atStatedPrices(s.Recording.model(i).unlimited, i))
	}
	s.Recorded(func(r *RecordedRequest) {
		sc.Begin(min(r.Call, len(s.Calls)-1))
		if r.Compacted {
			sc.Compacted()
		}
		sc.Score(&r.Exchange, r.Held)
	})
	sc.losses.rereads = rereads{} // they are among the recorded calls
}
