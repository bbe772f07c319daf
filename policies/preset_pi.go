package policies

import (
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
)

const piSummary = "keep_by_length=true,summary_clip=2000,summary_split=true"

var piPreset = Preset{
	Name: "pi", About: "Compacts 16,384 tokens below the window, keeps the last 20,000, and renews the cache of a large prompt",
	Settings: "check=call,buffer=16384,keep=20000,cache_ttl=5m,keep_warm=30m,warm_saving=0.05," + piSummary + "," + retryOnce,
	New:      func() Rules { return &piRules{} },
	Source:   "pi 1.11.0",
	Omits: "Silent overflows are not detected. Its summary requests leave out thinking. " +
		"Within a run it warms smaller prompts too, and for an hour",
}

// piRules has pi's tail, and its second summary request for the opening of a run that the cut falls in.
type piRules struct {
	lengthTail
	splitRun   bool
	warmSaving float64
}

func (p *piRules) Keys() []Key {
	return append(p.lengthTail.Keys(),
		FlagKey("summary_split", &p.splitRun, "If the tail starts in the middle of a run, summarize that run's start in a request of its own"),
		NumberKey("warm_saving", &p.warmSaving, "Renew the cache only on Claude, and only if that should save this many dollars; 0 always renews"),
	)
}

// piReturnChance is how likely pi takes an idle user to be back before the cache would expire again.
const piReturnChance = 0.15

// PlanCache weighs a renewal against the miss that it may save. pi knows the lifetime of Claude's cache, and of no other.
func (p *piRules) PlanCache(view View, plan CachePlan) CachePlan {
	if p.warmSaving == 0 {
		return plan
	}
	route := view.Route()
	write := route.Prices.CacheWrite
	if route.ShortCache.WritePrice > 0 { // pi reckons with that price under either lifetime
		write = route.ShortCache.WritePrice
	}
	perMillion := piReturnChance*(write-route.Prices.CacheRead) - route.Prices.CacheRead
	if perMillion*float64(view.Estimate())/1e6 < p.warmSaving || !strings.Contains(route.Model, "claude") {
		plan.KeepWarm = 0
	}
	return plan
}

// PlanFold gathers messages until they reach keep. The one that crosses it stays too, unless it is a tool result.
func (p *piRules) PlanFold(view View, plan Plan) Plan {
	if plan.Keep > 0 && plan.KeepMessages == 0 {
		cut := p.tailStart(view, plan)
		if cut > view.Folded() && p.weigh(view, cut, view.Len()) < plan.Keep && view.Message(cut-1).Role != estimator.Tool {
			cut--
		}
		plan = keepFrom(view, plan, min(cut, view.LastRound()))
	}
	if p.splitRun {
		plan.SummaryBreak = lastUser(view, view.Try(plan).TailStart)
	}
	return plan
}
