// Package catalog holds dated facts about models: limits, caches, tokenizers and prices.
//
// Windows and prices come from models.tsv, which scripts/catalog.mjs generates from
// the table of pi-ai (github.com/earendil-works/pi, MIT licence). What no such table
// has is kept here by hand: the rules of each family in families.go and caches.go,
// and retired models, corrections and earlier prices in additions.go.
package catalog

// Model is everything that the simulator knows about a model behind one API.
type Model struct {
	Name   string
	Window int
	// InputCap is the separate limit on the prompt. It applies under LimitInputCap.
	InputCap  int
	MaxOutput int
	Limit     Limit
	Errors    Errors
	Tokenizer Tokenizer
	Images    Images
	Reasoning Reasoning
	Cache     Cache
	Prices    Prices
}

// IsClaude reports a model that Anthropic serves or made.
func (m *Model) IsClaude() bool {
	return m.Errors == ErrorsAnthropic || m.Tokenizer == ClaudeOld || m.Tokenizer == ClaudeNew
}

// WritesUnasked reports whether a prompt of this size pays for a cache write though it has no marker.
// GPT-5.6 and later put a breakpoint at its end, unless the request asks for the explicit mode.
func (m *Model) WritesUnasked(prompt int) bool {
	return m.Cache.Kind == CacheCheckpoints && m.Prices.Write > m.Prices.Input && !m.IsClaude() && prompt >= m.Cache.Minimum
}

// Limit is the rule by which a request is too large.
type Limit string

// The window rules.
const (
	LimitInput       Limit = "input"        // the prompt is over the window
	LimitInputOutput Limit = "input+output" // the prompt and the requested output are over the window
	LimitInputCap    Limit = "input-cap"    // the prompt is over a cap below the window
	LimitTruncate    Limit = "truncate"     // no error: the oldest messages are silently dropped
)

// Errors names the wording of an API's overflow error, and so what that error reveals.
type Errors string

// The wordings.
const (
	ErrorsAnthropic Errors = "anthropic"        // limit and count
	ErrorsOpenAI    Errors = "openai"           // limit and count
	ErrorsResponses Errors = "openai-responses" // neither
	ErrorsGemini    Errors = "gemini"           // limit and count
	ErrorsVLLM      Errors = "vllm"             // limit, and only a lower bound on the count
	ErrorsLlamaCpp  Errors = "llama.cpp"        // limit and count
	ErrorsOllama    Errors = "ollama"           // neither
)

// Tokenizer names a family of tokenizers that count alike.
type Tokenizer string

// The families.
const (
	O200k     Tokenizer = "o200k"
	ClaudeOld Tokenizer = "claude-old" // to 4.6
	ClaudeNew Tokenizer = "claude-new" // from 4.7
	Gemini    Tokenizer = "gemini"
	DeepSeek  Tokenizer = "deepseek"
	// Other stands for every tokenizer that has not been measured. It is taken to count as o200k does.
	Other Tokenizer = "other"
)

// Factor is the family's count of a text over its o200k_base count, on code and the output of tools.
//
// The last column checks each factor on public logs. It is the growth of the recorded prompt over the o200k_base count of the
// tool results that caused it, where those had 1,500 tokens or more, as the median over sessions of each one's median.
//
//	Family     Source of the factor                              In real logs
//	ClaudeOld  published counts of source code                   1.14 in 78 sessions of Claude Code, and 1.22 in 22 of pi
//	ClaudeNew  Anthropic states about 1.3 times the old one      1.61 in 28 sessions of Claude Code
//	Gemini     Gemma 3's vocabulary, on code, JSON and Markdown  1.11 to 1.31 in 7 sessions
//	DeepSeek   DeepSeek V3's vocabulary, on the same             1.05 and 1.08 in 2 sessions
func (t Tokenizer) Factor() float64 {
	switch t {
	case ClaudeOld, Gemini:
		return 1.18
	case ClaudeNew:
		return 1.53
	case DeepSeek:
		return 1.06
	default:
		return 1
	}
}

// Reasoning says how long a model's reasoning stays in the prompt.
type Reasoning string

// The rules for old reasoning.
const (
	ReasoningKept  Reasoning = "kept"         // it stays
	ReasoningTurn  Reasoning = "current-turn" // it leaves at the next user message
	ReasoningBound Reasoning = "bound"        // it stays, but must go once anything before it is rewritten: a request that keeps it is rejected
	// ReasoningBoundDropped is bound too, but the provider drops it after a rewrite, with no error.
	ReasoningBoundDropped Reasoning = "bound-dropped"
)

// IsBound reports whether reasoning is lost once anything before it is rewritten.
func (r Reasoning) IsBound() bool { return r == ReasoningBound || r == ReasoningBoundDropped }
