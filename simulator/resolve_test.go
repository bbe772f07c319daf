package simulator_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/simulator"
)

func TestResolveSettlesTheWindowAndItsDefaults(t *testing.T) {
	type (
		spec      = simulator.Spec
		recording = simulator.Recording
	)
	const sonnet = "claude-sonnet-4-5"
	for name, c := range map[string]struct {
		spec      spec
		recording recording
		// capacity, configured window, reserve, summary, and whether there is a warning
		want string
	}{
		"the catalog's":          {spec{}, recording{Model: sonnet}, "200000 200000 8192 3550 false"},
		"the log's":              {spec{}, recording{Model: sonnet, Window: 40_000}, "40000 40000 5000 2500 false"},
		"the route's":            {spec{Window: 8192}, recording{Model: sonnet, Window: 40_000, Peak: 30_000}, "8192 8192 1024 512 false"},
		"a named model's":        {spec{Model: sonnet}, recording{Model: "gpt-5", Window: 40_000}, "200000 200000 8192 3550 false"},
		"none known":             {spec{}, recording{Model: "unheard-of"}, "128000 128000 8192 3550 true"},
		"the log's, disproved":   {spec{}, recording{Model: sonnet, Window: 40_000, Peak: 50_000}, "200000 200000 8192 3550 false"},
		"every one disproved":    {spec{}, recording{Model: sonnet, Peak: 500_000}, "1000000 1000000 8192 3550 true"},
		"an input cap":           {spec{Model: "gpt-5"}, recording{}, "272000 272000 8192 3550 false"},
		"a window sets that cap": {spec{Model: "gpt-5", Window: 64_000}, recording{}, "64000 64000 8000 3550 false"},
		"told too much": {spec{Model: sonnet, Window: 16_000, ConfiguredWindow: 64_000}, recording{},
			"16000 64000 8000 1000 false"},
		"no reserve": {spec{Model: sonnet, OutputReserve: new(0), SummaryTokens: 99}, recording{}, "200000 200000 0 99 false"},
	} {
		r, err := c.spec.Resolve(c.recording)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		equal(t, name, fmt.Sprint(r.Capacity(), r.ConfiguredWindow, r.Reserve, r.SummaryTokens, r.WindowBasis != simulator.WindowKnown || r.Warning != ""), c.want)
	}
}

func TestCachePricesFollowAStatedInputPrice(t *testing.T) {
	p := resolved(t, simulator.Spec{Model: "claude-sonnet-4-5", Prices: simulator.PriceSpec{Input: new(6.0)}}).Prices
	equal(t, "prices", fmt.Sprintf("%.2f %.2f %.2f %.2f", p.Read, p.Write, p.WriteLong, p.Output), "0.60 7.50 12.00 15.00")
	equal(t, "of an unlisted model, basis", resolved(t, simulator.Spec{Model: "unheard-of", Window: 8192}).Prices.Basis, "unknown")
}

func TestAStatedLongLifetimeIsBilledAtItsOwnPrice(t *testing.T) {
	for want, prices := range map[float64]simulator.PriceSpec{
		6:  {},
		12: {Input: new(6.0)},
		7:  {CacheWrite: new(4.0), CacheWriteLong: new(7.0)},
		8:  {CacheWriteLong: new(8.0)},
		5:  {CacheWrite: new(5.0)},
	} {
		spec := simulator.Spec{Model: "claude-sonnet-4-5", Cache: simulator.CacheSpec{Lifetime: new(time.Hour)}, Prices: prices}
		equal(t, "write price", resolved(t, spec).Prices.Write, want)
	}
}

func TestAnotherKindOfCacheDoesNotInheritTheInterval(t *testing.T) {
	for kind, want := range map[string]int{"": 128, "intervals": 128, "prefix": 0, "checkpoints": 0} {
		spec := simulator.Spec{Model: "gpt-5", Cache: simulator.CacheSpec{Kind: kind}}
		equal(t, "interval of "+kind, resolved(t, spec).Cache.Interval, want)
	}
}

func TestResolveNamesWhatIsWrong(t *testing.T) {
	for want, spoil := range map[string]func(s *simulator.Spec){
		"state its window": func(s *simulator.Spec) { s.Window = 0 },
		"reserve of 100000 swallows the window of 100000": func(s *simulator.Spec) { s.OutputReserve = new(100_000) },
		"reserve of 9000 swallows the window of 8000": func(s *simulator.Spec) {
			s.OutputReserve, s.ConfiguredWindow = new(9000), 8000
		},
		"a size is negative":             func(s *simulator.Spec) { s.PrefixTokens = new(-1) },
		"outside (0, 1]":                 func(s *simulator.Spec) { s.CompactRatio = 80 },
		"over the window":                func(s *simulator.Spec) { s.InputCap = 100_001 },
		`"both": choose from ["input"`:   func(s *simulator.Spec) { s.Limit = "both" },
		"unknown cache kind":             func(s *simulator.Spec) { s.Cache.Kind = "lru" },
		"cache: a value is negative":     func(s *simulator.Spec) { s.Cache.Interval = new(-1) },
		"state both input and output":    func(s *simulator.Spec) { s.Prices.Output = nil },
		"prices: one is negative":        func(s *simulator.Spec) { s.Prices.CacheRead = new(-1.0) },
		"state tier_above with":          func(s *simulator.Spec) { s.Prices.TierInput = new(2.0) },
		"with tier_input or tier_output": func(s *simulator.Spec) { s.Prices.TierAbove = new(50_000) },
		"needs an interval": func(s *simulator.Spec) {
			s.Model, s.Cache = "llama.cpp", simulator.CacheSpec{Kind: "intervals"}
		},
		"summary of 100000 tokens":   func(s *simulator.Spec) { s.SummaryTokens = 100_000 },
		"add up to 1 or less":        func(s *simulator.Spec) { s.Summarizer.Fail, s.Summarizer.Empty = 0.6, 0.6 },
		`summarizer: model "nobody"`: func(s *simulator.Spec) { s.Summarizer.Model = "nobody" },
	} {
		spec := plain()
		spec.Name = spec.Model
		spoil(&spec)
		_, err := spec.Resolve(simulator.Recording{})
		if text := fmt.Sprint(err); !strings.HasPrefix(text, "route test-model: ") || !strings.Contains(text, want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
