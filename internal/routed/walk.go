package routed

import (
	"math"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// A step is one call in the walk of a recording.
type step struct {
	call int
	// prompts says which messages the call's prompt held, and how the agent rewrote its history just before.
	prompts recordedPrompts
	// sizes has what is left of each message, after the reasoning and other tokens that have left the prompt.
	sizes *estimator.Sizes
	// predicted is the provider's answer by the cache rules alone.
	predicted simulator.Response
	// uncompacted is the size that the prompt would have with no compaction.
	uncompacted int
	// idle is how long the cache had been unused.
	idle time.Duration
}

// walk makes the recorded requests again, with the recorded compactions and warming, and visits each call.
// It uses no recorded cache read but the first call's. It returns the prompts as the last call left them.
func (r *Recording) walk(visit func(*step)) *recordedPrompts {
	s := r.Unlimited()
	provider := s.NewProvider()
	now := step{prompts: recordedPrompts{Recording: r}, sizes: provider.Sizes()}
	var prompt estimator.Prompt
	var lastUsed time.Duration
	side := r.Side
	for i := range r.Calls {
		call := &r.Calls[i]
		for ; len(side) > 0 && side[0].Call <= i; side = side[1:] {
			if side[0].Kind == session.Warming && i > 0 {
				provider.Send(s.Route(i-1), simulator.Request{Prompt: prompt, At: side[0].At, LongLife: s.LongLife(i - 1), NotAgentCall: true})
				lastUsed = side[0].At
			}
		}
		s.Advance(provider, i)
		prompt = prompt.Append(estimator.Span{From: now.prompts.messages, To: call.Messages})
		request := s.Request(i)
		request.Paired = true
		request.Prompt = prompt
		now.prompts.advance(i)
		if rewrite := now.prompts.rewrite; rewrite != nil {
			request.Prompt = standIn(provider, prompt, rewrite, call.Usage.Prompt)
		}
		if now.prompts.compacted() {
			prompt = request.Prompt
		}
		if i == 0 {
			provider.OverrideCache(r.firstOverride())
		} else if r.prefixChanged(i) {
			provider.OverrideCache(simulator.CacheOverride{Lost: math.MaxInt32})
		}
		now.call = i
		provider.Answer(s.Route(i), &request, &now.predicted)
		now.uncompacted = r.Prefix.Size + now.sizes.Range(0, call.Messages)
		now.idle = call.At - lastUsed
		lastUsed = call.At
		visit(&now)
	}
	return &now.prompts
}

// standIn is a prompt in which one message stands for all that a recorded compaction rewrote,
// of whatever size makes the prompt as large as the recorded one.
func standIn(provider *simulator.Provider, prompt estimator.Prompt, rewrite *rewrite, recorded int) estimator.Prompt {
	before, after := prompt.Slice(0, rewrite.from), prompt.Slice(rewrite.to, math.MaxInt)
	size := max(0, recorded-provider.Sizes().Prompt(before)-provider.Sizes().Spans(after))
	one := estimator.Span{From: rewrite.from, To: rewrite.to, Form: estimator.Summary, Handle: provider.AddSummary(size)}
	return slices.Concat(before, estimator.Prompt{one}, after)
}
