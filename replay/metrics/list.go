package metrics

// The calls that cannot support a metric. Where two counts may overlap, the larger is a bound on their union.
func noPrice(m *Metrics) int           { return m.UnpricedCalls }
func noNeeds(m *Metrics) int           { return m.CallsWithoutNeeds }
func noEdits(m *Metrics) int           { return m.CallsWithoutEdits }
func noTimes(m *Metrics) int           { return m.CallsWithoutTimes }
func noDecisions(m *Metrics) int       { return m.CallsWithoutDecisions }
func noEffects(m *Metrics) int         { return m.CallsWithoutEffects }
func noContents(m *Metrics) int        { return m.CallsWithoutContents }
func noContentsOrTurns(m *Metrics) int { return max(m.CallsWithoutContents, m.CallsWithoutTurns) }
func noOwnPrefix(m *Metrics) int       { return max(m.CallsWithoutContents, m.Calls-m.CallsWithoutDecisions) }
func noChecks(m *Metrics) int          { return max(m.CallsWithoutDecisions, m.CallsWithoutTurns) }
func noNeedsOrEffects(m *Metrics) int  { return max(m.CallsWithoutNeeds, m.CallsWithoutEffects) }
func noPriceOrEffects(m *Metrics) int  { return max(m.UnpricedCalls, m.CallsWithoutEffects) }

var list = []Metric{
	{
		Key: "sessions", Title: "sessions", level: ordinary,
		Help:  "Sessions replayed",
		count: func(m *Metrics) *int { return &m.Sessions },
	},
	{
		Key: "completed", Title: "completed", better: higher, level: ordinary,
		Help:  "Sessions whose every call was served",
		count: func(m *Metrics) *int { return &m.Completed },
	},
	{
		Key: "calls", Title: "calls", level: ordinary,
		Help:  "Recorded calls",
		count: func(m *Metrics) *int { return &m.Calls },
	},
	{
		Key: "served", Title: "calls served", better: higher, level: headline,
		Help:  "Calls that the provider accepted in the end",
		count: func(m *Metrics) *int { return &m.Served },
	},
	{
		Key: "overflows", Title: "overflows", better: lower, level: headline,
		Help:  "Requests rejected for size (the 400s), the summarizer's included",
		count: func(m *Metrics) *int { return &m.Overflows },
	},
	{
		Key: "retries", Title: "retries", better: lower, level: headline,
		Help:  "Agent requests sent again after a rejection",
		count: func(m *Metrics) *int { return &m.Retries },
	},
	{
		Key: "summarizer_calls", Title: "summarizer calls", better: lower, level: headline,
		Help:  "Summary requests sent",
		count: func(m *Metrics) *int { return &m.SummarizerCalls },
	},
	{
		Key: "compactions", Title: "compactions", better: lower, level: ordinary,
		Help:  "Rewrites of history that took effect",
		count: func(m *Metrics) *int { return &m.Compactions },
	},
	{
		Key: "planned_breaks", Title: "planned breaks", better: lower, level: headline,
		Help:  "Accepted agent requests that do not extend the one before, because of a rewrite before any rejection",
		count: func(m *Metrics) *int { return &m.PlannedBreaks },
	},
	{
		Key: "unplanned_breaks", Title: "unplanned breaks", better: lower, level: headline,
		Help:  "The same, because of a rewrite after a rejection",
		count: func(m *Metrics) *int { return &m.UnplannedBreaks },
	},
	{
		Key: "stops", Title: "stops", better: lower, level: ordinary,
		Help:  "Sessions that ended in context_limit",
		count: func(m *Metrics) *int { return &m.Stops }, unsupportedCalls: noDecisions,
	},
	{
		Key: "false_stops", Title: "false stops", better: lower, level: headline,
		Help:  "Stops where the provider would have accepted the request as it stood",
		count: func(m *Metrics) *int { return &m.FalseStops }, unsupportedCalls: noDecisions,
	},
	{
		Key: "calls_lost_early", Title: "calls lost early", better: lower, level: ordinary,
		Help:  "Calls in a row, from a false stop on, that the provider would still have accepted",
		count: func(m *Metrics) *int { return &m.CallsLostEarly }, unsupportedCalls: noDecisions,
	},
	{
		Key: "missed_overflows", Title: "missed overflows", better: lower, level: ordinary,
		Help:  "Calls first rejected after passing a check",
		count: func(m *Metrics) *int { return &m.MissedOverflows }, unsupportedCalls: noChecks,
	},
	{
		Key: "unchecked_overflows", Title: "unchecked overflows", better: lower, level: ordinary,
		Help:  "Calls first rejected with no check made",
		count: func(m *Metrics) *int { return &m.UncheckedOverflows }, unsupportedCalls: noChecks,
	},
	{
		Key: "truncated_replies", Title: "truncated replies", better: lower, level: ordinary,
		Help:  "Served calls whose recorded reply would not have fitted in what was left of the window",
		count: func(m *Metrics) *int { return &m.TruncatedReplies },
	},
	{
		Key: "unsent_messages", Title: "unsent messages", better: lower, level: ordinary,
		Help:  "User messages and tool results that no accepted request held, not even shortened",
		count: func(m *Metrics) *int { return &m.UnsentMessages }, unsupportedCalls: noContents,
	},
	{
		Key: "unseen_drops", Title: "unseen drops", better: lower, level: ordinary,
		Help:  "User messages, standing messages and summaries that left the prompt, though no summary that was kept had seen them",
		count: func(m *Metrics) *int { return &m.UnseenDrops }, unsupportedCalls: noContentsOrTurns,
	},
	{
		Key: "absent_requests", Title: "absent requests", better: lower, level: ordinary,
		Help:  "Served calls whose prompt lacks the user's newest message word for word",
		count: func(m *Metrics) *int { return &m.AbsentRequests }, unsupportedCalls: noContentsOrTurns,
	},
	{
		Key: "prefix_losses", Title: "prefix losses", better: lower, level: ordinary,
		Help:  "Rewrites at which the system prompt or the tools lost something",
		count: func(m *Metrics) *int { return &m.PrefixLosses }, unsupportedCalls: noContents,
	},
	{
		Key: "misordered", Title: "misordered", better: lower, level: ordinary,
		Help:  "Served calls with messages out of their order or repeated, or with an unanswered message before a summary",
		count: func(m *Metrics) *int { return &m.Misordered }, unsupportedCalls: noContents,
	},
	{
		Key: "invalid_requests", Title: "invalid requests", better: lower, level: ordinary,
		Help:  "Requests of a shape that the real provider refuses, beside unpaired and stale_thinking",
		count: func(m *Metrics) *int { return &m.InvalidRequests }, unsupportedCalls: noContents,
	},
	{
		Key: "runaways", Title: "runaways", better: lower, level: ordinary,
		Help:  "Sessions ended because one call took over 20 summary requests or rejections",
		count: func(m *Metrics) *int { return &m.Runaways }, unsupportedCalls: noContents,
	},
	{
		Key: "context_misses", Title: "context misses", better: lower, level: ordinary,
		Help:  "Served calls whose tool arguments use an identifier that only removed messages held",
		count: func(m *Metrics) *int { return &m.ContextMisses }, unsupportedCalls: noNeeds,
	},
	{
		Key: "lost_context", Title: "lost context", Unit: Expected, better: lower, level: headline,
		Help:   "Context misses, each less the chance that a summary covers it",
		amount: func(m *Metrics) *float64 { return &m.LostContext }, unsupportedCalls: noNeedsOrEffects,
	},
	{
		Key: "image_misses", Title: "misses in images", better: lower, level: detail,
		Help:  "Served calls that needed text which a proxy took out, in a request to which it added images",
		count: func(m *Metrics) *int { return &m.ImageMisses },
	},
	{
		Key: "fetchable_misses", Title: "fetchable misses", better: lower, level: detail,
		Help:  "The same, in a request to which it added a tool of its own and no image",
		count: func(m *Metrics) *int { return &m.FetchableMisses },
	},
	{
		Key: "forced_rereads", Title: "forced re-reads", better: lower, level: ordinary,
		Help:  "Served calls with an edit whose old text only removed messages held. Each such message counts once for a rewrite",
		count: func(m *Metrics) *int { return &m.ForcedRereads }, unsupportedCalls: noEdits,
	},
	{
		Key: "reread_calls", Title: "re-read calls", Unit: Expected, better: lower, level: ordinary,
		Help:   "Modelled calls that read again what was removed, beyond those that the log already holds",
		amount: func(m *Metrics) *float64 { return &m.RereadCalls }, unsupportedCalls: noEffects,
	},
	{
		Key: "wait_seconds", Title: "waiting", Unit: Seconds, better: lower, level: headline,
		Help:   "Modelled time that compaction adds: summary requests, rejected requests, and filling the cache again",
		amount: func(m *Metrics) *float64 { return &m.WaitSeconds }, unsupportedCalls: noEffects,
	},
	{
		Key: "cost_usd", Title: "request cost", Unit: Dollars, better: lower, level: ordinary,
		Help:   "Modelled cost of all accepted requests, the summarizer's included",
		amount: func(m *Metrics) *float64 { return &m.CostUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "reread_usd", Title: "re-read cost", Unit: Dollars, better: lower, level: ordinary,
		Help:   "Modelled cost of reading again: those calls, and carrying what they read",
		amount: func(m *Metrics) *float64 { return &m.RereadUSD }, unsupportedCalls: noPriceOrEffects,
	},
	{
		Key: "total_usd", Title: "total cost", Unit: Dollars, better: lower, level: headline,
		Help:   "cost_usd and reread_usd together. Verdicts go by this",
		amount: func(m *Metrics) *float64 { return &m.TotalUSD }, unsupportedCalls: noPriceOrEffects,
	},

	{
		Key: "uncached_tokens", Title: "uncached tokens", Unit: Tokens, level: ordinary,
		Help:  "Prompt tokens at the input price",
		count: func(m *Metrics) *int { return &m.UncachedTokens },
	},
	{
		Key: "cache_read_tokens", Title: "cache read tokens", Unit: Tokens, level: ordinary,
		Help:  "Prompt tokens read from the cache",
		count: func(m *Metrics) *int { return &m.CacheReadTokens },
	},
	{
		Key: "cache_write_tokens", Title: "cache write tokens", Unit: Tokens, level: ordinary,
		Help:  "Prompt tokens written to the cache at a premium",
		count: func(m *Metrics) *int { return &m.CacheWriteTokens },
	},
	{
		Key: "output_tokens", Title: "output tokens", Unit: Tokens, level: ordinary,
		Help:  "Tokens of replies and summaries",
		count: func(m *Metrics) *int { return &m.OutputTokens },
	},
	{
		Key: "uncached_usd", Title: "uncached cost", Unit: Dollars, level: detail,
		Help:   "Cost of uncached tokens",
		amount: func(m *Metrics) *float64 { return &m.UncachedUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "cache_read_usd", Title: "cache read cost", Unit: Dollars, level: detail,
		Help:   "Cost of cache reads",
		amount: func(m *Metrics) *float64 { return &m.CacheReadUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "cache_write_usd", Title: "cache write cost", Unit: Dollars, level: detail,
		Help:   "Cost of cache writes",
		amount: func(m *Metrics) *float64 { return &m.CacheWriteUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "output_usd", Title: "output cost", Unit: Dollars, level: detail,
		Help:   "Cost of output",
		amount: func(m *Metrics) *float64 { return &m.OutputUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "summarizer_usd", Title: "summarizer cost", Unit: Dollars, level: detail,
		Help:   "The part of cost_usd that went to summary requests",
		amount: func(m *Metrics) *float64 { return &m.SummarizerUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "upkeep_usd", Title: "upkeep cost", Unit: Dollars, level: detail,
		Help:   "The part of cost_usd that went to keeping the cache warm",
		amount: func(m *Metrics) *float64 { return &m.UpkeepUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "side_usd", Title: "side cost", Unit: Dollars, level: detail,
		Help:   "The part of cost_usd that went to recorded requests beside the conversation, such as an advisor's",
		amount: func(m *Metrics) *float64 { return &m.SideUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "floor_usd", Title: "floor cost", Unit: Dollars, level: detail,
		Help:   "What the served calls cost under any policy: replies, each message sent once, and the fixed prefix",
		amount: func(m *Metrics) *float64 { return &m.FloorUSD }, unsupportedCalls: noPrice,
	},

	{
		Key: "acted", Title: "acted", level: detail,
		Help:  "Sessions in which the policy compacted, stopped, broke the cache or met a rejection",
		count: func(m *Metrics) *int { return &m.Acted },
	},
	{
		Key: "unfittable", Title: "unfittable", level: detail,
		Help:  "Sessions that no policy could fit: prefix, pending message and reserve exceed the window",
		count: func(m *Metrics) *int { return &m.Unfittable },
	},
	{
		Key: "failures", Title: "failures", better: lower, level: detail,
		Help:  "Sessions that ended in an unrecovered rejection, or in a summarizer that kept failing",
		count: func(m *Metrics) *int { return &m.Failures },
	},
	{
		Key: "early_stops", Title: "early stops", level: detail,
		Help:  "Stops that no rejection came before",
		count: func(m *Metrics) *int { return &m.EarlyStops }, unsupportedCalls: noDecisions,
	},
	{
		Key: "false_stops_reserve", Title: "false stops reserve", level: detail,
		Help:  "False stops that an exact estimate would have made too",
		count: func(m *Metrics) *int { return &m.FalseStopsReserve }, unsupportedCalls: noDecisions,
	},
	{
		Key: "false_stops_estimate", Title: "false stops estimate", level: detail,
		Help:  "False stops that an over-estimate made",
		count: func(m *Metrics) *int { return &m.FalseStopsEstimate }, unsupportedCalls: noDecisions,
	},
	{
		Key: "unpaired", Title: "unpaired", better: lower, level: detail,
		Help:  "Requests rejected for a tool call without its result, or the reverse",
		count: func(m *Metrics) *int { return &m.Unpaired },
	},
	{
		Key: "stale_thinking", Title: "stale thinking", better: lower, level: detail,
		Help:  "Requests rejected for thinking that is bound to history which has since been rewritten",
		count: func(m *Metrics) *int { return &m.StaleThinking },
	},
	{
		Key: "lost_requests", Title: "lost requests", better: lower, level: detail,
		Help:  "The user's newest messages that left the prompt in mid-run, though no summary that was kept had seen them",
		count: func(m *Metrics) *int { return &m.LostRequests }, unsupportedCalls: noContentsOrTurns,
	},
	{
		Key: "unseen_replies", Title: "unseen replies", better: lower, level: detail,
		Help:  "Replies that left the prompt, though no summary that was kept had seen them",
		count: func(m *Metrics) *int { return &m.UnseenReplies }, unsupportedCalls: noContents,
	},
	{
		Key: "gutted_summaries", Title: "gutted summaries", better: lower, level: detail,
		Help:  "Summaries that were so short, or so cut, that they earn under half the usual credit",
		count: func(m *Metrics) *int { return &m.GuttedSummaries }, unsupportedCalls: noContents,
	},
	{
		Key: "own_prefix_tokens", Title: "own prefix", Unit: Tokens, better: lower, level: detail,
		Help:  "What a real agent says of its own in its first request: system prompt, tools and standing messages. Summed over sessions",
		count: func(m *Metrics) *int { return &m.OwnPrefixTokens }, unsupportedCalls: noOwnPrefix,
	},
	{
		Key: "summarizer_failures", Title: "summarizer failures", better: lower, level: detail,
		Help:  "Summary requests that gave nothing of use",
		count: func(m *Metrics) *int { return &m.SummarizerFailures },
	},
	{
		Key: "thrashes", Title: "thrashes", better: lower, level: detail,
		Help:  "Folds that bought no room: the prompt stayed at the threshold, or the last fold was under 3 calls before",
		count: func(m *Metrics) *int { return &m.Thrashes }, unsupportedCalls: noDecisions,
	},
	{
		Key: "upkeep_calls", Title: "upkeep calls", level: detail,
		Help:  "Requests sent only to keep the cache warm",
		count: func(m *Metrics) *int { return &m.UpkeepCalls },
	},
	{
		Key: "expiries", Title: "expiries", level: detail,
		Help:  "Agent requests that found the cache expired",
		count: func(m *Metrics) *int { return &m.Expiries }, unsupportedCalls: noTimes,
	},
	{
		Key: "model_changes", Title: "model changes", level: detail,
		Help:  "Agent requests to another model than the one before",
		count: func(m *Metrics) *int { return &m.ModelChanges },
	},
	{
		Key: "evictions", Title: "evictions", level: detail,
		Help:  "Cache misses that no rule explains, carried over from the recording",
		count: func(m *Metrics) *int { return &m.Evictions },
	},
	{
		Key: "dropped_tokens", Title: "dropped tokens", Unit: Tokens, level: detail,
		Help:  "Tokens of history that the policy had removed by the last served call",
		count: func(m *Metrics) *int { return &m.DroppedTokens },
	},
	{
		Key: "truncated_tokens", Title: "truncated tokens", Unit: Tokens, better: lower, level: detail,
		Help:  "Tokens that the provider dropped in silence, summed over requests",
		count: func(m *Metrics) *int { return &m.TruncatedTokens },
	},
	{
		Key: "rejected_tokens", Title: "rejected tokens", Unit: Tokens, level: detail,
		Help:  "Tokens sent in rejected requests",
		count: func(m *Metrics) *int { return &m.RejectedTokens },
	},
	{
		Key: "estimated_calls", Title: "estimated calls", level: detail,
		Help:  "Calls whose estimate could be held against the true size",
		count: func(m *Metrics) *int { return &m.EstimatedCalls },
	},
	{
		Key: "estimate_error_tokens", Title: "estimate error tokens", Unit: Tokens, level: detail,
		Help:  "The estimator's error, in either direction, summed over those calls",
		count: func(m *Metrics) *int { return &m.EstimateErrorTokens }, unsupportedCalls: noDecisions,
	},

	{
		Key: "unpriced_calls", Title: "unpriced calls", level: detail,
		Help:  "Calls to a model whose price is unknown",
		count: func(m *Metrics) *int { return &m.UnpricedCalls },
	},
	{
		Key: "assumed_price_calls", Title: "assumed price calls", level: detail,
		Help:  "Calls to a model whose price is assumed",
		count: func(m *Metrics) *int { return &m.AssumedPriceCalls },
	},
	{
		Key: "calls_without_needs", Title: "calls without needs", level: detail,
		Help:  "Calls from logs that cannot show context misses",
		count: func(m *Metrics) *int { return &m.CallsWithoutNeeds },
	},
	{
		Key: "calls_without_edits", Title: "calls without edits", level: detail,
		Help:  "Calls from logs and older traces that cannot show forced re-reads",
		count: func(m *Metrics) *int { return &m.CallsWithoutEdits },
	},
	{
		Key: "calls_without_times", Title: "calls without times", level: detail,
		Help:  "Calls from logs with no times, where the cache never expires",
		count: func(m *Metrics) *int { return &m.CallsWithoutTimes },
	},
	{
		Key: "calls_without_turns", Title: "calls without turns", level: detail,
		Help:  "Calls from logs that do not say which calls follow a user's message",
		count: func(m *Metrics) *int { return &m.CallsWithoutTurns },
	},
	{
		Key: "calls_without_cache", Title: "calls without cache", level: detail,
		Help:  "Calls from logs that record no cache reads, whose cost rests on the cache rules alone",
		count: func(m *Metrics) *int { return &m.CallsWithoutCache },
	},
	{
		Key: "calls_without_decisions", Title: "calls without decisions", level: detail,
		Help:  "Calls of a real agent or a recording, whose checks, estimates and stops a provider cannot see",
		count: func(m *Metrics) *int { return &m.CallsWithoutDecisions },
	},
	{
		Key: "calls_without_effects", Title: "calls without effects", level: detail,
		Help:  "Calls that were scored with no model of lost context, re-reads and waiting",
		count: func(m *Metrics) *int { return &m.CallsWithoutEffects },
	},
	{
		Key: "calls_without_contents", Title: "calls without contents", level: detail,
		Help:  "Calls of a recording or of an older result, of which it is not known what each request held",
		count: func(m *Metrics) *int { return &m.CallsWithoutContents },
	},

	{
		Key: "false_stop_rate", Title: "false stop rate", Unit: Share, level: detail,
		Help: "false_stops over early_stops",
		rate: func(m *Metrics) (int, int) { return m.FalseStops, m.EarlyStops },
	},
	{
		Key: "cache_hit_rate", Title: "cache hit rate", Unit: Share, level: detail,
		Help: "cache_read_tokens over all prompt tokens",
		rate: func(m *Metrics) (int, int) {
			return m.CacheReadTokens, m.UncachedTokens + m.CacheReadTokens + m.CacheWriteTokens
		},
	},
	{
		Key: "estimate_error", Title: "estimate error", Unit: Tokens, level: detail,
		Help: "The estimator's mean error: estimate_error_tokens over estimated_calls",
		rate: func(m *Metrics) (int, int) { return m.EstimateErrorTokens, m.EstimatedCalls },
	},
}
