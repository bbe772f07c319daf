package catalog

import "sync"

// Date is the day on which the catalog's facts were last checked.
const Date = "2027-01-04"

const mebi = 1 << 20

// The long-context tiers that several models share.
var (
	over200k = Tier{Above: 200_000, Input: 2, Output: 1.5}
	over272k = Tier{Above: 272_000, Input: 2, Output: 1.5}
)

// additions are the models that the generated table lacks or has wrong. They come before its rows.
// A retired model keeps its last price, since logs outlive models.
//
// The figures are from models.dev (anomalyco/models.dev), pi-ai 0.74.2, genai-prices 0.1.13 (pydantic)
// and catwalk 0.52.86 (charmbracelet), all under the MIT licence.
func additions() []listing {
	// The prices are input, output and cache read. A read price of 0 means no cache.
	row := func(provider, id string, window, maxOutput int, input, output, read float64) listing {
		return listing{provider: provider, id: id, window: window, maxOutput: maxOutput, input: input, output: output, read: read}
	}
	return []listing{
		row("anthropic", "claude-mythos-5-2", 1_000_000, 128_000, 8, 40, 0.20).assume(), // as claude-fable-5-2
		row("anthropic", "claude-mythos-5-1", 1_000_000, 128_000, 10, 50, 0.25),
		row("anthropic", "claude-mythos-5", 1_000_000, 128_000, 10, 50, 1),
		row("anthropic", "claude-mythos-preview", 1_000_000, 128_000, 25, 125, 2.50).assume(), // as announced; no table lists it
		row("anthropic", "claude-opus-4-1", 200_000, 32_000, 15, 75, 1.50),
		row("anthropic", "claude-opus-4", 200_000, 32_000, 15, 75, 1.50),
		row("anthropic", "claude-3-opus", 200_000, 4096, 15, 75, 1.50),
		row("anthropic", "claude-sonnet-4-5", 200_000, 64_000, 3, 15, 0.30),
		row("anthropic", "claude-sonnet-4", 200_000, 64_000, 3, 15, 0.30),
		row("anthropic", "claude-3-7-sonnet", 200_000, 64_000, 3, 15, 0.30),
		row("anthropic", "claude-3-5-sonnet", 200_000, 8192, 3, 15, 0.30),
		row("anthropic", "claude-3-5-haiku", 200_000, 8192, 0.80, 4, 0.08),

		row("openai", "gpt-5.3-codex-spark", 128_000, 32_000, 1.75, 14, 0.175).withInputCap(100_000),
		row("openai", "gpt-5.2-codex", 400_000, 128_000, 1.75, 14, 0.175),
		row("openai", "gpt-5.1-codex", 400_000, 128_000, 1.25, 10, 0.125),
		row("openai", "gpt-5.1-codex-max", 400_000, 128_000, 1.25, 10, 0.125),
		row("openai", "gpt-5.1-codex-mini", 400_000, 128_000, 0.25, 2, 0.025),
		row("openai", "gpt-5", 400_000, 128_000, 1.25, 10, 0.125),
		row("openai", "gpt-5-codex", 400_000, 128_000, 1.25, 10, 0.125),
		row("openai", "gpt-5-codex-mini", 400_000, 128_000, 0.25, 2, 0.025).assume(), // as gpt-5.1-codex-mini
		row("openai", "gpt-5-mini", 400_000, 128_000, 0.25, 2, 0.025),
		row("openai", "gpt-5-nano", 400_000, 128_000, 0.05, 0.40, 0.005),
		row("openai", "o4-mini", 200_000, 100_000, 1.10, 4.40, 0.275),
		row("openai", "o3", 200_000, 100_000, 2, 8, 0.50),
		row("openai", "o3-mini", 200_000, 100_000, 1.10, 4.40, 0.55),
		row("openai", "o1", 200_000, 100_000, 15, 60, 7.50),
		row("openai", "gpt-4.1-nano", 1_047_576, 32_768, 0.10, 0.40, 0.025),
		row("openai", "gpt-4o-2024-05-13", 128_000, 4096, 5, 15, 0),
		row("openai", "gpt-4-turbo", 128_000, 4096, 10, 30, 0),
		row("openai", "gpt-4", 8192, 8192, 30, 60, 0),

		row("google", "gemini-3-pro-preview", mebi, 65_536, 2, 12, 0.20).withTier(over200k),
		row("google", "gemini-2.5-pro", mebi, 65_536, 1.25, 10, 0.125).withTier(over200k), // the table has a Flash model's prices

		row("deepseek", "deepseek-v4-flash", mebi, 384_000, 0.30, 1.20, 0.006), // now served by deepseek-flash
		// These two names have stood for several models. They are taken as the last: deepseek-v4-flash at its first price.
		row("deepseek", "deepseek-chat", mebi, 384_000, 0.14, 0.28, 0.0028).assume(),
		row("deepseek", "deepseek-reasoner", mebi, 384_000, 0.14, 0.28, 0.0028).assume(),

		row("mistral", "mistral-medium-3-5", 262_144, 262_144, 1.50, 7.50, 0.15),
		row("moonshotai", "kimi-k2.5", 262_144, 262_144, 0.60, 3, 0.10),
		// Open weights have no one price or window. These are OpenRouter's.
		row(openRouter, "llama-4-maverick", 524_288, 32_768, 0.35, 1, 0.17).assume(),

		// A local server's window is a setting. This is Ollama's default with 24 to 48 GiB of VRAM.
		row(local, "llama.cpp", 32_768, 32_768, 0, 0, 0),
		row(local, "vllm", 32_768, 32_768, 0, 0, 0),
		row(local, "ollama", 32_768, 32_768, 0, 0, 0),
	}
}

// aliases pairs other names with the model that they stand for.
var aliases = [][2]string{
	{"claude-opus-4-0", "claude-opus-4"},
	{"claude-sonnet-4-0", "claude-sonnet-4"},
	{"gpt-5.6", "gpt-5.6-sol"},
	{"gpt-4-0613", "gpt-4"},
	{"gpt-4-0314", "gpt-4"},
	{"gpt-4-1106-preview", "gpt-4-turbo"},
	{"gpt-4-0125-preview", "gpt-4-turbo"},
	{"gpt-4-turbo-preview", "gpt-4-turbo"},
	{"llama-4-maverick-17b-128e-instruct", "llama-4-maverick"},
	{"llamacpp", "llama.cpp"},
	{"llama-server", "llama.cpp"},
}

// correct mends the limits that the generated table states in a way of its own.
func (l listing) correct() listing {
	switch {
	case l.window == over272k.Above && l.tier.Above == over272k.Above:
		l.window = 1_050_000 // the table gives the size at which OpenAI's price rises
	case l.provider == "deepseek" && l.window == 1_000_000:
		l.window = mebi // as its errors state
	case l.provider == "xai" && l.tier.Above > 0:
		l.tier.Above-- // the tier starts at that size, not above it
	}
	l.maxOutput = min(l.maxOutput, l.window)
	return l
}

// fastFactors holds the models whose fast or priority service does not cost usualFast times the standard one.
var fastFactors = map[string]float64{
	"claude-opus-4-6": 6,
	"claude-opus-4-7": 6,
	"gpt-5-5":         2.5,
	"gpt-5-mini":      1.8,
	"gpt-4-1":         1.75,
	"gpt-4-1-mini":    1.75,
	"gpt-4o":          1.7,
	"gpt-4o-mini":     0.25 / 0.15,
}

// surchargesOf gives what a maker publishes for one of its models.
func surchargesOf(maker, key string, f family) Surcharges {
	fast, ok := fastFactors[key]
	if !ok {
		fast = usualFast
	}
	switch maker {
	case "anthropic":
		// Its priority tier is a commitment, at standard prices. The regional surcharge came with the 4.5 models.
		s := Surcharges{Fast: fast, Priority: 1, Regional: usualRegional}
		if f.limit == claude3.limit {
			s.Regional = 1
		}
		return s
	case "openai": // fast is its newer name for priority
		s := Surcharges{Fast: fast, Priority: fast, Regional: 1}
		if version, _ := versionIn(key, "gpt"); version >= 5.4 && f.limit == LimitInputCap {
			s.Regional = usualRegional
		}
		return s
	case "google":
		return Surcharges{Priority: 1.8}
	default:
		return Surcharges{}
	}
}

// histories holds the makers' changes of price, by model, from genai-prices 0.1.13.
var histories = sync.OnceValue(func() map[string]history {
	until := func(day string, input, output, read float64, tier Tier) history {
		return history{earlier: []earlierPrices{{day, input, output, read, tier}}}
	}
	geminiFlash := until("2027-01-01", 0.75, 3.75, 0.075, Tier{})
	const offPeak = "2026-08-17"
	return map[string]history{
		"claude-opus-4-6":   until("2026-03-13", 5, 25, 0.50, over200k),
		"claude-sonnet-4-6": until("2026-03-13", 3, 15, 0.30, over200k),
		"gpt-5.6-sol":       until("2026-08-21", 5, 30, 0.50, over272k),
		"gpt-5.6-terra":     until("2026-07-30", 2.50, 15, 0.25, over272k),
		"gpt-5.6-luna":      until("2026-07-30", 1, 6, 0.10, over272k),
		"gemini-4-argon":    until("2026-12-01", 2, 10, 0.10, Tier{}),
		"gemini-3.8-flash":  geminiFlash,
		"gemini-3.7-flash":  geminiFlash,
		"gemini-3.6-flash":  geminiFlash,
		"gemini-3.5-flash":  until("2026-12-25", 1.50, 9, 0.15, Tier{}), // the day of the first table of pi-ai with the new price
		"deepseek-flash":    {offPeakSince: offPeak},
		"deepseek-v4-pro": {offPeakSince: offPeak, earlier: []earlierPrices{
			{offPeak, 0.435, 0.87, 0.003625, Tier{}},
		}},
		"deepseek-v4-flash": {offPeakSince: offPeak, earlier: []earlierPrices{
			{offPeak, 0.14, 0.28, 0.0028, Tier{}},
			{"2026-09-10", 0.44, 1.32, 0.014, Tier{}},
		}},
	}
})
