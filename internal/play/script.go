package play

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/routed"
)

// A live agent hears from the user only between its runs, and from its tools only within one.
// A recording knows no such order, so it is first cut into steps that an agent can take.

// step is one recorded reply, with the messages that lead up to it. All are indexes of the session's messages.
type step struct {
	lead []int
	// results is nil if the lead is a user's turn. Otherwise it has a list for each tool call of the
	// reply before: that call's result, and whatever the user or the harness said around it.
	results [][]int
	reply   int
	// call is the recorded one that got the reply. If inherited is set, none did: the reply is
	// history that the session began with, and call is the next that was recorded.
	call      int
	inherited bool
}

// newScript cuts a session into steps. It ends with the last reply, since nothing after that was ever sent.
func newScript(s *routed.Session) (steps []step) {
	next := 0
	for call := range s.Calls {
		if !s.Calls[call].Replied {
			continue
		}
		var lead []int
		for ; next <= s.Calls[call].Messages; next++ {
			isReply := next == s.Calls[call].Messages
			if !isReply && s.Messages[next].Role != estimator.Assistant {
				lead = append(lead, next)
				continue
			}
			st := step{lead: lead, reply: next, call: call, inherited: !isReply}
			if len(steps) > 0 {
				st.results = groupResults(s, lead)
			}
			steps = append(steps, st)
			lead = nil
		}
	}
	return steps
}

// groupResults joins every message to the tool result before it, or to the first. It is nil if there is no result.
func groupResults(s *routed.Session, lead []int) (results [][]int) {
	first := slices.IndexFunc(lead, func(m int) bool { return s.Messages[m].Role == estimator.Tool })
	if first < 0 {
		return nil
	}
	for i, m := range lead {
		if i == 0 || i > first && s.Messages[m].Role == estimator.Tool {
			results = append(results, nil)
		}
		results[len(results)-1] = append(results[len(results)-1], m)
	}
	return results
}

// playedRoles gives each message the role in which an agent gets it: the lead of a step is a user's turn or tool results.
func playedRoles(s *routed.Session, steps []step) []estimator.Role {
	roles := make([]estimator.Role, len(s.Messages))
	for i := range roles {
		roles[i] = s.Messages[i].Role
	}
	for _, st := range steps {
		for _, id := range st.lead {
			roles[id] = estimator.User
			if st.results != nil {
				roles[id] = estimator.Tool
			}
		}
	}
	return roles
}
