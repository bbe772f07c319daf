package judge

// Evidence.
const (
	// MinSessions is the fewest sessions on which a gain can be told from chance: five agree by chance one time in 32.
	MinSessions = 5
	// tail is the chance that a 95% interval leaves out on each side.
	tail = 0.025
)

// Service.
const (
	// rareFaults is the rate for each call under which faults do not decide a verdict: one in 2,000 calls,
	// which is about one in twenty real sessions. Any setting meets an outsized tool result now and then.
	rareFaults = 1.0 / 2000
	// failureTolerance is the share of the best contender's own failures by which another may exceed them and still count
	// as level. Where no setting copes with a route, which of them fails least says nothing of other sessions.
	failureTolerance = 0.05
	// mostUnserved is the share of calls that a usable setting may leave unserved.
	// A session or two in a large set cannot be fitted by any policy.
	mostUnserved = 0.01
	// mostThrashes is the share of a usable setting's compactions that may buy no room.
	// A huge result just after a compaction does that now and then under any setting.
	mostThrashes = 0.05
	// mostGuardHarm is how many calls a guard may get wrong for each stop, and still ship: one in twenty, as in any 95% test.
	mostGuardHarm = 0.05
)

// Noise. A replay has no randomness, yet its totals scatter: move a trigger by a few tokens, and every later cut falls
// on another call. The noise band is a share of the total that is too small to act on, plus that scatter. Each session
// that changed adds a variance that grows with its size. The band does not depend on how the changes are spread,
// so a regression cannot widen the band that it is judged by.
//
// The scatter is what moving the ratio of guard-compaction from 0.8 to 0.78 does at a window of
// 128,000, on the real traces of half of the repositories. The gate's test measures the band on the other half.
const (
	// LeastCostChange and leastLossChange are the shares of a total under which no change counts, however many sessions show it.
	LeastCostChange = 0.01
	leastLossChange = 0.03
	// costScatter is the deviation of a session's cost when its cuts move, as a share of that cost.
	costScatter = 0.025
	// lossScatter is the variance of its lost context, for each unit of that.
	lossScatter = 0.15
	// noiseDeviations leaves out one in twenty of the harmless changes that come right up to the least share.
	noiseDeviations = 1.645
	// mostDrift bounds the further band of LossWithDrift. It is a little over what a ratio that is lower by 0.02 adds to
	// the cuts, and so to the misses: about a third of the window lies between two cuts, and 0.02 is 6% of that.
	mostDrift = 0.07
	// mostCutsShare is the share of a bill that compactions are taken to cause, at most. It is about 0.4 for an agent that thrashes.
	mostCutsShare = 0.5
	// dropsPerCut and callsPerCut are about how many user messages one compaction removes, and how many calls of a run follow it.
	dropsPerCut, callsPerCut = 3, 15
	// MostPrefixGrowth is how many tokens an agent's own system prompt and tools may gain. That is about LeastCostChange of a usual prompt.
	MostPrefixGrowth = 1000
)

// Cost.
const (
	// mostUnpriced is the share of calls that may lack a price while costs are still compared in dollars.
	mostUnpriced = 0.5
	// Re-reads were measured only at full windows, so total_usd flatters a trigger that is below both of these.
	leastTriggerTokens  = 150_000
	leastTriggerPercent = 60
	// mostEarly is the share of a setting's compactions that may be early without the setting being so. A
	// session's trigger is a mean, which a rejection or a change of model lowers now and then under any setting.
	mostEarly = 0.05
)

// Advice to an agent's user.
const (
	// mostOff is the share by which a replay may miss a session's recorded bill, and still stand for it.
	mostOff = 0.10
	// closeFit is the share within which a replay fits so well that no other is sought.
	closeFit = 0.03
	// leastBend is how far a knee must stand out from the straight line between the other two answers: the share
	// of the further saving that it has, less the share of the further loss.
	leastBend = 0.1
	// farMore is how many times the usual rate of unexplained cache misses a session must show before the provider is let off.
	farMore = 3
)
