package build

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Exports may overlap, as when each day's export holds the last week. Their traces then share calls, but not ids.
// So calls are compared instead: a run with the same usage and the same pauses, to the millisecond, is the same run.

// leastOverlap is the number of calls that must agree. Two pauses and nine counts do not agree by chance.
const leastOverlap = 3

// mayOverlap reports whether the draft is the trace of an export.
func (d *draft) mayOverlap() bool {
	s := d.finished
	return s != nil && !s.Has.Text && s.Has.Times && len(s.Calls) >= leastOverlap
}

// trimOverlaps leaves to the earlier trace the calls with which a later one opens.
func trimOverlaps(drafts []*draft) {
	var traces []*draft
	opens := map[uint64][]*draft{}
	for _, d := range drafts {
		if d.mayOverlap() {
			traces = append(traces, d)
			opening := runHash(d.finished.Calls[:leastOverlap])
			opens[opening] = append(opens[opening], d)
		}
	}
	repeated := map[*draft]int{}
	for _, earlier := range traces {
		calls := earlier.finished.Calls
		for i := 1; i+leastOverlap <= len(calls); i++ {
			for _, later := range opens[runHash(calls[i:i+leastOverlap])] {
				n := min(len(calls)-i, len(later.finished.Calls))
				if later != earlier && n > repeated[later] && runHash(calls[i:i+n]) == runHash(later.finished.Calls[:n]) && !isRegular(calls[i-1:i+2]) {
					repeated[later] = n
					later.duplicate = n == len(later.finished.Calls)
				}
			}
		}
	}
	for _, d := range traces {
		if n := repeated[d]; n > 0 && !d.duplicate {
			dropFirstCalls(d.finished, n)
			d.src.Skip(skips.Duplicate, 0, fmt.Sprintf("calls that another trace holds, and that count once: %d", n))
		}
	}
}

// isRegular reports calls that repeat the same prompt size, as a job that polls does. Runs of those agree with each other anywhere.
func isRegular(calls []session.Call) bool {
	return !slices.ContainsFunc(calls, func(c session.Call) bool { return c.Usage.Prompt != calls[0].Usage.Prompt })
}

func runHash(calls []session.Call) (hash uint64) {
	for _, c := range calls {
		for _, n := range []int{c.Usage.Prompt, c.Usage.CacheRead, c.Usage.Output, int((c.At - calls[0].At).Milliseconds())} {
			hash = hashes.Mix(hash+1, uint64(n))
		}
	}
	return hash
}

// dropFirstCalls turns the first n calls into history.
func dropFirstCalls(s *session.Session, n int) {
	start := s.Calls[n].At
	// The history must come to what the first call that stays was really sent.
	excess := s.Prefix.Size - s.Calls[n].Usage.Prompt
	for _, m := range s.Messages[:s.Calls[n].Messages] {
		excess += m.Size
	}
	for i := 0; excess > 0 && i < s.Calls[n].Messages; i++ {
		m := &s.Messages[i]
		cut := min(m.Size, excess)
		excess -= cut
		m.Size -= cut
		m.Bytes = min(m.Bytes, m.Size*int(usualRate))
		m.Reasoning = min(m.Reasoning, m.Size)
	}
	s.Calls = s.Calls[n:]
	s.Calls[0].DropsReasoning = false
	s.Calls[0].Shrink = 0
	for i := range s.Calls {
		s.Calls[i].At -= start
	}
	s.Compactions = slices.DeleteFunc(s.Compactions, func(c session.Compaction) bool { return c.Call <= n })
	for i := range s.Compactions {
		s.Compactions[i].Call -= n
	}
	s.Side = slices.DeleteFunc(s.Side, func(c session.SideCall) bool { return c.Call <= n })
	for i := range s.Side {
		s.Side[i].Call -= n
		s.Side[i].At = max(0, s.Side[i].At-start)
	}
}
