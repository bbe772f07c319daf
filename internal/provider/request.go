package provider

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/refusal"
)

// DummyKey stands in for every API key that a command or a played request is given.
const DummyKey = "ctxbench-dummy-key"

// Request is a request of any API, as plain data.
type Request struct {
	Prompt
	API API
	// Rules are those of the model that the agent was given. Refused is the first rule that was found broken as the request was read.
	Rules   catalog.Rules
	Refused *Failure
	// MaxTokens is 0 if the request sets no limit, or if it asks for no reply, as cache upkeep may.
	MaxTokens int

	Tools []Tool
	// Choice is "none", "required" or empty, and Chosen names the tool that is required, if one is.
	Choice, Chosen string
	// Schema is the JSON schema that the reply must follow, or nil.
	Schema content.Object

	Setting Setting

	// Markers counts the request's cache markers, and LongLife is set if it asks for the long lifetime.
	Markers  int
	LongLife bool
	// Breakpoints is set when the markers are OpenAI's.
	Breakpoints bool

	// Thinks asks for reasoning that can be sent back, and DropsUnbound asks for no error once the history before it has changed.
	Thinks, DropsUnbound bool
	// BoundTo is the hash of the history to which the reply's reasoning is bound.
	BoundTo    uint64
	Management Management

	// System has the texts of the system prompt, and Last has those that follow the last reply or tool result.
	// An order to summarize would stand in one of them.
	System, Last []string
	// Texts has every text of the system prompt and of the user's messages, while a recording is played.
	Texts []string
	// Instruction is the user's last text among those.
	Instruction string
	// Tags are those of made-up replies and summaries that the request holds.
	Tags filler.Tags

	// Kind is empty until the request or a backend states it, and KindStated is set if a header did.
	Kind       Kind
	KindStated bool
	// Name, ReplyTokens and Idle come from the optional headers, and are zero without them.
	Name        uint64
	ReplyTokens int
	Idle        time.Duration
}

// Setting has hashes of what a provider writes into the prompt beside the messages, so that a change misses the cache.
// Each is 0 for the API's default.
type Setting struct {
	// Format is the reply's, and stands before all else.
	Format uint64
	// Choice is the tool_choice, and Thinking the mode and the budget. Claude puts them before the history.
	Choice, Thinking uint64
}

// API names the form in which a request came.
type API string

// The APIs: OpenAI's Chat Completions and Responses, Anthropic's Messages and Google's Gemini.
const (
	Chat      API = "chat"
	Responses API = "responses"
	Messages  API = "messages"
	Gemini    API = "gemini"
)

// Tool is one that a request offers.
type Tool struct {
	Name, Namespace string
	Schema          content.Object
	// Freeform is set on a tool that takes text, and not JSON.
	Freeform bool
}

// ReplyFrame is JSON of the request's schema, if it has one, with the filler as its first string.
func (r *Request) ReplyFrame() filler.Frame {
	if r.Schema == nil {
		return filler.Frame{}
	}
	return filler.FrameJSON(content.Compact(filler.Sample(r.Schema)))
}

// SummaryFrame gives a summary the form that its instruction shows. Agents refuse one that lacks their element or their headings.
func (r *Request) SummaryFrame() filler.Frame {
	if r.Schema != nil {
		return r.ReplyFrame()
	}
	if r.ProviderSummarizes() {
		return filler.Frame{}
	}
	if len(r.Tools) > 0 { // the system prompt is then the agent's own, and no summarizer's
		return filler.TemplateFrame(r.Instruction, nil)
	}
	return filler.TemplateFrame(r.Instruction, r.System)
}

// ForcesCall reports whether the request demands that the reply call a tool.
func (r *Request) ForcesCall() bool { return r.Choice == "required" || r.Chosen != "" }

// PlanCall makes up a call of the tool that the request chose, or else of the preferred one. The call has no id yet.
// It is nil if the request allows no such call.
func (r *Request) PlanCall(preferred string) (*ToolCall, *Failure) {
	name := cmp.Or(r.Chosen, preferred)
	i := slices.IndexFunc(r.Tools, func(t Tool) bool { return name == "" || t.Name == name })
	switch {
	case r.Choice == "none", i < 0 && !r.ForcesCall():
		return nil, nil
	case i < 0 && (r.Chosen != "" || len(r.Tools) == 0):
		return nil, Refuse(refusal.ToolChoice, "tool_choice: demands a tool that is not among tools")
	}
	call := &ToolCall{Tool: r.Tools[max(0, i)], Arguments: "{}"}
	if call.Freeform {
		call.Arguments = filler.SampledText
	} else if made, ok := filler.Sample(call.Schema).(content.Object); ok {
		call.Arguments = content.Compact(made)
	}
	return call, nil
}

// ToolEntries is the part of a request's prefix that defines its tools.
func (r *Request) ToolEntries() []Entry {
	return r.Prefix[:max(0, len(r.Prefix)-len(r.System))]
}

// FirstChange names what differs first between an earlier request and this one, in the order in which a cache reads them.
// It is empty if this one only adds to it.
func (r *Request) FirstChange(last *Request) string {
	was, is := last.ToolEntries(), r.ToolEntries()
	samePrefix := last.PrefixID().Hash == r.PrefixID().Hash
	switch shared := CommonStart(last.Entries, r.Entries); {
	case !samePrefix && CommonStart(was, is) < max(len(was), len(is)):
		return "the tools"
	case !samePrefix:
		return "the system prompt"
	case last.Setting != r.Setting:
		return "the settings"
	case shared < len(last.Entries):
		return "message " + strconv.Itoa(last.Entries[shared].Message+1)
	default:
		return ""
	}
}
