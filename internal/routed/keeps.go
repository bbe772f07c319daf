package routed

import (
	"iter"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/finding"
)

// keeps counts the faults in what a compaction must keep, by comparing each served prompt with the one before it.
// For a prompt that only grew, it looks at nothing but its end.
type keeps struct {
	*Scorer
	// known counts the messages that existed at the last served call. last is that call's prompt, up to message grownTo:
	// while prompts only grow, it is not kept up to date, and lastPrompt adds the rest.
	last           estimator.Prompt
	grownTo, known int
	// summariesBefore counts the summaries that were written before that call. lastFold is the last call whose prompt had a new one.
	summariesBefore, lastFold int

	// running is the user's newest message, or -1. absent is set while the prompt lacks it.
	running int
	absent  bool
	// disorder is what is wrong with the order of the prompt, until the next rewrite.
	disorder finding.Finding
	// unsent lists the messages that no accepted request has held so far. counted marks the messages whose drop has been counted.
	unsent  []unsentMessage
	counted []bool
}

type unsentMessage struct{ message, call, compaction int }

func newKeeps(sc *Scorer) keeps {
	return keeps{Scorer: sc, known: sc.session.Inherited(), running: -1, lastFold: -soonAfter - 1}
}

func (k *keeps) role(i int) estimator.Role {
	if k.Agent != nil {
		return k.Agent.Roles[i]
	}
	return k.session.Measures[i].Role
}

// serve counts the faults of a served prompt.
func (k *keeps) serve(held estimator.Prompt, rewritten bool) {
	n := k.session.Calls[k.call].Messages
	running := k.running
	k.followRunning(n)
	if k.Agent == nil && !rewritten && k.served >= 0 && k.onlyGrew(held, n) {
		k.absent = k.absent && running == k.running
	} else {
		k.compare(held, n)
		k.absent = k.running >= 0 && !held.Holds(k.running, k.session.Measures[k.running])
		k.disorder = k.findDisorder(held, n)
		k.last, k.grownTo = append(k.last[:0], held...), n
	}
	if k.absent {
		k.Current.RequestAbsent = true
		k.Fault(&k.Metrics.AbsentRequests, finding.Finding{Code: finding.RequestAbsent})
	}
	if k.disorder.Code != "" {
		k.Fault(&k.Metrics.Misordered, k.disorder)
	}
	if k.disorder.Code == finding.Buried { // the reply answers it
		k.disorder = finding.Finding{}
	}
	k.known, k.summariesBefore = n, len(k.losses.summaries.written)
}

// followRunning finds the user's newest message among the first n.
func (k *keeps) followRunning(n int) {
	if k.Agent == nil {
		k.running = int(k.session.arrivals[k.call].running)
		return
	}
	from := k.known
	if k.served < 0 { // the agent got the inherited messages in roles of its own
		from = 0
	}
	for i, roles := from, k.Agent.Roles; i < n; i++ {
		switch {
		case roles[i] == estimator.User:
			k.running = i
		case roles[i] == estimator.Assistant && i+1 < len(roles) && roles[i+1] == estimator.Assistant:
			k.running = -1 // between two replies, the agent is given a turn that is no recorded message
		}
	}
}

// onlyGrew reports whether a prompt that extends the last one ends with all of the new messages.
func (k *keeps) onlyGrew(held estimator.Prompt, n int) bool {
	if len(held) == 0 {
		return false
	}
	tail := &held[len(held)-1]
	return tail.Complete() && tail.Form != estimator.Shortened && tail.From <= k.known && tail.To == n
}

// lastPrompt is the last served prompt.
func (k *keeps) lastPrompt() estimator.Prompt {
	k.last, k.grownTo = k.last.Append(estimator.Span{From: k.grownTo, To: k.known}), k.known
	return k.last
}

// compare counts the messages and summaries that have left the prompt since the last call, and the new ones that are not in it.
func (k *keeps) compare(held estimator.Prompt, n int) {
	measures, all := k.session.Measures, &k.losses.summaries
	last := k.lastPrompt()
	k.followUnsent(held, n)

	removed := missing(last, held, measures)
	unseen, lostSummaries := all.unseen(held, removed, summariesOf(last, held))
	fresh := summariesOf(held, last)
	for _, handle := range fresh {
		resumes := func(other int) bool { return slices.Contains(all.written[other].earlier, handle) }
		if all.written[handle].unfinished && !slices.ContainsFunc(fresh, resumes) {
			k.Report(finding.Finding{Code: finding.UnfinishedKept})
		}
		if s := &all.written[handle]; s.credit() < guttedCredit {
			k.Fault(&k.Metrics.GuttedSummaries, s.gutted())
		}
	}
	if k.countDrops(unseen, len(lostSummaries)) {
		k.Report(k.dropCause(fresh, removed.Messages()-unseen.Messages(), removed.Messages()))
	}
	if k.Agent != nil && k.cameBack(last, held, fresh) {
		k.Report(finding.Finding{Code: finding.NotStored})
	}
	if len(fresh) > 0 {
		k.lastFold = k.call
	}
}

// followUnsent updates the list of unsent messages. A message is sent once this prompt, or a new summary request, has any part of it.
func (k *keeps) followUnsent(held estimator.Prompt, n int) {
	measures := k.session.Measures
	from := len(k.unsent)
	if k.Agent != nil { // only a real agent can send a message late
		from = 0
	}
	for i := range each(missing(estimator.Prompt{{From: k.known, To: n}}, held, measures)) {
		if role := k.role(i); role == estimator.User || role == estimator.Tool {
			k.unsent = append(k.unsent, unsentMessage{i, k.call + 1, min(1, k.Current.Compactions) * (k.call + 1)})
		}
	}
	summaries := k.losses.summaries.written[k.summariesBefore:]
	still := slices.DeleteFunc(k.unsent[from:], func(u unsentMessage) bool {
		return held.Has(u.message, measures) ||
			slices.ContainsFunc(summaries, func(s summary) bool { return s.request.Has(u.message, measures) })
	})
	k.unsent = k.unsent[:from+len(still)]
}

// finish counts the messages that were never sent.
func (k *keeps) finish() {
	for _, u := range k.unsent {
		f := finding.Finding{Code: finding.ResultUnsent, Call: u.call, Compaction: u.compaction}
		if k.role(u.message) == estimator.User {
			f.Code = finding.UserUnsent
		}
		k.Fault(&k.Metrics.UnsentMessages, f)
	}
}

// countDrops counts the messages and summaries that left unseen, and reports whether there were any such messages.
func (k *keeps) countDrops(unseen estimator.Prompt, summaries int) bool {
	m := &k.Metrics
	if summaries > 0 {
		k.Fault(&m.UnseenDrops, finding.Finding{Code: finding.SummaryDropped, Count: summaries})
	}
	if len(unseen) > 0 && k.counted == nil {
		k.counted = make([]bool, len(k.session.Measures))
	}
	var byRole [estimator.System + 1]int
	for i := range each(unseen) {
		if k.counted[i] {
			continue
		}
		k.counted[i] = true
		byRole[k.role(i)]++
		if i == k.running {
			k.Fault(&m.LostRequests, finding.Finding{Code: finding.RequestLost})
		}
	}
	add := func(total *int, code finding.Code, n int) {
		if n > 0 {
			k.Fault(total, finding.Finding{Code: code, Count: n, Amount: n})
		}
	}
	add(&m.UnseenDrops, finding.UserDropped, byRole[estimator.User])
	add(&m.UnseenDrops, finding.StandingDropped, byRole[estimator.System])
	add(&m.UnseenReplies, finding.RepliesDropped, byRole[estimator.Assistant])
	return byRole[estimator.User]+byRole[estimator.System]+byRole[estimator.Assistant] > 0
}

// dropCause is the likeliest reason why messages left unseen. fresh lists the summaries that are new in the prompt.
func (k *keeps) dropCause(fresh []int, seen, removed int) finding.Finding {
	written := k.losses.summaries.written
	switch {
	case len(fresh) > 0 && written[fresh[0]].call < k.served:
		return finding.Finding{Code: finding.SummaryLate, Amount: written[fresh[0]].call + 1}
	case len(fresh) > 0:
		return finding.Finding{Code: finding.SummarySawPart, Amount: seen, Of: removed}
	case len(written) > k.summariesBefore && written[len(written)-1].tokens > 0:
		return finding.Finding{Code: finding.SummaryUnused}
	case k.Current.SummarizerCalls > 0:
		return finding.Finding{Code: finding.SummaryFailed}
	case k.call-k.lastFold <= soonAfter:
		return finding.Finding{Code: finding.TailDropped, Amount: k.lastFold + 1}
	default:
		return finding.Finding{Code: finding.NoSummary}
	}
}

// cameBack reports the signs that an agent did not store its last compaction: replies that the last prompt
// lacked are in this one again, or were summarized again at the very next call.
func (k *keeps) cameBack(last, held estimator.Prompt, fresh []int) bool {
	hasOldReply := func(p estimator.Prompt) bool {
		for i := range each(missing(p, last, k.session.Measures)) {
			if i < k.known && k.role(i) == estimator.Assistant {
				return true
			}
		}
		return false
	}
	return hasOldReply(held) || k.lastFold == k.served &&
		slices.ContainsFunc(fresh, func(handle int) bool { return hasOldReply(k.losses.summaries.written[handle].request) })
}

// findDisorder returns the first thing that is wrong with the order of a prompt, or a finding with no code.
func (k *keeps) findDisorder(order estimator.Prompt, n int) finding.Finding {
	if k.Agent != nil {
		if k.Agent.RepeatsStanding {
			return finding.Finding{Code: finding.StandingRepeated}
		}
		order = k.Agent.Order
	}
	measures, written := k.session.Measures, k.losses.summaries.written
	unanswered := n
	for unanswered > 0 && k.role(unanswered-1) != estimator.Assistant {
		unanswered--
	}
	var lastSummary estimator.Prompt
	next, awaits := 0, false
	for at, span := range order {
		switch {
		case span.Form == estimator.Summary && awaits:
			return finding.Finding{Code: finding.Buried}
		case span.Form == estimator.Summary:
			request := written[span.Handle].request
			if len(request) > 0 && slices.Equal(request, lastSummary) {
				return finding.Finding{Code: finding.SummaryRepeated}
			}
			lastSummary = request
		case span.From < next && order[:at].Has(span.From, measures):
			return finding.Finding{Code: finding.Repeated, Amount: span.From + 1}
		case span.From < next:
			return finding.Finding{Code: finding.Reordered, Amount: span.From + 1, Of: next}
		default:
			next = span.To
			for i := max(span.From, unanswered); i < span.To; i++ {
				awaits = awaits || k.role(i) != estimator.System && !span.Omits(measures[i])
			}
		}
	}
	return finding.Finding{}
}

// missing returns the messages that one prompt has and another has no part of, as whole spans. The spans of both must ascend.
func missing(from, in estimator.Prompt, measures []estimator.Measure) (lacked estimator.Prompt) {
	for _, span := range from {
		for i, next := span.From, 0; i < span.To && span.Form != estimator.Summary; i = next {
			for len(in) > 0 && (in[0].Form == estimator.Summary || in[0].To <= i) {
				in = in[1:]
			}
			next = i + 1
			switch covered := len(in) > 0 && in[0].From <= i; {
			case covered && in[0].Complete():
				next = in[0].To
			case covered && !in[0].Omits(measures[i]), !span.Complete() && span.Omits(measures[i]):
			default:
				if !covered && span.Complete() { // so are all up to the next span
					next = span.To
					if len(in) > 0 {
						next = min(next, in[0].From)
					}
				}
				lacked = lacked.Append(estimator.Span{From: i, To: next})
			}
		}
	}
	return lacked
}

// each yields the messages of whole spans.
func each(p estimator.Prompt) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, span := range p {
			for i := span.From; i < span.To; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// summariesOf lists the handles of the summaries that one prompt has and another lacks.
func summariesOf(p, lacking estimator.Prompt) (handles []int) {
	for _, span := range p {
		same := func(other estimator.Span) bool { return other.Form == estimator.Summary && other.Handle == span.Handle }
		if span.Form == estimator.Summary && !slices.ContainsFunc(lacking, same) {
			handles = append(handles, span.Handle)
		}
	}
	return handles
}
