package routed

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// loggedExchange is a request beside the calls, with the usage that the log has for it.
func (s *Session) loggedExchange(purpose metrics.Purpose, call int, model string, logged *session.Usage) metrics.Exchange {
	usage := estimator.Usage{Prompt: logged.Prompt, CacheRead: logged.CacheRead, CacheWrite: logged.CacheWrite, Output: logged.Output}
	return metrics.Exchange{
		Purpose: purpose, Route: s.atStatedPrices(s.Recording.others[s.Recording.billingOf(call, model, logged)], max(0, call-1)),
		Response: &simulator.Response{Size: usage.Prompt, Usage: usage}, LongWrites: logged.CacheWriteLong,
	}
}

// atStatedPrices returns a recorded model. If the route of a call is that model and overrides its prices or latency, those are used.
func (s *Session) atStatedPrices(recorded *simulator.Route, call int) *simulator.Route {
	stated, own := s.Route(call), s.Recording.model(call).unlimited
	if stated.Name != recorded.Name || stated.Prices == own.Prices && stated.Latency == own.Latency {
		return recorded
	}
	route := *recorded
	route.Prices, route.Latency = stated.Prices, stated.Latency
	return &route
}

// scoreSide bills the recorded side calls up to those that follow the call in progress. No policy changes them, so they
// cost what they did. Warming is the recorded agent's own policy, and is left out.
func (sc *Scorer) scoreSide() {
	s := sc.session
	for ; sc.side < len(s.Recording.Side) && s.Recording.Side[sc.side].Call <= sc.call+1; sc.side++ {
		if side := &s.Recording.Side[sc.side]; side.Kind != session.Warming {
			x := s.loggedExchange(metrics.Side, side.Call, side.Model, &side.Usage)
			sc.Score(&x, nil)
		}
	}
}

// countSidePrice makes the cost a lower bound if a request beside the calls has no price.
func (sc *Scorer) countSidePrice(route *simulator.Route) {
	if m := &sc.Metrics; route.Prices.Basis == catalog.PriceUnknown && m.UnpricedCalls == 0 {
		m.UnpricedCalls = 1
	}
}
