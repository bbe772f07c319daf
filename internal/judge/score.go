package judge

import (
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/stats"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Score is what a verdict needs to know of one session under one contender.
// Lists of scores that are compared have the same sessions in the same order.
type Score struct {
	Calls, Served, Faults, Compactions int
	// Cost and Loss are in the units of a Basis. Each is NaN where the input cannot show it.
	Cost, Loss float64
	// Rereads is the forced re-reads, or NaN. It is the second kind of loss, and "no more loss" means both.
	Rereads float64
	// Misses is the context misses and Wait the seconds of waiting, or NaN. They stand beside the trade.
	Misses, Wait float64
	Acted        bool
	// Truncated is set when the provider dropped part of a prompt in silence.
	Truncated bool
}

// Basis names the metrics in which the two sides of the trade are counted.
type Basis struct {
	// Cost is total_usd, cost_usd or UncachedTokens.
	Cost string `json:"cost"`
	// Loss is lost_context or context_misses.
	Loss string `json:"loss"`
}

// UncachedTokens is the cost where dollars say nothing: all prompt tokens that were not read from the cache.
const UncachedTokens = "uncached_tokens"

// The metrics that a score is made from.
var (
	totalUSD      = metrics.MustFind("total_usd")
	costUSD       = metrics.MustFind("cost_usd")
	lostContext   = metrics.MustFind("lost_context")
	contextMisses = metrics.MustFind("context_misses")
	forcedRereads = metrics.MustFind("forced_rereads")
	waitSeconds   = metrics.MustFind("wait_seconds")
)

// BasisOf picks the fullest metrics that the totals of all contenders can show. Cost is in dollars unless the
// route is free or most calls have no price. Scores with no modelled effects lack total_usd and lost_context.
func BasisOf(totals ...*metrics.Metrics) Basis {
	basis := Basis{Cost: totalUSD.Key, Loss: lostContext.Key}
	noDollars := false
	for _, m := range totals {
		if m.CallsWithoutEffects > 0 {
			basis = Basis{Cost: costUSD.Key, Loss: contextMisses.Key}
		}
		free := metrics.Millionths(m.CostUSD-m.SideUSD) == 0 && m.Served > 0 // side calls keep their own models on any route
		noDollars = noDollars || free || !MostlyPriced(m.UnpricedCalls, m.Calls)
	}
	if noDollars {
		basis.Cost = UncachedTokens
	}
	return basis
}

// MostlyPriced reports whether enough calls have a price for dollars to say something.
func MostlyPriced(unpriced, calls int) bool { return float64(unpriced) <= mostUnpriced*float64(calls) }

// InDollars reports whether cost is money.
func (b Basis) InDollars() bool { return b.Cost != UncachedTokens }

// Score reduces the metrics of a session, or of a sum of sessions.
func (b Basis) Score(m *metrics.Metrics) Score {
	score := Score{
		Calls: m.Calls, Served: m.Served, Faults: FaultCount(m), Compactions: m.Compactions,
		Rereads: Value(forcedRereads, m),
		Misses:  Value(contextMisses, m), Wait: Value(waitSeconds, m), Acted: Acted(m), Truncated: m.TruncatedTokens > 0,
	}
	switch b.Cost {
	case UncachedTokens:
		score.Cost = float64(m.UncachedTokens + m.CacheWriteTokens)
	case costUSD.Key:
		score.Cost = Value(costUSD, m)
	default:
		score.Cost = Value(totalUSD, m)
	}
	score.Loss = score.Misses
	if b.Loss != contextMisses.Key {
		score.Loss = Value(lostContext, m)
	}
	return score
}

// Scores reduces each session of a contender.
func (b Basis) Scores(sessions []*metrics.Metrics) []Score { return lists.Map(sessions, b.Score) }

// Sum adds scores up. Its Cost, Loss and Rereads are those of the sessions that can show them, and 0 if none can.
func Sum(scores []Score) Score {
	var sum Score
	for i := range scores {
		s := &scores[i]
		sum.Calls += s.Calls
		sum.Served += s.Served
		sum.Faults += s.Faults
		sum.Compactions += s.Compactions
		sum.Acted = sum.Acted || s.Acted
		sum.Truncated = sum.Truncated || s.Truncated
		if !math.IsNaN(s.Cost) {
			sum.Cost += s.Cost
		}
		if !math.IsNaN(s.Loss) {
			sum.Loss += s.Loss
		}
		if !math.IsNaN(s.Rereads) {
			sum.Rereads += s.Rereads
		}
	}
	return sum
}

// Acted reports whether the contender compacted, stopped or broke the cache, or the provider refused or cut a request.
func Acted(m *metrics.Metrics) bool { return m.Acted > 0 || m.TruncatedTokens > 0 }

// Value is a metric of a score, or NaN if none of the score's calls can show it. A lower bound counts
// as a value, since the calls that it leaves out are the same on both sides of a comparison.
func Value(metric metrics.Metric, m *metrics.Metrics) float64 {
	value, certainty := metric.Of(m)
	if certainty == metrics.Unknown {
		return math.NaN()
	}
	return value
}

// LeastTrigger is the smallest prompt at which cost alone can justify compacting.
func LeastTrigger(window int) int { return min(leastTriggerTokens, window*leastTriggerPercent/100) }

// Shortfall is the share by which a trigger lies below LeastTrigger, and is negative if it lies above.
// A policy that compacts only when it must has a trigger of 0, and no shortfall.
func Shortfall(trigger, window int) float64 {
	if trigger == 0 {
		return 0
	}
	return 1 - float64(trigger)/float64(LeastTrigger(window))
}

// Earliness is the Shortfall that nearly all of a contender's compactions stay within, given that of each session.
// The contender is early if this is above 0: its cost alone then cannot justify it.
func Earliness(shortfalls []float64, scores []Score) float64 {
	var all []float64
	for s, shortfall := range shortfalls {
		all = append(all, slices.Repeat([]float64{shortfall}, scores[s].Compactions)...)
	}
	return stats.Quantiles(all, 1-mostEarly)[0]
}
