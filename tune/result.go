package tune

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// Result is a whole search: all that a report needs.
type Result struct {
	replay.Provenance
	// For is the agent whose settings were searched, if there is just one. In a search of a policy,
	// WrittenBy is the one of Agents that wrote most calls, if any.
	For       string `json:"for,omitempty"`
	WrittenBy string `json:"written_by,omitempty"`
	// Advice has one entry for each of Routes in a search for agents. Such a route covers all of an agent's sessions.
	Advice []AgentAdvice `json:"advice,omitempty"`
	// Verdicts has one entry for each of Routes. Best is the recommended setting and Rival the cheaper one, by their places in Candidates.
	Verdicts []judge.Verdict `json:"verdict"`
	Routes   []Route         `json:"routes"`
}

// ReadResult reads a result that this release or an earlier one saved as JSON.
func ReadResult(r io.Reader) (*Result, error) {
	var result Result
	complete := func() bool { return len(result.Routes) > 0 && len(result.Routes[0].Candidates) > 0 }
	if err := store.ReadSaved(r, &result, "result of tune", &result.Schema, replay.Schema, complete); err != nil {
		return nil, err
	}
	result.migrate()
	return &result, nil
}

// Route is what the search found on one route.
type Route struct {
	Route string           `json:"route"`
	Info  replay.RouteInfo `json:"info"`
	// Setting states the route as a config file would.
	Setting simulator.Spec `json:"setting"`
	// Sessions were replayed. Active of them made the reference or the best setting act, and so bear on the choice.
	Sessions int `json:"sessions"`
	Active   int `json:"active_sessions"`
	// Currency is "usd", or "uncached_tokens" where the route is free or most calls have no known price.
	Currency string `json:"currency"`
	// Floor is the part of the reference's cost that no policy can avoid, in dollars.
	Floor float64 `json:"floor_usd"`

	// Recommended is Reference itself when Keep is set.
	Reference   Candidate `json:"reference"`
	Recommended Candidate `json:"recommended"`
	Keep        bool      `json:"keep_what_you_have"`
	// Reason is the verdict's reason as a sentence. Run leaves it empty, and package reports fills it in as it writes JSON.
	Reason string `json:"reason"`
	// Advice is how to set Recommended.
	Advice
	// Cheaper is nil if no trade beats Recommended on cost.
	Cheaper *Trade `json:"cheaper"`
	// Savings has one entry for each reference. The first is against Reference.
	Savings []Saving `json:"comparisons"`

	// Frontier is the settings that no other beats on both cost and lost context, cheapest first.
	Frontier []Candidate `json:"frontier"`
	// Axes span the grid that was searched, and Held is the cache upkeep that every setting on it has.
	Axes []Axis            `json:"axes"`
	Held map[string]string `json:"held,omitempty"`
	// Candidates is every setting that was replayed: those on the grid, the last axis changing fastest, and then the others.
	Candidates []Candidate `json:"points"`

	retiredAnswers
}

// Advice is a setting in the forms in which it can be used, and what still goes wrong under it.
type Advice struct {
	// Spec has its ratio spelled out, so that it means the same on any route.
	Spec string `json:"spec"`
	// Settings is set when the search was for an agent.
	Settings *Settings `json:"settings,omitempty"`
	// FaultRate is the faults for each call.
	FaultRate judge.Rate `json:"fault_rate,omitzero"`
	// Problems are sentences on unserved calls, faults and thrashing. They are filled in as Route.Reason is.
	Problems []string `json:"problems,omitempty"`
}

// Settings is what to paste into an agent's own configuration.
type Settings struct {
	File string `json:"file"`
	Text string `json:"text"`
	// Environment is a variable that must be set too, as NAME=value.
	Environment string `json:"environment,omitempty"`
	// Notes say what else a user must know to paste it.
	Notes []string `json:"notes,omitempty"`
}

// Trade is a setting that saves money by losing more context. Its figures are against the route's Reference.
type Trade struct {
	Candidate Candidate `json:"-"`
	Advice
	// Saving is cross-validated, and Low and High are its 95% interval. It rests on the Active sessions.
	// Holds is false only in results of earlier releases, which also gave a trade that may have been chance.
	Saving float64 `json:"saving"`
	Low    float64 `json:"saving_low"`
	High   float64 `json:"saving_high"`
	Active int     `json:"active_sessions"`
	Holds  bool    `json:"holds"`
	// ExtraLoss is the further lost context, or nil where the input cannot show it.
	ExtraLoss         *float64        `json:"extra_lost_context"`
	ExtraLossInterval *judge.Interval `json:"extra_lost_context_interval,omitempty"`
	// ExtraWait is the further waiting, in seconds.
	ExtraWait         float64         `json:"extra_wait_seconds"`
	ExtraWaitInterval *judge.Interval `json:"extra_wait_seconds_interval,omitempty"`
}

type plainTrade Trade

// MarshalJSON writes the members of the candidate and of the trade side by side.
func (t Trade) MarshalJSON() ([]byte, error) {
	return metrics.Marshal(plainCandidate(t.Candidate), &t.Candidate.Metrics, plainTrade(t))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Trade) UnmarshalJSON(data []byte) error {
	return errors.Join(json.Unmarshal(data, &t.Candidate), json.Unmarshal(data, (*plainTrade)(t)))
}

// Axis is one key that was searched, and the values that it took.
type Axis struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// Candidate is one setting and its score.
type Candidate struct {
	// Policy is a spec that run and policies.Parse take.
	Policy string            `json:"policy"`
	Swept  map[string]string `json:"swept,omitempty"`
	// Trigger is the size of prompt at which it compacts on the route's main window, or 0 if it has no trigger.
	Trigger int `json:"trigger,omitempty"`
	// Cost is in the route's Currency.
	Cost float64 `json:"cost"`
	// Safe means no thrashing, nearly every call served, and hardly a fault that another setting avoids.
	Safe bool `json:"safe"`
	// Comparable is set when it serves as many calls as any setting. Otherwise its cost is for less work.
	Comparable bool `json:"comparable"`
	// Early is set when it compacts sooner than re-reads were measured, so that its cost alone cannot justify it.
	Early bool `json:"early,omitempty"`
	// Harms names the models on which an agent's setting costs more or adds faults. It is then no answer.
	Harms           []string `json:"harms,omitempty"`
	metrics.Metrics `json:"-"`
}

type plainCandidate Candidate

// MarshalJSON writes the metrics beside the other members.
func (c Candidate) MarshalJSON() ([]byte, error) {
	return metrics.Marshal(plainCandidate(c), &c.Metrics, nil)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Candidate) UnmarshalJSON(data []byte) error {
	return metrics.Unmarshal(data, &c.Metrics, (*plainCandidate)(c))
}

// Saving holds the best setting against one reference. Its figures are shares of the
// reference's cost, and leave out what a change in the calls served can explain.
type Saving struct {
	Reference Candidate `json:"reference"`
	// Best is the safe setting that was chosen on all sessions, or nil if none met the requirements.
	Best *Candidate `json:"best"`
	// InSample is what Best saves on the sessions that chose it, which overstates what it would on others.
	InSample float64 `json:"saving"`
	// CrossValidated is the saving when each session is scored under a setting chosen without it,
	// and Low and High are its 95% interval over sessions.
	CrossValidated float64 `json:"cross_validated_saving"`
	Low            float64 `json:"saving_low"`
	High           float64 `json:"saving_high"`
	// ExtraLoss and ExtraMisses are the lost context and the context misses beyond the reference's, cross-validated likewise.
	ExtraLoss   float64 `json:"cross_validated_extra_lost_context"`
	ExtraMisses int     `json:"cross_validated_extra_misses"`

	retiredSaving
}
