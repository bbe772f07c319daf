package profile

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Timeline is the prompt of one session over time, thinned for plotting.
type Timeline struct {
	Session string   `json:"session"`
	CostUSD float64  `json:"cost_usd"`
	Points  []Sample `json:"points"`
}

// Sample is the prompt of one call.
type Sample struct {
	// Call counts from 1.
	Call int `json:"call"`
	// Tokens has the size of each kind of content.
	Tokens map[string]int `json:"tokens"`
}

// A profile follows few enough sessions to look at, with about as many points as a plot is wide.
const (
	followedSessions = 3
	maxPoints        = 300
)

func timelines(parts []*part) []Timeline {
	costliest := slices.SortedFunc(slices.Values(parts), func(a, b *part) int {
		return cmp.Or(compareUsage(b.usage, a.usage), cmp.Compare(a.session.ID, b.session.ID))
	})
	all := []Timeline{}
	for _, p := range lists.First(costliest, followedSessions) {
		s := p.session.Recording
		// The calls on both sides of a compaction are kept too, so that it is drawn as the cliff that it is.
		kept := map[int]bool{len(s.Calls) - 1: true}
		for _, c := range lists.First(s.Compactions, maxPoints) {
			kept[c.Call-1], kept[c.Call] = true, true
		}
		stride := len(s.Calls)/maxPoints + 1
		t := Timeline{Session: s.ID, CostUSD: metrics.Millionths(p.usage.usd)}
		billSession(p.session, func(r *routed.RecordedRequest, sent *prompt) {
			if r.Purpose == metrics.Call && (r.Call%stride == 0 || kept[r.Call]) {
				t.Points = append(t.Points, Sample{r.Call + 1, sent.byContent()})
			}
		})
		if len(t.Points) > 1 {
			all = append(all, t)
		}
	}
	return all
}
