package catalog

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// family is the rules that a generation of models shares.
type family struct {
	limit     Limit
	errors    Errors
	tokenizer Tokenizer
	images    Images
	reasoning Reasoning
	cache     Cache
	premium   premium
}

// premium is the price of a cache write over the input price, for the short and the long lifetime.
type premium struct{ short, long float64 }

var (
	noPremium     = premium{1, 1}
	claudePremium = premium{1.25, 2}
	gptPremium    = premium{1.25, 2.5}
)

// A family is named for the first model that had its rules.
var (
	claude3  = family{LimitInputOutput, ErrorsAnthropic, ClaudeOld, ImagesClaude, ReasoningTurn, claudeCache, claudePremium}
	sonnet45 = family{LimitInput, ErrorsAnthropic, ClaudeOld, ImagesClaude, ReasoningTurn, claudeCache, claudePremium}
	opus45   = family{LimitInput, ErrorsAnthropic, ClaudeOld, ImagesClaude, ReasoningKept, claudeCache, claudePremium}
	opus47   = family{LimitInput, ErrorsAnthropic, ClaudeNew, ImagesClaudeLarge, ReasoningKept, claudeCache, claudePremium}
	fable51  = family{LimitInput, ErrorsAnthropic, ClaudeNew, ImagesClaudeLarge, ReasoningBound, claudeCache, claudePremium}

	// Agents reach GPT-5 and later through the Responses API, so its errors are the default.
	gpt4  = family{LimitInputOutput, ErrorsOpenAI, Other, ImagesTiles, ReasoningTurn, noCache, noPremium}
	gpt4o = family{LimitInputOutput, ErrorsOpenAI, O200k, ImagesTiles, ReasoningTurn, gpt4oCache, noPremium}
	gpt5  = family{LimitInputCap, ErrorsResponses, O200k, ImagesTilesGPT5, ReasoningTurn, gpt5Cache, noPremium}
	gpt52 = family{LimitInputCap, ErrorsResponses, O200k, ImagesPatches, ReasoningTurn, gpt5Cache, noPremium}
	gpt55 = family{LimitInputCap, ErrorsResponses, O200k, ImagesPatchesLarge, ReasoningTurn, gpt55Cache, noPremium}
	gpt56 = family{LimitInputCap, ErrorsResponses, O200k, ImagesPatchesWhole, ReasoningKept, gpt56Cache, gptPremium}
	gpt62 = family{LimitInputCap, ErrorsResponses, O200k, ImagesPatchesWhole, ReasoningBoundDropped, gpt56Cache, gptPremium}

	gemini2 = family{LimitInput, ErrorsGemini, Gemini, ImagesFlat, ReasoningKept, gemini2Cache, noPremium}
	gemini3 = family{LimitInput, ErrorsGemini, Gemini, ImagesFlat, ReasoningKept, gemini3Cache, noPremium}

	deepSeek = family{LimitInputOutput, ErrorsOpenAI, DeepSeek, ImagesFlat, ReasoningKept, deepSeekCache, noPremium}
	// hosted is any other API of OpenAI's shape, and routed one that also counts the requested output.
	hosted = family{LimitInput, ErrorsOpenAI, Other, ImagesFlat, ReasoningKept, hostedCache, noPremium}
	routed = family{LimitInputOutput, ErrorsOpenAI, Other, ImagesFlat, ReasoningKept, hostedCache, noPremium}

	vLLM     = family{LimitInputOutput, ErrorsVLLM, Other, ImagesFlat, ReasoningKept, vLLMCache, noPremium}
	llamaCpp = family{LimitInput, ErrorsLlamaCpp, Other, ImagesFlat, ReasoningKept, llamaCppCache, noPremium}
	ollama   = family{LimitTruncate, ErrorsOllama, Other, ImagesFlat, ReasoningKept, llamaCppCache, noPremium}
)

// minimum is the family with another shortest cached prefix.
func (f family) minimum(tokens int) family {
	f.cache.Minimum = tokens
	return f
}

// uncached is the family without its cache.
func (f family) uncached() family {
	f.cache, f.premium = noCache, noPremium
	return f
}

// rules is a model of the family, with no size or price.
func (f family) rules(name string) Model {
	return Model{
		Name: name, Limit: f.limit, Errors: f.errors, Tokenizer: f.tokenizer, Images: f.images,
		Reasoning: f.reasoning, Cache: f.cache, Prices: Prices{Basis: PriceUnknown},
	}
}

// generation gives a family's rules to the models of a line, from one version on.
type generation struct {
	line   string // how their keys begin
	since  float64
	family family
}

// generations holds the lines whose rules are published, each newest first. The first match counts,
// so a model that the table gains has the rules of the newest one before it.
var generations = sync.OnceValue(func() []generation {
	return []generation{
		{"claude-fable", 5.1, fable51.minimum(512)},
		{"claude-fable", 0, opus47.minimum(512)},
		{"claude-mythos-preview", 0, opus47.minimum(2048)},
		{"claude-mythos", 5.1, fable51.minimum(512)},
		{"claude-mythos", 0, opus47.minimum(512)},

		{"claude-opus", 5.5, fable51.minimum(512)},
		{"claude-opus", 5, opus47.minimum(512)},
		{"claude-opus", 4.8, opus47.minimum(1024)},
		{"claude-opus", 4.7, opus47.minimum(2048)},
		{"claude-opus", 4.5, opus45.minimum(4096)},
		{"claude-opus", 0, claude3.minimum(1024)},

		{"claude-sonnet", 5.5, fable51.minimum(512)},
		{"claude-sonnet", 5, opus47.minimum(1024)},
		{"claude-sonnet", 4.6, opus45.minimum(1024)},
		{"claude-sonnet", 4.5, sonnet45.minimum(1024)},
		{"claude-sonnet", 0, claude3.minimum(1024)},

		{"claude-haiku", 5.5, fable51.minimum(512)},
		{"claude-haiku", 4.5, sonnet45.minimum(4096)},
		{"claude-haiku", 0, claude3.minimum(2048)},

		{"chat-latest", 0, gpt55},
		{"gpt-chat", 0, gpt55},
		{"gpt-daybreak", 0, gpt56},
		{"gpt-audio", 0, gpt4o},
		{"gpt-4o", 0, gpt4o},
		{"gpt", 6.2, gpt62},
		{"gpt", 5.6, gpt56},
		{"gpt", 5.5, gpt55},
		{"gpt", 5.2, gpt52},
		{"gpt-5-1-codex-mini", 0, gpt52}, // the small models had patches from the start
		{"gpt-5-codex-mini", 0, gpt52},
		{"gpt-5-mini", 0, gpt52},
		{"gpt-5-nano", 0, gpt52},
		{"gpt", 5, gpt5},
		{"gpt", 4.1, gpt4o},
		{"gpt", 0, gpt4},
		{"o1", 0, gpt4o},
		{"o3", 0, gpt4o},
		{"o4", 0, gpt4o},

		{"deep-research", 0, gemini3},
		{"gemini", 3, gemini3},
		{"gemini", 0, gemini2},
	}
})

// generationOf finds the rules of a listed model. It reports false for a line that any host may serve in its own way.
func generationOf(key string) (family, bool) {
	if isOpenGPT(key) {
		return family{}, false
	}
	for _, g := range generations() {
		if v, ok := versionIn(key, g.line); ok && v >= g.since {
			return g.family, true
		}
	}
	return family{}, false
}

// versionIn reads 4.5 from "claude-opus-4-5-fast". A key of the line that has no version counts as the newest.
func versionIn(key, line string) (version float64, ofLine bool) {
	rest, ok := strings.CutPrefix(key, line)
	if !ok || rest != "" && rest[0] != '-' {
		return 0, false
	}
	major, rest, _ := strings.Cut(strings.TrimPrefix(rest, "-"), "-")
	minor, _, _ := strings.Cut(rest, "-")
	if !isLike(major, "#") {
		return math.Inf(1), true
	}
	if isLike(minor, "#") {
		major += "." + minor
	}
	version, err := strconv.ParseFloat(major, 64)
	return version, err == nil
}

// isOpenGPT reports open weights, which OpenAI's API does not serve.
func isOpenGPT(key string) bool { return strings.Contains(key, "gpt-oss") }

// guessFamily gives the newest rules of the family that a name suggests.
func guessFamily(key string) family {
	first, _, _ := strings.Cut(key, "-")
	switch {
	case strings.Contains(key, "claude"), slices.Contains(claudeLines, first):
		return fable51.minimum(512)
	case isOpenGPT(key):
		return hosted
	case strings.Contains(key, "gpt"), strings.Contains(key, "codex"), isLike(first, "o#"):
		return gpt62
	case strings.Contains(key, "gemini"):
		return gemini3
	case strings.Contains(key, "deepseek"):
		return deepSeek
	default:
		return hosted
	}
}
