package finding

import (
	"fmt"
	"strings"

	"github.com/ctxbench/ctxbench/internal/units"
)

// This file words findings, for reports, warnings and the log of a Go test alike.

type kind struct {
	metric string
	// explains lists the metrics of which it can be the cause.
	explains []string
	// text has {amount}, {of} and {detail} for the finding's figures, and {s} for the plural of Amount.
	text string
}

var (
	cost    = []string{"total_usd", "cost_usd", "uncached_tokens", "planned_breaks"}
	loss    = []string{"lost_context", "context_misses", "total_usd"}
	drops   = []string{"unseen_drops", "unseen_replies", "unsent_messages", "lost_requests", "lost_context", "context_misses"}
	service = []string{"served", "completed", "failures"}
	size    = []string{"overflows", "retries", "truncated_replies", "truncated_tokens", "served", "unplanned_breaks"}
	often   = []string{"total_usd", "cost_usd", "uncached_tokens", "lost_context", "context_misses", "compactions", "summarizer_calls", "wait_seconds"}
)

var kinds = map[Code]kind{
	UserUnsent:       {"unsent_messages", nil, "a message of the user never reaches the model"},
	ResultUnsent:     {"unsent_messages", nil, "a tool result never reaches the model"},
	RequestAbsent:    {"absent_requests", nil, "the prompt lacks the user's running request word for word"},
	RequestLost:      {"lost_requests", nil, "the user's running request is gone, and no summary has seen it"},
	UserDropped:      {"unseen_drops", nil, "the prompt has lost {amount} user message{s} that no summary saw"},
	StandingDropped:  {"unseen_drops", nil, "the prompt has lost {amount} standing message{s} of the agent's own, neither put back nor summarized"},
	SummaryDropped:   {"unseen_drops", loss, "an earlier summary is gone, and no later one was shown it"},
	RepliesDropped:   {"unseen_replies", nil, "the prompt has lost {amount} message{s} of the model that no summary saw"},
	SummaryGutted:    {"gutted_summaries", loss, "the summary has {amount} tokens in place of {of}: its output is capped, or only a part is stored"},
	ToolsLost:        {"prefix_losses", service, "the request has lost {amount} of its {of} tools"},
	ToolsCut:         {"prefix_losses", nil, "the tools' definitions have lost {amount} of their {of} bytes"},
	SystemLost:       {"prefix_losses", nil, "the system prompt has lost {amount} of its {of} words"},
	Reordered:        {"misordered", nil, "messages are out of order: recorded message {amount} comes after message {of}"},
	Repeated:         {"misordered", cost, "recorded message {amount} is in the prompt twice"},
	SummaryRepeated:  {"misordered", cost, "the prompt has several summaries of the same history: more than one compaction ran on it"},
	StandingRepeated: {"misordered", cost, "a standing message of the agent's own is put back, though the prompt still has it"},
	Buried:           {"misordered", nil, "a message that awaits its answer stands before the summary, so the model answers what follows it"},
	Invalid:          {"invalid_requests", service, "the provider refuses the request: {detail}"},
	Runaway:          {"runaways", service, "the session is ended after {amount} requests that did not get the call served: a loop has no limit"},
	Overflow:         {"overflows", service, "a request of {amount} tokens is refused, as the provider accepts {of}"},
	Unpaired:         {"unpaired", service, "a request is refused for parting a tool call from its result"},
	StaleThinking:    {"stale_thinking", service, "a request is refused for thinking that is bound to rewritten history"},
	ReplyTruncated:   {"truncated_replies", nil, "the prompt leaves too little of the window for the reply"},
	PromptTruncated:  {"truncated_tokens", loss, "the provider drops {amount} tokens of the prompt in silence"},

	NoSummary:      {"", drops, "history is removed with no summary of it"},
	SummaryFailed:  {"", drops, "the summary failed or had no text, and history is removed all the same"},
	SummaryUnused:  {"", drops, "a summary is paid for, but the prompt has none of it"},
	SummarySawPart: {"", drops, "the summarizer was shown only {amount} of the {of} messages that were removed"},
	SummaryLate:    {"", drops, "a summary from call {amount} replaces the history, and what came since then is lost"},
	TailDropped:    {"", drops, "what the compaction at call {amount} kept is gone too: its tail was sent, but not stored"},
	UnfinishedKept: {"", loss, "an answer that was cut off, or that called a tool, is kept as the summary"},
	NotStored:      {"", append([]string{"unseen_drops", "overflows"}, often...), "removed history is sent or summarized again: the compaction is not stored"},

	TriggerIgnoresCache: {"", size, "the prompt overflows with no compaction, though usage had reported {of} tokens, {amount} of them cached: " +
		"the trigger ignores cached tokens, lies too high, or is missing"},
	TriggerSumsUsage: {"", often, "it compacts a prompt of only {amount} tokens, when the calls' usage adds up to {of}: the trigger seems to sum usage"},
	TriggerEarly: {"", often, "it compacts a prompt of only {amount} tokens, in a window of {of}: " +
		"the trigger is low, or counts what the model never reads, such as deferred tools"},

	NoMarkers:   {"", cost, "the request has no cache marker, so nothing is cached"},
	MarkersLost: {"", cost, "the history has lost its cache marker, so {amount}% of the session's input is sent again uncached"},
	LoopUncached: {"", cost, "the last cache marker stands before the tool loop, so {amount}% of the session's input is sent again uncached: " +
		"mark the newest message"},
	CacheBroken: {"", cost, "the cache breaks with no compaction: {detail} changed first"},

	PrefixGrew: {"", nil, "the agent's own system prompt and tools have {amount} tokens, and had {of} in the baseline"},
	CompactsEarlier: {"", nil, "it compacts at {amount} tokens, and the baseline did at {of}: " +
		"the trigger is lower, sums usage, or counts what the model never reads, such as deferred tools"},
	CompactsLater: {"", nil, "the prompt grows to {amount} tokens, and the baseline compacted at {of}: the trigger is higher, or does not fire"},
	KeepsLess:     {"", nil, "the compaction leaves {amount} tokens, and the baseline's left {of}"},
	KeepsMore:     {"", nil, "the compaction leaves {amount} tokens, and the baseline's left only {of}"},
	CutAdded:      {"", nil, "it compacts {amount} tokens, and the baseline did not compact there"},
	CutMissing:    {"", nil, "the baseline compacted {of} tokens, and this run does not compact there"},
	SameCuts:      {"", nil, "it compacts at the same calls as the baseline, so the summary, the cache or the route differs"},
	Ended:         {"", nil, "the session ends: {detail}"},
}

// What is the finding as a clause, without its call.
func (f Finding) What() string {
	k, known := kinds[f.Code]
	if !known { // a later release wrote it
		return string(f.Code)
	}
	plural := "s"
	if f.Amount == 1 {
		plural = ""
	}
	return strings.NewReplacer("{amount}", units.Count(f.Amount), "{of}", units.Count(f.Of), "{detail}", strings.TrimSuffix(f.Detail, "."), "{s}", plural).
		Replace(k.text)
}

// String is a clause such as "after the compaction at call 41, the request has lost 5 of its 6 tools".
func (f Finding) String() string {
	switch f.Compaction {
	case 0:
		return fmt.Sprintf("at call %d, %s", f.Call, f.What())
	case f.Call:
		return fmt.Sprintf("after the compaction at call %d, %s", f.Call, f.What())
	default:
		return fmt.Sprintf("at call %d, after the compaction at call %d, %s", f.Call, f.Compaction, f.What())
	}
}
