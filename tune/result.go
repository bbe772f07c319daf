package tune

import (
	"encoding/json"
	"errors"
	"fmt"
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
	// For is the agent whose settings were searched, if any. Otherwise WrittenBy is the one of Agents that wrote most calls, if any.
	For       string  `json:"for,omitempty"`
	WrittenBy string  `json:"written_by,omitempty"`
	Routes    []Route `json:"routes"`
}

// ReadResult reads a result that was saved as JSON.
func ReadResult(r io.Reader) (*Result, error) {
	var result Result
	err := store.DecodeJSON(r, &result)
	switch {
	case result.Schema > replay.Schema:
		return nil, fmt.Errorf("the result has schema %d, and this release reads up to %d", result.Schema, replay.Schema)
	case err != nil:
		return nil, fmt.Errorf("not a result of tune: %w", err)
	case result.Schema == 0 || len(result.Routes) == 0 || len(result.Routes[0].Points) == 0:
		return nil, errors.New("not a result of tune: it has no schema or no points")
	}
	return &result, nil
}

// Currency is what cost is counted in.
type Currency string

const (
	// Dollars is total_usd. In what the first release saved, it is cost_usd.
	Dollars Currency = "usd"
	// UncachedTokens is prompt tokens not read from the cache, for a route that is free, or where most calls have no known price.
	UncachedTokens Currency = "uncached_tokens"
)

// Route is the answer for one route.
type Route struct {
	Route string           `json:"route"`
	Info  replay.RouteInfo `json:"info"`
	// Setting states the route as a config file would.
	Setting simulator.Spec `json:"setting"`
	// Sessions were replayed. Active of them made the reference or the best setting act, and so bear on the choice.
	Sessions int      `json:"sessions"`
	Active   int      `json:"active_sessions"`
	Currency Currency `json:"currency"`
	// Floor is the part of the reference's cost that no policy can touch, in dollars.
	Floor float64 `json:"floor_usd"`

	// Recommended is Reference itself when Keep is set. Reason says why, as a plain sentence.
	Reference   Point  `json:"reference"`
	Recommended Point  `json:"recommended"`
	Keep        bool   `json:"keep_what_you_have"`
	Reason      string `json:"reason"`
	// Advice is how to set Recommended, and Risks what is still wrong under it.
	Advice
	Risks
	// Remedies are changes outside the policy that were found to help, where calls go unserved or compactions thrash.
	Remedies []Remedy `json:"remedies,omitempty"`
	// Cheaper is nil if no trade beats Recommended on cost.
	Cheaper *Trade `json:"cheaper"`
	// Comparisons has one entry for each reference. The first is against Reference.
	Comparisons []Comparison `json:"comparisons"`

	// SafeRatios is the lowest and highest ratio of the widest safe range, when the other searched
	// settings are as in SafeRatiosAt. It is nil if no ratio is safe, or ratio was not searched.
	SafeRatios   *[2]float64       `json:"safe_ratios"`
	SafeRatiosAt map[string]string `json:"safe_ratios_at,omitempty"`
	Headroom     Headroom          `json:"headroom"`

	// Frontier is the settings that no other beats on both cost and lost context, cheapest first.
	Frontier []Point `json:"frontier"`
	// Axes span the grid that was searched, and Held is the cache upkeep that every setting on it has.
	Axes []Axis            `json:"axes"`
	Held map[string]string `json:"held,omitempty"`
	// Points is every setting that was replayed: those on the grid, the last axis changing fastest, and then the others.
	Points []Point `json:"points"`
}

// Advice is a setting in the forms in which it can be used.
type Advice struct {
	// Spec has its ratio spelled out, so that it means the same on any route.
	Spec string `json:"spec"`
	// Settings is set when the search was for an agent.
	Settings *Settings `json:"settings,omitempty"`
}

// Settings is what to paste into an agent's own configuration.
type Settings struct {
	File string `json:"file"`
	Text string `json:"text"`
	// Notes say what else it takes, such as a variable of the environment.
	Notes []string `json:"notes,omitempty"`
}

// Risks is what goes wrong under a setting.
type Risks struct {
	// FaultRate is the faults for each call.
	FaultRate judge.Rate `json:"fault_rate,omitzero"`
	// Problems are plain sentences on unserved calls, faults and thrashing.
	Problems []string `json:"problems,omitempty"`
}

// Trade is a setting that saves money by losing more context. Its figures are against the route's Reference.
type Trade struct {
	Point `json:"-"`
	Terms
}

// Terms is what a Trade gives and takes.
type Terms struct {
	Advice
	Risks
	// Saving is cross-validated, as in a Comparison, and Low and High are its 95% interval. It rests on
	// the Active sessions, and Holds if those are enough, and agree enough, to expect it of others.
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

// MarshalJSON writes the terms beside the members of the point.
func (t Trade) MarshalJSON() ([]byte, error) {
	return metrics.Marshal(plainPoint(t.Point), &t.Metrics, t.Terms)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Trade) UnmarshalJSON(data []byte) error {
	return errors.Join(json.Unmarshal(data, &t.Point), json.Unmarshal(data, &t.Terms))
}

// Axis is one searched setting.
type Axis struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// Point is one setting and its score.
type Point struct {
	// Policy is a spec that run and policies.Parse take.
	Policy string            `json:"policy"`
	Swept  map[string]string `json:"swept,omitempty"`
	// Trigger is the size of prompt at which it compacts on the route's main window, or 0 if it has no trigger.
	Trigger int `json:"trigger,omitempty"`
	// Cost is in the route's Currency.
	Cost float64 `json:"cost"`
	// Safe means no thrashing, nearly every call served, and no fault that another setting avoids but for rare ones.
	Safe bool `json:"safe"`
	// Comparable is set when it serves as many calls as any setting. Other costs are of unequal work.
	Comparable bool `json:"comparable"`
	// Early is set when it compacts sooner than re-reads were measured, so that its cost alone cannot justify it.
	Early           bool `json:"early,omitempty"`
	metrics.Metrics `json:"-"`
}

type plainPoint Point

// MarshalJSON writes the metrics beside the other members.
func (p Point) MarshalJSON() ([]byte, error) { return metrics.Marshal(plainPoint(p), &p.Metrics, nil) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Point) UnmarshalJSON(data []byte) error {
	return metrics.Unmarshal(data, &p.Metrics, (*plainPoint)(p))
}

// Comparison holds the best setting against one reference.
type Comparison struct {
	Reference Point `json:"reference"`
	// Best is the safe setting that was chosen on all sessions, or nil if none met the requirements.
	Best *Point `json:"best"`
	// Saving is Best's, as a share of the reference's cost, on the sessions that chose it: too hopeful.
	// Savings leave out what a change in the calls served can explain.
	Saving float64 `json:"saving"`
	// FrontierSaving is the same for the cheapest point that loses no more context, be it a spike or unsafe, or nil.
	FrontierSaving *float64 `json:"frontier_saving"`
	// CrossValidated is the saving when each session is scored under a setting chosen without it,
	// and Low and High are its 95% interval over sessions.
	CrossValidated float64 `json:"cross_validated_saving"`
	Low            float64 `json:"saving_low"`
	High           float64 `json:"saving_high"`
	// ExtraLoss and ExtraMisses are the lost context and the context misses beyond the reference's, cross-validated likewise.
	ExtraLoss   float64 `json:"cross_validated_extra_lost_context"`
	ExtraMisses int     `json:"cross_validated_extra_misses"`
}

// Headroom is the growth of the prompt between two checks, in tokens.
type Headroom struct {
	P99   int `json:"p99"`
	Worst int `json:"worst"`
	// RatioP99 and RatioWorst are the highest ratios that leave room for that growth and the reserve.
	RatioP99   float64 `json:"ratio_p99"`
	RatioWorst float64 `json:"ratio_worst"`
}
