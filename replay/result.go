package replay

import (
	"io"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Schema is the version of the JSON that this package and package tune write.
const Schema = bench.Schema

// These are the parts of a Result that packages tune and profile give too.
type (
	// Provenance is what a result rests on: the Sessions, the simulator's Fit to them, and any Warnings.
	Provenance = bench.Provenance
	// SessionInfo describes one input.
	SessionInfo = bench.SessionInfo
	// RouteInfo describes one route as it was resolved, with a ModelInfo for each model that calls went to.
	RouteInfo = bench.RouteInfo
	// ModelInfo is the window, reserve, cache and prices of one model.
	ModelInfo = bench.ModelInfo
	// SessionScore is the metrics of one session, with its ID and how it ended.
	SessionScore = bench.SessionScore
)

// Result is a whole run: all that a report needs. It holds no conversation text and no folder name.
type Result struct {
	Provenance
	// Verdict has the answer for each route. The routes of a sweep share one.
	// Where several routes compete, the first entry ranks them all, and has no Route.
	Verdict []Verdict `json:"verdict"`
	// Savers has the answer for each proxy on each route.
	Savers []judge.Saver `json:"savers,omitempty"`
	// Results has one Outcome for each route and policy, in that order.
	Results []Outcome `json:"results"`
	// Pools is set when the window was swept.
	Pools  []Pool      `json:"pools,omitempty"`
	Routes []RouteInfo `json:"routes"`
	// Series follows the few sessions on which the policies differ most, the most telling first.
	Series []Series `json:"series,omitempty"`
}

// Setup names a policy on a route.
type Setup struct {
	// Policy is the spec as it was written, with any range replaced by one value.
	Policy string `json:"policy"`
	// Filter names the filter that tool results passed, if any.
	Filter string `json:"filter,omitempty"`
	// Name is the policy's label, or else its name, with any filter.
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
	Trigger int `json:"trigger,omitempty"`
	// FilterEffect is what its filter changes, if it has one.
	FilterEffect    *bench.FilterEffect `json:"filter_effect,omitempty"`
	metrics.Metrics `json:"-"`
	BySession       []SessionScore `json:"by_session"`
}

// MarshalJSON writes the metrics beside the other members.
func (o Outcome) MarshalJSON() ([]byte, error) {
	head := struct {
		Setup
		Trigger      int                 `json:"trigger,omitempty"`
		FilterEffect *bench.FilterEffect `json:"filter_effect,omitempty"`
	}{o.Setup, o.Trigger, o.FilterEffect}
	return metrics.Marshal(head, &o.Metrics, map[string]any{"by_session": o.BySession})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (o *Outcome) UnmarshalJSON(data []byte) error {
	type plain Outcome
	return metrics.Unmarshal(data, &o.Metrics, (*plain)(o))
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
