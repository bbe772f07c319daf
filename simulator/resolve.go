package simulator

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
)

// Recording is what a log says of the model that it ran on.
type Recording struct {
	Model string
	// Window is the one that the log states, and Peak the largest prompt that was accepted.
	Window, Peak int
	// CompactedAt is the largest prompt that the agent then compacted of its own accord, or 0.
	CompactedAt int
	// TruncatedAt is the smallest prompt that the provider truncated in silence, or 0.
	TruncatedAt int
	// Service is the class of service that was billed, such as "priority". It holds on that model alone.
	Service string
	// Prices replace the catalog's, by a model's name in lower case. They hold for a route's own model and summarizer too.
	Prices map[string]PriceSpec
	// Logged is the prices that the log's own costs imply, or nil. They hold on that model at that host alone.
	Logged *catalog.Prices
}

// defaultReserve is the output that agents commonly ask for.
const defaultReserve = 8192

// Resolve settles every fact of the route. But for its Prices, the recording matters only if the spec names no model.
func (s *Spec) Resolve(recording Recording) (*Route, error) {
	r, err := s.resolve(recording)
	if err != nil {
		return nil, fmt.Errorf("route %s: %w", s.Title(), err)
	}
	return r, nil
}

func (s *Spec) resolve(recording Recording) (*Route, error) {
	model, listed := catalog.Lookup(recording.Model)
	if s.Model != "" {
		recorded := model
		model, listed = catalog.Lookup(s.Model)
		if model.Name != recorded.Name {
			recording.Service = ""
		}
		if model != recorded {
			recording.Logged = nil
		}
		recording = Recording{Model: s.Model, Service: recording.Service, Prices: recording.Prices, Logged: recording.Logged}
	}
	model.Prices = model.Prices.Dated(recording.Service)
	if err := overridePrices(recording.Prices[strings.ToLower(model.Name)], &model.Prices); err != nil {
		return nil, err
	}
	model.Prices = valueOr(recording.Logged, model.Prices.For(recording.Service))
	if recording.TruncatedAt > 0 {
		model.Limit = catalog.LimitTruncate
	}
	r := &Route{Model: model, CompactRatio: s.CompactRatio, Faults: s.Summarizer.Faults, Rules: catalog.RulesOf(recording.Model)}
	r.Rules.Alternating = s.Alternating
	if s.Model != "" && !listed {
		if s.Window == 0 && s.InputCap == 0 {
			return nil, fmt.Errorf("model %q is not in the catalog: state its window, or choose one from `ctxbench list routes`", s.Model)
		}
		r.Warning = fmt.Sprintf("model %q is not in the catalog: the rules that its route does not state are assumed", s.Model)
	}
	err := cmp.Or(
		s.check(),
		s.override(&r.Model),
		s.Recall.resolve(&r.Recall),
		s.Rereads.resolve(&r.Rereads),
		s.Latency.resolve(&r.Latency, model.Tokenizer),
	)
	if err != nil {
		return nil, err
	}
	s.size(r, recording)
	switch window := min(r.Capacity(), r.ConfiguredWindow); {
	case r.Reserve >= window && (s.OutputReserve != nil || r.MaxPrompt(r.Reserve) <= 0):
		return nil, fmt.Errorf("the output reserve of %d swallows the window of %d: choose a reserve from 0 to %d",
			r.Reserve, window, window-1)
	case s.SummaryTokens >= window:
		return nil, fmt.Errorf("a summary of %d tokens cannot fit the window of %d: lower summary_tokens", s.SummaryTokens, window)
	}
	if summarizer := s.Summarizer; summarizer.Model != "" || summarizer.Window > 0 {
		other := Spec{Model: summarizer.Model, Window: summarizer.Window, Latency: s.Latency}
		if summarizer.Model == "" {
			other = *s
			other.Window, other.InputCap, other.ConfiguredWindow = summarizer.Window, 0, 0
			other.OutputReserve, other.SummaryTokens, other.Summarizer = nil, 0, SummarizerSpec{}
		}
		if r.Summarizer, err = other.resolve(recording); err != nil {
			return nil, fmt.Errorf("summarizer: %w", err)
		}
	}
	return r, nil
}

func (s *Spec) check() error {
	f := s.Summarizer.Faults
	switch {
	case min(s.Window, s.InputCap, s.ConfiguredWindow, s.MaxOutput, s.SummaryTokens, s.MaxToolResult, s.Summarizer.Window,
		valueOr(s.OutputReserve, 0), valueOr(s.PrefixTokens, 0)) < 0:
		return errors.New("a size is negative")
	case min(valueOr(s.Cache.Minimum, 0), valueOr(s.Cache.Interval, 0), valueOr(s.Cache.Lookback, 0)) < 0,
		valueOr(s.Cache.Lifetime, 0) < 0:
		return errors.New("cache: a value is negative")
	case !(s.CompactRatio >= 0 && s.CompactRatio <= 1):
		return fmt.Errorf("compact_ratio %g is outside (0, 1]", s.CompactRatio)
	case s.Window > 0 && s.InputCap > s.Window:
		return fmt.Errorf("input_cap %d is over the window of %d", s.InputCap, s.Window)
	case min(f.Fail, f.Empty, f.Oversize, f.Growth) < 0 || f.Fail+f.Empty+f.Oversize > 1+1e-9:
		return errors.New("the summarizer's fail, empty and oversize are shares of its requests, and must add up to 1 or less")
	}
	return nil
}

// usualWindows are those that agents and providers commonly have, from the least.
var usualWindows = []int{128_000, 200_000, 400_000, 1_000_000}

// window is the one to replay a recording in, on a model whose catalog entry has the given one.
// A window that the recording itself disproves is not used.
func (r *Recording) window(listed int) (int, WindowBasis) {
	if r.TruncatedAt > 1 { // local servers, which do this, are set to a power of two
		return max(r.Peak, 1<<(bits.Len(uint(r.TruncatedAt-1))-1)), WindowFromTruncation
	}
	if r.Window > 0 && r.Window >= r.Peak {
		return r.Window, WindowKnown
	}
	usual := r.Peak
	if i, _ := slices.BinarySearch(usualWindows, r.Peak); i < len(usualWindows) {
		usual = usualWindows[i]
	}
	// Agents compact at three quarters of their window or later, so a compaction under 70% of one says nothing for it.
	// Nor does one in a catalog window that is up to twice as large, as some agents compact at half.
	compactedInUsual := r.CompactedAt*10 >= usual*7
	switch {
	case compactedInUsual && listed > 2*usual:
		return usual, WindowFromCompactions
	case listed > 0 && listed >= r.Peak:
		return listed, WindowKnown
	case max(listed, r.Window) > 0:
		return usual, WindowExceeded
	default:
		return usual, WindowGuessed
	}
}

// size settles the window, and what follows from it.
func (s *Spec) size(r *Route, recording Recording) {
	capacity := cmp.Or(s.InputCap, s.Window)
	if capacity == 0 {
		capacity, r.WindowBasis = recording.window(r.Capacity())
	}
	r.Window, r.MaxOutput = capacity, cmp.Or(s.MaxOutput, r.MaxOutput)
	r.ConfiguredWindow = cmp.Or(s.ConfiguredWindow, capacity)
	// An agent chooses its reserve by the window that it believes in.
	r.Reserve = valueOr(s.OutputReserve, min(defaultReserve, r.ConfiguredWindow/8))
	r.SummaryTokens = cmp.Or(s.SummaryTokens, estimator.DefaultSummaryTokens(min(capacity, r.ConfiguredWindow)))
	r.StatesSummary = s.SummaryTokens > 0
	if r.Limit == catalog.LimitInputCap {
		r.InputCap, r.Window = capacity, capacity+max(r.MaxOutput, r.Reserve)
		if s.InputCap > 0 && s.Window > 0 {
			r.Window = s.Window
		}
	}
}

// override replaces the catalog's facts with those that the spec states.
func (s *Spec) override(m *catalog.Model) error {
	if s.InputCap > 0 {
		m.Limit = catalog.LimitInputCap
	}
	long := m.Cache.LongLifetime > 0 && valueOr(s.Cache.Lifetime, 0) >= m.Cache.LongLifetime
	err := cmp.Or(
		choose(&m.Limit, "limit", s.Limit,
			catalog.LimitInput, catalog.LimitInputOutput, catalog.LimitInputCap, catalog.LimitTruncate),
		choose(&m.Errors, "errors", s.Errors, catalog.ErrorsAnthropic, catalog.ErrorsOpenAI, catalog.ErrorsResponses,
			catalog.ErrorsGemini, catalog.ErrorsVLLM, catalog.ErrorsLlamaCpp, catalog.ErrorsOllama),
		choose(&m.Tokenizer, "tokenizer", s.Tokenizer, catalog.O200k, catalog.ClaudeOld, catalog.ClaudeNew,
			catalog.Gemini, catalog.DeepSeek, catalog.Other),
		choose(&m.Reasoning, "reasoning", s.Reasoning, catalog.ReasoningKept, catalog.ReasoningTurn, catalog.ReasoningBound,
			catalog.ReasoningBoundDropped),
		s.Cache.override(&m.Cache),
		overridePrices(s.Prices, &m.Prices),
	)
	// The long lifetime has its own price, unless the route states just one for writes.
	if long && (s.Prices.CacheWriteLong != nil || s.Prices.CacheWrite == nil) {
		m.Prices.Write = m.Prices.WriteLong
	}
	return err
}

func (s CacheSpec) override(c *catalog.Cache) error {
	own := c.Kind
	err := choose(&c.Kind, "cache kind", s.Kind, catalog.CacheNone, catalog.CacheCheckpoints, catalog.CacheIntervals, catalog.CachePrefix)
	if c.Kind != own && c.Kind != catalog.CacheIntervals { // the model's interval belongs to its own mechanism
		c.Interval = 0
	}
	c.Minimum, c.Interval = valueOr(s.Minimum, c.Minimum), valueOr(s.Interval, c.Interval)
	c.Lookback, c.Output = valueOr(s.Lookback, c.Lookback), valueOr(s.Output, c.Output)
	if s.Lifetime != nil {
		c.Lifetime, c.LongLifetime = *s.Lifetime, 0
		c.Evictions.IdleAfter = 0
	}
	if s.Kind != "" || s.StatesEvictions() {
		otherwise := valueOr(s.Evicted, 0)
		c.Evictions = catalog.Evictions{AtUserTurn: valueOr(s.EvictedAtUserTurn, otherwise), Otherwise: otherwise}
	}
	if e := &c.Evictions; !(min(e.AtUserTurn, e.Otherwise) >= 0 && max(e.AtUserTurn, e.Otherwise) <= 1) {
		return errors.New("cache: evicted and evicted_at_user_turn are shares, from 0 to 1")
	}
	if c.Kind == catalog.CacheIntervals && c.Interval == 0 && s.Interval == nil {
		return errors.New("cache: kind intervals needs an interval, such as 128")
	}
	return err
}

func overridePrices(s PriceSpec, p *catalog.Prices) error {
	if s == (PriceSpec{}) {
		return nil
	}
	if s.Input != nil && s.Output != nil {
		p.Basis = catalog.PriceListed
	}
	if p.Basis == catalog.PriceUnknown {
		return errors.New("prices: the catalog has none for this model, so state both input and output")
	}
	input := valueOr(s.Input, p.Input)
	follow := func(price float64) float64 {
		if p.Input == 0 {
			return input
		}
		return price * input / p.Input
	}
	p.Read, p.Write = valueOr(s.CacheRead, follow(p.Read)), valueOr(s.CacheWrite, follow(p.Write))
	p.WriteLong = valueOr(s.CacheWriteLong, follow(p.WriteLong))
	p.Input, p.Output = input, valueOr(s.Output, p.Output)
	tiered := p.Tier.Above > 0
	p.Tier = catalog.Tier{
		Above: valueOr(s.TierAbove, p.Tier.Above),
		Input: valueOr(s.TierInput, cmp.Or(p.Tier.Input, 1)), Output: valueOr(s.TierOutput, cmp.Or(p.Tier.Output, 1)),
	}
	switch factors := s.TierInput != nil || s.TierOutput != nil; {
	case min(p.Input, p.Output, p.Read, p.Write, p.WriteLong, p.Tier.Input, p.Tier.Output) < 0:
		return errors.New("prices: one is negative")
	case !tiered && factors && s.TierAbove == nil, !tiered && !factors && p.Tier.Above > 0:
		return errors.New("prices: the model has no tier, so state tier_above with tier_input or tier_output")
	}
	return nil
}

// choose sets a fact to the value that text names, unless text is empty.
func choose[T ~string](fact *T, key, text string, values ...T) error {
	if text == "" {
		return nil
	}
	value := T(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if !slices.Contains(values, value) {
		return fmt.Errorf("unknown %s %q: choose from %q", key, text, values)
	}
	*fact = value
	return nil
}

func valueOr[T any](stated *T, otherwise T) T {
	if stated == nil {
		return otherwise
	}
	return *stated
}
