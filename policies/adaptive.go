package policies

import (
	"cmp"
	"fmt"

	"github.com/ctxbench/ctxbench/policies/internal/need"
)

var adaptivePreset = Preset{
	Name: "adaptive", About: "Keeps each message while it is likely to be worth its price, and compacts when that saves money",
	Settings: "context=120000,retain=0.6,check=call,estimator=calibrated,fit=true,guard=true,learn=true," +
		"fold_last=true,min_gain=5%:max4000,keep_users=5%:max20000,summary=warm,background=auto,cache_ttl=auto,keep_warm=10m," + reactive + "," + keeping,
	New: func() Rules { return &adaptive{model: &need.Fitted} },
}

// adaptive puts a price on lost context, and then does what is cheapest.
//
// Keeping an old message costs its size in cache reads at every call. Its worth is the price of lost context, times the
// chance that a call needs it. A message that costs more than it is worth should go, but removing anything breaks the
// cache. So adaptive waits until the saving over the coming calls is larger than the cost of the rewrite, which is soon
// on a cold cache. It then does whichever saves more: mask tool results, or buy a summary and keep a tail that is worth its cost.
//
// It knows only what its View shows, as a policy written elsewhere would. That says little about which message is needed next.
// These ideas each saved under half a percent, and were left out: knowing that a file was read or edited again, pinning old
// rounds, shortening arguments, rewriting only late in the prompt, and compacting while idle or between runs.
// It removes no reasoning, because lost context could not show what that loses.
type adaptive struct {
	// context sets the price of lost context. See lossUSD.
	context int
	// retain is the most of the room that history may fill after a summary.
	retain float64
	model  *need.Model
	// without turns parts off, to measure what each contributes.
	without struct{ masks, longTails, coldCache bool }
}

func (a *adaptive) Keys() []Key {
	return []Key{
		CountKey("context", &a.context, "About how many tokens of history to keep, where cache reads cost $0.50 a million. More costs more, and loses less").
			Tuned("20k..160k/10k|180k..260k/20k|300k..500k/100k"),
		NumberKey("retain", &a.retain, "The largest share of the window's room that stays filled after a summary").Tuned("0.4..0.8/0.2"),
	}
}

func (a *adaptive) Validate() error {
	if a.context <= 0 || a.retain <= 0 || a.retain >= 1 {
		return fmt.Errorf("context %d must be above 0, and retain %g inside (0, 1)", a.context, a.retain)
	}
	return nil
}

// lossUSD is the price of a call that misses context: that of reading context tokens in each of ten calls,
// at $0.50 a million. At such prices, history then grows to about context tokens before it is rewritten.
func (a *adaptive) lossUSD() float64 { return float64(a.context) * 10 * 0.5e-6 }

// adaptiveState is what adaptive remembers of one conversation.
type adaptiveState struct {
	// Rewrote and Folded count the calls that came before it last did each.
	Rewrote, Folded int
	// Weighed is the size of history when it last weighed a rewrite.
	Weighed int
	// Due is the estimate by which to make a fold that pays, whose summary is being written in the background, or 0.
	Due int `json:",omitempty"`
	// chosen is the threshold that Plan set because a fold pays, or 0. It must not be taken for a limit on the room, as a trigger is.
	chosen int
	// messages is room for the next appraisal.
	messages []appraised
}

const (
	// Weighing looks at every message, so it waits until history has grown by one part in growthStep.
	growthStep = 8
	// foldGap is the fewest calls between two summaries that the window does not force.
	foldGap = 10
)

// Plan weighs a mask and a fold against leaving the prompt as it is. At the threshold it must choose one of them.
func (a *adaptive) Plan(view View, plan Plan) Plan {
	state := State[adaptiveState](view)
	state.chosen = 0
	if ceiling := a.ceiling(view); ceiling < plan.Threshold {
		plan.Threshold, plan.Reason = ceiling, "near the window"
	}
	if view.Idle() { // only a summary makes use of the cache before it expires
		return plan
	}
	history := view.History()
	forced := view.Estimate() >= plan.Threshold
	if state.Due > 0 && !forced {
		return a.foldWhenReady(view, plan)
	}
	state.Weighed = min(state.Weighed, history)
	if !forced && !a.cold(view) && history < state.Weighed+state.Weighed/growthStep {
		return plan
	}
	state.Weighed = history

	now, old := len(view.Calls()), a.appraise(view, plan)
	mask, fold := old.mask(), old.fold()
	var masks, folds bool
	if forced {
		masks = history-mask.freed <= old.target && old.cycleCost(mask) < old.cycleCost(fold)
	} else {
		maskSaves := old.saving(mask, horizon(now-state.Rewrote, old.cold))
		foldSaves := old.saving(fold, horizon(now-state.Folded, old.cold))
		masks = maskSaves > max(0, foldSaves)
		folds = foldSaves > 0 && now-state.Folded >= foldGap
	}
	switch {
	case masks && mask.freed > 0:
		state.Rewrote = now
		old.addMasks(mask, &plan)
	case folds && fold.freed > 0:
		state.Due = view.Estimate() + view.Background()
		return a.foldWhenReady(view, plan)
	}
	return plan
}

// foldWhenReady plans a fold that pays. With background, it waits for the summary while the cache is warm, and until that is due.
func (a *adaptive) foldWhenReady(view View, plan Plan) Plan {
	state := State[adaptiveState](view)
	threshold := min(state.Due, plan.Threshold)
	if view.Estimate() >= state.Due || view.SummaryReady() || a.cold(view) {
		threshold, state.Due = view.Estimate(), 0
	}
	if threshold < plan.Threshold {
		state.chosen = threshold
		plan.Threshold, plan.Reason = threshold, "a summary pays"
	}
	return plan
}

// PlanFold keeps the tail that earns its place.
func (a *adaptive) PlanFold(view View, plan Plan) Plan {
	state := State[adaptiveState](view)
	state.Rewrote = len(view.Calls())
	state.Folded, state.Due = state.Rewrote, 0
	old := a.appraise(view, plan)
	fold := old.fold()
	old.addMasks(fold, &plan)
	plan.KeepMessages = view.Len() - old.firstKept(fold)
	if old.cold && plan.Summary == WarmSummary { // there is nothing to read, and a cold request is shorter
		plan.Summary = ColdSummary
	}
	return plan
}

func (a *adaptive) cold(view View) bool { return view.CacheCold() && !a.without.coldCache }

// usualCycle is about the calls from one rewrite to the next.
const usualCycle = 40

// horizon is the number of calls over which a rewrite's saving is counted, given the calls since the last rewrite.
//
// What useless messages cost in each call grows steadily from zero. The cheapest time to rewrite is then when their
// cost so far equals that of a rewrite, and their cost so far is today's times half of those calls. The horizon is a little shorter,
// since real conversations end after one call in a hundred. On a cold cache, waiting saves nothing, so a whole cycle counts.
func horizon(since int, cold bool) float64 {
	const endChance = 0.01
	if cold {
		return usualCycle
	}
	return 1 / (2/float64(max(1, since)) + endChance)
}

// ceiling leaves room for one more round, and then for a summary request on the live prompt.
func (a *adaptive) ceiling(view View) int {
	const roundsInWindow = 32
	route := view.Route()
	window := cmp.Or(view.Window(), Never)
	ceiling := window - max(view.Reserve(), view.SummaryRoom()) - window/roundsInWindow
	// A tier reprices the whole request. Only who asks for so much more context than that should pay for it.
	if tier := route.Prices.TierAbove; float64(tier)*route.Prices.TierFactor > float64(a.context) {
		ceiling = min(ceiling, tier-tier/roundsInWindow)
	}
	return max(Always, ceiling)
}

// room is the most history that fits under the ceiling, or under a trigger of the user's own.
func (a *adaptive) room(view View, plan Plan) int {
	limit := a.ceiling(view)
	if plan.Threshold != State[adaptiveState](view).chosen && plan.Threshold > Always {
		limit = min(limit, plan.Threshold)
	}
	prefix := view.Estimate() - view.History()
	return max(0, limit-prefix)
}
