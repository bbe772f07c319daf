package profile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/routed"
)

// Stack is a part of the bill, as a flame graph takes it. All of them add up to the bill.
type Stack struct {
	Agent   string `json:"agent"`
	Content string `json:"content"`
	// Tool and Subject are set for tool results, where they are known. Subject is a file or a command, and needs Options.Names.
	Tool         string  `json:"tool,omitempty"`
	Subject      string  `json:"subject,omitempty"`
	CostUSD      float64 `json:"cost_usd"`
	BilledTokens int     `json:"billed_tokens"`
}

// place is a Stack without its amounts.
type place struct{ agent, content, tool, subject string }

func sortedPlaces(sums map[place]usage) []place {
	return slices.SortedFunc(maps.Keys(sums), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.agent, b.agent), cmp.Compare(a.content, b.content), cmp.Compare(a.tool, b.tool), cmp.Compare(a.subject, b.subject))
	})
}

// Loss is a result that a recorded compaction removed, and that later calls needed: they used a path or a name that only removed messages held.
// A summary may have kept that name, which a log cannot always show.
type Loss struct {
	Session string `json:"session"`
	// Subject is the result's file. Call is the first that needed it, counted from 1, and Calls is how many did.
	Subject string `json:"subject"`
	Call    int    `json:"call"`
	Calls   int    `json:"calls"`
}

// noteLosses notes the newest result for a file behind each need of a call that its prompt does not meet.
func (p *part) noteLosses(r *routed.RecordedRequest) {
	s := p.session.Recording
	lost := map[string]bool{}
	for _, holders := range s.Calls[r.Call].Needs {
		if slices.ContainsFunc(holders, func(i int32) bool { return r.Held.Holds(int(i), s.Messages[i].Measure) }) {
			continue
		}
		for _, i := range slices.Backward(holders) {
			if m := &s.Messages[i]; isFile(contentOf(m), m.Subject) {
				lost[m.Subject] = true
				break
			}
		}
	}
	for subject := range lost {
		loss := cmp.Or(p.losses[subject], Loss{Session: s.ID, Subject: subject, Call: r.Call + 1})
		loss.Calls++
		p.losses[subject] = loss
	}
}

// worstLosses has the result that most calls needed, for each of the sessions in which that is most.
func worstLosses(parts []*part) (all []Loss) {
	worstFirst := func(a, b Loss) int { return cmp.Or(b.Calls-a.Calls, a.Call-b.Call, cmp.Compare(a.Subject, b.Subject)) }
	for i := range parts {
		if losses := slices.Collect(maps.Values(parts[i].losses)); len(losses) > 0 {
			all = append(all, slices.MinFunc(losses, worstFirst))
		}
	}
	slices.SortStableFunc(all, worstFirst)
	return firstFew(all)
}

// isFile tells a file from a command, which may also be one that printed or changed several files, such as cat.
func isFile(content, subject string) bool {
	return (content == "tool:read" || content == "tool:edit") && strings.ContainsAny(subject, "/.")
}
