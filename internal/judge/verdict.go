package judge

import "slices"

// Verdict is the answer to one question, as data: which contender to take on a route, or whether to make a change.
// docs/reports.md lists the codes that it can hold.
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
	// Index is its place in the list that has its figures: a run's pools if it has any, and otherwise its results.
	// It is -1 for a row that stands in no list.
	Index int `json:"index"`
}

// Kind is the kind of an answer.
type Kind string

// The kinds of answer.
const (
	Wins           Kind = "best"            // Best does best, perhaps with Ties.
	Trade          Kind = "trade"           // Best is better in the way that Reason says, and Rival in another.
	Unclear        Kind = "unclear"         // Best leads, but the caution LossUnknown or CompactsEarly keeps it from winning.
	Alone          Kind = "alone"           // There is only one contender.
	Untested       Kind = "untested"        // No contender had to act.
	NothingServed  Kind = "nothing_served"  // No contender served a call.
	ReferencesOnly Kind = "references_only" // No row is a policy that one could adopt.
	Ship           Kind = "ship"            // The guard harms few enough calls.
	DoNotShip      Kind = "do_not_ship"     // The guard harms too many.
	Change         Kind = "change"          // Best should replace what the user has.
	Keep           Kind = "keep"            // What the user has should stay.
)

// Reason is the ground of an answer.
type Reason string

// What can speak for a contender.
const (
	ServesMore  Reason = "serves_more"
	FewerFaults Reason = "fewer_faults"
	LosesLess   Reason = "loses_less"
	CostsLess   Reason = "costs_less"
)

// What can speak against a change.
const (
	NewFaults   Reason = "new_faults"
	NoSaving    Reason = "no_saving"
	FewSessions Reason = "few_sessions"
	WithinNoise Reason = "within_noise"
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
	CompactsEarly    Code = "compacts_early"     // Row compacts before LeastTrigger, so its cost may be understated.
	CheaperButEarly  Code = "cheaper_but_early"  // Row costs less than Rival, and was passed over for that reason.
	NotSignificant   Code = "not_significant"    // The difference in Metric may not hold on other sessions.
	LossUnknown      Code = "loss_unknown"       // The logs cannot show lost context.
	TooFewSessions   Code = "too_few_sessions"   // Fewer than MinSessions bear on the verdict.
	WindowNotReached Code = "window_not_reached" // No session outgrows the window.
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

// Weigh decides whether a change is worth making for what it saves. before is the scores without it, and after with it.
// The answer is Change, Trade if it also loses more of either kind, or Keep.
func Weigh(basis Basis, current, candidate Row, before, after []Score) Verdict {
	return Pair(before, after).weigh(basis, current, candidate, len(before))
}

// WeighTotals is Weigh for a comparison of which only the totals were saved: the changes, the counts of sessions, and
// the interval of the cost's share. Without the sessions there is no noise band, so any rise in lost context counts.
func WeighTotals(basis Basis, current, candidate Row, p Paired) Verdict {
	Cost.generalize(&p.Cost)
	if p.Loss.Change > 0 {
		p.Loss.Direction = Worse
	}
	return p.weigh(basis, current, candidate, p.Cost.Sessions)
}

func (p Paired) weigh(basis Basis, current, candidate Row, sessions int) Verdict {
	v := Verdict{
		Kind: Keep, Best: &current, Rival: &candidate, Basis: basis, Sessions: sessions, Acted: p.Acted,
		Differences: []Comparison{p.Named(FromCurrent, current, candidate)},
	}
	switch {
	case !NoNewFaults(p.After, p.Before):
		v.Reason = NewFaults
	case -p.Cost.Change <= LeastCostChange*p.Cost.Before:
		v.Reason = NoSaving
	case p.Cost.Changed < MinSessions:
		v.Reason = FewSessions
	case !p.Cost.WorthChanging:
		v.Reason = WithinNoise
	default:
		v.Kind, v.Reason, v.Best, v.Rival = Change, CostsLess, &candidate, &current
		if p.LosesMore() {
			v.Kind = Trade
		}
		v.Cautions.addIf(p.Loss.Sessions == 0, Caution{Code: LossUnknown})
	}
	return v
}
