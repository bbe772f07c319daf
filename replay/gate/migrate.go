package gate

import (
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// upgrade fills in the counts that a baseline of version 1 did not store. It had no modelled effects
// of compaction and no token counts, and it wrote null for a metric that was not known.
func (line *scoreLine) upgrade(m *metrics.Metrics) {
	unknown := func(key string) bool {
		value, present := line.Metrics[key]
		return present && value == nil
	}
	if unknown("cost_usd") {
		m.UnpricedCalls = m.Calls
	}
	if unknown("context_misses") {
		m.CallsWithoutNeeds = m.Calls
	}
	m.CallsWithoutEffects = m.Calls
	m.Acted = min(1, m.Compactions+m.Stops+m.Overflows+m.SummarizerCalls)
}

// upgradeIDs gives the baseline's sessions the ids that they have in a run. The first release made
// some ids from names that could be guessed, and those sessions have since got other ones.
func (b *baseline) upgradeIDs(now []replay.SessionInfo) {
	current := map[session]string{}
	for i := range now {
		current[session{ID: now[i].FormerID, Calls: now[i].Calls}] = now[i].ID
	}
	for i := range now { // a trace from that release still has its old id
		delete(current, session{ID: now[i].ID, Calls: now[i].Calls})
	}
	for i, s := range b.sessions {
		if id, renamed := current[session{ID: s.ID, Calls: s.Calls}]; renamed {
			b.sessions[i].ID = id
		}
	}
}
