package routed

import (
	"github.com/ctxbench/ctxbench/estimator"
)

// losses follows the context that the prompts of one playing have lost, and models the cost of reading it again.
type losses struct {
	session   *Session
	summaries summaries
	rereads   rereads
	// Of the last served prompt, absent counts the messages that it left out, and history is its size without the prefix.
	absent, history int
}

func newLosses(s *Session) losses {
	return losses{session: s, summaries: summaries{measures: s.Measures}}
}

// servedCall is what losses needs to know of an accepted agent request.
type servedCall struct {
	call int
	held estimator.Prompt
	size int
	// rewritten is set when history was rewritten since the last one.
	rewritten, longLife bool
	// proxy is set when the texts were compared, which tells more than held does.
	proxy *ProxyView
}

// serve scores a served call. missed says that its reply uses an identifier which the prompt no longer holds,
// and lost is the chance that no summary in the prompt names it either.
func (l *losses) serve(c *servedCall) (missed bool, lost float64) {
	s := l.session
	route := s.Route(c.call)
	history := c.size - s.Prefix.Size
	if c.rewritten {
		absent := l.countAbsent(c.held, s.Calls[c.call].Messages)
		if absent > l.absent {
			l.rereads.fold()
		} else if kept := history - s.arrivals[c.call].added; kept < l.history {
			l.rereads.shrink(float64(max(0, kept)) / float64(max(1, l.history)))
		}
		l.absent = absent
	}
	l.history = history

	held := c.held
	if c.proxy != nil {
		held = c.proxy.Recorded
	}
	if c.proxy != nil && c.proxy.Lost {
		missed, lost = true, 1
	} else if tail := wholeTail(held); tail.To == 0 || int(s.Recording.calls[c.call].oldest) < tail.From {
		missed, lost = l.summaries.loss(held, s.Calls[c.call].Needs, &route.Recall)
	}
	if deleted, _ := s.deleted(c.call); deleted { // no summary can have seen it
		missed, lost = true, 1
	}
	l.rereads.serve(route, c.size, c.longLife, lost)
	return missed, lost
}

// countAbsent counts the messages, of the first n, that a prompt has no part of.
func (l *losses) countAbsent(held estimator.Prompt, n int) int {
	for _, span := range held {
		if span.Complete() {
			n -= span.To - span.From
			continue
		}
		for i := span.From; i < span.To && span.Form != estimator.Summary; i++ {
			if !span.Omits(l.session.Measures[i]) {
				n--
			}
		}
	}
	return n
}

// loggedRereadUSD is the part of call i's recorded cost that, by the model, went to reading again what the log's own compactions removed.
func (s *Session) loggedRereadUSD(i int) float64 {
	switch sums := s.loggedRereads(); {
	case sums == nil:
		return 0
	case i == 0:
		return sums[0].usd
	default:
		return sums[i].usd - sums[i-1].usd
	}
}

// modelLoggedRereads models the re-reads that the log's own compactions caused, summed up to each call.
// They are among its recorded calls, so every policy already pays for them.
func (s *Session) modelLoggedRereads() []rereadCost {
	if len(s.Recording.Compactions) == 0 {
		return nil
	}
	l, prompts := newLosses(s), recordedPrompts{Recording: s.Recording}
	sums := make([]rereadCost, len(s.Calls))
	size := s.Prefix.Size
	for i := range s.Calls {
		prompts.advance(i)
		for _, summary := range prompts.summarized {
			l.summaries.add(summary.request, i, 0, 0)
		}
		size += s.arrivals[i].added
		if recorded := s.Calls[i].Usage.Prompt; recorded > 0 {
			size = scaled(recorded, s.modelRoute(i).scale)
		}
		l.serve(&servedCall{call: i, held: prompts.seen(i), size: size, rewritten: prompts.compacted(), longLife: s.LongLife(i)})
		sums[i] = l.rereads.cost()
	}
	return sums
}
