// Package routes fills in a policies.Route from the catalog of models, exactly as a replay does.
// It links the catalog and the simulator, and like them nothing outside the standard library.
package routes

import (
	"errors"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
)

// Spec states a route with the keys of the config file.
type Spec = simulator.Spec

// For is what a replay tells a policy of a route. The spec must name a model, and the window of one that the catalog lacks.
func For(spec Spec) (policies.Route, error) {
	if spec.Model == "" {
		return policies.Route{}, errors.New("the route names no model: choose one from `ctxbench list routes`")
	}
	route, err := spec.Resolve(simulator.Recording{})
	if err != nil {
		return policies.Route{}, err
	}
	return Of(route, false), nil
}

// Of is what a production agent would know of a simulated route. longLife says that it buys
// the cache's long lifetime unless its policy chooses.
func Of(route *simulator.Route, longLife bool) policies.Route {
	told := policies.Route{
		Model: route.Name, Window: route.ConfiguredWindow, Reserve: route.Reserve, Ratio: route.CompactRatio,
		MaxOutput: route.MaxOutput, CacheLifetime: route.Lifetime(longLife),
		Alternating: route.Rules.Alternating,
	}
	told.LimitsInput = route.Limit == catalog.LimitInput || route.Limit == catalog.LimitInputCap
	if route.StatesSummary { // the simulator's own default goes by the true window
		told.SummaryTokens = route.SummaryTokens
	}
	if route.Summarizer != nil {
		told.SummarizerWindow = route.Summarizer.Capacity()
	}
	p := route.Prices
	told.Prices = policies.Prices{
		Input: p.Input, Output: p.Output, CacheRead: p.Read, CacheWrite: p.Write, TierAbove: p.Tier.Above, TierFactor: p.Tier.Input,
	}
	if longLife && route.Cache.LongLifetime > 0 {
		told.Prices.CacheWrite = p.WriteLong
	}
	switch cache := &route.Cache; {
	case cache.Kind == catalog.CacheNone:
		told.Prices.CacheRead, told.Prices.CacheWrite = p.Input, p.Input
	case cache.LongLifetime > 0:
		told.ShortCache = policies.CacheOffer{Lifetime: cache.Lifetime, WritePrice: p.Write}
		told.LongCache = policies.CacheOffer{Lifetime: cache.LongLifetime, WritePrice: p.WriteLong}
	}
	switch {
	case route.Reasoning.IsBound():
		told.Reasoning = policies.ReasoningBound
	case route.Reasoning == catalog.ReasoningTurn:
		told.Reasoning = policies.ReasoningCurrentTurn
	}
	return told
}
