package judge

import "slices"

// Verdict is the answer to one question, as data: which contender to take on a route, or whether to make a change.
// This file has every code that it can hold.
type Verdict struct {
	Route string `json:"route,omitempty"`
	Kind  Kind   `json:"kind"`
	// Reason is what speaks for Best, or under Keep why nothing should change.
	Reason Reason `json:"reason,omitempty"`
	// Best is the row that the verdict puts forward, if any. Rival is the one that a reader must weigh against it.
	Best  *Row `json:"best,omitempty"`
	Rival *Row `json:"rival,omitempty"`
	// Ties are level with Best on both sides of the trade.
	Ties []Row `json:"ties,omitempty"`
	// Ranking has every contender, the best first. The first Reliable of them add no fault to the best service.
	Ranking  []Row `json:"ranking,omitempty"`
	Reliable int   `json:"reliable,omitempty"`
	// Basis names the metrics in which cost and loss are counted.
	Basis       Basis        `json:"basis"`
	Differences []Comparison `json:"differences,omitempty"`
	Cautions    Cautions     `json:"cautions,omitempty"`
	// Sessions were replayed. In Acted of them, Best or Rival had to act.
	Sessions int `json:"sessions"`
	Acted    int `json:"sessions_acted"`
	// Guard is set where the run asks whether a guard should ship.
	Guard *Guard `json:"guard,omitempty"`
}

// Row names a contender.
type Row struct {
	Policy string `json:"policy"`
	Filter string `json:"filter,omitempty"`
	Route  string `json:"route,omitempty"`
	// Index is its place in the list that has its figures: the results of a run, or the points of a route of tune.
	// Only the verdict on a guard over a list of windows counts in a run's pools. It is -1 for a row that stands in no list.
	Index int `json:"index"`
}

// Kind is the kind of an answer.
type Kind string

// The kinds of answer.
const (
	Wins           Kind = "best"            // Best does best, perhaps with Ties.
	Trade          Kind = "trade"           // Best is better in the way that Reason says, and Rival in another.
	Unclear        Kind = "unclear"         // Best leads, but the caution LossUnknown, CompactsEarly or NotSignificant keeps it from winning.
	Alone          Kind = "alone"           // There is only one contender.
	Untested       Kind = "untested"        // No contender had to act.
	NothingServed  Kind = "nothing_served"  // No contender served a call.
	ReferencesOnly Kind = "references_only" // No row is a policy that one could adopt.
	Ship           Kind = "ship"            // The guard harms few enough calls.
	DoNotShip      Kind = "do_not_ship"     // The guard harms too many.
	Change         Kind = "change"          // Best should replace what the user has.
	Keep           Kind = "keep"            // What the user has should stay.
	Unpriced       Kind = "unpriced"        // Fewer than two of the routes have a price.
	NotJudged      Kind = "not_judged"      // A proxy's saving depends on what a model would do.
)

// Reason is the ground of an answer.
type Reason string

// What can speak for a contender.
const (
	ServesMore  Reason = "serves_more"
	FewerFaults Reason = "fewer_faults"
	LosesLess   Reason = "loses_less"
	CostsLess   Reason = "costs_less"
	MeetsLimits Reason = "meets_limits" // What the user has breaks a limit that they set, and Best does not.
)

// What can speak against a change.
const (
	NewFaults      Reason = "new_faults"       // It adds faults.
	NoSaving       Reason = "no_saving"        // It saves under LeastCostChange.
	FewSessions    Reason = "few_sessions"     // It affects fewer than MinSessions.
	WithinNoise    Reason = "within_noise"     // Its saving may be chance.
	NeverActs      Reason = "never_acts"       // No session reaches the trigger.
	LosesMore      Reason = "loses_more"       // Every setting that is as safe loses more context.
	Overfitted     Reason = "overfitted"       // The best setting costs more on sessions that did not choose it.
	LossRises      Reason = "loss_rises"       // The best setting loses more context on sessions that did not choose it.
	LimitsUnmet    Reason = "limits_unmet"     // No setting that is as safe meets the user's limits.
	LimitUnknown   Reason = "limit_unknown"    // The logs cannot show a metric that has a limit. The caution MetricUnknown names it.
	OnlyCostKnown  Reason = "only_cost_known"  // The logs cannot show lost context, and cost alone favours dropping everything.
	NoFit          Reason = "no_fit"           // The replay misses the recorded bill on too many sessions.
	NeedsToolCalls Reason = "needs_tool_calls" // A proxy added tools and took nothing out. A recorded model never calls them.
	NeedsModel     Reason = "needs_model"      // A proxy asked the model for text of its own, and got made-up answers.
)

// Comparison is what going from one row to another changes.
type Comparison struct {
	Role Role `json:"role"`
	From Row  `json:"from"`
	To   Row  `json:"to"`
	Paired
}

// Role says why a verdict holds a comparison.
type Role string

// The roles.
const (
	ToRival      Role = "rival"      // From Best to Rival.
	ToLeastLoss  Role = "least_loss" // From Best to a contender that loses still less context, but gives worse service.
	FromRecorded Role = "recorded"   // From what really happened to Best.
	FromCurrent  Role = "current"    // From what the user has to the change that was weighed.
	ToRoute      Role = "route"      // From Best to the first row of another route or window.
	ToUpkeep     Role = "upkeep"     // From the untuned policy to the same with only the cache settings of Best.
	FromBase     Role = "base"       // From Best without its own rule to Best.
)

// Named is the pairing as a verdict holds it, rounded as it is saved.
func (p Paired) Named(role Role, from, to Row) Comparison {
	p.Before, p.After = Score{}, Score{}
	for _, d := range []*Difference{&p.Cost, &p.Loss, &p.Rereads, &p.Wait, &p.Faults} {
		d.round()
	}
	return Comparison{role, from, to, p}
}

// Caution is a reason to doubt a verdict, with the row or the metric that it is about, if any.
type Caution struct {
	Code   Code   `json:"code"`
	Row    *Row   `json:"row,omitempty"`
	Metric string `json:"metric,omitempty"`
}

// Cautions is a list of them.
type Cautions []Caution

// Has reports whether there is a caution of a kind.
func (c Cautions) Has(code Code) bool {
	return slices.ContainsFunc(c, func(caution Caution) bool { return caution.Code == code })
}

func (c *Cautions) addIf(holds bool, caution Caution) {
	if holds {
		*c = append(*c, caution)
	}
}

// Code is the kind of a caution.
type Code string

// The cautions.
const (
	CompactsEarly    Code = "compacts_early"      // Row compacts before LeastTrigger, so its cost may be understated.
	CheaperButEarly  Code = "cheaper_but_early"   // Row costs less than Rival, and was passed over for that reason.
	NotSignificant   Code = "not_significant"     // The difference in Metric may not hold on other sessions.
	LossUnknown      Code = "loss_unknown"        // The logs cannot show lost context.
	TooFewSessions   Code = "too_few_sessions"    // Fewer than MinSessions bear on the verdict.
	WindowNotReached Code = "window_not_reached"  // No session outgrows the window.
	NoPrice          Code = "no_price"            // The route of Row is free or lacks prices, so it is not ranked on cost.
	OtherModel       Code = "other_model"         // The recorded actions were replayed on a named model, in its tokens.
	OtherSummarizer  Code = "other_summarizer"    // A summary is taken to keep as much, whichever model writes it.
	BestUnusable     Code = "unusable"            // Even Best thrashes or leaves many calls unserved.
	SafeButLosesMore Code = "safe_but_loses_more" // Best is not Safe. Row is, and loses the least context of those that are.
	MetricUnknown    Code = "metric_unknown"      // The logs cannot show Metric.
	RivalNotSought   Code = "rival_not_sought"    // The search did not look for a cheaper trade, so there may be one.
	Unfitted         Code = "unfitted"            // No saving is claimed on some sessions, whose recorded bill the replay misses.
	NotTheBill       Code = "not_the_bill"        // The sessions were replayed on another route or agent than their own.
	OtherAgents      Code = "other_agents"        // The logs of other agents were left out.
	CapUnproven      Code = "cap_unmeasured"      // An answer caps tool output, and how often an agent then asks again was not measured.
)

// Difference returns the comparison that has a role, or nil.
func (v *Verdict) Difference(role Role) *Comparison {
	for i := range v.Differences {
		if v.Differences[i].Role == role {
			return &v.Differences[i]
		}
	}
	return nil
}

// Chosen lists the rows that the verdict picks out from among others.
func (v *Verdict) Chosen() []Row {
	var rows []Row
	switch v.Kind {
	case Trade:
		rows = []Row{*v.Best, *v.Rival}
	case Wins, Unclear, Change:
		rows = []Row{*v.Best}
	default:
	}
	if g := v.Guard; g != nil && g.Kind != Untested && len(g.Settings) > 1 {
		rows = append(rows, g.Best)
	}
	return rows
}
