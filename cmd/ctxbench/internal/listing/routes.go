package listing

import (
	"io"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/config"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
)

// route is a row of the list. What is unknown, or comes from each call's recorded model, is nil.
type route struct {
	Name   string         `json:"name"`
	Window *int           `json:"window"`
	Limit  *string        `json:"limit"`
	Cache  *string        `json:"cache"`
	Input  *float64       `json:"input"`
	Output *float64       `json:"output"`
	Read   *float64       `json:"read"`
	Write  *float64       `json:"write"`
	Prices *catalog.Basis `json:"prices"`
}

func routes(c *config.Config) []route {
	var all []route
	for _, r := range append(slices.Clone(c.Routes), config.Route{}) {
		if resolved, err := r.Resolve(simulator.Recording{}); r.Model != "" && err == nil {
			all = append(all, describe(r.Name, resolved))
		} else {
			all = append(all, route{Name: r.Title(), Window: unlessZero(r.Window), Limit: unlessZero(r.Limit), Cache: unlessZero(r.Cache.Kind)})
		}
	}
	for _, model := range catalog.All() {
		all = append(all, describe(model.Name, &simulator.Route{Model: model}))
	}
	return all
}

func describe(name string, r *simulator.Route) route {
	p := &r.Prices
	row := route{Name: name, Window: new(r.Capacity()), Limit: new(string(r.Limit)), Cache: new(string(r.Cache.Kind)), Prices: &p.Basis}
	if p.Basis == catalog.PriceListed || p.Basis == catalog.PriceAssumed {
		row.Input, row.Output, row.Read, row.Write = &p.Input, &p.Output, &p.Read, &p.Write
	}
	return row
}

func writeRoutes(w io.Writer, format doc.Format, c *config.Config) error {
	all := routes(c)
	table := doc.Table("Routes", "name", ">window", "limit", "cache", ">input", ">output", ">read", ">write", "prices")
	table.Notes = []string{
		"Prices are US dollars for a million tokens, as of " + catalog.Date + ". Read and write are those of the cache.",
		"Limit says what counts against the window. Where that is an input cap, the window shown is the cap.",
		"An empty cell is unknown, or comes from each call's recorded model.",
	}
	count := units.Count
	if format == doc.CSV {
		count = strconv.Itoa
	}
	for _, r := range all {
		table.Add(r.Name, cell(r.Window, count), cell(r.Limit, text), cell(r.Cache, text), cell(r.Input, units.Number),
			cell(r.Output, units.Number), cell(r.Read, units.Number), cell(r.Write, units.Number), cell(r.Prices, text))
	}
	saved := map[string]any{"schema": replay.Schema, "routes": all}
	return doc.Write(w, format, saved, func() doc.Block { return table }, func() doc.Document { return doc.Document{table} })
}

func cell[T any](value *T, show func(T) string) string {
	if value == nil {
		return ""
	}
	return show(*value)
}

func text[T ~string](value T) string { return string(value) }
