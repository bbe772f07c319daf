package clairvoyant

import (
	"math"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
)

// action is what is done, before a call, with the messages that need no longer be held.
type action uint8

const (
	none action = iota
	// mask cuts their tool results and arguments.
	mask
	// drop also removes each round that has no other message, which counts as a fold.
	drop
)

// step is what is done before one call.
type step struct {
	action action
	// from spares the messages that calls before it first sent, and so keeps their part of the cache.
	from int
	// warmed is set when the cache is renewed through the pause.
	warmed bool
}

// path is one way to get through the calls so far.
type path struct {
	cost float64
	// size is its latest prompt, and dropped the tokens that its drops freed beyond what masks would have.
	size, dropped int
	// rewritten is the last call that wrote older history to the cache again.
	rewritten int
	// step is the one before the latest call, and taken lists the earlier ones that did something.
	step  step
	taken *taken
}

type taken struct {
	call    int
	step    step
	earlier *taken
}

// schedule finds the cheapest steps, given until which call each message must be held.
//
// It goes through the calls, and extends each path by each possible step. Of paths with about the same size of prompt,
// only the cheapest goes on, and none that is both larger and dearer than another. That bounds the work for each call.
// foldCharge is the share of a fold's re-reads that it expects to pay.
func (f *future) schedule(until []int, foldCharge float64) []step {
	s := newScheduler(f, until, foldCharge)
	paths := []path{{size: f.calls[0].size}}
	for s.call = 1; s.call < len(f.calls); s.call++ {
		s.findRecentMasks()
		for i := range paths {
			s.extend(&paths[i])
		}
		paths = s.survivors(paths[:0])
	}
	steps := make([]step, len(f.calls))
	for t := paths[len(paths)-1].taken; t != nil; t = t.earlier {
		steps[t.call] = t.step
	}
	return steps
}

// sizeClasses is how many sizes of prompt are told apart. More save little, and take longer.
const sizeClasses = 96

type scheduler struct {
	*future
	until      []int
	foldCharge float64
	// masked is the tokens that masking can have freed by each call, and dropped those that dropping frees beyond that.
	masked, dropped []int

	call   int
	recent []recentMask
	// best has the cheapest path of each class of size. One that has no size is none.
	best [sizeClasses + 1]path
}

// recentMask is the masking of only what came from some call on.
type recentMask struct{ from, freed int }

func newScheduler(f *future, until []int, foldCharge float64) *scheduler {
	n := len(f.calls)
	s := &scheduler{future: f, until: until, foldCharge: foldCharge, masked: make([]int, n+1), dropped: make([]int, n+1)}
	rest, roundUntil := 0, 0
	for m, message := range f.messages {
		s.masked[until[m]+1] += message.maskable
		rest += message.size - message.maskable
		roundUntil = max(roundUntil, until[m], message.stays)
		if m+1 == len(f.messages) || f.session.Measures[m+1].Role != estimator.Tool {
			s.dropped[roundUntil+1] += rest
			rest, roundUntil = 0, 0
		}
	}
	for i := 1; i <= n; i++ {
		s.masked[i] += s.masked[i-1]
		s.dropped[i] += s.dropped[i-1]
	}
	return s
}

// findRecentMasks lists the masks that would leave the start of the prompt in the cache.
func (s *scheduler) findRecentMasks() {
	// deepest bounds the messages that one reaches back, where the cache does not.
	const deepest = 64
	reach := deepest
	if lookback := s.session.Route(s.call).Cache.Lookback; lookback > 0 {
		reach = min(reach, lookback-1)
	}
	s.recent = s.recent[:0]
	calls := s.session.Calls
	freed := 0
	for from := s.call - 1; from > 0 && calls[s.call].Messages-calls[from-1].Messages <= reach; from-- {
		before := freed
		for m := calls[from-1].Messages; m < calls[from].Messages; m++ {
			if s.until[m] < s.call {
				freed += s.messages[m].maskable
			}
		}
		if freed > before {
			s.recent = append(s.recent, recentMask{from, freed})
		}
	}
}

// extend offers each way for a path to make the current call: on a cold cache, on a live one, or either.
func (s *scheduler) extend(p *path) {
	c := &s.calls[s.call]
	if c.cold || c.renewals > 0 {
		expired := *p
		expired.rewritten = s.call
		s.extendFrom(expired, false, 0)
	}
	if !c.cold {
		warmed := *p
		read, _ := s.prices(s.call, p.size)
		warmed.cost += float64(c.renewals*p.size) * read
		s.extendFrom(warmed, c.renewals > 0, p.size)
	}
}

// extendFrom offers each step, for a path that has some tokens in the cache.
func (s *scheduler) extendFrom(p path, warmed bool, cached int) {
	now := s.call
	route := s.session.Route(now)
	previous := s.calls[now-1].size
	p.size += s.calls[now].size - previous
	p.step = step{warmed: warmed}
	s.offer(p, cached)

	oldest := p.rewritten
	if route.Cache.Kind == catalog.CacheCheckpoints { // the checkpoint before a rewrite is gone
		oldest++
	}
	p.rewritten = now
	p.step.action = mask
	for _, m := range s.recent {
		if m.from >= oldest && cached > 0 {
			masked := p
			masked.size -= m.freed
			masked.step.from = m.from
			s.offer(masked, cached-(previous-s.calls[m.from-1].size))
		}
	}

	prefix := min(cached, s.session.Prefix.Size)
	if size := s.calls[now].size - s.masked[now] - p.dropped; size < p.size {
		p.size = size
		s.offer(p, prefix)
	}
	if more := s.dropped[now] - p.dropped; more > 0 {
		p.size -= more
		p.dropped += more
		p.step.action = drop
		p.cost += s.foldCharge * s.rereadCost(now, p.size, route.Rereads.Calls, route.Rereads.Tokens)
		s.offer(p, prefix)
	}
}

// offer charges a path for the current call, and keeps it if it is the cheapest of its size.
func (s *scheduler) offer(p path, cached int) {
	// overflowUSD is for each token over the window. It is so dear that a path that fits always wins.
	const overflowUSD = 0.01
	// ahead is the calls for which a token is taken to stay, when paths of nearly one size are compared.
	const ahead = 20
	c := &s.calls[s.call]
	read, write := s.prices(s.call, p.size)
	p.cost += float64(cached)*read + float64(p.size-cached)*write + float64(max(0, p.size-c.room))*overflowUSD
	p.size = max(1, p.size)
	best := &s.best[min(sizeClasses, p.size*sizeClasses/max(1, min(c.size, c.room)))]
	if best.size == 0 || p.cost-best.cost < float64(best.size-p.size)*read*ahead {
		*best = p
	}
}

// survivors appends the paths that are cheaper than every smaller one, so the last is the cheapest.
func (s *scheduler) survivors(paths []path) []path {
	cheapest := math.Inf(1)
	for _, p := range s.best[:] {
		if p.size == 0 || p.cost >= cheapest {
			continue
		}
		cheapest = p.cost
		if p.step != (step{}) {
			p.taken = &taken{s.call, p.step, p.taken}
		}
		paths = append(paths, p)
	}
	clear(s.best[:])
	return paths
}
