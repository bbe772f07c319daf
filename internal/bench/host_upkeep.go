package bench

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// never is when the call after a session's last comes. A policy cannot know that, so it keeps the cache up as it would in any pause.
const never = time.Duration(math.MaxInt64)

// keepUp lets the policy look after the cache, from the call that it has just made until the next is sent.
func (h *host) keepUp(ctx context.Context, next time.Duration) error {
	for {
		at, due := h.policy.NextUpkeep()
		if !due || time.Duration(at.UnixNano()) >= next {
			return nil
		}
		h.usual.At = time.Duration(at.UnixNano())
		h.usual.Upkeep = true
		err := h.policy.Upkeep(ctx, h, at)
		if _, rejected := errors.AsType[*simulator.Rejection](err); err != nil && !rejected && !errors.Is(err, policies.ErrSummary) {
			return err
		}
	}
}

// Warm sends the last request again.
func (h *host) Warm(_ context.Context, request policies.Request) (policies.Usage, error) {
	route, sent := h.route, h.request(request.Prompt, request.WithoutThinking, request.CacheLifetime)
	sent.Output = policies.RenewalOutput
	sent.NotAgentCall = true
	response := h.provider.Send(route, sent)
	if response.Rejection == nil {
		response.Usage.Output = policies.RenewalOutput
	}
	h.scorer.Score(&metrics.Exchange{Purpose: metrics.Upkeep, Route: route, Response: &response, LongLife: sent.LongLife, Idle: true}, nil)
	if response.Rejection != nil {
		return policies.Usage{}, policyError(response.Rejection)
	}
	return response.Usage, nil
}
