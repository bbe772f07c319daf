package simulator

import "github.com/ctxbench/ctxbench/estimator"

// Bill is the cost of a request in US dollars, by kind of token.
type Bill struct {
	Uncached, CacheRead, CacheWrite, Output float64
}

// Input is the cost of the prompt.
func (b Bill) Input() float64 { return b.Uncached + b.CacheRead + b.CacheWrite }

// Total is the cost of prompt and reply.
func (b Bill) Total() float64 { return b.Input() + b.Output }

// Bill prices a request's usage, with its writes at the long lifetime's price if long is set.
// It is zero where Prices.Basis is unknown, which must not be shown as free.
func (r *Route) Bill(usage estimator.Usage, long bool) Bill {
	return r.BillTokens(usage.Prompt, usage.CacheRead, usage.CacheWrite, usage.Output, long)
}

// BillTokens is Bill for a prompt, the parts of it that were read from the cache and written to that, and an output.
func (r *Route) BillTokens(prompt, read, written, output int, long bool) Bill {
	each := r.TokenPrices(prompt, long)
	// The conversions keep each product from being fused into a later sum, which some processors would round differently.
	return Bill{
		Uncached:   float64(float64(prompt-read-written) * each.Uncached),
		CacheRead:  float64(float64(read) * each.CacheRead),
		CacheWrite: float64(float64(written) * each.CacheWrite),
		Output:     float64(float64(output) * each.Output),
	}
}

// TokenPrices is the bill for one token of each kind, in a request with a prompt of the given size.
func (r *Route) TokenPrices(prompt int, long bool) Bill {
	const perToken = 1e-6
	p := &r.Prices
	input, output := perToken, perToken
	if p.Tier.Above > 0 && prompt > p.Tier.Above {
		input *= p.Tier.Input
		output *= p.Tier.Output
	}
	write := p.Write
	if long && r.Cache.LongLifetime > 0 {
		write = p.WriteLong
	}
	return Bill{Uncached: p.Input * input, CacheRead: p.Read * input, CacheWrite: write * input, Output: p.Output * output}
}
