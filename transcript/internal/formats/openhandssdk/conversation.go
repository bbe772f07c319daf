package openhandssdk

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/openhands"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

type event struct {
	ID         string `json:"id"`
	ParentID   string `json:"parent_id"`
	Kind       string `json:"kind"`
	Source     string `json:"source"`
	Timestamp  string `json:"timestamp"`
	ResponseID string `json:"llm_response_id"`

	SystemPrompt   part  `json:"system_prompt"`
	DynamicContext part  `json:"dynamic_context"`
	Tools          []any `json:"tools"`

	Message struct {
		Role    string `json:"role"`
		Content []part `json:"content"`
		reasoning
	} `json:"llm_message"`
	Extended []part `json:"extended_content"`

	Thought []part `json:"thought"`
	reasoning
	ToolName   string `json:"tool_name"`
	ToolCallID string `json:"tool_call_id"`
	ToolCall   struct {
		Arguments any `json:"arguments"`
		// Function has the arguments in early releases.
		Function struct {
			Arguments any `json:"arguments"`
		} `json:"function"`
	} `json:"tool_call"`

	Observation struct {
		Content any `json:"content"`
		// Output has the result in early releases.
		Output  any  `json:"output"`
		IsError bool `json:"is_error"`
	} `json:"observation"`
	Error     any    `json:"error"`
	Rejection string `json:"rejection_reason"`

	Summary string `json:"summary"`
	Reason  any    `json:"reason"`
}

type part struct {
	Text   string   `json:"text"`
	Images []string `json:"image_urls"`
}

func addParts(e *build.Entry, parts ...part) {
	for _, p := range parts {
		e.Text(p.Text)
		for _, image := range p.Images {
			e.Image(image)
		}
	}
}

type reasoning struct {
	Text   string `json:"reasoning_content"`
	Blocks []struct {
		Text string `json:"thinking"`
	} `json:"thinking_blocks"`
	Item *struct{} `json:"responses_reasoning_item"`
}

// add takes the blocks where there are any, since the text repeats them.
func (r *reasoning) add(e *build.Entry) {
	for _, block := range r.Blocks {
		e.Reasoning(block.Text)
	}
	if len(r.Blocks) == 0 && (r.Text != "" || r.Item != nil) {
		e.Reasoning(r.Text)
	}
}

type usage struct {
	openhands.Usage
	Reasoning input.Count `json:"reasoning_tokens"`
	Window    input.Count `json:"context_window"`
}

func (u *usage) call() build.Call {
	c := u.Since(openhands.Usage{})
	c.Model, c.Reasoning = u.Model, u.Reasoning.Int()
	return c
}

// conversation matches events with their usage.
type conversation struct {
	*build.Builder
	model string
	// unused has the usage of each response that no event has taken yet. Some servers give many responses one id.
	unused map[string][]*usage
	// takenAt has the entry of each usage that was taken.
	takenAt map[*usage]*build.Entry
	// tips has the builder's tip after each event.
	tips map[string]*build.Entry
	// actions is the reply that further actions of its response join.
	actions *build.Entry
	asked   time.Time
	manual  bool
}

// finish builds the conversation. A response is answered if an event of any conversation came of it.
func (p *piece) finish(answered map[string]bool) {
	agent := input.OrZero(p.state.Agent)
	if agent.Kind == "ACPAgent" {
		p.src.Refuse(errACP)
		return
	}
	if len(p.events) == 0 {
		p.src.Skip(skips.NoCalls, 0, "it has no events beside it: give the conversation's folder")
		return
	}
	c := &conversation{
		Builder: p.src.NewBuilder(p.id), model: agent.LLM.Model,
		unused: map[string][]*usage{}, takenAt: map[*usage]*build.Entry{}, tips: map[string]*build.Entry{},
	}
	c.Subagent = filepath.Base(filepath.Dir(p.folder)) == "subagents"
	c.MayCopy = true // a fork copies events
	c.WorkingDirectory(p.state.Workspace.Folder)
	// The SDK writes 0 where the provider said nothing of a cache.
	c.CacheUnknown = true
	for _, m := range p.usages {
		for i := range m.Usages {
			u := &m.Usages[i]
			u.Cost = m.Costs.Of(i, len(m.Usages))
			c.unused[u.ResponseID] = append(c.unused[u.ResponseID], u)
			c.CacheUnknown = c.CacheUnknown && u.CacheRead+u.CacheWrite == 0
		}
	}
	for i := range p.events {
		c.add(&p.events[i])
	}
	c.addUnanswered(p.usages, answered)
	if c.ID == "" {
		c.ID = p.events[0].ID
	}
	c.FinishBilled()
}

func (c *conversation) add(ev *event) {
	if _, repeated := c.tips[ev.ID]; repeated && ev.ID != "" {
		return
	}
	if tip, ok := c.tips[ev.ParentID]; ok && ev.ParentID != "" || ev.ParentID == "__root__" {
		c.Tip = tip
	}
	before := c.Tip
	switch ev.Kind {
	case "SystemPromptEvent":
		c.addSystem(ev)
	case "MessageEvent":
		c.addMessage(ev)
	case "ActionEvent":
		c.addAction(ev)
	case "ObservationEvent", "AgentErrorEvent", "UserRejectObservation":
		failed := ev.Observation.IsError || ev.Kind != "ObservationEvent"
		result := c.Message(estimator.Tool).Answers(ev.ToolCallID, failed)
		addObserved(result, []any{ev.Observation.Content, ev.Observation.Output, ev.Error, ev.Rejection})
		addParts(result, ev.Extended...)
	case "CondensationRequest":
		c.manual = ev.Reason == "manual" || ev.Source == "user"
	case "Condensation":
		c.addCompaction(ev)
	case "ConversationStateUpdateEvent", "ConversationErrorEvent", "HookExecutionEvent", "LLMCompletionLogEvent",
		"TokenEvent", "PauseEvent", "InterruptEvent", "CondensationSummaryEvent":
	case "ACPToolCallEvent":
		c.Src.Refuse(errACP)
	default:
		c.Src.Unknown(ev.Kind)
	}
	c.tips[ev.ID] = c.Tip
	if c.Tip != before {
		c.asked = input.ParseTime(ev.Timestamp)
	}
}

// addObserved adds content in which an image is a list of URLs.
func addObserved(e *build.Entry, value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			addObserved(e, item)
		}
	case map[string]any:
		images, ok := v["image_urls"].([]any)
		if !ok {
			e.Content(v)
		}
		for _, image := range images {
			url, _ := image.(string)
			e.Image(url)
		}
	default:
		e.Content(v)
	}
}

// addSystem does not take the prefix to be whole, since a tool is logged without the schema that is sent.
func (c *conversation) addSystem(ev *event) {
	e := c.Instructions()
	addParts(e, ev.SystemPrompt, ev.DynamicContext)
	if len(ev.Tools) > 0 {
		e.Data(ev.Tools)
	}
}

func (c *conversation) addMessage(ev *event) {
	var e *build.Entry
	switch {
	case ev.Message.Role == "assistant":
		e = c.addReply(ev)
		ev.Message.add(e)
	case ev.Source == "user":
		e = c.Message(estimator.User)
	default:
		e = c.Message(estimator.System)
	}
	addParts(e, ev.Message.Content...)
	addParts(e, ev.Extended...)
}

func (c *conversation) addAction(ev *event) {
	if c.Tip == nil || c.Tip != c.actions || c.Tip.Call.ID != ev.ResponseID {
		c.actions = c.addReply(ev)
		ev.add(c.actions)
	}
	addParts(c.actions, ev.Thought...)
	arguments := ev.ToolCall.Arguments
	if arguments == nil {
		arguments = ev.ToolCall.Function.Arguments
	}
	c.actions.ToolCallWithID(ev.ToolCallID, ev.ToolName, arguments)
}

// take finds the usage of an event's response. It is empty if there is none.
func (c *conversation) take(ev *event) *usage {
	rows := c.unused[ev.ResponseID]
	if len(rows) == 0 {
		return &usage{Usage: openhands.Usage{ResponseID: ev.ResponseID}}
	}
	c.unused[ev.ResponseID] = rows[1:]
	return rows[0]
}

func (c *conversation) addReply(ev *event) *build.Entry {
	u := c.take(ev)
	call := u.call()
	call.At = c.asked
	call.Model = cmp.Or(call.Model, c.model)
	c.Window = cmp.Or(u.Window.Int(), c.Window)
	c.takenAt[u] = c.Reply(call)
	return c.Tip
}

func (c *conversation) addCompaction(ev *event) {
	u := c.take(ev)
	compaction := build.Compaction{ID: ev.ID, Manual: c.manual, Summarizer: u.call().Usage, Model: u.Model, SummaryBytes: len(ev.Summary)}
	if ev.Summary == "" {
		compaction.Kind = session.Pruning
	}
	if at := input.ParseTime(ev.Timestamp); !c.manual && !at.IsZero() && !c.asked.IsZero() {
		compaction.Duration = at.Sub(c.asked)
	}
	c.Compacted(compaction)
	c.takenAt[u] = c.Tip
	c.manual = false
}

// addUnanswered bills the requests that left no event, such as one for a title, each after the one that is listed before it.
func (c *conversation) addUnanswered(lists []metrics, answered map[string]bool) {
	last := c.Tip
	for _, m := range lists {
		c.Tip = last
		for i := range m.Usages {
			u := &m.Usages[i]
			if e := c.takenAt[u]; e != nil {
				c.Tip = e
			} else if !answered[u.ResponseID] {
				c.Side(session.OtherSide, u.call())
			}
		}
	}
}
