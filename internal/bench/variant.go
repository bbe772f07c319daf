package bench

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/simulator"
)

// MaxSetups bounds the policies times the routes of one run.
const MaxSetups = 20_000

// plottedRoutes is about how many routes a page of plots can show.
const plottedRoutes = 4

// Variant is a route with one window and one reserve.
type Variant struct {
	Spec  simulator.Spec
	Name  string
	Swept map[string]string
	// Contenders are those that run on it.
	Contenders []Contender
	// Plotted is set on the few variants that get series.
	Plotted bool
}

// crossRoutes crosses routes with the windows and reserves that override them.
func crossRoutes(routes []simulator.Spec, windows, reserves []int) ([]Variant, error) {
	if len(routes) == 0 {
		routes = []simulator.Spec{{}}
	}
	if len(routes)*max(1, len(windows))*max(1, len(reserves)) > MaxSetups {
		return nil, fmt.Errorf("the sweep has more than %d routes", MaxSetups)
	}
	if slices.ContainsFunc(windows, func(window int) bool { return window <= 0 }) {
		return nil, errors.New("a window must be above 0, such as 128k")
	}
	var all []Variant
	seen := map[string]bool{}
	for n, spec := range routes {
		name := spec.Title()
		if seen[name] {
			return nil, fmt.Errorf("route %s is given twice", name)
		}
		seen[name] = true
		some := []Variant{{Spec: spec, Name: name}}
		some = cross(some, "window", windows, func(s *simulator.Spec, n int) { *s = s.WithWindow(n) })
		some = cross(some, "reserve", reserves, func(s *simulator.Spec, n int) { s.OutputReserve = &n })
		some[len(some)/2].Plotted = n < plottedRoutes // of a sweep, the middle one
		all = append(all, some...)
	}
	return all, nil
}

func cross(all []Variant, key string, values []int, set func(*simulator.Spec, int)) []Variant {
	if len(values) == 0 {
		return all
	}
	values = slices.Compact(slices.Sorted(slices.Values(values)))
	var product []Variant
	for _, base := range all {
		for _, value := range values {
			v := base
			set(&v.Spec, value)
			if len(values) > 1 {
				v.Name = fmt.Sprintf("%s %s=%d", v.Name, key, value)
				v.Swept = With(v.Swept, key, strconv.Itoa(value))
			}
			product = append(product, v)
		}
	}
	return product
}

// With returns a copy of swept in which a key has a value.
func With(swept map[string]string, key, value string) map[string]string {
	more := map[string]string{}
	maps.Copy(more, swept)
	more[key] = value
	return more
}

// Grid lists the routes of a run, each with its contenders. Windows and reserves override those of every route.
func Grid(given []Contender, routes []simulator.Spec, windows, reserves []int) ([]Variant, error) {
	contenders := slices.Clone(given)
	for i := range contenders {
		switch c := &contenders[i]; {
		case c.Policy == nil && c.plan == nil && c.player == nil:
			return nil, fmt.Errorf("contender %d has no policy", i)
		case c.Policy != nil && c.Spec == "": // writing a policy out is slow enough to show in a sweep
			c.Spec = cmp.Or(c.Policy.String(), "custom")
		}
	}
	variants, err := crossRoutes(routes, windows, reserves)
	if err != nil {
		return nil, err
	}
	// Indexed by route, so that many routes with a policy each take no more than their number.
	var everywhere []int
	byRoute := map[string][]int{}
	for i, c := range contenders {
		if c.Route == "" {
			everywhere = append(everywhere, i)
		} else {
			byRoute[c.Route] = append(byRoute[c.Route], i)
		}
	}
	setups := 0
	for i := range variants {
		v := &variants[i]
		chosen := slices.Concat(everywhere, byRoute[v.Spec.Title()])
		if len(chosen) == 0 {
			return nil, fmt.Errorf("route %s has no policy", v.Name)
		}
		setups += len(chosen)
		if setups > MaxSetups {
			return nil, fmt.Errorf("the policies and routes make more than %d combinations", MaxSetups)
		}
		slices.Sort(chosen)
		for _, n := range chosen {
			v.Contenders = append(v.Contenders, contenders[n])
		}
	}
	return variants, nil
}
