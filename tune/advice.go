package tune

import (
	"cmp"
	"maps"
	"math"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// AgentAdvice is what the user of one agent should set, over all of that agent's logs and models.
//
// Its costs are total_usd. Each counts a session that is Unfitted as it was recorded, so nothing is claimed there.
// Lost context is for 100 calls, and is nil where the logs cannot show it.
type AgentAdvice struct {
	Agent string `json:"agent"`
	// Route is set where the sessions were replayed on another route or agent than their own.
	// ReferenceUSD is then the agent's cost there, and is not meant to match the recorded bill.
	Route    string `json:"route,omitempty"`
	Sessions int    `json:"sessions"`
	// Currency is "usd", or "uncached_tokens" where dollars say nothing. Answer.Saving is a share of that.
	Currency string `json:"currency"`

	// RecordedUSD is the bill that the logs show.
	RecordedUSD float64 `json:"recorded_usd"`
	// ReferenceUSD is a replay with the release, window, trigger and cache lifetime that the logs show.
	ReferenceUSD  float64  `json:"reference_usd"`
	ReferenceLoss *float64 `json:"reference_lost_context_per_100_calls"`
	// CurrentUSD is the same on today's release. It differs where OlderSessions were written by another. Answers save on this.
	CurrentUSD    float64  `json:"current_usd"`
	CurrentLoss   *float64 `json:"lost_context_per_100_calls"`
	OlderSessions int      `json:"older_sessions"`
	// Against is the present setting, if the user stated one. CurrentUSD is then under that.
	Against string `json:"against,omitempty"`
	// OwnTriggers has the size at which each model compacted, where that is mostly not the release's own.
	OwnTriggers map[string]int `json:"own_triggers,omitempty"`
	// Unfitted counts the sessions whose bill the reference misses by over 10%, by the cause: manual_compaction,
	// pruning, other_compactions, unserved_calls or cache. UnfittedUSD is their recorded bill.
	Unfitted    map[string]int `json:"unfitted,omitempty"`
	UnfittedUSD float64        `json:"unfitted_usd"`

	// Answers has at most three, the safest first. With none, keep what you have.
	Answers []Answer `json:"answers"`
}

// Answer is one block to paste. It saves beyond noise, on held-out sessions too, and harms no model.
type Answer struct {
	// Name is recommended, which loses no more context; balanced, the knee of the trade; or cheaper, the cheapest that is allowed.
	Name string `json:"name"`
	// SavingUSD is against CurrentUSD. Saving is its share, with the 95% interval of that on other such sessions.
	SavingUSD float64         `json:"saving_usd"`
	Saving    float64         `json:"saving"`
	Interval  *judge.Interval `json:"saving_interval"`
	// LostContext is for 100 calls.
	LostContext *float64 `json:"lost_context_per_100_calls"`
	// Changed counts the sessions whose cost it changes.
	Changed int `json:"changed_sessions"`
	// Values are what it sets, in the keys of the agent's preset. Triggers has that of each model which gets its own.
	Values   map[string]string `json:"values"`
	Triggers map[string]int    `json:"triggers,omitempty"`
	Settings Settings          `json:"settings"`
}

// conclude states the answers for the agent's user, and adds their blocks and cautions to the route and its verdict.
func (a *advisor) conclude(route *Route, verdict *judge.Verdict, chosen answers) AgentAdvice {
	current := a.references[0]
	advice := AgentAdvice{
		Agent: a.agent.Name, Sessions: route.Sessions, Currency: route.Currency, Answers: []Answer{},
		CurrentUSD: current.TotalUSD, CurrentLoss: a.lossRate(&current.Metrics),
	}
	if current.Policy != a.agent.Preset {
		advice.Against = current.Policy
	}
	a.describeFit(&advice)
	if a.fits == nil {
		advice.Route, advice.ReferenceUSD, advice.ReferenceLoss = a.route.Title(), advice.CurrentUSD, advice.CurrentLoss
		verdict.Cautions = append(verdict.Cautions, judge.Caution{Code: judge.NotTheBill})
	}
	if len(advice.Unfitted) > 0 {
		verdict.Cautions = append(verdict.Cautions, judge.Caution{Code: judge.Unfitted})
	}
	if fitted := lists.Count(a.standIns, func(s *score) bool { return s == nil }); route.Keep &&
		fitted < min(len(a.standIns), judge.MinSessions) {
		verdict.Reason = judge.NoFit
	}

	names := []string{"recommended", "balanced", "cheaper"}
	for i, r := range []*row{chosen.recommended, chosen.balanced, chosen.cheaper} {
		if r == nil {
			continue
		}
		advice.Answers = append(advice.Answers, a.answer(names[i], r))
		if r.Swept["cap"] != "" && !verdict.Cautions.Has(judge.CapUnproven) {
			verdict.Cautions = append(verdict.Cautions, judge.Caution{Code: judge.CapUnproven})
		}
	}
	route.Settings = new(Settings(a.presentBlock()))
	if chosen.recommended != nil {
		route.Settings = new(Settings(chosen.recommended.block))
	}
	if chosen.cheaper != nil {
		route.Cheaper.Settings = new(Settings(chosen.cheaper.block))
	}
	return advice
}

func (a *advisor) answer(name string, r *row) Answer {
	cost := judge.Cost.Difference(a.references[0].scores, r.scores)
	saving, low, high := saved(cost)
	answer := Answer{
		Name: name, Saving: saving, Interval: &judge.Interval{Low: low, High: high}, LostContext: a.lossRate(&r.Metrics),
		Changed: cost.Changed, Values: r.Swept, Triggers: r.byModel, Settings: Settings(r.block),
	}
	if a.table.basis.InDollars() {
		answer.SavingUSD = metrics.Millionths(0 - cost.Change)
	}
	return answer
}

// describeFit states the recorded bill, and how the reference stands to it.
func (a *advisor) describeFit(advice *AgentAdvice) {
	var recorded, reference metrics.Metrics
	for _, s := range a.recorded {
		recorded.Add(&s.Metrics)
	}
	advice.OwnTriggers, advice.Unfitted = map[string]int{}, map[string]int{}
	majority := map[string]int{} // of the sessions that compacted, those with a trigger of their own less the others
	for i, f := range a.fits {
		if cause := a.misfit(i); cause != "" {
			advice.Unfitted[cause]++
			advice.UnfittedUSD = metrics.Millionths(advice.UnfittedUSD + a.recorded[i].TotalUSD)
			reference.Add(&a.recorded[i].Metrics)
			continue
		}
		reference.Add(&f.score.Metrics)
		if f.release != a.agent.Preset {
			advice.OlderSessions++
		}
		if model := f.session.MainRoute().Name; f.ownTrigger > 0 {
			advice.OwnTriggers[model] = max(advice.OwnTriggers[model], f.ownTrigger)
			majority[model]++
		} else if f.score.Compactions > 0 {
			majority[model]--
		}
	}
	maps.DeleteFunc(advice.OwnTriggers, func(model string, _ int) bool { return majority[model] <= 0 })
	advice.RecordedUSD, advice.ReferenceUSD = metrics.Millionths(recorded.TotalUSD), metrics.Millionths(reference.TotalUSD)
	advice.ReferenceLoss = a.lossRate(&reference)
}

// lossRate is the lost context in 100 of the calls that can show it, or nil if none can.
func (a *advisor) lossRate(m *metrics.Metrics) *float64 {
	calls := m.Calls - m.CallsWithoutNeeds
	if calls <= 0 || math.IsNaN(a.table.basis.Score(m).Loss) {
		return nil
	}
	return new(metrics.Millionths(100 * m.LostContext / float64(calls)))
}

// presentBlock states the reference's trigger on a named model, for a script that writes a route's settings whatever they are.
func (a *advisor) presentBlock() agents.Block {
	reference, main := a.references[0], a.models[0]
	if a.route.Model == "" || !a.agent.Settings.Allows(reference.Trigger, main.Window) {
		return agents.Block{File: a.agent.Settings.File}
	}
	model := main.Model
	model.Trigger = reference.Trigger
	ratio := cmp.Or(a.untuned.Value("ratio"), ratioOf(reference.Trigger, main.Window))
	return a.agent.Settings.Write(agents.Choice{Values: settings{"at": strconv.Itoa(reference.Trigger), "ratio": ratio}, Models: []agents.Model{model}})
}
