package catalog

import "time"

// CacheKind is the mechanism of a prefix cache.
type CacheKind string

// The mechanisms.
const (
	CacheNone        CacheKind = "none"
	CacheCheckpoints CacheKind = "checkpoints" // only a prefix that an earlier request ended with can hit
	CacheIntervals   CacheKind = "intervals"   // the common prefix, rounded down to an interval
	CachePrefix      CacheKind = "prefix"      // the longest common prefix
)

// Cache describes a prefix cache.
type Cache struct {
	Kind CacheKind
	// Minimum is the shortest prefix that is cached, in tokens.
	Minimum int
	// Interval is the step to which a hit is rounded down, in tokens; 0 is exact.
	Interval int
	// Lookback is how many positions from its end a request searches for a checkpoint.
	Lookback int
	// Lifetime is how long an unused entry lives; 0 is for ever. A hit renews it.
	Lifetime time.Duration
	// LongLifetime can be had instead, at Prices.WriteLong.
	LongLifetime time.Duration
	// Output is set when the reply is cached along with the prompt.
	Output    bool
	Evictions Evictions
}

// Evictions are the shares of a live cache's reads that are lost for no visible reason, on average.
type Evictions struct {
	// AtUserTurn is the share on a call that answers a user's message, and Otherwise that on any other.
	AtUserTurn, Otherwise float64
	// WhenIdle is the share once the cache has been unused for IdleAfter, if that is set.
	WhenIdle  float64
	IdleAfter time.Duration
}

// Evictions were fitted on half of the repositories of the public traces: TestEvictionRates in package replay repeats that.
var (
	claudeEvictions = Evictions{AtUserTurn: 0.036, Otherwise: 0.0026}
	// OpenAI's entries fade: about half of the calls after 10 to 60 idle minutes still hit, of 40 recorded.
	gptEvictions   = Evictions{AtUserTurn: 0.069, Otherwise: 0.010, WhenIdle: 0.5, IdleAfter: 10 * time.Minute}
	gpt56Evictions = Evictions{AtUserTurn: gptEvictions.AtUserTurn, Otherwise: gptEvictions.Otherwise}
	// Only one repository has Gemini, so this one is fitted on that.
	geminiEvictions = Evictions{AtUserTurn: 0.078, Otherwise: 0.078}
)

// Each family's cache is defined here and nowhere else.
var (
	// Minimum differs by model, and is a column of the table.
	claudeCache = Cache{Kind: CacheCheckpoints, Lookback: 20, Lifetime: 5 * time.Minute, LongLifetime: time.Hour, Evictions: claudeEvictions}

	gpt4oCache = Cache{Kind: CacheIntervals, Minimum: 1024, Interval: 128, Lifetime: 10 * time.Minute, Evictions: gptEvictions}

	// These three follow recordings where those differ from OpenAI's guide: in the intervals of GPT-5.5 and 5.6,
	// and in the lifetime up to GPT-5.5, by the end of which every recorded entry was gone.
	gpt5Cache  = Cache{Kind: CacheIntervals, Minimum: 1024, Interval: 128, Lifetime: time.Hour, Output: true, Evictions: gptEvictions}
	gpt55Cache = Cache{Kind: CacheIntervals, Minimum: 1024, Interval: 512, Lifetime: time.Hour, Evictions: gptEvictions}
	gpt56Cache = Cache{
		Kind: CacheCheckpoints, Minimum: 1024, Interval: 1024, Lifetime: 30 * time.Minute, LongLifetime: 12 * time.Hour,
		Evictions: gpt56Evictions,
	}

	// Google publishes neither a step nor a lifetime; 5 minutes is OpenRouter's account, and the step is Gemini 3.1 Pro's as recorded.
	gemini2Cache = Cache{Kind: CachePrefix, Minimum: 2048, Lifetime: 5 * time.Minute, Evictions: geminiEvictions}
	gemini3Cache = Cache{Kind: CachePrefix, Minimum: 4096, Interval: 7700, Lifetime: 5 * time.Minute, Evictions: geminiEvictions}

	// DeepSeek says "hours to days", and publishes no look-back.
	deepSeekCache = Cache{Kind: CacheCheckpoints, Minimum: 64, Interval: 64, Lookback: 20, Lifetime: 6 * time.Hour, Output: true}

	// The other hosts cache on a best effort and publish no rules, so these are assumed.
	hostedCache = Cache{Kind: CachePrefix, Minimum: 64, Interval: 64, Lifetime: 5 * time.Minute}

	vLLMCache     = Cache{Kind: CachePrefix, Minimum: 16, Interval: 16, Output: true}
	llamaCppCache = Cache{Kind: CachePrefix, Output: true} // Ollama is built on it

	noCache = Cache{Kind: CacheNone}
)
