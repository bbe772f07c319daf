// Package judge decides whether one contender is better than another. The verdicts of run, check, tune and
// profile all come from here, as data: package reports only puts them into words.
//
// Service comes first: the calls served, then the faults. Contenders that give the same service are compared on a
// trade, cost against lost context, by their differences on the same sessions. [Pair] is the one way to pair
// sessions, and thresholds.go has every number that a verdict depends on.
//
// The tests of service take totals:
//
//	Test             Passes when a contender...
//	ServesAsWell     serves as many calls as the best one, within a tolerance
//	NoNewFaults      serves as many calls as another, and adds no fault but rare ones
//	AsReliable       passes both against the best of many settings, within a tolerance
//	Safe             is AsReliable, and not Unusable
//	Unusable         thrashes or leaves many calls unserved, whatever the others do
//
// The tests of the trade are fields of a [Difference]:
//
//	Field            Says whether the change...
//	Direction        is beyond noise on these very sessions, which is what a gate asks
//	Significant      can be expected on other sessions too
//	WorthChanging    is Significant, for the better, and large enough to act on
//
// [Decide] gives the verdict on many contenders, [Weigh] on one change to what a user has, and [WeighSearch] on the pick of a search.
package judge
