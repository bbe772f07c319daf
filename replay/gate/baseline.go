package gate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
)

// baseline is the part of a result that a gate compares. It names no file, so it holds in any folder.
type baseline struct {
	tool, catalog string
	sessions      []session
	setups        []setup
	// upgraded is set on one that was stored without total_usd, lost_context and token counts.
	upgraded bool
	// predatesContents is set on one that was stored without the counts of what a compaction must keep.
	predatesContents bool
}

type session struct {
	ID     string `json:"id"`
	Calls  int    `json:"calls"`
	Digest string `json:"digest"`
}

func (s session) String() string { return s.ID }

// setupKey is what a policy on a route is matched by, so that a changed setting meets the old one.
type setupKey struct {
	Route string `json:"route"`
	Name  string `json:"name"`
}

func (k setupKey) String() string { return k.Name + " on " + k.Route }

// setup is one policy on one route.
type setup struct {
	setupKey
	Policy string `json:"policy"`
	// Model is the route's, where it names one. RouteDigest changes with any of the route's own settings.
	Model       string `json:"model,omitempty"`
	RouteDigest string `json:"route_digest"`

	// scores has one entry for each of the baseline's sessions. Of its findings, a stored one has only the codes.
	scores []*replay.SessionScore
}

// newBaseline keeps of a result what a later one is compared with. It refuses two policies that it could not tell apart.
func newBaseline(r *replay.Result) (*baseline, error) {
	b := &baseline{tool: r.Tool, catalog: r.Catalog}
	for i := range r.Sessions {
		s := &r.Sessions[i]
		b.sessions = append(b.sessions, session{ID: s.ID, Calls: s.Calls, Digest: s.Digest})
	}
	namesakes := map[setupKey]int{}
	for i := range r.Results {
		namesakes[setupKey{r.Results[i].Route, r.Results[i].Name}]++
	}
	taken := map[setupKey]bool{}
	for i := range r.Results {
		o := &r.Results[i]
		s := newSetup(o, r.Route(o.Route))
		if namesakes[s.setupKey] > 1 {
			s.Name = s.Policy
		}
		if taken[s.setupKey] {
			return nil, fmt.Errorf("two policies are both %s, so a baseline cannot tell them apart: give each a label of its own", s.setupKey)
		}
		taken[s.setupKey] = true
		b.setups = append(b.setups, s)
	}
	return b, nil
}

func newSetup(o *replay.Outcome, route *replay.RouteInfo) setup {
	spec, _ := json.Marshal(route.Spec) // plain data
	stated := map[string]simulator.PriceSpec{}
	for _, m := range route.Models {
		if m.Stated != (simulator.PriceSpec{}) {
			stated[m.Model] = m.Stated
		}
	}
	if len(stated) > 0 {
		prices, _ := json.Marshal(stated)
		spec = append(spec, prices...)
	}
	digest := sha256.Sum256(spec)
	s := setup{setupKey: setupKey{o.Route, o.Name}, Policy: bench.WithFilter(o.Policy, o.Filter), RouteDigest: fmt.Sprintf("%x", digest[:4])}
	if route.Spec.Model != "" && len(route.Models) > 0 {
		s.Model = route.Models[0].Model
	}
	s.scores = lists.Pointers(o.BySession)
	return s
}
