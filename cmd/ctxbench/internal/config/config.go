// Package config reads ctxbench.yaml.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/yamlkeys"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// DefaultFile is read if it exists and no other is named.
const DefaultFile = "ctxbench.yaml"

// maxBytes is far above any config that a person writes.
const maxBytes = 1 << 20

// Config is a config file. The zero value is an empty one.
type Config struct {
	// Routes are in the order of the file.
	Routes   []Route
	Policies []string
	Check    gate.Rules
	// Prices are by catalog.PriceKey.
	Prices map[string]simulator.PriceSpec
}

// Route is a route, and the policies to run on it in place of Config.Policies.
type Route struct {
	simulator.Spec `yaml:",inline"`
	Policies       []string `yaml:"policies,omitempty"`
}

// file is the layout of the YAML.
type file struct {
	Routes   map[string]Route               `yaml:"routes,omitempty"`
	Policies []string                       `yaml:"policies,omitempty"`
	Prices   map[string]simulator.PriceSpec `yaml:"prices,omitempty"`
	Check    struct {
		Tolerances map[string]string `yaml:"tolerances,omitempty"`
		Limits     map[string]string `yaml:"limits,omitempty"`
	} `yaml:"check,omitempty"`
}

// Load reads a config file.
func Load(path string) (*Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	data, err := io.ReadAll(io.LimitReader(f, maxBytes+1))
	if err != nil {
		return nil, err
	}
	c, err := parse(data)
	if at, ok := errors.AsType[*yamlkeys.LineError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", path, at.Line, at.Err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %s", path, strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " "))
	}
	return c, nil
}

func parse(data []byte) (*Config, error) {
	if len(data) > maxBytes {
		return nil, errors.New("a config file may not be over 1 MiB")
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return &Config{}, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, errors.New("a config file holds one YAML document, and this has more")
	}
	root := document.Content[0]
	if err := yamlkeys.Normalize(root, reflect.TypeFor[file](), "the config file"); err != nil {
		return nil, err
	}
	var f file
	if err := root.Decode(&f); err != nil {
		return nil, err
	}
	c := &Config{Policies: Specs(f.Policies)}
	if err := checkPolicies(yamlkeys.Child(root, "policies"), c.Policies); err != nil {
		return nil, err
	}
	for name, node := range yamlkeys.Pairs(yamlkeys.Child(root, "routes")) {
		route := f.Routes[name.Value]
		route.Name = name.Value
		route.Policies = Specs(route.Policies)
		if err := route.check(); err != nil {
			return nil, yamlkeys.ErrorAt(name, err)
		}
		if err := checkPolicies(yamlkeys.Child(node, "policies"), route.Policies); err != nil {
			return nil, err
		}
		c.Routes = append(c.Routes, route)
	}
	var err error
	if c.Prices, err = parsePrices(yamlkeys.Child(root, "prices"), f.Prices); err != nil {
		return nil, err
	}
	check := yamlkeys.Child(root, "check")
	if c.Check.Tolerances, err = byMetric(yamlkeys.Child(check, "tolerances"), parseTolerance); err != nil {
		return nil, err
	}
	c.Check.Limits, err = byMetric(yamlkeys.Child(check, "limits"), units.ParseQuantity)
	return c, err
}

// check resolves the route as far as can be without a log.
func (r *Route) check() error {
	spec := r.Spec
	if spec.Model == "" && spec.Window == 0 {
		spec.Window = units.MaxCount
	}
	if spec.Model == "" { // a recorded model may have the prices that are not stated
		spec.Prices = simulator.PriceSpec{}
	}
	_, err := spec.Resolve(simulator.Recording{})
	return err
}

func checkPolicies(list *yaml.Node, specs []string) error {
	for i, spec := range specs {
		if _, err := replay.Contenders(spec); err != nil {
			if len(specs) == len(list.Content) {
				list = list.Content[i]
			}
			return yamlkeys.ErrorAt(list, err)
		}
	}
	return nil
}

// byMetric reads a mapping whose keys are those of metrics.
func byMetric[T any](node *yaml.Node, parse func(string) (T, error)) (map[string]T, error) {
	values := map[string]T{}
	for key, value := range yamlkeys.Pairs(node) {
		metric, err := metrics.Find(key.Value)
		if err == nil {
			values[metric.Key], err = parse(yamlkeys.Resolve(value).Value)
		}
		if err != nil {
			return nil, yamlkeys.ErrorAt(key, err)
		}
	}
	return values, nil
}

func parseTolerance(text string) (gate.Tolerance, error) {
	value, err := units.ParseQuantity(text)
	if strings.HasSuffix(text, "%") {
		return gate.Tolerance{Share: value}, err
	}
	return gate.Tolerance{Amount: value}, err
}

// Named finds routes by their names, each of which may be a list such as a,b.
func (c *Config) Named(names []string) ([]Route, error) {
	var routes []Route
	for _, name := range names {
		if route, err := c.Route(name); err == nil {
			routes = append(routes, route)
			continue
		}
		for part := range strings.SplitSeq(name, ",") {
			route, err := c.Route(strings.TrimSpace(part))
			if err != nil {
				return nil, err
			}
			routes = append(routes, route)
		}
	}
	return routes, nil
}

// Route finds a route by name: one of the file's, the recorded route, or a model of the catalog.
func (c *Config) Route(name string) (Route, error) {
	names := []string{simulator.Recorded}
	for _, route := range c.Routes {
		if strings.EqualFold(route.Name, name) {
			return route, nil
		}
		names = append(names, route.Name)
	}
	switch {
	case strings.EqualFold(name, simulator.Recorded):
		return Route{}, nil
	case simulator.Listed(name):
		return Route{Spec: simulator.Spec{Model: name}}, nil
	}
	var models []string
	for _, model := range catalog.All() {
		models = append(models, model.Name)
	}
	return Route{}, fmt.Errorf("unknown route %q: choose from %s, or a model in `ctxbench list routes` such as %s",
		name, strings.Join(names, ", "), yamlkeys.Nearest(name, models))
}

// Specs undoes what commas do to policy specs as people type them: see spec.List.
func Specs(typed []string) []string {
	return spec.List(typed, func(name string) bool {
		_, known := policies.Lookup(name)
		return known || name == "all" || slices.Contains(replay.References(), name)
	})
}
