package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// priced returns the sessions with the prices that the routes state, so that the bill and the savings both have them.
func priced(sessions []*session.Session, routes []simulator.Spec) ([]*session.Session, error) {
	routes = slices.DeleteFunc(slices.Clone(routes), func(r simulator.Spec) bool { return r.Prices == simulator.PriceSpec{} })
	if len(routes) == 0 {
		return sessions, nil
	}
	sessions = slices.Clone(sessions)
	for i, original := range sessions {
		s := new(*original)
		sessions[i], s.Prices = s, map[string]simulator.PriceSpec{}
		maps.Copy(s.Prices, original.Prices)
		models := s.Models()
		for _, model := range models {
			route, err := routeOf(s, model, routes)
			if err != nil {
				return nil, err
			}
			key := catalog.PriceKey(model)
			s.Prices[key] = route.Prices.Over(s.Prices[key])
			if len(models) == 1 && route.Model != "" && !simulator.Listed(model) {
				s.Window = cmp.Or(s.Window, route.Window)
			}
		}
	}
	return sessions, nil
}

// routeOf is the first route that names a model of a session, or else the first that names none, or else the zero one.
func routeOf(s *session.Session, model string, routes []simulator.Spec) (simulator.Spec, error) {
	var own, general []simulator.Spec
	for _, r := range routes {
		switch logged := s.PrivateModels[model]; {
		case r.Model == "":
			general = append(general, r)
		case catalog.PriceKey(r.Model) == catalog.PriceKey(model), strings.EqualFold(r.Model, logged):
			return r, nil
		case logged == "" && catalog.PublicName(r.Model) == model: // a trace lacks the private name
			own = append(own, r)
		}
	}
	for _, other := range own {
		if !strings.EqualFold(other.Model, own[0].Model) {
			return other, fmt.Errorf("session %s names its model only as %s, which could be %s or %s: profile its log, or keep one of those routes",
				s.ID, model, own[0].Model, other.Model)
		}
	}
	return append(slices.Concat(own, general), simulator.Spec{})[0], nil
}
