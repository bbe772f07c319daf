package judge

import (
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Count is a metric that should be 0, though some contenders have it by design: one that waits for a
// rejection has overflows. So a gate fails a count that leaves zero, and gives any other a noise band.
type Count struct {
	Metric metrics.Metric
	// cluster is about how many come from one compaction, and so come or go together when a cut moves.
	cluster float64
}

// Counts lists them.
func Counts() []Count { return counts[:len(counts):len(counts)] }

var counts = []Count{
	{metrics.MustFind("runaways"), 1},
	{metrics.MustFind("invalid_requests"), 1},
	{metrics.MustFind("prefix_losses"), 1},
	{metrics.MustFind("unsent_messages"), 1},
	{metrics.MustFind("lost_requests"), 1},
	{metrics.MustFind("unseen_drops"), dropsPerCut},
	{metrics.MustFind("unseen_replies"), callsPerCut},
	{metrics.MustFind("absent_requests"), callsPerCut},
	{metrics.MustFind("misordered"), callsPerCut},
	{metrics.MustFind("gutted_summaries"), 1},
	{metrics.MustFind("overflows"), 1},
	{metrics.MustFind("truncated_replies"), 1},
	{metrics.MustFind("forced_rereads"), 1},
	{metrics.MustFind("image_misses"), 1},
	{metrics.MustFind("fetchable_misses"), 1},
}

// Difference pairs the count on some sessions. Its band is that of events which come by chance, in clusters.
func (c Count) Difference(before, after []*metrics.Metrics) Difference {
	scores := func(sessions []*metrics.Metrics) []Score {
		return lists.Map(sessions, func(m *metrics.Metrics) Score { return Score{Served: m.Served, Loss: Value(c.Metric, m)} })
	}
	side := Side{
		Of: lossOf, explained: onePerCall, least: leastLossChange + mostDrift,
		variance: func(before, after float64) float64 { return c.cluster * (before + after) },
	}
	d := side.Difference(scores(before), scores(after))
	switch {
	case d.Before == 0 && d.Change > 0:
		d.Direction, d.Allowed = Worse, 0
	case d.After == 0 && d.Change < 0:
		d.Direction = Better
	}
	return d
}
