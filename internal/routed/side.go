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
		Purpose: purpose, Route: s.atStatedPrices(s.Recording.billed[s.Recording.billingOf(call, model, logged)], max(0, call-1)),
		Response: &simulator.Response{Size: usage.Prompt, Usage: usage}, LongWrites: logged.CacheWriteLong,
	}
}

// searchUSD is the fee for one web search, at Anthropic and at OpenAI.
const searchUSD = 0.01

func (s *Session) sideExchange(side *session.SideCall) metrics.Exchange {
	purpose := metrics.Side
	if side.Kind == session.Warming {
		purpose = metrics.Upkeep
	}
	x := s.loggedExchange(purpose, side.Call, side.Model, &side.Usage)
	x.FeeUSD = float64(side.Searches) * searchUSD
	return x
}

// atStatedPrices returns a recorded model. If the route of a call is that model and overrides its prices or latency, those are used.
func (s *Session) atStatedPrices(recorded *simulator.Route, call int) *simulator.Route {
	stated, own := s.Route(call), s.Recording.model(call).unlimited
	if stated.Name != recorded.Name || stated.Prices == own.Prices && stated.Latency == own.Latency {
		return recorded
	}
	route := *recorded
	route.Latency = stated.Latency
	if s.spec.Prices != (simulator.PriceSpec{}) { // otherwise the route is the same model at another host
		route.Prices = stated.Prices
	}
	return &route
}

// scoreSide bills the recorded side calls up to those that follow the call in progress. No policy changes them, so they
// cost what they did. Warming is the recorded agent's own policy, and is left out.
func (sc *Scorer) scoreSide() {
	s := sc.session
	for ; sc.side < len(s.Recording.Side) && s.Recording.Side[sc.side].Call <= sc.call+1; sc.side++ {
		if side := &s.Recording.Side[sc.side]; side.Kind != session.Warming {
			x := s.sideExchange(side)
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
