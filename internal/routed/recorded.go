package routed

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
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
	// Parts is the prompt of the latest call, in order. The first Unchanged of them are as in the request before.
	Parts     []Part
	Unchanged int
	// MissUSD is what a call paid for the tokens that the call before had left in the cache, beyond reading them.
	MissUSD float64
	// RereadUSD is the modelled part of a call's bill that went to reading again what recorded compactions removed.
	RereadUSD float64
}

// Recorded visits every billed request of the recorded agent, in order, with the usage that the log has.
// What the log lacks, such as cache reads, comes from the cache rules. Each request is priced on the model that it
// was recorded on, at the session's route's prices if that is the same model. The route's window plays no part.
func (s *Session) Recorded(visit func(*RecordedRequest)) {
	p := &recordedPlayer{session: s, recording: s.Recording, visit: visit, side: s.Recording.Side, layout: layout{recording: s.Recording}}
	prompts := s.Recording.walk(p.call)
	prompts.advance(len(s.Calls))
	p.before(len(s.Calls), prompts)
}

type recordedPlayer struct {
	session   *Session
	recording *Recording
	visit     func(*RecordedRequest)
	layout    layout
	// side is the side calls that are still to come.
	side []session.SideCall
	// last is the usage of the last call.
	last estimator.Usage
	// request and response are those of the call at hand, which saves allocating them for each.
	request  RecordedRequest
	response simulator.Response
}

func (p *recordedPlayer) send(request RecordedRequest) {
	p.request = request
	p.request.Parts, p.request.Unchanged = p.layout.parts, p.layout.unchanged
	p.layout.unchanged = len(p.layout.parts)
	p.visit(&p.request)
}

// before sends the side calls and the summary requests that came before call i.
func (p *recordedPlayer) before(i int, prompts *recordedPrompts) {
	for ; len(p.side) > 0 && p.side[0].Call <= i; p.side = p.side[1:] {
		p.send(RecordedRequest{Exchange: p.session.sideExchange(&p.side[0]), Call: p.side[0].Call})
	}
	for _, summary := range prompts.summarized {
		p.send(RecordedRequest{Exchange: p.summaryExchange(summary.compaction), Call: i, Held: summary.request})
	}
}

func (p *recordedPlayer) call(now *step) {
	r, i, prompts := p.recording, now.call, &now.prompts
	p.before(i, prompts)
	usage := r.billedUsage(now)
	usage.Output = r.Output(i)
	p.response = simulator.Response{
		Size: usage.Prompt, Usage: usage, Miss: p.miss(i, usage, &now.predicted), Rewritten: prompts.compacted() && i > 0,
	}
	if prompts.truncated() {
		p.response.Size = max(usage.Prompt, now.uncompacted)
		p.response.Miss = cachemiss.Truncated
	}
	x := r.billedExchange(i, p.session.atStatedPrices(r.Model(i), i), &p.response)
	p.layout.advance(now, usage.Prompt)
	p.send(RecordedRequest{
		Exchange: x, Call: i, Held: prompts.seen(i), Compacted: prompts.compacted(), MissUSD: p.missUSD(&x), RereadUSD: p.session.loggedRereadUSD(i),
	})
	p.last = usage
}

func (p *recordedPlayer) missUSD(x *metrics.Exchange) float64 {
	usage := &x.Response.Usage
	missed := min(p.last.Prompt, usage.Prompt) - usage.CacheRead
	if x.Response.Miss == "" || missed <= 0 {
		return 0
	}
	bill := x.Bill()
	paid := (bill.Uncached + bill.CacheWrite) / float64(usage.Prompt-usage.CacheRead)
	return float64(missed) * max(0, paid-x.Route.TokenPrices(usage.Prompt, false).CacheRead)
}

// miss is why a recorded call read less than the one before it left in the cache, if it did.
func (p *recordedPlayer) miss(i int, usage estimator.Usage, rules *simulator.Response) cachemiss.Cause {
	model, left := p.recording.model(i), min(p.last.Prompt, usage.Prompt)
	switch {
	case model.declinedCache(), model.unlimited.Cache.Kind == catalog.CacheNone:
		return ""
	case i == 0:
		return cachemiss.First
	case p.recording.calls[i].compacted && rules.Miss != cachemiss.Expired:
		return cachemiss.Rewrite
	case !p.recording.hasCacheRead(i):
		return rules.Miss
	case usage.CacheRead >= left || matches(left, usage):
		return ""
	case p.recording.prefixChanged(i):
		return cachemiss.Prefix
	case rules.Miss != "":
		return rules.Miss
	case p.recording.Calls[i].MissReason == "messages_changed":
		return cachemiss.Edit
	case usage.CacheRead < rules.Usage.CacheRead && !matches(rules.Usage.CacheRead, usage):
		return cachemiss.Evicted
	default: // the rules round a read down
		return ""
	}
}

// summaryExchange is the request for a recorded summary. One that the log does not bill is taken to read the last prompt from the cache.
func (p *recordedPlayer) summaryExchange(c *session.Compaction) metrics.Exchange {
	x := p.session.loggedExchange(metrics.Summary, c.Call, c.Model, &c.Summarizer)
	x.Took = c.Duration
	modelled := c.Summarizer.Prompt == 0
	switch {
	case modelled && c.Call == 0: // another session's log has the bill
		x.Idle = true
	case modelled:
		usage := estimator.Usage{Prompt: p.last.Prompt + p.last.Output + simulator.InstructionTokens, Output: p.recording.summaryTokens(c)}
		if p.last.CacheRead+p.last.CacheWrite > 0 {
			usage.CacheRead = p.last.Prompt
		}
		x.Response = &simulator.Response{Size: usage.Prompt, Usage: usage}
	}
	return x
}

// PlayRecorded scores what really happened.
func (sc *Scorer) PlayRecorded() {
	s := sc.session
	sc.Metrics.UnpricedCalls, sc.Metrics.AssumedPriceCalls = 0, 0
	sc.recorded, sc.Metrics.CallsWithoutContents = true, len(s.Calls)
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
