package metrics

import "encoding/json"

// upgrade fills in what a score from an earlier release lacks, given the members that it was saved with.
// It serves the results of every verb, since they all read their scores through Unmarshal.
func upgrade(m *Metrics, members map[string]json.RawMessage) {
	// The first release had no model of lost context, re-reads and waiting, and so wrote no total_usd.
	if _, present := members["total_usd"]; !present {
		m.CallsWithoutEffects = m.Calls
	}
	// The first two did not count what a compaction must keep.
	if _, present := members["runaways"]; !present {
		m.CallsWithoutContents = m.Calls
	}
	if _, present := members["forced_rereads"]; !present {
		m.CallsWithoutEdits = m.Calls
	}
}
