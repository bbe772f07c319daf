package textplay

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/provider"
)

// Prefix is a system prompt and tools.
type Prefix struct {
	system []string
	tools  []tool
}

type tool struct {
	name, description string
	schema            any
}

// ParsePrefix takes them from the body of a captured request to Messages, Chat Completions or Responses.
func ParsePrefix(data []byte) (*Prefix, error) {
	body, f := httpapi.Decode(data)
	if f != nil {
		return nil, errors.New(f.Message)
	}
	system := []any{body["system"], body["instructions"]}
	for _, value := range slices.Concat(body.List("messages"), body.List("input")) {
		item := api.ItemOf(value)
		if role, _ := api.RoleOf(item.Role); role != estimator.System {
			break
		}
		system = append(system, item.Content)
	}
	p := &Prefix{}
	for _, block := range api.Blocks(system) {
		if strings.TrimSpace(block.Text) != "" {
			p.system = append(p.system, block.Text)
		}
	}
	for _, value := range body.List("tools") {
		offered := content.AsObject(value)
		if function := offered.Child("function"); function != nil {
			offered = function
		}
		if name := offered.Str("name"); name != "" && offered["defer_loading"] != true {
			p.addTool(name, offered.Str("description"), offered["input_schema"], offered["parameters"])
		}
	}
	if len(p.system) == 0 {
		return nil, errors.New("it has no system prompt: give the JSON body of one request of the agent")
	}
	return p, nil
}

// addTool declares a tool with the first schema that is given, unless there is one of that name.
func (p *Prefix) addTool(name, description string, schemas ...any) {
	if slices.ContainsFunc(p.tools, func(t tool) bool { return t.name == name }) {
		return
	}
	schemas = append(schemas, object{"type": "object", "properties": object{}})
	schema := schemas[slices.IndexFunc(schemas, func(s any) bool { return s != nil })]
	p.tools = append(p.tools, tool{name, cmp.Or(description, "Runs "+name+"."), schema})
}

// prefixOf is the captured prefix or, if that is nil, what the log has of one, filled up to the recorded size by a stand-in.
// It declares every tool that the session calls, and at least one: that is how the calls are told from a proxy's own requests.
func prefixOf(captured *Prefix, sc *script, logged *logtext.Message, counter *provider.Counter) *Prefix {
	p := &Prefix{}
	if captured != nil {
		p.system, p.tools = captured.system, slices.Clone(captured.tools)
	} else {
		missing := int(float64(sc.session.Prefix.Size) / counter.Factor)
		if text := logged.Text(); strings.TrimSpace(text) != "" {
			p.system = []string{text}
			missing -= counter.Units(text)
		}
		p.system = append(p.system, standIn(0, missing))
	}
	for _, m := range sc.messages {
		for _, call := range m.calls {
			p.addTool(call.Name, "")
		}
	}
	if len(p.tools) == 0 {
		p.addTool("step", "")
	}
	return p
}
