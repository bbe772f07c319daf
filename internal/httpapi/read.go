package httpapi

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/refusal"
)

// maxEntries is Anthropic's limit on the messages of one request.
const maxEntries = 100_000

// reader turns the messages of a request, as package api reads them, into the entries of a prompt.
// Each API's file checks a request as that provider does, and reads its settings.
type reader struct {
	ctx     context.Context
	counter *provider.Counter
	stored  *storedReplies

	request

	// message is the place, in the request's list, of the one being read.
	message int
	// open is the entry being read, with its text and its reasoning in units.
	open                  provider.Entry
	units, reasoningUnits int
	// prefixUnits is the whole prefix so far, which is rounded as one message.
	prefixUnits int
	// deferred has the definitions of the tools that are not loaded yet, by name.
	deferred map[string]any
	// knowsTools is set if the request itself declares every tool that its history may refer to.
	knowsTools bool
}

func (r *reader) begin(role estimator.Role) {
	r.open = provider.Entry{Role: role, Hash: uint64(role), Message: r.message}
	r.units = 0
	r.reasoningUnits = 0
}

// end adds the open entry to the messages.
func (r *reader) end() {
	text := r.counter.Tokens(r.units)
	r.open.Size += text
	r.open.Reasoning += text - r.counter.Tokens(r.units-r.reasoningUnits)
	r.Entries = append(r.Entries, r.open)
	switch r.open.Role {
	case estimator.Assistant, estimator.Tool:
		r.Last = r.Last[:0]
		r.Instruction = ""
	case estimator.User:
		if n := len(r.Last); n > 0 {
			r.Instruction = r.Last[n-1]
		}
	case estimator.System:
	}
}

// endInPrefix adds the open entry to the prefix.
func (r *reader) endInPrefix() {
	r.open.Size += r.counter.Tokens(r.prefixUnits+r.units) - r.counter.Tokens(r.prefixUnits)
	r.prefixUnits += r.units
	r.Prefix = append(r.Prefix, r.open)
}

// toolDefinitions adds tools to the prefix. They weigh as their list does in compact JSON.
func (r *reader) toolDefinitions(tools []any) {
	tools = r.setDeferredAside(tools)
	for i, value := range tools {
		r.begin(estimator.System)
		r.mark(&r.open, api.MarkerOf(content.AsObject(value)))
		r.weigh(api.Unmarked(value))
		r.units++ // the bracket or comma before it
		if i == len(tools)-1 {
			r.units++
		}
		r.endInPrefix()
	}
}

// setDeferredAside returns the tools that are in the prompt from the start. A namespace keeps only those of its own.
func (r *reader) setDeferredAside(tools []any) (loaded []any) {
	for _, value := range tools {
		switch tool := content.AsObject(value); {
		case tool["defer_loading"] == true:
			r.deferred[tool.Str("name")] = value
		case tool.Str("type") == "namespace":
			loaded = append(loaded, map[string]any(with(tool, object{"tools": r.setDeferredAside(tool.List("tools"))})))
		default:
			loaded = append(loaded, value)
		}
	}
	return loaded
}

// toolReference adds a reference to a tool. The first one to a deferred tool loads it, and so weighs its definition.
func (r *reader) toolReference(reference object) {
	name := reference.Str("tool_name", "name")
	r.weigh(name)
	if definition := r.deferred[name]; definition != nil {
		r.weigh(api.Unmarked(definition))
		r.deferred[name] = nil
	}
	_, declared := r.deferred[name]
	if !declared && !slices.ContainsFunc(r.Tools, func(t provider.Tool) bool { return t.Name == name }) && r.knowsTools {
		r.breaks(refusal.UnknownTool, "messages.%d: Tool reference not found in available tools", r.message)
	}
}

// nestedValue adds what a server tool's result or a change of tools holds. Encoded data there is not counted as text.
func (r *reader) nestedValue(key string, value any) {
	switch v := value.(type) {
	case string:
		if strings.HasPrefix(key, "encrypted_") { // the model reads the plain text, of which base64 holds 3 bytes in every 4
			r.identify(v)
			r.open.Size += len(v) * 3 / 4 / provider.BytesPerToken
		} else {
			r.text(v)
		}
	case []any:
		for _, element := range v {
			r.nestedValue(key, element)
		}
	case map[string]any:
		if b := api.BlockOf(v); b.Type == "tool_reference" || b.Type == "document" || b.Type == "image" {
			r.block(&b)
			return
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			r.nestedValue(key, v[key])
		}
	}
}

// billingHeader opens a system block in which Claude Code describes itself to the API. The model does not read it.
const billingHeader = "x-anthropic-billing-header:"

// systemPrompt adds blocks to the prefix.
func (r *reader) systemPrompt(blocks []api.Block) {
	for i := range blocks {
		if !strings.HasPrefix(blocks[i].Text, billingHeader) {
			r.begin(estimator.System)
			r.block(&blocks[i])
			r.endInPrefix()
		}
	}
	r.System = append(r.System, r.Last...)
	r.Last = nil
}

// add adds messages to the prompt. A reply or a tool result is one entry. Each block of any other message is
// an entry of its own, so that a message to which a client adds a block still extends the message that it was.
func (r *reader) add(messages ...api.Message) {
	for _, m := range messages {
		oneEntry := m.Role == estimator.Assistant || m.Role == estimator.Tool
		if oneEntry && len(m.Blocks) == 0 {
			r.entry(&m, nil)
		}
		for rest := m.Blocks; len(rest) > 0; {
			n := 1
			if isSummary(rest[0]) {
				r.providerSummary(&rest[0])
			} else {
				for oneEntry && n < len(rest) && !isSummary(rest[n]) {
					n++
				}
				r.entry(&m, rest[:n])
				r.LastEntry().Continues = len(rest) < len(m.Blocks) && !oneEntry
			}
			rest = rest[n:]
		}
		r.mark(r.LastEntry(), m.Marker)
	}
}

// entry adds some blocks of a message as one entry.
func (r *reader) entry(m *api.Message, blocks []api.Block) {
	r.begin(m.Role)
	if m.Role == estimator.Tool {
		r.open.Answers = hashes.Text(m.Answers)
		r.identify(m.Answers)
	}
	for i := range blocks {
		r.block(&blocks[i])
		kind := blocks[i].Kind()
		r.open.Paused = kind == api.ServerCall || kind == api.ServerResult
	}
	r.end()
}

func isSummary(b api.Block) bool { return b.Kind() == api.Summary }

// providerSummary adds a summary that the provider wrote. One with no text is a compaction that failed.
func (r *reader) providerSummary(b *api.Block) {
	text, supersedes := strings.CutPrefix(b.Payload(), supersedingMark)
	if text == "" {
		return
	}
	isAnthropics := b.Content != nil // Anthropic always ignores what stands before a summary
	entry := r.AddSummary(r.counter, text, supersedes || isAnthropics)
	entry.Message = r.message
	r.mark(entry, b.Marker)
}

// block adds a block to the open entry.
func (r *reader) block(b *api.Block) {
	r.mark(&r.open, b.Marker)
	switch kind := b.Kind(); {
	case b.Nested() != nil:
		for _, nested := range api.Blocks(b.Nested()) {
			r.block(&nested)
		}
	case kind == api.Text:
		r.text(b.Payload())
	case kind == api.Reasoning:
		r.reasoning(b.Payload(), b.Signature, b.Index)
	case kind == api.Image, kind == api.File: // encoded data is never counted as text
		r.identify(b.Payload())
		r.open.Images++
		r.open.Size += r.counter.Image(b.Payload())
	case kind == api.ToolCall && r.open.Role == estimator.Assistant:
		r.toolCall(b.ID, b.Name, api.AsText(b.Input))
	case kind == api.ServerCall: // the provider answers it, so it waits for no tool result
		r.identify(b.ID)
		r.weigh(b.Name)
		r.text(api.AsText(b.Input))
	case kind == api.ServerResult:
		r.identify(b.ToolUseID)
		r.nestedValue("", b.Content)
	case b.Type == "tool_addition":
		r.nestedValue("", content.AsObject(b.Origin)["tool"])
	case b.Type == "tool_reference":
		r.toolReference(content.AsObject(b.Origin))
	default:
		r.text(api.Unmarked(b.Origin))
	}
}

// toolCall adds one to the open entry.
func (r *reader) toolCall(id, name, arguments string) {
	r.identify(id)
	r.Tags.Scan(id, estimator.Assistant)
	before := r.units
	if r.counter.IsPlayedTool(name) {
		r.identify(arguments)
	} else {
		r.weigh(name)
		before = r.units
		r.text(arguments)
	}
	r.open.Calls = append(r.open.Calls, provider.CallEntry{ID: hashes.Text(id), Name: hashes.Text(name), Size: r.counter.Tokens(r.units - before)})
}

// identify makes something that weighs nothing, such as an id, part of the open entry's identity.
func (r *reader) identify(text string) {
	if text != "" {
		r.open.Hash = hashes.Mix(r.open.Hash, hashes.Text(text))
	}
}

// weigh adds text to the open entry.
func (r *reader) weigh(text string) {
	if text == "" {
		return
	}
	counted := r.counter.Count(r.ctx, text)
	r.open.Hash = hashes.Mix(r.open.Hash, counted.Hash)
	r.open.Bytes += len(text)
	r.open.Pieces = append(r.open.Pieces, counted.Pieces...)
	r.units += counted.Units
}

// text adds text that someone wrote. Unlike a name or a schema, it may hold a tag or an instruction.
func (r *reader) text(text string) {
	r.weigh(text)
	r.Last = append(r.Last, text)
	switch {
	case r.counter.KeepsText:
		r.open.Texts = append(r.open.Texts, text)
	case r.counter.PlayedTool == "": // a played recording has no tags
		r.Tags.Scan(text, r.open.Role)
	case r.open.Role == estimator.User || r.open.Role == estimator.System:
		r.Texts = append(r.Texts, text)
	}
}

// reasoning adds a model's reasoning to the open entry. place is that of its block in the message.
// Where the signature is this server's, it states the size, and the text is only a summary.
func (r *reader) reasoning(text, signature string, place int) {
	if !r.open.Thinking.Present {
		r.open.Thinking = provider.Thinking{Present: true, Signed: signature != "", Block: place}
	}
	if history, tokens, own := provider.ReadSignature(signature); own {
		r.open.Thinking.History = history
		r.open.Size += tokens
		r.open.Reasoning += tokens
		return
	}
	units := r.counter.Count(r.ctx, text).Units
	r.units += units
	r.reasoningUnits += units
}

// mark puts a cache marker, if there is one, on an entry.
func (r *reader) mark(entry *provider.Entry, marker api.Marker) {
	if !marker.Set {
		return
	}
	r.Markers++
	r.Breakpoints = r.Breakpoints || marker.Breakpoint
	entry.Marker = max(entry.Marker, provider.ShortLived)
	if marker.Long {
		entry.Marker = provider.LongLived
		r.LongLife = true
	}
}

// eachMessage visits the list that a member of the body holds, within the limit on its length.
func (r *reader) eachMessage(member string, messages []any, visit func(message object) *provider.Failure) *provider.Failure {
	if messages == nil {
		return provider.Invalid("%s: must be a list of at least one message", member)
	}
	if len(messages) == 0 { // an agent has compacted all of them away
		r.breaks(refusal.EmptyContent, "%s: at least one message is required", member)
	}
	size := len(r.Entries)
	for i, value := range messages {
		message := content.AsObject(value)
		if message == nil {
			return provider.Invalid("%s.%d: must be an object", member, i)
		}
		if size += max(1, len(message.List("content"))+len(message.List("parts"))); size > maxEntries {
			return provider.Invalid("%s: the array has more than %d items and blocks", member, maxEntries)
		}
		r.message = i
		if f := visit(message); f != nil {
			return f
		}
	}
	return nil
}

// checkContent is what Chat Completions and Messages demand of a message.
func (r *reader) checkContent(message object) *provider.Failure {
	switch message["content"].(type) {
	case string, []any:
		return nil
	case nil:
		if message.Str("role") == "assistant" {
			return nil
		}
	}
	return provider.Invalid("messages.%d: must be an object whose content is a string or a list of blocks", r.message)
}
