package provider

import (
	"cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/refusal"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// check applies the provider's rules on the shape of a request. A failure comes with the exchange to score.
func (c *Conversation) check(r *Request, d Delivery) (*Exchange, *Failure) {
	route := d.Destination()
	reject := func(f *Failure, why simulator.Rejection) (*Exchange, *Failure) {
		f.Scored = true
		response := &simulator.Response{Size: r.Size(), Rejection: &why}
		return &Exchange{Exchange: metrics.Exchange{Purpose: d.Purpose, Route: route, Response: response}, Seen: r.Prompt}, f
	}
	if f := r.checkPairing(); f != nil {
		return reject(f, simulator.Rejection{Unpaired: true})
	}
	if f := cmp.Or(CheckOutput(route, r.MaxTokens), r.Refused, r.checkOrder()); f != nil {
		return reject(f, simulator.Rejection{Rule: string(f.Rule)})
	}
	if f := c.checkThinking(r, route); f != nil {
		return reject(f, simulator.Rejection{StaleThinking: true})
	}
	return nil, nil
}

// CheckOutput refuses more output than the model can write. Local servers have no such limit.
func CheckOutput(route *simulator.Route, maxTokens int) *Failure {
	if route.MaxOutput == 0 || maxTokens <= route.MaxOutput {
		return nil
	}
	switch route.Errors {
	case catalog.ErrorsVLLM, catalog.ErrorsLlamaCpp, catalog.ErrorsOllama:
		return nil
	case catalog.ErrorsAnthropic:
		return Refuse(refusal.OutputLimit, "max_tokens: %d > %d, which is the maximum allowed number of output tokens for this model",
			maxTokens, route.MaxOutput)
	default:
		return Refuse(refusal.OutputLimit, "max_tokens is too large: %d. This model supports at most %d completion tokens.",
			maxTokens, route.MaxOutput)
	}
}

// checkOrder applies the rules on roles and their order.
func (r *Request) checkOrder() *Failure {
	rules := r.Rules
	if r.Management.CompactNow { // the provider adds the instruction
		rules.NoPrefill = false
	}
	if r.API != Messages { // a gateway moves a system message, or makes it the user's
		rules.NoSystemTurns, rules.PlacedSystemTurns = false, false
	}
	breaches := refusal.CheckOrder(rules, func(yield func(refusal.Turn) bool) {
		for i := range r.Entries {
			e := &r.Entries[i]
			if !e.Continues && !yield(refusal.Turn{Role: e.Role, Calls: len(e.Calls) > 0, Paused: e.Paused, Place: e.Message}) {
				return
			}
		}
	})
	switch {
	case len(breaches) == 0:
		return nil
	case breaches[0].Code == refusal.SystemPlace: // only this error names the message
		return Refuse(refusal.SystemPlace, "messages.%d: %s", breaches[0].Place, breaches[0].Message)
	default:
		return Refuse(breaches[0].Code, "%s", breaches[0].Message)
	}
}

// pairingErrors are each API's words for a tool result with no call, and for a call with no result. The number is the message's place.
var pairingErrors = map[API]struct{ strayResult, missingResult string }{
	Chat: {
		"messages.%d: messages with role 'tool' must be a response to a preceding message with 'tool_calls'.",
		"messages.%d: an assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.",
	},
	Responses: {"input.%d: No tool call found for function call output.", "input.%d: No tool output found for function call."},
	Messages: {
		"messages.%d: unexpected `tool_use_id` found in `tool_result` blocks. " +
			"Each `tool_result` block must have a corresponding `tool_use` block in the previous message.",
		"messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after.",
	},
	Gemini: {
		"contents.%d: Please ensure that function response turn comes immediately after a function call turn.",
		"contents.%d: Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
	},
}

// checkPairing matches tool calls with their results, and reports the first that stands alone. Results must follow their call at once.
// But Responses lets any message stand between them, and Messages takes replies that follow each other as one.
func (r *Request) checkPairing() *Failure {
	awaited := map[uint64]int{}
	waiting, caller := 0, 0
	for i := range r.Entries {
		e := &r.Entries[i]
		if e.Role == estimator.Tool {
			if awaited[e.Answers] == 0 {
				return Invalid(pairingErrors[r.API].strayResult, e.Message)
			}
			awaited[e.Answers]--
			waiting--
			continue
		}
		joined := r.API == Messages && i > 0 && e.Role == estimator.Assistant && r.Entries[i-1].Role == estimator.Assistant
		if waiting > 0 && r.API != Responses && !joined {
			break
		}
		for _, call := range e.Calls {
			awaited[call.ID]++
			waiting++
			caller = e.Message
		}
	}
	if waiting > 0 {
		return Invalid(pairingErrors[r.API].missingResult, caller)
	}
	return nil
}
