package replay

import (
	"io"

	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Schema is the version of the JSON that this package and package tune write.
const Schema = 1

// Result is a whole run: all that a report needs. It holds no conversation text and no folder name.
type Result struct {
	Provenance
	// Verdict has the answer for each route. The routes of a sweep share one.
	Verdict []Verdict `json:"verdict"`
	// Results has one Outcome for each route and policy, in that order.
	Results []Outcome `json:"results"`
	// Pools is set when the window was swept.
	Pools  []Pool      `json:"pools,omitempty"`
	Routes []RouteInfo `json:"routes"`
	// Series follows the few sessions on which the policies differ most, the most telling first.
	Series []Series `json:"series,omitempty"`
}

// Provenance is what a result rests on.
type Provenance struct {
	Schema  int    `json:"schema"`
	Tool    string `json:"tool"`
	Catalog string `json:"catalog"`
	// Command reproduces the result, where it came from the command line.
	Command string `json:"command,omitempty"`
	// Sessions is sorted by ID, and so is every list that has an entry for each.
	Sessions []SessionInfo `json:"sessions"`
	// Fit is how well the simulator reproduces what was recorded.
	Fit Fit `json:"fit"`
	// Skipped is the input that was left out or repaired, where the command line read it.
	Skipped []session.Skip `json:"skipped,omitempty"`
	// Warnings are reasons to doubt the figures, as plain sentences.
	Warnings []string `json:"warnings,omitempty"`
}

// SessionInfo describes one input.
type SessionInfo struct {
	ID string `json:"id"`
	// FormerID is Session.FormerID, by which old baselines know it. It is never saved.
	FormerID string `json:"-"`
	// File is the last element of its path.
	File     string `json:"file"`
	Format   string `json:"format"`
	Subagent bool   `json:"subagent,omitempty"`
	// Model is the one that most of its calls went to.
	Model string `json:"model"`
	Calls int    `json:"calls"`
	// CallsWithUsage have recorded sizes. The sizes of the others are estimated.
	CallsWithUsage int `json:"calls_with_usage"`
	// Peak is its largest prompt if nothing is ever compacted.
	Peak int `json:"peak"`
	// Prefix is the size of its system prompt and tools, which no policy can shrink.
	Prefix int `json:"prefix"`
	// Digest changes when its sizes, times or calls do.
	Digest string `json:"digest"`
}

// RouteInfo describes one route as it was resolved.
type RouteInfo struct {
	// Name is Outcome.Route. In a sweep it is Base and the swept values.
	Name string         `json:"name"`
	Base string         `json:"base"`
	Spec simulator.Spec `json:"spec"`
	// Models has one entry for each model and window that calls went to, the most used first.
	Models []ModelInfo `json:"models"`
	// PeakFill is the largest share of its window that any session would fill, if nothing were compacted.
	PeakFill float64 `json:"peak_fill"`
}

// ModelInfo is the facts of a route that a reader needs.
type ModelInfo struct {
	Model string `json:"model"`
	// Window is the limit on a request: the input cap, where the model has one.
	Window           int    `json:"window"`
	ConfiguredWindow int    `json:"configured_window"`
	Reserve          int    `json:"reserve"`
	SummaryTokens    int    `json:"summary_tokens"`
	Limit            string `json:"limit"`
	Cache            string `json:"cache"`
	// Prices is listed, assumed or unknown.
	Prices string `json:"prices"`
	Calls  int    `json:"calls"`
}

// Setup names a policy on a route.
type Setup struct {
	// Policy is the spec as it was written, with any range replaced by one value.
	Policy string `json:"policy"`
	// Name is the policy's label, or else its name.
	Name  string `json:"name"`
	Route string `json:"route"`
	Kind  Kind   `json:"kind,omitempty"`
	// Swept holds the value of each setting that was a range or a list, window and reserve included.
	Swept map[string]string `json:"swept,omitempty"`
}

// Outcome is the score of one policy on one route.
type Outcome struct {
	Setup
	// Trigger is the mean of those of the sessions on the route's most used model, or 0 if the policy has none.
	Trigger         int `json:"trigger,omitempty"`
	metrics.Metrics `json:"-"`
	BySession       []SessionScore `json:"by_session"`
}

// MarshalJSON writes the metrics beside the other members.
func (o Outcome) MarshalJSON() ([]byte, error) {
	head := struct {
		Setup
		Trigger int `json:"trigger,omitempty"`
	}{o.Setup, o.Trigger}
	return metrics.Marshal(head, &o.Metrics, map[string]any{"by_session": o.BySession})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (o *Outcome) UnmarshalJSON(data []byte) error {
	type plain Outcome
	return metrics.Unmarshal(data, &o.Metrics, (*plain)(o))
}

// End is how a session ended.
type End string

// The ends.
const (
	Completed End = "completed"
	Stopped   End = "stopped"
	FalseStop End = "false_stop"
	Failed    End = "failed"
)

// SessionScore is the score of one session.
type SessionScore struct {
	ID  string `json:"id"`
	End End    `json:"end"`
	// Trigger is the mean estimate at which the policy would act on the session's main model, or 0 if it has none.
	// If its settings state no trigger, it is the mean size at which it did compact, weighted by what that freed.
	Trigger         int `json:"trigger,omitempty"`
	metrics.Metrics `json:"-"`
}

type plainScore SessionScore

// MarshalJSON writes the metrics beside the other members, leaving out minor ones that are 0.
func (s SessionScore) MarshalJSON() ([]byte, error) {
	return metrics.MarshalBrief(plainScore(s), &s.Metrics)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *SessionScore) UnmarshalJSON(data []byte) error {
	return metrics.Unmarshal(data, &s.Metrics, (*plainScore)(s))
}

// ReadResult reads a result that any release saved as JSON, and checks that its parts agree. It is judged anew,
// so one from before there were verdicts gets one, and a stored verdict cannot disagree with the stored scores.
func ReadResult(r io.Reader) (*Result, error) {
	var result Result
	if err := store.ReadSaved(r, &result, "result", &result.Schema, Schema, func() bool { return len(result.Results) > 0 }); err != nil {
		return nil, err
	}
	if err := result.Judge(); err != nil {
		return nil, err
	}
	return &result, nil
}

// Route returns the route of a name, or nil.
func (r *Result) Route(name string) *RouteInfo {
	for i := range r.Routes {
		if r.Routes[i].Name == name {
			return &r.Routes[i]
		}
	}
	return nil
}
