package api

import (
	"cmp"
	"encoding/json"

	"github.com/ctxbench/ctxbench/transcript/session"
)

// Usage is usage as Chat Completions, Responses, Messages or a gateway such as LiteLLM reports it.
// Decode into it, and then ask for its [Usage.Tokens].
type Usage struct {
	Prompt            count    `json:"prompt_tokens"`
	Completion        count    `json:"completion_tokens"`
	PromptDetails     *details `json:"prompt_tokens_details"`
	CompletionDetails *details `json:"completion_tokens_details"`
	// CacheHit is DeepSeek's name for what was read from the cache.
	CacheHit *count `json:"prompt_cache_hit_tokens"`

	InputDetails  *details `json:"input_tokens_details"`
	OutputDetails *details `json:"output_tokens_details"`
	anthropicCounts

	// Iterations lists the passes of a model that one request took. The counts above add up those that are messages.
	Iterations []Iteration `json:"iterations"`
	ServerTool struct {
		Searches count `json:"web_search_requests"`
		Fetches  count `json:"web_fetch_requests"`
	} `json:"server_tool_use"`

	ServiceTier string `json:"service_tier"`
	Speed       string `json:"speed"`
	Region      string `json:"inference_geo"`

	// Cost is what OpenRouter charged, in dollars. Other providers have an object here. With the user's own key it is only a fee.
	Cost   any  `json:"cost"`
	OwnKey bool `json:"is_byok"`
}

// Iteration is one pass of a model within a request: an answer, a summary or a question to an advisor.
type Iteration struct {
	Type  string `json:"type"`
	Model string `json:"model"`
	anthropicCounts
}

// IsMessage reports whether the pass wrote a part of the reply.
func (it Iteration) IsMessage() bool { return it.Type == "message" || it.Type == "" }

// anthropicCounts are those of Messages. Responses has the same names for its input and output.
type anthropicCounts struct {
	Input         count  `json:"input_tokens"`
	Output        count  `json:"output_tokens"`
	CacheRead     *count `json:"cache_read_input_tokens"`
	CacheWrite    count  `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Long count `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
}

// details is OpenAI's breakdown of a count.
type details struct {
	Cached       *count `json:"cached_tokens"`
	Written      count  `json:"cache_write_tokens"`
	WriteDetails struct {
		Long count `json:"ttl_12h_tokens"`
	} `json:"cache_write_tokens_details"`
	Reasoning count `json:"reasoning_tokens"`
}

// count is a number of tokens. Some writers spell it 12.0.
type count float64

// tokens is 0 for a count that is missing. An absurd count stays absurd, but is safe to add up.
func (c *count) tokens() int {
	const absurd = 4 * session.MaxTokens
	if c == nil {
		return 0
	}
	return int(max(-absurd, min(*c, absurd)))
}

// ParseUsage decodes the JSON of a usage object. A member of the wrong type counts as missing.
func ParseUsage(data string) *Usage {
	u := &Usage{}
	_ = json.Unmarshal([]byte(data), u) // a reply is not failed for its usage
	return u
}

// Tokens is the usage of the whole request. Its Prompt includes what the cache read and wrote, whatever the API.
func (u *Usage) Tokens() session.Usage {
	prompt := cmp.Or(u.PromptDetails, u.InputDetails, &details{})
	tokens := session.Usage{
		Prompt:         cmp.Or(u.Prompt.tokens(), u.Input.tokens()),
		Output:         cmp.Or(u.Completion.tokens(), u.Output.tokens()),
		CacheRead:      u.cached().tokens(),
		CacheWrite:     cmp.Or(u.CacheWrite.tokens(), prompt.Written.tokens()),
		CacheWriteLong: cmp.Or(u.CacheCreation.Long.tokens(), prompt.WriteDetails.Long.tokens()),
	}
	if cost, ok := u.Cost.(float64); ok && !u.OwnKey {
		tokens.CostUSD = max(0, cost)
	}
	if isAnthropics := u.Prompt == 0 && u.InputDetails == nil; isAnthropics {
		return withCache(tokens)
	}
	if u.CacheRead != nil {
		return WholePrompt(tokens)
	}
	return tokens
}

// PassTokens is the usage of one of the request's iterations.
func (u *Usage) PassTokens(it Iteration) session.Usage {
	long := min(it.CacheCreation.Long, it.CacheWrite)
	if long == 0 && u.CacheCreation.Long > 0 && u.CacheCreation.Long == u.CacheWrite && it.Model == "" {
		long = it.CacheWrite // only the request's total says that all writes were long
	}
	return withCache(session.Usage{
		Prompt: it.Input.tokens(), Output: it.Output.tokens(),
		CacheRead: it.CacheRead.tokens(), CacheWrite: it.CacheWrite.tokens(), CacheWriteLong: long.tokens(),
	})
}

// withCache completes the prompt of Anthropic's usage, whose input is only what the cache neither read nor wrote.
func withCache(u session.Usage) session.Usage {
	u.Prompt += u.CacheRead + u.CacheWrite
	return u
}

// WholePrompt mends Anthropic's usage as a gateway or an instrumentation passed
// it on. Some leave the cache writes out of the prompt, and some the reads too.
func WholePrompt(u session.Usage) session.Usage {
	if u.CacheRead > u.Prompt {
		return withCache(u)
	}
	if u.CacheRead+u.CacheWrite > u.Prompt {
		u.Prompt += u.CacheWrite
	}
	return u
}

func (u *Usage) cached() *count {
	return cmp.Or(u.CacheRead, cmp.Or(u.PromptDetails, u.InputDetails, &details{}).Cached, u.CacheHit)
}

// KnowsCache reports whether the usage, which may be nil, says what was read from the cache.
func (u *Usage) KnowsCache() bool { return u != nil && u.cached() != nil }

// Reasoning is the part of the output that was reasoning.
func (u *Usage) Reasoning() int {
	return cmp.Or(u.CompletionDetails, u.OutputDetails, &details{}).Reasoning.tokens()
}

// RanServerTools reports whether the provider searched or fetched. The prompt's count is then the sum of several passes.
func (u *Usage) RanServerTools() bool { return u.ServerTool.Searches+u.ServerTool.Fetches > 0 }
