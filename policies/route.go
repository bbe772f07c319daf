package policies

import (
	"cmp"
	"fmt"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies/internal/upkeep"
)

// Route is what a policy is told about the model that it sends to.
// Package routes fills one in from the catalog.
// On the zero Route nothing is planned until a rejection reveals a limit.
type Route struct {
	// Model names the model. A change of name means a cold cache.
	Model string
	// Window is the context window, or the input cap where the model has one. 0 is unknown.
	Window int
	// Reserve is the output that each request asks for. A request fits when estimate + Reserve <= Window.
	Reserve int
	// LimitsInput is set if the provider takes any prompt within the window, whatever output is asked for.
	// guard-compaction and adaptive then use the reserve up before they stop.
	LimitsInput bool
	// Ratio is the fill at which to compact on this route, for a policy that sets none. 0 means DefaultRatio.
	Ratio float64
	// MaxOutput is the most that the model can write, for presets that size a buffer by it. 0 means Reserve.
	MaxOutput int
	// SummaryTokens is the size that a summary is asked to have. 0 means estimator.DefaultSummaryTokens(Window).
	// It shrinks with a window that proves smaller, and so does Reserve.
	SummaryTokens int
	// SummarizerWindow is set when another model writes the summaries.
	SummarizerWindow int
	// CacheLifetime is how long the provider keeps an unused prefix. 0 is unknown, or for ever.
	CacheLifetime time.Duration
	// ShortCache and LongCache are set where the provider sells two lifetimes, for cache_ttl to choose from.
	// CacheLifetime and Prices.CacheWrite are then those of the one that the host asks for unless it is told.
	ShortCache, LongCache CacheOffer
	// Reasoning says what becomes of the reasoning in earlier replies.
	Reasoning Reasoning
	// Alternating is set if the model demands that user messages and plain replies take turns.
	Alternating bool
	// ColdSummaries is set if a request on the live prompt is no way to get a summary:
	// the provider could run a tool, or the agent forces a format or a tool.
	ColdSummaries bool
	// ThinkingBudget is the output that a request on the live prompt must allow for thinking, beside its answer.
	ThinkingBudget int
	// NoRenewals is set if the cache cannot be renewed, as when the agent's request asks for none.
	NoRenewals bool
	// Prices, if known, let a policy weigh a compaction against what it saves.
	Prices Prices
}

// CacheOffer is a lifetime of the cache, and the US dollars that a million tokens cost to write for it.
type CacheOffer struct {
	Lifetime   time.Duration
	WritePrice float64
}

// offer is the shortest that lasts as long as wanted, or else the longest. It is zero if nothing is wanted, or there is no choice.
func (r *Route) offer(wanted time.Duration) CacheOffer {
	switch {
	case wanted <= 0 || r.LongCache.Lifetime == 0:
		return CacheOffer{}
	case wanted <= r.ShortCache.Lifetime:
		return r.ShortCache
	default:
		return r.LongCache
	}
}

// cacheTerms is what upkeep needs to know of the route.
func (r *Route) cacheTerms() upkeep.Terms {
	return upkeep.Terms{Model: r.Model, Lifetime: r.CacheLifetime, NoRenewals: r.NoRenewals || r.Prices.Input > 0 && r.Prices.CacheRead >= r.Prices.Input}
}

// summaryTokens is the size to ask of a summary, where the window is thought to be of some size.
func (r *Route) summaryTokens(window int) int {
	usual := estimator.DefaultSummaryTokens(window)
	if window < r.Window && r.SummaryTokens > usual { // it was chosen for a larger window
		return max(usual, r.SummaryTokens*window/r.Window)
	}
	return cmp.Or(r.SummaryTokens, usual)
}

// Reasoning says how long a model's reasoning stays in the prompt. Under the zero value it stays, as far as is known.
type Reasoning uint8

const (
	// ReasoningCurrentTurn is dropped by the provider at the next user message.
	ReasoningCurrentTurn Reasoning = iota + 1
	// ReasoningBound stays, but must be left out once anything in front of it has changed.
	ReasoningBound
)

// Prices are US dollars for a million tokens. The zero value is unknown.
type Prices struct {
	Input, Output, CacheRead, CacheWrite float64
	// A prompt of more than TierAbove tokens has its input prices multiplied by TierFactor.
	TierAbove  int
	TierFactor float64
}

// Validate reports a route on which no policy could work.
func (r *Route) Validate() error {
	switch {
	case min(r.Window, r.Reserve, r.MaxOutput, r.SummaryTokens, r.SummarizerWindow) < 0:
		return fmt.Errorf("route %q has a negative size", r.Model)
	case !(r.Ratio >= 0 && r.Ratio <= 1):
		return fmt.Errorf("compact ratio %g is outside (0, 1]", r.Ratio)
	}
	return checkReserve(r.Reserve, r.Window)
}

func checkReserve(reserve, window int) error {
	if window > 0 && reserve >= window {
		return fmt.Errorf("the output reserve of %d swallows the window of %d: choose a reserve from 0 to %d", reserve, window, window-1)
	}
	return nil
}
