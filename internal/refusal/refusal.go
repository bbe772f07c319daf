// Package refusal names the rules by which providers refuse a request for its form. It also checks those on roles
// and their order, which hold alike for a real agent's request and for a replayed prompt.
package refusal

// Code names a rule. Results and the header Ctxbench-Rule carry it, so it never changes.
type Code string

// The rules, each with where it holds. The map below says what each refuses, and catalog.RulesOf picks the models.
// They come from the providers' documentation and from errors that their users reported. None was tried on a paid API.
const (
	Prefill           Code = "prefill"                // Claude 4.6 and later
	FirstRole         Code = "first_role"             // several makers on Bedrock, alternating routes, and Gemini before a tool call
	Alternation       Code = "alternation"            // alternating routes
	SystemRole        Code = "system_role"            // Messages, on Claude before 4.8
	SystemPlace       Code = "system_place"           // Messages, on Claude 4.8 and later
	EmptyContent      Code = "empty_content"          // any model with no message, and Messages with a blank one
	RepeatedID        Code = "repeated_id"            // Messages and Responses
	ServerResult      Code = "orphaned_server_result" // Messages
	ServerCall        Code = "unanswered_server_call" // Messages
	MissingReasoning  Code = "missing_reasoning"      // Responses
	DanglingReasoning Code = "dangling_reasoning"     // Responses
	UnknownTool       Code = "unknown_tool"           // Messages
	DeferredTools     Code = "deferred_tools"         // Messages
	ToolChoice        Code = "tool_choice"            // any model if the tool is not on offer, and more cases on Messages
	OutputLimit       Code = "output_limit"           // any model, though local servers have no upper limit
	MaxTokensField    Code = "max_tokens_field"       // Chat Completions, on the o-series and from GPT-5, but not through a gateway
	ThinkingBudget    Code = "thinking_budget"        // Messages
	MarkerCount       Code = "marker_count"           // Claude
	MarkerOrder       Code = "marker_order"           // Claude
	TopLevelMarker    Code = "top_level_marker"       // Claude on Bedrock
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
