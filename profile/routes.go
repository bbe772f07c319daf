package profile

import (
	"fmt"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/simulator"
)

// routes has the route on which each session is priced. stated is set if any has prices of its own.
func (o *Options) routes(prepared *bench.Prepared) (routes []simulator.Spec, stated bool, err error) {
	routes = make([]simulator.Spec, len(prepared.Inputs))
	for i, input := range prepared.Inputs {
		if routes[i], err = o.pricedRoute(input.Recording); err != nil {
			return nil, false, err
		}
		stated = stated || routes[i].Prices != (simulator.PriceSpec{})
		if o.Window > 0 {
			routes[i] = routes[i].WithWindow(o.Window)
		}
	}
	return routes, stated, nil
}

// pricedRoute is the first route with prices that names the session's main model, or else the first that names none.
// Without either, the session is on its own models at the catalog's prices.
func (o *Options) pricedRoute(s *routed.Recording) (simulator.Spec, error) {
	main := s.MainModel()
	var own, general []simulator.Spec
	for _, r := range o.Routes {
		switch {
		case r.Prices == (simulator.PriceSpec{}):
		case r.Model == "":
			general = append(general, r)
		case isNameOf(r.Model, main, s.PrivateModels[main]):
			own = append(own, r)
		}
	}
	if len(own) == 0 {
		return append(general, simulator.Spec{})[0], nil
	}
	route := own[0]
	if catalogName(route.Model) == main {
		return route, nil
	}
	for _, other := range own {
		if !strings.EqualFold(other.Model, route.Model) && other.Prices != route.Prices {
			return route, fmt.Errorf("session %s names its model only as %s, which could be %s or %s: profile its log, or keep one of those routes",
				s.ID, main, route.Model, other.Model)
		}
	}
	route.Model = main // the route must go by the name that the calls have
	return route, nil
}

// isNameOf reports whether a route's model is the main one of a session. logged is that one's private name, which a trace lacks.
func isNameOf(model, main, logged string) bool {
	if catalogName(model) == main {
		return true
	}
	if logged != "" {
		return strings.EqualFold(model, logged)
	}
	return catalog.PublicName(model) == main
}

func catalogName(model string) string {
	if m, listed := catalog.Lookup(model); listed {
		return m.Name
	}
	return model
}
