// Package metrics is the list of what ctxbench measures, and the code that scores a request.
// A request is scored here whether a policy sent it in a replay or a real agent sent it over HTTP.
package metrics

import "math"

// Metrics is the score of one policy on one route, over one session or many. List says what each field counts.
// Read a field through [Metric.Of] to learn whether the input supports it.
type Metrics struct {
	Sessions, Completed, Acted, Unfittable, Failures int
	Calls, Served                                    int

	Overflows, Retries, MissedOverflows, UncheckedOverflows    int
	Unpaired, StaleThinking                                    int
	SummarizerCalls, SummarizerFailures, Compactions, Thrashes int
	PlannedBreaks, UnplannedBreaks                             int
	Expiries, ModelChanges, Evictions, UpkeepCalls             int

	Stops, EarlyStops, FalseStops, FalseStopsReserve, FalseStopsEstimate, CallsLostEarly int

	UnsentMessages, UnseenDrops, AbsentRequests, PrefixLosses, Misordered, InvalidRequests, Runaways int
	LostRequests, UnseenReplies, GuttedSummaries, OwnPrefixTokens                                    int

	ImageMisses, FetchableMisses                   int
	TruncatedReplies, ContextMisses, ForcedRereads int
	LostContext, RereadCalls, WaitSeconds          float64

	DroppedTokens, TruncatedTokens, RejectedTokens                  int
	UncachedTokens, CacheReadTokens, CacheWriteTokens, OutputTokens int
	EstimatedCalls, EstimateErrorTokens                             int

	UncachedUSD, CacheReadUSD, CacheWriteUSD, OutputUSD float64
	SummarizerUSD, UpkeepUSD, SideUSD, FloorUSD         float64
	CostUSD, RereadUSD, TotalUSD                        float64

	Gaps
}

// Gaps counts the calls for which the input lacks something, such as a price or a time. They say nothing of a policy.
// A metric that needs what some calls lack is a lower bound, and is unknown if all calls lack it.
type Gaps struct {
	UnpricedCalls, AssumedPriceCalls                                                              int
	CallsWithoutNeeds, CallsWithoutEdits, CallsWithoutTimes, CallsWithoutTurns, CallsWithoutCache int
	CallsWithoutDecisions, CallsWithoutEffects, CallsWithoutContents                              int
}

// Breaks is the planned and the unplanned cache breaks together.
func (m *Metrics) Breaks() int { return m.PlannedBreaks + m.UnplannedBreaks }

// Add adds another score to m.
func (m *Metrics) Add(other *Metrics) {
	for i := range list {
		switch k := &list[i]; {
		case k.count != nil:
			if n := *k.count(other); n != 0 {
				*k.count(m) += n
			}
		case k.amount != nil:
			*k.amount(m) = billionths(*k.amount(m) + *k.amount(other))
		}
	}
}

// Round holds every amount to the millionth, as it is saved.
func (m *Metrics) Round() {
	for i := range list {
		if amount := list[i].amount; amount != nil {
			*amount(m) = Millionths(*amount(m))
		}
	}
}

// Millionths rounds a value to the precision of saved results.
func Millionths(value float64) float64 { return math.Round(value*1e6) / 1e6 }

// billionths rounds a sum, so that it does not depend on the order of its terms. The cheapest request costs far more.
func billionths(value float64) float64 { return math.Round(value*1e9) / 1e9 }
