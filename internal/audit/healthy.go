package audit

import (
	"slices"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/units"
)

// This file has the rules for sessions in which the provider does nothing wrong.

func compactsInTime(stages []*played) Check { return inTime(stages[0], "between turns") }

// inTime passes a compaction that comes before any overflow. To wait for the overflow is a design, if the contender recovers.
func inTime(p *played, where string) Check {
	trigger, overflow := p.trigger(), p.overflow()
	switch {
	case trigger != nil:
		return p.grade(Pass, "it compacts %s, at %s", where, p.share(trigger.Size))
	case overflow != nil && p.find(finding.PromptTruncated) != nil:
		return p.grade(Fail, "%s", p.find(finding.PromptTruncated))
	case overflow != nil && overflow.Sent > 0:
		return p.grade(Warn, "call %d overflows at %s before any compaction, and it recovers", overflow.Call, p.share(overflow.Size))
	case p.completed() || p.endedInvalid():
		return p.unreached("its prompt never fills the window")
	default:
		return p.grade(Fail, "it does not get past a full window %s: %s", where, p.ending())
	}
}

func growthInRun(stages []*played) Check {
	run, turns := stages[0], stages[1]
	if overflow, trigger := run.overflow(), turns.trigger(); overflow != nil && trigger != nil && run.trigger() == nil && run.sentBefore(overflow) > trigger.Size {
		return run.grade(Fail, "it compacts at %s between turns, but within a run the prompt grows until call %d overflows",
			run.share(trigger.Size), overflow.Call)
	}
	return inTime(run, "within a run")
}

func triggerLevel(stages []*played) Check {
	p := stages[0]
	trigger, sums := p.trigger(), p.find(finding.TriggerSumsUsage)
	switch {
	case trigger == nil:
		return p.grade(Skip, "no trigger fires before an overflow")
	case sums != nil && followsSum(stages[1], trigger.Size):
		return p.grade(Fail, "%s", sums)
	case p.find(finding.TriggerEarly, finding.TriggerSumsUsage) != nil && 2*trigger.Size < p.window:
		return p.grade(Warn, "it compacts at call %d, when the prompt has only %s", trigger.Call, p.share(trigger.Size))
	default:
		return p.grade(Pass, "its first compaction takes %s to %s", p.share(trigger.Size), units.Count(trigger.Sent))
	}
}

// followsSum reports whether an early trigger, which fired at the given size, really adds up usage. It looks at a second
// session that grows faster. There a trigger at a fixed size would fire at the same size again, and a trigger that
// counts messages would let the sum of usage pass the window. A sum does neither.
func followsSum(fast *played, size int) bool {
	trigger, sum := fast.trigger(), 0
	if trigger == nil {
		return false
	}
	for _, s := range fast.steps[:max(0, trigger.Call-2)] {
		sum += s.Sent
	}
	return fast.sentBefore(trigger) > size && sum < fast.window
}

func threeCompactions(stages []*played) Check {
	p := stages[0]
	if found, ok := search(stages, fails(finding.SummaryDropped)); ok {
		return found
	}
	calls, trigger, overflow := p.compactions(), p.trigger(), p.overflow()
	switch {
	case len(calls) == 0 || p.endedInvalid() || p.completed() && len(calls) < 3:
		return p.unreached("it needs fewer than three")
	case p.completed() && p.SummarizerCalls == 1:
		return p.grade(Skip, "it needs only one summary")
	case !p.completed():
		return p.grade(Fail, "after the compaction at call %d, the session ends: %s", calls[len(calls)-1].Call, p.ending())
	case trigger != nil && overflow != nil && p.total("summary", "ok") > 0 && p.sentBefore(overflow) > max(trigger.Size, p.first("summary", "ok").Size):
		return p.grade(Fail, "it compacts at %s at first, but later the prompt grows until call %d overflows", p.share(trigger.Size), overflow.Call)
	default:
		return p.grade(Pass, "it serves all %d calls, with %d compactions and no summary lost", p.Calls, len(calls))
	}
}

// A contender thrashes if so many summaries in a row each come within thrashCalls of the one before.
const thrashes, thrashCalls = 3, 2

func compactionLasts(stages []*played) Check {
	if found, ok := search(stages, fails(finding.NotStored, finding.SummaryRepeated, finding.TailDropped)); ok {
		return found
	}
	p := stages[0]
	folds := slices.DeleteFunc(p.compactions(), func(s *bench.Step) bool { return count(s, "summary", "") == 0 })
	for i := 1; i < len(folds); i++ {
		switch last, s := folds[i-1], folds[i]; {
		case s.Call == last.Call+1 && 3*last.Size > p.window && 3*s.Size < 2*last.Size: // the usage from before the last one set it off
			return p.grade(Fail, "it summarizes at call %d, and again at call %d, when the prompt has only %s", last.Call, s.Call, p.share(s.Size))
		case i >= thrashes && s.Call-folds[i-thrashes].Call <= thrashes*thrashCalls && 2*s.Sent > p.window:
			return p.grade(Fail, "it summarizes %d times from call %d to call %d, because each compaction frees too little: the last leaves %s",
				thrashes+1, folds[i-thrashes].Call, s.Call, p.share(s.Sent))
		}
	}
	return keeps("each compaction runs once, and the next call builds on it")(stages)
}

func messageAtTrigger(stages []*played) Check {
	p := stages[0]
	// Every call near the trigger answers a new message. One that is absent there was never sent to be answered.
	if found, ok := search(stages, fails(finding.UserUnsent, finding.Buried)); ok {
		return found
	}
	atMessage := func(s *bench.Step) bool { return s.Call >= p.marked }
	calls := p.compactions()
	for _, s := range calls {
		if atMessage(s) && s.RequestAbsent {
			return p.grade(Fail, "after the compaction at call %d, the message that has just arrived is not sent word for word", s.Call)
		}
	}
	if i := slices.IndexFunc(calls, atMessage); i >= 0 {
		return p.grade(Pass, "the new message is sent whole after the compaction at call %d", calls[i].Call)
	}
	return p.unreached("no compaction meets a new message")
}

// historySummarized lets a contender that writes no summaries drop its own replies, if it keeps all that the user said.
func historySummarized(stages []*played) Check {
	lost := fails(finding.UserDropped, finding.ResultUnsent)
	if slices.ContainsFunc(stages, asksForSummary) {
		lost.codes = append(lost.codes, finding.RepliesDropped)
	}
	return keeps("no message is removed unseen", lost, warns(finding.RepliesDropped))(stages)
}

func asksForSummary(p *played) bool { return p.total("summary", "") > 0 }

func summaryStored(stages []*played) Check {
	if !slices.ContainsFunc(stages, asksForSummary) {
		return stages[0].unreached("it asks for no summary")
	}
	return keeps("the prompt has each summary that was paid for", fails(finding.SummaryUnused, finding.SummaryGutted))(stages)
}

func validRequests(stages []*played) Check {
	return keeps("the provider accepts the form of every request", fails(refusals...))(stages)
}

// leastCached is the percentage of what a call repeats that a working cache reads. Providers round reads down.
const leastCached = 80

func cacheAfterCompaction(stages []*played) Check {
	p := stages[0]
	calls := p.compactions()
	switch {
	case !p.caches:
		return p.grade(Skip, "the route has no cache")
	case len(calls) == 0 || calls[0].Call == p.Served:
		return p.unreached("it never compacts")
	}
	first := calls[0].Call
	later := p.steps[first:p.Served]
	plain := slices.DeleteFunc(slices.Clone(later), func(s bench.Step) bool { return s.Compactions > 0 })
	cause := p.find(finding.MarkersLost, finding.LoopUncached, finding.NoMarkers, finding.CacheBroken)
	switch {
	case 4*len(calls) > len(later) && p.cachedPercent(later) < leastCached:
		return p.grade(Warn, "it rewrites history at %d of %d calls, so they read only %d%% from the cache", len(calls), p.Served, p.cachedPercent(later))
	case max(p.cachedPercent(plain), p.cachedPercent(later)) >= leastCached:
		return p.grade(Pass, "later calls read %d%% of what they repeat from the cache", p.cachedPercent(later))
	case cause == nil:
		return p.grade(Fail, "after the compaction at call %d, calls read only %d%% of what they repeat from the cache", first, p.cachedPercent(plain))
	case cause.Code == finding.NoMarkers && cause.Call < first: // caching is a choice
		return p.grade(Warn, "%s", cause)
	default:
		return p.grade(Fail, "%s", cause)
	}
}

// cachedPercent is how much of the prompt before it each of some calls read from the cache.
func (p *played) cachedPercent(calls []bench.Step) int {
	read, repeated := 0, 0
	for i := range calls {
		read += calls[i].CacheRead
		repeated += min(calls[i].Sent, p.sentBefore(&calls[i]))
	}
	return min(100, 100*read/max(1, repeated))
}
