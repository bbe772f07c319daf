package play

import (
	"cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/routed"
)

// causes infers how an agent's trigger and cache markers go wrong. Most of that shows only over a whole session.
type causes struct {
	// last is the usage of the last served call. calls counts those since the last compaction, and sum adds up their usage, as total does for all.
	last              estimator.Usage
	calls, sum, total int
	// folds counts the summaries that the agent's trigger set off, as opposed to a rejection.
	folds int
	// foldsAtOnce is set if two came at consecutive calls, though summed usage cannot explain the second.
	foldsAtOnce bool
	// countsCache is set if one came while the prompt was mostly cached, which shows that the trigger counts cached tokens.
	countsCache bool
	// byUsage and bySize test whether a plain trigger explains the folds: one on the last usage, or on the prompt with its new messages.
	byUsage, bySize threshold
	// foldsLow is set if one came at a smaller prompt than plain triggers allow. It is needed because,
	// when all messages have one size, a trigger on summed usage also fires at a fixed size of prompt.
	foldsLow bool
	// suspects holds the causes that single calls suggest. report keeps those that the whole session bears out.
	suspects finding.List

	// markedHistory is set once a call has had a marker on its newest messages. resent is the tokens that were sent again past the last marker.
	markedHistory bool
	resent        int
}

// threshold is the largest value at which an agent did not fold, and the smallest at which it did.
type threshold struct{ passed, folded int }

func (t *threshold) fold(value int) { t.folded = min(value, cmp.Or(t.folded, value)) }

// holds allows for an agent's estimate of the value, which may be a fiftieth off.
func (t *threshold) holds() bool { return t.passed <= t.folded+t.folded/50 }

const (
	// nearlyFull is the share of the largest prompt by which a trigger that works has fired.
	nearlyFull = 0.85
	// Most triggers lie above usualTrigger of the window, few below lowTrigger, and hardly any below lowestTrigger.
	usualTrigger, lowTrigger, lowestTrigger = 0.75, 0.45, 0.3
	// leastResent is the share of a session's input that must be sent again past the last marker, for that to be a fault.
	leastResent = 0.05
	// leastBroken is the share of a prompt that a break must lose. A note at its end that changes with each call loses less.
	leastBroken = 0.1
)

func (c *causes) suspect(code finding.Code, call, amount, of int) {
	c.suspects.Add(finding.Finding{Code: code, Call: call + 1, Count: 1, Amount: amount, Of: of})
}

func mostlyCached(usage estimator.Usage) bool {
	return 2*(usage.CacheRead+usage.CacheWrite) > usage.Prompt
}

// fold notes a summary that took effect before any rejection, when the prompt had grown to some size.
func (c *causes) fold(call, size, window int) {
	c.folds++
	c.byUsage.fold(c.last.Prompt + c.last.Output)
	c.bySize.fold(size)
	c.foldsLow = c.foldsLow || float64(size) < lowTrigger*float64(window)
	c.countsCache = c.countsCache || mostlyCached(c.last)
	if size < judge.LeastTrigger(window) {
		c.suspect(finding.TriggerEarly, call, size, window)
	}
	// A sum that starts again at each compaction passes a trigger within a few calls, where a prompt would need many.
	// One that never starts again fires at every call. So does a trigger that lies below what a compaction leaves.
	switch fill := float64(size) / float64(window); {
	case fill >= usualTrigger:
	case c.calls > 1 && 2*c.sum > window && c.sum-c.last.Prompt-c.last.Output <= window:
		c.suspect(finding.TriggerSumsUsage, call, size, c.sum)
	case c.calls == 1 && fill < lowestTrigger && 2*c.total > window:
		c.suspect(finding.TriggerSumsUsage, call, size, c.total)
	case c.calls == 1:
		c.foldsAtOnce = true
	}
}

// overflow notes a call that was refused for its size, though the agent had done nothing about it.
func (c *causes) overflow(call, limit int) {
	if mostlyCached(c.last) && float64(c.last.Prompt) > nearlyFull*float64(limit) {
		c.suspect(finding.TriggerIgnoresCache, call, c.last.CacheRead+c.last.CacheWrite, c.last.Prompt)
	}
}

// serve notes a served call. changed is what it does not repeat of the one before, if anything.
func (c *causes) serve(scorer *routed.Scorer, r *provider.Request, x *provider.Exchange, changed string) {
	usage, compacted := x.Response.Usage, scorer.Current.Compactions > 0
	lost := min(c.last.Prompt, usage.Prompt) - usage.CacheRead
	if changed != "" && !compacted && x.Response.Miss == cachemiss.Rewrite && float64(lost) > leastBroken*float64(usage.Prompt) {
		scorer.Report(finding.Finding{Code: finding.CacheBroken, Detail: changed})
	}
	if r.UsesMarkers(x.Route) {
		c.followMarkers(scorer.Current.Call-1, r, x)
	}
	if compacted {
		c.calls, c.sum = 0, 0
	} else {
		c.byUsage.passed = max(c.byUsage.passed, c.last.Prompt+c.last.Output)
		c.bySize.passed = max(c.bySize.passed, usage.Prompt)
	}
	c.last = usage
	c.calls++
	c.sum += usage.Prompt + usage.Output
	c.total += usage.Prompt + usage.Output
}

func (c *causes) followMarkers(call int, r *provider.Request, x *provider.Exchange) {
	cached := len(r.Entries)
	for cached > 0 && r.Entries[cached-1].Marker == provider.Unmarked {
		cached--
	}
	c.markedHistory = c.markedHistory || cached > 0
	shared := provider.CommonStart(x.Before.Last, r.Entries)
	if cached >= shared {
		return
	}
	c.resent += provider.TotalSize(r.Entries[cached:shared])
	if r.Markers == 0 {
		c.resent += provider.TotalSize(r.Prefix)
	}
	switch {
	case cached == 0 && c.markedHistory:
		c.suspect(finding.MarkersLost, call, 0, 0)
	case r.Markers == 0:
		c.suspect(finding.NoMarkers, call, 0, 0)
	default:
		c.suspect(finding.LoopUncached, call, 0, 0)
	}
}

// report gives the scorer the suspects that the whole session bears out.
func (c *causes) report(scorer *routed.Scorer) {
	stored := scorer.Findings.Find(finding.NotStored) == nil
	summed := c.suspects.Find(finding.TriggerSumsUsage)
	plain := c.foldsAtOnce || (c.byUsage.holds() || c.bySize.holds()) && !c.foldsLow
	sums := stored && !plain && summed != nil && summed.Count > 1 && 3*summed.Count > c.folds
	m := &scorer.Metrics
	resent := float64(c.resent) / float64(max(1, m.UncachedTokens+m.CacheReadTokens+m.CacheWriteTokens))
	for _, f := range c.suspects {
		var holds bool
		switch f.Code {
		case finding.TriggerIgnoresCache:
			holds = !c.countsCache
		case finding.TriggerSumsUsage:
			holds = sums
		case finding.TriggerEarly:
			holds = stored && !sums
		default:
			holds, f.Amount = resent > leastResent, int(100*resent+0.5)
			for _, cut := range scorer.Cuts { // it shows in the first call that repeats some of the compacted history
				if cut.Call == f.Call || cut.Call == f.Call-1 {
					f.Compaction = cut.Call
				}
			}
		}
		if holds {
			scorer.Report(f)
		}
	}
}
