package clairvoyant

import (
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/simulator"
)

// future is what planning needs to know of a session, under one lifetime of the cache.
type future struct {
	session *routed.Session
	long    bool
	// messages has those that some call sends.
	messages []message
	calls    []call
}

type message struct {
	// size is its tokens, and maskable those that masking it frees.
	size, maskable int
	// first is the first call that sends it.
	first int
	// stays is the last call that must have its prose, though its tool arguments may be masked.
	stays int
}

// keepProse keeps the user's words and standing rules to the end. The model's prose stays until newer prose fills a quarter of the window.
func (f *future) keepProse() {
	const windowShare = 4
	var kept []*message
	size := 0
	for i := range f.messages {
		m, measure := &f.messages[i], &f.session.Measures[i]
		if !hasProse(measure) {
			continue
		}
		m.stays = len(f.calls) - 1
		if measure.Role == estimator.Assistant {
			kept, size = append(kept, m), size+m.size-m.maskable
		}
		for route := f.session.Route(m.first); size > min(route.Capacity(), route.ConfiguredWindow)/windowShare; kept = kept[1:] {
			kept[0].stays = m.first
			size -= kept[0].size - kept[0].maskable
		}
	}
}

// hasProse reports whether a message is more than tool calls or a result. It goes by sizes, since a session has no text.
func hasProse(m *estimator.Measure) bool {
	// callFraming allows for the names of a tool and its arguments, and escapedShare for the escapes of JSON.
	const callFraming, escapedShare = 100, 10
	if m.Role == estimator.Assistant {
		return m.ArgumentBytes == 0 || m.Bytes-m.ThinkingBytes-m.ArgumentBytes > callFraming+m.ArgumentBytes/escapedShare
	}
	return m.Role == estimator.User || m.Standing
}

type call struct {
	// size is the prompt if nothing is removed, and room the most that it may be.
	size, room int
	// cold is set when nothing can save the cache before this call.
	// Otherwise renewals counts the requests that would keep it through the pause.
	cold     bool
	renewals int
}

func newFuture(s *routed.Session, long bool) *future {
	provider := s.NewProvider()
	for i := range s.Calls {
		s.Advance(provider, i)
	}
	sizes := provider.Sizes()
	f := &future{session: s, long: long}
	size := s.Prefix.Size
	for i := range s.Calls {
		for n := len(f.messages); n < s.Calls[i].Messages; n++ {
			masked := estimator.Span{From: n, To: n + 1, Form: estimator.Clipped, Limit: estimator.MinClip}
			if s.Measures[n].Role == estimator.Assistant {
				masked.Form = estimator.ClippedArguments
			}
			// The final size leaves out reasoning that is dropped on the way, and with it what the log's own agent pruned.
			final := sizes.Range(n, n+1)
			m := message{size: max(final, s.Messages[n].Size-s.Messages[n].Reasoning), first: i}
			m.maskable = (final - sizes.Span(masked)) * m.size / max(1, final)
			f.messages = append(f.messages, m)
			size += m.size
		}
		route := s.Route(i)
		c := call{size: size, room: min(route.Capacity(), route.ConfiguredWindow) - route.Reserve}
		c.cold, c.renewals = f.pauseBefore(i)
		f.calls = append(f.calls, c)
	}
	f.keepProse()
	return f
}

// renewalInterval is how often the loop renews a cache.
func renewalInterval(lifetime time.Duration) time.Duration { return lifetime - lifetime/10 }

func (f *future) pauseBefore(i int) (cold bool, renewals int) {
	s := f.session
	if i == 0 || s.Route(i).Name != s.Route(i-1).Name {
		return true, 0
	}
	override := s.Override(i)
	if override.Lost >= s.Route(i).Capacity() && !override.Expired {
		return true, 0
	}
	lifetime := s.Route(i).Lifetime(f.long)
	overdue := s.Calls[i].At - s.Calls[i-1].At - lifetime
	if lifetime == 0 || overdue <= 0 || override.Survived && (f.long || !override.SurvivedLong) {
		return false, 0
	}
	return false, 1 + int((overdue-1)/renewalInterval(lifetime))
}

// prices are what a token of call i costs to read from the cache, and to send anew.
func (f *future) prices(i, prompt int) (read, write float64) {
	route := f.session.Route(i)
	each := route.TokenPrices(prompt, f.long)
	if each == (simulator.Bill{}) {
		return unpricedRead, unpricedWrite
	}
	write = max(each.CacheWrite, each.Uncached)
	if route.Cache.Kind == catalog.CacheNone {
		return each.Uncached, each.Uncached
	}
	return each.CacheRead, write
}

// These are usual prices of a token. A model with none adds nothing to the bill, but its context should be weighed alike.
const unpricedRead, unpricedWrite = 0.5e-6, 6.25e-6

// rereadCost is what some extra calls and tokens cost from call i on, by the scorer's model of re-reads.
func (f *future) rereadCost(i, prompt int, calls float64, tokens int) float64 {
	// horizon is the calls over which re-reads were measured. With fewer left, they are fewer.
	const horizon = 40
	read, write := f.prices(i, prompt)
	left := float64(min(horizon, len(f.calls)-i))
	return calls*float64(prompt)*read*left/horizon + float64(tokens)*(write+read*left)
}
