package catalog

import (
	"cmp"
	"strings"
)

// Basis says how far a price can be trusted.
type Basis string

// The bases of a price.
const (
	PriceUnknown Basis = "unknown"
	PriceAssumed Basis = "assumed" // taken from a related model, or from another host
	PriceListed  Basis = "listed"  // from a published catalog, the log or the user
)

// Prices are US dollars for a million tokens, today and at standard service. A write price replaces the input price.
type Prices struct {
	Basis      Basis
	Input      float64
	Output     float64
	Read       float64
	Write      float64
	WriteLong  float64
	Tier       Tier
	Surcharges Surcharges
	Schedule   Schedule
}

// Tier reprices a whole request whose prompt is over Above tokens. The zero Tier never applies.
type Tier struct {
	Above int
	// Input multiplies the input, read and write prices, and Output the output price.
	Input  float64
	Output float64
}

// Surcharges multiply every price of a request that was served in a dearer way. 0 stands for one that is not published.
type Surcharges struct {
	Fast     float64
	Priority float64
	Regional float64
}

const (
	// Anthropic, OpenAI and Google all charge half for a request that can wait, as DeepSeek does off its peak.
	discount = 0.5
	// These are what most models that publish a surcharge have.
	usualFast     = 2
	usualRegional = 1.1
)

// For applies the surcharges and discounts of a service that Service or ServiceAt named. [Prices.Dated] applies its date.
// A surcharge that is not published is taken to be the usual one, and makes the prices assumed.
func (p Prices) For(service string) Prices {
	if service == "" {
		return p
	}
	factor := 1.0
	surcharge := func(published, usual float64) {
		if published == 0 && p.Basis == PriceListed {
			p.Basis = PriceAssumed
		}
		factor *= cmp.Or(published, usual)
	}
	for word := range strings.SplitSeq(service, "+") {
		switch word {
		case serviceFast:
			surcharge(p.Surcharges.Fast, usualFast)
		case servicePriority:
			surcharge(p.Surcharges.Priority, usualFast)
		case serviceRegional:
			surcharge(p.Surcharges.Regional, usualRegional)
		case serviceFlex, serviceBatch:
			factor *= discount
		case serviceOffPeak:
			if p.Schedule.history().offPeakSince != "" {
				factor *= discount
			}
		}
	}
	return p.times(factor)
}

func (p Prices) times(factor float64) Prices {
	p.Input *= factor
	p.Output *= factor
	p.Read *= factor
	p.Write *= factor
	p.WriteLong *= factor
	return p
}

// Dated returns the earlier prices that a service names, or p if it names none.
func (p Prices) Dated(service string) Prices {
	_, day, _ := strings.Cut(service, serviceBefore)
	for _, then := range p.Schedule.history().earlier {
		if then.until == day {
			p = p.times(then.input / p.Input) // writes keep their premium
			p.Input, p.Output = then.input, then.output
			p.Read, p.Tier = then.read, then.tier
		}
	}
	return p
}

// PricesOrUsual returns the model's prices. If it has none above 0, they are assumed ones in the usual proportions, to be scaled.
func (m *Model) PricesOrUsual() Prices {
	if m.Prices.Input > 0 {
		return m.Prices
	}
	writes := guessFamily(keyOf(strings.ToLower(m.Name))).premium
	return Prices{Basis: PriceAssumed, Input: 1, Output: 4, Read: 0.1, Write: writes.short, WriteLong: writes.long}
}

// Schedule says how a model's prices depend on the date and the hour. Under the zero Schedule they do not.
type Schedule struct{ model string }

func (s Schedule) history() history { return histories()[s.model] }

// history is how one model's prices came to be today's. Its days are in UTC, written as time.DateOnly.
type history struct {
	earlier []earlierPrices // oldest first
	// offPeakSince is the day from which the prices are those of peak hours, and half at other times.
	offPeakSince string
}

type earlierPrices struct {
	until               string // the first day of the next prices
	input, output, read float64
	tier                Tier
}

// PriceSpec is the prices that a user states in place of the catalog's, in US dollars for a million tokens.
type PriceSpec struct {
	Input          *float64 `json:"input,omitempty" yaml:"input,omitempty"`
	Output         *float64 `json:"output,omitempty" yaml:"output,omitempty"`
	CacheRead      *float64 `json:"cache_read,omitempty" yaml:"cache_read,omitempty"`
	CacheWrite     *float64 `json:"cache_write,omitempty" yaml:"cache_write,omitempty"`
	CacheWriteLong *float64 `json:"cache_write_long,omitempty" yaml:"cache_write_long,omitempty"`
	// A prompt over TierAbove tokens has its input prices multiplied by TierInput, and its output price by TierOutput.
	TierAbove  *int     `json:"tier_above,omitempty" yaml:"tier_above,omitempty"`
	TierInput  *float64 `json:"tier_input,omitempty" yaml:"tier_input,omitempty"`
	TierOutput *float64 `json:"tier_output,omitempty" yaml:"tier_output,omitempty"`
}

// Over fills in what s does not state from another spec.
func (s PriceSpec) Over(base PriceSpec) PriceSpec {
	return PriceSpec{
		cmp.Or(s.Input, base.Input), cmp.Or(s.Output, base.Output),
		cmp.Or(s.CacheRead, base.CacheRead), cmp.Or(s.CacheWrite, base.CacheWrite), cmp.Or(s.CacheWriteLong, base.CacheWriteLong),
		cmp.Or(s.TierAbove, base.TierAbove), cmp.Or(s.TierInput, base.TierInput), cmp.Or(s.TierOutput, base.TierOutput),
	}
}

// PriceKey is the name under which a model's stated prices are filed, however the model is spelled.
func PriceKey(name string) string {
	model, _ := Lookup(name)
	return strings.ToLower(model.Name)
}
