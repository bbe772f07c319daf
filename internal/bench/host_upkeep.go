package bench

import (
	"context"
	"errors"
	"time"

	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// upkeepBefore returns the time of any upkeep that falls due before call i. No call follows a session's last,
// but a policy cannot know that, so it keeps the cache up as it would in any pause.
func (h *host) upkeepBefore(i int) (at time.Time, due bool) {
	at, due = h.loop.NextUpkeep()
	return at, due && (i == len(h.session.Calls) || time.Duration(at.UnixNano()) < h.session.Calls[i].At)
}

// keepUp lets the policy look after the cache, from the call that it has just made until call i.
func (h *host) keepUp(ctx context.Context, i int) error {
	for {
		at, due := h.upkeepBefore(i)
		if !due {
			return nil
		}
		h.at, h.upkeep = time.Duration(at.UnixNano()), true
		err := h.loop.Upkeep(ctx, h, at)
		if _, rejected := errors.AsType[*simulator.Rejection](err); err != nil && !rejected && !errors.Is(err, policies.ErrSummary) {
			return err
		}
	}
}

// Warm sends the last request again.
func (h *host) Warm(_ context.Context, request policies.Request) (policies.Usage, error) {
	route, sent := h.route, simulator.Request{Output: policies.RenewalOutput, NotAgentCall: true}
	h.fill(&sent, request.Prompt, request.WithoutThinking, request.CacheLifetime)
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
