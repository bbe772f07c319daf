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
		Help:  "Sessions in which every call was served",
		count: func(m *Metrics) *int { return &m.Completed },
	},
	{
		Key: "calls", Title: "calls", level: ordinary,
		Help:  "Calls in the recorded sessions",
		count: func(m *Metrics) *int { return &m.Calls },
	},
	{
		Key: "served", Title: "calls served", better: higher, level: headline,
		Help:  "Calls that got a reply, at once or after a retry",
		count: func(m *Metrics) *int { return &m.Served },
	},
	{
		Key: "overflows", Title: "overflows", better: lower, level: headline,
		Help:  "Requests that the provider rejected as too large for the window. Summary requests count too",
		count: func(m *Metrics) *int { return &m.Overflows },
	},
	{
		Key: "retries", Title: "retries", better: lower, level: headline,
		Help:  "Requests that the agent sent again after the provider rejected one",
		count: func(m *Metrics) *int { return &m.Retries },
	},
	{
		Key: "summarizer_calls", Title: "summarizer calls", better: lower, level: headline,
		Help:  "Requests for a summary",
		count: func(m *Metrics) *int { return &m.SummarizerCalls },
	},
	{
		Key: "compactions", Title: "compactions", better: lower, level: ordinary,
		Help:  "Times that the prompt was made smaller, with a summary or without",
		count: func(m *Metrics) *int { return &m.Compactions },
	},
	{
		Key: "planned_breaks", Title: "planned breaks", better: lower, level: headline,
		Help:  "Cache breaks that the policy chose: it changed earlier messages before any request was rejected",
		count: func(m *Metrics) *int { return &m.PlannedBreaks },
	},
	{
		Key: "unplanned_breaks", Title: "unplanned breaks", better: lower, level: headline,
		Help:  "Cache breaks that an overflow forced: the policy changed earlier messages after a request was rejected",
		count: func(m *Metrics) *int { return &m.UnplannedBreaks },
	},
	{
		Key: "stops", Title: "stops", better: lower, level: ordinary,
		Help:  "Sessions that the policy ended because it judged that a request could not fit",
		count: func(m *Metrics) *int { return &m.Stops }, unsupportedCalls: noDecisions,
	},
	{
		Key: "false_stops", Title: "false stops", better: lower, level: headline,
		Help:  "Stops that were not needed, because the provider would have accepted the request",
		count: func(m *Metrics) *int { return &m.FalseStops }, unsupportedCalls: noDecisions,
	},
	{
		Key: "calls_lost_early", Title: "calls lost early", better: lower, level: ordinary,
		Help:  "Calls that false stops threw away: those that the provider would have served before the first real overflow",
		count: func(m *Metrics) *int { return &m.CallsLostEarly }, unsupportedCalls: noDecisions,
	},
	{
		Key: "missed_overflows", Title: "missed overflows", better: lower, level: ordinary,
		Help:  "Calls that overflowed although the policy had checked their size",
		count: func(m *Metrics) *int { return &m.MissedOverflows }, unsupportedCalls: noChecks,
	},
	{
		Key: "unchecked_overflows", Title: "unchecked overflows", better: lower, level: ordinary,
		Help:  "Calls that overflowed where the policy makes no check",
		count: func(m *Metrics) *int { return &m.UncheckedOverflows }, unsupportedCalls: noChecks,
	},
	{
		Key: "truncated_replies", Title: "truncated replies", better: lower, level: ordinary,
		Help:  "Replies that would have been cut short, because the window had too little room left for them",
		count: func(m *Metrics) *int { return &m.TruncatedReplies },
	},
	{
		Key: "unsent_messages", Title: "unsent messages", better: lower, level: ordinary,
		Help:  "User messages and tool results that never reached the model, not even in a shortened form",
		count: func(m *Metrics) *int { return &m.UnsentMessages }, unsupportedCalls: noContents,
	},
	{
		Key: "unseen_drops", Title: "unseen drops", better: lower, level: ordinary,
		Help:  "User messages, standing messages and older summaries that were removed without being summarized",
		count: func(m *Metrics) *int { return &m.UnseenDrops }, unsupportedCalls: noContentsOrTurns,
	},
	{
		Key: "absent_requests", Title: "absent requests", better: lower, level: ordinary,
		Help:  "Calls whose prompt no longer had the user's newest message word for word",
		count: func(m *Metrics) *int { return &m.AbsentRequests }, unsupportedCalls: noContentsOrTurns,
	},
	{
		Key: "prefix_losses", Title: "prefix losses", better: lower, level: ordinary,
		Help:  "Times that part of the system prompt or of the tools went missing",
		count: func(m *Metrics) *int { return &m.PrefixLosses }, unsupportedCalls: noContents,
	},
	{
		Key: "misordered", Title: "misordered", better: lower, level: ordinary,
		Help:  "Calls whose messages were out of order or repeated, or that had an unanswered message before a summary",
		count: func(m *Metrics) *int { return &m.Misordered }, unsupportedCalls: noContents,
	},
	{
		Key: "invalid_requests", Title: "invalid requests", better: lower, level: ordinary,
		Help:  "Requests in a form that the real provider refuses. Those under unpaired and stale_thinking are not counted here",
		count: func(m *Metrics) *int { return &m.InvalidRequests }, unsupportedCalls: noContents,
	},
	{
		Key: "runaways", Title: "runaways", better: lower, level: ordinary,
		Help:  "Sessions ended because one call took over 20 summary requests or rejections",
		count: func(m *Metrics) *int { return &m.Runaways }, unsupportedCalls: noContents,
	},
	{
		Key: "context_misses", Title: "context misses", better: lower, level: ordinary,
		Help:  "Calls that used a path, a symbol or an id which only removed messages held",
		count: func(m *Metrics) *int { return &m.ContextMisses }, unsupportedCalls: noNeeds,
	},
	{
		Key: "lost_context", Title: "lost context", Unit: Expected, better: lower, level: headline,
		Help:   "The calls that needed something which a compaction had removed. A context miss counts 1, or 0.7 if there is a 30% chance that the summary names what it needed",
		amount: func(m *Metrics) *float64 { return &m.LostContext }, unsupportedCalls: noNeedsOrEffects,
	},
	{
		Key: "image_misses", Title: "misses in images", better: lower, level: detail,
		Help:  "Calls that needed text which a proxy took out and may have turned into an image",
		count: func(m *Metrics) *int { return &m.ImageMisses },
	},
	{
		Key: "fetchable_misses", Title: "fetchable misses", better: lower, level: detail,
		Help:  "Calls that needed text which a proxy took out, and which the model could have fetched with the proxy's own tool",
		count: func(m *Metrics) *int { return &m.FetchableMisses },
	},
	{
		Key: "forced_rereads", Title: "forced re-reads", better: lower, level: ordinary,
		Help:  "Edits that quote text which a compaction had removed, so the agent would have to read the file again. Several edits that need one message count once",
		count: func(m *Metrics) *int { return &m.ForcedRereads }, unsupportedCalls: noEdits,
	},
	{
		Key: "reread_calls", Title: "re-read calls", Unit: Expected, better: lower, level: ordinary,
		Help:   "The extra calls that an agent would make to read again what was removed. They are modelled",
		amount: func(m *Metrics) *float64 { return &m.RereadCalls }, unsupportedCalls: noEffects,
	},
	{
		Key: "wait_seconds", Title: "waiting", Unit: Seconds, better: lower, level: headline,
		Help:   "The time that the user waits for summaries, rejected requests and refilling the cache. It is modelled",
		amount: func(m *Metrics) *float64 { return &m.WaitSeconds }, unsupportedCalls: noEffects,
	},
	{
		Key: "cost_usd", Title: "request cost", Unit: Dollars, better: lower, level: ordinary,
		Help:   "The modelled bill for all accepted requests, summaries included",
		amount: func(m *Metrics) *float64 { return &m.CostUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "reread_usd", Title: "re-read cost", Unit: Dollars, better: lower, level: ordinary,
		Help:   "The modelled cost of reading again what was removed: the extra calls, and sending what they read with later calls",
		amount: func(m *Metrics) *float64 { return &m.RereadUSD }, unsupportedCalls: noPriceOrEffects,
	},
	{
		Key: "total_usd", Title: "total cost", Unit: Dollars, better: lower, level: headline,
		Help:   "The modelled bill (cost_usd) plus the cost of reading again what was removed (reread_usd). Verdicts go by this",
		amount: func(m *Metrics) *float64 { return &m.TotalUSD }, unsupportedCalls: noPriceOrEffects,
	},

	{
		Key: "uncached_tokens", Title: "uncached tokens", Unit: Tokens, level: ordinary,
		Help:  "Prompt tokens that were billed at the full input price",
		count: func(m *Metrics) *int { return &m.UncachedTokens },
	},
	{
		Key: "cache_read_tokens", Title: "cache read tokens", Unit: Tokens, level: ordinary,
		Help:  "Prompt tokens read from the cache",
		count: func(m *Metrics) *int { return &m.CacheReadTokens },
	},
	{
		Key: "cache_write_tokens", Title: "cache write tokens", Unit: Tokens, level: ordinary,
		Help:  "Prompt tokens that were written to the cache, at a higher price",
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
		Help:   "The part of cost_usd that went to renewing the cache",
		amount: func(m *Metrics) *float64 { return &m.UpkeepUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "side_usd", Title: "side cost", Unit: Dollars, level: detail,
		Help:   "The part of cost_usd that went to side calls, such as one that asks for a title",
		amount: func(m *Metrics) *float64 { return &m.SideUSD }, unsupportedCalls: noPrice,
	},
	{
		Key: "floor_usd", Title: "floor cost", Unit: Dollars, level: detail,
		Help:   "The cost that no policy can avoid: the replies, the prefix, and sending each message once",
		amount: func(m *Metrics) *float64 { return &m.FloorUSD }, unsupportedCalls: noPrice,
	},

	{
		Key: "acted", Title: "acted", level: detail,
		Help:  "Sessions in which the policy compacted, stopped or broke the cache, or a request was rejected",
		count: func(m *Metrics) *int { return &m.Acted },
	},
	{
		Key: "unfittable", Title: "unfittable", level: detail,
		Help:  "Sessions that no policy could fit, because the prefix, one user message and the reserve exceed the window",
		count: func(m *Metrics) *int { return &m.Unfittable },
	},
	{
		Key: "failures", Title: "failures", better: lower, level: detail,
		Help:  "Sessions that ended because the provider kept rejecting a call, or its summary kept failing",
		count: func(m *Metrics) *int { return &m.Failures },
	},
	{
		Key: "early_stops", Title: "early stops", level: detail,
		Help:  "Stops that came before the provider had rejected anything",
		count: func(m *Metrics) *int { return &m.EarlyStops }, unsupportedCalls: noDecisions,
	},
	{
		Key: "false_stops_reserve", Title: "false stops reserve", level: detail,
		Help:  "False stops that the reserve caused: an exact estimate would have stopped too",
		count: func(m *Metrics) *int { return &m.FalseStopsReserve }, unsupportedCalls: noDecisions,
	},
	{
		Key: "false_stops_estimate", Title: "false stops estimate", level: detail,
		Help:  "False stops that too high an estimate caused",
		count: func(m *Metrics) *int { return &m.FalseStopsEstimate }, unsupportedCalls: noDecisions,
	},
	{
		Key: "unpaired", Title: "unpaired", better: lower, level: detail,
		Help:  "Requests that were rejected for having a tool call without its result, or a result without its call",
		count: func(m *Metrics) *int { return &m.Unpaired },
	},
	{
		Key: "stale_thinking", Title: "stale thinking", better: lower, level: detail,
		Help:  "Requests that were rejected because they kept the model's signed thinking after earlier messages had changed",
		count: func(m *Metrics) *int { return &m.StaleThinking },
	},
	{
		Key: "lost_requests", Title: "lost requests", better: lower, level: detail,
		Help:  "Times that the user's newest message was removed without being summarized, while the agent was still working on it",
		count: func(m *Metrics) *int { return &m.LostRequests }, unsupportedCalls: noContentsOrTurns,
	},
	{
		Key: "unseen_replies", Title: "unseen replies", better: lower, level: detail,
		Help:  "Replies that were removed without being summarized",
		count: func(m *Metrics) *int { return &m.UnseenReplies }, unsupportedCalls: noContents,
	},
	{
		Key: "gutted_summaries", Title: "gutted summaries", better: lower, level: detail,
		Help:  "Summaries that were so short, or so badly cut, that they keep under half of what a usual one does",
		count: func(m *Metrics) *int { return &m.GuttedSummaries }, unsupportedCalls: noContents,
	},
	{
		Key: "own_prefix_tokens", Title: "own prefix", Unit: Tokens, better: lower, level: detail,
		Help:  "The size of a real agent's own system prompt, tools and standing messages, added up over the sessions",
		count: func(m *Metrics) *int { return &m.OwnPrefixTokens }, unsupportedCalls: noOwnPrefix,
	},
	{
		Key: "summarizer_failures", Title: "summarizer failures", better: lower, level: detail,
		Help:  "Summary requests that gave no usable summary",
		count: func(m *Metrics) *int { return &m.SummarizerFailures },
	},
	{
		Key: "thrashes", Title: "thrashes", better: lower, level: detail,
		Help:  "Compactions that freed too little: the prompt stayed at the trigger, or the one before was under 3 calls earlier",
		count: func(m *Metrics) *int { return &m.Thrashes }, unsupportedCalls: noDecisions,
	},
	{
		Key: "upkeep_calls", Title: "upkeep calls", level: detail,
		Help:  "Renewals: requests that only keep the cache from expiring",
		count: func(m *Metrics) *int { return &m.UpkeepCalls },
	},
	{
		Key: "expiries", Title: "expiries", level: detail,
		Help:  "Requests that found the cache expired",
		count: func(m *Metrics) *int { return &m.Expiries }, unsupportedCalls: noTimes,
	},
	{
		Key: "model_changes", Title: "model changes", level: detail,
		Help:  "Requests that went to another model than the one before",
		count: func(m *Metrics) *int { return &m.ModelChanges },
	},
	{
		Key: "evictions", Title: "evictions", level: detail,
		Help:  "Cache misses that the log shows with no visible cause. Every policy gets them at the same calls",
		count: func(m *Metrics) *int { return &m.Evictions },
	},
	{
		Key: "dropped_tokens", Title: "dropped tokens", Unit: Tokens, level: detail,
		Help:  "Tokens of history that the policy had removed by the end of the session",
		count: func(m *Metrics) *int { return &m.DroppedTokens },
	},
	{
		Key: "truncated_tokens", Title: "truncated tokens", Unit: Tokens, better: lower, level: detail,
		Help:  "Prompt tokens that the provider dropped without an error, added up over the requests",
		count: func(m *Metrics) *int { return &m.TruncatedTokens },
	},
	{
		Key: "rejected_tokens", Title: "rejected tokens", Unit: Tokens, level: detail,
		Help:  "Tokens sent in rejected requests",
		count: func(m *Metrics) *int { return &m.RejectedTokens },
	},
	{
		Key: "estimated_calls", Title: "estimated calls", level: detail,
		Help:  "Calls for which the policy's estimate can be compared with the true size",
		count: func(m *Metrics) *int { return &m.EstimatedCalls },
	},
	{
		Key: "estimate_error_tokens", Title: "estimate error tokens", Unit: Tokens, level: detail,
		Help:  "How far the estimates were from the true sizes, in either direction, added up over estimated_calls",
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
		Help:  "Calls from logs that record no cache reads, so that their caching is modelled",
		count: func(m *Metrics) *int { return &m.CallsWithoutCache },
	},
	{
		Key: "calls_without_decisions", Title: "calls without decisions", level: detail,
		Help:  "Calls of a real agent or of a recording, whose checks, estimates and stops cannot be seen",
		count: func(m *Metrics) *int { return &m.CallsWithoutDecisions },
	},
	{
		Key: "calls_without_effects", Title: "calls without effects", level: detail,
		Help:  "Calls from results of the first release, which did not model lost context, re-reads or waiting",
		count: func(m *Metrics) *int { return &m.CallsWithoutEffects },
	},
	{
		Key: "calls_without_contents", Title: "calls without contents", level: detail,
		Help:  "Calls of a recording or of an older result, for which it is not known what each request held",
		count: func(m *Metrics) *int { return &m.CallsWithoutContents },
	},

	{
		Key: "false_stop_rate", Title: "false stop rate", Unit: Share, level: detail,
		Help: "The share of early_stops that were false",
		rate: func(m *Metrics) (int, int) { return m.FalseStops, m.EarlyStops },
	},
	{
		Key: "cache_hit_rate", Title: "cache hit rate", Unit: Share, level: detail,
		Help: "The share of all prompt tokens that were read from the cache",
		rate: func(m *Metrics) (int, int) {
			return m.CacheReadTokens, m.UncachedTokens + m.CacheReadTokens + m.CacheWriteTokens
		},
	},
	{
		Key: "estimate_error", Title: "estimate error", Unit: Tokens, level: detail,
		Help: "How far the policy's estimate is from the true size, on average",
		rate: func(m *Metrics) (int, int) { return m.EstimateErrorTokens, m.EstimatedCalls },
	},
}
