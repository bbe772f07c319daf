package routed

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
)

// readAgain lists, in order, the messages that edits have forced the agent to read again since the last rewrite.
type readAgain []int32

// forces reports whether a reply edits text that the agent no longer has. Each edit lists the messages with its old text.
// If none of those is held or was read again, the agent is taken to read the latest of them again.
func (again *readAgain) forces(edits [][]int32, held estimator.Prompt, measures []estimator.Measure) (forced bool) {
	for _, holders := range edits {
		wasRead := func(i int32) bool {
			_, found := slices.BinarySearch(*again, i)
			return found
		}
		if !held.HoldsAny(holders, measures) && !slices.ContainsFunc(holders, wasRead) {
			latest := holders[len(holders)-1]
			at, _ := slices.BinarySearch(*again, latest)
			*again, forced = slices.Insert(*again, at, latest), true
		}
	}
	return forced
}

// countForcedReread scores the edits of the call that is being served.
func (sc *Scorer) countForcedReread(held estimator.Prompt, rewritten bool) {
	if rewritten {
		sc.readAgain = sc.readAgain[:0]
	}
	if sc.Proxy != nil { // what a proxy took out is found by comparing texts
		held = sc.Proxy.Recorded
	}
	s := sc.session
	_, deleted := s.deleted(sc.call)
	if len(deleted)+len(s.Calls[sc.call].Edits) == 0 {
		return
	}
	byFilter := sc.readAgain.forces(deleted, nil, s.Measures)
	if sc.readAgain.forces(s.Calls[sc.call].Edits, held, s.Measures) || byFilter {
		sc.Current.ForcedReread = true
		sc.Metrics.ForcedRereads++
	}
}
