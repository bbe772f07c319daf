package simulator

import (
	"cmp"
	"time"

	"github.com/ctxbench/ctxbench/internal/catalog"
)

// Recorded names the route that replays each call on the model that it was recorded on.
const Recorded = "recorded"

// Spec states a route, as the config file does. Whatever is left zero comes
// from the catalog or is a default; the zero Spec is the route Recorded.
type Spec struct {
	// Name is how results call the route. It defaults to Model.
	Name string `json:"name,omitempty" yaml:"-"`
	// Model is the catalog entry to start from. If empty, it is each call's recorded model.
	Model string `json:"model,omitempty" yaml:"model,omitempty"`
	// Window is what the provider enforces. On a model with a separate input cap it
	// sets that cap, unless InputCap does.
	Window   int `json:"window,omitempty" yaml:"window,omitempty"`
	InputCap int `json:"input_cap,omitempty" yaml:"input_cap,omitempty"`
	// ConfiguredWindow is what the policy is told. MaxOutput is the model's output limit, by which some presets size a buffer.
	ConfiguredWindow int `json:"configured_window,omitempty" yaml:"configured_window,omitempty"`
	MaxOutput        int `json:"max_output,omitempty" yaml:"max_output,omitempty"`
	// OutputReserve is the output that each request asks for. It defaults to 8,192 or an eighth of the window, whichever is less.
	// CompactRatio is the ratio of a policy that states none, and defaults to 0.8.
	OutputReserve *int    `json:"output_reserve,omitempty" yaml:"output_reserve,omitempty"`
	CompactRatio  float64 `json:"compact_ratio,omitempty" yaml:"compact_ratio,omitempty"`
	// SummaryTokens is the size of a summary. It defaults to 3,550 or a sixteenth of the window, whichever is less.
	SummaryTokens int `json:"summary_tokens,omitempty" yaml:"summary_tokens,omitempty"`

	// Limit is what must fit: input, input+output or input-cap. Under truncate, the oldest messages are dropped with no error.
	Limit string `json:"limit,omitempty" yaml:"limit,omitempty"`
	// Errors is whose words an overflow has. Those of anthropic, openai, gemini and llama.cpp reveal the limit and the size,
	// those of vllm only the limit, and those of openai-responses and ollama neither.
	Errors string `json:"errors,omitempty" yaml:"errors,omitempty"`
	// Tokenizer is o200k, claude-old, claude-new, gemini, deepseek or other. Recorded sizes are converted to it by one factor.
	Tokenizer string `json:"tokenizer,omitempty" yaml:"tokenizer,omitempty"`
	// Reasoning says whether old reasoning is kept, or leaves at the next user message (current-turn).
	// If it is bound, sending it after a rewrite is an error. If it is bound-dropped, the provider drops it then.
	Reasoning string `json:"reasoning,omitempty" yaml:"reasoning,omitempty"`
	// Alternating demands that user messages and replies take turns, as the chat templates of some open models do.
	Alternating bool `json:"alternating,omitempty" yaml:"alternating,omitempty"`

	Cache      CacheSpec      `json:"cache,omitzero" yaml:"cache,omitempty"`
	Prices     PriceSpec      `json:"prices,omitzero" yaml:"prices,omitempty"`
	Summarizer SummarizerSpec `json:"summarizer,omitzero" yaml:"summarizer,omitempty"`
	Recall     RecallSpec     `json:"recall,omitzero" yaml:"recall,omitempty"`
	Rereads    RereadSpec     `json:"rereads,omitzero" yaml:"rereads,omitempty"`
	Latency    LatencySpec    `json:"latency,omitzero" yaml:"latency,omitempty"`

	// PrefixTokens and MaxToolResult replay borrowed logs with your own agent's
	// fixed prefix, and its cap on the tokens of one tool result.
	PrefixTokens  *int `json:"prefix_tokens,omitempty" yaml:"prefix_tokens,omitempty"`
	MaxToolResult int  `json:"max_tool_result,omitempty" yaml:"max_tool_result,omitempty"`
}

// CacheSpec overrides the facts of a cache.
type CacheSpec struct {
	// Kind is checkpoints, prefix, intervals or none. A session that never asked for a cache whose writes
	// cost extra is replayed with none, unless this is set.
	Kind string `json:"kind,omitempty" yaml:"kind,omitempty"`
	// Nothing under Minimum tokens is cached, and a read is rounded down to a multiple of Interval.
	Minimum  *int `json:"minimum,omitempty" yaml:"minimum,omitempty"`
	Interval *int `json:"interval,omitempty" yaml:"interval,omitempty"`
	// Lookback is how many positions from its end a request searches for a checkpoint. A run of tool results is one position.
	Lookback *int `json:"lookback,omitempty" yaml:"lookback,omitempty"`
	// Lifetime, if set, holds for every call, whatever the log shows. 0 is for ever.
	Lifetime *time.Duration `json:"lifetime,omitempty" yaml:"lifetime,omitempty"`
	// Output caches the reply too.
	Output *bool `json:"output,omitempty" yaml:"output,omitempty"`
	// EvictedAtUserTurn and Evicted are the shares of a read that are lost for no visible reason: when a call answers a user's
	// message, and otherwise. A route that states either, or states its Kind, has no others than it states.
	EvictedAtUserTurn *float64 `json:"evicted_at_user_turn,omitempty" yaml:"evicted_at_user_turn,omitempty"`
	Evicted           *float64 `json:"evicted,omitempty" yaml:"evicted,omitempty"`
}

// StatesEvictions reports whether the route has rates of eviction of its own, which then replace those of a recording.
func (s *CacheSpec) StatesEvictions() bool { return s.Evicted != nil || s.EvictedAtUserTurn != nil }

// PriceSpec overrides prices, in US dollars for a million tokens.
// Its fields Input, Output, CacheRead, CacheWrite, CacheWriteLong, TierAbove, TierInput and TierOutput are pointers, and nil
// where nothing is stated. Cache prices that are not stated keep their proportion to Input.
type PriceSpec = catalog.PriceSpec

// SummarizerSpec says who writes summaries, and how badly.
type SummarizerSpec struct {
	// Model and Window, if either is set, make the summarizer another model.
	Model  string `json:"model,omitempty" yaml:"model,omitempty"`
	Window int    `json:"window,omitempty" yaml:"window,omitempty"`
	Faults `yaml:",inline"`
}

// Title is the route's name in results.
func (s *Spec) Title() string { return cmp.Or(s.Name, s.Model, Recorded) }

// WithWindow is the route with another window, as --window sets it. What the policy
// is told moves with it, unless the route gave it a wrong window on purpose.
func (s *Spec) WithWindow(window int) Spec {
	other := *s
	if s.ConfiguredWindow == cmp.Or(s.InputCap, s.Window) {
		other.ConfiguredWindow = 0
	}
	other.Window = window
	if s.InputCap > 0 {
		other.Window, other.InputCap = 0, window
	}
	return other
}
