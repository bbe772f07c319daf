package routed

import (
	"math"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// prediction is what the rules give for one recorded call.
type prediction struct {
	simulator.Response
	// sent is the prompt's size with no compaction.
	sent int
	// idle is how long the cache had been unused.
	idle time.Duration
}

// resend makes the recorded requests again, with the recorded compactions and warming, and visits each call.
// It uses no recorded cache read but the first call's.
func (r *Recording) resend(visit func(call int, rules *prediction)) {
	s := r.Unlimited()
	provider := s.NewProvider()
	recorded := recordedPrompts{Recording: r}
	var (
		prompt   estimator.Prompt
		rules    prediction
		lastUsed time.Duration
	)
	side := r.Side
	for i := range r.Calls {
		call := &r.Calls[i]
		for ; len(side) > 0 && side[0].Call <= i; side = side[1:] {
			if side[0].Kind == session.Warming && i > 0 {
				provider.Send(s.Route(i-1), simulator.Request{Prompt: prompt, At: side[0].At, LongLife: s.LongLife(i - 1), Aside: true})
				lastUsed = side[0].At
			}
		}
		s.Advance(provider, i)
		prompt = prompt.Append(estimator.Span{From: recorded.messages, To: call.Messages})
		request := s.Request(i)
		request.Paired = true
		request.Prompt = prompt
		if _, rewrite := recorded.advance(i, nil); rewrite != nil {
			request.Prompt = standIn(provider, prompt, rewrite, call.Usage.Prompt)
			if rewrite.kind != session.Truncation {
				prompt = request.Prompt
			}
		}
		if i == 0 {
			provider.OverrideCache(r.firstOverride())
		} else if r.prefixChanged(i) {
			provider.OverrideCache(simulator.CacheOverride{Lost: math.MaxInt32})
		}
		rules.Response = provider.Send(s.Route(i), request)
		rules.sent = r.Prefix.Size + provider.Sizes().Range(0, call.Messages)
		rules.idle = call.At - lastUsed
		lastUsed = call.At
		visit(i, &rules)
	}
}

// standIn is a prompt in which one message stands for all that a recorded compaction rewrote,
// of whatever size makes the prompt as large as the recorded one.
func standIn(provider *simulator.Provider, prompt estimator.Prompt, rewrite *rewrite, recorded int) estimator.Prompt {
	before, after := prompt.Slice(0, rewrite.from), prompt.Slice(rewrite.to, math.MaxInt)
	size := max(0, recorded-provider.Sizes().Prompt(before)-provider.Sizes().Spans(after))
	one := estimator.Span{From: rewrite.from, To: rewrite.to, Form: estimator.Summary, Handle: provider.AddSummary(size)}
	return slices.Concat(before, estimator.Prompt{one}, after)
}
