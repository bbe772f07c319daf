package simulator

import (
	"cmp"
	"fmt"

	"github.com/ctxbench/ctxbench/internal/catalog"
)

// Rejection is a 400. It holds no more than the route's own error would reveal.
type Rejection struct {
	// Unpaired is set for a tool call without its result, or the reverse.
	Unpaired bool
	// StaleThinking is set for reasoning that is bound to a history which has since been rewritten.
	StaleThinking bool
	// Rule is set for any other fault of form. It is the code of the rule, as the header Ctxbench-Rule gives it.
	Rule string
	// Limit and Prompt are the limit and the prompt's size, or 0 where the error does not state them.
	Limit, Prompt int

	route   *Route
	output  int    // the requested output, where it counted
	message string // the error for a broken Rule
}

// Overflowed reports whether the request was refused for its size.
func (r *Rejection) Overflowed() bool { return !r.Unpaired && !r.StaleThinking && r.Rule == "" }

func overflow(route *Route, size, output int) *Rejection {
	r := &Rejection{Limit: route.Capacity(), Prompt: size, route: route}
	if route.Limit == catalog.LimitInputOutput {
		r.output = output
	}
	switch route.Errors {
	case catalog.ErrorsResponses, catalog.ErrorsOllama:
		r.Limit, r.Prompt = 0, 0
	case catalog.ErrorsVLLM:
		r.Prompt = 0
	default:
	}
	return r
}

// Error is the provider's message. Clients match on it, so it follows each provider's wording.
func (r *Rejection) Error() string {
	if r.Rule != "" {
		return cmp.Or(r.message, r.Rule)
	}
	if r.Unpaired {
		return "a tool call must be followed by its result, and a result must follow its call"
	}
	if r.StaleThinking {
		return "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
	}
	switch errors := r.route.Errors; {
	case errors == catalog.ErrorsAnthropic && r.output > 0 && r.Prompt <= r.Limit:
		return fmt.Sprintf("input length and `max_tokens` exceed context limit: %d + %d > %d", r.Prompt, r.output, r.Limit)
	case errors == catalog.ErrorsAnthropic:
		return fmt.Sprintf("prompt is too long: %d tokens > %d maximum", r.Prompt, r.Limit)
	case errors == catalog.ErrorsResponses:
		return "Your input exceeds the context window of this model."
	case errors == catalog.ErrorsGemini:
		return fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", r.Prompt, r.Limit)
	case errors == catalog.ErrorsVLLM:
		return fmt.Sprintf("This model's maximum context length is %d tokens. However, you requested %d output tokens "+
			"and your prompt contains at least %d input tokens.", r.Limit, r.output, r.Limit-r.output+1)
	case errors == catalog.ErrorsLlamaCpp:
		return fmt.Sprintf("request (%d tokens) exceeds the available context size (%d tokens)", r.Prompt, r.Limit)
	case errors == catalog.ErrorsOllama:
		return "the prompt is longer than the context length currently available to the model"
	case r.route.Limit == catalog.LimitInputCap:
		return fmt.Sprintf("Input tokens exceed the configured limit of %d tokens. Your messages resulted in %d tokens.", r.Limit, r.Prompt)
	case r.output > 0:
		return fmt.Sprintf("This model's maximum context length is %d tokens. However, you requested %d tokens "+
			"(%d in the messages, %d in the completion).", r.Limit, r.Prompt+r.output, r.Prompt, r.output)
	default:
		return fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.",
			r.Limit, r.Prompt)
	}
}
