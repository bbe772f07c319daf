package routed

import (
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Many logs state what each request cost. A replay sends other requests, so it needs the prices behind those costs.
// They are found for each model of a session, as multiples of the catalog's. A cost of 0 states nothing, since
// that is what agents log under a subscription.

// amounts has a figure for each kind of token: those that the cache did not supply, those that it did, and the output.
type amounts [3]float64

func (a *amounts) dot(b *amounts) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }

// A charge is one request: its bill at the catalog's prices, and the cost that the log states.
type charge struct {
	listed amounts
	stated float64
}

func statesCost(u *session.Usage) bool { return u.CostUSD > 0 || u.InputUSD > 0 }

// A ledger has the charges of one model and class of service.
type ledger struct {
	// route is the model at the catalog's prices, or at usual ones if it has none. It is nil if the user states the prices.
	route   *simulator.Route
	charges []charge
}

func (l *ledger) add(x metrics.Exchange, logged *session.Usage) {
	if l.route == nil || !statesCost(logged) {
		return
	}
	x.Route, x.Response.Usage.Output = l.route, logged.Output
	bill := x.Bill()
	c := charge{amounts{bill.Uncached + bill.CacheWrite, bill.CacheRead, bill.Output}, logged.CostUSD}
	if c.stated == 0 { // an older trace has only the cost of the prompt
		c.listed[2], c.stated = 0, logged.InputUSD
	}
	l.charges = append(l.charges, c)
}

// findLoggedPrices puts the prices that the log implies in place of the catalog's.
func (r *Recording) findLoggedPrices() error {
	stated, billed := false, true
	for i := range r.Calls {
		if statesCost(&r.Calls[i].Usage) {
			stated, billed = true, billed && r.hasCacheRead(i) && (r.reportsWrites || !r.Model(i).ChargesWrites())
		}
	}
	if !stated {
		return nil
	}
	ledgers := map[billing]*ledger{}
	for key, route := range r.billed {
		ledgers[key] = &ledger{}
		if r.Prices[strings.ToLower(route.Name)] == (catalog.PriceSpec{}) {
			ledgers[key].route = new(*route)
			ledgers[key].route.Prices = route.PricesOrUsual()
		}
	}
	ofModel := make([]*ledger, len(r.models))
	for i, m := range r.models {
		ofModel[i] = ledgers[billing{m.Model, m.Service}]
		ofModel[i].charges = make([]charge, 0, m.calls)
	}
	addCall := func(now *step) {
		x := r.billedExchange(now.call, nil, &simulator.Response{Usage: r.billedUsage(now)})
		ofModel[r.calls[now.call].model].add(x, &r.Calls[now.call].Usage)
	}
	if billed { // the log has all of each bill, so the cache rules need not fill anything in
		for now := new(step); now.call < len(r.Calls); now.call++ {
			addCall(now)
		}
	} else {
		r.walk(addCall)
	}
	r.eachOtherRequest(func(key billing, u *session.Usage) {
		usage := estimator.Usage{Prompt: u.Prompt, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite}
		ledgers[key].add(metrics.Exchange{Response: &simulator.Response{Usage: usage}, LongWrites: u.CacheWriteLong}, u)
	})

	r.logged = map[billing]*catalog.Prices{}
	for key, l := range ledgers {
		listed, stated := totals(l.charges)
		if listed == 0 {
			continue
		}
		if r.billed[key].Prices.Input > 0 {
			r.CatalogUSD, r.LoggedUSD = r.CatalogUSD+metrics.Millionths(listed), r.LoggedUSD+metrics.Millionths(stated)
		}
		r.logged[key] = new(impliedPrices(l.route.Prices, l.charges))
	}
	return r.resolveModels()
}

func totals(charges []charge) (listed, stated float64) {
	for i := range charges {
		listed += charges[i].listed.dot(&amounts{1, 1, 1})
		stated += charges[i].stated
	}
	return listed, stated
}

// impliedPrices scales prices so that the charges add up to what the log states. It takes one factor for all prices, unless
// only a factor for each kind of token explains the charges one by one. Nothing does where a gateway picks among hosts.
func impliedPrices(p catalog.Prices, charges []charge) catalog.Prices {
	listed, stated := totals(charges)
	factors := amounts{stated / listed, stated / listed, stated / listed}
	explained := explains(factors, charges)
	if !explained {
		if own := leastSquares(charges); explains(own, charges) {
			factors, explained = own, true
		}
	}
	switch statesOutput := slices.ContainsFunc(charges, func(c charge) bool { return c.listed[2] > 0 }); {
	case explains(amounts{1, 1, 1}, charges): // they differ only by rounding
		factors = amounts{1, 1, 1}
		if statesOutput {
			p.Basis = catalog.PriceListed
		}
	case !statesOutput:
		p.Basis = catalog.PriceAssumed
	case explained:
		p.Basis = catalog.PriceListed
	}
	p.Input, p.Write, p.WriteLong = p.Input*factors[0], p.Write*factors[0], p.WriteLong*factors[0]
	p.Read, p.Output = p.Read*factors[1], p.Output*factors[2]
	return p
}

// explains reports whether prices that are scaled by the factors give each charge, but for rounding.
func explains(factors amounts, charges []charge) bool {
	const tolerance = 0.001
	var missed, stated float64
	for i := range charges {
		missed += math.Abs(charges[i].listed.dot(&factors) - charges[i].stated)
		stated += charges[i].stated
	}
	return missed <= tolerance*stated
}

// leastSquares finds the factors that fit the charges best, or zeros if the charges are too few or too alike to tell.
// A kind of token that no charge has gets the factor of the first.
func leastSquares(charges []charge) (factors amounts) {
	const fewest, leastIndependence = 5, 1e-6
	var products [3]amounts
	var targets amounts
	for _, c := range charges {
		for i, amount := range c.listed {
			targets[i] += amount * c.stated
			for j, other := range c.listed {
				products[i][j] += amount * other
			}
		}
	}
	for i := 1; i < len(products); i++ {
		if products[i][i] == 0 {
			products[i][i], products[0][i] = 1, -1
		}
	}
	whole := determinant(products)
	if len(charges) < fewest || whole <= leastIndependence*products[0][0]*products[1][1]*products[2][2] {
		return amounts{}
	}
	for i := range factors { // Cramer's rule, in which products holds the columns
		replaced := products
		replaced[i] = targets
		factors[i] = max(0, determinant(replaced)/whole)
	}
	return factors
}

func determinant(m [3]amounts) float64 {
	a, b := m[1], m[2]
	return m[0].dot(&amounts{a[1]*b[2] - a[2]*b[1], a[2]*b[0] - a[0]*b[2], a[0]*b[1] - a[1]*b[0]})
}
