package profile

import (
	"sort"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/simulator"
)

// An account is what one message, or another part of a prompt, has been charged.
type account struct {
	content string
	usage
}

// usage is what carrying something has cost: dollars, tokens summed over requests, and the requests themselves.
type usage struct {
	usd, tokens, requests float64
}

// A segment is a run of tokens of the prompt that one account pays for.
type segment struct {
	owner  *account
	tokens int
	// end is the size of the prompt up to and with this segment.
	end int
	// owed is charged for each token of this segment and of all before it, and has not been settled.
	owed usage
}

// A prompt is what the recorded agent is sending, in order, and it charges each request to what that carries.
//
// Charging every message at every call would take time with the square of a session's length, so charges are deferred.
// A request has only two prices for a token: one for the cached start, and one for the rest. Each is noted once, on the last
// segment that it applies to. When a segment leaves the prompt it pays what is noted on it, and passes that on to the segment before.
type prompt struct{ segments []segment }

// byContent is the present size of each kind of content.
func (p *prompt) byContent() map[string]int {
	sizes := map[string]int{}
	for _, s := range p.segments {
		if s.tokens != 0 {
			sizes[s.owner.content] += s.tokens
		}
	}
	return sizes
}

func (p *prompt) size() int {
	if len(p.segments) == 0 {
		return 0
	}
	return p.segments[len(p.segments)-1].end
}

func (p *prompt) push(owner *account, tokens int) {
	p.segments = append(p.segments, segment{owner: owner, tokens: tokens, end: p.size() + tokens})
}

// cut settles the segments from an index on, and takes them out.
func (p *prompt) cut(from int) {
	for i := len(p.segments) - 1; i >= from; i-- {
		s := &p.segments[i]
		s.owner.usd += s.owed.usd * float64(s.tokens)
		s.owner.tokens += s.owed.tokens * float64(s.tokens)
		s.owner.requests += s.owed.requests
		if i > 0 {
			p.segments[i-1].owed.add(s.owed)
		}
	}
	p.segments = p.segments[:from]
}

func (u *usage) add(other usage) {
	u.usd += other.usd
	u.tokens += other.tokens
	u.requests += other.requests
}

// charge spreads the input cost of a request over the prompt, which must not be empty. Where the provider counted
// more or fewer tokens than the prompt has, each token stands for that much more or less.
func (p *prompt) charge(billed estimator.Usage, bill simulator.Bill) {
	size := float64(p.size())
	scale := float64(billed.Prompt) / size
	last := &p.segments[len(p.segments)-1]
	if billed.CacheRead <= 0 || billed.CacheRead >= billed.Prompt {
		last.owed.add(usage{usd: bill.Input() / size, tokens: scale, requests: 1})
		return
	}
	cached := float64(billed.CacheRead) / scale
	freshPrice := (bill.Uncached + bill.CacheWrite) / (size - cached)
	discount := freshPrice - bill.CacheRead/cached
	last.owed.add(usage{usd: freshPrice, tokens: scale, requests: 1})

	split := sort.Search(len(p.segments)-1, func(i int) bool { return float64(p.segments[i].end) > cached })
	s := &p.segments[split]
	s.owner.usd -= discount * (cached - float64(s.end-s.tokens))
	if split > 0 {
		p.segments[split-1].owed.usd -= discount
	}
}
