package cli

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/config"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/simulator"
)

// configFlag is --config, and the file once it is loaded. That may be a pipe, which can be read only once.
type configFlag struct {
	path string
	*config.Config
}

func (v *verb) addConfig() {
	v.Flags().Var(pathFlag{path: &v.config.path}, "config", "read routes, prices and rules from `FILE` (default "+config.DefaultFile+", if there is one)")
}

func (f *configFlag) load() (err error) {
	if f.Config != nil {
		return nil
	}
	if f.path != "" {
		f.Config, err = config.Load(f.path)
		return err
	}
	for _, path := range []string{config.DefaultFile, "ctxbench.yml"} {
		if f.Config, err = config.Load(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	f.Config = &config.Config{}
	return nil
}

// price gives the sessions the prices of the config file. With fold, routes that only state prices are taken as such.
func (v *verb) price(fold bool) (folded bool) {
	folded = fold && v.config.FoldPriceRoutes(v.input.Sessions)
	if unknown := v.config.Price(v.input.Sessions); len(unknown) > 0 && !folded {
		v.warn("the config file states prices for " + words.Some(unknown, 3) + ", which no call went to; `ctxbench inspect` shows the names of models")
	}
	return folded
}

// priceAsRecorded is price for a verb that uses none of the file's routes, and so takes only their prices.
func (v *verb) priceAsRecorded() {
	v.config.TakeRoutePrices(v.input.Sessions)
	v.price(true)
}

// routeFlags say what to replay on.
type routeFlags struct {
	names             []string
	windows, reserves countsFlag
}

func (v *verb) addRoutes() {
	v.addConfig()
	v.Flags().StringArrayVar(&v.routes.names, "route", nil,
		"use the model or the config file's route of this `NAME`; recorded keeps each call's own model (repeatable)")
	v.Flags().Var(&v.routes.windows, "window", "use this context window: 128k, a list such as 64k,128k, or a range such as 64k..256k/32k")
	v.Flags().Var(&v.routes.reserves, "reserve", "set aside this many tokens for the reply in each request; also a list or a range")
	v.complete("route", func() []string {
		names := []string{simulator.Recorded}
		if v.config.load() == nil {
			names = append(names, lists.Map(v.config.Routes, func(route config.Route) string { return route.Name })...)
		}
		return append(names, lists.Map(catalog.All(), func(model catalog.Model) string { return model.Name })...)
	})
}

// namedRoutes loads the config file, and returns the routes that the flags name.
func (v *verb) namedRoutes() ([]config.Route, error) {
	if err := v.config.load(); err != nil {
		return nil, err
	}
	return v.config.Named(v.routes.names)
}

// namesOwnRoute reports whether the flags name a route of the config file.
func (v *verb) namesOwnRoute() bool {
	routes, _ := v.namedRoutes() // the verb has checked them
	return slices.ContainsFunc(routes, func(route config.Route) bool { return route.Name != "" })
}
