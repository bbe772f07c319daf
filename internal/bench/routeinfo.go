package bench

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/simulator"
)

// RouteInfo describes one route as it was resolved.
type RouteInfo struct {
	// Name is Outcome.Route. In a sweep it is Base and the swept values.
	Name string         `json:"name"`
	Base string         `json:"base"`
	Spec simulator.Spec `json:"spec"`
	// Models has one entry for each model and window that calls went to, the most used first.
	Models []ModelInfo `json:"models"`
	// PeakFill is the largest share of its window that any session would fill, if nothing were compacted.
	PeakFill float64 `json:"peak_fill"`
}

// ModelInfo is the facts of a route that a reader needs.
type ModelInfo struct {
	Model string `json:"model"`
	// Window is the limit on a request: the input cap, where the model has one.
	Window           int    `json:"window"`
	ConfiguredWindow int    `json:"configured_window"`
	Reserve          int    `json:"reserve"`
	SummaryTokens    int    `json:"summary_tokens"`
	Limit            string `json:"limit"`
	Cache            string `json:"cache"`
	// Prices is listed, assumed or unknown.
	Prices string `json:"prices"`
	// Stated is what the user put in place of the catalog's prices for the model, on every route.
	Stated simulator.PriceSpec `json:"stated_prices,omitzero"`
	Calls  int                 `json:"calls"`
}

// Info describes the route by the sessions that were set on it.
func (b *Bench) Info() RouteInfo {
	info := RouteInfo{Name: b.spec.Title(), Base: b.spec.Title(), Spec: b.spec}
	index := map[ModelInfo]int{}
	for _, s := range b.Sessions {
		info.PeakFill = max(info.PeakFill, math.Round(s.PeakFill*1e4)/1e4)
		for _, m := range s.Models {
			model := describe(m.Route)
			model.Stated = s.Recording.Prices[strings.ToLower(model.Model)]
			n, seen := index[model]
			if !seen {
				n = len(info.Models)
				index[model] = n
				info.Models = append(info.Models, model)
			}
			info.Models[n].Calls += m.Calls
		}
	}
	slices.SortStableFunc(info.Models, func(a, b ModelInfo) int { return cmp.Compare(b.Calls, a.Calls) })
	return info
}

func describe(route *simulator.Route) ModelInfo {
	return ModelInfo{
		Model: route.Name, Window: route.Capacity(), ConfiguredWindow: route.ConfiguredWindow, Reserve: route.Reserve,
		SummaryTokens: route.SummaryTokens, Limit: string(route.Limit), Cache: string(route.Cache.Kind), Prices: string(route.Prices.Basis),
	}
}

// Warnings are the reasons that the route gives to doubt its figures, as plain sentences.
func (b *Bench) Warnings() []string {
	var p Provenance
	b.Warn(&p)
	return p.Warnings
}

// Warn adds those warnings to a result, with their codes.
func (b *Bench) Warn(p *Provenance) {
	assumed := Assumptions{}
	assumed.Add(b)
	assumed.Warn(p)
}

// Assumptions collects what had to be assumed of models, so that each kind of assumption makes one warning.
// It maps the format of a warning to the models that it is about.
type Assumptions map[string]map[string]bool

// Add notes what had to be assumed on a bench.
func (a Assumptions) Add(b *Bench) {
	for _, s := range b.Sessions {
		for _, m := range s.Models {
			a.addRoute(m.Route)
			if m.Route.Summarizer != nil {
				a.addPrices(m.Route.Summarizer)
			}
		}
	}
}

func (a Assumptions) addRoute(route *simulator.Route) {
	unpriced := route.Prices.Basis == catalog.PriceUnknown
	switch {
	case route.WindowBasis == simulator.WindowGuessed && unpriced:
		a.note(unknownModel, route)
		return
	case route.WindowBasis == simulator.WindowGuessed:
		a.note(unknownWindow, route)
	case route.WindowBasis == simulator.WindowExceeded:
		a.note(exceededWindow, route)
	case route.WindowBasis == simulator.WindowFromCompactions:
		a.note(compactedWindow, route)
	case route.WindowBasis == simulator.WindowFromTruncation:
		a.note(truncatedWindow, route)
	case route.Warning != "":
		a.note(unlistedModel, route)
	}
	if route.ConfiguredWindow > route.Capacity() {
		a.note(overstatedWindow, route)
	}
	a.addPrices(route)
}

func (a Assumptions) addPrices(route *simulator.Route) {
	switch route.Prices.Basis {
	case catalog.PriceUnknown:
		a.note(unknownPrice, route)
	case catalog.PriceAssumed:
		a.note(assumedPrice, route)
	case catalog.PriceListed:
	}
}

// The warnings about routes. Each has a place for the models that it is about.
const (
	unknownModel     = "price and window are unknown for %s: the config file can state them, and --window sets the window"
	unknownWindow    = "the window is unknown for %s: set it with --window"
	exceededWindow   = "recorded prompts exceed the known window of %s: set it with --window"
	compactedWindow  = "automatic compactions show a smaller window than the catalog's for %s: --window sets another"
	truncatedWindow  = "the window of %s is the one at which the provider truncated: --window sets another"
	unlistedModel    = "the catalog lacks %s: the rules that its route does not state are assumed"
	overstatedWindow = "policies are told a larger window than the provider enforces for %s"
	unknownPrice     = "the price of %s is unknown: `prices` in the config file can state it"
	assumedPrice     = "the price of %s is assumed: `prices` in the config file can state it"
)

var routeWarnings = []struct{ code, format string }{
	{"unknown_model", unknownModel},
	{"unknown_window", unknownWindow},
	{"window_exceeded", exceededWindow},
	{"window_from_compactions", compactedWindow},
	{"window_from_truncation", truncatedWindow},
	{"unlisted_model", unlistedModel},
	{"window_overstated", overstatedWindow},
	{"unknown_price", unknownPrice},
	{"assumed_price", assumedPrice},
}

func (a Assumptions) note(format string, route *simulator.Route) {
	name := route.Title()
	switch format {
	case unknownModel, unknownWindow, exceededWindow, compactedWindow, truncatedWindow:
		name = fmt.Sprintf("%s (replayed at %s)", name, units.Count(route.Capacity()))
	case overstatedWindow:
		name = fmt.Sprintf("%s (%s against %s)", name, units.Count(route.ConfiguredWindow), units.Count(route.Capacity()))
	}
	if a[format] == nil {
		a[format] = map[string]bool{}
	}
	a[format][name] = true
}

// namedModels is how many models a warning names before it counts the rest.
const namedModels = 5

// Warn adds a warning for each kind of assumption.
func (a Assumptions) Warn(p *Provenance) {
	for _, kind := range routeWarnings {
		if names := slices.Sorted(maps.Keys(a[kind.format])); len(names) > 0 {
			p.Warn(kind.code, fmt.Sprintf(kind.format, words.Some(names, namedModels)))
		}
	}
}
