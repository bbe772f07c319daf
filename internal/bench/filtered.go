package bench

import (
	"cmp"
	"context"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Filter is what one filter made of each session.
type Filter struct {
	Name     string
	Sessions map[*session.Session]*routed.Filtering
}

// Filtered is a policy's contender again, with tool results that have passed a filter.
func Filtered(c Contender, f *Filter) Contender {
	c.filter = f
	return c
}

// FilterName names a contender's filter, if it has one.
func FilterName(c *Contender) string {
	if c.filter == nil {
		return ""
	}
	return c.filter.Name
}

// WithFilter is what a policy is called with a filter, which may be none.
func WithFilter(policy, filter string) string {
	if filter == "" {
		return policy
	}
	return policy + " + " + filter
}

// FilterScore is what a filter did to one session, under any policy.
type FilterScore struct {
	// ResultTokens is the size of all tool results as they were recorded, and RemovedTokens what the filter took off on arrival.
	ResultTokens  int `json:"result_tokens"`
	RemovedTokens int `json:"removed_tokens"`
	// LossyCalls lists the calls, from 1, whose reply needed text that the filter deleted.
	LossyCalls []int `json:"lossy_calls,omitempty"`
}

func (c *Contender) playFiltered(ctx context.Context, s *routed.Session, watch func(Step)) (SessionScore, error) {
	filtering := c.filter.Sessions[s.Recording.Session]
	filtered, err := s.Filtered(filtering)
	if err != nil {
		return SessionScore{}, err
	}
	score, err := PlayPolicy(ctx, filtered, c.Policy, watch)
	score.Filter = &FilterScore{}
	for i, m := range s.Messages {
		if m.Role == estimator.Tool {
			score.Filter.ResultTokens += m.Size
			score.Filter.RemovedTokens += m.Size - filtered.Messages[i].Size
		}
		if m != filtered.Messages[i] {
			score.Acted = 1
		}
	}
	for i, call := range filtering.Calls {
		if call.DeletedIdentifier || len(call.DeletedLines) > 0 {
			score.Filter.LossyCalls = append(score.Filter.LossyCalls, i+1)
		}
	}
	return score, err
}

// FilterEffect holds a policy with a filter against the same policy without.
type FilterEffect struct {
	// These sum the FilterScore of every session.
	ResultTokens  int `json:"result_tokens"`
	RemovedTokens int `json:"removed_tokens"`
	LossyCalls    int `json:"lossy_calls"`
	// The rest are summed over the Sessions in which both served as many calls. PromptTokens is what was sent without the filter.
	Sessions     int `json:"sessions_compared"`
	PromptTokens int `json:"prompt_tokens"`
	SavedTokens  int `json:"saved_tokens"`
	// SavedUSD is the fall in cost_usd, and SavedTotalUSD that in total_usd. They are nil if no call has a price.
	SavedUSD      *float64 `json:"saved_usd"`
	SavedTotalUSD *float64 `json:"saved_total_usd"`
}

// EffectOf compares the scores of one policy without a filter, and with it.
func EffectOf(plain, filtered []SessionScore) *FilterEffect {
	var e FilterEffect
	var before, after metrics.Metrics
	for s := range plain {
		f := cmp.Or(filtered[s].Filter, &FilterScore{})
		e.ResultTokens += f.ResultTokens
		e.RemovedTokens += f.RemovedTokens
		e.LossyCalls += len(f.LossyCalls)
		if plain[s].Served == filtered[s].Served {
			before.Add(&plain[s].Metrics)
			after.Add(&filtered[s].Metrics)
		}
	}
	sent := func(m *metrics.Metrics) int { return m.UncachedTokens + m.CacheReadTokens + m.CacheWriteTokens }
	e.Sessions, e.PromptTokens, e.SavedTokens = before.Sessions, sent(&before), sent(&before)-sent(&after)
	if before.UnpricedCalls < before.Calls {
		e.SavedUSD = new(metrics.Millionths(before.CostUSD - after.CostUSD))
		e.SavedTotalUSD = new(metrics.Millionths(before.TotalUSD - after.TotalUSD))
	}
	return &e
}
