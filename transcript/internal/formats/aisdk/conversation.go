package aisdk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
)

// Conversation takes messages in order.
type Conversation struct {
	*build.Builder
	// LastStepUsage is set when the usage of a turn is known to be that of its last step.
	LastStepUsage bool
}

// NewConversation starts one that has no id.
func NewConversation(src *build.Source) *Conversation {
	c := &Conversation{Builder: src.NewBuilder("")}
	c.CacheUnknown = true
	return c
}

// Add adds a message. One from the assistant is a call for each of its steps.
func (c *Conversation) Add(m *Message) {
	parts := m.Parts
	if parts == nil {
		for _, part := range content.Blocks(m.Content) {
			if text, ok := part.(string); ok {
				part = map[string]any{"type": "text", "text": text}
			}
			parts = append(parts, content.AsObject(part))
		}
	}
	switch m.Role {
	case "system":
		addParts(c.Instructions(), parts)
	case "user":
		addParts(c.Message(estimator.User), parts)
	case "assistant":
		c.addTurn(m, parts)
	case "tool":
		for _, part := range parts {
			if part.Str("type") == "tool-result" {
				addModelResult(c.Message(estimator.Tool), part)
			}
		}
	case "data": // it is never sent
	default:
		c.Src.Bad("a message has a role that is not system, user, assistant or tool")
	}
}

func (c *Conversation) addTurn(m *Message, parts []content.Object) {
	steps := [][]content.Object{parts}
	if m.Parts != nil {
		steps = splitSteps(parts)
	}
	for i, step := range steps {
		var call build.Call
		if i == len(steps)-1 {
			var knowsCache bool
			call, knowsCache = m.call()
			call.SumsTurn = len(steps) > 1 && !c.LastStepUsage
			c.CacheUnknown = c.CacheUnknown && !knowsCache
		}
		call.Model = m.model()
		call.At = m.time()
		c.addStep(call, step)
	}
}

// splitSteps cuts a UI message at the marks between its steps. Where it has none, a step ends with its run of tool calls.
func splitSteps(parts []content.Object) [][]content.Object {
	var steps [][]content.Object
	marked := len(parts) > 0 && isStepStart(parts[0])
	open, called := false, false
	for _, part := range parts {
		kind := part.Str("type")
		if isStepStart(part) || !marked && called && (kind == "text" || kind == "reasoning") {
			open, called = false, false
		}
		if isStepStart(part) || isDisplayed(kind) {
			continue
		}
		if !open {
			steps = append(steps, nil)
			open = true
		}
		steps[len(steps)-1] = append(steps[len(steps)-1], part)
		called = called || isUITool(kind) && part["providerExecuted"] != true
	}
	return steps
}

func isStepStart(part content.Object) bool { return part.Str("type") == "step-start" }

// isDisplayed reports whether a part is only for the screen.
func isDisplayed(kind string) bool {
	return strings.HasPrefix(kind, "data-") || strings.HasPrefix(kind, "source") || strings.HasPrefix(kind, "tool-approval-")
}

func isUITool(kind string) bool { return kind == "dynamic-tool" || strings.HasPrefix(kind, "tool-") }

func (c *Conversation) addStep(call build.Call, parts []content.Object) {
	reply := c.Reply(call)
	for _, part := range parts {
		switch kind := part.Str("type"); {
		case isDisplayed(kind):
		case kind == "tool-call" && part["toolName"] != nil:
			reply.ToolCallWithID(part.Str("toolCallId"), part.Str("toolName"), first(part, "input", "args"))
		case kind == "tool-result" && part["toolName"] != nil: // the provider ran the tool
			addOutput(reply, first(part, "output", "result"))
		case isUITool(kind):
			c.addUITool(reply, part)
		default:
			addPart(reply, part)
		}
	}
}

// addUITool adds a call and its result, if it has one yet.
func (c *Conversation) addUITool(reply *build.Entry, part content.Object) {
	name := strings.TrimPrefix(part.Str("type"), "tool-")
	if inner := part.Child("toolInvocation"); inner != nil { // version 4
		part = inner
	}
	id := part.Str("toolCallId")
	reply.ToolCallWithID(id, cmp.Or(part.Str("toolName"), name), first(part, "input", "args", "rawInput"))
	output := first(part, "output", "result", "errorText")
	failed := part["errorText"] != nil || part.Str("state") == "output-denied"
	switch {
	case part["providerExecuted"] == true:
		addValue(reply, output)
	case output != nil || failed:
		addValue(c.Message(estimator.Tool).Answers(id, failed), output)
	}
}

// first is the value of the first key that has one. The keys are those of several versions.
func first(part content.Object, keys ...string) any {
	for _, key := range keys {
		if value := part[key]; value != nil {
			return value
		}
	}
	return nil
}

func addModelResult(e *build.Entry, part content.Object) {
	kind := part.Child("output").Str("type")
	e.Answers(part.Str("toolCallId"), part["isError"] == true || strings.HasPrefix(kind, "error-") || kind == "execution-denied")
	addOutput(e, first(part, "output", "result"))
}

// addOutput adds a result as a model message holds it: from version 5 on, in a wrapper that gives its type.
func addOutput(e *build.Entry, output any) {
	wrapper := content.AsObject(output)
	switch wrapper.Str("type") {
	case "text", "error-text", "json", "error-json", "execution-denied", "content":
		addValue(e, first(wrapper, "value", "reason", "text"))
	default:
		addValue(e, output)
	}
}

// addValue adds what a tool returned: text, a list of parts as MCP servers give, or any other JSON.
func addValue(e *build.Entry, value any) {
	if text, ok := value.(string); ok {
		e.Text(text)
		return
	}
	list, ok := value.([]any)
	if !ok {
		list = content.AsObject(value).List("content")
	}
	isPart := func(item any) bool {
		part := content.AsObject(item)
		return part.Str("type") == "text" && part["text"] != nil || isMedia(part)
	}
	if len(list) == 0 || slices.ContainsFunc(list, func(item any) bool { return !isPart(item) }) {
		e.Data(value)
		return
	}
	for _, item := range list {
		addPart(e, content.AsObject(item))
	}
}

func isMedia(part content.Object) bool {
	kind, _, _ := strings.Cut(part.Str("type"), "-")
	return (kind == "image" || kind == "file" || kind == "media") && first(part, "image", "data", "url", "fileId", "providerReference") != nil
}

func addParts(e *build.Entry, parts []content.Object) {
	for _, part := range parts {
		addPart(e, part)
	}
}

func addPart(e *build.Entry, part content.Object) {
	switch kind := part.Str("type"); {
	case part == nil || isDisplayed(kind) || isStepStart(part):
	case kind == "reasoning" || kind == "redacted-reasoning":
		e.Reasoning(part.Str("text", "reasoning"))
	case isMedia(part) || kind == "reasoning-file":
		e.Image(cmp.Or(part.Str("image", "data", "url"), part.Child("data").Str("data", "url")))
	default:
		e.Content(map[string]any(part))
	}
}
