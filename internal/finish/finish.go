// Package finish says why a reply ended, whatever the provider calls that.
package finish

import "strings"

// Reason is why a reply ended. Saved conversations hold its number.
type Reason uint8

const (
	// Unknown is for a host that does not say.
	Unknown Reason = iota
	// Complete is a reply that ended by itself.
	Complete
	// Length is a reply that was cut off at the most output that was asked for.
	Length
	// Window is a reply that was cut off because the window was full.
	Window
	// Refused is a reply that the model or a filter would not give.
	Refused
	// ToolCall is a reply that ended with a call of a tool.
	ToolCall
	// Interrupted is a reply that the provider paused or broke off.
	Interrupted
)

// Of reads a provider's stop reason, in any letter case.
func Of(reason string) Reason {
	switch strings.ReplaceAll(strings.ToLower(reason), "-", "_") {
	case "end_turn", "stop", "stop_sequence", "completed":
		return Complete
	case "tool_use", "tool_call", "tool_calls", "function_call":
		return ToolCall
	case "pause_turn", "compaction", "error", "failed", "abort", "aborted", "cancelled", "in_progress", "insufficient_system_resource",
		"malformed_function_call", "unexpected_tool_call", "malformed_tool_use", "malformed_model_output":
		return Interrupted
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
