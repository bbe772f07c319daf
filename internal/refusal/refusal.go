// Package refusal names the rules by which providers refuse a request for its form. It also checks those on roles
// and their order, which hold alike for a real agent's request and for a replayed prompt.
package refusal

// Code names a rule. Results and the header Ctxbench-Rule carry it, so it never changes.
type Code string

// The rules. docs/serve.md says on which models each holds.
const (
	Prefill           Code = "prefill"
	FirstRole         Code = "first_role"
	Alternation       Code = "alternation"
	SystemRole        Code = "system_role"
	SystemPlace       Code = "system_place"
	EmptyContent      Code = "empty_content"
	RepeatedID        Code = "repeated_id"
	ServerResult      Code = "orphaned_server_result"
	ServerCall        Code = "unanswered_server_call"
	MissingReasoning  Code = "missing_reasoning"
	DanglingReasoning Code = "dangling_reasoning"
	UnknownTool       Code = "unknown_tool"
	DeferredTools     Code = "deferred_tools"
	ToolChoice        Code = "tool_choice"
	OutputLimit       Code = "output_limit"
	MaxTokensField    Code = "max_tokens_field"
	ThinkingBudget    Code = "thinking_budget"
	MarkerCount       Code = "marker_count"
	MarkerOrder       Code = "marker_order"
	TopLevelMarker    Code = "top_level_marker"
)

var faults = map[Code]string{
	Prefill:           "the request ends with a reply, which this model cannot continue",
	FirstRole:         "the history opens with a reply, where this model needs a user message",
	Alternation:       "user messages and replies do not take turns",
	SystemRole:        "the history holds a system message, which this model does not take",
	SystemPlace:       "a system message does not stand between a user's turn and a reply",
	EmptyContent:      "a message or a text block is empty",
	RepeatedID:        "a tool call or an item is sent twice",
	ServerResult:      "a server tool's result is sent without its call",
	ServerCall:        "a server tool's call is sent without its result",
	MissingReasoning:  "a reply keeps its id, but its reasoning item is gone",
	DanglingReasoning: "a reasoning item is sent without the reply that followed it",
	UnknownTool:       "the history refers to a tool that the request does not declare",
	DeferredTools:     "every tool is deferred, or a deferred one has a cache marker",
	ToolChoice:        "tool_choice demands a call that this request cannot make",
	OutputLimit:       "the output limit is one that the model cannot meet",
	MaxTokensField:    "max_tokens is sent to a model that takes only max_completion_tokens",
	ThinkingBudget:    "the thinking budget is under 1,024 tokens, or leaves no room for the reply",
	MarkerCount:       "the request has more than four cache markers",
	MarkerOrder:       "a cache marker for an hour follows one for five minutes",
	TopLevelMarker:    "cache_control stands on the request itself, which Bedrock does not take",
}

// Fault says what is wrong with a request that breaks the rule, as a clause for a report.
func (c Code) Fault() string { return faults[c] }
