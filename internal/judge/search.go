package judge

import "math"

// The further reasons of a search, which picks one of many settings and may have limits that the user set.
const (
	MeetsLimits   Reason = "meets_limits"    // What the user has breaks a limit, and Best does not.
	LimitsUnmet   Reason = "limits_unmet"    // No setting that is as safe meets the limits.
	LimitUnknown  Reason = "limit_unknown"   // The logs cannot show a metric that has a limit. The caution MetricUnknown names it.
	OnlyCostKnown Reason = "only_cost_known" // The logs cannot show lost context, and cost alone favours dropping everything.
	LosesMore     Reason = "loses_more"      // Every setting that is as safe loses more context.
	NeverActs     Reason = "never_acts"      // No session reaches the trigger.
	Overfitted    Reason = "overfitted"      // The best setting costs more on sessions that did not choose it.
	LossRises     Reason = "loss_rises"      // The best setting loses more context on sessions that did not choose it.
)

// The further cautions of a search.
const (
	BestUnusable     Code = "unusable"            // Even Best thrashes or leaves many calls unserved.
	SafeButLosesMore Code = "safe_but_loses_more" // Best is not Safe. Row is, and loses the least context of those that are.
	MetricUnknown    Code = "metric_unknown"      // The logs cannot show Metric.
	RivalNotSought   Code = "rival_not_sought"    // The search did not look for a cheaper trade, so there may be one.
)

// WeighSearch decides on a setting that a search picked for its cost, and returns CostsLess or what speaks against it.
// inSample is its cost on the sessions that chose it, and heldOut how the choice did on other sessions.
// mayLose is set when the user allows more lost context.
func WeighSearch(inSample Difference, heldOut *Paired, mayLose bool) Reason {
	switch rise, _ := inSample.Share(); {
	case -rise < LeastCostChange:
		return NoSaving
	case heldOut.Cost.ShareInterval != nil && heldOut.Cost.ShareInterval.Low > 0:
		return Overfitted
	case !heldOut.Cost.WorthChanging:
		return WithinNoise
	case !mayLose && heldOut.LosesMore():
		return LossRises
	}
	return CostsLess
}

// Affected counts the sessions that bear on a choice: either contender had to act, or their costs differ.
func Affected(before, after []Score) int {
	count := 0
	for s := range before {
		if before[s].Acted || after[s].Acted || math.Abs(after[s].Cost-before[s].Cost) > 0 { // an unknown cost is no difference
			count++
		}
	}
	return count
}

// ExtraMisses is the rise in context misses from one contender to another.
func ExtraMisses(before, after []Score) int { return int(misses.Difference(before, after).Change) }
