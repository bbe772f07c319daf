package serve

import (
	"math"
	"net/http"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// score is a replay's metrics, with the counts that only a server has.
type score struct {
	metrics.Metrics
	prefixChanges, unmarked, side int
	// These belong to no session.
	unknownPaths, forgotten int
}

// scoreOf scores one exchange.
func scoreOf(x *metrics.Exchange) *score {
	s := &score{}
	s.Score(x)
	if x.Purpose == metrics.Side {
		s.side = 1
	}
	return s
}

func (s *score) add(more *score) {
	s.Add(&more.Metrics)
	s.prefixChanges += more.prefixChanges
	s.unmarked += more.unmarked
	s.side += more.side
}

// observed lists the metrics that a provider can see with no recording. It cannot see a stop, an estimate, or what was lost.
var observed = []string{
	"sessions", "calls", "served", "overflows", "retries", "unpaired", "stale_thinking", "invalid_requests",
	"summarizer_calls", "summarizer_failures", "upkeep_calls",
	"planned_breaks", "unplanned_breaks", "expiries", "truncated_replies", "truncated_tokens", "rejected_tokens",
	"uncached_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "cache_hit_rate", "wait_seconds",
	"cost_usd", "uncached_usd", "cache_read_usd", "cache_write_usd", "output_usd", "summarizer_usd", "upkeep_usd", "side_usd",
}

func (e *engine) serveStats(w http.ResponseWriter, r *http.Request) *provider.Failure {
	stats := e.stats(r.URL.Query().Get("session"), r.Method == http.MethodDelete)
	if stats == nil {
		return provider.Fail(http.StatusNotFound, "no session has that name: give it in the %s header of each request", httpapi.HeaderSession)
	}
	httpapi.WriteJSON(w, http.StatusOK, stats)
	return nil
}

// stats reports on a named session, or on all if the name is empty. With reset, it then forgets them.
// It is nil if no session has the name.
func (e *engine) stats(name string, reset bool) content.Object {
	e.mu.Lock()
	defer e.mu.Unlock()
	if name != "" {
		s := e.sessions.byName[httpapi.NameKey(name)]
		if s == nil {
			return nil
		}
		if reset {
			e.settle(s)
			e.sessions.forget(s)
		}
		return e.report(s.score, s)
	}
	var all []*session
	for place := e.sessions.recent.Front(); place != nil; place = place.Next() {
		all = append(all, place.Value.(*session))
	}
	stats := e.report(e.total, all...)
	stats["unknown_paths"] = e.total.unknownPaths
	stats["forgotten_sessions"] = e.total.forgotten
	if reset {
		e.sessions = newSessions()
		e.total = score{}
	}
	return stats
}

// report writes a settled score, with the pending calls of some sessions added.
func (e *engine) report(s score, sessions ...*session) content.Object {
	for _, session := range sessions {
		if session.Pending != nil {
			s.add(session.pendingScore)
		}
	}
	prices := catalog.PriceListed
	for _, doubt := range []catalog.Basis{catalog.PriceAssumed, catalog.PriceUnknown} {
		if e.route.Prices.Basis == doubt || e.route.SummaryRoute().Prices.Basis == doubt {
			prices = doubt
		}
	}
	stats := content.Object{
		"schema": 1, "model": e.route.Name, "prices": prices, "breaks": s.Breaks(), "prefix_changes": s.prefixChanges,
		"unmarked_requests": s.unmarked, "side_requests": s.side,
	}
	for _, key := range observed {
		metric := metrics.MustFind(key)
		value, certainty := metric.Of(&s.Metrics)
		switch {
		case certainty != metrics.Known, metric.Unit == metrics.Dollars && prices == catalog.PriceUnknown:
			stats[key] = nil
		case value == math.Trunc(value):
			stats[key] = int64(value)
		default:
			stats[key] = metrics.Millionths(value)
		}
	}
	return stats
}

func (e *engine) countInvalid(*provider.Failure) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.total.InvalidRequests++
}

func (e *engine) countUnknown(*http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.total.unknownPaths++
}
