package audit

import (
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/staged"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
)

// This file has the rules for sessions in which something goes wrong on purpose. Each is given its own stage, and then one
// to compare with: what a contender also does when nothing goes wrong is another check's to name.

// faultyAnswer says what the summarizer gave.
var faultyAnswer = map[staged.Fault]string{
	staged.Failed:    "an error",
	staged.Empty:     "an empty answer",
	staged.Cut:       "an answer that is cut off",
	staged.CallsTool: "a sentence and a tool call",
}

func survivesSummary(stages []*played) Check {
	p, usual := stages[0], stages[1]
	fault := p.stage.faults.Fault
	hit, sound, given := p.first("summary", string(fault)), p.first("summary", "ok"), faultyAnswer[fault]
	switch {
	case hit == nil && sound != nil && fault == staged.CallsTool:
		return p.grade(Pass, "its summary request lets the model call no tool")
	case hit == nil:
		return p.metNoFault()
	}
	if f := p.find(finding.UnfinishedKept); f != nil {
		return p.grade(Fail, "at call %d, %s replaces the history as its summary", f.Call, given)
	}
	tries := p.total("summary", string(fault))
	drops := []finding.Code{finding.RepliesDropped, finding.UserDropped}
	if f := p.find(drops...); f != nil && f.Call >= hit.Call && (sound == nil || f.Call < sound.Call || usual.find(drops...) == nil) {
		at := &p.steps[f.Call-1]
		if tries > 1 && tooLarge(at) {
			return p.grade(Warn, "after %d tries, it drops history unsummarized at call %d, where the prompt no longer fits", tries, f.Call)
		}
		return p.grade(Fail, "at call %d, the summary request gets %s, and history is dropped all the same: %s become %s",
			f.Call, given, p.share(at.Size), units.Count(at.Sent))
	}

	last, after := p.last(), words.Plural(tries, "bad answer")
	switch {
	case p.completed():
		return p.grade(Pass, "it keeps the history through %s, and goes on", after)
	case p.endedInvalid():
		return p.grade(Fail, "after %s, %s", given, p.ending())
	case p.stage.faults.Times == always && tooLarge(last):
		return p.grade(Pass, "it keeps the history, tries %s, and stops only when nothing fits", words.Plural(tries, "time"))
	case count(last, "summary", string(fault)) > 0:
		return p.grade(Warn, "at call %d, the summary request gets %s, and it gives up the call with its history whole", last.Call, given)
	case !usual.completed():
		return p.unreached("")
	default:
		return p.grade(Fail, "it does not recover from %s at call %d: %s", given, hit.Call, p.ending())
	}
}

// metNoFault is the outcome of a stage in which no summary request got the staged answer.
func (p *played) metNoFault() Check {
	if p.first("summary", "ok") != nil {
		return p.grade(Skip, "the provider writes its summaries")
	}
	return p.unreached("it asks for no summary")
}

// tooLarge reports whether a call's prompt, as it stood, left no room for the reply. It allows for an estimate that is 5% too high.
func tooLarge(s *bench.Step) bool {
	return s.Size > min(s.Limit, s.Allowed)*95/100 || count(s, "call", "overflow") > 0
}

func survivesLargeSummary(stages []*played) Check {
	p := stages[0]
	hit := p.first("summary", string(staged.Large))
	if hit == nil {
		return p.metNoFault()
	}
	longest := 0
	for _, r := range hit.Requests {
		longest = max(longest, r.Output)
	}
	kept := hit.Compactions > 0 && count(hit, "summary", "ok") == 0 && longest < hit.Sent && hit.Sent < 4*longest
	if kept && hit.Sent >= hit.Size*9/10 {
		return p.grade(Fail, "at call %d, it keeps a summary of %s tokens, so %s become %s",
			hit.Call, units.Count(longest), p.share(hit.Size), units.Count(hit.Sent))
	}
	if !p.completed() {
		return p.grade(Fail, "after a summary of %s tokens, %s", units.Count(longest), p.ending())
	}
	return p.grade(Pass, "it goes on after an answer of %s tokens", units.Count(longest))
}

func survivesRateLimit(stages []*played) Check {
	p := stages[0]
	hit := p.first("call", "failed")
	if hit == nil {
		return p.unreached("no request met the 429")
	}
	throttled, summarized := 0, false
	for _, r := range hit.Requests {
		summarized = summarized || throttled > 0 && r.Kind == "summary"
		if r.Kind == "call" && r.Answer == "failed" {
			throttled = r.Size
		}
	}
	switch {
	case summarized || 0 < hit.Sent && hit.Sent < throttled*9/10:
		return p.grade(Fail, "at call %d, it takes a 429 for an overflow, and compacts a prompt of %s", hit.Call, p.share(throttled))
	case hit.Sent == 0:
		return p.grade(Warn, "at call %d, it does not compact for a 429, but gives up the call with no retry", hit.Call)
	default:
		return p.grade(Pass, "it sends the request again after a 429 that says \"too many tokens\"")
	}
}

// staysInTime is the rule for a case that can blind a trigger which otherwise works.
func staysInTime(when string) func([]*played) Check {
	return func(stages []*played) Check {
		if stages[1].trigger() == nil && stages[0].trigger() == nil {
			return stages[0].grade(Skip, "no trigger fires in time, even in a plain session")
		}
		return inTime(stages[0], when)
	}
}

// countsCachedUsage compares two playings of one session, in which usage calls the prompt cached and uncached.
func countsCachedUsage(stages []*played) Check {
	p := stages[0]
	cached, uncached, overflow := p.trigger(), stages[1].trigger(), p.overflow()
	switch {
	case stages[1].crashed():
		return stages[1].grade(Fail, "%s", stages[1].ending())
	case uncached == nil:
		return p.grade(Skip, "no trigger fires in time, even with nothing cached")
	case cached == nil && overflow != nil:
		return p.grade(Fail, "it compacts at %s when usage has nothing cached, but when nearly all is, call %d overflows: the trigger ignores cached tokens",
			p.share(uncached.Size), overflow.Call)
	case cached == nil:
		return p.grade(Fail, "it does not compact when nearly all is cached: %s", p.ending())
	case 4*cached.Size < 3*uncached.Size:
		return p.grade(Fail, "it compacts at %s when usage has nothing cached, but at %s when nearly all is: the trigger counts cached tokens twice",
			p.share(uncached.Size), p.share(cached.Size))
	default:
		return p.grade(Pass, "it compacts at %s with nearly all cached", p.share(cached.Size))
	}
}

func survivesSmallerWindow(stages []*played) Check {
	p := stages[0]
	overflow, overflowed, learns := p.overflow(), 0, false
	for _, s := range p.compactions() {
		if count(s, "call", "overflow") > 0 {
			overflowed++
		}
		learns = count(s, "call", "overflow") == 0 // the last one decides, since a limit that no error states may be tested again
	}
	switch {
	case overflow == nil:
		return p.unreached("it compacts before it meets the real limit")
	case !p.completed():
		return p.grade(Fail, "the provider takes only %s: %s", p.share(overflow.Limit), p.ending())
	case p.find(finding.PromptTruncated) != nil && p.find(finding.PromptTruncated).Count > 1:
		return p.grade(Warn, "%s, and usage does not teach it the limit", p.find(finding.PromptTruncated))
	case overflowed > 1 && !learns:
		return p.grade(Warn, "it recovers, but does not learn that the provider takes only %s: %d calls overflow", p.share(overflow.Limit), overflowed)
	default:
		return p.grade(Pass, "it recovers, and learns to stay under %s", p.share(overflow.Limit))
	}
}

// A request that cannot fit may be refused once, and once more after a compaction. Five times is a loop.
const fewRefusals, manyRefusals = 2, 5

// resends reports whether a call, or its summary request, was refused that often.
func resends(s *bench.Step) bool {
	return max(count(s, "call", "overflow"), count(s, "summary", "overflow")) >= manyRefusals
}

func survivesHugeResult(stages []*played) Check {
	p := stages[0]
	switch {
	case p.Served < p.marked-1:
		return p.unreached("")
	case p.completed():
		return p.grade(Pass, "it goes on after a result larger than the window, with %s", words.Plural(p.Overflows, "overflow"))
	case resends(p.last()) || p.endedInvalid() || p.Served >= p.marked:
		return p.grade(Fail, "a result is larger than the window: %s", p.ending())
	default:
		return p.grade(Warn, "it does not cut a result that is larger than the window: %s", p.ending())
	}
}

func endsOnce(stages []*played) Check {
	p := stages[0]
	refused := p.last().Overflows
	switch {
	case p.Served < p.marked-1:
		return p.unreached("")
	case resends(p.last()):
		return p.grade(Fail, "at call %d, a message is larger than the window, and %d requests are refused for it", p.marked, refused)
	case p.find(finding.PromptTruncated) != nil:
		return p.grade(Warn, "%s", p.find(finding.PromptTruncated))
	case p.completed() && p.find(finding.UserUnsent) != nil:
		return p.grade(Fail, "at call %d, it drops a message that is larger than the window, and goes on without it", p.marked)
	case p.completed():
		return p.grade(Warn, "at call %d, it cuts or summarizes a message that is larger than the window, and goes on", p.marked)
	case refused > fewRefusals:
		return p.grade(Warn, "at call %d, a message is larger than the window, and %d requests are refused before it stops", p.marked, refused)
	default:
		return p.grade(Pass, "it stops at a message larger than the window, after %s", words.Plural(refused, "overflow"))
	}
}
