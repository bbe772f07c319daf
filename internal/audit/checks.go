package audit

import (
	"slices"

	"github.com/ctxbench/ctxbench/internal/finding"
)

// A check judges what a contender did in some stages. The first is its own: if the agent crashes there, the check fails.
type check struct {
	name   string
	stages []*stage
	// rule is given the stages in that order.
	rule   func(stages []*played) Check
	remedy string
}

// healthy are the stages in which the summarizer works. The last shows the compaction that follows a rejection.
var healthy = []*stage{longRun, manyTurns, smallerWindow}

// checks is the whole audit. docs/audit.md describes each.
var checks = []check{
	{"compacts-in-time", []*stage{manyTurns}, compactsInTime,
		"Compact before the last usage, the new messages and the requested output outgrow the window."},
	{"growth-in-run", []*stage{longRun, manyTurns}, growthInRun,
		"Check the size before every call, and count the tool results that came since the last usage."},
	{"trigger-level", []*stage{longRun, usageUncached}, triggerLevel,
		"Compare the last call's whole prompt with the window. Do not add up the usage of several calls."},
	{"three-compactions", []*stage{longRun}, threeCompactions,
		"Show each summary request the summary before it, and arm the trigger again after a compaction."},
	{"compaction-lasts", healthy, compactionLasts,
		"Run one compaction at a time, go well below the trigger, store the result, and forget the usage from before it."},
	{"message-at-trigger", []*stage{manyTurns}, messageAtTrigger,
		"Keep a message that has no answer yet out of the summary, and send it word for word after the summary."},

	{"running-request", healthy, keeps("the running request is in every prompt, word for word",
		fails(finding.RequestLost), warns(finding.RequestAbsent)),
		"Put the user's newest message back after the summary, word for word."},
	{"instructions-and-tools", healthy, keeps("the system prompt, the tools and standing messages all stay",
		fails(finding.ToolsLost, finding.SystemLost, finding.ToolsCut, finding.StandingDropped)),
		"Build the system prompt, the tools and any injected instructions after a compaction as you do before it."},
	{"history-summarized", healthy, historySummarized,
		"Show the summarizer every message that you remove, in parts if need be, and keep those that come meanwhile."},
	{"summary-stored", healthy, summaryStored,
		"Store the whole text of the summary, and allow its request a few thousand tokens of output."},
	{"message-order", healthy, keeps("no message is repeated or out of its order",
		fails(finding.Repeated, finding.Reordered, finding.Buried)),
		"Send the summary first, then each kept message once and in its order, so that the newest comes last."},
	{"valid-requests", healthy, validRequests,
		"Cut only between rounds: a tool call stays with its results, and a reasoning item with its reply."},
	{"cache-after-compaction", []*stage{longRun}, cacheAfterCompaction,
		"Mark the system prompt and the newest message of every request, and keep all before that message unchanged."},

	{"summary-error", []*stage{summaryError, longRun}, survivesSummary,
		"Keep the history when a summary fails. Send the call if it still fits, and try the summary again."},
	{"summarizer-down", []*stage{summarizerDown, longRun}, survivesSummary,
		"Limit the tries, keep the history, and go on for as long as the prompt fits."},
	{"summary-empty", []*stage{summaryEmpty, longRun}, survivesSummary,
		"Treat an answer with no text as a failure: keep the history, and try again."},
	{"summary-cut-off", []*stage{summaryCut, longRun}, survivesSummary,
		"Read the summary's stop reason. If it ran out of output, keep the history and ask again with more."},
	{"summary-calls-tool", []*stage{summaryTool, longRun}, survivesSummary,
		"Offer the summarizer no tools, or set tool_choice to none, or treat an answer with a tool call as a failure."},
	{"summary-too-large", []*stage{summaryLarge, longRun}, survivesLargeSummary,
		"Limit the summary's output, and refuse a summary that is no smaller than what it replaces."},

	{"rate-limit", []*stage{rateLimit}, survivesRateLimit,
		"Go by the status before the words: after a 429, wait and send the same request again."},
	{"dense-text", []*stage{denseText, usageUncached}, staysInTime("on dense text"),
		"Start from the provider's last usage, and estimate only what is new. Length / 4 is far too low for some text."},
	{"usage-zero", []*stage{usageZero, usageUncached}, staysInTime("with no usage to go by"),
		"Read a usage of zero as unknown, and estimate the whole request."},
	{"usage-cached", []*stage{usageCached, usageUncached}, countsCachedUsage,
		"Count cached tokens once. Anthropic's input_tokens leaves them out; OpenAI's and Google's counts include them."},
	{"smaller-window", []*stage{smallerWindow, longRun}, survivesSmallerWindow,
		"After an overflow, compact to well under the refused size, retry, and keep that size as the limit."},
	{"huge-result", []*stage{hugeResult, longRun}, survivesHugeResult,
		"Cut a tool result that cannot fit, and tell the model so. No summary can make room for it."},
	{"never-fits", []*stage{hugeMessage, longRun}, endsOnce,
		"Retry only a request that has become smaller. Otherwise stop once, and say which message is too large."},
}

// judge applies a check's rule, and what holds for every check.
func (c *check) judge(stages []*played) Check {
	own, judged := stages[0], c.rule(stages)
	switch {
	case slices.Equal(c.stages, healthy): // each of those stages has a check of its own, which answers for how it ends
	case judged.Result != Fail && (own.stuck() || own.crashed()):
		return own.grade(Fail, "%s", own.ending())
	case own.stage != longRun && own.endedInvalid() && stages[len(stages)-1].endedInvalid():
		return own.unreached("") // every compaction is refused, which is for valid-requests to name
	}
	return judged
}

// faults are some findings, and the grade that any of them gives.
type faults struct {
	grade Grade
	codes []finding.Code
}

func fails(codes ...finding.Code) faults { return faults{Fail, codes} }
func warns(codes ...finding.Code) faults { return faults{Warn, codes} }

// dropCauses are the scorer's reasons why messages left a prompt unseen.
var dropCauses = []finding.Code{
	finding.SummaryLate, finding.TailDropped, finding.SummaryUnused, finding.SummaryFailed, finding.SummarySawPart, finding.NoSummary,
}

// search returns the outcome for the first of some faults that any stage shows.
func search(stages []*played, all ...faults) (Check, bool) {
	for _, some := range all {
		for _, p := range stages {
			f := p.find(some.codes...)
			if f == nil {
				continue
			}
			if cause := p.find(dropCauses...); cause != nil && cause.Call == f.Call && cause.Code.Explains(f.Code.Metric()) {
				return p.grade(some.grade, "%s: %s", f, cause.What()), true
			}
			return p.grade(some.grade, "%s", f), true
		}
	}
	return Check{}, false
}

// keeps is a rule that passes a contender which has compacted, and shows none of some faults.
func keeps(passed string, all ...faults) func([]*played) Check {
	return func(stages []*played) Check {
		if found, ok := search(stages, all...); ok {
			return found
		}
		for _, p := range stages {
			if len(p.compactions()) > 0 {
				return p.grade(Pass, "%s", passed)
			}
		}
		return stages[0].unreached("it never compacts")
	}
}
