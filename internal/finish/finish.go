// Package finish says why a reply ended, whatever the provider calls that.
package finish

import "strings"

// Reason is why a reply ended. Saved conversations hold its number.
type Reason uint8

const (
	// Unknown is for a host that does not say.
	Unknown Reason = iota
	// Complete is a reply that ended by itself, or with a tool call.
	Complete
	// Length is a reply that was cut off at the most output that was asked for.
	Length
	// Window is a reply that was cut off because the window was full.
	Window
	// Refused is a reply that the model or a filter would not give.
	Refused
)

// Of reads a provider's stop reason, in any letter case.
func Of(reason string) Reason {
	switch strings.ReplaceAll(strings.ToLower(reason), "-", "_") {
	case "end_turn", "stop", "stop_sequence", "tool_use", "tool_calls", "function_call", "completed":
		return Complete
	case "max_tokens", "length", "max_output_tokens", "incomplete":
		return Length
	case "model_context_window_exceeded", "model_length":
		return Window
	case "refusal", "content_filter", "content_filtered", "guardrail_intervened", "safety", "recitation", "prohibited_content":
		return Refused
	default:
		return Unknown
	}
}
