package policies

// tokenPrices are dollars for one token.
type tokenPrices struct{ input, read, write, output float64 }

// usualPrices stand in for unknown ones. They are those at which the key context is stated.
var usualPrices = Prices{Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25}

func pricesOf(view View) tokenPrices {
	const perToken = 1e-6
	p := view.Route().Prices
	if p.Input <= 0 && p.CacheRead <= 0 {
		p = usualPrices
	}
	input := perToken
	if p.TierAbove > 0 && view.Estimate() > p.TierAbove {
		input *= max(1, p.TierFactor)
	}
	// A free read is taken to be very cheap, so that a price can still rank messages.
	read := max(p.CacheRead, p.Input/1000)
	return tokenPrices{input: p.Input * input, read: read * input, write: max(p.CacheWrite, p.Input, read) * input, output: p.Output * perToken}
}

// carryingPrice is what a token that stays costs in each call. On a cold cache it must first be written again.
func (p *appraisal) carryingPrice() float64 {
	if p.cold {
		return p.prices.read + (p.prices.write-p.prices.read)/usualCycle
	}
	return p.prices.read
}

// saving is what a rewrite saves over some calls, less what it costs now and the worth of what it loses.
func (p *appraisal) saving(r removal, calls float64) float64 {
	view, prices := p.view, &p.prices
	freed, cost := r.freed, 0.0
	if r.folded > 0 {
		cost = p.foldCost(r)
		if view.Folded() == 0 { // a later summary takes the place of an earlier one
			freed -= view.SummaryTokens()
		}
	}
	if p.cold {
		cost -= float64(freed) * prices.write
	} else {
		uncached := view.Estimate() - view.Cached()
		cost += float64(view.History()-freed-uncached) * (prices.write - prices.read)
	}
	return (float64(freed)*prices.read-r.lost)*calls - cost
}

// foldCost is that of the summary, and of what agents read again after one.
func (p *appraisal) foldCost(r removal) float64 {
	// rereadTokens is the mean at real compactions.
	const rereadTokens = 9600
	request := float64(p.view.Estimate()) * p.prices.read
	if p.cold {
		request = float64(r.freed) * p.prices.input
	}
	return request + float64(p.view.SummaryTokens())*p.prices.output + rereadTokens*p.prices.write
}

// cycleCost is what each call costs from a rewrite until the room is full again, as far as the rewrite decides that.
func (p *appraisal) cycleCost(r removal) float64 {
	// growth is the tokens that a call adds, on average.
	const growth = 1500
	kept := p.view.History() - r.freed
	once := float64(kept) * (p.prices.write - p.prices.read)
	if r.folded > 0 {
		once += p.foldCost(r)
	}
	calls := float64(max(1, p.room-kept)) / growth
	return r.lost + float64(kept)/2*p.prices.read + once/calls
}
