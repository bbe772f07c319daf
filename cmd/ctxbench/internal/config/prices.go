package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/yamlkeys"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// parsePrices checks the prices of each model, and files them under the catalog's key for it.
func parsePrices(node *yaml.Node, stated map[string]simulator.PriceSpec) (map[string]simulator.PriceSpec, error) {
	var prices map[string]simulator.PriceSpec
	for name := range yamlkeys.Pairs(node) {
		key := catalog.PriceKey(name.Value)
		if _, twice := prices[key]; twice {
			return nil, yamlkeys.ErrorAt(name, fmt.Errorf("prices: %s is a model that already has some", name.Value))
		}
		spec := simulator.Spec{Model: name.Value, Window: units.MaxCount, Prices: stated[name.Value]}
		if _, err := spec.Resolve(simulator.Recording{}); err != nil {
			return nil, yamlkeys.ErrorAt(name, err)
		}
		if prices == nil {
			prices = map[string]simulator.PriceSpec{}
		}
		prices[key] = spec.Prices
	}
	return prices, nil
}

// Price gives sessions the prices that the file states. It returns the models that are neither in them nor in the catalog.
func (c *Config) Price(sessions []*session.Session) (unknown []string) {
	if len(c.Prices) == 0 {
		return nil
	}
	used := map[string]bool{}
	for _, route := range c.Routes {
		used[catalog.PriceKey(route.Model)], used[catalog.PriceKey(route.Summarizer.Model)] = true, true
	}
	for _, s := range sessions {
		s.Prices = maps.Clone(c.Prices)
		for _, model := range s.Models() {
			used[catalog.PriceKey(model)] = true
		}
		for hidden, logged := range s.PrivateModels {
			if prices, stated := c.Prices[catalog.PriceKey(logged)]; stated {
				s.Prices[catalog.PriceKey(hidden)], used[catalog.PriceKey(logged)] = prices, true
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Prices)), func(model string) bool { return used[model] || simulator.Listed(model) })
}

// FoldPriceRoutes turns the file's routes into Prices, if all that they do is to give each of some models its prices.
func (c *Config) FoldPriceRoutes(sessions []*session.Session) (folded bool) {
	priced := map[string]bool{}
	known := false
	for _, route := range c.Routes {
		key, listed := catalog.PriceKey(route.Model), simulator.Listed(route.Model)
		bare := simulator.Spec{Name: route.Name, Model: route.Model, Prices: route.Prices}
		if !listed {
			bare.Window = route.Window
		}
		if priced[key] || route.Spec != bare || route.Model == "" || route.Prices == (simulator.PriceSpec{}) || route.Policies != nil {
			return false
		}
		priced[key] = true
		known = known || listed || slices.ContainsFunc(sessions, func(s *session.Session) bool { return slices.ContainsFunc(s.Models(), route.names(s)) })
	}
	if !known { // the logs are borrowed, to try models that they never ran on
		return false
	}
	c.TakeRoutePrices(sessions)
	c.Routes = nil
	return true
}

// TakeRoutePrices adds the prices of the file's routes to Prices, for a verb that leaves each call on its recorded model.
// A model takes those of the first route that names it, or else of the first that names none.
// The window of a model that the catalog lacks then holds for the sessions that ran only on it.
func (c *Config) TakeRoutePrices(sessions []*session.Session) {
	routes := slices.DeleteFunc(slices.Clone(c.Routes), func(r Route) bool { return r.Prices == simulator.PriceSpec{} })
	if len(routes) == 0 {
		return
	}
	taken := map[string]simulator.PriceSpec{}
	for _, route := range slices.Backward(routes) {
		taken[catalog.PriceKey(route.Model)] = route.Prices
	}
	general, hasGeneral := taken[""]
	delete(taken, "")
	for _, s := range sessions {
		models := s.Models()
		for _, model := range models {
			i := slices.IndexFunc(routes, func(r Route) bool { return r.Model != "" && r.names(s)(model) })
			if _, named := taken[catalog.PriceKey(model)]; i < 0 && !named && hasGeneral {
				taken[catalog.PriceKey(model)] = general
			} else if i >= 0 && len(models) == 1 && s.Window == 0 && !simulator.Listed(model) {
				s.Window = routes[i].Window
			}
		}
	}
	for key, prices := range c.Prices {
		taken[key] = taken[key].Over(prices)
	}
	c.Prices = taken
}

// names tells whether a model of a session is the route's, by the name that it has there or had in the log.
func (r *Route) names(s *session.Session) func(model string) bool {
	return func(model string) bool {
		return strings.EqualFold(r.Model, model) || strings.EqualFold(r.Model, s.PrivateModels[model])
	}
}
